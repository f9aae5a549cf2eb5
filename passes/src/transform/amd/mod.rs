//! Replaces the instructions of three AMD extensions by what every driver has, and drops the extensions.

mod cube;
mod subgroups;

use spv_opt_ir::grammar::{Capability, ExtSet, Extension, Glsl, Op, Scope, Version};
use spv_opt_ir::{Builder, Editor, Inst, Module, Position, Section, operands};

use crate::pass::Flags;
use crate::util::declarations::add_requirements;
use crate::{Context, Pass, Refusal};

pub(super) const AMD_TO_KHR: Pass =
    Pass::built_in("amd-to-khr", "Replaces AMD's ballot, GCN and trinary instructions by portable ones", amd_to_khr)
        .with(Flags::DRIVEN_BY_USER);

const EXTENSIONS: [Extension; 3] =
    [Extension::AMD_shader_ballot, Extension::AMD_gcn_shader, Extension::AMD_shader_trinary_minmax];

/// The minimum, the maximum and the clamp of one kind of number.
type Order = [Glsl; 3];
const FLOAT: Order = [Glsl::FMin, Glsl::FMax, Glsl::FClamp];
const UNSIGNED: Order = [Glsl::UMin, Glsl::UMax, Glsl::UClamp];
const SIGNED: Order = [Glsl::SMin, Glsl::SMax, Glsl::SClamp];

fn amd_to_khr(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let before = editor.now();
    let mut needs_subgroups = subgroups::replace_group_operations(editor);
    for inst in editor.insts_where(|op| op == Op::ExtInst) {
        if is_in_amd_set(editor, inst) {
            needs_subgroups |= editor.ext_set(inst) == Some(ExtSet::AmdShaderBallot);
            let value = expand(&mut editor.at(Position::Before(inst)), inst);
            let value =
                value.ok_or_else(|| Refusal::new("amd-instruction", "this has no portable form").at(editor, inst))?;
            editor.replace(inst, value);
        }
    }
    editor.erase_where(Section::Imports, is_in_amd_set);
    editor.erase_where(Section::Extensions, |module, inst| {
        module.declared_extension(inst).is_some_and(|extension| EXTENSIONS.contains(&extension))
    });
    if editor.now() == before {
        return Ok(());
    }
    // Vulkan has this capability only through the ballot extension.
    if editor.has_capability(Capability::Shader) {
        editor.erase_where(Section::Capabilities, |module, it| {
            module.declared_capability(it) == Some(Capability::Groups)
        });
    }
    if needs_subgroups {
        raise_version(editor, cx)?;
    }
    add_requirements(editor, cx)
}

fn is_in_amd_set(module: &Module, inst: Inst) -> bool {
    matches!(module.ext_set(inst), Some(ExtSet::AmdShaderBallot | ExtSet::AmdGcnShader | ExtSet::AmdTrinaryMinMax))
}

fn raise_version(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if editor.version() >= Version::V1_3 {
        return Ok(());
    }
    if cx.target().version() < Version::V1_3 {
        let message = format!("portable subgroup operations need SPIR-V 1.3, which {} lacks", cx.target());
        return Err(Refusal::new("unavailable", message));
    }
    cx.warn("version-raised", "the module is now SPIR-V 1.3, which portable subgroup operations need");
    editor.set_version(Version::V1_3);
    Ok(())
}

fn expand(builder: &mut Builder, inst: Inst) -> Option<Inst> {
    let (set, number, arguments) = builder.ext_inst(inst)?;
    let arguments: Vec<Inst> = arguments.iter().filter_map(|argument| argument.id()).collect();
    let ty = builder.type_of(inst)?;
    let name = set.instruction(number)?.name();
    let value = match (name, &arguments[..]) {
        ("CubeFaceIndexAMD", &[direction]) => cube::face_index(builder, direction)?,
        ("CubeFaceCoordAMD", &[direction]) => cube::face_coordinate(builder, ty, direction)?,
        ("TimeAMD", _) => {
            let scope = builder.editor().u32_constant(Scope::Subgroup.0);
            builder.value(Op::ReadClockKHR, ty, operands![scope])
        }
        ("SwizzleInvocationsAMD", &[data, offsets]) => subgroups::swizzle(builder, data, offsets)?,
        ("SwizzleInvocationsMaskedAMD", &[data, masks]) => subgroups::swizzle_masked(builder, data, masks)?,
        ("WriteInvocationAMD", &[input, written, index]) => subgroups::write_invocation(builder, input, written, index),
        ("MbcntAMD", &[mask]) => subgroups::count_lower_bits(builder, ty, mask)?,
        (_, &[x, y, z]) => trinary(builder, inst, name, [x, y, z])?,
        _ => return None,
    };
    builder.editor().inherit_precision(inst, value);
    Some(value)
}

/// `name` is like `FMin3AMD`.
fn trinary(builder: &mut Builder, inst: Inst, name: &str, [x, y, z]: [Inst; 3]) -> Option<Inst> {
    let ty = builder.type_of(inst)?;
    let mut call = |function, arguments: &[Inst]| {
        let value = builder.typed(ty).glsl(function, arguments);
        builder.editor().inherit_precision(inst, value);
        value
    };
    let (kind, operation) = name.split_at_checked(1)?;
    let [min, max, clamp] = match kind {
        "F" => FLOAT,
        "U" => UNSIGNED,
        _ => SIGNED,
    };
    let function = match operation {
        "Min3AMD" => min,
        "Max3AMD" => max,
        _ => {
            let low = call(min, &[y, z]);
            let high = call(max, &[y, z]);
            return Some(call(clamp, &[x, low, high]));
        }
    };
    let of_two = call(function, &[x, y]);
    Some(call(function, &[of_two, z]))
}
