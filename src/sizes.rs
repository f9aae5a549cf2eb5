//! Where the bytes of a module's code come from.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spv_opt_ir::{Editor, Inst, Module, Names, escape_controls};

/// The bytes of a module's code, by what a user can change. Each list starts with the largest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeSizes {
    /// Each function, by the name that it has in assembly.
    pub by_function: Vec<(String, usize)>,
    /// Each line of the source that the module records, as `file:line`. The markers themselves do not count.
    pub by_line: Vec<(String, usize)>,
}

impl CodeSizes {
    /// Measures a module.
    pub fn of(module: &Module) -> CodeSizes {
        let names = Names::new(module);
        let by_function = module.functions().map(|function| {
            let body: usize = module.descendants(function).map(|inst| module.word_count(inst)).sum();
            // `OpFunctionEnd` has no record.
            (names.get(function).into_owned(), 4 * (module.word_count(function) + body + 1))
        });
        CodeSizes { by_function: largest_first(by_function), by_line: largest_first(bytes_by_line(module)) }
    }
}

fn bytes_by_line(module: &Module) -> BTreeMap<String, usize> {
    let mut lines = BTreeMap::new();
    if module.is_opaque() {
        return lines;
    }
    // An editor knows the markers of each instruction.
    let editor = Editor::new(module.clone());
    let mut by_markers = FxHashMap::<_, (Inst, usize)>::default();
    for inst in editor.functions().flat_map(|function| editor.descendants(function)) {
        let markers = editor.markers(editor.location(inst));
        if markers.line.or(markers.debug_line).is_some() {
            by_markers.entry(markers).or_insert((inst, 0)).1 += 4 * editor.word_count(inst);
        }
    }
    for (at, bytes) in by_markers.into_values().filter_map(|(inst, bytes)| Some((editor.source_line(inst)?, bytes))) {
        *lines.entry(format!("{}:{}", escape_controls(&at.file), at.line)).or_default() += bytes;
    }
    lines
}

fn largest_first(sizes: impl IntoIterator<Item = (String, usize)>) -> Vec<(String, usize)> {
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    sizes
}
