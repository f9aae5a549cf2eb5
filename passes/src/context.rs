//! What a pass is told, and what it can say.

use std::fmt::Display;

use bitflags::bitflags;
use smallvec::SmallVec;
use spv_opt_ir::grammar::{CapabilitySet, ExtensionSet};
use spv_opt_ir::{Epoch, Func, Inst, Module, Names};
use spv_opt_validate::{Diagnostic, Options, Relax, Severity, Target, Witnesses};

use crate::Checking;
use crate::transform::SpecConstant;

/// What holds for a whole run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The environment, the relaxed rules and the limits.
    pub validation: Options,
    /// Whether the environment was asked for. If not, no pass changes the version.
    pub has_target: bool,
    /// When to validate.
    pub checking: Checking,
    /// Whether the input is the output of an earlier run, and so needs no check even of the preconditions.
    pub trusts_input: bool,
    /// The functions that passes need to look at, sorted, if the others are known to be done with.
    pub focus: Option<Vec<Func>>,
    /// What no pass may remove.
    pub preserve: Preserve,
    /// The capabilities that legalization may not leave in a module.
    pub denied_capabilities: CapabilitySet,
    /// The extensions that legalization may not leave in a module.
    pub denied_extensions: ExtensionSet,
    /// Whether specializing a constant that the input lacks does nothing, where it would fail.
    pub skips_missing_constants: bool,
    /// Whether passes explain their changes.
    pub verbose: bool,
    /// How many passes the job leaves unskipped at most.
    pub pass_limit: Option<usize>,
    /// The instructions that the trips which `peel` takes off a loop may come to.
    pub peeling_threshold: Option<u32>,
}

bitflags! {
    /// What no pass may remove, even if nothing uses it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Preserve: u32 {
        /// Variables with a descriptor set or binding.
        const BINDINGS = 1;
        /// The variables that entry points list.
        const INTERFACE = 2;
        /// Specialization constants.
        const SPEC_CONSTANTS = 4;
        /// The attributes of a vertex shader.
        const VERTEX_INPUTS = 8;
    }
}

/// What a pass gets besides the editor.
#[derive(Debug)]
pub struct Context<'s> {
    pub(crate) settings: &'s Settings,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) notes: Vec<String>,
    /// When the current pass last ran, if it may rely on that.
    pub(crate) last_run: Option<Epoch>,
    /// Whether a later pass will see to the version and the declarations.
    pub(crate) will_legalize: bool,
    /// Whether the current pass runs as a part of `-O` or `-Os`.
    pub(crate) is_in_preset: bool,
    /// The validator's rules that are relaxed at present.
    pub(crate) relaxed: Relax,
    /// Empty unless a pass will look one up.
    pub(crate) spec_constants_of_input: Vec<SpecConstant>,
    /// Left by a pass that has gathered all requirements, so that the validator need not do so again.
    pub(crate) witnesses: Option<Witnesses>,
}

impl<'s> Context<'s> {
    pub(crate) fn new(settings: &'s Settings) -> Context<'s> {
        Context {
            settings,
            warnings: Vec::new(),
            notes: Vec::new(),
            last_run: None,
            will_legalize: false,
            is_in_preset: false,
            relaxed: Relax::empty(),
            spec_constants_of_input: Vec::new(),
            witnesses: None,
        }
    }

    /// The environment that the module is meant for.
    pub fn target(&self) -> Target {
        self.settings.validation.target
    }

    /// What the user asked to keep.
    pub fn preserve(&self) -> Preserve {
        self.settings.preserve
    }

    /// Tells the user of something that did not stop the pass.
    pub fn warn(&mut self, code: &'static str, message: impl Into<String>) {
        let warning = Diagnostic::new(Severity::Warning, code, message);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Says what the pass leaves undone, if the user asked for that very pass.
    pub(crate) fn fall_short(&mut self, code: &'static str, message: impl Into<String>) {
        if !self.is_in_preset {
            self.warn(code, message);
        }
    }

    /// Explains a change, if the user asked for that.
    pub fn note(&mut self, text: impl FnOnce() -> String) {
        if self.settings.verbose {
            self.notes.push(text());
        }
    }

    /// Tells a verbose user what was done to an instruction.
    pub(crate) fn report(&mut self, module: &Module, change: impl Display, inst: Inst) {
        self.note(|| format!("{change}: {}", Names::around(module, inst).locate(inst)));
    }

    /// The functions with a body that may have changed since this pass last saw them. That is all of them,
    /// unless the pass is [incremental](crate::Pass::incremental).
    pub fn edited_functions(&self, module: &Module) -> SmallVec<[Func; 8]> {
        let is_edited = |&function: &Func| self.last_run.is_none_or(|then| module.body_edited(function) > then);
        let is_in_focus =
            |function: &Func| self.settings.focus.as_ref().is_none_or(|it| it.binary_search(function).is_ok());
        let has_body = |&function: &Func| module.entry_block(function).is_some();
        module.functions().filter(is_edited).filter(is_in_focus).filter(has_body).collect()
    }
}

/// Why a pass cannot do its job on a valid module.
#[derive(Clone, Debug)]
pub struct Refusal(pub(crate) Box<Diagnostic>);

impl Refusal {
    /// A refusal of the module as a whole.
    pub fn new(code: &'static str, message: impl Into<String>) -> Refusal {
        Diagnostic::new(Severity::Error, code, message).into()
    }

    /// Names the instruction that is the cause.
    pub fn at(self, module: &Module, inst: Inst) -> Refusal {
        self.0.at(module, &Names::new(module), inst).into()
    }
}

impl From<Refusal> for Diagnostic {
    fn from(refusal: Refusal) -> Diagnostic {
        *refusal.0
    }
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Refusal {
        Refusal(Box::new(diagnostic))
    }
}
