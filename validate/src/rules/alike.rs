//! When two types that are not the same may stand for each other.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Decorated, Type, TypeKind};

use crate::Relax;
use crate::check::Context;

/// Whether two types are the same but for the identity of their arrays and structs.
pub(super) fn match_logically(context: &Context, a: Type, b: Type) -> bool {
    let mut known = context.matches.take();
    let is_match = match_unless_seen(context, (a, b), &mut known, |_, _| true);
    context.matches.replace(if is_match { known } else { FxHashSet::default() });
    is_match
}

/// Whether two types match logically, and each pair of their arrays and structs `agrees`.
fn match_and_agree(context: &Context, a: Type, b: Type, agrees: impl Fn(Type, Type) -> bool) -> bool {
    match_unless_seen(context, (a, b), &mut FxHashSet::default(), agrees)
}

fn match_unless_seen(
    context: &Context,
    pair: (Type, Type),
    seen: &mut FxHashSet<(Type, Type)>,
    agrees: impl Fn(Type, Type) -> bool,
) -> bool {
    let mut pending = vec![pair];
    while let Some((a, b)) = pending.pop() {
        if a == b || !seen.insert((a, b)) {
            continue;
        }
        match (context.kind(a), context.kind(b)) {
            _ if !agrees(a, b) => return false,
            (TypeKind::Array { element, length }, TypeKind::Array { element: other, length: same })
                if length == same =>
            {
                pending.push((element, other));
            }
            (TypeKind::Struct, TypeKind::Struct) if context.constituent_count(a) == context.constituent_count(b) => {
                pending.extend(context.members(a).zip(context.members(b)));
            }
            _ => return false,
        }
    }
    true
}

impl Context<'_> {
    /// Whether a value of one type may stand where another is expected.
    #[inline]
    pub(crate) fn is_taken_for(&self, found: Type, expected: Type) -> bool {
        found == expected || self.relaxes(Relax::HLSL_TYPES) && are_one_type_in_hlsl(self, found, expected)
    }
}

/// Whether two types differ only in what HLSL does not state: storage classes, layouts and image formats.
#[cold]
fn are_one_type_in_hlsl(context: &Context, a: Type, b: Type) -> bool {
    let shape =
        |ty| context.image_type(ty).map(|it| (it.sampled_type, it.dim, it.arrayed, it.multisampled, it.sampled));
    let is_logical = |class| class != StorageClass::PhysicalStorageBuffer;
    match (context.kind(a), context.kind(b)) {
        (TypeKind::Image, TypeKind::Image) => shape(a) == shape(b),
        (TypeKind::Pointer { class, pointee }, TypeKind::Pointer { class: its_class, pointee: its_pointee }) => {
            let have_one_shape = shape(pointee).is_some() && shape(pointee) == shape(its_pointee);
            is_logical(class)
                && is_logical(its_class)
                && (have_one_shape || match_logically(context, pointee, its_pointee))
        }
        _ => match_logically(context, a, b),
    }
}

/// Whether `a` has every decoration of `b`.
fn has_decorations_of(context: &Context, a: Type, b: Type) -> bool {
    let all = |ty: Type| {
        let decorations = context.module.decorations(ty).chain(context.module.member_decorations(ty));
        decorations.map(|Decorated { member, kind, arguments, .. }| (member, kind, arguments))
    };
    let present: FxHashSet<_> = all(a).collect();
    all(b).all(|each| present.contains(&each))
}

/// Whether two structs match logically, and their offsets agree wherever both have one.
pub(super) fn are_laid_out_alike(context: &Context, a: Type, b: Type) -> bool {
    match_and_agree(context, a, b, |a, b| {
        let offsets = |ty| context.member_decorations(ty).filter(|each| each.kind == Decoration::Offset);
        let known: FxHashMap<_, _> = offsets(a).map(|each| (each.member, each.word())).collect();
        context.op(a) == Op::TypeStruct
            && offsets(b).all(|each| known.get(&each.member).is_none_or(|&offset| offset == each.word()))
    })
}

/// Whether a pointer matches a parameter logically, and has all the decorations of its type.
pub(super) fn point_alike(context: &Context, argument: Type, parameter: Type) -> bool {
    let agrees = |a, b| has_decorations_of(context, a, b);
    let pointees = context.pointee(argument).zip(context.pointee(parameter));
    agrees(argument, parameter) && pointees.is_some_and(|(a, b)| match_and_agree(context, a, b, agrees))
}
