//! Calls of functions without effects: an unused one goes, and so does one that repeats an earlier one.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::pointers::{is_read_only, root_of};
use spv_opt_ir::analysis::{Effects, ModuleInfo};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, Load, Store};
use spv_opt_ir::{Editor, Func, Inst, Module, Operands};

use crate::util::branches::is_control_flow;
use crate::{Context, Pass, Refusal};

pub(crate) const MERGE_CALLS: Pass =
    Pass::built_in("merge-calls", "Drops the unused and the repeated calls of functions without effects", merge_calls)
        .incremental();

/// What a call of each function does besides giving its result. Any other function may do anything.
type Summaries = FxHashMap<Func, Effects>;

fn merge_calls(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let mut summaries = Summaries::default();
    for &function in editor.call_graph().bottom_up() {
        if editor.entry_block(function).is_none() {
            continue;
        }
        merge_in(editor, function, &summaries);
        // A linker may take another definition.
        if editor.is_used(function) && editor.linkage(function) != Some(LinkageType::LinkOnceODR) {
            summaries.insert(function, summarize(editor, &info, function, &summaries));
        }
    }
    Ok(())
}

fn effects_of_call(module: &Module, inst: Inst, summaries: &Summaries) -> Option<Effects> {
    let Call { callee, .. } = module.view(inst)?;
    Some(summaries.get(&callee).copied().unwrap_or(Effects::all()))
}

fn summarize(editor: &Editor, info: &ModuleInfo, function: Func, summaries: &Summaries) -> Effects {
    let is_local = |pointer| {
        editor.block_of(root_of(editor, pointer)).is_some() && editor.op(root_of(editor, pointer)) == Op::Variable
    };
    let of_inst = |inst: Inst| match (editor.op(inst), editor.view(inst), editor.view(inst)) {
        (_, Some(Load { pointer, .. }), _) if info.is_removable(editor, inst) => {
            let is_fixed = is_local(pointer) || is_read_only(editor, root_of(editor, pointer));
            if is_fixed { Effects::empty() } else { Effects::READS }
        }
        (_, _, Some(Store { pointer, memory_operands, .. })) => {
            let is_private = is_local(pointer) && memory_operands.is_ordinary() && !info.is_volatile(editor, pointer);
            if is_private { Effects::empty() } else { Effects::WRITES }
        }
        (Op::FunctionCall, ..) => effects_of_call(editor, inst, summaries).unwrap_or(Effects::all()),
        (op, ..) if is_control_flow(op) => Effects::empty(),
        _ if editor.is_debug_info(inst) => Effects::empty(),
        _ if !info.is_removable(editor, inst) => Effects::all(),
        _ => Effects::of(editor, inst),
    };
    let effects: Effects = editor.blocks(function).flat_map(|block| editor.insts(block)).map(of_inst).collect();
    // A loop may wait for another invocation's store. In a kernel, it may also be meant not to end.
    let may_wait = effects.contains(Effects::READS) || info.may_be_kernel;
    match may_wait && editor.cfg(function).loop_starts().next().is_some() {
        true => Effects::all(),
        false => effects - Effects::NOT_SPECULATABLE,
    }
}

fn merge_in(editor: &mut Editor, function: Func, summaries: &Summaries) {
    let is_harmless =
        |&inst: &Inst| effects_of_call(editor, inst, summaries).is_some_and(|it| !it.contains(Effects::WRITES));
    if !editor.descendants(function).any(|inst| is_harmless(&inst)) {
        return;
    }
    let (cfg, dominators) = (editor.cfg(function), editor.dominators(function));
    let in_preorder =
        dominators.preorder().iter().flat_map(|&node| editor.insts(cfg.block(node)).map(move |it| (it, node)));
    let calls: Vec<_> = in_preorder.filter(|(inst, _)| is_harmless(inst)).collect();

    // A preorder walk never returns to a subtree that it has left, so only the latest equal call can dominate.
    let mut leaders = FxHashMap::default();
    for &(call, node) in &calls {
        let is_pure = effects_of_call(editor, call, summaries) == Some(Effects::empty());
        if is_pure && editor.has_first_class_type(call) && !editor.is_decorated(call) {
            let leader = leaders.entry(Operands::from_slice(editor.operands(call))).or_insert((call, node));
            match dominators.dominates(leader.1, node) {
                true => editor.replace(call, leader.0),
                false => *leader = (call, node),
            }
        }
    }
    for (call, _) in calls.into_iter().rev() {
        if !editor.is_used(call) {
            editor.erase(call);
        }
    }
}
