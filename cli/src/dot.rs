//! Control flow for Graphviz.

use spv_opt::ir::{Func, Module, Names, escape_controls};
use spv_opt::{Diagnostic, Severity};

/// One graph for each function, or for the one with this name. Dashed edges lead to merge blocks and continue targets.
pub(crate) fn graphs(module: &Module, only: Option<&str>) -> Result<String, Box<Diagnostic>> {
    let names = Names::new(module);
    let is_wanted = |&function: &Func| {
        only.is_none_or(|name| {
            let is_entry =
                || module.entry_points().any(|(_, it)| it.function == function && it.name.to_string() == name);
            names.get(function) == name || module.name(function).is_some_and(|own| own == name) || is_entry()
        })
    };
    let text: String = module.functions().filter(is_wanted).map(|function| graph(module, &names, function)).collect();
    match only {
        Some(name) if text.is_empty() => {
            let known: Vec<_> = module.functions().map(|function| names.get(function)).collect();
            let message = format!("no function is named `{}`; there are: {}", escape_controls(name), known.join(", "));
            Err(Box::new(Diagnostic::new(Severity::Error, "unknown-function", message)))
        }
        _ => Ok(text),
    }
}

fn quoted(text: &str) -> String {
    escape_controls(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

fn graph(module: &Module, names: &Names, function: Func) -> String {
    let mut text =
        format!("digraph \"{}\" {{\n  node [shape=box, fontname=monospace];\n", quoted(&names.get(function)));
    for block in module.blocks(function) {
        let lines = std::iter::once(block.0).chain(module.insts(block));
        let label: String = lines.map(|inst| quoted(&names.show(inst)) + "\\l").collect();
        let node = block.0.index();
        text += &format!("  b{node} [label=\"{label}\"];\n");
        text.extend(module.successors(block).map(|target| format!("  b{node} -> b{};\n", target.0.index())));
        let declared = module.merge_inst(block).into_iter().flat_map(|merge| module.ids(merge));
        text.extend(declared.map(|target| format!("  b{node} -> b{} [style=dashed];\n", target.index())));
    }
    text + "}\n"
}
