//! Finds a small set of declarations that meets a module's clauses.

use std::cmp::Reverse;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module, Section, SourceLine};
use spv_opt_validate::Options;
use spv_opt_validate::requirements::{Declared, Requirement, Strength, is_trimmable, of_capability, prerequisites};

use super::clauses::{Clause, gather};
use super::offer::{Offer, capability_rank, closure, rank};
use super::spare::MaybeSpare;
use crate::Refusal;

/// What a module needs, declares and may have.
pub(crate) struct Problem {
    pub(super) offer: Offer,
    /// Those with the fewest alternatives first.
    pub(super) clauses: Vec<Clause>,
    input: Declared,
    /// The capabilities that have an `OpCapability` of their own.
    explicit: CapabilitySet,
    /// Whether it is a shader or a kernel, which holds whatever else is dropped.
    kinds: CapabilitySet,
    /// The declarations that stay although no clause asks for them.
    pinned: Solution,
    /// The weakest requirement for which a capability that another one needs is added.
    least_strength: Strength,
}

/// The operands of a module's `OpCapability` and `OpExtension` instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Solution {
    pub capabilities: CapabilitySet,
    pub extensions: ExtensionSet,
}

pub(super) fn choices(needed: &Requirement) -> usize {
    needed.capabilities.len() + needed.extensions.len()
}

fn kinds(module: &Module, explicit: &CapabilitySet) -> CapabilitySet {
    let is_kernel = module.models().is_some_and(|models| models.memory == MemoryModel::OpenCL);
    let own = if is_kernel { Capability::Kernel } else { Capability::Shader };
    let is_kind = |&each: &Capability| explicit.contains(each) || each == own && module.has_capability(own);
    [Capability::Shader, Capability::Kernel].into_iter().filter(is_kind).collect()
}

/// Whether a module holds something whose needs the table cannot know.
fn has_unknown_needs(module: &Module) -> bool {
    let is_conditional = |inst| module.op(inst) == Op::ConditionalCapabilityINTEL;
    module
        .unknown()
        .iter()
        .any(|&inst| !module.is_erased(inst) && !matches!(module.op(inst), Op::Capability | Op::Extension))
        || module.section(Section::Capabilities).any(is_conditional)
        || module.has_capability(Capability::SpecConditionalINTEL)
}

/// A declaration has no line of its own, so that of a use stands for it.
fn nearest_source_line(module: &Module, inst: Inst) -> Option<SourceLine> {
    const MAX_SEARCHED: usize = 1024;
    let mut found = vec![module.as_decoration(inst).and(module.id_at(inst, 0)).unwrap_or(inst)];
    for next in 0..MAX_SEARCHED {
        let inst = *found.get(next)?;
        match module.source_line(inst) {
            Some(line) => return Some(line),
            None if module.function_of(inst).is_none() => {
                found.extend(module.users(inst).take(MAX_SEARCHED - found.len().min(MAX_SEARCHED)))
            }
            None => {}
        }
    }
    None
}

impl Problem {
    pub(crate) fn new(module: &Module, options: &Options, offer: Offer) -> Problem {
        Problem::within(module, None, options, offer)
    }

    /// With `only`, the other instructions ask for nothing.
    pub(super) fn within(module: &Module, only: Option<&[Inst]>, options: &Options, offer: Offer) -> Problem {
        Problem::without_clauses(module, offer).with_clauses(module, only, options, |_| false)
    }

