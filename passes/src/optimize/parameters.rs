//! Changes the signatures of functions that only this module calls: what is unused goes, what is the same constant at
//! every call moves inside, a local that only carries a value in is passed by value, and a result shrinks to the member that is read.

use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::has_pointer_arithmetic;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, Extract, ReturnValue};
use spv_opt_ir::{Editor, Func, Inst, Module, Operand, Operands, Position, Type};

use crate::util::retype::update_signature;
use crate::util::values::Insts;
use crate::util::variables::LoadsAndStores;
use crate::{Context, Pass, Refusal};

pub(crate) const TRIM_PARAMETERS: Pass = Pass::built_in(
    "trim-parameters",
    "Drops unused and constant parameters and results, and passes locals by value",
    trim,
)
.incremental();

fn trim(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    for &function in editor.call_graph().bottom_up() {
        let calls: Insts = editor.users(function).collect();
        let is_private = !calls.is_empty() && calls.iter().all(|&call| editor.op(call) == Op::FunctionCall);
        if is_private && editor.linkage(function).is_none() && editor.entry_block(function).is_some() {
            trim_function(editor, &info, function, &calls);
        }
    }
    Ok(())
}

fn trim_function(editor: &mut Editor, info: &ModuleInfo, function: Func, calls: &[Inst]) {
    let before = editor.now();
    let parameters: Insts = editor.parameters(function).collect();
    for (index, &parameter) in parameters.iter().enumerate().rev() {
        if let Some(global) = shared_global_argument(editor, calls, index)
            && editor.type_of(global) == editor.type_of(parameter)
            && !editor.is_decorated(parameter)
        {
            editor.replace_uses(parameter, global);
        }
        if !editor.is_used(parameter) {
            editor.erase(parameter);
            calls.iter().for_each(|&call| set_argument(editor, call, index, None));
        } else if let Some(ty) = readable_by_value(editor, info, parameter, calls, index) {
            pass_by_value(editor, function, parameter, ty, calls, index);
        }
    }
    let has_result = editor.type_of(function).is_some_and(|ty| editor.op(ty) != Op::TypeVoid);
    let is_result_used = calls.iter().any(|&call| editor.is_used(call) || editor.has_weak_uses(call));
    if has_result && !is_result_used && !editor.is_decorated(function) {
        drop_result(editor, function, calls);
    } else if let Some(index) = only_read_constituent(editor, function, calls) {
        narrow_result(editor, function, calls, index);
    }
    if editor.now() != before {
        update_signature(editor, function);
    }
}

fn argument(module: &Module, call: Inst, index: usize) -> Option<Inst> {
    module.view::<Call>(call)?.arguments.get(index)
}

/// Replaces an argument, or with none, removes it.
fn set_argument(editor: &mut Editor, call: Inst, index: usize, value: Option<Inst>) {
    let Some(Call { callee, arguments, .. }) = editor.view(call) else { return };
    let new = arguments.iter().enumerate().filter_map(|(at, old)| if at == index { value } else { Some(old) });
    let operands: Operands = [callee.0].into_iter().chain(new).map(Operand::Id).collect();
    editor.set_operands(call, &operands);
}

/// The constant or global variable that every call passes.
fn shared_global_argument(module: &Module, calls: &[Inst], index: usize) -> Option<Inst> {
    let first = argument(module, calls[0], index).filter(|&it| module.function_of(it).is_none())?;
    calls.iter().all(|&call| argument(module, call, index) == Some(first)).then_some(first)
}

/// The pointee of a parameter whose stores no caller sees, and that no other argument lets the callee write.
fn readable_by_value(
    module: &Module,
    info: &ModuleInfo,
    parameter: Inst,
    calls: &[Inst],
    index: usize,
) -> Option<Type> {
    let is_local =
        module.storage_class_of(parameter) == Some(StorageClass::Function) && !has_pointer_arithmetic(module);
    let ty = module
        .pointee_of(parameter)
        .filter(|&ty| is_local && module.is_first_class(ty) && module.storage_class(ty).is_none())?;
    let accesses = LoadsAndStores::of(module, parameter).filter(|_| !info.has_volatile())?;
    let is_indexed = accesses
        .chains
        .iter()
        .any(|&chain| module.ids(chain).skip(1).any(|index| module.constant_u32(index).is_none()));
    let has_no_alias = |&call: &Inst| {
        let argument = argument(module, call, index);
        let may_alias = |other: Inst| {
            module.storage_class_of(other) == Some(StorageClass::Function)
                && (Some(other) == argument || module.op(other) != Op::Variable)
        };
        argument.is_some_and(|it| module.op(it) == Op::Variable)
            && module.ids(call).filter(|&other| may_alias(other)).count() == 1
    };
    let is_unseen = |&call: &Inst| argument(module, call, index).is_some_and(|it| is_temporary(module, it, call));
    let hides_stores = accesses.stores.is_empty() || calls.iter().all(is_unseen);
    (!is_indexed && hides_stores && calls.iter().all(has_no_alias)).then_some(ty)
}

