//! The physical pointers that SPIRV-Cross leaves undeclared, besides those that [leave their scope](super::scopes)
//! or are made in a [step](super::steps).

use spv_opt_ir::grammar::{Op, StorageClass};
use spv_opt_ir::{Editor, Func, Inst, Module};

use crate::util::phis::demote_phi;
use crate::util::values::Insts;

pub(super) fn is_address(module: &Module, value: Inst) -> bool {
    module.storage_class_of(value) == Some(StorageClass::PhysicalStorageBuffer)
}

/// A variable can do without the undefined value that a phi needs.
pub(super) fn demote_undefined(editor: &mut Editor, function: Func) {
    let may_be_undefined =
        |&phi: &Inst| is_address(editor, phi) && editor.ids(phi).any(|it| editor.op(it) == Op::Undef);
    let phis = editor.blocks(function).flat_map(|block| editor.phis(block));
    phis.filter(may_be_undefined).collect::<Insts>().into_iter().for_each(|phi| demote_phi(editor, phi));
}
