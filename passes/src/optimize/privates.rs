//! Global variables that need not be global, or need not be at all.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::pointers::is_block;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, Load, Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, Position, Section, Use, operands};

use crate::util::repair::stores_dominate_loads;
use crate::util::values::is_only_entry_point;
use crate::util::variables::LoadsAndStores;
use crate::{Context, Pass, Preserve, Refusal};

pub(crate) const LOCALIZE_PRIVATES: Pass = Pass::built_in(
    "localize-privates",
    "Makes Private variables local or constant, and drops stores that nothing reads",
    localize,
)
.incremental();

/// How many calls lead from an entry point to a function that is found to run once.
const MAX_CALL_DEPTH: usize = 16;

fn localize(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let mut has_moved = false;
    let mut runs_once = FxHashMap::default();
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
        let mut functions: Vec<Func> = editor.users(variable).filter_map(|user| editor.function_of(user)).collect();
        functions.sort_unstable();
        functions.dedup();
        // A variable keeps its value from one call to the next, and no invocation runs two entry points.
        let mut can_be_local = || match functions[..] {
            [only] => {
                *runs_once.entry(only).or_insert_with(|| runs_at_most_once(editor, only))
                    || is_set_anew(editor, only, variable, &accesses)
            }
            // A table is better off in one place.
            _ => !accesses.stores.is_empty() && functions.iter().all(|&it| is_only_entry_point(editor, it)),
        };
        if accesses.loads.is_empty() {
            let is_gone = class == StorageClass::Private && !accesses.stores.is_empty();
            accesses.stores.into_iter().for_each(|store| editor.erase(store));
            if is_gone {
                accesses.chains.into_iter().for_each(|chain| editor.erase(chain));
                editor.erase(variable);
                has_moved = true;
            }
        } else if class == StorageClass::Private && can_be_local() {
            make_local(editor, variable, &functions, &accesses.chains);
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

/// Whether no invocation enters a function twice.
fn runs_at_most_once(editor: &Editor, mut function: Func) -> bool {
    for _ in 0..MAX_CALL_DEPTH {
        if is_only_entry_point(editor, function) {
            return true;
        }
        let callers = editor.users(function).map(|user| caller_outside_loops(editor, user, function));
        let Some(mut callers) = callers.collect::<Option<Vec<Func>>>() else { return false };
        callers.sort_unstable();
        if editor.linkage(function).is_some() || callers.windows(2).any(|pair| pair[0] == pair[1]) {
            return false;
        }
        match callers[..] {
            [only] => function = only,
            _ => return callers.iter().all(|&caller| is_only_entry_point(editor, caller)),
        }
    }
    false
}

/// The function that holds a call of `callee`, unless the call may be repeated there.
fn caller_outside_loops(editor: &Editor, call: Inst, callee: Func) -> Option<Func> {
    let caller = editor.function_of(call).filter(|_| editor.view(call).is_some_and(|it: Call| it.callee == callee))?;
    let node = editor.cfg(caller).node(editor, editor.block_of(call)?)?;
    let loops = editor.loops(caller);
    (loops.is_reducible() && loops.innermost(node).is_none()).then_some(caller)
}

/// Whether each call of a function writes all of a variable before it reads any.
fn is_set_anew(editor: &Editor, function: Func, variable: Inst, accesses: &LoadsAndStores) -> bool {
    let is_whole = |&store: &Inst| editor.view(store).is_some_and(|it: Store| it.pointer == variable);
    let whole_stores: Vec<Inst> = accesses.stores.iter().copied().filter(is_whole).collect();
    stores_dominate_loads(editor, function, &whole_stores, &accesses.loads)
        && !editor.call_graph().is_recursive(function)
}

/// Gives each function a local variable in place of a global one. The first takes over the global itself.
fn make_local(editor: &mut Editor, variable: Inst, functions: &[Func], chains: &[Inst]) {
    let Some(entry) = functions.first().and_then(|&first| editor.entry_block(first)) else { return };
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

    let mut locals = FxHashMap::default();
    for &function in &functions[1..] {
        let Some(entry) = editor.entry_block(function) else { continue };
        let local = editor.copy(variable, Position::Start(entry), |id| id);
        editor.copy_names(variable, local);
        locals.insert(function, local);
    }
    for at in editor.uses(variable).collect::<Vec<Use>>() {
        if let Some(&local) = editor.function_of(at.user).and_then(|function| locals.get(&function)) {
            editor.set_use(at, local);
        }
    }
}

/// Takes the variables that have become local or have gone out of the entry points' interfaces.
fn unlist_locals(editor: &mut Editor) {
    let is_global = |&variable: &Inst| !editor.is_erased(variable) && editor.block_of(variable).is_none();
    let interfaces: Vec<(Inst, Vec<Inst>)> =
        editor.entry_points().map(|(inst, entry)| (inst, entry.interface.iter().filter(is_global).collect())).collect();
    for (entry_point, interface) in interfaces {
        editor.set_interface(entry_point, interface);
    }
}