/// Whether a variable is only set for one call, in the block of that call.
fn is_temporary(module: &Module, variable: Inst, call: Inst) -> bool {
    let mut others = module.users(variable).filter(|&user| user != call);
    let sets_it = |store: Inst| {
        module.op(store) == Op::Store
            && module.block_of(store) == module.block_of(call)
            && module.comes_before(store, call)
    };
    module.block_of(variable).is_some() && others.next().is_some_and(sets_it) && others.next().is_none()
}

/// The callee gets a variable of its own, which `ssa` removes.
fn pass_by_value(editor: &mut Editor, function: Func, parameter: Inst, ty: Type, calls: &[Inst], index: usize) {
    let local = editor.add_local(function, ty);
    editor.inherit_precision(parameter, local);
    editor.replace_uses(parameter, local);
    editor.set_type(parameter, ty);
    for kind in [
        Decoration::Restrict,
        Decoration::Aliased,
        Decoration::NonWritable,
        Decoration::NonReadable,
        Decoration::Coherent,
    ] {
        editor.undecorate(parameter, kind);
    }
    if let Some(entry) = editor.entry_block(function) {
        editor.at(editor.start_of_code(entry)).store(local, parameter);
    }
    for &call in calls {
        let value =
            argument(editor, call, index).map(|pointer| editor.at(Position::Before(call)).typed(ty).load(pointer));
        set_argument(editor, call, index, value);
    }
}

fn drop_result(editor: &mut Editor, function: Func, calls: &[Inst]) {
    let void = editor.intern_type(Op::TypeVoid, &[]);
    for exit in returns_of(editor, function) {
        editor.rewrite(exit, Op::Return, &[]);
    }
    calls.iter().chain([&function.0]).for_each(|&inst| editor.set_type(inst, void));
}

fn returns_of(module: &Module, function: Func) -> Insts {
    let terminators = module.blocks(function).filter_map(|block| module.last(block));
    terminators.filter(|&it| module.op(it) == Op::ReturnValue).collect()
}

/// The one member or element of a function's result that its callers read.
fn only_read_constituent(module: &Module, function: Func, calls: &[Inst]) -> Option<u32> {
    let ty = module.type_of(function).filter(|&ty| matches!(module.op(ty), Op::TypeStruct | Op::TypeArray))?;
    let is_plain =
        |&inst: &Inst| !module.has_weak_uses(inst) || module.weak_uses(inst).all(|it| module.op(it.user) == Op::Name);
    let mut reads =
        calls.iter().flat_map(|&call| module.users(call)).map(|user| module.view::<Extract>(user)?.indices.get(0));
    let first = reads.next()?.filter(|&first| reads.all(|other| other == Some(first)))?;
    let constituent = module.constituent_type(ty, first).filter(|&it| module.is_first_class(it))?;
    let is_data = module.storage_class(module.without_arrays(constituent)).is_none();
    (is_data && !module.is_decorated(function) && calls.iter().all(is_plain)).then_some(first)
}

fn narrow_result(editor: &mut Editor, function: Func, calls: &[Inst], index: u32) {
    let Some(ty) = editor.type_of(function).and_then(|whole| editor.constituent_type(whole, index)) else { return };
    for exit in returns_of(editor, function) {
        if let Some(ReturnValue { value, .. }) = editor.view(exit) {
            let constituent = editor.at(Position::Before(exit)).extract(value, &[index]);
            editor.set_operand(exit, 0, constituent);
        }
    }
    for &call in calls {
        for read in editor.users(call).collect::<Insts>() {
            let mut operands = Operands::from_slice(editor.operands(read));
            operands.remove(1);
            editor.rewrite(read, if operands.len() == 1 { Op::CopyObject } else { Op::CompositeExtract }, &operands);
        }
    }
    calls.iter().chain([&function.0]).for_each(|&inst| editor.set_type(inst, ty));
}
