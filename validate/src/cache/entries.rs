//! The entry points, with what their execution modes demand of the code that they reach.

use std::ops::Deref;
use std::rc::Rc;

use bitflags::bitflags;
use smallvec::SmallVec;
use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::analysis::interface::{EntryPoints, EntrySet, Reach, Stages};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::EntryPoint;
use spv_opt_ir::{Func, Inst, Module, Section};

bitflags! {
    /// What an entry point's execution modes, or their absence, demand of the code that it reaches.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(crate) struct Needs: u8 {
        const NO_DERIVATIVES = 1;
        const NO_INTERLOCK = 1 << 1;
        const NO_DEPTH_WRITE = 1 << 2;
        const RECONVERGENCE = 1 << 3;
        const NO_OLD_FLOAT_CONTROLS = 1 << 4;
    }
}

/// It derefs to the IR's analysis.
#[derive(Default)]
pub(crate) struct Entries {
    analysis: Rc<EntryPoints>,
    /// The entry points, grouped by what they demand.
    by_needs: SmallVec<[(Needs, EntrySet); 1]>,
    /// The constants and variables decorated `WorkgroupSize`.
    pub workgroup_sizes: SmallVec<[Inst; 2]>,
}

impl Deref for Entries {
    type Target = EntryPoints;

    #[inline]
    fn deref(&self) -> &EntryPoints {
        &self.analysis
    }
}

impl Entries {
    pub(crate) fn new(module: &Module, analyses: &Analyses) -> Entries {
        let analysis = analyses.entry_point_info(module);
        let mut by_needs = SmallVec::<[(Needs, EntrySet); 1]>::new();
        for index in 0..analysis.all().len() {
            let Some(EntryPoint { model, function, .. }) = analysis.get(module, index) else { continue };
            let needs = needs_of(model, analysis.modes(function));
            let group = by_needs.iter().position(|(each, _)| *each == needs).unwrap_or(by_needs.len());
            if group == by_needs.len() {
                by_needs.push((needs, EntrySet::default()));
            }
            let (_, members) = &mut by_needs[group];
            members.insert(index);
        }
        Entries { analysis, by_needs, workgroup_sizes: SmallVec::new() }
    }

    /// Looks through the annotations for `WorkgroupSize`.
    pub(crate) fn find_workgroup_sizes(&mut self, module: &Module) {
        let is_size = |&inst: &Inst| {
            module.op(inst) == Op::Decorate
                && module.word_at(inst, 1) == Some(Decoration::BuiltIn.0)
                && module.word_at(inst, 2) == Some(BuiltIn::WorkgroupSize.0)
        };
        let sizes = module.section(Section::Annotations).filter(is_size);
        self.workgroup_sizes = sizes.filter_map(|inst| module.id_at(inst, 0)).collect();
    }

    /// All that these entry points demand.
    pub(crate) fn needs(&self, reach: &Reach) -> Needs {
        let groups = self.by_needs.iter().filter(|(_, members)| reach.entries.intersects(members));
        groups.map(|&(needs, _)| needs).collect()
    }

    /// The functions that more is demanded of than before.
    pub(crate) fn grown_since<'a>(&'a self, earlier: &'a Entries) -> impl Iterator<Item = Func> + 'a {
        let grown = self.reached().filter(|&(function, now)| {
            let then = earlier.reach(function);
            !then.stages.contains(now.stages)
                || !earlier.needs(then).contains(self.needs(now))
                || now.entries.first_outside(&then.entries).is_some()
        });
        grown.map(|(function, _)| function)
    }
}

fn needs_of(model: ExecutionModel, modes: &[(ExecutionMode, Inst)]) -> Needs {
    use ExecutionMode as Mode;
    let has_workgroups = (Stages::DERIVATIVES - Stages::FRAGMENT).contains(model.into());
    let mut needs = Needs::NO_INTERLOCK | Needs::NO_DEPTH_WRITE;
    needs.set(Needs::NO_DERIVATIVES, has_workgroups);
    for &(mode, _) in modes {
        match mode {
            Mode::DerivativeGroupLinearKHR | Mode::DerivativeGroupQuadsKHR => needs -= Needs::NO_DERIVATIVES,
            Mode::DepthReplacing => needs -= Needs::NO_DEPTH_WRITE,
            Mode::MaximallyReconvergesKHR => needs |= Needs::RECONVERGENCE,
            Mode::FPFastMathDefault => needs |= Needs::NO_OLD_FLOAT_CONTROLS,
            _ if (Mode::PixelInterlockOrderedEXT..=Mode::ShadingRateInterlockUnorderedEXT).contains(&mode) => {
                needs -= Needs::NO_INTERLOCK;
            }
            _ => {}
        }
    }
    needs
}
