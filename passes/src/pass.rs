//! A named transform.

use std::fmt;
use std::sync::Arc;

use spv_opt_ir::Editor;
use spv_opt_validate::Relax;

use crate::registry::{PARAMETERIZED, PASSES};
use crate::{Context, Refusal};

type Function = fn(&mut Editor, &mut Context) -> Result<(), Refusal>;
type Closure = dyn Fn(&mut Editor, &mut Context) -> Result<(), Refusal> + Send + Sync;

/// A named transform. It does not report what it changed: the editor knows.
#[derive(Clone)]
pub struct Pass {
    name: &'static str,
    summary: &'static str,
    action: Action,
    pub(crate) fixes: Relax,
    pub(crate) is_incremental: bool,
    pub(crate) is_driven_by_user: bool,
    is_in_preset: bool,
    is_skipped: bool,
}

#[derive(Clone)]
enum Action {
    Function(Function),
    Closure(Arc<Closure>),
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
        Pass::with_action(name, summary, Action::Function(action))
    }

    const fn with_action(name: &'static str, summary: &'static str, action: Action) -> Pass {
        Pass {
            name,
            summary,
            action,
            fixes: Relax::empty(),
            is_incremental: false,
            is_driven_by_user: false,
            is_in_preset: false,
            is_skipped: false,
        }
    }

    /// Lets the pass skip what is as it left it. The input of such a pass is the code, not the settings or the globals.
    pub(crate) const fn incremental(mut self) -> Pass {
        self.is_incremental = true;
        self
    }

    /// Has these rules relaxed until the pass has run. If they fail then, the module is refused.
    pub(crate) const fn fixing(mut self, rules: Relax) -> Pass {
        self.fixes = rules;
        self
    }

    /// The pass does what it is told, like setting an array's length. If the result is invalid, that is a refusal.
    pub(crate) const fn driven_by_user(mut self) -> Pass {
        self.is_driven_by_user = true;
        self
    }

    /// The user asked for `-O` or `-Os`, and not for this pass, so it need not say what it leaves undone.
    pub(crate) fn in_preset(mut self) -> Pass {
        self.is_in_preset = true;
        self
    }

    #[doc(hidden)]
    pub fn is_in_preset(&self) -> bool {
        self.is_in_preset
    }

    /// Keeps the pass from running. It holds its place, so the rules that it would have mended are enforced there.
    #[doc(hidden)]
    pub fn skip(&mut self) {
        self.is_skipped = true;
    }

    #[doc(hidden)]
    pub fn is_skipped(&self) -> bool {
        self.is_skipped
    }

    /// Whether a pass of spv-opt has this name, be it one of [`all`](Self::all) or one that takes a value.
    #[doc(hidden)]
    pub fn is_built_in(name: &str) -> bool {
        PARAMETERIZED.contains(&name) || Pass::all().any(|pass| pass.name == name)
    }

    pub(crate) fn legalizes(&self) -> bool {
        self.fixes.contains(Relax::BEFORE_LEGALIZATION)
    }

    /// The built-in passes.
    pub fn all() -> impl Iterator<Item = &'static Pass> {
        PASSES.iter().flat_map(|group| group.iter())
    }

    /// The built-in pass of this name.
    pub fn named(name: &str) -> Option<Pass> {
        Pass::all().find(|pass| pass.name == name).cloned()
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
