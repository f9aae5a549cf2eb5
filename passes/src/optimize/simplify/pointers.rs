//! Access chains, copies and images.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, PtrAccessChain, SampledImage};
use spv_opt_ir::{Inst, Operand, Operands, Type};

use super::gvn::ValueFlags;
use super::{Change, Simplifier};
use crate::util::values::MAX_INDICES;

impl Simplifier<'_> {
    pub(super) fn access_chain(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let AccessChain { base, indices, .. } = self.editor.view(inst)?;
        if indices.is_empty() {
            return (self.editor.type_of(base) == Some(ty)).then_some(Change::Equals(base));
        }
        let is_joinable = self
            .editor
            .view::<AccessChain>(base)
            .is_some_and(|inner| inner.indices.len() + indices.len() <= MAX_INDICES);
        if !is_joinable || ValueFlags::of(self.editor, base).is_none() || !self.pays_to_join(base) {
            return self.bypass_sign_casts(inst);
        }
        let joined: Operands = self.editor.operands(base).iter().chain(indices.0).copied().collect();
        let op = if self.editor.op(base) == self.editor.op(inst) { self.editor.op(inst) } else { Op::AccessChain };
        self.editor.inherit_non_uniform(base, inst);
        self.rewrite(inst, op, &joined)
    }

    /// Whether the chain goes if each of its users repeats its indices, and that takes no more words.
    fn pays_to_join(&self, chain: Inst) -> bool {
        let max_users = self.editor.word_count(chain) / (self.editor.operands(chain).len() - 1).max(1);
        let mut users = self.editor.users(chain);
        users.by_ref().take(max_users).all(|user| self.editor.view::<AccessChain>(user).is_some())
            && users.next().is_none()
    }

    /// Element 0 is where the base points already.
    pub(super) fn pointer_chain(&mut self, inst: Inst) -> Option<Change> {
        let PtrAccessChain { base, element, indices, .. } = self.editor.view(inst)?;
        self.editor.constant_bits(element).filter(|&bits| bits == 0)?;
        let op = if self.editor.op(inst) == Op::PtrAccessChain { Op::AccessChain } else { Op::InBoundsAccessChain };
        let operands: Operands = [Operand::Id(base)].iter().chain(indices.0).copied().collect();
        self.rewrite(inst, op, &operands)
    }

    /// The copy of an `OpSampledImage` may be used in ways in which the original may not.
    pub(super) fn copy(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let editor = &*self.editor;
        let source = editor.id_at(inst, 0).filter(|&source| editor.type_of(source) == Some(ty))?;
        let may_take_source = |user: Inst| {
            editor.block_of(user) == editor.block_of(source)
                && (editor.op(user).class() == OpClass::Image || editor.op(user) == Op::CopyObject)
        };
        (editor.op(source) != Op::SampledImage || editor.users(inst).all(may_take_source))
            .then_some(Change::Equals(source))
    }

    pub(super) fn image(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let combined = self.editor.id_at(inst, 0)?;
        let SampledImage { image, .. } = self.editor.view(combined)?;
        let fits = self.editor.type_of(image) == Some(ty) && !self.editor.is_decorated(combined);
        fits.then_some(Change::Equals(image))
    }
}
