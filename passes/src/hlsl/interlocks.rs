//! An invocation has to enter and leave its critical section exactly once. For rasterizer-ordered views, HLSL front
//! ends put a pair around each access.
//!
//! One pair takes their place, outside all control flow, which is also where GLSL wants it. A longer critical section
//! only orders more.

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::Node;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Call;
use spv_opt_ir::{Editor, Func, Inst, Module, Position};

use crate::pass::Flags;
use crate::util::prune::prune;
use crate::util::returns;
use crate::{Context, Pass, Refusal};

pub(crate) const PLACE_INTERLOCKS: Pass =
    Pass::built_in("place-interlocks", "Leaves each fragment shader one critical section", place_interlocks)
        .with(Flags::ALTERS_BEHAVIOUR);

const INTERLOCKS: [Capability; 3] = [
    Capability::FragmentShaderSampleInterlockEXT,
    Capability::FragmentShaderPixelInterlockEXT,
    Capability::FragmentShaderShadingRateInterlockEXT,
];

fn is_interlock(op: Op) -> bool {
    matches!(op, Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT)
}

fn place_interlocks(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if !editor.capabilities().contains_any(&INTERLOCKS) {
        return Ok(());
    }
    let graph = editor.call_graph();
    let mut locking = FxHashSet::default();
    for &function in graph.bottom_up() {
        if editor.descendants(function).any(|inst| takes_part(editor, inst, &locking)) {
            locking.insert(function);
        }
    }
    let fragments = editor.entry_points().filter(|(_, entry)| entry.model == ExecutionModel::Fragment);
    let mut fragments: Vec<Func> =
        fragments.map(|(_, entry)| entry.function).filter(|it| locking.contains(it)).collect();
    fragments.sort_unstable();
    fragments.dedup();

    let mut kept = FxHashSet::default();
    for &function in &fragments {
        kept.extend(place_pair(editor, cx, function, &locking)?);
    }
    for function in graph.reachable_from(fragments) {
        let others = editor.descendants(function).filter(|inst| is_interlock(editor.op(*inst)) && !kept.contains(inst));
        for other in others.collect::<Vec<_>>() {
            editor.erase(other);
        }
    }
    Ok(())
}

fn takes_part(module: &Module, inst: Inst, locking: &FxHashSet<Func>) -> bool {
    is_interlock(module.op(inst)) || module.view(inst).is_some_and(|call: Call| locking.contains(&call.callee))
}

/// Returns the instructions that begin and end the critical section of an entry point.
fn place_pair(
    editor: &mut Editor,
    cx: &Context,
    function: Func,
    locking: &FxHashSet<Func>,
) -> Result<Vec<Inst>, Refusal> {
    prune(editor, function);
    let mut span = Span::of(editor, function, locking);
    if span.as_ref().is_some_and(|span| span.has_return) {
        returns::merge(editor, cx, function).map_err(|_| {
            Refusal::new("interlock", "the returns within the critical section cannot be merged").at(editor, function.0)
        })?;
        span = Span::of(editor, function, locking);
    }
    let Some(Span { start, end, .. }) = span else { return Ok(Vec::new()) };
    let mut place = |bound, op| match bound {
        Bound::Existing(inst) => inst,
        Bound::New(at) => editor.insert(at, op, None, &[]),
    };
    Ok(vec![place(start, Op::BeginInvocationInterlockEXT), place(end, Op::EndInvocationInterlockEXT)])
}

enum Bound {
    Existing(Inst),
    New(Position),
}

/// The shortest stretch of a function's top level that covers all its interlocks.
struct Span {
    start: Bound,
    end: Bound,
    has_return: bool,
}

impl Span {
    fn of(editor: &Editor, function: Func, locking: &FxHashSet<Func>) -> Option<Span> {
        let cfg = editor.cfg(function);
        let constructs = editor.constructs(function);
        let order = constructs.order();
        let parts = |node: Node| editor.insts(cfg.block(node)).filter(|&inst| takes_part(editor, inst, locking));
        let has_part = |&node: &Node| parts(node).next().is_some();
        let runs_once =
            |&node: &Node| constructs.innermost(node).is_none() && constructs.continue_target(node).is_none();

        let top = order[..=order.iter().position(has_part)?].iter().rposition(runs_once)?;
        let last = order.iter().rposition(has_part)?;
        let bottom = last + order[last..].iter().position(runs_once)?;
        let start = match parts(order[top]).next() {
            Some(first) if editor.op(first) == Op::BeginInvocationInterlockEXT => Bound::Existing(first),
            Some(first) => Bound::New(Position::Before(first)),
            None => Bound::New(editor.end_of_code(cfg.block(order[top]))),
        };
        let end = match parts(order[bottom]).last() {
            Some(last) if editor.op(last) == Op::EndInvocationInterlockEXT => Bound::Existing(last),
            Some(last) => Bound::New(Position::After(last)),
            None => Bound::New(editor.start_of_code(cfg.block(order[bottom]))),
        };
        let has_return = order[top..bottom].iter().any(|&node| cfg.terminator(node).op.is_return());
        Some(Span { start, end, has_return })
    }
}
