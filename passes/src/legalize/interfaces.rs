//! What an entry point lists: its inputs and outputs, and from 1.4 every global variable that it uses.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Module, Section};

use super::{Goal, report};
use crate::{Context, Refusal};

/// The global variables that each function refers to, directly or through other globals.
pub(crate) struct UsedGlobals(FxHashMap<Func, Vec<Inst>>);

impl UsedGlobals {
    pub(crate) fn new(module: &Module, is_wanted: impl Fn(Inst) -> bool) -> UsedGlobals {
        let mut used = FxHashMap::<Func, Vec<Inst>>::default();
        let (mut holders, mut seen) = (Vec::new(), FxHashSet::default());
        for variable in
            module.section(Section::Globals).filter(|&inst| module.op(inst).is_variable() && is_wanted(inst))
        {
            holders.push(variable);
            seen.clear();
            while let Some(holder) = holders.pop() {
                let mut latest = None;
                for user in module.users(holder).chain(module.weak_uses(holder).map(|note| note.user)) {
                    match module.function_of(user) {
                        Some(function) if latest.replace(function) != Some(function) => {
                            used.entry(function).or_default().push(variable);
                        }
                        None if module.has_result(user) && seen.insert(user) => holders.push(user),
                        _ => {}
                    }
                }
            }
        }
        UsedGlobals(used)
    }

    /// Those that a function's call tree refers to, once each and in a fixed order.
    pub(crate) fn of_call_tree(&self, editor: &Editor, root: Func) -> Vec<Inst> {
        let functions = editor.call_graph().reachable_from([root]);
        let mut variables: Vec<Inst> =
            functions.iter().filter_map(|each| self.0.get(each)).flatten().copied().collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }
}

/// Adds what is missing from each interface, and removes repeats and what the version does not allow there.
pub(crate) fn mend_interfaces(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let lists_all = Goal::of(editor, cx).version >= Version::V1_4;
    let belongs = |module: &Module, variable: Inst| {
        lists_all || matches!(module.storage_class_of(variable), Some(StorageClass::Input | StorageClass::Output))
    };
    let used = UsedGlobals::new(editor, |variable| belongs(editor, variable));
    let entry_points: Vec<(Inst, Func, Vec<Inst>)> =
        editor.entry_points().map(|(inst, entry)| (inst, entry.function, entry.interface.iter().collect())).collect();
    for (inst, function, old) in entry_points {
        let mut seen = FxHashSet::default();
        let all = old.iter().copied().chain(used.of_call_tree(editor, function));
        let new: Vec<Inst> = all.filter(|&variable| belongs(editor, variable) && seen.insert(variable)).collect();
        if new != old {
            editor.set_interface(inst, new);
            report(cx, editor, "rewrote an interface list", inst);
        }
    }
    Ok(())
}
