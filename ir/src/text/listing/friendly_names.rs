//! The names that `spirv-dis` gives to ids. Tests of compilers match on them, so they agree to the letter.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::grammar::*;
use crate::stream::Parsed;
use crate::text::number;

const MAX_NAME_BYTES: usize = 256;

/// The built-ins that have a name.
#[rustfmt::skip]
const BUILT_INS: &[(BuiltIn, &str)] = &[
    (BuiltIn::Position, "gl_Position"), (BuiltIn::PointSize, "gl_PointSize"),
    (BuiltIn::ClipDistance, "gl_ClipDistance"), (BuiltIn::CullDistance, "gl_CullDistance"),
    (BuiltIn::VertexId, "gl_VertexID"), (BuiltIn::InstanceId, "gl_InstanceID"),
    (BuiltIn::VertexIndex, "gl_VertexIndex"), (BuiltIn::InstanceIndex, "gl_InstanceIndex"),
    (BuiltIn::BaseInstance, "gl_BaseInstance"), (BuiltIn::PrimitiveId, "gl_PrimitiveID"),
    (BuiltIn::InvocationId, "gl_InvocationID"), (BuiltIn::Layer, "gl_Layer"),
    (BuiltIn::ViewportIndex, "gl_ViewportIndex"), (BuiltIn::PatchVertices, "gl_PatchVertices"),
    (BuiltIn::TessLevelOuter, "gl_TessLevelOuter"), (BuiltIn::TessLevelInner, "gl_TessLevelInner"),
    (BuiltIn::TessCoord, "gl_TessCoord"), (BuiltIn::FragCoord, "gl_FragCoord"),
    (BuiltIn::PointCoord, "gl_PointCoord"), (BuiltIn::FrontFacing, "gl_FrontFacing"),
    (BuiltIn::SampleId, "gl_SampleID"), (BuiltIn::SamplePosition, "gl_SamplePosition"),
    (BuiltIn::SampleMask, "gl_SampleMask"), (BuiltIn::FragDepth, "gl_FragDepth"),
    (BuiltIn::HelperInvocation, "gl_HelperInvocation"), (BuiltIn::NumWorkgroups, "gl_NumWorkGroups"),
    (BuiltIn::WorkgroupSize, "gl_WorkGroupSize"), (BuiltIn::WorkgroupId, "gl_WorkGroupID"),
    (BuiltIn::LocalInvocationId, "gl_LocalInvocationID"), (BuiltIn::GlobalInvocationId, "gl_GlobalInvocationID"),
    (BuiltIn::LocalInvocationIndex, "gl_LocalInvocationIndex"), (BuiltIn::WorkDim, "WorkDim"),
    (BuiltIn::GlobalSize, "GlobalSize"), (BuiltIn::EnqueuedWorkgroupSize, "EnqueuedWorkgroupSize"),
    (BuiltIn::GlobalOffset, "GlobalOffset"), (BuiltIn::GlobalLinearId, "GlobalLinearId"),
    (BuiltIn::SubgroupSize, "SubgroupSize"), (BuiltIn::SubgroupMaxSize, "SubgroupMaxSize"),
    (BuiltIn::NumSubgroups, "NumSubgroups"), (BuiltIn::NumEnqueuedSubgroups, "NumEnqueuedSubgroups"),
    (BuiltIn::SubgroupId, "SubgroupId"), (BuiltIn::SubgroupLocalInvocationId, "SubgroupLocalInvocationId"),
    (BuiltIn::SubgroupEqMask, "SubgroupEqMaskKHR"), (BuiltIn::SubgroupGeMask, "SubgroupGeMaskKHR"),
    (BuiltIn::SubgroupGtMask, "SubgroupGtMaskKHR"), (BuiltIn::SubgroupLeMask, "SubgroupLeMaskKHR"),
    (BuiltIn::SubgroupLtMask, "SubgroupLtMaskKHR"),
];

/// A distinct name for each id. The first reason to name one wins.
#[derive(Default)]
pub(super) struct FriendlyNames {
    names: FxHashMap<u32, String>,
    taken: FxHashSet<String>,
    /// The next suffix to try for a name that is taken.
    suffixes: FxHashMap<String, u32>,
}

