//! Decorations: the form of each decorating instruction, and what each decoration may be put on.
//!
//! The second kind is checked from the target, so that it also holds for what a group applies.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spv_opt_ir::grammar::{Decoration as D, StorageClass as Class, *};
use spv_opt_ir::{Decorated, Inst, Operand, Type, TypeKind};

use super::{built_ins, ids, module_layout, scopes};
use crate::cache::{Forms, Holds, Needs};
use crate::check::*;

pub(super) const RULES: &[Row] = rules! { Op:
    Decorate | DecorateId | DecorateString, then decorate;
    MemberDecorate | MemberDecorateIdEXT | MemberDecorateString, then member_decorate;
    GroupDecorate | GroupMemberDecorate, then apply_group;
};

const EXCLUSIVE: [(D, D); 6] = [
    (D::Block, D::BufferBlock),
    (D::Restrict, D::Aliased),
    (D::RestrictPointer, D::AliasedPointer),
    (D::RowMajor, D::ColMajor),
    (D::Offset, D::OffsetIdEXT),
    (D::FPFastMathMode, D::NoContraction),
];

/// Its parameters are ids if and only if the opcode says so, and they are defined before the target.
#[inline(always)]
fn form(c: &Check, takes_ids: bool) -> Result {
    let target = c.id(0)?;
    let Some(Decorated { kind, arguments, .. }) = c.as_decoration(c.inst) else { return Ok(()) };
    let has_ids = matches!(arguments.first(), Some(Operand::Id(_)));
    ensure!(has_ids == takes_ids, "decoration-form", "{} does not go with {}", kind, c.op);
    for argument in arguments.iter().filter_map(|argument| argument.id()) {
        let is_earlier = c.comes_before(argument, target);
        ensure!(is_earlier, "forward-reference", "{} must be defined before the target, {}", argument, target);
    }
    let is_foreign = c.is_vulkan && matches!(kind, D::GLSLShared | D::GLSLPacked);
    ensure!(!is_foreign, ("decoration-target", 4669), "Vulkan has no {}", kind);
    Ok(())
}

fn decorate(c: &Check) -> Result {
    let on_group = c.op(c.id(0)?) == Op::DecorationGroup;
    ensure!(!(on_group && c.op == Op::DecorateId), "decoration-group", "OpDecorateId cannot decorate a group");
    form(c, c.op == Op::DecorateId)
}

fn member_decorate(c: &Check) -> Result {
    module_layout::member(c)?;
    form(c, c.op == Op::MemberDecorateIdEXT)
}

fn apply_group(c: &Check) -> Result {
    let group = c.id(0)?;
    ensure!(c.op(group) == Op::DecorationGroup, "decoration-group", "{} is no OpDecorationGroup", group);
    if c.op == Op::GroupMemberDecorate {
        let mut pairs = (1..c.operands.len()).step_by(2);
        return pairs.try_for_each(|index| module_layout::is_member(c, c.id(index)?, c.word(index + 1)?));
    }
    let mut seen = FxHashSet::default();
    for target in c.module.ids(c.inst).skip(1) {
        ensure!(
            c.op(target) != Op::DecorationGroup,
            "decoration-group",
            "a group cannot be applied to the group {}",
            target
        );
        ensure!(seen.insert(target), "decoration-group", "the group is applied to {} twice", target);
    }
    Ok(())
}

/// Every decoration of the instruction and of its members.
pub(crate) fn of_target(c: &Check) -> Result {
    // What a group holds is checked on its targets, but must not clash even if it has none.
    let is_group = c.op == Op::DecorationGroup;
    let mut seen = SmallVec::<[(Option<u32>, D, Inst); 16]>::new();
    for decorated in c.decorations(c.inst).chain(c.member_decorations(Type(c.inst))) {
        let Decorated { inst, member, kind, .. } = decorated;
        let result =
            match member.map(|member| c.constituent_type(Type(c.inst), member).filter(|_| c.op == Op::TypeStruct)) {
                _ if is_group => Ok(()),
                None => on_whole(c, &decorated).and_then(|()| on_either(c, &decorated)),
                Some(Some(ty)) => on_member(c, &decorated, ty).and_then(|()| on_either(c, &decorated)),
                Some(None) => on_either(c, &decorated),
            };
        result.map_err(|problem| problem.at(inst))?;
        // A group may repeat what its target has anyway.
        if !may_repeat(kind) && c.id_at(inst, 0) == Some(c.inst) {
            // Two that exclude each other count as the same.
            seen.push((member, EXCLUSIVE.iter().find(|pair| pair.1 == kind).map_or(kind, |pair| pair.0), inst));
        }
    }
    if seen.len() < 2 {
        return Ok(());
    }
    seen.sort_unstable();
    let Some(pair) = seen.windows(2).find(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1)) else {
        return Ok(());
    };
    let [first, second] = [0, 1].map(|index| c.as_decoration(pair[index].2).map_or(pair[0].1, |each| each.kind));
    let problem = match first == second {
        true => problem!("duplicate-decoration", "{} is decorated {} twice", c.inst, first),
        false => problem!("exclusive-decorations", "{} is decorated both {} and {}", c.inst, first, second),
    };
    Err(problem.at(pair[1].2))
}

