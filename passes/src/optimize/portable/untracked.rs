//! The [forwarded](super::forwarding) expressions for which SPIRV-Cross does not track what they read. It notices no write, so
//! they have to be done with before one.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::{Effects, MemoryVersion, MemoryVersions};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Module, Use};

use super::census::Census;
use super::exposure::{Exposure, may_miss_stores};
use super::forwarding::{can_materialize, gets_temporary, is_in_header, materialize};
use super::indices::Forgotten;
use super::purity::PureFunctions;
use crate::util::repair::block_of_use;
use crate::util::resources::interpolant_of;
use crate::util::values::Insts;

type Exposures = FxHashMap<Inst, Exposure>;

fn is_loop_phi(module: &Module, inst: Inst) -> bool {
    module.op(inst) == Op::Phi && is_in_header(module, inst)
}

/// Whether it forgets, for some language, what an operand reads.
#[inline]
pub(super) fn hides_operands(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::FunctionCall | Op::Transpose | Op::BitFieldInsert | Op::QuantizeToF16 => true,
        Op::ImageRead | Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::GroupNonUniformBallotBitCount => true,
        Op::GroupNonUniformShuffleXor | Op::GroupNonUniformShuffleUp | Op::GroupNonUniformShuffleDown => true,
        Op::ExtInst => interpolant_of(module, inst).is_some(),
        _ => false,
    }
}

/// Whether [`keep_before_writes`] may find something to do.
pub(super) fn may_miss_a_write(module: &Module, census: Census) -> bool {
    census.intersects(Census::HIDES_OPERANDS | Census::WRITES_WITHOUT_A_STORE) || may_miss_stores(module)
}

/// None if the expression for an instruction reads nothing that can change.
fn exposure_of(editor: &Editor, pure: &PureFunctions, exposed: &Exposures, inst: Inst) -> Option<Exposure> {
    if is_loop_phi(editor, inst) {
        return Some(Exposure::Nothing);
    }
    let call_reads = pure.effects_of_call(editor, inst).is_some_and(|effects| effects.contains(Effects::READS));
    let inherited = editor.ids(inst).filter_map(|operand| exposed.get(&operand).copied()).max();
    let exposure = if inherited.is_some() && hides_operands(editor, inst) || call_reads {
        Exposure::Everything
    } else {
        inherited.max(Exposure::of_read(editor, inst))?
    };
    (pure.is_forwarded(editor, inst) && !gets_temporary(editor, inst)).then_some(exposure)
}

/// The versions of memory before and after each instruction, as they were before any was added.
struct Timeline {
    memory: Rc<MemoryVersions>,
    around: FxHashMap<Inst, (MemoryVersion, MemoryVersion)>,
}

impl Timeline {
    fn of(editor: &Editor, function: Func) -> Timeline {
        let cfg = editor.cfg(function);
        let memory = editor.memory_versions(function);
        let mut around = FxHashMap::default();
        for &node in cfg.reverse_postorder() {
            editor.insts(cfg.block(node)).fold(memory.at_start(node), |before, inst| {
                let after = memory.after(editor, before, inst);
                around.insert(inst, (before, after));
                after
            });
        }
        Timeline { memory, around }
    }
}

pub(super) fn keep_before_writes(editor: &mut Editor, function: Func, pure: &PureFunctions, forgotten: &Forgotten) {
    let cfg = editor.cfg(function);
    let code: Vec<Inst> = cfg.reverse_postorder().iter().flat_map(|&node| editor.insts(cfg.block(node))).collect();
    let is_called = editor.is_called(function);
    let lowest = code.iter().filter_map(|&inst| Exposure::of_write(editor, inst, is_called)).min();
    let lowest = lowest.unwrap_or(Exposure::Everything);
    let timeline = OnceCell::new();
    let mut exposed = Exposures::default();
    for inst in code {
        let Some(exposure) = exposure_of(editor, pure, &exposed, inst) else { continue };
        let exposure = if forgotten.reads.contains(&inst) { Exposure::Everything } else { exposure };
        exposed.insert(inst, exposure);
        if exposure < lowest {
            continue;
        }
        let spaces = exposure.spaces();
        let writes = |it| {
            Exposure::of_write(editor, it, is_called).is_some_and(|unnoticed| exposure >= unnoticed)
                && pure.effects(editor, it).contains(Effects::WRITES)
        };
        let Timeline { memory, around } = timeline.get_or_init(|| Timeline::of(editor, function));
        let (_, defined) = around[&inst];
        let is_too_late = |at: Use| {
            let used = reader(editor, at).and_then(|reader| around.get(&reader));
            exposure == Exposure::Everything && follows_a_phi_of_its_loop(editor, inst, at)
                || used.is_some_and(|&(used, _)| memory.is_written_between(editor, spaces, defined, used, writes))
        };
        if editor.uses(inst).any(is_too_late) {
            settle(editor, inst, &mut exposed);
        }
    }
}

/// A phi takes its value at the end of a predecessor.
fn reader(module: &Module, at: Use) -> Option<Inst> {
    if module.op(at.user) == Op::Phi { module.last(block_of_use(module, at)?) } else { Some(at.user) }
}

/// Whether a value is used where a phi of the loop around it may have been assigned: in another of them, or past the header.
fn follows_a_phi_of_its_loop(module: &Module, value: Inst, at: Use) -> bool {
    let Some((home, there)) = module.block_of(value).zip(module.block_of(at.user)) else { return false };
    let is_later_phi = is_loop_phi(module, at.user) && module.prev(at.user).is_some();
    is_later_phi && !module.comes_before(home, there)
        || is_in_header(module, value) && block_of_use(module, at) != Some(home)
}

/// Materializes a value, or else what it is made from.
fn settle(editor: &mut Editor, value: Inst, exposed: &mut Exposures) {
    let mut pending = Insts::from_slice(&[value]);
    while let Some(value) = pending.pop() {
        if exposed.get(&value).is_none_or(|&exposure| exposure == Exposure::Nothing) {
            continue;
        }
        exposed.insert(value, Exposure::Nothing);
        if can_materialize(editor, value) {
            materialize(editor, value);
        } else {
            pending.extend(editor.ids(value));
        }
    }
}
