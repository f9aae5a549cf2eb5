//! The simplifier: one walk of the dominator tree that folds, rewrites, numbers values, forwards memory and takes
//! constant branches. Each instruction sees its operands simplified, and code behind a dead edge is never looked at.

mod bounds;
mod casts;
mod composites;
mod conditions;
mod gvn;
mod lanes;
mod matcher;
mod memory;
pub mod pattern;
mod phis;
mod pointers;
mod rule_index;
mod rules;
#[cfg(test)]
mod rules_tests;

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::{
    Cfg, Dominators, Effects, MemoryVersion, MemoryVersions, ModuleInfo, Node, NodeMap, Operation,
};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Operand, Type};

use self::gvn::{Numbering, ValueFlags};
use self::memory::Memory;
use self::rule_index::{Outline, candidates};
use crate::util::branches::{fold_branch, taken_target};
use crate::util::prune::prune;
use crate::util::spec_constants::fold_spec_constants;
use crate::{Context, Pass, Refusal};

pub(crate) const SIMPLIFY: Pass = Pass::built_in(
    "simplify",
    "Folds constants and branches, applies rules, numbers values, forwards loads",
    |editor, cx| simplify(editor, cx, false),
)
.incremental();

pub(crate) const SIMPLIFY_FOR_SIZE: Pass =
    Pass::built_in("simplify-for-size", "Simplifies, and computes once what several branches compute", |editor, cx| {
        simplify(editor, cx, true)
    })
    .incremental();

/// Every rewrite of an instruction makes it smaller. The bound only guards against a mistake in that.
const MAX_REWRITES: usize = 8;

/// What an instruction can become.
enum Change {
    /// It has been rewritten in place, and may simplify further.
    Rewritten,
    /// This value equals it.
    Equals(Inst),
}

/// What is kept from one function to the next, to save allocations.
#[derive(Default)]
struct Tables {
    numbering: Numbering,
    memory: Memory,
    /// For a condition, the latest block that only one of its values leads to.
    outcomes: FxHashMap<Inst, (Block, bool)>,
    /// The values that have just lost a use.
    released: Vec<Inst>,
}

struct Simplifier<'a> {
    editor: &'a mut Editor,
    info: &'a ModuleInfo,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    versions: &'a MemoryVersions,
    tables: &'a mut Tables,
    states: NodeMap<State>,
    /// The block that the walk is in.
    here: Node,
    /// The version of memory at the instruction that the walk is at.
    version: MemoryVersion,
    for_size: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Reached,
    Done,
    Dead,
}

fn simplify(editor: &mut Editor, cx: &mut Context, for_size: bool) -> Result<(), Refusal> {
    if cx.last_run.is_none() {
        fold_spec_constants(editor)?;
    }
    let info = editor.info();
    let mut tables = Tables::default();
    for function in cx.edited_functions(editor) {
        let cfg = editor.cfg(function);
        let dominators = editor.dominators(function);
        let versions = editor.memory_versions(function);
        let mut simplifier = Simplifier {
            editor,
            info: &info,
            cfg: &cfg,
            dominators: &dominators,
            versions: &versions,
            tables: &mut tables,
            states: NodeMap::new(&cfg, State::Unseen),
            here: Node::ENTRY,
            version: versions.at_start(Node::ENTRY),
            for_size,
        };
        simplifier.run(function);
    }
    Ok(())
}

