//! A continue construct may not end the invocation, so a function that does cannot be inlined there. A call may, so each
//! such kill moves into a function of its own.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::ConstructKind;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Call;
use spv_opt_ir::{Editor, Func, Inst, Position, Section, operands};

use crate::{Context, Pass, Refusal};

pub(crate) const WRAP_KILLS: Pass =
    Pass::built_in("wrap-kills", "Moves OpKill out of the functions that continue constructs call", wrap_kills);

fn wrap_kills(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let kills = editor.insts_where(|op| matches!(op, Op::Kill | Op::TerminateInvocation));
    if kills.is_empty() {
        return Ok(());
    }
    let callee_in_continue = |call: Inst| {
        let function = editor.function_of(call)?;
        let block = editor.block_of(call)?;
        let construct = editor.constructs(function).innermost_loop(editor.cfg(function).node(editor, block)?)?;
        editor.view(call).filter(|_| construct.kind == ConstructKind::Continue).map(|call: Call| call.callee)
    };
    let callees = editor.insts_where(|op| op == Op::FunctionCall).into_iter().filter_map(callee_in_continue);
    let affected: FxHashSet<Func> = editor.call_graph().reachable_from(callees).into_iter().collect();
    let mut wrappers = FxHashMap::default();
    for kill in kills {
        let is_wrapper = |function: &Func| editor.descendants(*function).nth(2).is_none();
        if editor.function_of(kill).is_some_and(|function| affected.contains(&function) && !is_wrapper(&function)) {
            let op = editor.op(kill);
            let void = editor.intern_type(Op::TypeVoid, &[]);
            let wrapper = *wrappers.entry(op).or_insert_with(|| {
                let signature = editor.intern_type(Op::TypeFunction, operands![void]);
                let at = Position::EndOfSection(Section::Functions);
                let wrapper = Func(editor.value(at, Op::Function, void, operands![FunctionControl::None, signature]));
                let block = editor.add_block(Position::EndOfFunction(wrapper));
                editor.insert(Position::End(block), op, None, &[]);
                wrapper
            });
            editor.at(Position::Before(kill)).call(wrapper, &[]);
            // Once inlined, `OpUnreachable` would keep the continue construct from reaching its back edge.
            match editor.function_of(kill).and_then(|function| editor.type_of(function)) {
                Some(ty) if ty == void => editor.rewrite(kill, Op::Return, &[]),
                Some(ty) if editor.is_first_class(ty) => {
                    let nothing = editor.undef(ty);
                    editor.rewrite(kill, Op::ReturnValue, operands![nothing]);
                }
                _ => editor.rewrite(kill, Op::Unreachable, &[]),
            }
        }
    }
    Ok(())
}