impl FriendlyNames {
    pub(super) fn get(&self, id: u32) -> Cow<'_, str> {
        self.names.get(&id).map_or_else(|| id.to_string().into(), Cow::from)
    }

    pub(super) fn learn(&mut self, parsed: &Parsed) {
        match (parsed.op, &parsed.words[1..]) {
            _ if parsed.is_unknown => {}
            (Op::Name, &[target, ..]) => self.give(target, &parsed.string_at(2)),
            (Op::Decorate, &[target, kind, value]) if Decoration(kind) == Decoration::BuiltIn => {
                if let Some((_, name)) = BUILT_INS.iter().find(|&&(built_in, _)| built_in == BuiltIn(value)) {
                    self.give(target, name.as_bytes());
                }
            }
            _ if parsed.result_id == 0 => {}
            _ => {
                let name = self.describe(parsed).unwrap_or_else(|| parsed.result_id.to_string());
                self.give(parsed.result_id, name.as_bytes());
            }
        }
    }

    fn give(&mut self, id: u32, wanted: &[u8]) {
        if self.names.contains_key(&id) {
            return;
        }
        let base = match wanted.len() {
            0 => "_".into(),
            1..=MAX_NAME_BYTES => identifier(wanted),
            _ => id.to_string(),
        };
        let mut name = base.clone();
        while !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(base.clone()).or_default();
            name = format!("{base}_{suffix}");
            *suffix += 1;
        }
        self.names.insert(id, name);
    }

    /// The name of a type or a constant, made from its content.
    fn describe(&self, parsed: &Parsed) -> Option<String> {
        let name = |id| self.get(id);
        Some(match (parsed.op, &parsed.words[2..]) {
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::TypeInt, &[width, signed]) => integer_name(width, signed != 0),
            (Op::TypeFloat, &[width, ref rest @ ..]) => float_name(width, rest.first().copied().map(FPEncoding)),
            (Op::TypeVector, &[element, count]) => format!("v{count}{}", name(element)),
            (Op::TypeMatrix, &[column, count]) => format!("mat{count}{}", name(column)),
            (Op::TypeArray, &[element, length]) => format!("_arr_{}_{}", name(element), name(length)),
            (Op::TypeRuntimeArray, &[element]) => format!("_runtimearr_{}", name(element)),
            (Op::TypeNodePayloadArrayAMDX, &[element]) => format!("_payloadarr_{}", name(element)),
            (Op::TypeStruct, _) => format!("_struct_{}", parsed.result_id),
            (Op::TypePointer, &[class, pointee]) => format!("_ptr_{}_{}", StorageClass(class), name(pointee)),
            (Op::TypeUntypedPointerKHR, &[class]) => format!("_ptr_{}", StorageClass(class)),
            (Op::TypePipe, &[access]) => format!("Pipe{}", OperandKind::AccessQualifier.enumerant(access)?.name()),
            (Op::TypeOpaque, [0]) => "Opaque__".into(),
            (Op::TypeOpaque, _) => format!("Opaque_{}", identifier(&parsed.string_at(2))),
            (Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue, _)
            | (Op::TypePipeStorage | Op::TypeNamedBarrier, _) => parsed.op.to_string().replace("OpType", ""),
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            (Op::Constant, [_, value @ ..]) => {
                let value = number::format_in_full(value, parsed.operands.last()?.number?)?;
                format!("{}_{}", name(parsed.type_id), value.replace('-', "n"))
            }
            _ => return None,
        })
    }
}

fn identifier(text: &[u8]) -> String {
    text.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' }).collect()
}

fn integer_name(width: u32, signed: bool) -> String {
    let stem = match width {
        8 => "char",
        16 => "short",
        32 => "int",
        64 => "long",
        _ => return format!("{}{width}", if signed { "i" } else { "u" }),
    };
    format!("{}{stem}", if signed { "" } else { "u" })
}

fn float_name(width: u32, encoding: Option<FPEncoding>) -> String {
    let name = match (width, encoding) {
        (_, Some(FPEncoding::BFloat16KHR)) => "bfloat16",
        (_, Some(FPEncoding::Float8E4M3EXT)) => "fp8e4m3",
        (_, Some(FPEncoding::Float8E5M2EXT)) => "fp8e5m2",
        (_, Some(FPEncoding::Float8UnsignedE8M0EXT)) => "fp8e8m0",
        (_, Some(FPEncoding::Float6E2M3EXT)) => "fp6e2m3",
        (_, Some(FPEncoding::Float6E3M2EXT)) => "fp6e3m2",
        (_, Some(FPEncoding::Float4E2M1EXT)) => "fp4e2m1",
        (_, Some(FPEncoding::MXInt8EXT)) => "mxint8",
        (16, _) => "half",
        (32, _) => "float",
        (64, _) => "double",
        _ => return format!("fp{width}"),
    };
    name.into()
}
