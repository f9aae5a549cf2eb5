//! Keeps inlined code within the limit on nested control flow.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Func, Inst, InstMap};
use spv_opt_validate::Limits;

use crate::limits::{Depths, may_nest_too_deep};

pub(super) struct Nesting {
    /// For a call, the constructs around the place of its callee's body. For a function, those around its deepest
    /// block. Empty if the module is too small to reach the limit.
    depths: InstMap<u32>,
    limit: u32,
}

impl Nesting {
    /// Inlining goes from the roots down, so a callee is still as it is now when its body is taken.
    pub(super) fn new(editor: &Editor, limits: &Limits) -> Nesting {
        let mut nesting = Nesting { depths: InstMap::default(), limit: limits.control_flow_nesting_depth };
        if may_nest_too_deep(editor, limits) {
            editor.functions().for_each(|function| nesting.measure(editor, function));
        }
        nesting
    }

    fn measure(&mut self, editor: &Editor, function: Func) {
        let cfg = editor.cfg(function);
        let depths = Depths::of_function(editor, function);
        self.depths[function] = depths.deepest();
        for node in cfg.nodes() {
            let block = cfg.block(node);
            // A call in a loop's header moves into the loop.
            let depth = depths.of(node) + u32::from(editor.loop_merge(block).is_some());
            for call in editor.insts(block).filter(|&inst| editor.op(inst) == Op::FunctionCall) {
                self.depths[call] = depth;
            }
        }
    }

    pub(super) fn allows(&self, call: Inst, callee: Func) -> bool {
        self.depths[callee] == 0 || self.depths[call] + self.depths[callee] <= self.limit
    }

    /// Inlining `call` has made `copy` of the call `original` in its callee.
    pub(super) fn follow(&mut self, call: Inst, original: Inst, copy: Inst) {
        let depth = self.depths[call] + self.depths[original];
        if depth > 0 {
            self.depths[copy] = depth;
        }
    }
}
