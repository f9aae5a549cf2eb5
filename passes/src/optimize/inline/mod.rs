//! Inlining: decided from the leaves up, and done from the roots down, so that it costs no more than its result.

mod call_site;
mod debug_scopes;
mod needed;
mod nesting;

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::ConstructKind;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, Function, ReturnValue};
use spv_opt_ir::{Editor, Func, Inst, InstMap, Module, escape_controls};
use spv_opt_validate::Relax;

use self::needed::needed_functions;
use self::nesting::Nesting;
use crate::util::pointer_types::fix_pointer_types;
use crate::util::repair::{has_opaque_types, localize_opaque_values};
use crate::util::returns::{self, Obstacle, close_dead_ends};
use crate::{Context, Pass, Refusal, limits};

pub(crate) const INLINE: Pass =
    Pass::built_in("inline", "Inlines every call, within a budget", |editor, cx| inline(editor, cx, Policy::Speed))
        .incremental();

pub(crate) const INLINE_FOR_SIZE: Pass =
    Pass::built_in("inline-for-size", "Inlines where that saves bytes", |editor, cx| inline(editor, cx, Policy::Size))
        .incremental();

pub(crate) const INLINE_ALL: Pass =
    Pass::built_in("inline-all", "Inlines every call, also against DontInline", |editor, cx| {
        inline(editor, cx, Policy::All)
    })
    .incremental();

pub(crate) const INLINE_NEEDED: Pass =
    Pass::built_in("inline-needed", "Inlines what HLSL legalization needs, whatever it costs", |editor, cx| {
        inline(editor, cx, Policy::Needed)
    })
    .incremental();

pub(crate) const INLINE_OPAQUE: Pass = Pass::built_in(
    "inline-opaque",
    "Inlines the functions that take or return images, samplers or pointers",
    |editor, cx| inline(editor, cx, Policy::Opaque),
)
.incremental();

pub(crate) const MERGE_RETURNS: Pass =
    Pass::built_in("merge-returns", "Leaves each function one return", |editor, cx| {
        for function in cx.edited_functions(editor) {
            merge_returns(editor, cx, function);
        }
        Ok(())
    })
    .incremental();

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Speed,
    Size,
    All,
    Needed,
    Opaque,
}

/// Copies may add this many words, and `GROWTH` times the words of the functions.
const FREE_GROWTH: usize = 200_000;
const GROWTH: usize = 4;
/// The same for what legality needs. A larger module would exceed the bound on ids.
const MAX_NEEDED_GROWTH: usize = 16_000_000;

/// A function as it will be once its own calls are inlined.
#[derive(Clone, Copy, Default)]
struct Plan {
    words: usize,
    returns: usize,
    is_inlined: bool,
}

fn inline(editor: &mut Editor, cx: &mut Context, policy: Policy) -> Result<(), Refusal> {
    if editor.functions().all(|function| calls_of(editor, function).next().is_none()) {
        return Ok(());
    }
    let is_shader = editor.info().is_shader;
    let mut plans = plan(editor, cx, policy)?;
    let order = editor.call_graph().bottom_up().to_vec();
    let mut in_continue = InstMap::<bool>::default();
    let mut has_other_exits = InstMap::<bool>::default();
    for &function in &order {
        if let Some(plan) = plans.get_mut(&function).filter(|plan| plan.is_inlined) {
            plan.is_inlined = merge_returns(editor, cx, function);
            if policy == Policy::Needed {
                close_dead_ends(editor, function);
            }
            let leaves = |block| {
                editor.last(block).is_some_and(|last| !editor.op(last).is_branch() && !editor.op(last).is_return())
            };
            has_other_exits[function] = is_shader && editor.blocks(function).any(leaves);
        }
    }
    if order.iter().any(|&function| has_other_exits[function]) {
        order.iter().for_each(|&function| mark_calls_in_continue(editor, function, &mut in_continue));
    }

    let mut nesting = Nesting::new(editor, &cx.settings.validation.limits);
    let has_opaque_types = has_opaque_types(editor);
    for &caller in order.iter().rev() {
        if editor.is_erased(caller) {
            continue;
        }
        let before = editor.now();
        // The last call first, so that splitting a block moves only what stands between two calls.
        let mut calls: Vec<Inst> =
            editor.descendants(caller).filter(|&inst| editor.op(inst) == Op::FunctionCall).collect();
        while let Some(call) = calls.pop() {
            let Some(Call { callee, .. }) = editor.view(call) else { continue };
            // A continue construct has to reach its back edge.
            if !plans.get(&callee).is_some_and(|plan| plan.is_inlined) || in_continue[call] && has_other_exits[callee] {
                continue;
            }
            if !nesting.allows(call, callee) {
                report_nesting(cx, "some calls are not inlined");
                continue;
            }
            for (original, copy) in call_site::inline(editor, call) {
                in_continue[copy] = in_continue[call] || in_continue[original];
                nesting.follow(call, original, copy);
                calls.push(copy);
            }
        }
        if has_opaque_types && editor.now() != before {
            localize_opaque_values(editor, caller);
        }
        // There an argument need not have the type of its parameter.
        if cx.relaxed.intersects(Relax::BEFORE_HLSL_LEGALIZATION | Relax::HLSL_TYPES) && editor.now() != before {
            fix_pointer_types(editor, caller);
        }
    }
    Ok(())
}

