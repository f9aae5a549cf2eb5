//! Some operands are valid while they are computed, and invalid once they are known: a negative index, a copy of no
//! bytes, a pointer that is undefined or chosen, a kernel's memory order, a count of mesh outputs. Almost any pass can
//! make one known, so the manager fixes them after each.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Operand, Position, Section, Type};
use spv_opt_validate::requirements::accesses_variable_address;
use spv_opt_validate::{excess_of_mesh_outputs, has_forbidden_scope_or_semantics};

use super::resources::is_buffer;
use crate::{Context, Pass, Refusal};

/// No pipeline lists it. It shows in reports where it has work to do.
pub(crate) const FIX_KNOWN_OPERANDS: Pass =
    Pass::built_in("fix-known-operands", "Rewrites operands that became invalid by becoming known", fix_known_operands);

/// The instructions with such an operand, among those that the journal holds and their users.
fn suspects(editor: &Editor) -> Vec<Inst> {
    let mut suspects: Vec<Inst> = Vec::new();
    editor.written().for_each(|inst| match editor.op(inst) {
        // Specialization changes the constant, not its users.
        Op::Constant => suspects.extend(editor.users(inst).filter(|&user| is_suspect(editor, user))),
        _ if is_suspect(editor, inst) => suspects.push(inst),
        _ => {}
    });
    if forbids_chosen_addresses(editor) {
        let around = editor.written().flat_map(|inst| editor.users(inst).chain([inst]));
        suspects.extend(around.filter(|&inst| accesses_variable_address(editor, inst)));
    }
    suspects.sort_unstable();
    suspects.dedup();
    suspects
}

pub(crate) fn need_fixing(editor: &Editor) -> bool {
    !suspects(editor).is_empty()
}

fn fix_known_operands(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for inst in suspects(editor) {
        if copies_nothing(editor, inst) {
            editor.erase(inst);
            continue;
        }
        for index in 0..editor.operands(inst).len() {
            if let Some(disguised) = disguise(editor, inst, index) {
                editor.set_operand(inst, index, disguised);
            }
        }
    }
    Ok(())
}

/// A non-semantic instruction between functions may name a value within one, and does not keep it alive.
pub(crate) fn drop_orphans(editor: &mut Editor) {
    let is_orphan =
        |module: &Module, inst| module.is_non_semantic(inst) && module.ids(inst).any(|it| module.is_erased(it));
    if editor.section(Section::Imports).any(|import| editor.ext_set(import).is_some_and(ExtSet::is_non_semantic)) {
        editor.erase_where(Section::Functions, is_orphan);
    }
}

fn is_negative(module: &Module, value: Inst) -> bool {
    // A signed literal is sign-extended to whole words, so its last word rules out nearly every index.
    module.op(value) == Op::Constant
        && matches!(module.operands(value), [.., Operand::Word(high)] if high.cast_signed() < 0)
        && module.constant_int(value).is_some_and(|value| value < 0)
}

/// Under `Logical` addressing, a physical pointer that is loaded or chosen counts as a variable pointer.
fn forbids_chosen_addresses(module: &Module) -> bool {
    module.has_capability(Capability::PhysicalStorageBufferAddresses)
        && !module.has_capability(Capability::VariablePointersStorageBuffer)
        && module.models().is_some_and(|models| models.addressing == AddressingModel::Logical)
}

fn is_undefined_pointer(module: &Module, value: Inst) -> bool {
    module.op(value) == Op::Undef && module.storage_class_of(value).is_some()
}

fn copies_nothing(module: &Module, inst: Inst) -> bool {
    module.op(inst) == Op::CopyMemorySized
        && module.id_at(inst, 2).and_then(|size| module.constant_bits(size)) == Some(0)
}

/// The index of a chain's constant element, if that leads from one block to another.
fn step_over_block(module: &Module, chain: Inst) -> Option<usize> {
    let (base, index) = match module.op(chain) {
        Op::PtrAccessChain => (module.pointee_of(module.id_at(chain, 0)?)?, 1),
        Op::UntypedPtrAccessChainKHR => (Type(module.id_at(chain, 0)?), 2),
        _ => return None,
    };
    (is_buffer(module, base) && module.constant_bits(module.id_at(chain, index)?)? != 0).then_some(index)
}

#[inline(always)]
fn is_suspect(editor: &Editor, inst: Inst) -> bool {
    match editor.op(inst) {
        Op::Load | Op::Store | Op::CopyMemory => editor.ids(inst).any(|it| is_undefined_pointer(editor, it)),
        Op::CopyMemorySized => copies_nothing(editor, inst) || editor.ids(inst).any(|it| is_negative(editor, it)),
        Op::AccessChain
        | Op::InBoundsAccessChain
        | Op::PtrAccessChain
        | Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR
        | Op::UntypedPtrAccessChainKHR => {
            editor.ids(inst).any(|it| is_negative(editor, it))
                && editor.storage_class_of(inst) != Some(StorageClass::PhysicalStorageBuffer)
                || step_over_block(editor, inst).is_some()
        }
        Op::SetMeshOutputsEXT => excess_of_mesh_outputs(editor, &editor.entry_point_info(), inst).is_some(),
        // A shader's are constants from the start.
        op if op.has_scope() && !editor.has_capability(Capability::Shader) => {
            has_forbidden_scope_or_semantics(editor, inst)
        }
        _ => false,
    }
}

fn is_scope_or_semantics(module: &Module, user: Inst, index: usize) -> bool {
    let spec = module.fields(user).find(|field| field.index == index).and_then(|field| field.spec);
    spec.is_some_and(|spec| matches!(spec.kind, OperandKind::IdScope | OperandKind::IdMemorySemantics))
}

/// The value of an operand in a form that `user` may take, if it needs one.
fn disguise(editor: &mut Editor, user: Inst, index: usize) -> Option<Inst> {
    let operand = editor.id_at(user, index)?;
    let ty = editor.type_of(operand)?;
    let needs_copy = match editor.op(user) {
        Op::Load | Op::Store | Op::CopyMemory => {
            let is_chosen = index == 0 && forbids_chosen_addresses(editor) && accesses_variable_address(editor, user);
            is_chosen || is_undefined_pointer(editor, operand)
        }
        Op::SetMeshOutputsEXT => editor.is_constant(operand),
        op if op.has_scope() => editor.is_constant(operand) && is_scope_or_semantics(editor, user, index),
        _ if step_over_block(editor, user) == Some(index) => true,
        // An index counts as signed whatever its type, and a size as unsigned.
        _ if is_negative(editor, operand) => {
            let bits = editor.constant_bits(operand)?;
            let unsigned = editor.int_type(editor.width(ty)?, false);
            return Some(editor.constant(unsigned, bits));
        }
        _ => false,
    };
    needs_copy.then(|| editor.at(Position::Before(user)).copy_object(operand))
}
