//! Makes a module declare exactly what it needs.
//!
//! Each instruction yields clauses from the requirements table: "any one of these capabilities, extensions or
//! versions". One walk gathers the distinct clauses; the rest works on those few and on bit sets. Starting from what
//! the module declares, the solver adds an alternative for each unmet clause, and then drops, in a fixed order,
//! whatever all clauses hold without. A second run therefore changes nothing.

mod offer;
mod solve;

use std::fmt::Display;

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Position, Section, encode_string, operands};
use spv_opt_validate::Options;
use spv_opt_validate::requirements::{Declared, Requirement, Requirements, Strength, of_capability};

use self::offer::Offer;
use self::solve::{Problem, Solution};
use super::{Goal, memory_model, subgroups};
use crate::{Context, Refusal};

/// A requirement, with the first instruction that has it.
#[derive(Clone, Copy)]
struct Clause {
    needed: Requirement,
    inst: Inst,
}

/// The distinct requirements of a module, except those that `given` meets.
fn gather(module: &Module, options: &Options, given: &Declared) -> Vec<Clause> {
    let requirements = Requirements::new(module, options);
    let (mut clauses, mut seen) = (Vec::new(), FxHashSet::default());
    let mut ask = |inst| {
        requirements.of(module, inst, &mut |needed| {
            if !needed.is_met(given) && seen.insert(needed) {
                clauses.push(Clause { needed, inst });
            }
        });
    };
    // To spirv-val a name is a use, but as a cause it tells the least.
    let others = Section::ALL.iter().filter(|&&section| section != Section::Names);
    for outer in others.chain([&Section::Names]).flat_map(|&section| module.section(section)) {
        if !matches!(module.op(outer), Op::Capability | Op::Extension) {
            ask(outer);
        }
        // Two loops are quicker than a walk over `descendants`.
        for child in module.children(outer) {
            ask(child);
            module.children(child).for_each(&mut ask);
        }
    }
    clauses
}

/// Drops each capability and extension that nothing needs. It adds none, except for one that a dropped one implied.
pub(crate) fn trim_requirements(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let is_lone_shader = editor
        .section(Section::Capabilities)
        .all(|inst| matches!(editor.declared_capability(inst), Some(Capability::Shader)))
        && editor.section(Section::Extensions).next().is_none();
    if !is_lone_shader {
        let version = editor.version();
        let offer = Goal { version, ..Goal::of(editor, cx) }.offer(editor).without_denials();
        let problem = Problem::new(editor, &cx.settings.validation, offer);
        let solution = problem.trim_only();
        declare(editor, cx, &problem, &solution);
    }
    Ok(())
}

/// Declares what a transform has made the module need, unless a legalizer is yet to run. It drops nothing.
pub(crate) fn add_requirements(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if !cx.will_legalize {
        editor.flush();
        let offer = Goal { version: editor.version(), ..Goal::of(editor, cx) }.offer(editor);
        let problem = Problem::new(editor, &cx.settings.validation, offer).adding_only();
        let solution = problem.with_pinned(problem.solve(editor)?);
        declare(editor, cx, &problem, &solution);
    }
    Ok(())
}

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
                super::drop_unused(editor, cx)?;
                continue;
            }
        };
        let stage_kinds =
            |module: &Module| [Capability::Shader, Capability::Kernel].map(|each| module.has_capability(each));
        let (old_kinds, old_models) = (stage_kinds(editor), editor.models().map(|models| models.memory));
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
        // What instructions require depends on these, so a change takes another round.
        memory_model::follow_capability(editor, cx)?;
        if (old_kinds, old_models) == (stage_kinds(editor), editor.models().map(|models| models.memory)) {
            subgroups::warn_of_other_subgroups(editor, cx, offer.input_version);
            return Ok(());
        }
    }
}

/// Some capabilities bring rules of their own, which the input was not held to.
fn check_new_rules(editor: &mut Editor, cx: &Context, capability: &str) -> Result<(), Refusal> {
    let mut options = cx.settings.validation;
    options.relax |= cx.relaxed;
    editor.flush();
    let findings = spv_opt_validate::validate(editor, &options);
    findings.into_iter().find(|finding| finding.is_error()).map_or(Ok(()), |mut error| {
        error.hint = Some(format!("this rule comes with {capability}, which another instruction needs"));
        Err(error.into())
    })
}

impl Goal {
    fn offer(&self, module: &Module) -> Offer {
        let Goal { target, version, denied_capabilities, denied_extensions } = *self;
        let is_shader = module.models().is_none_or(|models| models.memory != MemoryModel::OpenCL);
        let other_kind = if is_shader { Capability::Kernel } else { Capability::Shader };
        let foreign_kind = Some(other_kind).filter(|&kind| !module.has_capability(kind));
        let input_version = module.version();
        Offer { target, version, input_version, denied_capabilities, denied_extensions, is_shader, foreign_kind }
    }

    /// Whether the output may declare a capability.
    pub(super) fn offers(&self, module: &Module, capability: Capability) -> bool {
        self.offer(module).has_capability(capability)
    }
}

/// Writes a solution into the module. Declarations that stay keep their order.
fn declare(editor: &mut Editor, cx: &mut Context, problem: &Problem, solution: &Solution) {
    let (mut capabilities, mut extensions) = (solution.capabilities, solution.extensions);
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
            (None, Some(clause)) => super::report(cx, module, format_args!("added {added}"), clause.inst),
            (None, None) => cx.note(|| format!("added {added}: a removed capability implied it")),
        }
    }
}

/// What the module itself is, which holds whatever else is dropped.
fn kinds(module: &Module, explicit: &CapabilitySet) -> CapabilitySet {
    let is_kernel = module.models().is_some_and(|models| models.memory == MemoryModel::OpenCL);
    let own = if is_kernel { Capability::Kernel } else { Capability::Shader };
    let is_kind = |&each: &Capability| explicit.contains(each) || each == own && module.has_capability(own);
    [Capability::Shader, Capability::Kernel].into_iter().filter(is_kind).collect()
}
