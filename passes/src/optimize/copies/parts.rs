//! A struct or array that is loaded for one of its parts is a copy too. That part is loaded alone.

use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::layout::Layouts;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Extract, Load};
use spv_opt_ir::{Editor, Inst, Operand, Operands, Position, Section, Type};

use crate::util::aggregates::is_struct_or_array;
use crate::util::values::{Insts, MAX_INDICES};

pub(super) fn narrow_loads(editor: &mut Editor) {
    let aggregates = editor.section(Section::Globals).filter(|&ty| is_struct_or_array(editor, Type(ty)));
    let mut loads: Vec<Inst> =
        aggregates.flat_map(|ty| editor.users(ty)).filter(|&it| editor.op(it) == Op::Load).collect();
    loads.sort_unstable();
    let (info, layouts) = (editor.info(), editor.layouts());
    for load in loads {
        narrow(editor, &info, &layouts, load);
    }
}

/// Makes a load that only extracts use load less. Several parts are loaded apart only for a row-major matrix among
/// them, which naga transposes only if it is loaded by itself.
fn narrow(editor: &mut Editor, info: &ModuleInfo, layouts: &Layouts, load: Inst) -> Option<()> {
    let ty = editor.type_of(load)?;
    let Load { pointer, memory_operands, .. } = editor.view(load)?;
    let is_plain = memory_operands.is_empty()
        && editor.pointee_of(pointer) == Some(ty)
        && editor.storage_class_of(pointer) != Some(StorageClass::Function)
        && !editor.is_physical_pointer(editor.type_of(pointer)?)
        && !editor.is_decorated(load)
        && !info.is_volatile_or_coherent(editor, pointer);
    if !is_plain {
        return None;
    }
    let parts: Vec<Part> =
        editor.users(load).map(|user| Part::of(editor, layouts, load, user)).collect::<Option<_>>()?;
    if parts.len() != 1 && !parts.iter().any(|part| part.is_row_major) {
        return None;
    }
    for part in parts {
        part.load_alone(editor, load, pointer);
    }
    editor.erase(load);
    Some(())
}

/// What an extract takes from a loaded aggregate.
struct Part {
    extract: Inst,
    path: Vec<u32>,
    /// How many of the indices go into structs and arrays. A vector or matrix is loaded whole.
    depth: usize,
    is_row_major: bool,
}

impl Part {
    fn of(editor: &Editor, layouts: &Layouts, load: Inst, extract: Inst) -> Option<Part> {
        let path: Vec<u32> = editor.view::<Extract>(extract)?.indices.iter().collect();
        let may_stay_apart = editor.block_of(load) == editor.block_of(extract) || editor.has_first_class_type(extract);
        if !may_stay_apart || path.len() > MAX_INDICES {
            return None;
        }
        let (mut ty, mut depth, mut is_row_major) = (editor.type_of(load)?, 0, false);
        while let Some(&index) = path.get(depth).filter(|_| is_struct_or_array(editor, ty)) {
            if editor.op(ty) == Op::TypeStruct {
                is_row_major = layouts.members(editor, ty).get(index as usize)?.matrix.is_row_major();
            }
            ty = editor.constituent_type(ty, index)?;
            depth += 1;
        }
        Some(Part { extract, path, depth, is_row_major })
    }

    fn load_alone(self, editor: &mut Editor, whole: Inst, pointer: Inst) {
        let (outer, inner) = self.path.split_at(self.depth);
        let indices: Insts = outer.iter().map(|&index| editor.u32_constant(index)).collect();
        let chain = editor.at(Position::Before(whole)).access_chain(pointer, &indices);
        editor.inherit_non_uniform(pointer, chain);
        let part = editor.at(Position::Before(whole)).load(chain);
        if inner.is_empty() {
            editor.inherit_precision(self.extract, part);
            editor.replace(self.extract, part);
        } else {
            let operands: Operands =
                [part.into()].into_iter().chain(inner.iter().copied().map(Operand::Word)).collect();
            editor.set_operands(self.extract, &operands);
        }
    }
}
