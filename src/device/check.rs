//! Holds a module to a profile.

use std::sync::Arc;

use spv_opt_ir::grammar::{Capability, Extension, VulkanEnabler};
use spv_opt_ir::{Inst, Module, Names};

use super::{LIFTED_BY_FEATURES, Profile, declarations, is_decided_by, used_features, used_limits};
use crate::explain::causes_of;
use crate::{Declaration, Diagnostic, Error, Event, Optimizer, Output, Relax, Severity, Target};

impl Optimizer {
    /// Sets the environment to that of a device, and fails the job if its output needs an extension, a feature or more
    /// of a limit than the device has. Legalization looks for an alternative.
    pub fn profile(self, profile: Profile) -> Optimizer {
        let mut job = self.target(profile.target()).relax(LIFTED_BY_FEATURES);
        if profile.has_feature("maintenance4") {
            job = job.relax(Relax::LOCAL_SIZE_ID);
        }
        job.profile = Some(Arc::new(profile));
        job
    }

    /// Adds what the device lacks to the findings of the validator, if only the environment is at fault for those.
    pub(crate) fn check_device(&self, module: &Module, findings: &mut Vec<Diagnostic>) {
        let Some(profile) = &self.profile else { return };
        let mut anywhere = self.settings.validation;
        anywhere.target = Target::default();
        let is_valid = |findings: &[Diagnostic]| !findings.iter().any(Diagnostic::is_error);
        if is_valid(findings) || is_valid(&spv_opt_validate::validate(module, &anywhere)) {
            let knows_version = findings.iter().any(|finding| finding.code == "version");
            let shortfalls = self.shortfalls(profile, module).into_iter();
            findings.extend(shortfalls.filter(|each| !knows_version || each.code != "device-version"));
        }
    }

    /// A job that legalizes first tries to do without all that the device lacks. If it cannot, the plain job shows
    /// everything that is in the way, and not only the first thing.
    pub(crate) fn run_for_device(
        &self,
        profile: &Profile,
        module: Module,
        observe: &mut dyn FnMut(Event),
    ) -> Result<Output, Error> {
        let frugal = self.legalizes().then(|| profile.lacking().into_iter().fold(self.clone(), Optimizer::deny));
        let output = match frugal.map(|job| job.run_without_growth(module.clone(), observe)) {
            None | Some(Err(Error::Refused { .. })) => self.run_without_growth(module, observe)?,
            Some(result) => result?,
        };
        match self.shortfalls(profile, &output.module) {
            diagnostics if diagnostics.is_empty() => Ok(output),
            diagnostics => Err(Error::Refused { pass: "profile", diagnostics }),
        }
    }

    fn shortfalls(&self, profile: &Profile, module: &Module) -> Vec<Diagnostic> {
        let device = profile.name();
        let error = |code, message: String| Diagnostic::new(Severity::Error, code, message);
        let at = |module, inst: Inst, error: Diagnostic| error.at(module, &Names::around(module, inst), inst);
        let is_offered = |any_of: &[VulkanEnabler]| any_of.iter().any(|enabler| profile.offers(enabler));
        let list = |any_of: &[VulkanEnabler]| Vec::from_iter(any_of.iter().map(ToString::to_string)).join("; or ");
        let mut errors = Vec::new();
        if module.version() > profile.target().version() {
            let message =
                format!("the module is SPIR-V {}, but {device} takes {}", module.version(), profile.target().version());
            errors.push(error("device-version", message));
        }

        let features = used_features(module);
        let exact: Vec<VulkanEnabler> = features.iter().map(|feature| feature.any_of[0].clone()).collect();
        let is_lacking = |declaration: &Declaration| {
            let enablers = declaration.vulkan_enablers();
            !is_offered(&enablers) && !is_decided_by(&enablers, &exact)
        };
        let lacking: Vec<Declaration> = declarations(module).filter(is_lacking).collect();
        for (declaration, causes) in lacking.iter().zip(causes_of(module, &self.settings.validation, &lacking)) {
            let message = match &declaration.vulkan_enablers()[..] {
                [] => format!("no Vulkan device has {declaration}"),
                any_of => format!("{declaration} needs what {device} lacks: {}", list(any_of)),
            };
            let code =
                if matches!(declaration, Declaration::Extension(_)) { "device-extension" } else { "device-feature" };
            let cause = causes.first().copied().or_else(|| declaration.find_in(module));
            errors.push(cause.into_iter().fold(error(code, message), |error, cause| at(module, cause, error)));
        }
        for feature in features.iter().filter(|feature| !is_offered(&feature.any_of)) {
            let message = format!("this needs what {device} lacks: {}", list(&feature.any_of));
            errors.push(at(module, feature.cause, error("device-feature", message)));
        }

        let sized = super::with_default_constants(module);
        for (name, amount) in used_limits(&sized).into_iter().filter(|(name, it)| it.value > profile.value(name)) {
            let message = format!("this needs a {name} of {}, but {device} has {}", amount.value, profile.value(name));
            errors.push(at(&sized, amount.cause, error("device-limit", message)));
        }
        errors
    }
}

impl Profile {
    /// The capabilities and extensions that Vulkan knows, and the device cannot enable.
    fn lacking(&self) -> Vec<Declaration> {
        let mut offered = std::collections::BTreeMap::<Declaration, bool>::new();
        for (subject, enabler) in VulkanEnabler::all() {
            let capability = Capability::from_name(subject).map(Declaration::Capability);
            if let Some(declaration) = capability.or(Extension::from_name(subject).map(Declaration::Extension)) {
                *offered.entry(declaration).or_default() |= self.offers(&enabler);
            }
        }
        offered.into_iter().filter(|&(_, is_offered)| !is_offered).map(|(declaration, _)| declaration).collect()
    }
}
