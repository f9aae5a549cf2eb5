//! Locations and components of the variables that pass between stages in Vulkan.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::interface::{Assignment, LocationRange, LocationSpace, Locations, Stages};
use spv_opt_ir::grammar::{Decoration as D, StorageClass as Class, *};
use spv_opt_ir::{Inst, Type};

use crate::cache::Holds;
use crate::check::{Check, Result};

/// Higher locations are not checked for overlap. No device has as many, and it bounds the work.
const MAX_LOCATIONS: u32 = 4096;

/// The locations of one storage class in one entry point.
struct Occupancy<'a> {
    c: &'a Check<'a>,
    stage: Stages,
    class: Class,
    locations: Rc<Locations>,
    /// A bit for each component that is taken.
    taken: FxHashMap<(LocationSpace, u32), u8>,
}

/// The variables that an entry point lists in one storage class.
pub(super) fn check(c: &Check, model: ExecutionModel, class: Class, variables: impl Iterator<Item = Inst>) -> Result {
    let stage = Stages::from(model);
    if !(Stages::VERTEX | Stages::TESSELLATION | Stages::GEOMETRY | Stages::FRAGMENT).contains(stage) {
        return Ok(());
    }
    let mut occupancy = Occupancy { c, stage, class, locations: c.analyses.locations(c), taken: FxHashMap::default() };
    for variable in variables {
        occupancy.variable(variable).map_err(|problem| problem.at(variable))?;
    }
    Ok(())
}

impl Occupancy<'_> {
    fn variable(&mut self, variable: Inst) -> Result {
        let c = self.c;
        let Some(declared) = c.contents(variable) else { return Ok(()) };
        self.decorations(variable, declared)?;
        let Some(Assignment { space, ty, ranges, .. }) = Assignment::of(c, self.stage, variable) else { return Ok(()) };
        if self.class == Class::TileImageEXT {
            let location = c.decoration_word(variable, D::Location);
            return location.map_or(Ok(()), |location| self.take(space, location, 0xf));
        }
        let is_struct = c.op(ty) == Op::TypeStruct;
        if is_struct && c.holds(ty, Holds::BUILT_IN) {
            return Ok(());
        }
        for range in ranges {
            match (range.location, range.member) {
                (Some(_), _) => self.range(space, range)?,
                (None, Some(member)) => {
                    let rule = ("location-missing", 4919);
                    fail!(rule, "the variable has no Location, so member {} of {} needs one", member, ty)
                }
                (None, None) => {
                    fail!(("location-missing", if is_struct { 4917 } else { 4916 }), "{} needs a Location", variable)
                }
            }
        }
        Ok(())
    }

    /// Those that only the interface of a fragment shader may have.
    fn decorations(&self, variable: Inst, declared: Type) -> Result {
        let is_fragment = self.stage == Stages::FRAGMENT;
        for decorated in self.c.decorations(variable) {
            match decorated.kind {
                D::BuiltIn => break,
                D::Index => {
                    let is_allowed = is_fragment && self.class == Class::Output;
                    ensure!(is_allowed, "decoration-class", "Index is for outputs of Fragment");
                }
                D::PerVertexKHR => {
                    ensure!(is_fragment, ("decoration-class", 6777), "PerVertexKHR is for inputs of Fragment");
                    let is_array = self.c.without_array(declared) != declared;
                    ensure!(is_array, ("interface", 6778), "a PerVertexKHR input is an array");
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn range(&mut self, space: LocationSpace, range: LocationRange) -> Result {
        let c = self.c;
        let ty = range.ty;
        ensure!(!c.holds(ty, Holds::NO_LOCATION), "location-type", "{} cannot be given a location", ty);
        let is_repeated = c.holds(ty, Holds::MEMBER_LOCATION);
        ensure!(!is_repeated, ("location-twice", 4918), "{} has a Location, and so have its members", ty);
        for (location, components) in self.locations.slots(c, range) {
            if location >= MAX_LOCATIONS {
                break;
            }
            self.take(space, location, components)?;
        }
        Ok(())
    }

    fn take(&mut self, space: LocationSpace, location: u32, components: u8) -> Result {
        let taken = self.taken.entry((space, location)).or_default();
        let shared = *taken & components;
        *taken |= components;
        let vuid = match self.class {
            Class::Input => 8721,
            Class::Output => 8722,
            _ => 8723,
        };
        let rule = ("location-overlap", vuid);
        let component = shared.trailing_zeros();
        ensure!(shared == 0, rule, "component {} of {} location {} is taken twice", component, self.class, location);
        Ok(())
    }
}