impl Simplifier<'_> {
    fn run(&mut self, function: Func) {
        let before = self.editor.cfg_edited(function);
        self.tables.numbering.clear();
        self.tables.memory.start_function();
        self.states[Node::ENTRY] = State::Reached;
        for &node in self.dominators.preorder() {
            self.here = node;
            // In an irreducible graph, the edge that reaches a block can come later in the walk.
            let may_lead_here = |&from: &Node| {
                matches!(self.states[from], State::Unseen | State::Reached)
                    && self.cfg.is_reachable(from)
                    && !self.dominators.dominates(node, from)
            };
            if self.states[node] == State::Reached || self.cfg.predecessors(node).iter().any(may_lead_here) {
                self.visit_block();
            } else {
                self.states[node] = State::Dead;
            }
        }
        if self.editor.cfg_edited(function) != before {
            prune(self.editor, function);
        }
    }

    fn visit_block(&mut self) {
        let block = self.cfg.block(self.here);
        self.version = self.versions.at_start(self.here);
        self.tables.memory.start_block();
        self.learn_outcome();
        let mut cursor = self.editor.cursor(block);
        while let Some(inst) = cursor.next(self.editor) {
            self.visit(inst);
        }
        if let Some(taken) = taken_target(self.editor, block) {
            fold_branch(self.editor, block, taken);
        }
        self.states[self.here] = State::Done;
        for next in self.editor.successors(block).filter_map(|next| self.cfg.node(self.editor, next)) {
            if self.states[next] == State::Unseen {
                self.states[next] = State::Reached;
            }
        }
    }

    fn visit(&mut self, inst: Inst) {
        match self.editor.op(inst) {
            Op::Variable | Op::UntypedVariableKHR | Op::Branch | Op::SelectionMerge | Op::LoopMerge => {}
            Op::Load | Op::Store => self.visit_access(inst),
            Op::BranchConditional => self.visit_branch(inst),
            _ => match Effects::of(self.editor, inst) {
                effects if effects.intersects(Effects::READS | Effects::WRITES) => self.visit_access(inst),
                effects => self.visit_value(inst, effects),
            },
        }
    }

    fn visit_value(&mut self, inst: Inst, mut effects: Effects) {
        if !self.editor.is_used(inst) {
            return self.erase(inst);
        }
        if ValueFlags::of(self.editor, inst).is_none() {
            return;
        }
        for _ in 0..MAX_REWRITES {
            match self.improve(inst) {
                Some(Change::Equals(value)) => return self.replace(inst, value),
                Some(Change::Rewritten) => self.erase_released(),
                None => break,
            }
            effects = Effects::of(self.editor, inst);
        }
        self.number(inst, effects);
    }

    fn improve(&mut self, inst: Inst) -> Option<Change> {
        let ty = self.editor.type_of(inst)?;
        match self.editor.op(inst) {
            Op::Phi => self.phi(inst, ty),
            Op::Undef => Some(Change::Equals(self.editor.undef(ty))),
            Op::CopyObject => self.copy(inst, ty),
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(inst, ty),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.pointer_chain(inst),
            Op::Image => self.image(inst, ty),
            Op::CompositeExtract => self.extract(inst, ty),
            Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle => self.composite(inst, ty),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.dynamic_lane(inst),
            Op::CopyLogical => self.double_conversion(inst, ty),
            op => self.operation(inst, op, ty),
        }
    }

    fn operation(&mut self, inst: Inst, op: Op, ty: Type) -> Option<Change> {
        let (operation, operands) = Operation::of(self.editor, inst);
        let count = operands.len();
        let mut variables = 0;
        let mut variable = None;
        let outline = Outline::of(self.editor, operands, |operand| {
            variables += 1;
            variable = operand.id();
        });
        let folded = match variables {
            0 => self.editor.fold(inst).map(Change::Equals),
            1 => variable.and_then(|variable| self.bounded_operand(inst, ty, variable)),
            _ => None,
        };
        folded
            .or_else(|| match op {
                Op::Bitcast => self.bitcast(inst, ty),
                Op::Select => self.select(inst, ty),
                Op::Transpose => self.double_conversion(inst, ty),
                Op::FMul => self.scale_by_splat(inst, ty),
                _ if outline.may_hold(Op::Bitcast) => self.bypass_sign_casts(inst),
                _ => None,
            })
            .or_else(|| (variables < count && operation.has_outcome()).then(|| self.known_outcome(inst, ty))?)
            .or_else(|| candidates(operation, outline).find_map(|rule| self.apply_rule(inst, ty, rule)))
    }

    /// None if the instruction is like that already.
    fn rewrite(&mut self, inst: Inst, op: Op, operands: &[Operand]) -> Option<Change> {
        if self.editor.op(inst) == op && self.editor.operands(inst) == operands {
            return None;
        }
        self.tables.released.extend(self.editor.ids(inst));
        self.editor.rewrite(inst, op, operands);
        Some(Change::Rewritten)
    }

    fn replace(&mut self, old: Inst, new: Inst) {
        self.editor.replace(old, new);
        self.erase(old);
    }

    /// Erases an instruction with what only it used, so that use counts are true for the rules that read them.
    fn erase(&mut self, inst: Inst) {
        self.editor.erase(inst);
        self.tables.released.extend(self.editor.ids(inst));
        self.erase_released();
    }

    fn erase_released(&mut self) {
        let editor = &mut *self.editor;
        while let Some(inst) = self.tables.released.pop() {
            let is_unused = !editor.is_used(inst) && !editor.is_erased(inst) && editor.block_of(inst).is_some();
            if is_unused && self.info.is_removable(editor, inst) {
                editor.erase(inst);
                self.tables.released.extend(editor.ids(inst));
            }
        }
    }

    fn node_of(&self, inst: Inst) -> Option<Node> {
        self.cfg.node(self.editor, self.editor.block_of(inst)?)
    }

    /// Whether a value can be used at the end of a block.
    fn is_available(&self, value: Inst, at: Node) -> bool {
        self.node_of(value).is_none_or(|home| self.dominators.dominates(home, at))
    }
}

/// Whether nothing but `user` uses a value of a block, however many times.
fn is_used_only_by(module: &Module, value: Inst, user: Inst) -> bool {
    module.block_of(value).is_some() && module.users(value).all(|each| each == user)
}
