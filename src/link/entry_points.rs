//! Keeps the entry points of the inputs meaning what they meant.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Mode;
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Position, Section};

use super::error;
use crate::Diagnostic;
use crate::input::Unit;

/// Fails if two entry points have one name and stage. Keeps each input's workgroup size from the others.
pub(super) fn keep_apart(units: &mut [Unit]) -> Result<(), Vec<Diagnostic>> {
    let mut files = FxHashMap::default();
    for unit in &*units {
        for (inst, entry) in unit.module.entry_points() {
            let name = entry.name.to_string();
            if let Some(first) = files.insert((entry.model, name.clone()), &unit.name) {
                let message = format!("{first} and {} both have a {} entry point {name:?}", unit.name, entry.model);
                return Err(vec![unit.place(inst, error("duplicate-entry-point", message))]);
            }
        }
    }

    let has_workgroups = |unit: &Unit| Stages::of(&unit.module).intersects(Stages::WORKGROUPS);
    let with_workgroups = units.iter().filter(|unit| has_workgroups(unit)).count();
    for unit in units.iter_mut().filter(|unit| with_workgroups > usize::from(has_workgroups(unit))) {
        confine_workgroup_size(unit)?;
    }
    Ok(())
}

/// A constant with the built-in `WorkgroupSize` holds for every entry point of a module, so it becomes a mode of each.
fn confine_workgroup_size(unit: &mut Unit) -> Result<(), Vec<Diagnostic>> {
    let module = &unit.module;
    let is_size = |&inst: &Inst| module.op(inst).is_constant() && module.built_in(inst) == Some(BuiltIn::WorkgroupSize);
    let Some(size) = module.section(Section::Globals).find(is_size) else { return Ok(()) };
    let extents: Vec<u32> = module.ids(size).filter_map(|extent| module.constant_u32(extent)).collect();
    if extents.len() != 3 {
        let message = "this workgroup size would also hold for the entry points of the other modules";
        let mut refusal = error("shared-workgroup-size", message);
        refusal.hint = Some("specialize it first, or compile for Vulkan 1.3, which has LocalSizeId".into());
        return Err(vec![unit.place(size, refusal)]);
    }

    let entries = module.entry_points().filter(|(_, entry)| Stages::WORKGROUPS.intersects(entry.model.into()));
    let mut functions: Vec<Func> = entries.map(|(_, entry)| entry.function).collect();
    functions.sort_unstable();
    functions.dedup();
    let mut editor = Editor::new(module.clone());
    editor.undecorate(size, Decoration::BuiltIn);
    editor.erase_where(Section::ExecutionModes, |module, inst| {
        module
            .view(inst)
            .is_some_and(|it: Mode| matches!(it.mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId))
    });
    for function in functions {
        let mut operands: Vec<Operand> = vec![function.into(), ExecutionMode::LocalSize.into()];
        operands.extend(extents.iter().copied().map(Operand::Word));
        editor.insert(Position::EndOfSection(Section::ExecutionModes), Op::ExecutionMode, None, &operands);
    }
    unit.module = editor.finish();
    Ok(())
}

/// Has each entry point list, once, the variables that it now reaches in other inputs.
pub(super) fn complete_interfaces(module: Module) -> Module {
    let used = Analyses::default().used_globals(&module);
    let belongs = |&variable: &Inst| {
        module.version() >= Version::V1_4
            || matches!(module.storage_class_of(variable), Some(StorageClass::Input | StorageClass::Output))
    };
    let mut changes = Vec::new();
    for (inst, entry) in module.entry_points() {
        let mut seen = FxHashSet::default();
        let all = entry.interface.iter().chain(used.of_call_tree(entry.function).into_iter().filter(belongs));
        let interface: Vec<Inst> = all.filter(|&variable| seen.insert(variable)).collect();
        if !entry.interface.iter().eq(interface.iter().copied()) {
            changes.push((inst, interface));
        }
    }
    if changes.is_empty() {
        return module;
    }
    let mut editor = Editor::new(module);
    changes.into_iter().for_each(|(inst, interface)| editor.set_interface(inst, interface));
    editor.finish()
}
