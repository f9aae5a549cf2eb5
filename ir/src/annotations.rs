//! Looking up names and decorations, also through decoration groups.

use crate::grammar::{BuiltIn, Decoration, LinkageType, Op};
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

impl Module {
    /// What a decorating instruction says. Its target is its first operand.
    #[inline(always)]
    pub fn as_decoration(&self, inst: Inst) -> Option<Decorated<'_>> {
        use Operand::Word;
        let op = self.op(inst);
        if op < Op::Decorate {
            return None;
        }
        let (member, kind, arguments) = match self.operands(inst) {
            [_, Word(kind), arguments @ ..] if op.is_decorate() => (None, kind, arguments),
            [_, Word(member), Word(kind), arguments @ ..] if op.is_member_decorate() => {
                (Some(*member), kind, arguments)
            }
            _ => return None,
        };
        Some(Decorated { inst, member, kind: Decoration(*kind), arguments })
    }

    /// The decorations of `target` as a whole, latest first.
    #[inline]
    pub fn decorations(&self, target: impl Into<Inst>) -> impl Iterator<Item = Decorated<'_>> {
        self.expand(self.notes(target))
    }

    /// The decorations of the members of a struct, latest first. Linear in their number.
    #[inline]
    pub fn member_decorations(&self, target: Type) -> impl Iterator<Item = Decorated<'_>> {
        self.expand(self.member_notes(target))
    }

    /// The decorations that these notes state, directly or by applying a group.
    #[inline]
    fn expand(&self, mut notes: impl Iterator<Item = Use>) -> impl Iterator<Item = Decorated<'_>> {
        let mut group = None;
        std::iter::from_fn(move || {
            loop {
                if let Some((member, group_notes)) = &mut group {
                    match Iterator::find_map(group_notes, |note: Use| self.as_decoration(note.user)) {
                        Some(decorated) => return Some(Decorated { member: *member, ..decorated }),
                        None => group = None,
                    }
                }
                let Use { user, operand } = notes.next()?;
                if let Some(decorated) = self.as_decoration(user) {
                    return Some(decorated);
                }
                let member = match self.op(user) {
                    Op::GroupDecorate => None,
                    Op::GroupMemberDecorate => self.word_at(user, operand? + 1),
                    _ => continue,
                };
                group = Some((member, self.notes(self.id_at(user, 0)?)));
            }
        })
    }

    /// A decoration of `target` as a whole.
    #[inline]
    pub fn decoration(&self, target: impl Into<Inst>, kind: Decoration) -> Option<Decorated<'_>> {
        let target = target.into();
        if self.has_notes(target) { self.decorations(target).find(|each| each.kind == kind) } else { None }
    }

    /// Whether `target` as a whole has a decoration.
    #[inline]
    pub fn has_decoration(&self, target: impl Into<Inst>, kind: Decoration) -> bool {
        self.decoration(target, kind).is_some()
    }

    /// Whether `target` as a whole has any decoration.
    #[inline]
    pub fn is_decorated(&self, target: impl Into<Inst>) -> bool {
        let target = target.into();
        let decorates = |user: Inst| {
            let op = self.op(user);
            op.is_decorate() || op == Op::GroupDecorate && self.decorations(target).next().is_some()
        };
        self.notes(target).any(|note| decorates(note.user))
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
        let name = self.notes(target).filter(|note| self.op(note.user) == Op::Name).last()?;
        Some(decode_string(&self.operands(name.user)[1..]))
    }

    /// The text of a member's `OpMemberName`.
    pub fn member_name(&self, target: Type, member: u32) -> Option<String> {
        let names_it = |note: &Use| self.op(note.user) == Op::MemberName && self.word_at(note.user, 1) == Some(member);
        let name = self.member_notes(target).filter(names_it).last()?;
        Some(decode_string(&self.operands(name.user)[2..]))
    }

    /// Whether an `OpTypeForwardPointer` announces this type.
    pub fn is_forward_declared(&self, ty: Type) -> bool {
        self.notes(ty).any(|note| self.op(note.user) == Op::TypeForwardPointer)
    }
}
