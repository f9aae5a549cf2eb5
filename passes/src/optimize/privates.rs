//! Global variables that need not be global, or need not be at all.

use spv_opt_ir::analysis::pointers::is_block;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Load, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Position, Section, operands};

use crate::util::values::is_only_entry_point;
use crate::util::variables::LoadsAndStores;
use crate::{Context, Pass, Preserve, Refusal};

pub(crate) const LOCALIZE_PRIVATES: Pass = Pass::built_in(
    "localize-privates",
    "Makes Private variables local or constant, and drops stores that nothing reads",
    localize,
)
.incremental();

fn localize(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let mut has_moved = false;
    let mut cursor = editor.section_cursor(Section::Globals);
    while let Some(variable) = cursor.next(editor) {
        let Some(Variable { class, initializer, .. }) = editor.view(variable) else { continue };
        let is_listed = || editor.users(variable).any(|user| editor.op(user) == Op::EntryPoint);
        let is_shared = || editor.linkage(variable).is_some() || is_block(editor, variable);
        if !matches!(class, StorageClass::Private | StorageClass::Workgroup)
            || is_shared()
            || info.is_volatile(editor, variable)
            || cx.preserve().contains(Preserve::INTERFACE) && is_listed()
        {
            continue;
        }
        let Some(accesses) = LoadsAndStores::of(editor, variable) else { continue };
        if accesses.loads.is_empty() {
            for store in accesses.stores {
                editor.erase(store);
            }
        } else if class == StorageClass::Private
            && let Some(function) = only_function(editor, &accesses)
            // A variable keeps its value from one call to the next, so only an entry point can take it over.
            && is_only_entry_point(editor, function)
        {
            make_local(editor, variable, function, &accesses.chains);
            has_moved = true;
        } else if accesses.stores.is_empty()
            && let Some(value) = initializer.filter(|&value| editor.op(value).is_constant())
        {
            for load in accesses.loads {
                if editor.view(load).is_some_and(|load: Load| load.pointer == variable) {
                    editor.replace(load, value);
                }
            }
        }
    }
    if has_moved {
        unlist_locals(editor);
    }
    Ok(())
}

fn only_function(module: &Module, accesses: &LoadsAndStores) -> Option<Func> {
    let function = module.function_of(*accesses.loads.first()?)?;
    let mut all = accesses.chains.iter().chain(&accesses.loads).chain(&accesses.stores);
    all.all(|&inst| module.function_of(inst) == Some(function)).then_some(function)
}

fn make_local(editor: &mut Editor, variable: Inst, function: Func, chains: &[Inst]) {
    let Some(entry) = editor.entry_block(function) else { return };
    // The description of a global cannot name a local.
    let descriptions: Vec<_> = editor.weak_uses(variable).filter(|at| editor.is_debug_info(at.user)).collect();
    for description in descriptions {
        editor.drop_weak_use(description);
    }
    editor.move_to(variable, Position::Start(entry));
    match editor.view(variable).and_then(|it: Variable| it.initializer) {
        Some(initializer) => editor.set_operands(variable, operands![StorageClass::Function, initializer]),
        None => editor.set_operands(variable, operands![StorageClass::Function]),
    }
    for &pointer in chains.iter().chain([&variable]) {
        if let Some(pointee) = editor.pointee_of(pointer) {
            let ty = editor.pointer_type(StorageClass::Function, pointee);
            editor.set_type(pointer, ty);
        }
    }
}

/// Takes the variables that have become local out of the entry points' interfaces.
fn unlist_locals(editor: &mut Editor) {
    let is_global = |&variable: &Inst| editor.block_of(variable).is_none();
    let interfaces: Vec<(Inst, Vec<Inst>)> =
        editor.entry_points().map(|(inst, entry)| (inst, entry.interface.iter().filter(is_global).collect())).collect();
    for (entry_point, interface) in interfaces {
        editor.set_interface(entry_point, interface);
    }
}
