//! Replaces a choice between resources by choices between integers: a tag that says which origin was chosen, and the
//! indices of each origin.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::Uniformity;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Func, Inst, Module, Position};

use super::origins::{HoleType, Origin, Tracer};
use crate::hlsl::web::{Web, is_choice, options};
use crate::util::values::Insts;

/// What a phi or select of resources may be.
pub(super) struct Choice {
    pub tag: Inst,
    /// Whether all invocations have the same tag.
    pub is_uniform: bool,
    pub alternatives: Vec<Alternative>,
}

pub(super) struct Alternative {
    pub tag: u32,
    pub origin: Rc<Origin>,
    /// The values for the holes of the origin.
    pub indices: Insts,
    /// Whether those may differ between invocations.
    pub is_non_uniform: bool,
}

/// The sources of a web that have one origin.
struct Group {
    origin: Rc<Origin>,
    /// What each source has in the holes.
    holes: FxHashMap<Inst, Vec<(Inst, HoleType)>>,
    is_non_uniform: bool,
}

/// One hole of an origin, across a web.
enum Index {
    Constant(Inst),
    /// Its value at each choice, and whether all sources agree on a value that is computed once.
    Carried(FxHashMap<Inst, Inst>, bool),
}

/// Groups the sources by origin, and gives each source the number of its group. An unset source is in none.
fn group(module: &Module, web: &Web, merges_elements: bool) -> Option<(Vec<Group>, FxHashMap<Inst, u32>)> {
    let mut groups = Vec::new();
    let mut numbers = FxHashMap::default();
    let mut tags = FxHashMap::default();
    for &source in web.sources.iter().filter(|&&source| !is_unset(module, source)) {
        let mut tracer = Tracer::new(module, merges_elements);
        let origin = Rc::new(tracer.origin(source, 0)?);
        let tag = *numbers.entry(origin.clone()).or_insert_with(|| {
            groups.push(Group { origin, holes: FxHashMap::default(), is_non_uniform: false });
            groups.len() - 1
        });
        groups[tag].holes.insert(source, tracer.holes);
        groups[tag].is_non_uniform |= tracer.is_non_uniform;
        tags.insert(source, tag as u32);
    }
    Some((groups, tags))
}

/// Whether a source is undefined, or was read through a pointer that is.
fn is_unset(module: &Module, source: Inst) -> bool {
    let derived_from = |&value: &Inst| module.ids(value).next().filter(|_| super::is_derivation(module, value));
    let mut chain = std::iter::successors(Some(source), derived_from).take(super::MAX_DERIVATIONS as usize);
    chain.any(|value| matches!(module.op(value), Op::Undef | Op::ConstantNull))
}

/// Describes each of `wanted`, which are choices of `web` in the order of the code. Gives nothing if a source is not
/// reached from a variable.
pub(super) fn describe(
    editor: &mut Editor,
    function: Func,
    web: &Web,
    wanted: &[Inst],
    merges_elements: bool,
) -> Vec<(Inst, Choice)> {
    let Some((groups, tag_of)) = group(editor, web, merges_elements) else { return Vec::new() };
    let uint = editor.int_type(32, false);
    let tags =
        web.mirror(editor, uint, |editor, source| editor.u32_constant(tag_of.get(&source).copied().unwrap_or(0)));
    let indices: Vec<Vec<Index>> = groups.iter().map(|group| carry_indices(editor, function, web, group)).collect();

    let (info, cfg, dominators) = (editor.info(), editor.cfg(function), editor.dominators(function));
    let uniformity = Uniformity { module: editor, info: &info, cfg: &cfg, dominators: &dominators };
    let mut reaching = FxHashMap::default();
    let mut choices = Vec::new();
    for &choice in wanted {
        let is_uniform = uniformity.is_uniform(tags[&choice]);
        let alternative = |&tag: &u32| {
            let (group, indices) = (&groups[tag as usize], &indices[tag as usize]);
            let value = |index: &Index| match index {
                Index::Constant(constant) => *constant,
                Index::Carried(values, _) => values[&choice],
            };
            let is_chosen = indices.iter().any(|index| matches!(index, Index::Carried(_, false)));
            let is_non_uniform = group.is_non_uniform || is_chosen && !is_uniform;
            Alternative {
                tag,
                origin: group.origin.clone(),
                indices: indices.iter().map(value).collect(),
                is_non_uniform,
            }
        };
        let possible = possible_tags(editor, choice, &tag_of, &reaching);
        let alternatives = possible.iter().map(alternative).collect();
        choices.push((choice, Choice { tag: tags[&choice], is_uniform, alternatives }));
        reaching.insert(choice, possible);
    }
    choices
}

/// The tags of the sources that reach a choice, in order. `known` has those of some earlier choices.
fn possible_tags(
    module: &Module,
    choice: Inst,
    tag_of: &FxHashMap<Inst, u32>,
    known: &FxHashMap<Inst, Vec<u32>>,
) -> Vec<u32> {
    let mut tags = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending = vec![choice];
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match known.get(&value) {
            Some(known) => tags.extend(known),
            None if is_choice(module, value) => pending.extend(options(module, value)),
            None => tags.extend(tag_of.get(&value)),
        }
    }
    tags.sort_unstable();
    tags.dedup();
    tags
}

/// Where another origin is chosen, an index is zero.
fn carry_indices(editor: &mut Editor, function: Func, web: &Web, group: &Group) -> Vec<Index> {
    let Some(first) = web.sources.iter().find_map(|source| group.holes.get(source)) else { return Vec::new() };
    let carry = |(position, &(value, hole)): (usize, &(Inst, HoleType))| {
        let is_same = |other| {
            other == value || editor.constant_bits(other).is_some_and(|it| editor.constant_bits(value) == Some(it))
        };
        let all_agree = group.holes.values().all(|holes| is_same(holes[position].0));
        if all_agree && editor.function_of(value).is_none() {
            return Index::Constant(value);
        }
        let is_computed_once = all_agree && !lies_in_loop(editor, function, value);
        let ty = match hole {
            HoleType::Index => editor.int_type(32, false),
            HoleType::Other(ty) => ty,
        };
        let values = web.mirror(editor, ty, |editor, source| match group.holes.get(&source) {
            Some(holes) if editor.type_of(holes[position].0) == Some(ty) => holes[position].0,
            Some(holes) => editor.at(Position::Before(source)).bitcast(ty, holes[position].0),
            None => editor.intern(Op::ConstantNull, Some(ty), &[]),
        });
        Index::Carried(values, is_computed_once)
    };
    first.iter().enumerate().map(carry).collect()
}

fn lies_in_loop(editor: &Editor, function: Func, value: Inst) -> bool {
    let node = editor.block_of(value).and_then(|block| editor.cfg(function).node(editor, block));
    node.is_some_and(|node| editor.loops(function).innermost(node).is_some())
}
