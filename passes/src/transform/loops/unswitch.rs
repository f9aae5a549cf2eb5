//! Loop unswitching: a branch that every trip takes alike is taken before the loop, and each side gets a copy of it.
//!
//! The condition has to be uniform. Otherwise a group would run each copy in turn, and its barriers, derivatives and
//! subgroup operations would each see only a part of it.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::pointers::{is_read_only, root_of};
use spv_opt_ir::analysis::{Effects, FastMathFlags, MemoryEffect};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Phi, Switch};
use spv_opt_ir::{Block, Editor, Inst, Module, Operand, Operands, Position, operands};

use super::is_structure;
use crate::pass::Flags;
use crate::util::branches::{condition_of, decide_branch};
use crate::util::flow::Flow;
use crate::util::loops::{Budget, LoopShape, transform_loops};
use crate::util::phis::rename_entries;
use crate::util::values::{Insts, is_only_entry_point};
use crate::{Context, Pass, Refusal};

pub(crate) const UNSWITCH: Pass =
    Pass::built_in("unswitch", "Takes uniform branches before a loop instead of on every trip", unswitch)
        .with(Flags::OPTIMIZES_CODE);

/// A round takes one branch out of each loop, and so doubles it at least.
const MAX_ROUNDS: usize = 4;
/// The instructions that the copies of one loop may add in a round.
const MAX_ADDED: usize = 2000;
/// How many instructions a condition may take to compute.
const MAX_CONDITION: u32 = 64;

fn unswitch(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut budget = Budget::to_double(editor, MAX_ADDED);
    for function in cx.edited_functions(editor) {
        let plan = |editor: &Editor, flow: &Flow, shape: &LoopShape| Plan::of(editor, flow, shape, &mut budget);
        transform_loops(editor, function, MAX_ROUNDS, plan, |editor, shape, plan| plan.apply(editor, shape));
    }
    Ok(())
}

struct Plan {
    /// The blocks whose branches have the condition. The first is copied before the loop.
    blocks: Vec<Block>,
    /// The instructions of the loop that compute the condition, each after its operands.
    hoisted: Insts,
    /// Each target of the first branch, with the bits of a condition that leads there.
    sides: Vec<(Block, u64)>,
}

impl Plan {
    fn of(module: &Module, flow: &Flow, shape: &LoopShape, budget: &mut Budget) -> Option<Plan> {
        let size = Some(shape.size(module)).filter(|&size| size <= MAX_ADDED)?;
        let is_convergent =
            |inst| !is_structure(module, inst) && Effects::of(module, inst).contains(Effects::CONVERGENT);
        let conditions = Conditions { module, flow, shape, has_to_be_sure: shape.insts(module).any(is_convergent) };
        let condition_in = |block: Block| condition_of(module, module.last(block)?);
        let plan = shape.blocks.iter().find_map(|&block| {
            let condition = condition_in(block).filter(|&condition| !module.is_constant(condition))?;
            let mut hoisted = Insts::new();
            conditions.is_fit(condition, &mut hoisted, &mut { MAX_CONDITION }).then_some(())?;
            let sides = sides(module, block).filter(|it| it.len() > 1 && (it.len() - 1) * size <= MAX_ADDED)?;
            // Several selectors lead to one case, and another switch may tell them apart.
            let is_boolean = module.type_of(condition).is_some_and(|ty| module.op(ty) == Op::TypeBool);
            let others =
                shape.blocks.iter().filter(|&&it| it != block && is_boolean && condition_in(it) == Some(condition));
            Some(Plan { blocks: [&block].into_iter().chain(others).copied().collect(), hoisted, sides })
        });
        let plan = plan.filter(|_| shape.can_export_values(module))?;
        budget.spend(size, plan.sides.len() - 1)?;
        Some(plan)
    }

    fn apply(self, editor: &mut Editor, mut shape: LoopShape) {
        let Some(branch) = editor.last(self.blocks[0]) else { return };
        let (op, branch) = (editor.op(branch), Operands::from_slice(editor.operands(branch)));
        let preheader = shape.add_preheader(editor);
        for &inst in &self.hoisted {
            editor.move_to(inst, editor.end_of_code(preheader));
        }
        shape.add_exit_block(editor);
        shape.export_through_phis(editor);
        let join = shape.merge;
        shape.add_exit_block(editor);

        // Each copy is entered from a block of its own, so that no header is the target of a case.
        let mut entries = FxHashMap::default();
        let mut decisions = Vec::new();
        for (index, &(target, bits)) in self.sides.iter().enumerate() {
            let (header, copies) = if index + 1 == self.sides.len() {
                (shape.header(), FxHashMap::default())
            } else {
                let (copy, copies) = shape.copy(editor);
                join_copy(editor, join, shape.merge, &copies);
                (copy.header(), copies)
            };
            let entry = editor.add_block(Position::Before(header.0));
            editor.branch(entry, header);
            rename_entries(editor, header, preheader, entry);
            entries.insert(Operand::from(target), Operand::from(entry));
            decisions.extend(self.blocks.iter().map(|block| (Block(*copies.get(&block.0).unwrap_or(&block.0)), bits)));
        }

        editor.last(preheader).into_iter().for_each(|way_in| editor.erase(way_in));
        if shape.is_structured {
            editor.at(Position::End(preheader)).selection_merge(join);
        }
        let to_entries: Operands = branch.iter().map(|operand| *entries.get(operand).unwrap_or(operand)).collect();
        editor.insert(Position::End(preheader), op, None, &to_entries);
        for (block, bits) in decisions {
            decide_branch(editor, block, bits);
        }
    }
}

