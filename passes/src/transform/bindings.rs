//! Changes where resources are bound.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Section};

use crate::pass::Flags;
use crate::util::bindings::{binding_of, change_literal};
use crate::{Context, Pass, Refusal};

pub(super) const RESOLVE_BINDING_CONFLICTS: Pass = Pass::built_in(
    "resolve-binding-conflicts",
    "Raises bindings until no entry point uses two resources at one",
    resolve_binding_conflicts,
)
.with(Flags::REBINDS);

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
        stages.keys().filter_map(|&each| Some((binding_of(editor, each)?, is_sampler(each), each))).collect();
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
