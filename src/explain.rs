//! What a module requires, and why.

use std::fmt;
use std::str::FromStr;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module, Names, Section};
use spv_opt_passes::Failure;
use spv_opt_validate::Options;
use spv_opt_validate::requirements::{Declared, Requirement, Requirements, Strength};

use crate::device::{self, FeatureUse};
use crate::optimizer::Step;
use crate::{Client, Error, Input, Optimizer, Target};

/// How many instructions are named for each capability and extension.
const MAX_CAUSES: usize = 3;

/// A capability or an extension. It parses from and displays as its name in assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Declaration {
    /// An `OpCapability`.
    Capability(Capability),
    /// An `OpExtension`.
    Extension(Extension),
}

/// A name that is no [`Declaration`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is neither a capability, like Int8, nor an extension, like SPV_KHR_8bit_storage")]
pub struct UnknownDeclaration(String);

impl FromStr for Declaration {
    type Err = UnknownDeclaration;

    fn from_str(name: &str) -> Result<Declaration, UnknownDeclaration> {
        let capability = Capability::from_name(name).map(Declaration::Capability);
        capability
            .or(Extension::from_name(name).map(Declaration::Extension))
            .ok_or_else(|| UnknownDeclaration(name.into()))
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Declaration::Capability(capability) => capability.fmt(f),
            Declaration::Extension(extension) => extension.fmt(f),
        }
    }
}

impl Declaration {
    /// The ways in which a Vulkan application can enable it. Any one will do; none means that Vulkan lacks it.
    pub fn vulkan_enablers(self) -> Vec<VulkanEnabler> {
        match self {
            Declaration::Capability(capability) => capability.vulkan_enablers(),
            Declaration::Extension(extension) => extension.vulkan_enablers(),
        }
    }

    fn all_in(module: &Module) -> Vec<Declaration> {
        let capabilities = module.section(Section::Capabilities).filter_map(|inst| module.declared_capability(inst));
        let extensions = module.extensions().iter().map(Declaration::Extension);
        let mut all: Vec<_> = capabilities.map(Declaration::Capability).chain(extensions).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The instruction that declares it.
    pub(crate) fn find_in(self, module: &Module) -> Option<Inst> {
        module.section(Section::Capabilities).chain(module.section(Section::Extensions)).find(|&inst| match self {
            Declaration::Capability(capability) => module.declared_capability(inst) == Some(capability),
            Declaration::Extension(extension) => module.declared_extension(inst) == Some(extension),
        })
    }

    /// Whether declaring it meets a requirement.
    fn meets(self, needed: &Requirement) -> bool {
        match self {
            Declaration::Capability(capability) => needed.capabilities.contains(&capability),
            Declaration::Extension(extension) => needed.extensions.contains(&extension),
        }
    }
}

/// The capabilities that a device must support for what a module declares.
pub(crate) fn enabled_capabilities(module: &Module) -> CapabilitySet {
    let mut enabled = CapabilitySet::default();
    for capability in module.section(Section::Capabilities).filter_map(|inst| module.declared_capability(inst)) {
        enabled.enable(capability);
    }
    enabled
}

/// What a module requires.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The lowest version of SPIR-V that the module can be converted to.
    pub lowest_version: Option<Version>,
    /// The lowest Vulkan or OpenCL environment that it can be converted to and that can have its extensions.
    pub lowest_target: Option<Target>,
    /// What it declares once it is legalized, and the capabilities that those imply.
    pub needs: Vec<Need>,
    /// What it declares in vain.
    pub unneeded: Vec<Declaration>,
    /// What it needs of a Vulkan device that its declarations do not tell.
    pub features: Vec<FeatureNeed>,
    /// What it takes of the limits of a Vulkan device, with specialization constants at their defaults.
    pub limits: Vec<LimitNeed>,
}

/// A feature or property of Vulkan that no capability stands for, or that the code chooses among a capability's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FeatureNeed {
    /// The ways to enable it. The first gives it its name.
    pub any_of: Vec<VulkanEnabler>,
    /// The first instruction that needs it, as assembly with its place.
    pub cause: String,
}

/// A limit of Vulkan that a module counts against.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LimitNeed {
    /// Its name in Vulkan, like `maxPushConstantsSize` or `maxComputeWorkGroupSize[0]`.
    pub name: &'static str,
    /// The least that a device must have.
    pub value: u64,
    /// What every device has.
    pub guaranteed: u64,
    /// The instruction that takes most of it, as assembly with its place.
    pub cause: String,
}

/// A capability or extension that a module needs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Need {
    /// What it is.
    pub declaration: Declaration,
    /// Whether the module fails to declare it.
    pub is_missing: bool,
    /// The first few instructions that need it, as assembly with their place.
    pub causes: Vec<String>,
}

impl Optimizer {
    /// Says what a module requires: under the job's target if it has one, or else at the module's own version.
    /// The job's passes are not run.
    pub fn explain(&self, input: impl Input) -> Result<Explanation, Error> {
        let module = self.read(input)?;
        let job = self.legalizer().relax(device::LIFTED_BY_FEATURES);
        let legal = job.run(&module)?.module;
        let declared = Declaration::all_in(&module);
        let needed = Declaration::all_in(&legal);
        let client = if legal.has_capability(Capability::Kernel) { Client::OpenCl } else { Client::Vulkan };
        let is_shader = client == Client::Vulkan;
        Ok(Explanation {
            features: if is_shader { feature_needs(&legal) } else { Vec::new() },
            limits: if is_shader { limit_needs(&legal) } else { Vec::new() },
            lowest_version: job.lowest_target(&module, Client::Universal).map(Target::version),
            lowest_target: job.lowest_target(&module, client),
            needs: self.needs(&module, &legal),
            unneeded: declared.into_iter().filter(|each| !needed.contains(each)).collect(),
        })
    }

