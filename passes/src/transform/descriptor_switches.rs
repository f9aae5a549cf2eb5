//! Replaces a run-time index into an array of descriptors by a switch, in whose cases the index is constant.
//!
//! A descriptor cannot pass through a phi. So each *consumer*, the first instruction that gives data or nothing, is
//! copied into every case, together with the instructions that lead to it from the access chain.
//!
//! Neighbouring fragments may take different cases, so a sample gets its derivatives before the switch. That is left out
//! only where the index is proven uniform, since the shaders that need this pass often lack their `NonUniform`.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::pointers::PointerPath;
use spv_opt_ir::analysis::{Effects, Uniformity};
use spv_opt_ir::grammar::{Decoration, Op, OpClass};
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Editor, Func, Inst, Module, Names};

use crate::pass::Flags;
use crate::util::bindings::binding_of;
use crate::util::dispatch::Cases;
use crate::util::gradients::{is_implicit_sample, make_gradients_explicit};
use crate::util::repair::localize_opaque_values;
use crate::util::retype::erase_if_unused;
use crate::{Context, Pass, Refusal};

pub(super) const SWITCH_ON_DESCRIPTOR_INDICES: Pass = Pass::built_in(
    "switch-on-descriptor-indices",
    "Replaces each run-time index into an array of descriptors by a switch",
    |editor, cx| cx.edited_functions(editor).into_iter().try_for_each(|function| run(editor, cx, function)),
)
.with(Flags::ALTERS_BEHAVIOUR.union(Flags::RESHAPES_CODE));

/// The instructions that the cases of one function may hold. Two indices multiply.
const MAX_COPIES: u64 = 1 << 20;

fn run(editor: &mut Editor, cx: &mut Context, function: Func) -> Result<(), Refusal> {
    let mut pending: Vec<Inst> = editor.descendants(function).filter(|&it| Choice::of(editor, it).is_some()).collect();
    if pending.is_empty() {
        return Ok(());
    }
    let uniform = uniform_indices(editor, function, &pending);
    let mut copies = 0;
    // From the last, so that splitting a block moves only the code up to the previous split.
    while let Some(chain) = pending.pop() {
        let Some(choice) = Choice::of(editor, chain) else { continue };
        let (derived, consumers) = follow(editor, chain);
        let is_derived: FxHashSet<Inst> = derived.iter().copied().collect();
        for consumer in consumers {
            let slice = slice(editor, consumer, &is_derived);
            copies += u64::from(choice.length.unwrap_or(0)) * slice.len() as u64;
            if copies > MAX_COPIES {
                let message = format!("the switches over descriptors would hold more than {MAX_COPIES} instructions");
                return Err(Refusal::new("too-many-cases", message).at(editor, chain));
            }
            match choice.switch(editor, consumer, &slice, uniform.contains(&choice.index)) {
                // They may hold a further index.
                Ok(copies) => pending.extend(copies),
                Err(reason) => {
                    let name = Names::around(editor, choice.array).get(choice.array).into_owned();
                    cx.warn("descriptor-index-stays", format!("a run-time index into %{name} stays: {reason}"));
                }
            }
        }
        derived.into_iter().rev().for_each(|inst| erase_if_unused(editor, inst));
    }
    localize_opaque_values(editor, function);
    Ok(())
}

/// Asked before the first switch, which makes the analyses stale.
fn uniform_indices(editor: &Editor, function: Func, chains: &[Inst]) -> FxHashSet<Inst> {
    let info = editor.info();
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let uniformity = Uniformity { module: editor, info: &info, cfg: &cfg, dominators: &dominators };
    let mut indices: FxHashSet<Inst> = chains.iter().flat_map(|&chain| editor.ids(chain).skip(1)).collect();
    indices.retain(|&index| uniformity.is_uniform(index));
    indices
}

/// An access chain that picks a descriptor at run time.
struct Choice {
    chain: Inst,
    array: Inst,
    index: Inst,
    /// Which operand of the chain the index is.
    operand: usize,
    length: Option<u32>,
}

impl Choice {
    fn of(module: &Module, chain: Inst) -> Option<Choice> {
        let AccessChain { indices, .. } = module.view(chain).filter(|_| !module.is_erased(chain))?;
        let path = PointerPath::of(module, chain);
        binding_of(module, path.root)?;
        let is_array = |ty| matches!(module.op(ty), Op::TypeArray | Op::TypeRuntimeArray);
        let descriptor_steps = path.steps(module).take_while(|&(ty, _)| is_array(ty));
        let mut own_steps = descriptor_steps.skip(path.indices.len() - indices.len()).zip(1..);
        let ((ty, index), operand) = own_steps.find(|&((_, index), _)| !module.is_constant(index))?;
        Some(Choice { chain, array: path.root, index, operand, length: module.constituent_count(ty) })
    }

