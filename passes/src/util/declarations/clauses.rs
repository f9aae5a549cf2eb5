//! What the instructions of a module require.

use std::ops::ControlFlow;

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

/// The distinct requirements of some instructions, or else of the whole module, except those that `given` meets. It
/// stops once `is_enough` says so of one.
pub(super) fn gather(
    module: &Module,
    only: Option<&[Inst]>,
    options: &Options,
    given: &Declared,
    mut is_enough: impl FnMut(&Requirement) -> bool,
) -> Vec<Clause> {
    let requirements = Requirements::new(module, options).given(&given.capabilities);
    let mut clauses = Vec::new();
    let mut seen = FxHashSet::default();
    let ask = |inst| {
        let mut flow = ControlFlow::Continue(());
        requirements.of(module, inst, &mut |needed| {
            if !needed.is_met(given) && seen.insert(needed) {
                clauses.push(Clause { needed, inst });
                if is_enough(&needed) {
                    flow = ControlFlow::Break(());
                }
            }
        });
        flow
    };
    _ = match only {
        Some(insts) => insts.iter().copied().try_for_each(ask),
        None => ask_all(module, ask),
    };
    clauses
}

fn ask_all(module: &Module, mut ask: impl FnMut(Inst) -> ControlFlow<()>) -> ControlFlow<()> {
    // To spirv-val a name is a use, but as a cause it tells the least.
    let others = Section::ALL.iter().filter(|&&section| section != Section::Names);
    for outer in others.chain([&Section::Names]).flat_map(|&section| module.section(section)) {
        if !matches!(module.op(outer), Op::Capability | Op::Extension) {
            ask(outer)?;
        }
        module.descendants(outer).try_for_each(&mut ask)?;
    }
    ControlFlow::Continue(())
}
