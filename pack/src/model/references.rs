//! Codes an id: as what the guide suggests, or else by its kind and then as one of the likely ids of that kind.

use super::history::Kept;
use super::ids::{Facts, Id, Kind};
use super::{Coding, Instruction};
use crate::coder::Coder;
use crate::hash::{hash, mix};
use crate::predictor::Topic;

/// How many early ids are looked at, from the last one that was mentioned and from the first undefined one.
const EARLY_WINDOWS: [usize; 2] = [4, 16];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Operand,
    Type,
    Result,
}

impl Role {
    /// What the id may be, in the order in which that is asked.
    fn kinds(self) -> &'static [Kind] {
        match self {
            Role::Operand => &[Kind::Value, Kind::Global, Kind::New, Kind::Label, Kind::Late, Kind::Early],
            Role::Type => &[Kind::Global, Kind::Value, Kind::New, Kind::Label, Kind::Late, Kind::Early],
            Role::Result => &[Kind::New, Kind::Late, Kind::Early],
        }
    }
}

/// The search for one id.
struct Search {
    role: Role,
    wanted: Id,
    /// A number that no other operand of the module has.
    stamp: u32,
    /// How many guesses have been wrong.
    tries: u32,
}

impl<C: Coder> Coding<'_, C> {
    /// Codes the id in the word at `index`.
    #[inline(always)]
    pub(super) fn reference(&mut self, role: Role, index: usize) -> Option<Id> {
        let guided = self.guided();
        let next = self.model.ids.next();
        let mut search = Search { role, wanted: self.scope.id(self.wanted(index)), stamp: index as u32, tries: 0 };
        let id = match guided.and_then(|kept| self.follow(&mut search, kept)) {
            Some(id) => id,
            None => {
                self.inst.has_missed = true;
                self.find(&mut search, guided)?
            }
        };
        self.inst.has_missed |= search.tries != 0;
        self.words[index] = self.scope.number(id);

        let ids = &mut self.model.ids;
        if id == next {
            ids.add();
        }
        if let Some(kept) = guided {
            ids[Id(kept.value)].image = id;
        }
        self.model.history.operands.push(Kept { value: id.0, age: next.0 - id.0 });
        if role != Role::Result {
            self.scope.mention(ids, id, self.inst.slot);
            let Facts { kind, key, class, .. } = ids[id];
            self.inst.print = mix(self.inst.print, if kind == Kind::Global { key } else { class });
        }
        Some(id)
    }

    /// The contexts in which a global that was searched for is remembered.
    #[inline(always)]
    fn favored_contexts(&self) -> [u32; 2] {
        [mix(self.inst.print, self.inst.slot), mix(self.inst.site, self.inst.last_type)]
    }

    /// Tries what the guide's id has last stood for, and then the same global, or else the id that is as far back
    /// and that id itself.
    #[inline(always)]
    fn follow(&mut self, search: &mut Search, kept: Kept) -> Option<Id> {
        let ids = &self.model.ids;
        let next = ids.next();
        let record = self.record();
        let Instruction { slot, last_type, .. } = self.inst;
        if kept.age == 0 {
            let contexts = [slot ^ (record & 7)];
            let is_new = self.model.predictor.bit(self.coder, Topic::GuidedNew, contexts, search.wanted == next);
            search.tries += u32::from(!is_new);
            return is_new.then_some(next);
        }
        let old = &ids[Id(kept.value)];
        let guesses = match old.kind {
            Kind::Global => [old.image, self.scope.global(ids, old.key).unwrap_or_default(), Id::default()],
            _ => [old.image, Id(next.0 - kept.age), Id(kept.value)],
        };
        let old_class = old.class;
        for (source, guess) in guesses.into_iter().enumerate() {
            if !self.is_open(search, guess) {
                continue;
            }
            let facts = &self.model.ids[guess];
            let agreement = source << 3
                | usize::from(guess == guesses[1]) << 2
                | usize::from(guess == guesses[2]) << 1
                | usize::from(facts.class == old_class);
            let situation = (record & 15) << 8 | (agreement as u32) << 2 | u32::from(facts.uses);
            let contexts = [mix(situation, facts.kind as u32), hash!(slot ^ last_type, facts.class, facts.uses.min(1))];
            if self.ask(search, Topic::GuidedId, contexts, guess) {
                return Some(guess);
            }
        }
        None
    }

    /// Whether an id is possible here, and has not been refused.
    #[inline(always)]
    fn is_open(&self, search: &Search, id: Id) -> bool {
        let facts = &self.model.ids[id];
        let fits = search.role != Role::Result || matches!(facts.kind, Kind::Late | Kind::Early);
        self.scope.has(id) && fits && facts.refused_at != search.stamp
    }

    #[inline(always)]
    fn ask(&mut self, search: &mut Search, topic: Topic, contexts: [u32; 2], guess: Id) -> bool {
        let is_right = self.model.predictor.bit(self.coder, topic, contexts, guess == search.wanted);
        if !is_right {
            self.model.ids[guess].refused_at = search.stamp;
            search.tries += 1;
        }
        is_right
    }

    #[inline(never)]
    fn find(&mut self, search: &mut Search, guided: Option<Kept>) -> Option<Id> {
        let kind = self.kind(search, guided);
        search.tries = 0;
        let group = self.scope.group(kind);
        let recent = group.recent.0;
        let guessed = match kind {
            Kind::New => Some(self.model.ids.next()),
            Kind::Global => self.guess_global(search),
            Kind::Value => recent.into_iter().find(|&id| self.offer(search, Topic::Value, 0, id)),
            Kind::Label => recent.into_iter().find(|&id| self.offer(search, Topic::Label, 0, id)),
            Kind::Late => recent.into_iter().find(|&id| self.offer(search, Topic::Late, 0, id)),
            Kind::Early => self.guess_early(search),
        };
        let id = guessed.or_else(|| self.by_rank(search, kind))?;
        if kind == Kind::Global {
            let key = self.model.ids[id].key;
            self.favored_contexts().into_iter().for_each(|context| self.model.ids.favorites(context).touch(key));
        }
        Some(id)
    }

    fn kind(&mut self, search: &Search, guided: Option<Kept>) -> Kind {
        let ids = &self.model.ids;
        let wanted = if C::WRITES && search.wanted != ids.next() { ids[search.wanted].kind } else { Kind::New };
        let hint = guided.map_or(0, |kept| 1 + if kept.age == 0 { Kind::New } else { ids[Id(kept.value)].kind } as u32);
        let Instruction { slot, print, .. } = self.inst;
        let contexts = [hash!(slot, hint, search.tries), mix(print, slot)];
        let mut is_it = |kind: &&Kind| {
            let contexts = contexts.map(|context| mix(context, **kind as u32));
            self.model.predictor.bit(self.coder, Topic::Kind, contexts, wanted == **kind)
        };
        let kinds = search.role.kinds();
        kinds[..kinds.len() - 1].iter().find(&mut is_it).copied().unwrap_or(Kind::Early)
    }

    fn guess_global(&mut self, search: &mut Search) -> Option<Id> {
        let [narrow, wide] = self.favored_contexts().map(|context| self.model.ids.favorites(context).0);
        let own_type = [if search.role == Role::Type { self.inst.last_type } else { 0 }];
        for (source, keys) in [&narrow[..], &own_type, &wide].into_iter().enumerate() {
            for &key in keys {
                let id = self.scope.global(&self.model.ids, key).unwrap_or_default();
                if self.offer(search, Topic::Global, source as u32, id) {
                    return Some(id);
                }
            }
        }
        // Constants and types are mostly declared in the order of their first uses.
        let group = self.scope.group(Kind::Global);
        let upcoming = group.members.iter().skip(self.scope.next_global).take(8);
        let mut upcoming = upcoming.copied().filter(|&id| self.model.ids[id].uses == 0);
        let upcoming = [(); 2].map(|()| upcoming.next().unwrap_or_default());
        upcoming.into_iter().find(|&id| self.offer(search, Topic::Global, 3, id))
    }

    fn guess_early(&mut self, search: &mut Search) -> Option<Id> {
        for (source, start) in [self.scope.last_early, self.scope.first_early].into_iter().enumerate() {
            for rank in start..start + EARLY_WINDOWS[source] {
                let Some(&id) = self.scope.group(Kind::Early).members.get(rank) else { break };
                if self.model.ids[id].kind == Kind::Early && self.offer(search, Topic::Early, source as u32, id) {
                    return Some(id);
                }
            }
        }
        None
    }

    /// Asks whether it is this id, unless it cannot be.
    fn offer(&mut self, search: &mut Search, topic: Topic, source: u32, id: Id) -> bool {
        if !self.is_open(search, id) {
            return false;
        }
        let Facts { class, key, uses, kind, .. } = self.model.ids[id];
        let Instruction { slot, last_type, .. } = self.inst;
        let identity = if kind == Kind::Global { key } else { class };
        let contexts = [slot ^ (source << 8 | search.tries << 2 | u32::from(uses)), hash!(slot ^ last_type, identity)];
        self.ask(search, topic, contexts, id)
    }

    /// Codes the place of the id among those of its kind.
    fn by_rank(&mut self, search: &Search, kind: Kind) -> Option<Id> {
        let members = &self.scope.group(kind).members;
        let wanted = if C::WRITES { self.model.ids[search.wanted].rank } else { 0 };
        let predictor = &mut self.model.predictor;
        let module = self.scope.id(0).0;
        let slot = self.inst.slot;
        let contexts = [kind as u32, hash!(kind, module, slot)];
        let rank = match kind {
            Kind::Global if self.scope.is_in_code() => predictor.number(self.coder, Topic::Distance, contexts, wanted),
            Kind::Early => {
                let last = self.scope.last_early as u32;
                predictor.signed(self.coder, Topic::Distance, contexts, wanted.wrapping_sub(last)).wrapping_add(last)
            }
            _ => {
                let last = (members.len() as u32).checked_sub(1)?;
                last.checked_sub(predictor.number(self.coder, Topic::Distance, contexts, last - wanted))?
            }
        };
        members.get(rank as usize).copied().filter(|&id| self.model.ids[id].kind == kind)
    }
}
