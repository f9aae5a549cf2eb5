//! Sparse conditional constant propagation, after Wegman and Zadeck.
//!
//! `simplify` finds every constant that does not depend on itself. This pass assumes the best of a loop until that is
//! disproved, and so also finds the values that each trip hands on unchanged. Linear: a value rises at most twice.

use spv_opt_ir::analysis::{Cfg, Effects, ModuleInfo, Value, evaluate_inst};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, Phi, Switch};
use spv_opt_ir::{Block, Editor, Inst, InstMap, Module, Use};

use crate::util::branches::case_for;
use crate::{Context, Pass, Refusal};

pub(crate) const PROPAGATE_CONSTANTS: Pass =
    Pass::built_in("propagate-constants", "Finds the values that stay constant around loops", propagate).incremental();

/// How many instructions are looked at to tell whether a phi may stay constant.
const MAX_LOOKAHEAD: u32 = 8;

/// What is known of a value, or for a block, of where it leads.
#[derive(Clone, Copy, Default, PartialEq)]
enum LatticeValue {
    /// No run has been seen to get here.
    #[default]
    Unreached,
    /// By its place in `Solver::values`.
    Constant(u32),
    /// A block that has only been seen to lead here.
    LeadsTo(Block),
    Varying,
}

fn propagate(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let mut lattice = InstMap::default();
    let mut is_reached = InstMap::default();
    for function in cx.edited_functions(editor) {
        let Some(entry) = editor.entry_block(function) else { continue };
        if !has_hopeful_phi(editor, &editor.cfg(function)) {
            continue;
        }
        let mut solver = Solver {
            module: editor,
            info: &info,
            lattice: &mut lattice,
            is_reached: &mut is_reached,
            values: Vec::new(),
            pending: Vec::new(),
            blocks: vec![entry],
        };
        solver.solve();
        for (inst, value) in solver.values {
            if lattice[inst] != LatticeValue::Varying
                && let Some(constant) = editor.type_of(inst).and_then(|ty| editor.constant_of(ty, &value))
            {
                editor.replace(inst, constant);
            }
        }
    }
    Ok(())
}

/// Whether a phi starts a loop with a constant, and is not obviously changed by it. Few functions have one.
fn has_hopeful_phi(module: &Module, cfg: &Cfg) -> bool {
    let is_hopeful = |phi: Inst| {
        let mut incoming = module.view(phi).into_iter().flat_map(Phi::incoming);
        incoming.clone().any(|(value, _)| module.is_constant(value))
            && incoming.all(|(value, _)| may_stay(module, value, phi, &mut { MAX_LOOKAHEAD }))
    };
    cfg.loop_starts().any(|node| module.phis(cfg.block(node)).any(is_hopeful))
}

/// Whether `value` may be the same constant as `phi`, as far as a short look shows.
fn may_stay(module: &Module, value: Inst, phi: Inst, fuel: &mut u32) -> bool {
    let is_step = |operand| operand == phi || module.splat_value(operand).is_some_and(|step| step.bits() != 0);
    match module.op(value) {
        Op::Phi | Op::Select | Op::ExtInstImport => true,
        Op::IAdd | Op::ISub | Op::FAdd | Op::FSub if module.ids(value).all(is_step) => false,
        _ if module.block_of(value).is_none() => module.is_constant(value),
        _ if *fuel == 0 => true,
        _ => {
            *fuel -= 1;
            !Effects::of(module, value).contains(Effects::READS)
                && module.ids(value).all(|operand| may_stay(module, operand, phi, fuel))
        }
    }
}

struct Solver<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    lattice: &'a mut InstMap<LatticeValue>,
    is_reached: &'a mut InstMap<bool>,
    values: Vec<(Inst, Value)>,
    /// The values and labels whose lattice value has risen.
    pending: Vec<Inst>,
    /// The blocks that an edge has been found to.
    blocks: Vec<Block>,
}