/// Returns whether the function now has at most one return.
fn merge_returns(editor: &mut Editor, cx: &mut Context, function: Func) -> bool {
    match returns::merge(editor, cx, function) {
        Ok(()) => true,
        Err(Obstacle::Unsupported) => false,
        Err(Obstacle::Nesting) => {
            report_nesting(cx, "some functions keep their returns");
            false
        }
    }
}

fn report_nesting(cx: &mut Context, consequence: &str) {
    let limit = cx.settings.validation.limits.control_flow_nesting_depth;
    cx.fall_short(limits::CODE, format!("{consequence}, to keep control flow within the nesting limit of {limit}"));
}

fn describe(module: &Module, function: Func) -> String {
    module.name(function).map_or("a function".into(), |name| format!("`{}`", escape_controls(&name)))
}

fn calls_of(module: &Module, function: Func) -> impl Iterator<Item = Inst> {
    module.users(function).filter(|&user| module.op(user) == Op::FunctionCall)
}

fn mark_calls_in_continue(editor: &Editor, function: Func, marks: &mut InstMap<bool>) {
    let cfg = editor.cfg(function);
    let constructs = editor.constructs(function);
    for &node in constructs.order() {
        let is_marked = constructs.continue_of(node).is_some()
            || constructs
                .innermost(node)
                .is_some_and(|it| it.kind == ConstructKind::Continue || marks[cfg.block(it.header)]);
        if is_marked {
            marks[cfg.block(node)] = true;
            editor.insts(cfg.block(node)).for_each(|inst| marks[inst] = true);
        }
    }
}

fn plan(editor: &Editor, cx: &mut Context, policy: Policy) -> Result<FxHashMap<Func, Plan>, Refusal> {
    let graph = editor.call_graph();
    let mut plans = FxHashMap::<Func, Plan>::default();
    let needed = (policy == Policy::Needed).then(|| needed_functions(editor));
    let mut budget = if needed.is_some() { MAX_NEEDED_GROWTH } else { FREE_GROWTH };
    let mut over_budget = Vec::new();
    // The size of what comes after the last callee decides nothing, and that is most of a typical module.
    let last_callee = graph.bottom_up().iter().rposition(|&function| calls_of(editor, function).next().is_some());
    for &function in &graph.bottom_up()[..last_callee.map_or(0, |last| last + 1)] {
        let mut plan = Plan::default();
        for inst in editor.descendants(function).filter(|&inst| !editor.is_debug_info(inst)) {
            let callee = editor.view(inst).and_then(|call: Call| plans.get(&call.callee)).filter(|it| it.is_inlined);
            plan.words += callee.map_or(editor.word_count(inst), |callee| callee.words);
            plan.returns += usize::from(editor.op(inst).is_return());
            budget += GROWTH * editor.word_count(inst);
        }
        let calls = calls_of(editor, function).count();
        let stays = editor.users(function).count() > calls || editor.linkage(function).is_some();
        let growth = plan.words.saturating_mul((calls + usize::from(stays)).saturating_sub(1));
        plan.is_inlined = calls > 0
            && editor.entry_block(function).is_some()
            && !graph.is_recursive(function)
            && needed.as_ref().is_none_or(|needed| needed.contains(&function))
            && is_wanted(editor, function, policy, plan, calls, stays);
        if plan.is_inlined && growth > budget {
            if needed.is_some() {
                let name = describe(editor, function);
                let message = format!("{name} has to be inlined, which would add more than {MAX_NEEDED_GROWTH} words");
                return Err(Refusal::new(limits::CODE, message).at(editor, function.0));
            }
            plan.is_inlined = false;
            over_budget.push(function);
        }
        budget -= if plan.is_inlined { growth } else { 0 };
        plans.insert(function, plan);
    }
    if let Some((&first, others)) = over_budget.split_first() {
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let message = format!(
            "the calls of {}{more} are not inlined: the budget limits growth to {FREE_GROWTH} words and {GROWTH} times the code",
            describe(editor, first)
        );
        cx.fall_short("inline-budget", message);
    }
    Ok(plans)
}

