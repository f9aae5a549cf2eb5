//! Phis that have no choice to make, and phis of aggregates that are only taken apart.

use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Phi;
use spv_opt_ir::{Inst, Position, Type};

use super::composites::{Found, is_only_taken_apart, trace_constituent};
use super::{Change, Simplifier, State};
use crate::util::aggregates::is_struct_or_array;

/// The most entries of a phi that is split.
const MAX_SPLIT: usize = 16;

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

    /// A phi of one constituent, in the place of an extract from a phi whose aggregates were all just put together.
    pub(super) fn phi_of_constituents(&mut self, phi: Inst, path: &[u32], ty: Type) -> Option<Inst> {
        let editor = &mut *self.editor;
        let is_aggregate = editor.type_of(phi).is_some_and(|whole| is_struct_or_array(editor, whole));
        let is_small = editor.view(phi).is_some_and(|phi: Phi| phi.entry(MAX_SPLIT).is_none());
        if !is_aggregate || !is_small || !editor.is_first_class(ty) || !is_only_taken_apart(editor, phi) {
            return None;
        }
        let constituent = |(value, from)| match trace_constituent(editor, value, path.into()) {
            Found::Constituent(constituent, rest) => rest.is_empty().then_some((Some(constituent), from)),
            Found::Undefined => Some((None, from)),
        };
        let incoming: Vec<_> = editor.view::<Phi>(phi)?.incoming().map(constituent).collect::<Option<_>>()?;
        let incoming: Vec<_> =
            incoming.into_iter().map(|(value, from)| (value.unwrap_or_else(|| editor.undef(ty)), from)).collect();
        Some(editor.at(Position::Before(phi)).phi(ty, incoming))
    }
}
