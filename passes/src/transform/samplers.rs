//! Splits each combined image sampler into an image and a sampler at the same binding.
//!
//! Every value whose type leads to a sampled image, through pointers and arrays, gets two *halves*. They are joined
//! by an `OpSampledImage` right before each instruction that samples.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::SampledImage;
use spv_opt_ir::{Editor, Inst, InstMap, Operand, Operands, Position, Section, Type, TypeKind, operands};

use crate::util::bindings::replace_variables;
use crate::util::retype::{erase_if_unused, update_signature};
use crate::{Context, Pass, Refusal};

pub(super) const SPLIT_SAMPLERS: Pass =
    Pass::built_in("split-samplers", "Splits each combined image sampler into an image and a sampler", split_samplers);

const SUFFIXES: [&str; 2] = ["_image", "_sampler"];

/// For each type and value that is split, its image and its sampler.
type Halves = InstMap<Option<[Inst; 2]>>;

fn split_samplers(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let mut halves = Halves::new(editor);
    let known = editor.handle_bound();
    let types = split_types(editor, &mut halves);
    let is_combined = |inst: Inst| editor.type_of(inst).is_some_and(|ty| halves[ty].is_some());
    let values: Vec<Inst> = editor.all_insts().filter(|&inst| is_combined(inst)).collect();
    if values.iter().any(|&value| editor.op(value) != Op::SampledImage) {
        for &value in &values {
            halves[value] = Some(split_value(editor, &halves, value).ok_or_else(|| unsupported(editor, value))?);
        }
        let mut seen = FxHashSet::default();
        let users = values.iter().flat_map(|&value| editor.users(value));
        for user in users.filter(|&user| halves[user].is_none() && seen.insert(user)).collect::<Vec<Inst>>() {
            update_user(editor, &halves, user)?;
        }
        values.iter().rev().for_each(|&value| retire(editor, &halves, value));
        let variables = values.iter().filter(|&&value| editor.op(value) == Op::Variable);
        let replacements = variables.filter_map(|&variable| Some((variable, halves[variable]?.into()))).collect();
        replace_variables(editor, &replacements);
    }
    let made = types.iter().rev().flat_map(|&ty| halves[ty]).flatten().filter(|ty| ty.index() >= known);
    types.iter().rev().copied().chain(made).for_each(|ty| erase_if_unused(editor, ty));
    Ok(())
}

fn unsupported(editor: &Editor, inst: Inst) -> Refusal {
    let message =
        format!("a combined image sampler cannot be split across {}; optimize the module first", editor.op(inst));
    Refusal::new("combined-sampler", message).at(editor, inst)
}

fn split_types(editor: &mut Editor, halves: &mut Halves) -> Vec<Inst> {
    let mut types: Vec<Inst> = editor.section(Section::Globals).collect();
    types.retain(|&ty| {
        halves[ty] = match editor.kind(Type(ty)) {
            // A texel buffer has no sampler.
            TypeKind::SampledImage { image }
                if editor.image_type(image).is_some_and(|image| image.dim != Dim::Buffer) =>
            {
                Some([image.0, editor.intern(Op::TypeSampler, None, &[])])
            }
            TypeKind::Array { element: inner, .. }
            | TypeKind::RuntimeArray { element: inner }
            | TypeKind::Pointer { pointee: inner, .. } => halves[inner].map(|_| {
                [0, 1].map(|half| editor.intern(editor.op(ty), None, &half_of_operands(editor, halves, ty, half)))
            }),
            _ => None,
        };
        halves[ty].is_some()
    });
    types
}

fn half_of_operands(editor: &Editor, halves: &Halves, inst: Inst, half: usize) -> Operands {
    let half_of = |&operand: &Operand| operand.id().and_then(|id| halves[id]).map_or(operand, |both| both[half].into());
    editor.operands(inst).iter().map(half_of).collect()
}

fn split_value(editor: &mut Editor, halves: &Halves, value: Inst) -> Option<[Inst; 2]> {
    let op = editor.op(value);
    let types = halves[editor.type_of(value)?]?;
    match op {
        Op::SampledImage => return editor.view(value).map(|SampledImage { image, sampler, .. }| [image, sampler]),
        Op::Variable if editor.storage_class_of(value) == Some(StorageClass::UniformConstant) => {}
        Op::FunctionParameter | Op::Undef => {}
        Op::AccessChain | Op::InBoundsAccessChain | Op::Load | Op::CopyObject | Op::CompositeExtract => {
            halves[editor.id_at(value, 0)?]?;
        }
        _ => return None,
    }
    Some([0, 1].map(|half| {
        let new = editor.value(
            Position::Before(value),
            op,
            Type(types[half]),
            &half_of_operands(editor, halves, value, half),
        );
        editor.copy_decorations(value, new);
        if let Some(name) = editor.name(value) {
            editor.set_name(new, &(name + SUFFIXES[half]));
        }
        new
    }))
}

fn update_user(editor: &mut Editor, halves: &Halves, user: Inst) -> Result<(), Refusal> {
    match editor.op(user) {
        Op::EntryPoint => {}
        Op::FunctionCall => {
            let arguments = editor.ids(user).flat_map(|each| halves[each].map_or(vec![each], Vec::from));
            editor.set_operands(user, &arguments.map(Operand::Id).collect::<Operands>());
        }
        Op::Image => {
            let Some([image, _]) = editor.ids(user).find_map(|source| halves[source]) else {
                return Err(unsupported(editor, user));
            };
            editor.rewrite(user, Op::CopyObject, operands![image]);
        }
        // Extensions, whose opcodes follow those of the core, also sample in instructions of other classes.
        op if op.class() == OpClass::Image || op > Op::PtrDiff => {
            for (index, value) in editor.operands(user).to_vec().into_iter().enumerate() {
                let Some((value, [image, sampler])) = value.id().and_then(|value| Some((value, halves[value]?))) else {
                    continue;
                };
                if editor.op(value) != Op::SampledImage {
                    let ty = editor.type_of(value).filter(|&ty| editor.op(ty) == Op::TypeSampledImage);
                    let ty = ty.ok_or_else(|| unsupported(editor, user))?;
                    let joined = editor.at(Position::Before(user)).typed(ty).sampled_image(image, sampler);
                    editor.copy_decorations(value, joined);
                    editor.set_operand(user, index, joined);
                }
            }
        }
        _ => return Err(unsupported(editor, user)),
    }
    Ok(())
}

/// Erases a value whose users are gone, and those of its halves that nothing came to use.
fn retire(editor: &mut Editor, halves: &Halves, value: Inst) {
    let Some(both) = halves[value] else { return };
    match (editor.op(value), editor.function_of(value)) {
        (Op::SampledImage, _) => erase_if_unused(editor, value),
        // It is still listed by the entry points.
        (Op::Variable, _) => {}
        (Op::FunctionParameter, Some(function)) => {
            editor.erase(value);
            update_signature(editor, function);
        }
        _ => {
            editor.erase(value);
            for half in both {
                erase_if_unused(editor, half);
            }
        }
    }
}
