//! Changes where resources are bound.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Section};

use crate::pass::Flags;
use crate::{Context, Pass, Refusal};

pub(super) const RESOLVE_BINDING_CONFLICTS: Pass = Pass::built_in(
    "resolve-binding-conflicts",
    "Raises bindings until no entry point uses two resources at one",
    resolve_binding_conflicts,
)
.with(Flags::REBINDS);

/// The descriptor set and the binding of a resource.
pub(super) fn place(module: &Module, variable: Inst) -> Option<(u32, u32)> {
    module
        .decoration_word(variable, Decoration::DescriptorSet)
        .zip(module.decoration_word(variable, Decoration::Binding))
}

/// Changes the literal of a decoration, if `target` has it.
pub(super) fn change_literal(editor: &mut Editor, target: Inst, kind: Decoration, change: impl Fn(u32) -> u32) {
    if let Some((inst, old)) = editor.decoration(target, kind).and_then(|each| Some((each.inst, each.word()?))) {
        editor.set_operand(inst, 2, change(old));
    }
}

/// The variables that each variable was split into, which may have been split in turn.
pub(super) type Replacements = FxHashMap<Inst, Vec<Inst>>;

/// Puts the new variables where the entry points list the old ones, and erases those.
pub(super) fn replace_variables(editor: &mut Editor, replacements: &Replacements) {
    let listings = editor.entry_points().map(|(inst, entry)| (inst, entry.interface.iter().rev().collect()));
    for (entry_point, mut pending) in listings.collect::<Vec<(Inst, Vec<Inst>)>>() {
        if !pending.iter().any(|variable| replacements.contains_key(variable)) {
            continue;
        }
        let mut interface = Vec::new();
        while let Some(variable) = pending.pop() {
            match replacements.get(&variable) {
                Some(parts) => pending.extend(parts.iter().rev()),
                None => interface.push(variable),
            }
        }
        editor.set_interface(entry_point, interface);
    }
    replacements.keys().for_each(|&old| editor.erase(old));
}

/// Resources keep their order within a set, and of two at one binding the sampler moves.
fn resolve_binding_conflicts(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let used = editor.used_globals();
    let mut stages = FxHashMap::<Inst, Vec<Inst>>::default();
    for (entry_point, entry) in editor.entry_points() {
        for variable in used.of_call_tree(entry.function) {
            stages.entry(variable).or_default().push(entry_point);
        }
    }
    let is_sampler = |variable| {
        editor.pointee_of(variable).is_some_and(|held| editor.op(editor.without_arrays(held)) == Op::TypeSampler)
    };
    let mut resources: Vec<_> =
        stages.keys().filter_map(|&each| Some((place(editor, each)?, is_sampler(each), each))).collect();
    resources.sort_unstable();

    let mut first_free = FxHashMap::<(Inst, u32), u32>::default();
    for ((set, old), _, variable) in resources {
        let users = || stages[&variable].iter().map(|&entry_point| (entry_point, set));
        let binding = users().filter_map(|key| first_free.get(&key).copied()).fold(old, u32::max);
        first_free.extend(users().map(|key| (key, binding.saturating_add(1))));
        change_literal(editor, variable, Decoration::Binding, |_| binding);
    }
    Ok(())
}

impl Pass {
    /// Moves every resource of one descriptor set to another.
    pub fn switch_descriptor_set(from: u32, to: u32) -> Pass {
        Pass::parameterized("switch-descriptor-set", move |editor, _| {
            for variable in editor.section(Section::Globals).collect::<Vec<Inst>>() {
                change_literal(editor, variable, Decoration::DescriptorSet, |set| if set == from { to } else { set });
            }
            Ok(())
        })
        .with(Flags::REBINDS)
    }
}