    /// None if there is nothing to trim, which may show before all clauses are gathered.
    pub(super) fn of_trimming(module: &Module, options: &Options, offer: Offer) -> Option<Problem> {
        let mut problem = Problem::without_clauses(module, offer);
        let Problem { input, explicit, pinned, .. } = problem;
        let written = module.section(Section::Capabilities).chain(module.section(Section::Extensions)).count();
        let mut spare = MaybeSpare {
            capabilities: explicit.without(&pinned.capabilities),
            extensions: input.extensions.without(&pinned.extensions),
            has_repeats: written > explicit.iter().count() + input.extensions.iter().count(),
        };
        explicit.iter().flat_map(|each| offer.obligations(each)).for_each(|needed| spare.learn(&needed, &input));
        if !spare.is_empty() {
            problem = problem.with_clauses(module, None, options, |needed| {
                spare.learn(needed, &input);
                spare.is_empty()
            });
        }
        if spare.is_empty() {
            let declared = Solution { capabilities: explicit, extensions: input.extensions };
            debug_assert_eq!(Problem::new(module, options, offer).trim_only(), declared);
            return None;
        }
        Some(problem)
    }

    fn without_clauses(module: &Module, offer: Offer) -> Problem {
        let input = Declared::of(module);
        let explicit: CapabilitySet =
            module.section(Section::Capabilities).filter_map(|inst| module.declared_capability(inst)).collect();
        let kinds = kinds(module, &explicit);
        let keeps_all = has_unknown_needs(module);
        let has_unknown_capability = module.section(Section::Capabilities).any(|inst| module.is_unknown(inst));
        let pinned = Solution {
            capabilities: explicit
                .iter()
                .filter(|&each| keeps_all || !is_trimmable(each))
                .chain(kinds.iter())
                .collect(),
            // A newer capability may belong to an extension that is known.
            extensions: if keeps_all || has_unknown_capability { input.extensions } else { ExtensionSet::default() },
        };
        Problem { offer, clauses: Vec::new(), input, explicit, kinds, pinned, least_strength: Strength::Overlooked }
    }

    fn with_clauses(
        self,
        module: &Module,
        only: Option<&[Inst]>,
        options: &Options,
        is_enough: impl FnMut(&Requirement) -> bool,
    ) -> Problem {
        let Problem { offer, input, kinds, .. } = self;
        let capabilities = closure(kinds.iter().filter(|&kind| offer.has_capability(kind)));
        let given = Declared { version: offer.version, capabilities, extensions: ExtensionSet::default() };
        let mut clauses = gather(module, only, options, &given, is_enough);
        clauses.iter_mut().for_each(|clause| offer.rule_out_other_vendors(&mut clause.needed, &input));
        clauses.sort_by_key(|clause| choices(&clause.needed));
        Problem { clauses, ..self }
    }

    /// The problem of keeping every declaration, and of adding only those that are needed with this strength.
    pub(super) fn adding_only(mut self, least_strength: Strength) -> Problem {
        self.pinned = Solution { capabilities: self.explicit, extensions: self.input.extensions };
        self.least_strength = least_strength;
        self.clauses.retain(|clause| clause.needed.strength >= least_strength && !clause.needed.is_met(&self.input));
        self
    }

    /// Puts back the pinned declarations that the target does not offer.
    pub(super) fn with_pinned(&self, mut solution: Solution) -> Solution {
        self.pinned.capabilities.iter().for_each(|each| solution.capabilities.insert(each));
        self.pinned.extensions.iter().for_each(|each| solution.extensions.insert(each));
        solution
    }

    fn declared(&self, solution: &Solution) -> Declared {
        let capabilities = closure(solution.capabilities.iter());
        Declared { version: self.offer.version, capabilities, extensions: solution.extensions }
    }

    /// What the capabilities of a solution require in turn.
    fn obligations(&self, solution: &Solution) -> impl Iterator<Item = Requirement> + use<> {
        let offer = self.offer;
        solution.capabilities.iter().flat_map(move |capability| offer.obligations(capability))
    }

    /// The declarations of the input that something needs.
    pub(super) fn trim_only(&self) -> Solution {
        let can_stand_alone = |&each: &Capability| {
            self.explicit.contains(each) || of_capability(each, self.offer.target).all(|each| each.is_met(&self.input))
        };
        let capabilities = self.input.capabilities.iter().filter(can_stand_alone).collect();
        let mut solution = Solution { capabilities, extensions: self.input.extensions };
        self.trim_capabilities(&mut solution, self.explicit);
        self.trim_extensions(&mut solution);
        solution
    }

