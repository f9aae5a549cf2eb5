//! Turns the image at a binding into a combined image sampler, which takes over the sampler at that binding.

use spv_opt_ir::analysis::pointers::{AccessKind, PointerPath, accesses};
use spv_opt_ir::grammar::{Dim, Op, StorageClass};
use spv_opt_ir::view::{Load, SampledImage};
use spv_opt_ir::{Editor, Inst, Module, Operands, Position, Section, Type, operands};

use crate::pass::Flags;
use crate::util::bindings::{Replacements, binding_of, replace_variables};
use crate::util::retype::erase_if_unused;
use crate::{Pass, Refusal};

const CODE: &str = "not-combined";

impl Pass {
    /// Turns the image at each of these pairs of a descriptor set and a binding into a combined image sampler. A sampler at
    /// the same binding goes, and must be used with that image alone.
    pub fn combine_samplers(bindings: impl IntoIterator<Item = (u32, u32)>) -> Pass {
        let bindings: Vec<(u32, u32)> = bindings.into_iter().collect();
        Pass::parameterized("combine-samplers", move |editor, _| {
            bindings.iter().try_for_each(|&binding| combine(editor, binding))
        })
        .with(Flags::REBINDS.union(Flags::DRIVEN_BY_USER))
    }
}

fn combine(editor: &mut Editor, binding: (u32, u32)) -> Result<(), Refusal> {
    let images = variables_at(editor, binding, Op::TypeImage);
    let samplers = variables_at(editor, binding, Op::TypeSampler);
    if let (None, Some(&sampler)) = (images.first(), samplers.first()) {
        return Err(Refusal::new(CODE, "no image shares the binding of this sampler").at(editor, sampler));
    }
    for image in images {
        combine_image(editor, image, &samplers)?;
    }
    for &sampler in &samplers {
        erase_unused_reads(editor, sampler);
        if let Some(user) = editor.users(sampler).find(|&user| editor.op(user) != Op::EntryPoint) {
            let message =
                "this sampler may serve another image than its own; if not, inline and optimize the module first";
            return Err(Refusal::new(CODE, message).at(editor, user));
        }
    }
    let removed: Replacements = samplers.into_iter().map(|sampler| (sampler, Vec::new())).collect();
    replace_variables(editor, &removed);
    Ok(())
}

/// The variables at a binding that hold one kind of type, or arrays of it.
fn variables_at(module: &Module, binding: (u32, u32), kind: Op) -> Vec<Inst> {
    let holds_kind =
        |variable| module.pointee_of(variable).is_some_and(|ty| module.op(module.without_arrays(ty)) == kind);
    let globals = module.section(Section::Globals);
    globals.filter(|&variable| binding_of(module, variable) == Some(binding) && holds_kind(variable)).collect()
}

