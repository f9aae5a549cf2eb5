//! A struct or array that is loaded for one of its parts is a copy too. That part is loaded alone.

use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Extract, Load};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, Type};

use crate::util::values::{Insts, MAX_INDICES};

/// Makes a load whose only user is an extract load less.
pub(super) fn narrow(editor: &mut Editor, info: &ModuleInfo, load: Inst) -> Option<()> {
    let mut ty = editor.type_of(load).filter(|&ty| is_aggregate(editor, ty))?;
    let Load { pointer, memory_operands, .. } = editor.view(load)?;
    let extract = editor.only_user(load)?;
    let path: Vec<u32> = editor.view::<Extract>(extract)?.indices.iter().collect();
    let is_plain = memory_operands.is_empty()
        && editor.pointee_of(pointer) == Some(ty)
        && editor.storage_class_of(pointer) != Some(StorageClass::Function)
        && !editor.is_physical_pointer(editor.type_of(pointer)?)
        && !editor.is_decorated(load)
        && !info.is_volatile_or_coherent(editor, pointer);
    let may_stay_apart = editor.block_of(load) == editor.block_of(extract) || editor.has_first_class_type(extract);
    if !is_plain || !may_stay_apart || path.len() > MAX_INDICES {
        return None;
    }

    // It stops at a matrix, which naga transposes only if it is loaded by itself.
    let mut indices = Insts::new();
    while let Some(&index) = path.get(indices.len()).filter(|_| is_aggregate(editor, ty)) {
        ty = editor.constituent_type(ty, index)?;
        indices.push(editor.u32_constant(index));
    }
    let chain = editor.at(Position::Before(load)).access_chain(pointer, &indices);
    editor.inherit_non_uniform(pointer, chain);
    let part = editor.at(Position::Before(load)).load(chain);
    match &path[indices.len()..] {
        [] => {
            editor.inherit_precision(extract, part);
            editor.replace(extract, part);
        }
        rest => {
            let operands: Operands = [part.into()].into_iter().chain(rest.iter().copied().map(Operand::Word)).collect();
            editor.set_operands(extract, &operands);
        }
    }
    editor.erase(load);
    Some(())
}

fn is_aggregate(module: &Module, ty: Type) -> bool {
    matches!(module.op(ty), Op::TypeStruct | Op::TypeArray)
}
