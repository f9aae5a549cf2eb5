//! Looking up names and decorations, also through decoration groups.

use crate::grammar::{BuiltIn, Decoration, LinkageType, Op};
use crate::module::Flags;
use crate::uses::{Link, NO_SLOT, UseKind};
use crate::{Inst, Module, Operand, Type, Use, decode_string};

/// One decoration of a target.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Decorated<'m> {
    /// The instruction that states it, which may target a group.
    pub inst: Inst,
    /// The member that it is on, if it is not on the target as a whole.
    pub member: Option<u32>,
    /// Which decoration it is.
    pub kind: Decoration,
    /// The operands after `kind`.
    pub arguments: &'m [Operand],
}

impl Decorated<'_> {
    /// The first argument, if it is a literal.
    #[inline]
    pub fn word(&self) -> Option<u32> {
        self.arguments.first()?.word()
    }
}

/// The decorations that a list of weak uses states, directly or by applying a group.
struct Decorations<'m> {
    module: &'m Module,
    slot: u32,
    /// While `slot` is among the weak uses of a group: the member that it is applied to, and where to go on afterwards.
    group: Option<(Option<u32>, u32)>,
}

impl<'m> Iterator for Decorations<'m> {
    type Item = Decorated<'m>;

    #[inline(always)]
    fn next(&mut self) -> Option<Decorated<'m>> {
        let module = self.module;
        loop {
            while self.slot == NO_SLOT {
                self.slot = self.group.take()?.1;
            }
            let note = self.slot;
            let Link { user, next } = module.links[note as usize];
            self.slot = next;
            if let Some(decorated) = module.as_decoration(user) {
                return Some(self.group.map_or(decorated, |(member, _)| Decorated { member, ..decorated }));
            }
            if matches!(module.op(user), Op::GroupDecorate | Op::GroupMemberDecorate) && self.group.is_none() {
                let (first, member) = applied_group(module, note);
                self.group = Some((member, self.slot));
                self.slot = first;
            }
        }
    }
}

/// The first note of the group that this slot is a target of, and the member that it names.
#[cold]
fn applied_group(module: &Module, slot: u32) -> (u32, Option<u32>) {
    let Use { user, operand } = module.use_at(slot);
    let member = operand.filter(|_| module.op(user) == Op::GroupMemberDecorate);
    let first = module.id_at(user, 0).map_or(NO_SLOT, |group| module.first_slot(group, UseKind::Weak));
    (first, member.and_then(|target| module.word_at(user, target + 1)))
}

impl Module {
    /// What a decorating instruction says. Its target is its first operand.
    #[inline(always)]
    pub fn as_decoration(&self, inst: Inst) -> Option<Decorated<'_>> {
        use Operand::Word;
        let (member, kind, arguments) = match self.op(inst) {
            op if op < Op::Decorate => return None,
            op if op.is_decorate()
                && let [_, Word(kind), rest @ ..] = self.operands(inst) =>
            {
                (None, kind, rest)
            }
            op if op.is_member_decorate()
                && let [_, Word(member), Word(kind), rest @ ..] = self.operands(inst) =>
            {
                (Some(*member), kind, rest)
            }
            _ => return None,
        };
        Some(Decorated { inst, member, kind: Decoration(*kind), arguments })
    }

    /// The decorations of `target` as a whole, latest first.
    #[inline]
    pub fn decorations(&self, target: impl Into<Inst>) -> impl Iterator<Item = Decorated<'_>> {
        self.decorations_among(target.into(), UseKind::Weak)
    }

    /// The decorations of the members of a struct, latest first. Linear in their number.
    #[inline]
    pub fn member_decorations(&self, target: Type) -> impl Iterator<Item = Decorated<'_>> {
        self.decorations_among(target.0, UseKind::WeakMember)
    }

    /// False for most instructions, which spares the search for their decorations.
    #[inline(always)]
    fn is_annotated(&self, target: Inst) -> bool {
        self.record(target).flags.contains(Flags::ANNOTATED)
    }

    #[inline(always)]
    fn decorations_among(&self, target: Inst, kind: UseKind) -> Decorations<'_> {
        Decorations {
            module: self,
            slot: if self.is_annotated(target) { self.first_slot(target, kind) } else { NO_SLOT },
            group: None,
        }
    }

    /// A decoration of `target` as a whole.
    #[inline]
    pub fn decoration(&self, target: impl Into<Inst>, kind: Decoration) -> Option<Decorated<'_>> {
        self.decorations(target).find(|each| each.kind == kind)
    }

    /// Whether `target` as a whole has a decoration.
    #[inline(always)]
    pub fn has_decoration(&self, target: impl Into<Inst>, kind: Decoration) -> bool {
        let target = target.into();
        self.is_annotated(target) && self.decoration(target, kind).is_some()
    }

    /// Whether `target` as a whole has any decoration.
    #[inline(always)]
    pub fn is_decorated(&self, target: impl Into<Inst>) -> bool {
        let target = target.into();
        self.is_annotated(target) && self.decorations(target).next().is_some()
    }

    /// The literal of a decoration like `Binding` or `ArrayStride`.
    #[inline]
    pub fn decoration_word(&self, target: impl Into<Inst>, kind: Decoration) -> Option<u32> {
        self.decoration(target, kind)?.word()
    }

    /// A decoration of one member. Linear in the struct's size: to ask of many members, walk
    /// [`member_decorations`](Self::member_decorations) once.
    pub fn member_decoration(&self, target: Type, member: u32, kind: Decoration) -> Option<Decorated<'_>> {
        self.member_decorations(target).find(|each| each.member == Some(member) && each.kind == kind)
    }

    /// The built-in that `target` as a whole stands for.
    pub fn built_in(&self, target: Inst) -> Option<BuiltIn> {
        self.decoration_word(target, Decoration::BuiltIn).map(BuiltIn)
    }

    /// How a function or variable is linked with other modules.
    pub fn linkage(&self, target: impl Into<Inst>) -> Option<LinkageType> {
        self.decoration(target, Decoration::LinkageAttributes)?.arguments.last()?.word().map(LinkageType)
    }

    /// The text of `target`'s first `OpName`.
    pub fn name(&self, target: impl Into<Inst>) -> Option<String> {
        let name = self.weak_uses(target).filter(|note| self.op(note.user) == Op::Name).last()?;
        Some(decode_string(&self.operands(name.user)[1..]))
    }

    /// The text of a member's `OpMemberName`.
    pub fn member_name(&self, target: Type, member: u32) -> Option<String> {
        let names_it = |note: &Use| self.op(note.user) == Op::MemberName && self.word_at(note.user, 1) == Some(member);
        let name = self.member_weak_uses(target).filter(names_it).last()?;
        Some(decode_string(&self.operands(name.user)[2..]))
    }

    /// Whether an `OpTypeForwardPointer` announces this type.
    pub fn is_forward_declared(&self, ty: Type) -> bool {
        self.weak_uses(ty).any(|note| self.op(note.user) == Op::TypeForwardPointer)
    }
}