    /// Declarations that meet every clause, as close to the input's as can be.
    pub(crate) fn solve(&self, module: &Module) -> Result<Solution, Refusal> {
        self.check_pinned()?;
        let mut solution = self.starting_point();
        let start = self.declared(&solution);
        let mut explicit = self.explicit;
        let mut declared = start;
        let mut for_extensions = Vec::new();
        for clause in self.clauses.iter().filter(|clause| !clause.needed.is_met(&start)) {
            let needed = &clause.needed;
            if needed.strength == Strength::Possible || !self.offer.can_meet(needed) {
                self.check_optional(module, clause)?;
            } else if choices(needed) == 1 || !needed.is_met(&declared) {
                match self.offer.best_capability(needed, &declared) {
                    Some(capability) => {
                        explicit.insert(capability);
                        solution.capabilities.insert(capability);
                        declared.capabilities.enable(capability);
                    }
                    None => for_extensions.push(*needed),
                }
            }
        }
        solution.capabilities = declared.capabilities.iter().filter(|&each| self.offer.has_capability(each)).collect();
        let pressing = self.obligations(&solution).filter(|each| each.strength >= self.least_strength);
        let enablers: Vec<Capability> = pressing.flat_map(|each| each.capabilities).copied().collect();
        for enabler in enablers {
            explicit.insert(enabler);
            solution.capabilities.insert(enabler);
        }
        self.trim_capabilities(&mut solution, explicit);

        for_extensions.extend(self.obligations(&solution));
        for_extensions.sort_by_key(choices);
        let mut declared = self.declared(&solution);
        for needed in for_extensions {
            if !needed.is_met(&declared)
                && let Some(extension) = self.offer.best_extension(&needed)
            {
                declared.extensions.insert(extension);
            }
        }
        solution.extensions = declared.extensions;
        self.trim_extensions(&mut solution);
        Ok(solution)
    }

    /// What the input declares and the output may.
    fn starting_point(&self) -> Solution {
        const LAYER_EXT: Capability = Capability::ShaderViewportIndexLayerEXT;
        const LAYER_CORE: [Capability; 2] = [Capability::ShaderLayer, Capability::ShaderViewportIndex];
        let mut capabilities = self.input.capabilities;
        // 1.5 splits one capability in two, so each side of it starts from its own form.
        let has_core_form = LAYER_CORE.iter().all(|&each| self.offer.has_capability(each));
        if has_core_form && capabilities.without(&self.pinned.capabilities).contains(LAYER_EXT) {
            capabilities.remove(LAYER_EXT);
            for each in LAYER_CORE {
                capabilities.insert(each);
            }
        } else if !has_core_form && capabilities.contains_any(&LAYER_CORE) {
            capabilities.insert(LAYER_EXT);
        }
        Solution {
            capabilities: capabilities.iter().filter(|&each| self.offer.has_capability(each)).collect(),
            extensions: self.input.extensions.iter().filter(|&each| self.offer.has_extension(each)).collect(),
        }
    }

    /// A declaration that means something by itself cannot be denied away.
    fn check_pinned(&self) -> Result<(), Refusal> {
        let capability = self.pinned.capabilities.iter().find_map(|each| self.offer.denied_among_implied(each));
        let extension = self.pinned.extensions.iter().find(|&each| self.offer.denied_extensions.contains(each));
        match capability.map(|each| each.to_string()).or(extension.map(|each| each.to_string())) {
            Some(name) => Err(Refusal::new("denied", format!("the module depends on {name}, which is denied"))),
            None => Ok(()),
        }
    }

