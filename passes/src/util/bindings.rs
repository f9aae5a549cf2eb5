//! Where resources are bound, and the entry points that list them.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::Decoration;
use spv_opt_ir::{Editor, Inst, Module};

/// The descriptor set and the binding of a resource.
pub(crate) fn binding_of(module: &Module, variable: Inst) -> Option<(u32, u32)> {
    module
        .decoration_word(variable, Decoration::DescriptorSet)
        .zip(module.decoration_word(variable, Decoration::Binding))
}

/// Changes the literal of a decoration, if `target` has it.
pub(crate) fn change_literal(editor: &mut Editor, target: Inst, kind: Decoration, change: impl Fn(u32) -> u32) {
    if let Some((inst, old)) = editor.decoration(target, kind).and_then(|each| Some((each.inst, each.word()?))) {
        editor.set_operand(inst, 2, change(old));
    }
}

/// The variables that each variable was split into, which may have been split in turn.
pub(crate) type Replacements = FxHashMap<Inst, Vec<Inst>>;

/// Puts the new variables where the entry points list the old ones, and erases those.
pub(crate) fn replace_variables(editor: &mut Editor, replacements: &Replacements) {
    let listings = editor.entry_points().map(|(inst, entry)| (inst, entry.interface.iter().rev().collect()));
    for (entry_point, mut pending) in listings.collect::<Vec<(Inst, Vec<Inst>)>>() {
        if !pending.iter().any(|variable| replacements.contains_key(variable)) {
            continue;
        }
        let mut interface = Vec::new();
        while let Some(variable) = pending.pop() {
            match replacements.get(&variable) {
                Some(pieces) => pending.extend(pieces.iter().rev()),
                None => interface.push(variable),
            }
        }
        editor.set_interface(entry_point, interface);
    }
    replacements.keys().for_each(|&old| editor.erase(old));
}
