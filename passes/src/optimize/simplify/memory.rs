//! Forwards stores and loads to later loads, and drops stores that change nothing or are overwritten.
//!
//! Memory falls into a few regions that cannot overlap. Each has a version, which any write to it renews, and what a
//! pointer held is remembered together with that version.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::{Cfg, Node};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Load, Store};
use spv_opt_ir::{Inst, InstMap, Module, Position};

use super::gvn::ValueFlags;
use super::{Simplifier, State};
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::analysis::pointers::is_read_only;
use spv_opt_ir::analysis::pointers::root_of;

/// The first regions hold the variables of the invocation itself, dealt out in turn.
const OWN: usize = 8;
const REGIONS: usize = OWN + 4;

/// A set of regions.
#[derive(Clone, Copy, PartialEq)]
struct Regions(u16);

impl Regions {
    const OWN_VARIABLES: Regions = Regions((1 << OWN) - 1);
    /// What a parameter or phi points to among those.
    const OWN_UNKNOWN: Regions = Regions(1 << OWN);
    const OUTPUT: Regions = Regions(2 << OWN);
    const WORKGROUP: Regions = Regions(4 << OWN);
    const BUFFERS: Regions = Regions(8 << OWN);
    const SHARED: Regions = Regions(14 << OWN);
    const ALL: Regions = Regions((1 << REGIONS) - 1);
    const NONE: Regions = Regions(0);

    fn indices(self) -> impl Iterator<Item = usize> {
        set_bits(self.0.into()).map(|bit| bit.trailing_zeros() as usize)
    }

    /// The regions that may share memory with this one.
    fn overlapping(self) -> Regions {
        match self {
            Regions::OWN_UNKNOWN => Regions(self.0 | Regions::OWN_VARIABLES.0),
            _ if self.0 & Regions::OWN_VARIABLES.0 != 0 => Regions(self.0 | Regions::OWN_UNKNOWN.0),
            _ => self,
        }
    }
}

type Versions = [u32; REGIONS];

#[derive(Default)]
pub(super) struct Memory {
    versions: Versions,
    latest_version: u32,
    at_end_of_block: Vec<Versions>,
    /// What a pointer holds at a version of its region, and the block from which on that is known.
    contents: FxHashMap<(Inst, u32), (Inst, Node)>,
    /// For each region, the block's last store, if nothing can have read it.
    unread_stores: [Option<Inst>; REGIONS],
    regions: InstMap<Option<Regions>>,
    own_variables: usize,
}

impl Memory {
    pub(super) fn start_function(&mut self, cfg: &Cfg) {
        // Clearing a large table for each of many small functions would be quadratic.
        if !(1..1024).contains(&self.contents.capacity()) {
            self.contents = FxHashMap::with_capacity_and_hasher(56, Default::default());
        }
        self.contents.clear();
        self.at_end_of_block.resize(cfg.len(), Versions::default());
    }

    fn renew(&mut self, regions: Regions) {
        self.latest_version += 1;
        regions.indices().for_each(|region| self.versions[region] = self.latest_version);
    }

    fn note_read(&mut self, regions: Regions) {
        regions.indices().for_each(|region| self.unread_stores[region] = None);
    }

    /// No region for memory that never changes, and all of them if the pointer cannot be placed.
    fn region_of(&mut self, module: &Module, pointer: Inst) -> Regions {
        let root = root_of(module, pointer);
        let is_variable = module.op(root) == Op::Variable;
        *self.regions[root].get_or_insert_with(|| match module.storage_class_of(root) {
            _ if is_variable && is_read_only(module, root) => Regions::NONE,
            Some(StorageClass::Function | StorageClass::Private) if is_variable => {
                self.own_variables += 1;
                Regions(1 << (self.own_variables % OWN))
            }
            Some(StorageClass::Function | StorageClass::Private) => Regions::OWN_UNKNOWN,
            Some(StorageClass::Output) => Regions::OUTPUT,
            Some(StorageClass::Workgroup) => Regions::WORKGROUP,
            Some(StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::PhysicalStorageBuffer) => {
                Regions::BUFFERS
            }
            Some(StorageClass::CrossWorkgroup | StorageClass::UniformConstant) => Regions::BUFFERS,
            _ => Regions::ALL,
        })
    }

    fn key(&self, pointer: Inst, region: Regions) -> (Inst, u32) {
        (pointer, self.versions[region.0.trailing_zeros() as usize])
    }
}

