//! naga gives each loop a 64-bit counter, as two words, and leaves the loop when that runs out. No device runs that
//! long. The guard is there so that no later compiler sees an endless loop, which a loop that has to end is not.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::{Extract, Phi, Select};
use spv_opt_ir::{Inst, Module, Operand};

/// A counter that starts this far from its end takes over a century, at a step in every nanosecond.
const OUT_OF_REACH: u64 = 1 << 62;
/// How many phis and steps a counter is followed through. naga does not reset that of an inner loop.
const MAX_VALUES: usize = 256;

/// The lanes of the counter's two words.
const HIGH: usize = 0;
const LOW: usize = 1;

/// Whether an `OpAll` tests for the end of a counter that is out of its reach.
pub(super) fn is_guard(module: &Module, all: Inst) -> bool {
    let test = module.id_at(all, 0).filter(|&test| module.op(test) == Op::IEqual);
    let Some((counter, end)) = test.and_then(|test| with_constant_last(module, test)) else { return false };
    stays_away(module, counter, end).is_some()
}

fn pair(module: &Module, inst: Inst) -> Option<[Inst; 2]> {
    if let [Operand::Id(a), Operand::Id(b)] = *module.operands(inst) { Some([a, b]) } else { None }
}

fn with_constant_last(module: &Module, inst: Inst) -> Option<(Inst, Inst)> {
    let [a, b] = pair(module, inst)?;
    Some(if module.is_constant(a) { (b, a) } else { (a, b) })
}

/// None unless the counter comes, by steps of one, only from constants that are far from `end`.
fn stays_away(module: &Module, counter: Inst, end: Inst) -> Option<()> {
    let end = constant(module, end)?;
    let mut seen = FxHashSet::default();
    let mut pending = vec![counter];
    let mut direction = None;
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        } else if seen.len() + pending.len() > MAX_VALUES || module.is_decorated(value) {
            return None;
        }
        match module.op(value) {
            Op::Phi => pending.extend(module.view::<Phi>(value)?.incoming().map(|it| it.0).take(MAX_VALUES + 1)),
            op @ (Op::IAdd | Op::ISub) if *direction.get_or_insert(op) == op => pending.push(stepped(module, value)?),
            _ => _ = constant(module, value)?,
        }
    }
    let mut starts = seen.into_iter().filter_map(|value| constant(module, value));
    let distance =
        |start: u64| if direction == Some(Op::IAdd) { end.wrapping_sub(start) } else { start.wrapping_sub(end) };
    starts.all(|start| distance(start) >= OUT_OF_REACH).then_some(())
}

fn constant(module: &Module, value: Inst) -> Option<u64> {
    let words = module.constant_value(value).filter(|it| it.len() == 2 && it[0].scalar().width() == 32)?;
    Some(words[HIGH].bits() << 32 | words[LOW].bits())
}

/// The counter that an instruction adds one to, or takes one from, with a carry into its high word.
fn stepped(module: &Module, inst: Inst) -> Option<Inst> {
    let is =
        |value, bits: u32| module.is_constant(value) && module.constant_bits(value).map(|it| it as u32) == Some(bits);
    let [counter, step] = pair(module, inst)?;
    let words = pair(module, step).filter(|_| module.op(step) == Op::CompositeConstruct)?;
    let Select { condition, if_true, if_false, .. } = module.view(words[HIGH])?;
    let (low, last) = with_constant_last(module, condition).filter(|_| module.op(condition) == Op::IEqual)?;
    let Extract { composite, indices, .. } = module.view(low)?;
    let carries = is(last, if module.op(inst) == Op::IAdd { u32::MAX } else { 0 })
        && (composite, indices.get(0)) == (counter, Some(LOW as u32));
    (carries && is(words[LOW], 1) && is(if_true, 1) && is(if_false, 0)).then_some(counter)
}
