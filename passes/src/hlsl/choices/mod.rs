//! Resolves the phis and selects of resources that optimizing has left.
//!
//! The choice is made between integers instead, and each use builds its resource anew from the variable. Elements of one
//! array differ only in their index. Where the variables differ, the use is repeated for each, under a switch.

mod origins;
mod tags;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Store;
use spv_opt_ir::{Editor, Func, Inst, Module, Position};
use spv_opt_validate::Client;

use self::origins::{MAX_DERIVATIONS, is_derivation};
use self::tags::{Alternative, Choice};
use super::web::{Web, is_choice};
use crate::util::declarations::{Goal, add_requirements_of};
use crate::util::dispatch::Cases;
use crate::util::gradients::make_gradients_explicit;
use crate::util::pointer_types::fix_pointer_types;
use crate::util::repair::localize_opaque_values;
use crate::util::resources::is_resource;
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const RESOLVE_CHOICES: Pass = Pass::built_in(
    "resolve-choices",
    "Turns a run-time choice of a resource into an index, or repeats its uses under a switch",
    resolve_choices,
);

fn resolve_choices(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    // An index that may differ between invocations has to be marked, which not every target can do.
    let merges_elements =
        cx.target().client() != Client::OpenGl && Goal::of(editor, cx).offers(editor, Capability::ShaderNonUniform);
    let mut made = Insts::new();
    for function in cx.edited_functions(editor) {
        let is_stuck = |&inst: &Inst| is_choice(editor, inst) && is_resource(editor, inst);
        let stuck: Vec<Inst> = editor.descendants(function).filter(is_stuck).collect();
        if stuck.is_empty() {
            continue;
        }
        let choices = describe_webs(editor, function, &stuck, merges_elements);
        Resolver { choices: &choices, made: &mut made }.run(editor, function);
        fix_pointer_types(editor, function);
        localize_opaque_values(editor, function);
    }
    made.retain(|&mut inst| !editor.is_erased(inst));
    add_requirements_of(editor, cx, &made)
}

/// The choices that something other than a choice uses.
fn describe_webs(
    editor: &mut Editor,
    function: Func,
    stuck: &[Inst],
    merges_elements: bool,
) -> FxHashMap<Inst, Choice> {
    let positions: FxHashMap<Inst, usize> = stuck.iter().copied().zip(0..).collect();
    let mut choices = FxHashMap::default();
    let mut done = FxHashSet::default();
    for &choice in stuck {
        if done.contains(&choice) {
            continue;
        }
        let web = Web::around(editor, choice);
        done.extend(web.choices.iter().copied());
        let mut wanted = web.choices.clone();
        wanted.retain(|&choice| editor.users(choice).any(|user| !is_choice(editor, user)));
        wanted.sort_by_key(|choice| positions.get(choice));
        choices.extend(tags::describe(editor, function, &web, &wanted, merges_elements));
    }
    choices
}

struct Resolver<'a> {
    choices: &'a FxHashMap<Inst, Choice>,
    /// The new instructions that may need a capability.
    made: &'a mut Insts,
}

impl Resolver<'_> {
    fn run(&mut self, editor: &mut Editor, function: Func) {
        let mut pending: Vec<Inst> = editor.descendants(function).filter(|&inst| consumes(editor, inst)).collect();
        // From the last, so that splitting a block moves only what stands between two uses.
        while let Some(consumer) = pending.pop() {
            if let Some(choice) = self.choice_behind(editor, consumer, 0) {
                // A version may take a second choice, as of a sampler beside that of the image.
                pending.extend(self.resolve(editor, consumer, choice));
            }
        }
    }

    /// A choice that an operand is, or is derived from.
    fn choice_behind(&self, module: &Module, inst: Inst, depth: u32) -> Option<Inst> {
        module.ids(inst).find_map(|operand| match self.choices.get(&operand) {
            Some(choice) => (!choice.alternatives.is_empty()).then_some(operand),
            None if depth < MAX_DERIVATIONS && is_derivation(module, operand) => {
                self.choice_behind(module, operand, depth + 1)
            }
            None => None,
        })
    }

    /// Returns the versions that replace the consumer.
    fn resolve(&mut self, editor: &mut Editor, consumer: Inst, chosen: Inst) -> Insts {
        let Choice { tag, is_uniform, ref alternatives } = self.choices[&chosen];
        let is_convergent =
            Effects::of(editor, consumer) & (Effects::CONVERGENT | Effects::WRITES) == Effects::CONVERGENT;
        let can_branch =
            alternatives.len() == 1 || is_uniform || !is_convergent || make_gradients_explicit(editor, consumer);
        let literals: Vec<u64> = alternatives.iter().map(|alternative| alternative.tag.into()).collect();
        let cases = Cases { selector: tag, literals: &literals };

        let mut versions = Insts::new();
        let mut make = |editor: &mut Editor, at: Position, index: usize| {
            let resource = build(editor, at, &alternatives[index], self.made);
            let version = substitute(editor, at, consumer, (chosen, resource), 0);
            versions.push(version);
            version
        };
        let has_result = editor.is_used(consumer);
        if alternatives.len() == 1 && !has_result {
            make(editor, Position::Before(consumer), 0);
            editor.erase(consumer);
        } else if alternatives.len() == 1 || !can_branch || is_derivation(editor, consumer) {
            cases.speculate(editor, consumer, make);
        } else if !has_result || editor.has_first_class_type(consumer) || is_resource(editor, consumer) {
            cases.dispatch(editor, consumer, make);
        }
        versions
    }
}

/// Whether an instruction needs to know which resource it has. A derivation leaves that to its users, unless it enters
/// another choice. A store to a variable waits for `ssa`.
fn consumes(module: &Module, inst: Inst) -> bool {
    if is_derivation(module, inst) {
        return module.users(inst).any(|user| is_choice(module, user));
    }
    let stores_resource = module.view(inst).is_some_and(|store: Store| is_resource(module, store.object));
    let packs_resource = matches!(module.op(inst), Op::CompositeConstruct | Op::CompositeInsert | Op::ReturnValue);
    !is_choice(module, inst) && !stores_resource && !packs_resource && !module.is_debug_info(inst)
}

fn build(editor: &mut Editor, at: Position, alternative: &Alternative, made: &mut Insts) -> Inst {
    let first = made.len();
    let resource = alternative.origin.build(editor, at, &mut alternative.indices.iter().copied(), made);
    if alternative.is_non_uniform {
        made[first..].iter().for_each(|&derived| editor.decorate(derived, Decoration::NonUniform, &[]));
    }
    resource.id().expect("a resource is no literal")
}

/// Copies an instruction and the derivations of its operands, with `new` in the place of `old`.
fn substitute(editor: &mut Editor, at: Position, inst: Inst, (old, new): (Inst, Inst), depth: u32) -> Inst {
    let mut copies = FxHashMap::from_iter([(old, new)]);
    for operand in editor.ids(inst).collect::<Insts>() {
        if depth < MAX_DERIVATIONS && is_derivation(editor, operand) {
            copies.insert(operand, substitute(editor, at, operand, (old, new), depth + 1));
        }
    }
    editor.copy(inst, at, |id| copies.get(&id).copied().unwrap_or(id))
}
