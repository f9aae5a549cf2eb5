//! Finds the pointer that a value was loaded from, for the instructions that need the original and were given a copy.

use spv_opt_ir::analysis::pointers::Path;
use spv_opt_ir::grammar::{Op, StorageClass};
use spv_opt_ir::view::{Extract, Load};
use spv_opt_ir::{Editor, Inst, Module, Position};

use super::web::{Web, is_choice};
use crate::util::values::{Insts, MAX_INDICES};

/// A value that is, or is a constituent of, what a load gave.
pub(super) struct Loaded {
    pointer: Inst,
    path: Path,
}

impl Loaded {
    /// None unless the load is from `class`.
    pub(super) fn of(module: &Module, mut value: Inst, class: StorageClass) -> Option<Loaded> {
        let mut path = Path::new();
        for _ in 0..MAX_INDICES {
            if let Some(Load { pointer, .. }) = module.view(value) {
                return (module.storage_class_of(pointer) == Some(class)).then_some(Loaded { pointer, path });
            } else if let Some(Extract { composite, indices, .. }) = module.view(value) {
                path.insert_many(0, indices.iter());
                value = composite;
            } else {
                value = module.ids(value).next().filter(|_| module.op(value) == Op::CopyObject)?;
            }
        }
        None
    }

    pub(super) fn address(self, editor: &mut Editor, at: Position) -> Inst {
        let indices: Insts = self.path.into_iter().map(|index| editor.u32_constant(index)).collect();
        if indices.is_empty() { self.pointer } else { editor.at(at).access_chain(self.pointer, &indices) }
    }
}

/// Whether a value is chosen among loads from `class`.
pub(super) fn is_chosen_among_loads(module: &Module, value: Inst, class: StorageClass) -> bool {
    let is_loaded = |&source: &Inst| module.op(source) == Op::Undef || Loaded::of(module, source, class).is_some();
    is_choice(module, value) && Web::behind(module, value).sources.iter().all(is_loaded)
}

/// The same choice among the pointers, for a value that [`is_chosen_among_loads`].
pub(super) fn chosen_address(editor: &mut Editor, value: Inst, class: StorageClass) -> Inst {
    let pointee = editor.type_of(value).expect("a choice is a value");
    let ty = editor.pointer_type(class, pointee);
    let addresses =
        Web::behind(editor, value).mirror(editor, ty, |editor, source| match Loaded::of(editor, source, class) {
            Some(loaded) => loaded.address(editor, Position::Before(source)),
            None => editor.undef(ty),
        });
    addresses[&value]
}
