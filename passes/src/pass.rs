//! A named transform.

use std::fmt;
use std::sync::Arc;

use bitflags::bitflags;
use spv_opt_ir::Editor;
use spv_opt_validate::Relax;

use crate::{Context, Refusal};

type Function = fn(&mut Editor, &mut Context) -> Result<(), Refusal>;
type Closure = dyn Fn(&mut Editor, &mut Context) -> Result<(), Refusal> + Send + Sync;

/// A named transform. It does not report what it changed: the editor knows.
#[derive(Clone)]
pub struct Pass {
    name: &'static str,
    summary: &'static str,
    action: Action,
    flags: Flags,
    pub(crate) fixes: Relax,
    /// In a later round of a [`Repeat`](crate::pipelines::Repeat), how many passes a round has.
    pub(crate) period: Option<usize>,
}

#[derive(Clone)]
enum Action {
    Function(Function),
    Closure(Arc<Closure>),
}

bitflags! {
    /// What the manager has to know of a pass. Nothing depends on its name, which a custom pass may share.
    #[derive(Clone, Copy)]
    pub(crate) struct Flags: u16 {
        /// It is a part of spv-opt.
        const BUILT_IN = 1;
        /// It promises no particular change, so a job is still done without it.
        const OPTIMIZES = 1 << 1;
        /// See [`Pass::incremental`].
        const INCREMENTAL = 1 << 2;
        /// It does what it is told, like setting an array's length. If the result is invalid, that is a refusal.
        const DRIVEN_BY_USER = 1 << 3;
        /// It fixes the values of specialization constants.
        const SPECIALIZES = 1 << 4;
        /// It may find a specialization constant by its name, even one without an id.
        const SPECIALIZES_BY_NAME = 1 << 5;
        /// It moves resources to other bindings.
        const REBINDS = 1 << 6;
        /// The user asked for `-O` or `-Os`, and not for this pass, so it need not say what it leaves undone.
        const IN_PRESET = 1 << 7;
        /// It does not run. It holds its place, so the rules that it would have fixed are enforced there.
        const SKIPPED = 1 << 8;
        /// It changes what the module computes, what it asks of the device, or how it meets the pipeline.
        const ALTERS_BEHAVIOUR = 1 << 9;
        /// It removes only what does not affect execution.
        const STRIPS = 1 << 10;
        /// It is incremental, but may find more to do in a function that it has just changed.
        const CONVERGES = 1 << 11;
        /// It may leave code in a shape that a translator gets wrong, so `make-portable` has to follow.
        const RESHAPES_CODE = 1 << 12;
        /// It is incremental, and takes the input for its own output. So it sees only what the job has edited.
        const FOLLOWS_EDITS = 1 << 13;
        /// It is an optimization of the code within functions.
        const OPTIMIZES_CODE = Self::OPTIMIZES.bits() | Self::RESHAPES_CODE.bits();
    }
}

impl Pass {
    /// A pass of your own.
    ///
    /// A job may run it again on the same module: to find a miscompilation, to leave out an optimization that would
    /// exceed a limit, or to do without an `-Os` that made the module larger.
    pub fn new(
        name: &'static str,
        action: impl Fn(&mut Editor, &mut Context) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> Pass {
        Pass::with_action(name, "", Action::Closure(Arc::new(action)))
    }

    pub(crate) const fn built_in(name: &'static str, summary: &'static str, action: Function) -> Pass {
        Pass::with_action(name, summary, Action::Function(action)).with(Flags::BUILT_IN)
    }

    /// A built-in pass that is made with a value.
    pub(crate) fn parameterized(
        name: &'static str,
        action: impl Fn(&mut Editor, &mut Context) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> Pass {
        Pass::new(name, action).with(Flags::BUILT_IN)
    }

    const fn with_action(name: &'static str, summary: &'static str, action: Action) -> Pass {
        Pass { name, summary, action, flags: Flags::empty(), fixes: Relax::empty(), period: None }
    }

    pub(crate) const fn with(mut self, flags: Flags) -> Pass {
        self.flags = self.flags.union(flags);
        self
    }

    pub(crate) fn has(&self, flags: Flags) -> bool {
        self.flags.contains(flags)
    }

    /// Lets the pass skip what is as it left it, which makes a second run cheap. It is not run on a module that has not
    /// changed since, and [`Context::edited_functions`] lists only the functions that have.
    ///
    /// Such a pass must finish its work on a function in one run, and must not change the meaning of a global that is
    /// in use. A clone counts as the same pass.
    pub const fn incremental(self) -> Pass {
        self.with(Flags::INCREMENTAL)
    }

    /// Has these rules relaxed until the pass has run. If they fail then, the module is refused.
    pub(crate) const fn fixing(mut self, rules: Relax) -> Pass {
        self.fixes = rules;
        self
    }

    /// Whether the pass is a part of spv-opt.
    pub fn is_built_in(&self) -> bool {
        self.has(Flags::BUILT_IN)
    }

    #[doc(hidden)]
    pub fn is_in_preset(&self) -> bool {
        self.has(Flags::IN_PRESET)
    }

    #[doc(hidden)]
    pub fn optimizes(&self) -> bool {
        self.has(Flags::OPTIMIZES)
    }

    #[doc(hidden)]
    pub fn specializes(&self) -> bool {
        self.has(Flags::SPECIALIZES)
    }

    #[doc(hidden)]
    pub fn specializes_by_name(&self) -> bool {
        self.has(Flags::SPECIALIZES_BY_NAME)
    }

    #[doc(hidden)]
    pub fn rebinds(&self) -> bool {
        self.has(Flags::REBINDS)
    }

    #[doc(hidden)]
    pub fn alters_behaviour(&self) -> bool {
        self.has(Flags::ALTERS_BEHAVIOUR)
    }

    #[doc(hidden)]
    pub fn strips(&self) -> bool {
        self.has(Flags::STRIPS)
    }

    #[doc(hidden)]
    pub fn skip(&mut self) {
        self.flags |= Flags::SKIPPED;
    }

    #[doc(hidden)]
    pub fn is_skipped(&self) -> bool {
        self.has(Flags::SKIPPED)
    }

    pub(crate) fn legalizes(&self) -> bool {
        self.fixes.contains(Relax::BEFORE_LEGALIZATION)
    }

    /// Whether one is a clone of the other.
    pub(crate) fn is_same_as(&self, other: &Pass) -> bool {
        match (&self.action, &other.action) {
            (Action::Function(_), Action::Function(_)) => self.name == other.name,
            (Action::Closure(one), Action::Closure(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }

    /// The name that messages and `--passes` use.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What a built-in pass does, in a line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    pub(crate) fn run(&self, editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
        match &self.action {
            Action::Function(action) => action(editor, cx),
            Action::Closure(action) => action(editor, cx),
        }
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
