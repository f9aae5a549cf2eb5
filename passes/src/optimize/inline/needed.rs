//! The functions that have to be inlined for the output of an HLSL front end to become legal.

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::pointers::root_of;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Call;
use spv_opt_ir::{Editor, Func, Inst, Module};

use crate::util::resources::{ResourceTypes, computed_offset_of, interpolant_of};

pub(super) fn needed_functions(editor: &Editor) -> FxHashSet<Func> {
    let types = ResourceTypes::new(editor);
    let graph = editor.call_graph();
    let mut needed = FxHashSet::default();
    for &function in graph.bottom_up() {
        let is_open = graph.callees(function).any(|callee| needed.contains(&callee))
            || editor.descendants(function).any(|inst| may_depend_on_any_caller(editor, &types, inst));
        if is_open {
            needed.insert(function);
        }
    }

    // Parameters that will point elsewhere than their type says, once their function is inlined.
    let mut mistyped = FxHashSet::default();
    for &function in graph.bottom_up().iter().rev() {
        if passes_resources(editor, &types, function) {
            needed.insert(function);
        }
        for Call { callee, arguments, .. } in editor.descendants(function).filter_map(|inst| editor.view(inst)) {
            for (argument, parameter) in arguments.iter().zip(editor.parameters(callee)) {
                if is_illegal_argument(editor, argument, parameter) || mistyped.contains(&root_of(editor, argument)) {
                    mistyped.insert(parameter);
                    needed.insert(callee);
                }
            }
        }
    }
    needed
}

/// Whether an instruction needs a value that may be known only in the entry point.
fn may_depend_on_any_caller(module: &Module, types: &ResourceTypes, inst: Inst) -> bool {
    let is_static = |id| module.storage_class_of(id) == Some(StorageClass::Private);
    computed_offset_of(module, inst).is_some()
        || interpolant_of(module, inst).is_some_and(|it| module.storage_class_of(it) != Some(StorageClass::Input))
        || module.ids(inst).any(|id| is_static(id) && types.is_held_by(module, id))
}

/// Whether a function returns a resource, or takes one other than a pointer to local data.
fn passes_resources(module: &Module, types: &ResourceTypes, function: Func) -> bool {
    let is_resource = |parameter| match module.storage_class_of(parameter) {
        Some(StorageClass::Function | StorageClass::Private) => types.is_held_by(module, parameter),
        _ => types.contains_type_of(module, parameter),
    };
    types.contains_type_of(module, function.0) || module.parameters(function).any(is_resource)
}

/// A logical pointer has to be passed as a whole variable, and with the type of its parameter.
fn is_illegal_argument(module: &Module, argument: Inst, parameter: Inst) -> bool {
    let is_whole = module.op(argument).is_variable() || module.op(argument) == Op::FunctionParameter;
    let is_logical = |ty| module.storage_class(ty).is_some() && !module.is_physical_pointer(ty);
    module.type_of(argument) != module.type_of(parameter)
        || !is_whole && module.type_of(argument).is_some_and(is_logical)
}
