//! What a stage needs of the outputs of the stage before it.

use std::collections::BTreeSet;

use super::locations::Locations;
use super::stages::Stages;
use super::varyings::{MAX_LOCATIONS, Slot, Varying};
use crate::Module;
use crate::analysis::pointers::{AccessKind, accesses};
use crate::grammar::{BuiltIn, Op, StorageClass};

/// The outputs that only the rasterizer or the next shader reads. Every other built-in is always live.
const OPTIONAL_BUILT_INS: [BuiltIn; 3] = [BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

/// Slots that something may read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveInputs {
    /// The locations. Those from [`MAX_LOCATIONS`] on are live without being listed.
    pub locations: BTreeSet<u32>,
    /// Which of `PointSize`, `ClipDistance` and `CullDistance`. The other built-ins are live without being listed.
    pub built_ins: BTreeSet<BuiltIn>,
}

impl LiveInputs {
    /// Asks about each single location, and about each built-in that may be dead.
    pub fn from_fn(is_live: impl Fn(&Slot) -> bool) -> LiveInputs {
        let locations = (0..MAX_LOCATIONS).map(|location| Slot::Locations(location..location + 1));
        let mut live = LiveInputs::default();
        locations.chain(OPTIONAL_BUILT_INS.map(Slot::BuiltIn)).filter(is_live).for_each(|slot| live.insert(slot));
        live
    }

    /// Makes a slot live.
    pub fn insert(&mut self, slot: Slot) {
        match slot {
            Slot::Locations(range) => self.locations.extend(range.start..range.end.min(MAX_LOCATIONS)),
            Slot::BuiltIn(built_in) => self.built_ins.extend(OPTIONAL_BUILT_INS.iter().find(|&&it| it == built_in)),
        }
    }

    /// Whether any part of a slot is live.
    pub fn overlaps(&self, slot: &Slot) -> bool {
        match slot {
            Slot::Locations(range) => range.end > MAX_LOCATIONS || self.locations.range(range.clone()).next().is_some(),
            Slot::BuiltIn(built_in) => !OPTIONAL_BUILT_INS.contains(built_in) || self.built_ins.contains(built_in),
        }
    }
}

/// What the entry points of a module may read of their inputs. Dead code counts, so optimize first.
///
/// None unless there are entry points, and each is of a tessellation, geometry or fragment stage.
pub fn live_inputs(module: &Module) -> Option<LiveInputs> {
    let stages = Stages::of(module);
    if stages.is_empty() || !(Stages::TESSELLATION | Stages::GEOMETRY | Stages::FRAGMENT).contains(stages) {
        return None;
    }
    let mut live = LiveInputs::default();
    // The rasterizer stands before a fragment shader.
    if stages.contains(Stages::FRAGMENT) {
        live.built_ins.extend(OPTIONAL_BUILT_INS);
    }
    let locations = Locations::default();
    for input in Varying::all(module).iter().filter(|varying| varying.class == StorageClass::Input) {
        for access in accesses(module, input.variable) {
            if access.kind != AccessKind::Derive && module.op(access.user) != Op::EntryPoint {
                input.slots(module, &locations, access.pointer).into_iter().for_each(|slot| live.insert(slot));
            }
        }
    }
    Some(live)
}
