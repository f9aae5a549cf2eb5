//! Finds the known bits of a value. A query is a walk of bounded length along operands, so nothing goes stale.

use smallvec::SmallVec;

use super::{KnownBits, Outcome};
use crate::analysis::Operation;
use crate::analysis::ranges::{Counter, Ranges, Scope};
use crate::grammar::{Decoration, Op};
use crate::view::{Extract, Phi, Select};
use crate::{Inst, Module};

/// How many instructions one query looks at.
const MAX_INSTRUCTIONS: u32 = 12;

impl KnownBits {
    /// What holds wherever a value is used. None for a value that is no integer of up to 64 bits, or vector of them.
    pub fn of(module: &Module, value: Inst) -> Option<KnownBits> {
        Query::new(module, None).value(value, Scope::NONE)
    }

    /// The same for one lane of a vector, which says more if its constants differ by lane. A scalar is in every lane.
    pub fn of_lane(module: &Module, value: Inst, lane: u32) -> Option<KnownBits> {
        Query { lane: Some(lane), ..Query::new(module, None) }.value(value, Scope::NONE)
    }
}

impl Outcome {
    /// What an instruction comes to, given a way to know its operands. The last one is asked for first: it is mostly a
    /// limit, and quick to know.
    pub fn of_inst(module: &Module, inst: Inst, mut known: impl FnMut(Inst) -> Option<KnownBits>) -> Option<Outcome> {
        let (operation, operands) = Operation::of(module, inst);
        let mut all = SmallVec::<[KnownBits; 3]>::new();
        for operand in operands.iter().rev() {
            all.push(known(operand.id()?)?);
        }
        all.reverse();
        Outcome::of(operation, &all)
    }
}

/// Whether no decoration changes a result: a relaxed one may be cut to 16 bits, and a conversion may saturate.
pub(in crate::analysis) fn is_plain(module: &Module, value: Inst) -> bool {
    let keeps_value = |kind| matches!(kind, Decoration::NoSignedWrap | Decoration::NoUnsignedWrap);
    !module.is_decorated(value) || module.decorations(value).all(|each| keeps_value(each.kind))
}

pub(in crate::analysis) struct Query<'a> {
    module: &'a Module,
    ranges: Option<&'a Ranges>,
    fuel: u32,
    /// The latest phi on the way here. To enter it again would only spend the fuel.
    phi: Option<Inst>,
    /// None for all of them.
    lane: Option<u32>,
}

impl<'a> Query<'a> {
    pub(in crate::analysis) fn new(module: &'a Module, ranges: Option<&'a Ranges>) -> Self {
        Query { module, ranges, fuel: MAX_INSTRUCTIONS, phi: None, lane: None }
    }

    pub(in crate::analysis) fn value(&mut self, value: Inst, scope: Scope) -> Option<KnownBits> {
        let module = self.module;
        let ty = module.scalar_type(module.type_of(value)?);
        let width = module.width(ty).filter(|width| module.op(ty) == Op::TypeInt && (1..=64).contains(width))?;
        let unknown = KnownBits::unknown(width);
        match module.op(value) {
            Op::Constant => return Some(unknown.with_value(module.constant_bits(value)?)),
            Op::ConstantNull => return Some(unknown.with_value(0)),
            Op::ConstantComposite if let Some(lane) = self.lane => {
                return self.value(module.id_at(value, lane as usize)?, scope);
            }
            Op::ConstantComposite => return module.ids(value).map(|lane| self.value(lane, scope)).reduce(joined)?,
            Op::Undef => return Some(unknown),
            _ if self.fuel == 0 || module.block_of(value).is_some() && !is_plain(module, value) => {
                return Some(unknown);
            }
            _ => {}
        }
        self.fuel -= 1;
        let known = self.computed(value, width, scope).unwrap_or(unknown);
        Some(self.refined(value, known, scope))
    }

    /// Adds what the branches that lead to a scope have found out about a value.
    pub(in crate::analysis) fn refined(&mut self, value: Inst, mut known: KnownBits, scope: Scope) -> KnownBits {
        let Some(ranges) = self.ranges.filter(|ranges| ranges.may_know(value, scope)) else { return known };
        for fact in ranges.facts_about(value, scope) {
            if let Some(other) = self.value(fact.right, fact.earlier) {
                known = fact.comparison.refine(known, other).normalized();
            }
        }
        known
    }

    fn computed(&mut self, value: Inst, width: u32, scope: Scope) -> Option<KnownBits> {
        let module = self.module;
        match module.op(value) {
            Op::Phi => self.phi(value),
            Op::Bitcast => self.value(module.id_at(value, 0)?, scope).filter(|source| source.width == width),
            Op::Select => {
                let Select { if_true, if_false, .. } = module.view(value)?;
                joined(self.value(if_true, scope), self.value(if_false, scope))
            }
            Op::CompositeExtract => {
                let Extract { composite, .. } = module.view(value)?;
                let outer = self.lane.take();
                let known = self.value(composite, scope);
                self.lane = outer;
                known
            }
            _ => {
                let (operation, operands) = Operation::of(module, value);
                if !operation.has_known_bits() || !is_plain(module, value) {
                    return None;
                }
                let mut known = SmallVec::<[KnownBits; 3]>::new();
                let needs_all = matches!(operation, Operation::Core(Op::IAdd | Op::ISub | Op::BitwiseXor));
                for operand in operands {
                    known.push(self.value(operand.id()?, scope).filter(|it| !needs_all || !it.is_unknown())?);
                }
                Some(KnownBits::after(operation, width, &known).normalized())
            }
        }
    }

    fn phi(&mut self, phi: Inst) -> Option<KnownBits> {
        let module = self.module;
        if let Some(Counter { known, .. }) = self.ranges.and_then(|ranges| ranges.counter(module, phi)) {
            return Some(known);
        }
        let view: Phi = module.view(phi)?;
        if self.phi == Some(phi) || view.incoming().nth(self.fuel as usize + 1).is_some() {
            return None;
        }
        let block = module.block_of(phi)?;
        let outer = self.phi.replace(phi);
        // Around a loop, an operand is that of an earlier trip, so only the facts of its own edge apply.
        let mut incoming = view.incoming().map(|(value, from)| {
            let scope = self.ranges.map_or(Scope::NONE, |ranges| ranges.on_edge(module, from, block));
            self.value(value, scope).filter(|known| !known.is_unknown())
        });
        let first = incoming.next().flatten();
        let known = first.and_then(|first| incoming.try_fold(first, |all, next| Some(all.join(next?))));
        self.phi = outer;
        known
    }
}

fn joined(a: Option<KnownBits>, b: Option<KnownBits>) -> Option<KnownBits> {
    Some(a?.join(b?))
}
