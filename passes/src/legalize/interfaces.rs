//! What an entry point lists: its inputs and outputs, and from 1.4 every global variable that it uses.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Module};

use crate::util::declarations::Goal;
use crate::{Context, Refusal};

/// Adds what is missing from each interface, and removes repeats and what the version does not allow there.
pub(crate) fn legalize_interfaces(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let lists_all = Goal::of(editor, cx).version >= Version::V1_4;
    let belongs = |module: &Module, variable: Inst| {
        lists_all || matches!(module.storage_class_of(variable), Some(StorageClass::Input | StorageClass::Output))
    };
    let used = editor.used_globals();
    let entry_points: Vec<(Inst, Func, Vec<Inst>)> =
        editor.entry_points().map(|(inst, entry)| (inst, entry.function, entry.interface.iter().collect())).collect();
    for (inst, function, old) in entry_points {
        let mut seen = FxHashSet::default();
        let all = old.iter().copied().chain(used.of_call_tree(function));
        let new: Vec<Inst> = all.filter(|&variable| belongs(editor, variable) && seen.insert(variable)).collect();
        if new != old {
            editor.set_interface(inst, new);
            cx.report(editor, "rewrote an interface list", inst);
        }
    }
    Ok(())
}