impl Simplifier<'_> {
    /// A region keeps its version if all edges bring the same one.
    pub(super) fn enter_memory(&mut self) {
        let memory = &mut self.tables.memory;
        memory.unread_stores = Default::default();
        let mut sources = self.cfg.predecessors(self.here).iter().filter(|&&from| self.states[from] != State::Dead);
        let mut differing = Regions::ALL;
        if sources.clone().all(|&from| self.states[from] == State::Done)
            && let Some(first) = sources.next()
        {
            (memory.versions, differing) = (memory.at_end_of_block[first.index()], Regions::NONE);
            for other in sources.map(|from| &memory.at_end_of_block[from.index()]) {
                (0..REGIONS)
                    .for_each(|region| differing.0 |= u16::from(other[region] != memory.versions[region]) << region);
            }
        }
        memory.renew(differing);
    }

    pub(super) fn leave_memory(&mut self) {
        self.tables.memory.at_end_of_block[self.here.index()] = self.tables.memory.versions;
    }

    fn content(&self, key: (Inst, u32)) -> Option<Inst> {
        let &(value, since) = self.tables.memory.contents.get(&key)?;
        let is_handle = self.editor.type_of(value).is_some_and(|ty| self.editor.is_opaque_type(ty));
        let holds_here = if is_handle { since == self.here } else { self.dominators.dominates(since, self.here) };
        (holds_here && !self.editor.is_erased(value)).then_some(value)
    }

    pub(super) fn visit_load(&mut self, inst: Inst) {
        let Some(Load { pointer, memory_operands, .. }) = self.editor.view(inst) else { return };
        let region = self.tables.memory.region_of(self.editor, pointer);
        if !memory_operands.is_ordinary() || self.info.is_volatile_or_coherent(self.editor, pointer) {
            return self.clobber(Regions(region.overlapping().0 | Regions::SHARED.0));
        } else if !self.editor.is_used(inst) {
            return self.erase(inst);
        }
        let traits = ValueFlags::of(self.editor, inst);
        match (region, traits) {
            (Regions::NONE, Some(traits)) => self.number(inst, traits, Effects::empty()),
            (Regions::ALL, _) | (_, None) => self.tables.memory.note_read(region.overlapping()),
            (_, Some(traits)) => {
                let key = self.tables.memory.key(pointer, region);
                let fits = |&value: &Inst| {
                    self.editor.type_of(value) == self.editor.type_of(inst)
                        && ValueFlags::of(self.editor, value)
                            .is_some_and(|its| traits.is_relaxed() || !its.is_relaxed())
                };
                match self.content(key).filter(fits) {
                    Some(value) => self.replace(inst, value),
                    None if self.load_from_original(inst, pointer, region).is_some() => {}
                    None => {
                        self.tables.memory.note_read(region.overlapping());
                        self.tables.memory.contents.insert(key, (inst, self.here));
                    }
                }
            }
        }
    }

    /// Reads a part of a local from the local that it is a copy of, if neither has changed since.
    fn load_from_original(&mut self, load: Inst, pointer: Inst, region: Regions) -> Option<()> {
        let AccessChain { base: copy, .. } =
            self.editor.view(pointer).filter(|_| region.0 & Regions::OWN_VARIABLES.0 != 0)?;
        let whole = self.content(self.tables.memory.key(copy, region))?;
        let Load { pointer: original, .. } = self.editor.view(whole)?;
        let its_region = self.tables.memory.region_of(self.editor, original);
        let is_alike = original != copy
            && self.editor.type_of(original) == self.editor.type_of(copy)
            && self.editor.op(copy) == Op::Variable;
        (is_alike && self.content(self.tables.memory.key(original, its_region)) == Some(whole)).then_some(())?;
        let chain = self.editor.copy(pointer, Position::Before(load), |id| if id == copy { original } else { id });
        self.editor.set_operand(load, 0, chain);
        self.tables.memory.note_read(its_region.overlapping());
        Some(())
    }

    pub(super) fn visit_store(&mut self, inst: Inst) {
        let Some(Store { pointer, object, memory_operands, .. }) = self.editor.view(inst) else { return };
        let region = self.tables.memory.region_of(self.editor, pointer);
        if !memory_operands.is_ordinary()
            || self.info.is_volatile_or_coherent(self.editor, pointer)
            || matches!(region, Regions::ALL | Regions::NONE)
        {
            return self.clobber(Regions(region.overlapping().0 | Regions::SHARED.0));
        }
        let holds_it = self.content(self.tables.memory.key(pointer, region)) == Some(object);
        if holds_it && !ValueFlags::of(self.editor, object).is_some_and(ValueFlags::is_relaxed) {
            return self.erase(inst);
        }
        let memory = &mut self.tables.memory;
        memory.renew(region.overlapping());
        memory.contents.insert(memory.key(pointer, region), (object, self.here));
        let earlier = memory.unread_stores[region.0.trailing_zeros() as usize].replace(inst);
        let is_overwritten = |&earlier: &Inst| {
            self.editor.view(earlier).is_some_and(|it: Store| {
                it.pointer == pointer && self.editor.type_of(it.object) == self.editor.type_of(object)
            })
        };
        earlier.filter(is_overwritten).into_iter().for_each(|earlier| self.erase(earlier));
    }

    fn clobber(&mut self, regions: Regions) {
        self.tables.memory.renew(regions);
        self.tables.memory.note_read(regions);
    }

    pub(super) fn visit_other_access(&mut self, inst: Inst, effects: Effects) {
        let module: &Module = self.editor;
        let spares_own = match module.op(inst).class() {
            _ if module.is_debug_info(inst) => return,
            OpClass::Barrier | OpClass::Image | OpClass::NonUniform => true,
            OpClass::Atomic => self.info.is_shader,
            _ => !effects.contains(Effects::WRITES),
        };
        self.clobber(if spares_own { Regions::SHARED } else { Regions::ALL });
    }
}
