//! What the instructions of a module require.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Inst, Module, Section};
use spv_opt_validate::Options;
use spv_opt_validate::requirements::{Declared, Requirement, Requirements};

/// A requirement, with the first instruction that has it.
#[derive(Clone, Copy)]
pub(super) struct Clause {
    pub needed: Requirement,
    pub inst: Inst,
}

/// The distinct requirements of some instructions, or else of the whole module, except those that `given` meets.
pub(super) fn gather(module: &Module, only: Option<&[Inst]>, options: &Options, given: &Declared) -> Vec<Clause> {
    let requirements = Requirements::new(module, options).given(&given.capabilities);
    let mut clauses = Vec::new();
    let mut seen = FxHashSet::default();
    let ask = |inst| {
        requirements.of(module, inst, &mut |needed| {
            if !needed.is_met(given) && seen.insert(needed) {
                clauses.push(Clause { needed, inst });
            }
        });
    };
    match only {
        Some(insts) => insts.iter().copied().for_each(ask),
        None => ask_all(module, ask),
    }
    clauses
}

fn ask_all(module: &Module, mut ask: impl FnMut(Inst)) {
    // To spirv-val a name is a use, but as a cause it tells the least.
    let others = Section::ALL.iter().filter(|&&section| section != Section::Names);
    for outer in others.chain([&Section::Names]).flat_map(|&section| module.section(section)) {
        if !matches!(module.op(outer), Op::Capability | Op::Extension) {
            ask(outer);
        }
        module.descendants(outer).for_each(&mut ask);
    }
}