    /// Refuses a clause that the output will not meet, unless the module can do without.
    fn check_optional(&self, module: &Module, &Clause { needed, inst }: &Clause) -> Result<(), Refusal> {
        let is_denied = !self.offer.can_meet(&needed) && self.offer.without_denials().can_meet(&needed);
        let was_met = needed.is_met(&self.input);
        let verb = match needed.strength {
            Strength::Possible if is_denied && was_met => "may need",
            Strength::Overlooked if is_denied || was_met => "needs",
            Strength::Enforced => "needs",
            _ => return Ok(()),
        };
        let message = format!("{} {verb} {needed}, {}", module.op(inst), self.offer.why_not(&needed));
        let mut refusal = Refusal::new(if is_denied { "denied" } else { "unavailable" }, message).at(module, inst);
        refusal.0.source = nearest_source_line(module, inst);
        if needed.capabilities == [Capability::VulkanMemoryModel]
            && !self.offer.denied_capabilities.contains(Capability::VulkanMemoryModel)
        {
            refusal.0.hint =
                Some("`--deny VulkanMemoryModel` converts to the GLSL model where that can be done".into());
        }
        Err(refusal)
    }

    /// Leaves the capabilities that are needed, and that are either `explicit` or implied by no other.
    fn trim_capabilities(&self, solution: &mut Solution, explicit: CapabilitySet) {
        // A clause that a capability meets is not handed over to an extension.
        let without_extensions =
            |capabilities| self.declared(&Solution { capabilities, extensions: ExtensionSet::default() });
        let start = without_extensions(solution.capabilities);
        let held: Vec<&Requirement> =
            self.clauses.iter().map(|clause| &clause.needed).filter(|needed| needed.is_met(&start)).collect();

        // A capability goes before those that it implies or needs, so that it can give way to one of them. Of two that
        // would each do, the one of the module's own kind stays, and then the one that more vendors have.
        let is_kept = |&each: &Capability| self.pinned.capabilities.contains(each) && self.explicit.contains(each);
        let mut order: Vec<Capability> = solution.capabilities.iter().filter(|each| !is_kept(each)).collect();
        order.sort_by_cached_key(|&each| {
            (
                self.pinned.capabilities.contains(each),
                matches!(each, Capability::ImageBasic | Capability::VulkanMemoryModel),
                Reverse((
                    self.offer.is_of_other_kind(each),
                    closure([each]).iter().count(),
                    capability_rank(each),
                    each,
                )),
            )
        });
        for capability in order {
            let mut rest = *solution;
            rest.capabilities.remove(capability);
            let declared = without_extensions(rest.capabilities);
            let is_needed = if declared.capabilities.contains(capability) {
                explicit.contains(capability)
                    && (held.iter().any(|needed| needed.capabilities.contains(&capability))
                        || self.obligations(&rest).any(|needed| needed.capabilities.contains(&capability)))
            } else {
                self.pinned.capabilities.contains(capability)
                    || held.iter().any(|needed| !needed.is_met(&declared))
                    || self.obligations(&rest).any(|needed| needed.capabilities.contains(&capability))
            };
            if !is_needed {
                *solution = rest;
            }
        }
    }

    fn trim_extensions(&self, solution: &mut Solution) {
        let mut order: Vec<Extension> = solution.extensions.without(&self.pinned.extensions).iter().collect();
        if order.is_empty() {
            return;
        }
        let mut declared = self.declared(solution);
        // The extension of a capability that is only implied is never added, but stays.
        let with_implied = Solution { capabilities: declared.capabilities, ..*solution };
        let all = self.clauses.iter().map(|clause| clause.needed).chain(self.obligations(&with_implied));
        let held: Vec<Requirement> = all.filter(|needed| needed.is_met(&declared)).collect();
        order.sort_by_key(|&each| Reverse((rank(each), each)));
        for extension in order {
            declared.extensions.remove(extension);
            if held.iter().any(|needed| !needed.is_met(&declared)) {
                declared.extensions.insert(extension);
            }
        }
        let mut pending: Vec<Extension> = declared.extensions.iter().collect();
        while let Some(extension) = pending.pop() {
            for &prerequisite in prerequisites(extension).iter().filter(|&&each| solution.extensions.contains(each)) {
                declared.extensions.insert(prerequisite);
                pending.push(prerequisite);
            }
        }
        solution.extensions = declared.extensions;
    }
}