    /// Replaces a consumer by a switch over copies of its slice. Returns the copies, or why it has to stay.
    fn switch(
        &self,
        editor: &mut Editor,
        consumer: Inst,
        slice: &[Inst],
        is_uniform: bool,
    ) -> Result<Vec<Inst>, String> {
        let (index_type, length) = editor.type_of(self.index).zip(self.length).ok_or("its length is not constant")?;
        let op = editor.op(consumer);
        let is_data = |ty| editor.op(ty) == Op::TypeVoid || editor.is_first_class(ty);
        if !editor.type_of(consumer).is_none_or(is_data) || op.is_terminator() {
            return Err(format!("the result of an {op} cannot pass through a phi"));
        }
        let is_non_uniform = |&inst: &Inst| editor.has_decoration(inst, Decoration::NonUniform);
        if !is_uniform && slice.iter().chain([&self.index]).any(is_non_uniform) && needs_neighbours(editor, consumer) {
            return Err(format!("it is not uniform, and an {op} may need its neighbours"));
        }
        if !is_uniform {
            make_gradients_explicit(editor, consumer);
        }

        // An index counts as signed, so a narrow one cannot reach every element.
        let reachable = 1u64 << (editor.width(index_type).unwrap_or(32).clamp(1, 64) - 1);
        let literals: Vec<u64> = (0..reachable.min(length.into())).collect();
        let mut all_copies = Vec::new();
        let is_done =
            Cases { selector: self.index, literals: &literals }.switch(editor, consumer, |editor, at, case| {
                let mut copies = FxHashMap::default();
                for &inst in slice {
                    let copy = editor.copy(inst, at, |id| copies.get(&id).copied().unwrap_or(id));
                    copies.insert(inst, copy);
                    all_copies.push(copy);
                }
                let element = editor.constant(index_type, literals[case]);
                editor.set_operand(copies[&self.chain], self.operand, element);
                copies[&consumer]
            });
        if is_done { Ok(all_copies) } else { Err("it is used in a loop header that cannot be split".into()) }
    }
}

/// The pointers and handles that come from a chain, each after its source, and their consumers from the last on.
fn follow(module: &Module, chain: Inst) -> (Vec<Inst>, Vec<Inst>) {
    let mut derived = vec![chain];
    let mut consumers = Vec::new();
    let mut seen = FxHashSet::default();
    let mut next = 0;
    while let Some(&value) = derived.get(next) {
        for user in module.users(value).filter(|&user| seen.insert(user)) {
            if derives_resource(module, user) { derived.push(user) } else { consumers.push(user) }
        }
        next += 1;
    }
    consumers.sort_unstable_by(|a, b| b.cmp(a));
    (derived, consumers)
}

/// Whether an instruction only makes one pointer or handle of another, so that a copy elsewhere gives the same.
fn derives_resource(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => true,
        Op::SampledImage | Op::Image | Op::ImageTexelPointer => true,
        Op::Load => module.type_of(inst).is_some_and(|ty| module.is_opaque_type(ty)),
        _ => false,
    }
}

/// A consumer and what leads to it among `derived`, each after its operands.
fn slice(module: &Module, consumer: Inst, derived: &FxHashSet<Inst>) -> Vec<Inst> {
    let mut slice = Vec::new();
    let mut seen = FxHashSet::default();
    let mut stack = vec![(consumer, false)];
    while let Some((inst, is_ready)) = stack.pop() {
        if is_ready {
            slice.push(inst);
        } else if seen.insert(inst) {
            stack.push((inst, true));
            stack.extend(module.ids(inst).filter(|id| derived.contains(id)).map(|id| (id, false)));
        }
    }
    slice
}

/// Whether an instruction depends on which invocations run it, other than by derivatives that can be made explicit.
fn needs_neighbours(module: &Module, inst: Inst) -> bool {
    let op = module.op(inst);
    let works_alone = op.class() == OpClass::Atomic
        || matches!(op, Op::ImageRead | Op::ImageWrite | Op::CopyMemory | Op::TraceRayKHR | Op::RayQueryInitializeKHR);
    Effects::of(module, inst).contains(Effects::CONVERGENT) && !works_alone && !is_implicit_sample(op)
}
