//! Mends two things that HLSL front ends pass where SPIR-V wants something else.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Call, Extract, Load};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, operands};

use crate::util::retype::erase_if_unused;
use crate::{Context, Pass, Refusal};

pub(crate) const COPY_ARGUMENTS: Pass =
    Pass::built_in("copy-arguments", "Passes a variable where a call passed an access chain", copy_arguments);

pub(crate) const FIX_INTERPOLANTS: Pass = Pass::built_in(
    "fix-interpolants",
    "Gives InterpolateAt* the pointer where it was given a loaded value",
    fix_interpolants,
);

/// Where a pointer leads.
struct Path {
    /// The first pointer that is no access chain.
    root: Inst,
    /// None for an index that is not constant.
    indices: Vec<Option<u32>>,
}

impl Path {
    fn of(module: &Module, mut pointer: Inst) -> Path {
        let mut backwards = Vec::new();
        while let Some(AccessChain { base, indices, .. }) = module.view(pointer)
            && module.comes_before(base, pointer)
        {
            backwards.extend(indices.iter().rev().map(|index| module.constant_u32(index)));
            pointer = base;
        }
        backwards.reverse();
        Path { root: pointer, indices: backwards }
    }

    /// Whether the root is memory of its own. A copy or a choice of pointers may lead anywhere.
    fn has_own_root(&self, module: &Module) -> bool {
        matches!(module.op(self.root), Op::Variable | Op::FunctionParameter)
            && !module.has_decoration(self.root, Decoration::Aliased)
    }

    /// Such a pointer is harmless until something goes through it, which the copy would.
    fn is_out_of_range(&self, module: &Module) -> bool {
        let step = |ty, index: &Option<u32>| {
            let index = index.unwrap_or(0);
            module
                .constituent_type(ty, index)
                .filter(|_| module.constituent_count(ty).is_none_or(|count| index < count))
        };
        module.pointee_of(self.root).is_some_and(|ty| self.indices.iter().try_fold(ty, step).is_none())
    }

    fn may_overlap(&self, module: &Module, other: &Path) -> bool {
        match self.root == other.root {
            true => self.indices.iter().zip(&other.indices).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b)),
            false => !self.has_own_root(module) || !other.has_own_root(module),
        }
    }
}

/// Copies the part into a new variable before the call, and back after it. That is the same unless the callee can
/// also reach the part through another argument.
fn copy_arguments(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    // With addresses any pointer is a legal argument, and the callee may step from the part to its neighbours.
    if editor.has_capability(Capability::Addresses) {
        return Ok(());
    }
    for call in editor.insts_where(|op| op == Op::FunctionCall) {
        let (Some(Call { arguments, .. }), Some(function)) = (editor.view(call), editor.function_of(call)) else {
            continue;
        };
        let is_local =
            |&(argument, _): &(Inst, usize)| editor.storage_class_of(argument) == Some(StorageClass::Function);
        let pointers: Vec<_> = arguments
            .iter()
            .zip(1..)
            .filter(is_local)
            .map(|(pointer, index)| (pointer, index, Path::of(editor, pointer)))
            .collect();
        for &(pointer, index, ref path) in &pointers {
            let (Some(ty), Some(pointee)) = (editor.type_of(pointer), editor.pointee_of(pointer)) else { continue };
            if path.root == pointer || path.is_out_of_range(editor) {
                continue;
            }
            if pointers.iter().any(|(_, other, its_path)| *other != index && path.may_overlap(editor, its_path)) {
                cx.warn("aliased-argument", "an access chain stays an argument, since another argument may overlap it");
                continue;
            }
            let copy = editor.add_local(function, pointee);
            editor.set_type(copy, ty);
            let before = editor.value(Position::Before(call), Op::Load, pointee, operands![pointer]);
            editor.insert(Position::Before(call), Op::Store, None, operands![copy, before]);
            editor.set_operand(call, index, copy);
            let after = editor.value(Position::After(call), Op::Load, pointee, operands![copy]);
            editor.insert(Position::After(after), Op::Store, None, operands![pointer, after]);
        }
    }
    Ok(())
}

fn fix_interpolants(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for inst in editor.insts_where(|op| op == Op::ExtInst) {
        let Some((
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset,
            &[Operand::Id(value), ..],
        )) = editor.glsl(inst)
        else {
            continue;
        };
        // A pointer to a local copy of an input becomes a value, which optimizing traces back to the input.
        if let (Some(StorageClass::Function | StorageClass::Private), Some(ty)) =
            (editor.storage_class_of(value), editor.pointee_of(value))
        {
            let loaded = editor.value(Position::Before(inst), Op::Load, ty, operands![value]);
            editor.set_operand(inst, 2, loaded);
            continue;
        }
        let (whole, indices) = match editor.view(value) {
            Some(Extract { composite, indices, .. }) => (composite, indices.iter().collect()),
            None => (value, Vec::new()),
        };
        let (Some(Load { mut pointer, .. }), Some(ty)) = (editor.view(whole), editor.type_of(value)) else { continue };
        if editor.storage_class_of(pointer) != Some(StorageClass::Input) {
            continue;
        }
        if !indices.is_empty() {
            let indices = indices.into_iter().map(|index| editor.u32_constant(index));
            let chain: Operands = [pointer].into_iter().chain(indices).map(Operand::Id).collect();
            let ty = editor.pointer_type(StorageClass::Input, ty);
            pointer = editor.value(Position::Before(inst), Op::AccessChain, ty, &chain);
        }
        editor.set_operand(inst, 2, pointer);
        [value, whole].into_iter().for_each(|each| erase_if_unused(editor, each));
    }
    Ok(())
}
