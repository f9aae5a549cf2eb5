//! Puts the body of a function with one return in the place of one call.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, UntypedVariable, Variable};
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Position, operands};

use super::debug_scopes::InlinedScopes;
use crate::util::branches::leave_loop_header;
use crate::util::repair::copy_blocks;
use crate::util::returns::returned_value;
use crate::util::values::Insts;

/// Returns each call in the body, with its counterpart in the caller. The last call of a function takes the body itself.
pub(super) fn inline(editor: &mut Editor, call: Inst) -> Vec<(Inst, Inst)> {
    let Some((Call { callee, arguments, .. }, caller)) = editor.view(call).zip(editor.function_of(call)) else {
        return Vec::new();
    };
    let arguments: Vec<(Inst, Inst)> = editor.parameters(callee).zip(arguments.iter()).collect();
    arguments.iter().for_each(|&(parameter, argument)| editor.inherit_non_uniform(parameter, argument));
    if let Some(body) = single_block(editor, callee) {
        return inline_in_place(editor, call, (caller, callee), body, arguments);
    }
    let Some(head) = leave_loop_header(editor, call) else { return Vec::new() };
    let tail = editor.split_block(call);

    let mut blocks: Vec<Block> = editor.blocks(callee).collect();
    let mut size = arguments.len();
    let calls = editor.descendants(callee).inspect(|_| size += 1).filter(|&inst| editor.op(inst) == Op::FunctionCall);
    let mut calls: Vec<(Inst, Inst)> = calls.map(|call| (call, call)).collect();
    if is_last_call(editor, callee) {
        blocks.iter().for_each(|&block| editor.move_to(block, Position::Before(tail.0)));
        for (parameter, argument) in arguments {
            editor.replace_uses(parameter, argument);
        }
        editor.erase(callee);
    } else {
        let mut copies = FxHashMap::with_capacity_and_hasher(size, Default::default());
        copies.extend(arguments);
        blocks =
            copy_blocks(editor, &blocks, tail, &mut copies, |editor, inst, _| is_function_definition(editor, inst));
        calls.iter_mut().for_each(|(original, copy)| *copy = copies[original]);
    }
    InlinedScopes::apply(editor, call, |module| blocks.iter().flat_map(|&block| module.insts(block)).collect());
    editor.branch(head, blocks[0]);
    hoist_variables(editor, blocks[0], caller);

    let exit = blocks.iter().rev().filter_map(|&block| editor.last(block)).find(|&last| editor.op(last).is_return());
    give_result(editor, call, exit.and_then(|exit| returned_value(editor, exit)));
    if let Some(exit) = exit {
        editor.rewrite(exit, Op::Branch, operands![tail]);
    }
    calls
}

fn is_last_call(module: &Module, callee: Func) -> bool {
    module.only_user(callee).is_some() && module.linkage(callee).is_none()
}

/// The one block of a function that returns, and has no initializers to see to.
fn single_block(module: &Module, function: Func) -> Option<Block> {
    let body = module.entry_block(function).filter(|&body| module.next(body).is_none())?;
    let is_initialized = |variable| initializer(module, variable).is_some();
    (module.op(module.last(body)?).is_return() && !module.local_variables(function).any(is_initialized)).then_some(body)
}

/// Most functions are one block, which can go right before the call without any being split and joined again.
fn inline_in_place(
    editor: &mut Editor,
    call: Inst,
    (caller, callee): (Func, Func),
    body: Block,
    arguments: Vec<(Inst, Inst)>,
) -> Vec<(Inst, Inst)> {
    let (Some(entry), takes_body) = (editor.entry_block(caller), is_last_call(editor, callee)) else {
        return Vec::new();
    };
    let mut copies = FxHashMap::default();
    let mut places = Vec::with_capacity(32);
    let mut cursor = editor.cursor(body);
    match takes_body {
        true => arguments.into_iter().for_each(|(parameter, argument)| editor.replace_uses(parameter, argument)),
        false => {
            copies.reserve(arguments.len() + editor.insts(body).count());
            copies.extend(arguments);
        }
    }
    while let Some(inst) = cursor.next(editor) {
        let at = match editor.op(inst) {
            op if op.is_return() => break,
            _ if is_function_definition(editor, inst) => continue,
            op if op.is_variable() => Position::Start(entry),
            _ => Position::Before(call),
        };
        let mut placed = inst;
        if takes_body {
            editor.move_to(inst, at);
        } else {
            placed = editor.copy(inst, at, |id| copies.get(&id).copied().unwrap_or(id));
            copies.insert(inst, placed);
        }
        places.push((inst, placed));
    }
    InlinedScopes::apply(editor, call, |_| places.iter().map(|&(_, placed)| placed).collect());
    let result = editor.last(body).and_then(|exit| returned_value(editor, exit));
    give_result(editor, call, result.map(|result| copies.get(&result).copied().unwrap_or(result)));
    if takes_body {
        editor.erase(callee);
    }
    places.retain(|&(_, placed)| editor.op(placed) == Op::FunctionCall);
    places
}

/// Erases the call. It may have users although the function gives no result.
fn give_result(editor: &mut Editor, call: Inst, result: Option<Inst>) {
    match (result, editor.type_of(call)) {
        (Some(result), _) => editor.replace(call, result),
        (None, Some(ty)) if editor.is_used(call) => {
            let nothing = editor.undef(ty);
            editor.replace(call, nothing);
        }
        _ => editor.erase(call),
    }
}

fn is_function_definition(module: &Module, inst: Inst) -> bool {
    matches!(module.debug_op(inst), Some((DebugOp::FunctionDefinition, _)))
}

fn initializer(module: &Module, variable: Inst) -> Option<Inst> {
    let typed = module.view(variable).and_then(|it: Variable| it.initializer);
    typed.or_else(|| module.view::<UntypedVariable>(variable)?.initializer)
}

/// An initializer has to run at every call, so it becomes a store.
fn hoist_variables(editor: &mut Editor, block: Block, caller: Func) {
    let (code, Some(entry)) = (editor.start_of_code(block), editor.entry_block(caller)) else { return };
    let leading = editor.insts(block).take_while(|&inst| Position::Before(inst) != code);
    for variable in leading.filter(|&inst| editor.op(inst).is_variable()).collect::<Insts>() {
        if let Some(value) = initializer(editor, variable) {
            editor.at(code).store(variable, value);
            let mut bare = editor.operands(variable).to_vec();
            bare.pop();
            editor.set_operands(variable, &bare);
        }
        editor.move_to(variable, Position::Start(entry));
    }
}
