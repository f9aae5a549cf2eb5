//! Keeps every global after those that it or its decorations use, so that no pass has to think about their order.

use super::{Editor, Position};
use crate::grammar::Op;
use crate::{Inst, InstMap, Section, Type};

impl Editor {
    /// The globals that have to stand before `inst`.
    fn prerequisites(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        let op = self.op(inst);
        let may_come_later = move |def: Inst| match op {
            Op::TypeForwardPointer => true,
            Op::ExtInstWithForwardRefsKHR => self.is_non_semantic(def) && self.result_id(def).is_some(),
            Op::ExtInst => !self.is_non_semantic(inst) && self.is_debug_info(def) && self.result_id(def).is_some(),
            _ => op.is_type() && self.is_forward_declared(Type(def)),
        };
        let decorations = self.decorations(inst).chain(self.member_decorations(Type(inst)));
        let arguments = decorations.flat_map(|decorated| decorated.arguments).filter_map(|argument| argument.id());
        let used = self.type_of(inst).map(Inst::from).into_iter().chain(self.ids(inst)).chain(arguments);
        used.filter(move |&def| {
            self.section_of(def) == Some(Section::Globals) && !self.is_erased(def) && !may_come_later(def)
        })
    }

    pub(super) fn has_displaced_globals(&self) -> bool {
        let is_early = |inst: Inst| match self.as_decoration(inst).and(self.id_at(inst, 0)) {
            Some(target) => self.ids(inst).any(|argument| self.comes_before(target, argument)),
            None => self.prerequisites(inst).any(|def| self.comes_before(inst, def)),
        };
        self.journal.displaced.iter().any(|&inst| !self.is_erased(inst) && is_early(inst))
    }

    /// Moves each global that comes too late to just before its first user. The others keep their order.
    pub(super) fn sort_globals(&mut self) {
        let mut is_seen = InstMap::<bool>::new(self);
        let mut stack = Vec::new();
        for anchor in self.section(Section::Globals).collect::<Vec<_>>() {
            stack.push((anchor, false));
            while let Some((inst, is_ready)) = stack.pop() {
                if is_ready && inst != anchor {
                    self.move_to(inst, Position::Before(anchor));
                } else if !std::mem::replace(&mut is_seen[inst], true) {
                    stack.push((inst, true));
                    let first = stack.len();
                    stack.extend(self.prerequisites(inst).filter(|&def| !is_seen[def]).map(|def| (def, false)));
                    stack[first..].reverse();
                }
            }
        }
    }
}
