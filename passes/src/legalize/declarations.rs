//! The last pass of legalization, and the one that refuses what the target cannot have.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Module};

use super::drop_unused;
use super::subgroups::warn_of_other_subgroups;
use crate::util::declarations::{Goal, Problem, declare};
use crate::util::memory_model::{follow_capability, memory_model};
use crate::{Context, Refusal};

/// Sets the version, and declares what the module needs at that version and no more.
pub(crate) fn declare_requirements(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let goal = Goal::of(editor, cx);
    let offer = goal.offer(editor);
    let mut has_dropped_dead_code = false;
    loop {
        let problem = Problem::new(editor, &cx.settings.validation, offer);
        let solution = match problem.solve(editor) {
            Ok(solution) => solution,
            Err(refusal) if has_dropped_dead_code => return Err(refusal),
            Err(_) => {
                has_dropped_dead_code = true;
                drop_unused(editor, cx)?;
                continue;
            }
        };
        let old_kinds = stage_kinds(editor);
        let old_model = memory_model(editor);
        if editor.version() != goal.version {
            cx.note(|| format!("changed the version from {} to {}", offer.input_version, goal.version));
            editor.set_version(goal.version);
        }
        let had_variable_pointers = editor.has_capability(Capability::VariablePointersStorageBuffer);
        declare(editor, cx, &problem, &solution);
        if stage_kinds(editor) != old_kinds {
            check_new_rules(editor, cx, "Shader or Kernel")?;
        } else if !had_variable_pointers && editor.has_capability(Capability::VariablePointersStorageBuffer) {
            check_new_rules(editor, cx, "VariablePointersStorageBuffer")?;
        }
        let witnesses = problem.witnesses(editor);
        // What instructions require depends on these, so a change takes another round.
        follow_capability(editor, cx);
        if stage_kinds(editor) == old_kinds && memory_model(editor) == old_model {
            cx.witnesses = Some(witnesses);
            warn_of_other_subgroups(editor, cx, offer.input_version);
            return Ok(());
        }
    }
}

fn stage_kinds(module: &Module) -> [bool; 2] {
    [Capability::Shader, Capability::Kernel].map(|each| module.has_capability(each))
}

/// Some capabilities bring rules of their own, which the input was not held to.
fn check_new_rules(editor: &mut Editor, cx: &Context, capability: &str) -> Result<(), Refusal> {
    let mut options = cx.settings.validation;
    options.relax |= cx.relaxed;
    editor.flush();
    let findings = spv_opt_validate::validate(editor, &options);
    let Some(mut error) = findings.into_iter().find(|finding| finding.is_error()) else { return Ok(()) };
    error.hint = Some(format!("this rule comes with {capability}, which another instruction needs"));
    Err(error.into())
}
