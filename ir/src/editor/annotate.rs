//! Editing names and decorations, and keeping debug information true.

use smallvec::SmallVec;

use super::{Editor, Position};
use crate::grammar::*;
use crate::{Inst, Operand, Operands, Section, Type, Use, encode_string, operands};

type Insts = SmallVec<[Inst; 8]>;

impl Editor {
    /// Decorates `target`, unless it has that decoration in some form.
    pub fn decorate(&mut self, target: impl Into<Inst>, kind: Decoration, arguments: &[Operand]) {
        let target = target.into();
        if !self.has_decoration(target, kind) {
            let op = if arguments.iter().any(|each| each.id().is_some()) { Op::DecorateId } else { Op::Decorate };
            self.annotate(op, operands![target, kind], arguments);
        }
    }

    /// Decorates a member of a struct.
    pub fn decorate_member(&mut self, target: Type, member: u32, kind: Decoration, arguments: &[Operand]) {
        self.annotate(Op::MemberDecorate, operands![target, member, kind], arguments);
    }

    /// Takes a decoration off `target` as a whole.
    pub fn undecorate(&mut self, target: impl Into<Inst>, kind: Decoration) {
        let target = target.into();
        while let Some(inst) = self.decoration(target, kind).map(|found| found.inst) {
            self.erase(inst);
        }
    }

    /// Gives `target` an `OpName`.
    pub fn set_name(&mut self, target: impl Into<Inst>, name: &str) {
        let target = target.into();
        let old: Insts =
            self.weak_uses(target).map(|weak| weak.user).filter(|&user| self.op(user) == Op::Name).collect();
        for name in old {
            self.erase(name);
        }
        self.annotate(Op::Name, operands![target], &encode_string(name));
    }

    fn annotate(&mut self, op: Op, head: &[Operand], tail: &[Operand]) {
        let section = Section::of(op).unwrap_or(Section::Annotations);
        self.insert(Position::EndOfSection(section), op, None, &head.iter().chain(tail).copied().collect::<Operands>());
    }

    /// Gives `to` the decorations of `from` as a whole.
    #[inline]
    pub fn copy_decorations(&mut self, from: Inst, to: Inst) {
        if self.is_decorated(from) {
            self.copy_annotations(self.decorations(from).map(|each| each.inst).collect(), to);
        }
    }

    /// Gives a new value or variable the precision of the one that it stands for. Without `RelaxedPrecision` it would
    /// pull the arithmetic around it up to full precision.
    #[inline]
    pub fn inherit_precision(&mut self, from: Inst, to: Inst) {
        if self.has_decoration(from, Decoration::RelaxedPrecision) {
            self.decorate(to, Decoration::RelaxedPrecision, &[]);
        }
    }

    /// Gives a value in a function the `NonUniform` of one that it stands for. Only some hardware would show its loss.
    #[inline(always)]
    pub fn inherit_non_uniform(&mut self, from: Inst, to: Inst) {
        if self.has_decoration(from, Decoration::NonUniform) && self.function_of(to).is_some() {
            self.decorate(to, Decoration::NonUniform, &[]);
        }
    }

    /// Gives `to` the name of `from`, and the names of its members.
    pub fn copy_names(&mut self, from: Inst, to: Inst) {
        let users = self.member_weak_uses(from).chain(self.weak_uses(from)).map(|weak| weak.user);
        self.copy_annotations(users.filter(|&user| matches!(self.op(user), Op::Name | Op::MemberName)).collect(), to);
    }

    fn copy_annotations(&mut self, latest_first: Insts, to: Inst) {
        for annotation in latest_first.into_iter().rev() {
            let tail = Operands::from_slice(&self.operands(annotation)[1..]);
            self.annotate(self.op(annotation), operands![to], &tail);
        }
    }

    /// Replaces each decoration group by a decoration on each target, so that editing one target cannot change another.
    pub(super) fn flatten_groups(&mut self) {
        if !self.may_hold(Op::DecorationGroup) {
            return;
        }
        let groups: Insts =
            self.section(Section::Annotations).filter(|&inst| self.op(inst) == Op::DecorationGroup).collect();
        for group in groups {
            let decorations: Vec<Inst> = self.decorations(group).map(|each| each.inst).collect();
            let mut applications: Vec<Inst> = self.users(group).collect();
            applications.retain(|&user| matches!(self.op(user), Op::GroupDecorate | Op::GroupMemberDecorate));
            for application in applications.into_iter().rev() {
                let targets = self.operands(application)[1..].to_vec();
                let on_members = self.op(application) == Op::GroupMemberDecorate;
                for target in targets.chunks(if on_members { 2 } else { 1 }) {
                    decorations.iter().rev().for_each(|&decoration| self.apply(decoration, target));
                }
                self.erase(application);
            }
            // A non-semantic instruction may name the group, which then stays without its decorations.
            if self.is_used(group) {
                for decoration in decorations {
                    self.erase(decoration);
                }
            } else {
                self.erase(group);
            }
        }
        // Groups may repeat a decoration, which the instructions that replace them may not.
        let mut seen = rustc_hash::FxHashSet::default();
        self.erase_where(Section::Annotations, |module, inst| {
            !module.has_result(inst) && !seen.insert((module.op(inst), module.operands(inst).to_vec()))
        });
    }

    /// Repeats a group's decoration for a target, which is an id, or an id and a member.
    fn apply(&mut self, decoration: Inst, target: &[Operand]) {
        let op = match (self.op(decoration), target.len()) {
            (op, 1) => op,
            (Op::DecorateString, _) => Op::MemberDecorateString,
            (Op::DecorateId, _) => Op::MemberDecorateIdEXT,
            _ => Op::MemberDecorate,
        };
        let tail = Operands::from_slice(&self.operands(decoration)[1..]);
        self.annotate(op, target, &tail);
    }

    /// Debug information that described `old` describes `new`, where it can.
    pub(super) fn redirect_debug_info(&mut self, old: Inst, new: Inst) {
        let weak_uses: SmallVec<[Use; 4]> = self.weak_uses(old).filter(|weak| self.is_debug_info(weak.user)).collect();
        let is_same_sort = self.op(old) == self.op(new) && self.section_of(old) == self.section_of(new);
        for weak in weak_uses {
            let fits = match self.debug_op(weak.user) {
                Some((DebugOp::Value, _)) => true,
                Some((DebugOp::Declare, _)) => self.op(new).is_variable() || self.op(new) == Op::FunctionParameter,
                Some((DebugOp::GlobalVariable, _)) => is_same_sort,
                _ => false,
            };
            if fits && !self.is_erased(weak.user) {
                self.set_use(weak, new);
            }
        }
    }

    /// Removes one of the [weak uses](crate::Module::weak_uses) of a definition.
    pub fn drop_weak_use(&mut self, weak: Use) {
        let is_description = self.is_debug_info(weak.user) && self.section_of(weak.user) == Some(Section::Globals);
        match (self.type_of(weak.user), self.id_at(weak.user, 0)) {
            // Other debug information may refer to the description, so it stays and describes nothing.
            (Some(void), Some(set)) if is_description => {
                let none = self.intern(Op::ExtInst, Some(void), operands![set, DebugOp::InfoNone]);
                self.set_use(weak, none);
            }
            _ => self.erase(weak.user),
        }
    }
}
