//! HLSL front ends pass a part of a variable where SPIR-V wants a whole one.

use spv_opt_ir::analysis::pointers::{Alias, PointerPath, alias, root_of};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Call};
use spv_opt_ir::{Editor, Inst, Module, Position};

use crate::{Context, Pass, Refusal};

pub(crate) const COPY_ARGUMENTS: Pass =
    Pass::built_in("copy-arguments", "Passes a variable where a call passed an access chain", copy_arguments);

/// Such a pointer is harmless until something goes through it, which the copy would.
fn is_out_of_range(module: &Module, pointer: Inst) -> bool {
    PointerPath::of(module, pointer).steps(module).any(|(composite, index)| {
        let index = module.constant_u32(index).unwrap_or(0);
        module.constituent_count(composite).is_some_and(|count| index >= count)
    })
}

/// Unlike `alias`, this also takes parameters to be distinct, as SPIR-V does unless they are `Aliased`.
fn may_overlap(module: &Module, a: Inst, b: Inst) -> bool {
    let is_own_memory = |root| {
        matches!(module.op(root), Op::Variable | Op::FunctionParameter)
            && !module.has_decoration(root, Decoration::Aliased)
    };
    let [our_root, their_root] = [a, b].map(|pointer| root_of(module, pointer));
    match our_root == their_root {
        true => alias(module, a, b) != Alias::No,
        false => !is_own_memory(our_root) || !is_own_memory(their_root),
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
        let Some(Call { arguments, .. }) = editor.view(call) else { continue };
        let Some(function) = editor.function_of(call) else { continue };
        let is_local =
            |&(argument, _): &(Inst, usize)| editor.storage_class_of(argument) == Some(StorageClass::Function);
        let pointers: Vec<(Inst, usize)> = arguments.iter().zip(1..).filter(is_local).collect();
        for &(pointer, operand) in &pointers {
            if editor.view::<AccessChain>(pointer).is_none() || is_out_of_range(editor, pointer) {
                continue;
            }
            let Some(ty) = editor.type_of(pointer) else { continue };
            let Some(pointee) = editor.pointee(ty) else { continue };
            if pointers
                .iter()
                .any(|&(other, its_operand)| its_operand != operand && may_overlap(editor, pointer, other))
            {
                cx.warn("aliased-argument", "an access chain stays an argument, since another argument may overlap it");
                continue;
            }
            let copy = editor.add_local(function, pointee);
            editor.set_type(copy, ty);
            copy_memory(editor, Position::Before(call), copy, pointer);
            editor.set_operand(call, operand, copy);
            copy_memory(editor, Position::After(call), pointer, copy);
        }
    }
    Ok(())
}

fn copy_memory(editor: &mut Editor, at: Position, target: Inst, source: Inst) {
    let mut builder = editor.at(at);
    let value = builder.load(source);
    builder.store(target, value);
}
