//! Joins modules into one, and binds each import to its export.
//!
//! `classes` records which results of the inputs become one, `symbols` and `duplicates` fill it
//! in, and `emit` writes the leader of each class.

mod classes;
mod duplicates;
mod emit;
mod entry_points;
mod symbols;

use spv_opt_ir::grammar::{Capability, Op, Version};
use spv_opt_ir::{Editor, Module, Section};

use self::classes::Classes;
use crate::input::Unit;
use crate::{Checking, Client, Diagnostic, Error, Input, Optimizer, Output, Relax, Severity, Target};

/// The options of [`Optimizer::link`], which are those of `spirv-link`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Keeps the exports, so that the result can be linked again.
    pub create_library: bool,
    /// Keeps an import that has no export.
    pub allow_partial_linkage: bool,
    /// Lets a pointer parameter differ in its pointee between import and export. Each call casts its argument.
    pub allow_pointer_mismatch: bool,
    /// Converts the modules to the highest of their versions, and not to that of the first.
    pub use_highest_version: bool,
}

impl Optimizer {
    /// Links modules, and runs the job on the result. Each module comes with a name for messages.
    pub fn link(
        &self,
        modules: impl IntoIterator<Item = (impl Into<String>, impl Input)>,
        options: LinkOptions,
    ) -> Result<Output, Error> {
        self.link_and(modules, options, |linked| self.run(linked))
    }

    /// Links modules, and hands the result to `run`, which is to validate it. The inputs are validated only if something
    /// fails, to name the one that is at fault.
    #[doc(hidden)]
    pub fn link_and<T, E: From<Error>>(
        &self,
        modules: impl IntoIterator<Item = (impl Into<String>, impl Input)>,
        options: LinkOptions,
        run: impl FnOnce(Module) -> Result<T, E>,
    ) -> Result<T, E> {
        let units = self.read_all(modules)?;
        let mut versions = units.iter().map(|unit| unit.module.version());
        let version = if options.use_highest_version { versions.max() } else { versions.next() };
        let version = version.ok_or_else(|| refusal(vec![error("no-modules", "there is no module to link")]))?;
        let prepare = |unit: Unit| unit.try_map(|module| self.prepare_to_link(module, version, options));
        let mut units: Vec<Unit> = units.into_iter().map(prepare).collect::<Result<_, _>>()?;
        let result = combine(&mut units, version, options).map_err(E::from).and_then(run);
        result.map_err(|error| self.first_invalid(units).map_or(error, E::from))
    }

    /// Only the rules of SPIR-V hold for an input, since no API but OpenCL takes `Linkage`.
    fn input_job(&self) -> Optimizer {
        Optimizer::new().limits(self.settings.validation.limits).relax(self.settings.validation.relax)
    }

    fn first_invalid(&self, units: Vec<Unit>) -> Option<Error> {
        let fixable = Relax::BEFORE_LEGALIZATION | Relax::BEFORE_HLSL_LEGALIZATION | Relax::HLSL_TYPES;
        let job = self.input_job().relax(if self.legalizes() { fixable } else { Relax::empty() });
        let mut checked = units.into_iter().filter(|_| self.settings.checking != Checking::Off);
        checked.find_map(|Unit { name, module }| Some(job.validate(module).err()?.in_file(&name)))
    }

    fn prepare_to_link(&self, module: Module, version: Version, options: LinkOptions) -> Result<Module, Error> {
        if module.is_opaque() || module.has_capability(Capability::LongCompositesINTEL) {
            let message = "a module with unknown or continued instructions cannot be linked";
            return Err(refusal(vec![error("unlinkable", message)]));
        }
        if module.version() != version {
            let is_goal = |target: &&Target| target.client() == Client::Universal && target.version() == version;
            let goal = Target::ALL.iter().find(is_goal).copied().unwrap_or_default();
            let converted = self.input_job().target(goal).legalize().run(module);
            let hint = (!options.use_highest_version)
                .then_some("the result has the version of the first module, unless --use-highest-version is given");
            return Ok(converted.map_err(|error| error.with_hint(hint))?.module);
        }
        // An editor flattens the groups.
        let has_groups = module.section(Section::Annotations).any(|inst| module.op(inst) == Op::DecorationGroup);
        Ok(if has_groups { Editor::new(module).finish() } else { module })
    }
}

fn combine(units: &mut [Unit], version: Version, options: LinkOptions) -> Result<Module, Error> {
    check_models(units).map_err(refusal)?;
    entry_points::keep_apart(units).map_err(refusal)?;
    let mut classes = Classes::new(units);
    let symbols = symbols::resolve(&mut classes, options).map_err(refusal)?;
    duplicates::merge(&mut classes);
    let words = emit::write(&classes, &symbols, version).map_err(refusal)?;
    Ok(entry_points::complete_interfaces(Module::from_words(&words)?))
}

fn check_models(units: &[Unit]) -> Result<(), Vec<Diagnostic>> {
    let describe = |unit: &Unit| match unit.module.models() {
        Some(models) => format!("{} {}", models.addressing, models.memory),
        None => "missing".into(),
    };
    let first = &units[0];
    let Some(other) = units.iter().find(|other| describe(other) != describe(first)) else { return Ok(()) };
    let [one, another] = [first, other].map(|unit| format!("{} in {}", describe(unit), unit.name));
    Err(vec![error("memory-models", format!("the memory model is {one}, but {another}"))])
}

fn error(code: &'static str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Severity::Error, code, message)
}

fn refusal(diagnostics: Vec<Diagnostic>) -> Error {
    Error::Refused { pass: "link", diagnostics }
}
