//! Makes a module declare exactly what it needs.
//!
//! Each instruction yields clauses from the requirements table: "any one of these capabilities, extensions or
//! versions". One walk gathers the distinct clauses; the rest works on those few and on bit sets. Starting from what
//! the module declares, the solver adds an alternative for each unmet clause, and then drops, in a fixed order,
//! whatever all clauses hold without. A second run therefore changes nothing.

mod clauses;
mod goal;
mod offer;
mod solve;
mod spare;

use std::fmt::Display;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Position, Section, encode_string, operands};
use spv_opt_validate::Witnesses;
use spv_opt_validate::requirements::{Requirement, Strength, of_capability};

pub(crate) use self::goal::Goal;
use self::offer::Offer;
pub(crate) use self::solve::Problem;
use self::solve::Solution;
use crate::{Context, Refusal};

/// Drops each capability and extension that nothing needs. It adds none, except for one that a dropped one implied.
pub(crate) fn trim_requirements(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let version = editor.version();
    let offer = Goal { version, ..Goal::of(editor, cx) }.offer(editor).without_denials();
    if let Some(problem) = Problem::of_trimming(editor, &cx.settings.validation, offer) {
        declare(editor, cx, &problem, &problem.trim_only());
        cx.witnesses = Some(problem.witnesses(editor));
    }
    Ok(())
}

/// Declares what a transform has made the module need, unless a legalizer is yet to run. It drops nothing.
pub(crate) fn add_requirements(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    add(editor, cx, None, Strength::Enforced)
}

/// The same for some new instructions and their decorations, with what Vulkan asks for and spirv-val overlooks.
pub(crate) fn add_requirements_of(editor: &mut Editor, cx: &mut Context, insts: &[Inst]) -> Result<(), Refusal> {
    let decorations = insts.iter().flat_map(|&inst| editor.decorations(inst)).map(|each| each.inst);
    let insts: Vec<Inst> = insts.iter().copied().chain(decorations).collect();
    if insts.is_empty() { Ok(()) } else { add(editor, cx, Some(&insts), Strength::Overlooked) }
}

fn add(editor: &mut Editor, cx: &mut Context, only: Option<&[Inst]>, strength: Strength) -> Result<(), Refusal> {
    if !cx.will_legalize {
        editor.flush();
        let offer = Goal { version: editor.version(), ..Goal::of(editor, cx) }.offer(editor);
        let problem = Problem::within(editor, only, &cx.settings.validation, offer).adding_only(strength);
        let solution = problem.with_pinned(problem.solve(editor)?);
        declare(editor, cx, &problem, &solution);
    }
    Ok(())
}

/// Writes a solution into the module. Declarations that stay keep their order.
pub(crate) fn declare(editor: &mut Editor, cx: &mut Context, problem: &Problem, solution: &Solution) {
    let Solution { mut capabilities, mut extensions } = *solution;
    editor.erase_where(Section::Capabilities, |module, inst| {
        let declared = module.declared_capability(inst).filter(|_| module.op(inst) == Op::Capability);
        let Some(capability) = declared.filter(|capability| capability.info().is_some()) else { return false };
        let stays = capabilities.contains(capability);
        capabilities.remove(capability);
        if !solution.capabilities.contains(capability) {
            cx.note(|| format!("removed {capability}: nothing needs it"));
        }
        !stays
    });
    editor.erase_where(Section::Extensions, |module, inst| {
        let Some(extension) = module.declared_extension(inst).filter(|_| module.op(inst) == Op::Extension) else {
            return false;
        };
        let stays = extensions.contains(extension);
        extensions.remove(extension);
        if !solution.extensions.contains(extension) {
            cx.note(|| format!("removed {extension}: nothing needs it in SPIR-V {}", module.version()));
        }
        !stays
    });
    // What is declared under a condition is not declared again without one.
    for inst in editor.section(Section::Capabilities).chain(editor.section(Section::Extensions)) {
        if let Some(capability) = editor.declared_capability(inst) {
            capabilities.remove(capability);
        } else if let Some(extension) = editor.declared_extension(inst) {
            extensions.remove(extension);
        }
    }
    // spirv-val wants the capability for conditions to stand before their first use.
    let conditional = editor.section(Section::Capabilities).find(|&inst| editor.op(inst) != Op::Capability);
    let at = conditional.map_or(Position::EndOfSection(Section::Capabilities), Position::Before);
    for capability in capabilities.iter() {
        problem.explain(cx, editor, solution, capability, |each| each.capabilities.contains(&capability));
        editor.insert(at, Op::Capability, None, operands![capability]);
    }
    for extension in extensions.iter() {
        problem.explain(cx, editor, solution, extension, |each| each.extensions.contains(&extension));
        editor.insert(
            Position::EndOfSection(Section::Extensions),
            Op::Extension,
            None,
            &encode_string(extension.name()),
        );
    }
    if solution.capabilities.contains(Capability::ImageBasic) {
        put_image_basic_first(editor, problem.offer);
    }
    editor.flush();
}

/// spirv-val wants `ImageBasic` to stand before the capabilities that it enables.
fn put_image_basic_first(editor: &mut Editor, offer: Offer) {
    let declared =
        || editor.section(Section::Capabilities).filter_map(|inst| Some((inst, editor.declared_capability(inst)?)));
    let needs_it =
        |capability| of_capability(capability, offer.target).any(|each| each.capabilities == [Capability::ImageBasic]);
    let first = declared().find(|&(_, capability)| capability == Capability::ImageBasic || needs_it(capability));
    let image_basic = declared().find(|&(_, capability)| capability == Capability::ImageBasic);
    if let (Some((first, _)), Some((image_basic, _))) = (first, image_basic) {
        editor.move_to(image_basic, Position::Before(first));
    }
}

impl Problem {
    /// For a problem of the whole module, once its solution is declared. The module must be a shader or a kernel as before.
    pub(crate) fn witnesses(&self, module: &Module) -> Witnesses {
        Witnesses { at: module.now(), insts: self.clauses.iter().map(|clause| clause.inst).collect() }
    }

    /// Names the capability or instruction with the most pressing requirement for what was added.
    fn explain(
        &self,
        cx: &mut Context,
        module: &Module,
        solution: &Solution,
        added: impl Display,
        names_it: impl Fn(&Requirement) -> bool,
    ) {
        if !cx.settings.verbose {
            return;
        }
        let capability =
            solution.capabilities.iter().find(|&each| self.offer.obligations(each).any(|each| names_it(&each)));
        let clause = self
            .clauses
            .iter()
            .filter(|clause| names_it(&clause.needed))
            .min_by_key(|clause| (clause.needed.strength == Strength::Possible, solve::choices(&clause.needed)));
        match (capability, clause) {
            (Some(capability), _) => cx.note(|| format!("added {added}: the capability {capability}")),
            (None, Some(clause)) => cx.report(module, format_args!("added {added}"), clause.inst),
            (None, None) => cx.note(|| format!("added {added}: a removed capability implied it")),
        }
    }
}
