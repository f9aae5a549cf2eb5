//! Which results of the inputs become one result of the output: a union-find over all of them.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::{Decoration, Op};
use spv_opt_ir::{Inst, InstMap, Module, Operand, Type};

use crate::input::Unit;

/// An instruction of one of the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Def {
    pub unit: usize,
    pub inst: Inst,
}

impl Def {
    /// Another instruction of the same input.
    pub(super) fn with(self, inst: impl Into<Inst>) -> Def {
        Def { inst: inst.into(), ..self }
    }
}

pub(super) struct Classes<'u> {
    pub units: &'u [Unit],
    /// Each global's place among those of all inputs. Everything else has zero.
    ranks: Vec<InstMap<u32>>,
    /// None for the leader of a class.
    parents: Vec<InstMap<Option<Def>>>,
}

impl<'u> Classes<'u> {
    pub(super) fn new(units: &'u [Unit]) -> Classes<'u> {
        let mut next = 1..;
        let ranks = units.iter().map(|Unit { module, .. }| {
            let mut ranks = InstMap::new(module);
            module.section(spv_opt_ir::Section::Globals).zip(&mut next).for_each(|(inst, rank)| ranks[inst] = rank);
            ranks
        });
        Classes { units, ranks: ranks.collect(), parents: units.iter().map(|it| InstMap::new(&it.module)).collect() }
    }

    pub(super) fn module(&self, def: Def) -> &'u Module {
        &self.units[def.unit].module
    }

    pub(super) fn file(&self, def: Def) -> &'u str {
        &self.units[def.unit].name
    }

    /// The member of a class that is written.
    pub(super) fn leader(&self, mut def: Def) -> Def {
        while let Some(parent) = self.parents[def.unit][def.inst] {
            def = parent;
        }
        def
    }

    pub(super) fn leads(&self, def: Def) -> bool {
        self.parents[def.unit][def.inst].is_none()
    }

    /// Has the class of `new` stand for that of `old`.
    pub(super) fn replace(&mut self, old: Def, new: Def) {
        let old = self.leader(old);
        let new = self.leader(new);
        if old != new {
            self.parents[old.unit][old.inst] = Some(new);
        }
    }

    /// Joins the classes of two globals. The earlier one leads, so that it comes before the users of both.
    pub(super) fn join(&mut self, one: Def, other: Def) {
        let mut both = [self.leader(one), self.leader(other)];
        both.sort_by_key(|def| self.ranks[def.unit][def.inst]);
        self.replace(both[1], both[0]);
    }

    /// Makes two types one if they are alike in all but names, and says whether they are. Pointers may form cycles.
    pub(super) fn unify(&mut self, one: Def, other: Def) -> bool {
        let mut assumed = FxHashSet::default();
        let mut pending = vec![(one, other)];
        while let Some((one, other)) = pending.pop() {
            if self.leader(one) == self.leader(other) || !assumed.insert((one, other)) {
                continue;
            }
            if self.outline(one) != self.outline(other) {
                return false;
            }
            pending.extend(self.references(one).zip(self.references(other)));
        }
        assumed.into_iter().for_each(|(one, other)| self.join(one, other));
        true
    }

    /// The type of a definition, its ids, and those in its decorations.
    pub(super) fn references(&self, def: Def) -> impl Iterator<Item = Def> + use<'u> {
        let module = self.module(def);
        let in_decorations = sorted_decorations(module, def.inst).into_iter().flat_map(|(.., arguments)| arguments);
        let ids = module.ids(def.inst).chain(in_decorations.filter_map(|argument| argument.id()));
        module.type_of(def.inst).map(Inst::from).into_iter().chain(ids).map(move |inst| def.with(inst))
    }

    /// All of a definition but its [references](Self::references).
    pub(super) fn outline(&self, def: Def) -> Outline {
        let module = self.module(def);
        let literals = |operands: &[Operand]| operands.iter().map(|operand| operand.word()).collect();
        let decorations = sorted_decorations(module, def.inst).into_iter();
        Outline {
            op: module.op(def.inst),
            literals: literals(module.operands(def.inst)),
            decorations: decorations.map(|(member, kind, arguments)| (member, kind, literals(arguments))).collect(),
        }
    }
}

/// Operands, with none in place of each id.
type Literals = Vec<Option<u32>>;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Outline {
    op: Op,
    literals: Literals,
    decorations: Vec<(Option<u32>, Decoration, Literals)>,
}

fn sorted_decorations(module: &Module, inst: Inst) -> Vec<(Option<u32>, Decoration, &[Operand])> {
    let all = module.decorations(inst).chain(module.member_decorations(Type(inst)));
    let mut decorations: Vec<_> = all.map(|each| (each.member, each.kind, each.arguments)).collect();
    decorations.sort_by_key(|&(member, kind, arguments)| (member, kind.0, arguments.first().and_then(|it| it.word())));
    decorations.dedup();
    decorations
}
