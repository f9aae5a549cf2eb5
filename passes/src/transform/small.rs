//! Transforms of a few lines each.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::ConstructKind;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, Function, Mode};
use spv_opt_ir::{Editor, Func, Inst, Position, Section, operands};

use crate::legalize::add_requirements;
use crate::legalize::interfaces::UsedGlobals;
use crate::optimize::is_plain;
use crate::retype::erase_if_unused;
use crate::{Context, Pass, Preserve, Refusal};

/// Opening an editor does the work, since no pass could edit one target of a group otherwise.
pub(super) const FLATTEN_DECORATIONS: Pass = Pass::built_in(
    "flatten-decorations",
    "Replaces decoration groups by plain decorations, as every pass does",
    |_, _| Ok(()),
);

pub(super) const ALLOW_INLINING: Pass =
    Pass::built_in("allow-inlining", "Removes DontInline from functions", allow_inlining);

pub(super) const TRIM_INTERFACES: Pass = Pass::built_in(
    "trim-interfaces",
    "Removes from each entry point the variables that it does not use",
    trim_interfaces,
);

pub(super) const ADD_RECONVERGENCE: Pass =
    Pass::built_in("add-maximal-reconvergence", "Gives each entry point MaximallyReconvergesKHR", add_reconvergence)
        .driven_by_user();

pub(super) const REMOVE_RECONVERGENCE: Pass = Pass::built_in(
    "remove-maximal-reconvergence",
    "Takes MaximallyReconvergesKHR from each entry point",
    remove_reconvergence,
);

pub(crate) const WRAP_KILLS: Pass =
    Pass::built_in("wrap-kills", "Moves OpKill out of the functions that continue constructs call", wrap_kills);

pub(super) const DEAD_CONSTANTS: Pass =
    Pass::built_in("dead-constants", "Removes unused constants, and nothing else", dead_constants);

pub(super) const DEAD_VARIABLES: Pass = Pass::built_in(
    "dead-variables",
    "Removes the global variables that nothing refers to, and nothing else",
    dead_variables,
);

pub(super) const MULTIPLY_BY_SHIFTING: Pass = Pass::built_in(
    "multiply-by-shifting",
    "Shifts instead of multiplying an integer by a power of two",
    multiply_by_shifting,
);

/// A continue construct may not end the invocation, so a function that does cannot be inlined there. A call may.
fn wrap_kills(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let kills = editor.insts_where(|op| matches!(op, Op::Kill | Op::TerminateInvocation));
    if kills.is_empty() {
        return Ok(());
    }
    let callee_in_continue = |call: Inst| {
        let (function, block) = editor.function_of(call).zip(editor.block_of(call))?;
        let construct = editor.constructs(function).innermost_loop(editor.cfg(function).node(editor, block)?)?;
        editor.view(call).filter(|_| construct.kind == ConstructKind::Continue).map(|call: Call| call.callee)
    };
    let callees = editor.insts_where(|op| op == Op::FunctionCall).into_iter().filter_map(callee_in_continue);
    let affected: FxHashSet<Func> = editor.call_graph().reachable_from(callees).into_iter().collect();
    let mut wrappers = FxHashMap::default();
    for kill in kills {
        let is_wrapper = |function: &Func| editor.descendants(*function).nth(2).is_none();
        if editor.function_of(kill).is_some_and(|function| affected.contains(&function) && !is_wrapper(&function)) {
            let (op, void) = (editor.op(kill), editor.intern_type(Op::TypeVoid, &[]));
            let wrapper = *wrappers.entry(op).or_insert_with(|| {
                let signature = editor.intern_type(Op::TypeFunction, operands![void]);
                let at = Position::EndOfSection(Section::Functions);
                let wrapper = Func(editor.value(at, Op::Function, void, operands![FunctionControl::None, signature]));
                let block = editor.add_block(Position::EndOfFunction(wrapper));
                editor.insert(Position::End(block), op, None, &[]);
                wrapper
            });
            editor.value(Position::Before(kill), Op::FunctionCall, void, operands![wrapper]);
            // Once inlined, `OpUnreachable` would keep the continue construct from reaching its back edge.
            match editor.function_of(kill).and_then(|function| editor.type_of(function)) {
                Some(ty) if ty == void => editor.rewrite(kill, Op::Return, &[]),
                Some(ty) if is_plain(editor, ty) => {
                    let nothing = editor.undef(ty);
                    editor.rewrite(kill, Op::ReturnValue, operands![nothing]);
                }
                _ => editor.rewrite(kill, Op::Unreachable, &[]),
            }
        }
    }
    Ok(())
}

