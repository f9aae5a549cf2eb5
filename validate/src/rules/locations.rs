//! Locations and components of the variables that pass between stages in Vulkan.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spv_opt_ir::grammar::{Decoration as D, StorageClass as Class, *};
use spv_opt_ir::{Inst, Type};

use crate::check::{Check, Verdict};
use crate::facts::{Forms, Holds, Stages};

/// Higher locations are not checked for overlap. No device has as many, and it bounds the work.
const LOCATIONS: u32 = 4096;

/// Variables compete for locations only if they agree in all of this.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Space {
    is_patch: bool,
    is_second_source: bool,
    stream: u32,
}

struct Assignment<'a> {
    c: &'a Check<'a>,
    class: Class,
    /// A bit for each component that is taken.
    taken: FxHashMap<(Space, u32), u8>,
}

/// The variables that an entry point lists in one storage class.
pub(super) fn check(c: &Check, model: ExecutionModel, class: Class, variables: impl Iterator<Item = Inst>) -> Verdict {
    let stage = Stages::from(model);
    if !(Stages::VERTEX | Stages::TESSELLATION | Stages::GEOMETRY | Stages::FRAGMENT).contains(stage) {
        return Ok(());
    }
    let mut assignment = Assignment { c, class, taken: FxHashMap::default() };
    for variable in variables {
        assignment.variable(stage, variable).map_err(|problem| problem.at(variable))?;
    }
    Ok(())
}

impl Assignment<'_> {
    fn variable(&mut self, stage: Stages, variable: Inst) -> Verdict {
        let (c, is_output) = (self.c, self.class == Class::Output);
        let Some(declared) = c.contents(variable) else { return Ok(()) };
        let (mut space, mut location, mut component, mut is_per_vertex) = (Space::default(), None, 0, false);
        for decorated in c.decorations(variable) {
            let word = decorated.word().unwrap_or(0);
            match decorated.kind {
                D::BuiltIn => return Ok(()),
                D::Location => location = Some(word),
                D::Component => component = word,
                D::Patch => space.is_patch = true,
                D::Stream if stage == Stages::GEOMETRY && is_output => space.stream = word,
                D::Index => {
                    ensure!(
                        stage == Stages::FRAGMENT && is_output,
                        "decoration-class",
                        "Index is for outputs of Fragment"
                    );
                    space.is_second_source = word == 1;
                }
                D::PerVertexKHR => {
                    ensure!(
                        stage == Stages::FRAGMENT,
                        ("decoration-class", 6777),
                        "PerVertexKHR is for inputs of Fragment"
                    );
                    ensure!(
                        c.without_array(declared) != declared,
                        ("interface", 6778),
                        "a PerVertexKHR input is an array"
                    );
                    is_per_vertex = true;
                }
                _ => {}
            }
        }
        if self.class == Class::TileImageEXT {
            return location.map_or(Ok(()), |location| self.take(space, location, 0xf));
        }
        let is_arrayed = match stage {
            Stages::CONTROL => !space.is_patch,
            Stages::EVALUATION => !is_output && !space.is_patch,
            Stages::GEOMETRY => !is_output,
            _ => is_per_vertex,
        };
        let ty = if is_arrayed { c.without_array(declared) } else { declared };
        let is_struct = c.op(ty) == Op::TypeStruct;
        match location {
            _ if is_struct && c.holds(ty, Holds::BUILT_IN) => Ok(()),
            Some(location) => self.place(space, ty, location, component),
            None if c.has_decoration(ty, D::Block) => self.block(space, ty),
            None => fail!(("location-missing", if is_struct { 4917 } else { 4916 }), "{} needs a Location", variable),
        }
    }

    fn block(&mut self, space: Space, block: Type) -> Verdict {
        let c = self.c;
        let mut places: SmallVec<[(Option<u32>, u32); 8]> = smallvec![(None, 0); c.members(block).count()];
        for decorated in c.member_decorations(block) {
            match (decorated.member.and_then(|member| places.get_mut(member as usize)), decorated.kind) {
                (Some(place), D::Location) => place.0 = decorated.word(),
                (Some(place), D::Component) => place.1 = decorated.word().unwrap_or(0),
                _ => {}
            }
        }
        for (index, (member, (location, component))) in c.members(block).zip(places).enumerate() {
            let Some(location) = location else {
                fail!(
                    ("location-missing", 4919),
                    "the variable has no Location, so member {} of {} needs one",
                    index,
                    block
                )
            };
            self.place(space, member, location, component)?;
        }
        Ok(())
    }

    fn place(&mut self, space: Space, ty: Type, first: u32, component: u32) -> Verdict {
        let (c, shape) = (self.c, self.c.shape(ty));
        ensure!(!c.holds(ty, Holds::NO_LOCATION), "location-type", "{} cannot be given a location", ty);
        ensure!(
            !c.holds(ty, Holds::MEMBER_LOCATION),
            ("location-twice", 4918),
            "{} has a Location, and so have its members",
            ty
        );
        let element = c.shape(c.innermost(ty));
        // Only scalars and vectors can leave a part of a location free.
        let components = match element.forms.intersects(Forms::SCALAR | Forms::VECTOR) {
            true => ((1 << (element.lanes.min(4) * if element.width == 64 { 2 } else { 1 })) - 1) << component.min(3),
            false => u32::MAX,
        };
        for location in first..first.saturating_add(shape.locations).min(LOCATIONS) {
            let part = if components == u32::MAX { 0 } else { (location - first) % element.locations.max(1) };
            self.take(space, location, (components >> (4 * part) & 0xf) as u8)?;
        }
        Ok(())
    }

    fn take(&mut self, space: Space, location: u32, components: u8) -> Verdict {
        let taken = self.taken.entry((space, location)).or_default();
        let (shared, class) = (*taken & components, self.class);
        *taken |= components;
        let vuid = match class {
            Class::Input => 8721,
            Class::Output => 8722,
            _ => 8723,
        };
        let component = shared.trailing_zeros();
        ensure!(
            shared == 0,
            ("location-overlap", vuid),
            "component {} of {} location {} is taken twice",
            component,
            class,
            location
        );
        Ok(())
    }
}
