//! Entry points, and what a block says of control flow.

use std::iter::successors;

use crate::grammar::*;
use crate::view::{EntryPoint, LoopMerge, Mode, Models};
use crate::{Block, Func, Inst, Module, Operand, Operands, Section, operands};

impl Module {
    /// The addressing model and the memory model.
    pub fn models(&self) -> Option<Models> {
        self.section(Section::MemoryModel).find_map(|inst| self.view(inst))
    }

    /// Whether control flow has to be structured. A module that lacks its capabilities still tells by its memory model.
    #[inline]
    pub fn is_shader(&self) -> bool {
        let has_opencl_model = || self.models().is_some_and(|models| models.memory == MemoryModel::OpenCL);
        self.has_capability(Capability::Shader) || !self.has_capability(Capability::Kernel) && !has_opencl_model()
    }

    /// Each `OpEntryPoint`, with its operands.
    pub fn entry_points(&self) -> impl Iterator<Item = (Inst, EntryPoint<'_>)> + Clone {
        self.section(Section::EntryPoints).filter_map(|inst| Some((inst, self.view(inst)?)))
    }

    /// The execution modes of an entry point's function, latest first.
    pub fn modes(&self, function: Func) -> impl Iterator<Item = (Inst, Mode<'_>)> + Clone {
        self.users(function)
            .filter_map(move |inst| Some((inst, self.view(inst).filter(|mode: &Mode| mode.function == function)?)))
    }

    /// Whether some code calls a function, or names it in an operand.
    pub fn is_called(&self, function: Func) -> bool {
        self.users(function).any(|user| self.block_of(user).is_some())
    }

    /// The last instruction of a block, if it is a terminator.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.last(block).filter(|&last| self.op(last).is_terminator())
    }

    /// The `OpSelectionMerge` or `OpLoopMerge` right before a block's terminator.
    #[inline]
    pub fn merge_inst(&self, block: Block) -> Option<Inst> {
        self.prev(self.last(block)?).filter(|&inst| self.op(inst).is_merge())
    }

    /// The merge block that a header names.
    #[inline]
    pub fn merge_block(&self, header: Block) -> Option<Block> {
        self.as_block(self.id_at(self.merge_inst(header)?, 0)?)
    }

    /// The `OpLoopMerge` of a loop header.
    #[inline]
    pub fn loop_merge(&self, header: Block) -> Option<LoopMerge<'_>> {
        self.view(self.merge_inst(header)?)
    }

    /// The blocks that a block's terminator names, in order and with repeats.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        let targets = self.last(block).map_or(&[][..], |last| self.branch_targets(last));
        targets.iter().filter_map(|target| self.as_block(target.id()?))
    }

    /// The operands of a branch after its condition or selector.
    #[inline(always)]
    pub(crate) fn branch_targets(&self, inst: Inst) -> &[Operand] {
        match (self.op(inst), self.operands(inst)) {
            (Op::Branch, targets) | (Op::BranchConditional | Op::Switch, [_, targets @ ..]) => targets,
            _ => &[],
        }
    }

    /// The operands of an `OpSwitch`. Each literal takes as many words as the selector's type; none if it has no type.
    pub fn switch_operands(&self, selector: Inst, default: Block, cases: &[(u64, Block)]) -> Option<Operands> {
        let mut operands = Operands::from_slice(operands![selector, default]);
        for &(literal, target) in cases {
            operands.extend(self.literal(self.type_of(selector)?, literal));
            operands.push(target.into());
        }
        Some(operands)
    }

    /// The blocks whose terminators name a block, once for each time they do, in no fixed order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.users(block).filter(|&user| self.op(user).is_branch()).filter_map(|branch| self.block_of(branch))
    }

    /// The `OpPhi`s at the start of a block.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        let leading = self.insts(block).take_while(|&inst| self.op(inst) == Op::Phi || self.is_marker(inst));
        leading.filter(|&inst| self.op(inst) == Op::Phi)
    }

    /// The variables outside the functions, typed or not.
    #[inline]
    pub fn global_variables(&self) -> impl Iterator<Item = Inst> + Clone {
        self.section(Section::Globals).filter(|&inst| self.op(inst).is_variable())
    }

    /// The variables at the start of a function.
    pub fn local_variables(&self, function: Func) -> impl Iterator<Item = Inst> + Clone {
        let insts = successors(self.entry_block(function).and_then(|entry| self.first(entry)), |&inst| self.next(inst));
        insts.take_while(|&inst| self.is_prologue(inst)).filter(|&inst| self.op(inst).is_variable())
    }

    /// Whether an instruction may stand before a phi or a variable.
    #[inline]
    pub(crate) fn is_prologue(&self, inst: Inst) -> bool {
        matches!(self.op(inst), Op::Phi | Op::Variable | Op::UntypedVariableKHR | Op::Line | Op::NoLine)
            || self.is_debug_info(inst) && !self.is_non_semantic(inst)
    }
}
