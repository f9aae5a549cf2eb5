//! What an entry point lists. That it lists all that it uses is in `global_uses`.

use smallvec::SmallVec;
use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::{Decoration as D, StorageClass as Class, *};
use spv_opt_ir::view::EntryPoint;
use spv_opt_ir::{Inst, Type};

use super::{built_ins, locations};
use crate::cache::{Holds, Scalars};
use crate::check::{Check, Result};

/// The storage classes of which an entry point has one variable at most. A rule with a number holds only in Vulkan.
const SINGLE: [(Class, u32); 5] = [
    (Class::PushConstant, 6673),
    (Class::IncomingRayPayloadKHR, 4700),
    (Class::HitAttributeKHR, 4702),
    (Class::IncomingCallableDataKHR, 4706),
    (Class::TaskPayloadWorkgroupEXT, 0),
];

/// The interface of one entry point.
pub(super) fn list(c: &Check, entry: &EntryPoint) -> Result {
    let lists_all = c.is_at_least(Version::V1_4);
    let mut variables = SmallVec::<[(Class, Inst); 16]>::new();
    for variable in entry.interface.iter() {
        let class =
            c.storage_class_of(variable).filter(|_| c.op(variable).is_variable() && c.block_of(variable).is_none());
        let Some(class) = class else {
            fail!("interface", "an interface lists global variables, which {} is not", variable)
        };
        if !lists_all && !matches!(class, Class::Input | Class::Output) {
            c.legalizable(problem!(
                "interface",
                "before SPIR-V 1.4 an interface does not list {}, in {}",
                variable,
                class
            ))?;
        }
        variables.push((class, variable));
    }
    variables.sort_unstable();
    let must_be_single = |variable| lists_all || c.is_vulkan && built_ins::is_declared_by(c, variable);
    if let Some(pair) = variables.windows(2).find(|pair| pair[0] == pair[1] && must_be_single(pair[0].1)) {
        c.legalizable(problem!("interface", "the interface lists {} twice", pair[0].1))?;
    }
    variables.dedup();
    for same_class in variables.chunk_by(|a, b| a.0 == b.0) {
        let class = same_class[0].0;
        let variables = same_class.iter().map(|each| each.1);
        match class {
            Class::Input | Class::Output => stage_variables(c, entry, class, variables)?,
            Class::Workgroup => workgroup_blocks(c, variables)?,
            Class::TileImageEXT if c.is_vulkan => locations::check(c, entry.model, class, variables)?,
            Class::PushConstant if same_class.len() > 1 && c.declares(Capability::PushConstantBanksNV) => {}
            _ => {
                let single = SINGLE.iter().find(|row| row.0 == class && (c.is_vulkan || row.1 == 0));
                if let Some(&(_, vuid)) = single.filter(|_| same_class.len() > 1) {
                    fail!(("interface", vuid), "an entry point has one variable in {} at most", class);
                }
            }
        }
    }
    Ok(())
}

fn stage_variables(
    c: &Check,
    entry: &EntryPoint,
    class: Class,
    variables: impl Iterator<Item = Inst> + Clone,
) -> Result {
    let mut built_ins = SmallVec::<[u32; 16]>::new();
    let mut blocks = 0;
    for (variable, ty) in variables.clone().filter_map(|variable| Some((variable, c.contents(variable)?))) {
        let is_struct = c.op(ty) == Op::TypeStruct;
        let members = c.member_decorations(ty).take_while(|_| c.holds(ty, Holds::BUILT_IN));
        let own = c.decorations(variable).filter(|_| !is_struct).chain(members);
        let earlier = built_ins.len();
        built_ins.extend(own.filter(|each| each.kind == D::BuiltIn).filter_map(|each| each.word()));
        let is_built_in = built_ins.len() > earlier;
        if is_built_in && is_struct {
            ensure!(
                c.has_decoration(ty, D::Block),
                ("built-in-struct", 4919),
                "{} holds built-ins, so it must be a Block",
                ty
            );
            blocks += 1;
        }
        stage_variable(c, entry.model.into(), class, variable, is_built_in).map_err(|problem| problem.at(variable))?;
    }
    ensure!(blocks <= 1, "built-in-struct", "an entry point has one block of built-ins in {} at most", class);
    if !c.is_vulkan {
        return Ok(());
    }
    built_ins.sort_unstable();
    if let Some(pair) = built_ins.windows(2).find(|pair| pair[0] == pair[1]) {
        let vuid = if class == Class::Input { 9658 } else { 9659 };
        fail!(("duplicate-built-in", vuid), "the entry point has {} twice in {}", BuiltIn(pair[0]), class);
    }
    locations::check(c, entry.model, class, variables)
}

