//! Phis that have no choice to make.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Inst, Type};

use super::{Change, Simplifier, State};

impl Simplifier<'_> {
    pub(super) fn phi(&mut self, phi: Inst, ty: Type) -> Option<Change> {
        let mut only = None;
        let mut is_partly_undefined = false;
        for (value, from) in self.editor.view::<Phi>(phi)?.incoming() {
            let is_taken = self
                .cfg
                .node(self.editor, from)
                .is_some_and(|from| self.cfg.is_reachable(from) && self.states[from] != State::Dead);
            if self.editor.op(value) == Op::Undef {
                is_partly_undefined |= is_taken;
            } else if is_taken && value != phi && *only.get_or_insert(value) != value {
                return None;
            }
        }
        match only {
            // No driver has a zero for a resource. Unless it comes along every edge, it need not dominate the phi.
            Some(value) if is_partly_undefined && self.editor.is_resource(ty) => {
                self.is_available(value, self.dominators.idom(self.here)?).then_some(value)
            }
            Some(value) if is_partly_undefined => self.editor.is_zero(value).then_some(value),
            Some(value) => Some(value),
            None => self.editor.is_first_class(ty).then(|| self.editor.undef(ty)),
        }
        .map(Change::Equals)
    }
}