impl Solver<'_> {
    fn solve(&mut self) {
        let module = self.module;
        loop {
            if let Some(def) = self.pending.pop() {
                module.uses(def).for_each(|at| self.revisit(def, at));
            } else if let Some(block) = self.blocks.pop() {
                if !std::mem::replace(&mut self.is_reached[block], true) {
                    for inst in module.insts(block).filter(|&inst| module.op(inst) != Op::Phi) {
                        self.visit(inst, block);
                    }
                }
            } else {
                return;
            }
        }
    }

    fn revisit(&mut self, def: Inst, at: Use) {
        let Some(block) = self.module.block_of(at.user) else { return };
        if self.module.op(at.user) == Op::Phi {
            self.revisit_phi_entry(at, block);
        } else if self.is_reached[block] && self.module.op(def) != Op::Label {
            self.visit(at.user, block);
        }
    }

    /// Only the entry that changed is looked at, or a wide phi would be quadratic.
    fn revisit_phi_entry(&mut self, Use { user: phi, operand, .. }: Use, block: Block) {
        let Some((view, operand)) = self.module.view::<Phi>(phi).zip(operand) else { return };
        let Some((value, from)) = view.entry(operand / 2) else { return };
        let is_taken = [LatticeValue::Varying, LatticeValue::LeadsTo(block)].contains(&self.lattice[from]);
        if is_taken && self.is_settled(value) {
            self.raise(phi, self.value(value));
        }
    }

    fn is_settled(&self, value: Inst) -> bool {
        self.module.block_of(value).is_none() || self.lattice[value] != LatticeValue::Unreached
    }

    fn value(&self, inst: Inst) -> Option<Value> {
        match self.lattice[inst] {
            LatticeValue::Constant(index) => Some(self.values[index as usize].1.clone()),
            _ => self.module.constant_value(inst),
        }
    }

    fn visit(&mut self, inst: Inst, block: Block) {
        let module = self.module;
        if module.op(inst).is_branch() {
            return self.visit_branch(inst, block);
        }
        if module.type_of(inst).is_none() || self.lattice[inst] == LatticeValue::Varying {
            return;
        }
        // A call or a read varies whatever its operands turn out to be.
        if Effects::of(module, inst).intersects(Effects::READS | Effects::WRITES) {
            return self.raise(inst, None);
        }
        if module.ids(inst).all(|operand| self.is_settled(operand)) {
            let flags = self.info.fast_math(module, inst);
            self.raise(inst, evaluate_inst(module, inst, flags, |operand| self.value(operand)));
        }
    }

    fn visit_branch(&mut self, branch: Inst, block: Block) {
        let module = self.module;
        let Some(condition) = module.id_at(branch, 0).filter(|&it| self.is_settled(it)) else { return };
        let taken = self.value(condition).and_then(|value| match module.view(branch) {
            Some(BranchConditional { if_true, if_false, .. }) => {
                Some(if value[0].bits() == 0 { if_false } else { if_true })
            }
            None => case_for(module, module.view::<Switch>(branch)?, value[0].bits()),
        });
        let leads = taken.map_or(LatticeValue::Varying, LatticeValue::LeadsTo);
        if std::mem::replace(&mut self.lattice[block], leads) != leads {
            self.blocks.extend(module.successors(block).filter(|&next| taken.is_none_or(|taken| taken == next)));
            self.pending.push(block.0);
        }
    }

    /// Records that an instruction can have this value, or with none, any.
    fn raise(&mut self, inst: Inst, value: Option<Value>) {
        let before = self.lattice[inst];
        self.lattice[inst] = match (before, value) {
            (LatticeValue::Varying, _) => return,
            (LatticeValue::Constant(index), Some(value)) if self.values[index as usize].1 == value => return,
            (LatticeValue::Unreached, Some(value)) => {
                self.values.push((inst, value));
                LatticeValue::Constant(self.values.len() as u32 - 1)
            }
            _ => LatticeValue::Varying,
        };
        // A definition is reached before its users, and before the edges along which phis take it.
        if before != LatticeValue::Unreached {
            self.pending.push(inst);
        }
    }
}
