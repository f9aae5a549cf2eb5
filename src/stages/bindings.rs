//! The stages of a pipeline share one layout, so a binding has one type of descriptor.

use std::collections::BTreeMap;

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::analysis::interface::Descriptor;

use super::matching::variable_name;
use super::order::Member;
use crate::input::Unit;
use crate::{Diagnostic, Severity};

/// Only what a stage uses counts. Variables of one stage may alias a mutable descriptor, so any of them will do.
pub(super) fn check(units: &[Unit], members: &[Member]) -> Vec<Diagnostic> {
    let mut earlier = BTreeMap::<(u32, u32), Vec<(&Unit, Descriptor)>>::new();
    let mut errors = Vec::new();
    for member in members {
        let unit = &units[member.unit];
        let module = &unit.module;
        let used = Analyses::default().used_globals(module);
        let mut own = BTreeMap::<(u32, u32), Vec<(&Unit, Descriptor)>>::new();
        for variable in used.of_call_tree(member.stage(units).entry.function) {
            if let Some(descriptor) = Descriptor::of(module, variable) {
                own.entry((descriptor.set, descriptor.binding)).or_default().push((unit, descriptor));
            }
        }
        for ((set, binding), here) in own {
            let there = earlier.entry((set, binding)).or_insert_with(|| here.clone());
            if !here.iter().any(|(_, one)| there.iter().any(|(_, other)| one.ty.is_compatible_with(other.ty))) {
                let [one, other] = [here[0], there[0]].map(|(unit, descriptor)| {
                    format!("{}, {} in {}", descriptor.ty, variable_name(&unit.module, descriptor.variable), unit.name)
                });
                let message = format!("set {set} binding {binding} is {one}, but also {other}");
                errors.push(unit.place(here[0].1.variable, Diagnostic::new(Severity::Error, "binding-type", message)));
            }
        }
    }
    errors
}
