//! Gives each element of an array or struct of resources a variable and a binding of its own.

use std::collections::BTreeMap;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Extract};
use spv_opt_ir::{
    Editor, Inst, InstMap, Module, Names, Operand, Operands, Position, Section, Type, TypeKind, operands,
};

use super::bindings::{Replacements, binding_of, change_literal, replace_variables};
use super::resources::is_buffer;
use crate::{Context, Preserve, Refusal};

/// Unused elements are kept on request, up to this many in one variable.
const MAX_PRESERVED: u32 = 4096;
/// The bindings of an array whose length is open, and so of whatever holds one.
const UNCOUNTABLE: u32 = u32::MAX;

/// Outside Vulkan a buffer needs no `Block`. It is told from a struct of buffers by holding data itself.
fn is_undecorated_buffer(module: &Module, counts: &InstMap<u32>, variable: Inst, ty: Type) -> bool {
    module.storage_class_of(variable) != Some(StorageClass::UniformConstant)
        && module.members(ty).any(|member| counts[member] == 0)
}

pub(crate) fn is_array(module: &Module, ty: Type) -> bool {
    module.op(ty) == Op::TypeArray
}

/// How many bindings each type takes once it is split. Data takes none, but for one as a member beside resources.
fn count_bindings(module: &Module) -> InstMap<u32> {
    use TypeKind as Kind;
    let mut counts = InstMap::<u32>::new(module);
    for ty in module.section(Section::Globals).map(Type) {
        counts[ty] = match module.kind(ty) {
            Kind::Bool | Kind::Int { .. } | Kind::Float { .. } | Kind::Vector { .. } | Kind::Matrix { .. } => 0,
            Kind::Pointer { .. } | Kind::UntypedPointer { .. } => 0,
            Kind::Array { element, .. } => {
                counts[element].saturating_mul(module.constituent_count(ty).unwrap_or(UNCOUNTABLE))
            }
            Kind::RuntimeArray { element } => counts[element],
            Kind::Struct if is_buffer(module, ty) => 1,
            Kind::Struct if module.members(ty).all(|member| counts[member] == 0) => 0,
            Kind::Struct => bindings_of_members(&counts, module.members(ty)),
            _ => 1,
        };
    }
    counts
}

fn bindings_of_members(counts: &InstMap<u32>, members: impl Iterator<Item = Type>) -> u32 {
    members.fold(0, |sum, member| counts[member].max(1).saturating_add(sum))
}

/// Splits each resource variable whose type `is_group` picks.
pub(crate) fn split_descriptors(
    editor: &mut Editor,
    cx: &mut Context,
    is_group: fn(&Module, Type) -> bool,
) -> Result<(), Refusal> {
    let counts = count_bindings(editor);
    let mut replacements = Replacements::default();
    let mut variables: Vec<Inst> =
        editor.section(Section::Globals).filter(|&inst| binding_of(editor, inst).is_some()).collect();
    while let Some(variable) = variables.pop() {
        let Some(ty) = editor.pointee_of(variable).filter(|&ty| is_group(editor, ty)) else { continue };
        if counts[ty] == 0 || is_undecorated_buffer(editor, &counts, variable, ty) {
            continue;
        }
        let preserved =
            if cx.preserve().contains(Preserve::BINDINGS) { editor.constituent_count(ty).unwrap_or(0) } else { 0 };
        let end = binding_of(editor, variable).map_or(0, |(_, binding)| binding.saturating_add(counts[ty]));
        let reason = match accesses(editor, variable, ty).filter(|_| preserved <= MAX_PRESERVED) {
            None => "its length or an index is not constant, or it is used as a whole",
            Some(_) if end == UNCOUNTABLE => "its bindings depend on a specialization constant, or are too high",
            Some(mut accesses) => {
                for index in 0..preserved {
                    accesses.entry(index).or_default();
                }
                let elements = split(editor, &counts, variable, ty, accesses);
                variables.extend(&elements);
                replacements.insert(variable, elements);
                continue;
            }
        };
        let name = Names::around(editor, variable).get(variable).into_owned();
        cx.warn("descriptor-not-split", format!("%{name} stays whole: {reason}"));
    }
    replace_variables(editor, &replacements);
    Ok(())
}

/// The access chains and extractions for each element, if nothing else uses the variable.
fn accesses(module: &Module, variable: Inst, ty: Type) -> Option<BTreeMap<u32, Vec<Inst>>> {
    let count = module.constituent_count(ty)?;
    let mut accesses = BTreeMap::<u32, Vec<Inst>>::new();
    let mut add = |index: u32, inst| (index < count).then(|| accesses.entry(index).or_default().push(inst));
    for user in module.users(variable) {
        match module.op(user) {
            Op::EntryPoint => {}
            Op::Load => {
                module.users(user).try_for_each(|part| add(module.view::<Extract>(part)?.indices.get(0)?, part))?
            }
            _ => add(module.constant_u32(module.view::<AccessChain>(user)?.indices.get(0)?)?, user)?,
        }
    }
    Some(accesses)
}

fn split(
    editor: &mut Editor,
    counts: &InstMap<u32>,
    variable: Inst,
    ty: Type,
    accesses: BTreeMap<u32, Vec<Inst>>,
) -> Vec<Inst> {
    let class = editor.storage_class_of(variable).unwrap_or(StorageClass::UniformConstant);
    let mut elements = Vec::new();
    for (index, accesses) in accesses {
        let Some(part) = editor.constituent_type(ty, index) else { continue };
        let pointer_type = editor.pointer_type(class, part);
        let element = editor.value(Position::Before(variable), Op::Variable, pointer_type, operands![class]);
        editor.copy_decorations(variable, element);
        let (skipped, suffix) = if editor.op(ty) == Op::TypeStruct {
            if editor.member_decoration(ty, index, Decoration::RelaxedPrecision).is_some() {
                editor.decorate(element, Decoration::RelaxedPrecision, &[]);
            }
            let before = bindings_of_members(counts, editor.members(ty).take(index as usize));
            (before, format!(".{}", editor.member_name(ty, index).unwrap_or_else(|| index.to_string())))
        } else {
            (index.saturating_mul(counts[part]), format!("[{index}]"))
        };
        for kind in [Decoration::Binding, Decoration::InputAttachmentIndex] {
            change_literal(editor, element, kind, |first| first.saturating_add(skipped));
        }
        if let Some(name) = editor.name(variable) {
            editor.set_name(element, &(name + &suffix));
        }
        for access in accesses {
            redirect(editor, access, element);
        }
        elements.push(element);
    }
    let loads: Vec<Inst> = editor.users(variable).filter(|&user| editor.op(user) == Op::Load).collect();
    for load in loads {
        editor.erase(load);
    }
    elements
}

fn redirect(editor: &mut Editor, access: Inst, element: Inst) {
    let source = match editor.view(access) {
        Some(Extract { composite: load, .. }) => editor.at(Position::Before(load)).load(element),
        None => element,
    };
    let operands: Operands =
        [Operand::Id(source)].into_iter().chain(editor.operands(access)[2..].iter().copied()).collect();
    if operands.len() == 1 && editor.type_of(source) == editor.type_of(access) {
        // glslang puts these on the access chain, for want of a variable.
        for kind in
            [Decoration::WeightTextureQCOM, Decoration::BlockMatchTextureQCOM, Decoration::BlockMatchSamplerQCOM]
        {
            if editor.has_decoration(access, kind) {
                editor.decorate(element, kind, &[]);
            }
        }
        editor.replace(access, source);
    } else {
        editor.set_operands(access, &operands);
    }
}
