//! The functions whose calls SPIRV-Cross [forwards](super::forwarding) like any operation.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::analysis::pointers::{is_read_only, root_of};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::{Call, Load, Store};
use spv_opt_ir::{Editor, Func, Inst, Module};

use super::forwarding::is_forwarded;
use crate::util::branches::is_control_flow;

/// The functions that write nothing but their own variables, with their other effects. They are found when first asked for.
#[derive(Default)]
pub(super) struct PureFunctions(OnceCell<FxHashMap<Func, Effects>>);

impl PureFunctions {
    /// None unless it calls such a function.
    pub(super) fn effects_of_call(&self, editor: &Editor, inst: Inst) -> Option<Effects> {
        let Call { callee, .. } = editor.view(inst)?;
        self.0.get_or_init(|| pure_functions(editor)).get(&callee).copied()
    }

    /// The effects of any instruction.
    pub(super) fn effects(&self, editor: &Editor, inst: Inst) -> Effects {
        self.effects_of_call(editor, inst).unwrap_or_else(|| Effects::of(editor, inst))
    }

    /// Whether any instruction may be written into those that use it.
    pub(super) fn is_forwarded(&self, editor: &Editor, inst: Inst) -> bool {
        is_forwarded(editor, inst) || self.effects_of_call(editor, inst).is_some()
    }
}

fn pure_functions(editor: &Editor) -> FxHashMap<Func, Effects> {
    let is_local = |root| editor.op(root) == Op::Variable && editor.block_of(root).is_some();
    let mut pure = FxHashMap::default();
    for &function in editor.call_graph().bottom_up() {
        let of_inst = |inst| match (editor.view(inst), editor.view(inst), editor.view(inst)) {
            (Some(Call { callee, .. }), ..) => pure.get(&callee).copied().unwrap_or(Effects::all()),
            (_, Some(Store { pointer, .. }), _) | (.., Some(Load { pointer, .. }))
                if is_local(root_of(editor, pointer)) =>
            {
                Effects::empty()
            }
            _ if is_control_flow(editor.op(inst)) || editor.is_debug_info(inst) => Effects::empty(),
            _ if reads_what_changes(editor, inst) => Effects::READS,
            _ => Effects::of(editor, inst) - Effects::READS,
        };
        let effects: Effects = editor.blocks(function).flat_map(|block| editor.insts(block)).map(of_inst).collect();
        if !effects.contains(Effects::WRITES) {
            pure.insert(function, effects);
        }
    }
    pure
}

/// The pointer of a load from memory that can change.
pub(super) fn changing_source(module: &Module, inst: Inst) -> Option<Inst> {
    let Load { pointer, .. } = module.view(inst)?;
    (!is_read_only(module, root_of(module, pointer))).then_some(pointer)
}

pub(super) fn reads_what_changes(module: &Module, inst: Inst) -> bool {
    module.op(inst) == Op::ImageRead || changing_source(module, inst).is_some()
}