fn combine_image(editor: &mut Editor, variable: Inst, samplers: &[Inst]) -> Result<(), Refusal> {
    let Some(image_type) = editor.pointee_of(variable).map(|held| editor.without_arrays(held)) else { return Ok(()) };
    if editor.image_type(image_type).is_some_and(|image| image.sampled == 2 || image.dim == Dim::SubpassData) {
        return Err(Refusal::new(CODE, "a storage image or an attachment takes no sampler").at(editor, variable));
    }
    let mut pointers = vec![variable];
    let mut loads = Vec::new();
    for access in accesses(editor, variable).filter(|access| editor.op(access.user) != Op::EntryPoint) {
        match access.kind {
            AccessKind::Derive => pointers.push(access.user),
            AccessKind::Load if editor.type_of(access.user) == Some(image_type) => loads.push(access.user),
            _ => {
                let message = "this use needs the image by itself; inline and optimize the module first";
                return Err(Refusal::new(CODE, message).at(editor, access.user));
            }
        }
    }

    let joins: Vec<(Inst, Inst)> = editor
        .insts_where(|op| op == Op::SampledImage)
        .into_iter()
        .filter_map(|join| Some((join, pointer_of_pair(editor, join, variable, samplers)?)))
        .collect();
    // A join may make a depth image of it, which the variable then has to declare for a translator to see.
    let joined_type = joins.first().and_then(|&(join, _)| editor.type_of(join));
    let is_only_joined = loads.iter().all(|&load| editor.users(load).all(|user| editor.type_of(user) == joined_type));
    let combined = match joined_type.filter(|_| is_only_joined) {
        Some(ty) => ty,
        None => editor.intern_type(Op::TypeSampledImage, operands![image_type]),
    };

    for pointer in pointers {
        retype_pointer(editor, pointer, combined);
    }
    for (join, pointer) in joins {
        editor.rewrite(join, Op::Load, operands![pointer]);
        editor.set_type(join, combined);
        let extractions: Vec<Inst> = editor.users(join).filter(|&user| editor.op(user) == Op::Image).collect();
        extractions.into_iter().for_each(|extraction| set_image_type(editor, extraction, combined));
    }
    for load in loads {
        if editor.is_used(load) {
            let whole = editor.copy(load, Position::Before(load), |id| id);
            editor.set_type(whole, combined);
            editor.rewrite(load, Op::Image, operands![whole]);
            set_image_type(editor, load, combined);
        } else {
            editor.erase(load);
        }
    }
    Ok(())
}

/// The pointer to the image of an `OpSampledImage`, if that joins the variable to the same element of one of the samplers.
fn pointer_of_pair(module: &Module, join: Inst, variable: Inst, samplers: &[Inst]) -> Option<Inst> {
    let SampledImage { image, sampler, .. } = module.view(join)?;
    let pointer = loaded_from(module, image)?;
    let image = PointerPath::of(module, pointer);
    let sampler = PointerPath::of(module, loaded_from(module, sampler)?);
    let is_same =
        |(&a, &b): (&Inst, &Inst)| a == b || module.constant_u32(a).is_some_and(|a| module.constant_u32(b) == Some(a));
    let is_same_element =
        image.indices.len() == sampler.indices.len() && image.indices.iter().zip(&sampler.indices).all(is_same);
    (image.root == variable && samplers.contains(&sampler.root) && is_same_element).then_some(pointer)
}

/// Looks through copies of the value.
fn loaded_from(module: &Module, value: Inst) -> Option<Inst> {
    module.view(PointerPath::of(module, value).root).map(|load: Load| load.pointer)
}

fn retype_pointer(editor: &mut Editor, pointer: Inst, combined: Type) {
    let arrays: Vec<Type> = std::iter::successors(editor.pointee_of(pointer), |&ty| editor.element_type(ty)).collect();
    let pointee = arrays.iter().rev().skip(1).fold(combined, |element, &array| {
        let mut operands = Operands::from_slice(editor.operands(array));
        operands[0] = element.into();
        editor.intern_type(editor.op(array), &operands)
    });
    let ty = editor.pointer_type(StorageClass::UniformConstant, pointee);
    editor.set_type(pointer, ty);
}

fn set_image_type(editor: &mut Editor, extraction: Inst, combined: Type) {
    if let Some(image) = editor.id_at(combined, 0) {
        editor.set_type(extraction, Type(image));
    }
}

/// Erases the access chains, loads and copies from a variable that nothing else uses.
fn erase_unused_reads(editor: &mut Editor, variable: Inst) {
    let mut reads = vec![variable];
    let mut next = 0;
    while let Some(&read) = reads.get(next) {
        let is_read = |&user: &Inst| {
            matches!(editor.op(user), Op::AccessChain | Op::InBoundsAccessChain | Op::Load | Op::CopyObject)
        };
        reads.extend(editor.users(read).filter(is_read));
        next += 1;
    }
    reads[1..].iter().rev().for_each(|&read| erase_if_unused(editor, read));
}
