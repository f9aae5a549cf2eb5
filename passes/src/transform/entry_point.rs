//! Keeps one entry point, and what it needs.

use spv_opt_ir::grammar::Decoration;
use spv_opt_ir::view::{EntryPoint, Mode};
use spv_opt_ir::{Editor, Func, Inst, Module, Section};

use crate::pass::Flags;
use crate::util::dead_globals::{is_exported, remove_dead_globals};
use crate::{Context, Pass, Refusal};

impl Pass {
    /// Removes the other entry points and the exports, with all that only they need. Where several stages share a name,
    /// the execution model follows it, as in `main:Fragment`.
    pub fn keep_entry_point(name: impl Into<String>) -> Pass {
        let name = name.into();
        Pass::parameterized("keep-entry-point", move |editor, cx| keep_entry_point(editor, cx, &name))
            .with(Flags::ALTERS_BEHAVIOUR)
    }
}

fn keep_entry_point(editor: &mut Editor, cx: &mut Context, name: &str) -> Result<(), Refusal> {
    let (kept, function) = find(editor, name)?;
    editor.erase_where(Section::EntryPoints, |_, inst| inst != kept);
    editor.erase_where(Section::ExecutionModes, |module, inst| {
        module.view(inst).is_some_and(|mode: Mode| mode.function != function)
    });
    let symbols = editor.section(Section::Globals).chain(editor.section(Section::Functions));
    for export in Vec::from_iter(symbols.filter(|&symbol| is_exported(editor, symbol))) {
        editor.undecorate(export, Decoration::LinkageAttributes);
    }
    remove_dead_globals(editor, cx.preserve());
    Ok(())
}

fn find(module: &Module, name: &str) -> Result<(Inst, Func), Refusal> {
    let qualified = |entry: EntryPoint| format!("{}:{}", entry.name, entry.model);
    let has_name = |entry: EntryPoint| {
        let own = entry.name.to_string();
        let model = name.strip_prefix(&own).and_then(|rest| rest.strip_prefix(':'));
        own == name || model.is_some_and(|model| model.eq_ignore_ascii_case(&entry.model.to_string()))
    };
    let found: Vec<_> = module.entry_points().filter(|&(_, entry)| has_name(entry)).collect();
    let problem = match found[..] {
        [(inst, entry)] => return Ok((inst, entry.function)),
        [] => "no entry point is",
        _ => "several entry points are",
    };
    let all: Vec<String> = module.entry_points().map(|(_, entry)| format!("{:?}", qualified(entry))).collect();
    let all = if all.is_empty() { "none".into() } else { all.join(", ") };
    Err(Refusal::new("entry-point", format!("{problem} called {name:?}; the module has {all}")))
}
