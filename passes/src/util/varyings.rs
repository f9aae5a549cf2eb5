//! Shortens an input or output to the constituents that the shader uses.

use spv_opt_ir::analysis::interface::Varying;
use spv_opt_ir::analysis::pointers::{AccessKind, PointerPath, accesses, index_in_range};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Variable;
use spv_opt_ir::{Editor, Inst, Module, Operands, Position, Type, operands};

use super::retype::erase_if_unused;

/// Drops the unused members or elements at the end of a struct or array. The first always stays.
pub(crate) fn drop_unused_tail(editor: &mut Editor, varying: &Varying) {
    let Some(Usage { length, pointers }) = Usage::of(editor, varying) else { return };
    if Some(length) >= editor.constituent_count(varying.ty) {
        return;
    }
    let shorter = shorten(editor, varying.ty, length);
    let mut unused = Vec::new();
    for pointer in pointers {
        let Some((old, pointee)) = editor.type_of(pointer).zip(editor.pointee_of(pointer)) else { continue };
        let new_pointee = if pointee == varying.ty { shorter } else { with_element(editor, pointee, shorter) };
        let new = editor.pointer_type(varying.class, new_pointee);
        editor.set_type(pointer, new);
        unused.extend([old, pointee]);
    }
    unused.into_iter().chain([varying.ty]).for_each(|ty| erase_if_unused(editor, ty));
}

struct Usage {
    /// How many constituents lie up to the last that is used.
    length: u32,
    /// The variable, and the pointers that have not picked a constituent yet.
    pointers: Vec<Inst>,
}

impl Usage {
    /// None if any constituent may be used.
    fn of(module: &Module, varying: &Varying) -> Option<Usage> {
        let Variable { initializer: None, .. } = module.view(varying.variable)? else { return None };
        let depth = usize::from(varying.is_per_vertex);
        let mut usage = Usage { length: 1, pointers: vec![varying.variable] };
        for access in accesses(module, varying.variable).filter(|access| module.op(access.user) != Op::EntryPoint) {
            let derives = access.kind == AccessKind::Derive;
            let path = PointerPath::of(module, if derives { access.user } else { access.pointer });
            match path.indices.get(depth) {
                _ if path.root != varying.variable => return None,
                Some(&index) => usage.length = usage.length.max(index_in_range(module, varying.ty, index)? + 1),
                None if derives => usage.pointers.push(access.user),
                None => return None,
            }
        }
        Some(usage)
    }
}

/// The array of as many vertices, with another element.
fn with_element(editor: &mut Editor, array: Type, element: Type) -> Type {
    let mut operands = Operands::from_slice(editor.operands(array));
    operands[0] = element.into();
    editor.intern_type(editor.op(array), &operands)
}

fn shorten(editor: &mut Editor, ty: Type, length: u32) -> Type {
    if let Some(element) = editor.element_type(ty) {
        let length = editor.u32_constant(length);
        return editor.intern_type(Op::TypeArray, operands![element, length]);
    }
    let members = Operands::from_slice(&editor.operands(ty)[..length as usize]);
    let shorter = editor.insert(Position::After(ty.0), Op::TypeStruct, None, &members);
    editor.copy_decorations(ty.0, shorter);
    if let Some(name) = editor.name(ty) {
        editor.set_name(shorter, &name);
    }
    let annotations: Vec<Inst> = editor.member_weak_uses(ty).map(|weak| weak.user).collect();
    for annotation in annotations.into_iter().rev() {
        if editor.word_at(annotation, 1).is_some_and(|member| member < length) {
            editor.copy(annotation, Position::After(annotation), |id| if id == ty.0 { shorter } else { id });
        }
    }
    Type(shorter)
}
