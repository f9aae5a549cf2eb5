//! Some operands are valid while they are computed, and invalid once they are known: a negative index, a copy of no
//! bytes, a pointer that is undefined or chosen. Almost any pass can make one known, so the manager fixes them after each.

use spv_opt_ir::grammar::{AddressingModel, Capability, ExtSet, Op, StorageClass};
use spv_opt_ir::{Editor, Inst, Module, Operand, Position, Section};
use spv_opt_validate::requirements::accesses_variable_address;

use crate::{Context, Pass, Refusal};

/// No pipeline lists it. It shows in reports where it has work to do.
pub(crate) const FIX_KNOWN_OPERANDS: Pass =
    Pass::built_in("fix-known-operands", "Rewrites operands that became invalid by becoming known", fix_known_operands);

/// The instructions with such an operand, among those that the journal holds and their users.
fn suspects(editor: &Editor) -> Vec<Inst> {
    let mut suspects: Vec<Inst> = Vec::new();
    for inst in editor.written() {
        match editor.op(inst) {
            // Specialization changes the constant, not its users.
            Op::Constant => suspects.extend(editor.users(inst).filter(|&user| is_suspect(editor, user))),
            _ if is_suspect(editor, inst) => suspects.push(inst),
            _ => {}
        }
    }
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
        if editor.op(inst) == Op::CopyMemorySized {
            editor.erase(inst);
            continue;
        }
        for index in 0..editor.operands(inst).len() {
            if let Some(disguised) = editor.id_at(inst, index).and_then(|operand| disguise(editor, inst, operand)) {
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

#[inline(always)]
fn is_suspect(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::Load | Op::Store | Op::CopyMemory => module.ids(inst).any(|it| is_undefined_pointer(module, it)),
        Op::CopyMemorySized => module.id_at(inst, 2).and_then(|size| module.constant_bits(size)) == Some(0),
        Op::AccessChain
        | Op::InBoundsAccessChain
        | Op::PtrAccessChain
        | Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR
        | Op::UntypedPtrAccessChainKHR => {
            module.ids(inst).any(|it| is_negative(module, it))
                && module.storage_class_of(inst) != Some(StorageClass::PhysicalStorageBuffer)
        }
        _ => false,
    }
}

/// The same value in a form that `user` may take. An index counts as signed whatever its type.
fn disguise(editor: &mut Editor, user: Inst, operand: Inst) -> Option<Inst> {
    let ty = editor.type_of(operand)?;
    match editor.op(user) {
        Op::Load | Op::Store | Op::CopyMemory => {
            let is_chosen = editor.id_at(user, 0) == Some(operand)
                && forbids_chosen_addresses(editor)
                && accesses_variable_address(editor, user);
            (is_chosen || is_undefined_pointer(editor, operand))
                .then(|| editor.at(Position::Before(user)).copy_object(operand))
        }
        _ => {
            if !is_negative(editor, operand) {
                return None;
            }
            let width = editor.width(ty)?;
            let bits = editor.constant_bits(operand)?;
            let unsigned = editor.int_type(width, false);
            Some(editor.constant(unsigned, bits))
        }
    }
}