fn dead_constants(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let constants: Vec<Inst> = editor.section(Section::Globals).filter(|&inst| editor.op(inst).is_constant()).collect();
    for constant in constants.into_iter().rev() {
        let is_preserved =
            cx.preserve().contains(Preserve::SPEC_CONSTANTS) && editor.has_decoration(constant, Decoration::SpecId);
        if editor.has_result(constant) && !is_preserved && editor.built_in(constant).is_none() {
            erase_if_unused(editor, constant);
        }
    }
    Ok(())
}

fn dead_variables(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let variables: Vec<Inst> = editor.section(Section::Globals).filter(|&inst| editor.op(inst).is_variable()).collect();
    for variable in variables.into_iter().rev() {
        let is_preserved =
            cx.preserve().contains(Preserve::BINDINGS) && editor.has_decoration(variable, Decoration::Binding);
        let is_exported = editor.linkage(variable).is_some_and(|linkage| linkage != LinkageType::Import);
        if !is_preserved && !is_exported && !editor.has_decoration(variable, Decoration::HostAccessINTEL) {
            erase_if_unused(editor, variable);
        }
    }
    Ok(())
}

fn multiply_by_shifting(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for inst in editor.insts_where(|op| op == Op::IMul) {
        let shift = |side: usize| {
            let factor = editor.constant_bits(editor.id_at(inst, side)?).filter(|factor| factor.is_power_of_two())?;
            Some((editor.id_at(inst, 1 - side)?, factor.trailing_zeros()))
        };
        if let Some((value, bits)) = shift(1).or_else(|| shift(0)) {
            let bits = editor.u32_constant(bits);
            // A shift into the sign bit wraps where the multiplication by a negative number did not.
            editor.undecorate(inst, Decoration::NoSignedWrap);
            editor.rewrite(inst, Op::ShiftLeftLogical, operands![value, bits]);
        }
    }
    Ok(())
}

fn allow_inlining(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for function in editor.functions().collect::<Vec<Func>>() {
        if let Some(Function { control, .. }) = editor.view(function) {
            editor.set_operand(function.0, 0, control.without(FunctionControl::DontInline));
        }
    }
    Ok(())
}

fn trim_interfaces(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if cx.preserve().contains(Preserve::INTERFACE) {
        return Ok(());
    }
    let used = UsedGlobals::new(editor, |_| true);
    let trimmed = editor.entry_points().map(|(inst, entry)| {
        let used = used.of_call_tree(editor, entry.function);
        let stays = |variable: &Inst| {
            used.binary_search(variable).is_ok()
                || crate::optimize::dead_globals::stays_listed(editor, *variable, entry, cx.preserve())
        };
        (inst, entry.interface.iter().filter(stays).collect::<Vec<Inst>>())
    });
    trimmed.collect::<Vec<_>>().into_iter().for_each(|(inst, interface)| editor.set_interface(inst, interface));
    Ok(())
}

fn add_reconvergence(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mode = ExecutionMode::MaximallyReconvergesKHR;
    for function in editor.entry_points().map(|(_, entry)| entry.function).collect::<Vec<Func>>() {
        if editor.modes(function).all(|(_, each)| each.mode != mode) {
            editor.insert(
                Position::EndOfSection(Section::ExecutionModes),
                Op::ExecutionMode,
                None,
                operands![function, mode],
            );
        }
    }
    add_requirements(editor, cx)
}

fn remove_reconvergence(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    editor.erase_where(Section::ExecutionModes, |module, inst| {
        module.view(inst).is_some_and(|each: Mode| each.mode == ExecutionMode::MaximallyReconvergesKHR)
    });
    editor.erase_where(Section::Extensions, |module, inst| {
        module.declared_extension(inst) == Some(Extension::KHR_maximal_reconvergence)
    });
    Ok(())
}