    fn legalizer(&self) -> Optimizer {
        let mut settings = self.settings.clone();
        settings.verbose = false;
        settings.pass_limit = None;
        Optimizer { steps: vec![Step::Legalize], settings, ..Optimizer::new() }
    }

    /// Found by trying, so that it cannot disagree with the legalizer. An extension of Vulkan may need a later version.
    fn lowest_target(&self, module: &Module, client: Client) -> Option<Target> {
        let fits = |&target: &Target| {
            let job = self.legalizer().target(target);
            let converted = job.run_passes(module.clone(), &mut |_| {});
            converted.is_ok_and(|it| !target.is_vulkan() || device::lowest_release(&it.module) <= target.release())
        };
        Target::ALL.iter().copied().filter(|target| target.client() == client && !target.is_embedded()).find(fits)
    }

    /// Adds to a refusal the lowest target that would take the module.
    pub(crate) fn with_advice(&self, mut failure: Failure) -> Failure {
        let client = self.settings.validation.target.client();
        let (errors, lowest) = match &mut failure {
            Failure::Unfit(_, errors, module) => {
                (errors, self.lowest_target(module, client).or_else(|| self.lowest_target(module, Client::Universal)))
            }
            // It may break a rule that a later release of the target has relaxed.
            Failure::Invalid(errors, module) if self.legalizes() => (errors, self.lowest_target(module, client)),
            _ => return failure,
        };
        for (error, lowest) in errors.iter_mut().zip(lowest) {
            let advice = format!("the lowest target that takes this module is {lowest}");
            error.hint = Some(error.hint.take().map_or(advice.clone(), |hint| format!("{hint}; {advice}")));
        }
        failure
    }

    fn needs(&self, input: &Module, legal: &Module) -> Vec<Need> {
        let capabilities =
            enabled_capabilities(legal).iter().filter(|&each| each != Capability::Matrix).map(Declaration::Capability);
        let all: Vec<Declaration> = capabilities.chain(legal.extensions().iter().map(Declaration::Extension)).collect();
        let causes = causes_of(legal, &self.settings.validation, &all);
        let names = Names::new(legal);
        let need = |(declaration, causes): (Declaration, Vec<Inst>)| {
            let (is_declared, impliers) = match declaration {
                Declaration::Extension(extension) => (input.extensions().contains(extension), Vec::new()),
                Declaration::Capability(capability) => {
                    let implies_it = |&inst: &Inst| {
                        legal.declared_capability(inst).is_some_and(|each| each.implies().contains(&capability))
                    };
                    (
                        input.has_capability(capability),
                        legal.section(Section::Capabilities).filter(implies_it).collect(),
                    )
                }
            };
            let insts = causes.into_iter().chain(impliers).take(MAX_CAUSES);
            Need { declaration, is_missing: !is_declared, causes: insts.map(|inst| names.locate(inst)).collect() }
        };
        all.into_iter().zip(causes).map(need).collect()
    }
}

/// For each declaration, the first few instructions of a valid module that need it.
pub(crate) fn causes_of(legal: &Module, options: &Options, all: &[Declaration]) -> Vec<Vec<Inst>> {
    let by_version =
        Declared { capabilities: Default::default(), extensions: Default::default(), ..Declared::of(legal) };
    // The causes with the fewest alternatives tell the most.
    let mut causes = vec![Vec::<((bool, usize), Inst)>::new(); all.len()];
    let requirements = Requirements::new(legal, options);
    for inst in legal.all_insts() {
        requirements.of(legal, inst, &mut |needed| {
            let weight = (
                needed.strength == Strength::Possible || legal.op(inst) == Op::Name,
                needed.capabilities.len() + needed.extensions.len(),
            );
            for (_, causes) in
                all.iter().zip(&mut causes).filter(|(each, _)| each.meets(&needed) && !needed.is_met(&by_version))
            {
                if causes.iter().all(|&(_, known)| known != inst) {
                    causes.insert(causes.partition_point(|&(other, _)| other <= weight), (weight, inst));
                    causes.truncate(MAX_CAUSES);
                }
            }
        });
    }
    causes.into_iter().map(|causes| causes.into_iter().map(|(_, inst)| inst).collect()).collect()
}

fn feature_needs(module: &Module) -> Vec<FeatureNeed> {
    let need = |FeatureUse { any_of, cause }| FeatureNeed { any_of, cause: Names::around(module, cause).locate(cause) };
    device::used_features(module).into_iter().map(need).collect()
}

fn limit_needs(module: &Module) -> Vec<LimitNeed> {
    let module = device::with_default_constants(module);
    let limits = device::used_limits(&module).into_iter().map(|(name, amount)| LimitNeed {
        name,
        value: amount.value,
        guaranteed: device::guaranteed_limit(name, Target::Vulkan1_0.release()).unwrap_or(0),
        cause: Names::around(&module, amount.cause).locate(amount.cause),
    });
    limits.collect()
}