fn may_repeat(kind: D) -> bool {
    matches!(kind, D::UserSemantic | D::UserTypeGOOGLE | D::FuncParamAttr | D::AliasScopeINTEL | D::NoAliasINTEL)
        || matches!(kind, D::CacheControlLoadINTEL | D::CacheControlStoreINTEL)
}

fn on_either(c: &Check, decorated: &Decorated) -> Result {
    let kind = decorated.kind;
    match kind {
        D::Coherent | D::Volatile if c.memory == MemoryModel::Vulkan => {
            c.legalizable(problem!("memory-model", "the Vulkan memory model has no decoration {}", kind))
        }
        D::BuiltIn => built_ins::declaration(c, decorated),
        D::ArrayStrideIdEXT | D::OffsetIdEXT => {
            let Some(value) = decorated.arguments.first().and_then(|argument| argument.id()) else { return Ok(()) };
            let ty = c.type_of_value(value)?;
            ensure!(INT32.admits(c, ty), "operand-type", "{} takes a 32-bit integer, not {}", kind, ty);
            ensure!(
                kind == D::OffsetIdEXT || c.constant_bits(value) != Some(0),
                "array-stride",
                "a stride cannot be 0"
            );
            ensure!(
                c.holds(Type(c.inst), Holds::DESCRIPTOR),
                "decoration-target",
                "{} is for what holds descriptors",
                kind
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

fn on_member(c: &Check, decorated: &Decorated, ty: Type) -> Result {
    let is_for_wholes = match decorated.kind {
        D::Component => return component(c, ty, decorated.word().unwrap_or(0)),
        D::SpecId
        | D::Block
        | D::BufferBlock
        | D::ArrayStride
        | D::ArrayStrideIdEXT
        | D::GLSLShared
        | D::GLSLPacked => true,
        D::CPacked | D::Aliased | D::Constant | D::Uniform | D::UniformId | D::SaturatedConversion | D::Index => true,
        D::Binding | D::DescriptorSet | D::FuncParamAttr | D::FPRoundingMode | D::FPFastMathMode => true,
        D::LinkageAttributes | D::NoContraction | D::InputAttachmentIndex | D::Alignment | D::AlignmentId => true,
        D::MaxByteOffset | D::MaxByteOffsetId | D::NoSignedWrap | D::NoUnsignedWrap | D::NonUniform => true,
        D::RestrictPointer | D::AliasedPointer | D::CounterBuffer => true,
        _ => false,
    };
    ensure!(!is_for_wholes, "decoration-target", "{} cannot decorate a member", decorated.kind);
    Ok(())
}

/// Whether a decoration may be put on this instruction, and what it is for.
#[inline]
fn suits(c: &Check, kind: D) -> (bool, &'static str) {
    let op = c.op;
    let is_array = matches!(op, Op::TypeArray | Op::TypeRuntimeArray);
    match kind {
        D::RelaxedPrecision => (!op.is_type(), "anything but a type"),
        D::SpecId => {
            let is_scalar = matches!(op, Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant);
            (is_scalar || op == Op::SpecConstantDataKHR, "a scalar specialization constant")
        }
        D::Block | D::BufferBlock | D::GLSLShared | D::GLSLPacked | D::CPacked => (op == Op::TypeStruct, "a struct"),
        D::RowMajor | D::ColMajor | D::MatrixStride | D::OffsetIdEXT => (false, "a member"),
        D::ArrayStride => (is_array || c.storage_class(Type(c.inst)).is_some(), "an array or pointer type"),
        D::ArrayStrideIdEXT => (is_array, "an array type"),
        D::UTFEncodedKHR => {
            let has_bytes = c.element_type(Type(c.inst)).is_some_and(|element| INT.bits(8).admits(c, element));
            (is_array && has_bytes, "an array of 8-bit integers")
        }
        D::NoPerspective
        | D::Flat
        | D::Patch
        | D::Centroid
        | D::Sample
        | D::Restrict
        | D::Aliased
        | D::Volatile
        | D::Coherent
        | D::NonWritable
        | D::NonReadable
        | D::XfbBuffer
        | D::XfbStride
        | D::Component
        | D::Stream
        | D::RestrictPointer
        | D::AliasedPointer
        | D::PerPrimitiveEXT => {
            let declares =
                op.is_variable() || matches!(op, Op::FunctionParameter | Op::RawAccessChainNV | Op::BufferPointerEXT);
            (declares && c.storage_class_of(c.inst).is_some(), "a variable or a pointer parameter")
        }
        D::Invariant | D::Constant | D::Index | D::Binding | D::DescriptorSet | D::InputAttachmentIndex => {
            (op.is_variable(), "a variable")
        }
        D::Location => (op == Op::Variable, "a variable"),
        D::Uniform | D::UniformId => (c.ty.is_some_and(|ty| c.op(ty) != Op::TypeVoid), "a value"),
        D::NoSignedWrap | D::NoUnsignedWrap => {
            let may_wrap = matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical | Op::SNegate);
            (may_wrap || op.is_ext_inst(), "integer arithmetic that can wrap")
        }
        D::FPRoundingMode if c.is_shader => (op == Op::FConvert, "an OpFConvert"),
        D::FPRoundingMode => {
            let is_root = c.ext_inst(c.inst).is_some_and(|it| (it.0, it.1) == (ExtSet::OpenCl, OpenCl::Sqrt.0));
            let divides = (op == Op::FDiv || is_root) && c.declares(Capability::RoundedDivideSqrtINTEL);
            (divides || (Op::ConvertFToU..=Op::ConvertUToF).contains(&op) || op == Op::FConvert, "a float conversion")
        }
        D::CooperativeMatrixTransposeEXT => {
            let converts = (Op::ConvertFToU..=Op::FConvert).contains(&op) || op == Op::CooperativeMatrixConvertUseEXT;
            (
                converts && c.ty.is_some_and(|ty| c.shape(ty).forms == Forms::MATRIX_KHR),
                "a cooperative matrix conversion",
            )
        }
        _ => (true, ""),
    }
}

fn on_whole(c: &Check, decorated: &Decorated) -> Result {
    let kind = decorated.kind;
    let word = decorated.word().unwrap_or(0);
    let (is_suited, purpose) = suits(c, kind);
    ensure!(is_suited, "decoration-target", "{} is for {}, but {} is an {}", kind, purpose, c.inst, c.op);
    if c.is_vulkan {
        vulkan_class(c, kind)?;
    }
    match kind {
        D::Component => {
            let class = c.storage_class_of(c.inst).filter(|_| c.op != Op::FunctionParameter);
            let is_interface = class.is_none_or(|class| matches!(class, Class::Input | Class::Output));
            ensure!(is_interface, "decoration-class", "Component is for Input and Output");
            c.contents(c.inst).map_or(Ok(()), |ty| component(c, ty, word))
        }
        D::NonWritable | D::NonReadable => access(c, kind),
        D::FPRoundingMode if c.is_shader => rounding(c, FPRoundingMode(word)),
        D::FPFastMathMode => {
            fast_math(FPFastMathMode(word))?;
            if FPFastMathMode(word).contains(FPFastMathMode::Fast) { older_float_control(c, "Fast") } else { Ok(()) }
        }
        D::NoContraction => older_float_control(c, "NoContraction"),
        D::UniformId => {
            let scope = decorated.arguments.first().and_then(|argument| argument.id());
            scope.map_or(Ok(()), |scope| scopes::execution(c, scope))
        }
        _ => Ok(()),
    }
}

#[inline]
fn vulkan_class(c: &Check, kind: D) -> Result {
    const LOCATED: &[Class] = &[
        Class::Input,
        Class::Output,
        Class::RayPayloadKHR,
        Class::IncomingRayPayloadKHR,
        Class::HitAttributeKHR,
        Class::CallableDataKHR,
        Class::IncomingCallableDataKHR,
        Class::ShaderRecordBufferKHR,
        Class::HitObjectAttributeNV,
        Class::HitObjectAttributeEXT,
        Class::TileImageEXT,
    ];
    const BOUND: &[Class] = &[Class::StorageBuffer, Class::Uniform, Class::UniformConstant, Class::TileAttachmentQCOM];
    let (classes, vuid): (&[Class], u32) = match kind {
        D::Location | D::Component => (LOCATED, 6672),
        D::Index => (&[Class::Output], 0),
        D::Binding | D::DescriptorSet => (BOUND, 6491),
        D::InputAttachmentIndex => (&[Class::UniformConstant], 6678),
        D::Flat | D::NoPerspective | D::Centroid | D::Sample => (&[Class::Input, Class::Output], 4670),
        D::PerVertexKHR => (&[Class::Input], 6777),
        _ => return Ok(()),
    };
    let is_allowed = c.storage_class_of(c.inst).is_some_and(|class| classes.contains(&class));
    ensure!(is_allowed, ("decoration-class", vuid), "{} is for variables in {}", kind, alternatives(classes.iter()));
    Ok(())
}

fn component(c: &Check, ty: Type, first: u32) -> Result {
    if !c.is_vulkan {
        return Ok(());
    }
    let element = c.innermost(ty);
    ensure!(ANY_NUMBERS.admits(c, element), ("component", 10583), "Component is for numbers and vectors, not {}", ty);
    ensure!(first <= 3, ("component", 4920), "a location has no component {}", first);
    let shape = c.shape(element);
    let (count, vuid) = match shape.width {
        16 | 32 => (shape.lanes, 4921),
        64 => (shape.lanes.saturating_mul(2), if shape.lanes > 2 { 7703 } else { 4922 }),
        _ => return Ok(()),
    };
    ensure!(
        shape.width < 64 || first.is_multiple_of(2),
        ("component", 4923),
        "{} cannot start at the odd component {}",
        ty,
        first
    );
    ensure!(count <= 4 - first, ("component", vuid), "{} does not fit a location from component {}", element, first);
    Ok(())
}

fn access(c: &Check, kind: D) -> Result {
    let class = c.storage_class_of(c.inst);
    let element = c.contents(c.inst).map(|ty| c.without_array(ty));
    let is_allowed = match (c.op, class) {
        (Op::RawAccessChainNV, _) | (_, Some(Class::TileAttachmentQCOM)) => true,
        (Op::BufferPointerEXT, _) => class != Some(Class::Uniform) || kind == D::NonReadable,
        (Op::Variable | Op::UntypedVariableKHR, Some(Class::Function | Class::Private)) => kind == D::NonWritable,
        (_, Some(Class::Uniform | Class::StorageBuffer)) => element.is_none_or(|element| c.is_block(element)),
        (_, Some(Class::UniformConstant)) => element.is_some_and(|element| match c.kind(element) {
            TypeKind::Image => c.image_type(element).is_some_and(|image| image.sampled == 2),
            _ => c.op(element) == Op::TypeTensorARM,
        }),
        _ => false,
    };
    ensure!(
        is_allowed,
        "decoration-target",
        "{} is for storage images, tensors and buffers, but not for {}",
        kind,
        c.ty
    );
    Ok(())
}

/// In a shader, a rounding mode serves only to store 16-bit floats.
fn rounding(c: &Check, mode: FPRoundingMode) -> Result {
    let is_known = !c.is_vulkan || matches!(mode, FPRoundingMode::RTE | FPRoundingMode::RTZ);
    ensure!(is_known, ("rounding-mode", 4675), "Vulkan rounds only RTE or RTZ");
    let stored = &ANY_FLOAT.or_vector().bits(16).behind(&[
        Class::StorageBuffer,
        Class::PhysicalStorageBuffer,
        Class::Uniform,
        Class::PushConstant,
        Class::Input,
        Class::Output,
    ]);
    for user in c.users(c.inst).map(|user| c.check(user, None)) {
        let stores = user.op == Op::Store && user.type_at(0).is_ok_and(|pointer| stored.admits(c, pointer));
        let is_allowed = stores || user.op == Op::FConvert || ids::is_description(&user);
        ensure!(
            is_allowed,
            "rounding-mode",
            "{} has a rounding mode, so it may only be stored to 16-bit memory",
            c.inst
        );
    }
    Ok(())
}

pub(super) fn fast_math(mode: FPFastMathMode) -> Result {
    let has_basis = mode.contains(FPFastMathMode::AllowContract | FPFastMathMode::AllowReassoc);
    let is_allowed = has_basis || !mode.contains(FPFastMathMode::AllowTransform);
    ensure!(is_allowed, "fast-math", "AllowTransform needs AllowContract and AllowReassoc");
    Ok(())
}

fn older_float_control(c: &Check, what: &str) -> Result {
    let users = c.users(c.inst).take_while(|_| c.body.is_none()).filter_map(|user| c.function_of(user));
    let mut reaches = users.map(|function| c.cache.entries.reach(function)).chain([c.reach()]);
    let has_default = reaches.any(|reach| c.cache.entries.needs(reach).contains(Needs::NO_OLD_FLOAT_CONTROLS));
    ensure!(!has_default, "fast-math", "an entry point with FPFastMathDefault cannot use {}", what);
    Ok(())
}
