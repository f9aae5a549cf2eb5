//! Closing an editor: the markers go back and new results get their ids.

use std::borrow::Cow;
use std::hint::select_unpredictable;

use super::Editor;
use crate::module::{Flags, Numbering, Record};
use crate::{Epoch, Inst, Module};

impl Module {
    /// The module as [`Editor::finish`] would leave it. That takes a copy if an editor has it open.
    pub fn finished(&self) -> Cow<'_, Module> {
        match self.open {
            Some(_) => Cow::Owned(Editor::new(self.clone()).finish()),
            None => Cow::Borrowed(self),
        }
    }
}

fn has_live_result(record: &Record) -> bool {
    record.flags & (Flags::RESULT | Flags::ERASED) == Flags::RESULT
}

impl Editor {
    fn numbering(&mut self) -> &mut Numbering {
        self.module.open.get_or_insert(Numbering::after(0))
    }

    /// Has [`finish`](Self::finish) number all results from 1, without gaps.
    pub fn compact_ids(&mut self) {
        self.numbering().compact = true;
        self.tick();
    }

    /// Has [`finish`](Self::finish) compact the ids if their bound would otherwise exceed `bound`.
    #[doc(hidden)]
    pub fn limit_id_bound(&mut self, bound: u32) {
        self.numbering().max_bound = bound;
    }

    /// Gives results the ids of the caller's choice, which must be distinct. The others get new ones.
    #[doc(hidden)]
    pub fn renumber(&mut self, ids: impl IntoIterator<Item = (Inst, u32)>) {
        self.numbering().compact = false;
        self.numbering().numbered = 0;
        self.module.result_ids.fill(0);
        for (inst, id) in ids {
            self.module.result_ids[inst.index()] = id;
        }
        self.tick();
    }

    /// Closes the editor. Results keep their ids, and new ones follow the highest.
    pub fn finish(mut self) -> Module {
        self.lower_markers();
        self.flush();
        let Numbering { compact, max_bound, .. } = *self.numbering();
        if self.now() != Epoch::default() && (self.number_new_results() > max_bound || compact) {
            let results: Vec<Inst> = self.all_insts().filter(|&inst| self.has_result(inst)).collect();
            self.renumber(results.into_iter().zip(1..));
            self.number_new_results();
        }
        self.module.open = None;
        self.module
    }

    /// Returns the bound.
    fn number_new_results(&mut self) -> u32 {
        let numbered = self.numbering().numbered;
        let Module { records, result_ids, .. } = &mut self.module;
        let mut highest = 0;
        // From the end, where the highest ids tend to be, so that few records are looked at.
        for (&id, record) in result_ids.iter().zip(&*records).rev() {
            if id > highest && has_live_result(record) {
                highest = id;
            }
        }
        for (id, record) in result_ids[numbered..].iter_mut().zip(&records[numbered..]) {
            let is_new = (*id == 0) & has_live_result(record);
            highest = highest.saturating_add(is_new.into());
            *id = select_unpredictable(is_new, highest, *id);
        }
        self.module.header.bound = highest.saturating_add(1);
        self.module.header.bound
    }
}