fn is_wanted(module: &Module, function: Func, policy: Policy, plan: Plan, calls: usize, stays: bool) -> bool {
    let Some(Function { control, signature, .. }) = module.view(function) else { return false };
    // Such a parameter points to a copy that the call makes.
    let is_by_value = |parameter| {
        let attribute = |each: spv_opt_ir::Decorated| {
            each.word().map(FunctionParameterAttribute).filter(|_| each.kind == Decoration::FuncParamAttr)
        };
        module
            .decorations(parameter)
            .any(|each| attribute(each) == Some(FunctionParameterAttribute::ByVal) || each.kind == Decoration::Volatile)
    };
    let is_opaque = |ty| {
        let ty = module.pointee(ty).unwrap_or(ty);
        module.op(ty) != Op::TypeVoid && !module.is_first_class(ty)
    };
    match policy {
        _ if module.parameters(function).any(is_by_value) => false,
        _ if !calls_of(module, function).chain([function.0]).all(|inst| survives_inlining(module, inst)) => false,
        Policy::All | Policy::Needed => true,
        Policy::Opaque => module.ids(signature).any(|ty| is_opaque(spv_opt_ir::Type(ty))),
        _ if control.intersects(FunctionControl::DontInline | FunctionControl::OptNoneEXT) => false,
        Policy::Speed => true,
        Policy::Size => saves_words(module, function, plan, calls, stays),
    }
}

/// Whether the decorations of a function or a call can be dropped with it. Others may set a float mode, make the call
/// conditional, or stand for an intrinsic.
fn survives_inlining(module: &Module, inst: Inst) -> bool {
    use Decoration as D;
    module.decorations(inst).all(|each| {
        matches!(each.kind, D::RelaxedPrecision | D::NonUniform | D::Uniform | D::UniformId | D::NoContraction)
            || matches!(each.kind, D::LinkageAttributes | D::FuncParamAttr | D::FPFastMathMode | D::UserSemantic)
            || matches!(each.kind, D::Alignment | D::MaxByteOffset | D::AliasedPointer | D::RestrictPointer)
            || matches!(each.kind, D::Aliased | D::Restrict | D::AliasScopeINTEL | D::NoAliasINTEL)
    })
}

fn saves_words(module: &Module, function: Func, plan: Plan, calls: usize, stays: bool) -> bool {
    let parameters = module.parameters(function).count();
    // A local passed by pointer costs the caller a variable, a store and a load, and the callee its own accesses.
    let by_pointer =
        module.parameters(function).filter(|&it| module.storage_class_of(it) == Some(StorageClass::Function));
    let (pointers, accesses) =
        by_pointer.fold((0, 0), |(count, uses), it| (count + 1, uses + module.users(it).count()));
    // A constant argument pays where it decides a branch.
    let has_branches = module.blocks(function).nth(1).is_some();
    let constants: usize = calls_of(module, function)
        .filter(|_| has_branches)
        .map(|call| module.ids(call).filter(|&argument| module.op(argument).is_constant()).count())
        .sum();
    // So does packing an aggregate on one side only to take it apart on the other.
    let packing = |value: Inst| {
        let is_packed = module.op(value) == Op::CompositeConstruct
            && module.type_of(value).is_some_and(|ty| module.op(ty) != Op::TypeVector);
        if is_packed { module.word_count(value) } else { 0 }
    };
    let unpacking = |value: Inst| {
        let is_aggregate = module.type_of(value).is_some_and(|ty| module.op(ty) != Op::TypeVector);
        module.users(value).filter(|&user| is_aggregate && module.op(user) == Op::CompositeExtract).count() * 5
    };
    let results =
        module.blocks(function).filter_map(|block| module.view(module.last(block)?)).map(|it: ReturnValue| it.value);
    let own_packing = results.map(packing).chain(module.parameters(function).map(unpacking)).sum::<usize>();
    let packing_at_calls: usize =
        calls_of(module, function).map(|call| unpacking(call) + module.ids(call).map(packing).sum::<usize>()).sum();
    let frame = 3 * parameters + 4 + own_packing;
    let copy = (plan.words + 10 * plan.returns.saturating_sub(1)).saturating_sub(frame + 3 * accesses);
    let call = 4 + parameters + 8 * pointers;
    let definition = if stays { 0 } else { plan.words + 6 + parameters };
    calls == 1 && !stays || calls * copy <= calls * call + definition + 3 * constants + packing_at_calls
}