fn stage_variable(c: &Check, stage: Stages, class: Class, variable: Inst, is_built_in: bool) -> Result {
    let Some(ty) = c.contents(variable) else { return Ok(()) };
    let is_input = class == Class::Input;
    let mut is_flat = false;
    // No rasterizer stands before a vertex shader or after a fragment shader.
    let is_outer = stage == if is_input { Stages::VERTEX } else { Stages::FRAGMENT };
    for kind in c.decorations(variable).map(|decorated| decorated.kind) {
        is_flat |= kind == D::Flat;
        match kind {
            D::PerPrimitiveEXT if stage == if is_input { Stages::MESH_EXT } else { Stages::FRAGMENT } => {
                fail!("decoration-class", "PerPrimitiveEXT does not go with an {} of {}", class, stage)
            }
            _ if !c.is_vulkan => {}
            D::Location | D::Component if is_built_in => {
                fail!(("built-in-location", 4915), "a built-in has no {}", kind)
            }
            D::Flat | D::NoPerspective | D::Sample | D::Centroid if is_outer => {
                fail!(
                    ("interpolation", if is_input { 6202 } else { 6201 }),
                    "an {} of {} cannot be {}",
                    class,
                    stage,
                    kind
                )
            }
            _ => {}
        }
    }
    if c.holds(ty, Holds::LAYOUT) {
        member_offsets(c, class, ty)?;
    }
    let shape = c.shape(ty);
    let needs_flat = shape.scalars.intersects(Scalars::INT) || shape.width == 64 && c.op(ty) == Op::TypeFloat;
    if c.is_vulkan && stage == Stages::FRAGMENT && is_input && needs_flat {
        ensure!(is_flat, ("interpolation", 4744), "{} cannot be interpolated, so {} must be Flat", ty, variable);
    }
    let needs_array = stage == Stages::MESH_EXT && !is_input && !is_built_in;
    ensure!(
        !needs_array || c.op(ty) == Op::TypeArray,
        "interface",
        "an output of a mesh shader is an array, not {}",
        ty
    );
    Ok(())
}

/// Only transform feedback and the task memory of NV mesh shaders give the members of an interface a place in memory.
fn member_offsets(c: &Check, class: Class, ty: Type) -> Result {
    let has_offsets = c.member_decorations(ty).any(|each| each.kind == D::Offset);
    if !has_offsets || c.declares(Capability::MeshShadingNV) {
        return Ok(());
    }
    match class {
        Class::Input => c.legalizable(problem!(("needless-layout", 12509), "the members of an Input have no Offset")),
        _ if c.declares(Capability::TransformFeedback) => Ok(()),
        _ => c.legalizable(problem!(
            ("needless-layout", 4716),
            "without TransformFeedback, the members of an Output have no Offset"
        )),
    }
}

fn workgroup_blocks(c: &Check, variables: impl Iterator<Item = Inst> + Clone) -> Result {
    let is_block = |&variable: &Inst| {
        c.contents(variable).is_some_and(|ty| c.op(ty) == Op::TypeStruct && c.holds(ty, Holds::BLOCK))
    };
    let mut others = variables.clone().filter(|variable| !is_block(variable));
    if let Some(variable) = others.clone().find(|&variable| c.is_shader && c.op(variable) == Op::UntypedVariableKHR) {
        fail!("workgroup-block", "{} is an untyped variable in Workgroup, so it must hold a Block", variable);
    }
    let blocks = variables.filter(is_block);
    let count = blocks.clone().count();
    if count == 0 || c.declares(Capability::UntypedPointersKHR) {
        return Ok(());
    }
    if let Some(other) = others.next() {
        fail!("workgroup-block", "other Workgroup variables of this entry point are blocks, but {} is not", other);
    }
    match blocks.clone().find(|&block| count > 1 && !c.has_decoration(block, D::Aliased)) {
        Some(block) => {
            c.legalizable(problem!("workgroup-block", "Workgroup blocks overlap, so {} must be Aliased", block))
        }
        None => Ok(()),
    }
}