/// The distinct targets of a block's branch, each with the bits of a condition that leads there.
fn sides(module: &Module, block: Block) -> Option<Vec<(Block, u64)>> {
    let all: Vec<(Block, u64)> = match module.view(module.last(block)?) {
        Some(switch @ Switch { selector, default, .. }) => {
            let mut literals: Vec<u64> = switch.cases().map(|(literal, _)| literal).collect();
            literals.sort_unstable();
            let unused = (0..).find(|bits| literals.binary_search(bits).is_err())?;
            let is_positive = unused >> (module.width(module.type_of(selector)?)? - 1) == 0;
            let cases = switch.cases().map(|(literal, target)| (target, literal));
            is_positive.then(|| [(default, unused)].into_iter().chain(cases).collect())?
        }
        None => module.successors(block).zip([1, 0]).collect(),
    };
    let mut seen = FxHashSet::default();
    Some(all.into_iter().filter(|&(target, _)| seen.insert(target)).collect())
}

/// Gives each phi of `join` the entry that a copy of the loop has for its entry from `exit`.
fn join_copy(editor: &mut Editor, join: Block, exit: Block, copies: &FxHashMap<Inst, Inst>) {
    let copy_of = |inst: Inst| copies.get(&inst).copied().unwrap_or(inst);
    for phi in editor.phis(join).collect::<Insts>() {
        let Some(value) = editor.view(phi).and_then(|it: Phi| it.value_from(exit)) else { continue };
        let mut entries = Operands::from_slice(editor.operands(phi));
        entries.extend_from_slice(operands![copy_of(value), copy_of(exit.0)]);
        editor.set_operands(phi, &entries);
    }
}

/// Tells the conditions that a loop may be unswitched on.
struct Conditions<'a> {
    module: &'a Module,
    flow: &'a Flow,
    shape: &'a LoopShape,
    /// Whether a condition that differs between invocations would be wrong, and not only slow.
    has_to_be_sure: bool,
}

impl Conditions<'_> {
    /// Whether a value is uniform, and can be had before the loop by moving what is added to `hoisted`.
    fn is_fit(&self, value: Inst, hoisted: &mut Insts, fuel: &mut u32) -> bool {
        let module = self.module;
        let Some(block) = module.block_of(value) else { return self.is_uniform_input(value) };
        let is_inside = self.flow.cfg.node(module, block).is_some_and(|node| self.shape.contains(self.flow, node));
        let is_declared =
            [Decoration::Uniform, Decoration::UniformId].iter().any(|&it| module.has_decoration(value, it));
        // That may hold for a subgroup only.
        if hoisted.contains(&value) || !is_inside && is_declared && !self.has_to_be_sure {
            return true;
        }
        if *fuel == 0 || is_inside && !self.flow.info.can_speculate(module, value) || !self.keeps_uniform(value) {
            return false;
        }
        *fuel -= 1;
        let are_operands_fit = module.ids(value).all(|operand| self.is_fit(operand, hoisted, fuel));
        hoisted.extend(is_inside.then_some(value));
        are_operands_fit
    }

    /// For what is in no block. A variable has one address; a load looks at its content.
    fn is_uniform_input(&self, value: Inst) -> bool {
        match self.module.function_of(value) {
            Some(function) => is_only_entry_point(self.module, function),
            None => self.module.op(value) != Op::Undef,
        }
    }

    /// Whether an instruction gives the same in all invocations that give it the same operands.
    fn keeps_uniform(&self, inst: Inst) -> bool {
        let module = self.module;
        let op = module.op(inst);
        if let MemoryEffect::Load(pointer) = self.flow.info.memory_effect(module, inst) {
            let root = root_of(module, pointer);
            return match module.storage_class_of(root) {
                Some(StorageClass::Input) => {
                    let built_in = module.built_in(root);
                    matches!(built_in, Some(BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups))
                }
                _ if is_read_only(module, root) => true,
                Some(StorageClass::Uniform | StorageClass::StorageBuffer) => !self.has_to_be_sure,
                _ => false,
            };
        }
        // The loop might never have branched on poison.
        let may_be_poison = !self.flow.info.fast_math(module, inst).contains(FastMathFlags::NO_POISON)
            && op.class() != OpClass::RelationalAndLogical;
        !matches!(op, Op::Phi | Op::Undef)
            && !op.is_variable()
            && op.class() != OpClass::Image
            && !may_be_poison
            && Effects::NOT_SPECULATABLE.contains(Effects::of(module, inst))
    }
}
