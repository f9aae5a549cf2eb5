//! The cache of the layout and interface analyses, each stamped by what it reads.

use std::cell::RefCell;
use std::rc::Rc;

use super::Analyses;
use super::interface::{EntryPoints, Locations, UsedGlobals};
use super::layout::{Descriptors, Layouts};
use crate::{Editor, Epoch, Module, Section};

#[derive(Default)]
pub(super) struct Cache {
    layouts: Slot<Layouts>,
    locations: Slot<Locations>,
    entry_points: Slot<EntryPoints>,
    used_globals: Slot<UsedGlobals>,
}

/// An analysis, with the latest edit of what it has read.
type Slot<T> = RefCell<Option<(Epoch, Rc<T>)>>;

fn current<T>(slot: &Slot<T>, edited: Epoch, compute: impl FnOnce() -> T) -> Rc<T> {
    let mut slot = slot.borrow_mut();
    slot.take_if(|(made, _)| *made != edited);
    let (_, analysis) = slot.get_or_insert_with(|| (edited, Rc::new(compute())));
    analysis.clone()
}

fn latest_edit(module: &Module, sections: &[Section]) -> Epoch {
    sections.iter().map(|&section| module.section_edited(section)).max().unwrap_or_default()
}

impl Analyses {
    /// The explicit layouts of types, on a device with these descriptors.
    pub fn layouts(&self, module: &Module, descriptors: Descriptors) -> Rc<Layouts> {
        let slot = &self.declarations.layouts;
        slot.borrow_mut().take_if(|(_, layouts)| *layouts.descriptors() != descriptors);
        let edited = latest_edit(module, &[Section::MemoryModel, Section::Annotations, Section::Globals]);
        current(slot, edited, || Layouts::new(descriptors))
    }

    /// The locations that types take in an interface.
    pub fn locations(&self, module: &Module) -> Rc<Locations> {
        current(&self.declarations.locations, module.section_edited(Section::Globals), Locations::default)
    }

    /// The entry points, and the functions that each reaches.
    pub fn entry_point_info(&self, module: &Module) -> Rc<EntryPoints> {
        let declared = latest_edit(module, &[Section::EntryPoints, Section::ExecutionModes]);
        let edited = declared.max(module.calls_edited());
        current(&self.declarations.entry_points, edited, || EntryPoints::new(module, || self.call_graph(module)))
    }

    /// The global variables that each call tree refers to. Any edit may add a use, and so makes it stale.
    pub fn used_globals(&self, module: &Module) -> Rc<UsedGlobals> {
        current(&self.declarations.used_globals, module.now(), || {
            UsedGlobals::new(module, &self.entry_point_info(module))
        })
    }
}

impl Editor {
    /// The explicit layouts of types. The sizes of descriptors count as unknown.
    pub fn layouts(&self) -> Rc<Layouts> {
        self.analyses().layouts(self, Descriptors::default())
    }

    /// The locations that types take in an interface.
    pub fn locations(&self) -> Rc<Locations> {
        self.analyses().locations(self)
    }

    /// The entry points, and the functions that each reaches.
    pub fn entry_point_info(&self) -> Rc<EntryPoints> {
        self.analyses().entry_point_info(self)
    }

    /// The global variables that each call tree refers to.
    pub fn used_globals(&self) -> Rc<UsedGlobals> {
        self.analyses().used_globals(self)
    }
}
