//! Changes the signatures of functions that only this module calls: what is unused goes, what is the same constant at
//! every call moves inside, and a local that is only read is passed by value.

use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::has_pointer_arithmetic;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Call;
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

/// The pointee of a parameter that is only read, and that no other argument lets the callee write.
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
    let accesses = LoadsAndStores::of(module, parameter).filter(|it| it.stores.is_empty() && !info.has_volatile())?;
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
    (!is_indexed && calls.iter().all(has_no_alias)).then_some(ty)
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
    let returns: Insts = editor
        .blocks(function)
        .filter_map(|block| editor.last(block))
        .filter(|&it| editor.op(it) == Op::ReturnValue)
        .collect();
    for exit in returns {
        editor.rewrite(exit, Op::Return, &[]);
    }
    calls.iter().chain([&function.0]).for_each(|&inst| editor.set_type(inst, void));
}
