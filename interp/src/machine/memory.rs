//! Regions of memory, pointers into them, and loads and stores of whole values.

use rustc_hash::FxHashMap;
use spv_opt_ir::Type;
use spv_opt_ir::grammar::Op;

use super::Machine;
use crate::cells::Cells;
use crate::endpoint::Endpoint;
use crate::shape::{Kind, Shape, Sort};
use crate::value::{Format, MatrixLayout, Pointer, RegionId, Scalar, Value};
use crate::verdict::{Expected, Reason, Run};
use crate::world::hash;

pub(super) struct Region {
    /// What has been written.
    pub cells: Cells,
    /// Where the rest comes from. A variable has no place, and the rest of it is undefined.
    pub place: Option<Endpoint>,
    size: u64,
    pub is_shared: bool,
}

/// Who touched each shared scalar since the last barrier.
#[derive(Default)]
pub(super) struct Races(FxHashMap<(RegionId, u64), Access>);

struct Access {
    /// None once there are several.
    invocation: Option<usize>,
    is_written: bool,
}

impl Races {
    pub(super) fn pass_barrier(&mut self) {
        self.0.clear();
    }

    /// Whether the access is in a race.
    fn record(&mut self, region: RegionId, offset: u64, invocation: usize, is_write: bool) -> bool {
        let access =
            self.0.entry((region, offset)).or_insert(Access { invocation: Some(invocation), is_written: false });
        access.invocation = access.invocation.filter(|&first| first == invocation);
        access.is_written |= is_write;
        access.is_written && access.invocation.is_none()
    }
}

impl Machine<'_, '_> {
    fn add_region(&mut self, place: Option<Endpoint>, size: u64) -> RegionId {
        self.regions.push(Region { cells: Cells::default(), place, size, is_shared: place.is_some() });
        RegionId(self.regions.len() as u32 - 1)
    }

    pub(super) fn region_of(&mut self, place: Endpoint) -> RegionId {
        if let Some(&region) = self.places.get(&place) {
            return region;
        }
        let region = self.add_region(Some(place), u64::MAX);
        self.places.insert(place, region);
        region
    }

    pub(super) fn region(&mut self, pointer: Pointer) -> Run<&mut Region> {
        self.regions.get_mut(pointer.region.0 as usize).ok_or(Reason::Undefined("an invalid address"))
    }

    pub(super) fn new_variable(&mut self, ty: Type) -> Run<Pointer> {
        self.allocate(8)?;
        // In a shader, every index is checked on the way to the address.
        let size = if self.globals.program.is_kernel { self.globals.shape(ty)?.size } else { u64::MAX };
        Ok(Pointer::new(self.add_region(None, size), 0, false))
    }

    /// Makes the contents of a variable undefined again.
    pub(super) fn clear(&mut self, variable: Pointer) -> Run<()> {
        self.scalars_in_memory -= std::mem::take(&mut self.region(variable)?.cells).len() as u64;
        Ok(())
    }

    /// The pointer to one constituent of what `pointer` points to.
    pub(super) fn constituent(&mut self, mut pointer: Pointer, shape: &Shape, index: i64) -> Run<Pointer> {
        let (bytes, descriptors) = match shape.kind {
            Kind::Struct(ref members) => {
                let member = usize::try_from(index).ok().and_then(|index| members.get(index)).expected()?;
                pointer.is_volatile |= member.is_volatile;
                pointer.matrix = if pointer.is_explicit { member.matrix } else { MatrixLayout::default() };
                let explicit = member.offset.filter(|_| pointer.is_explicit);
                (explicit.map_or(member.natural_offset, u64::from), member.first_descriptor)
            }
            Kind::Sequence { element, count, sort } => {
                let element = self.globals.shape(element)?;
                let MatrixLayout { stride, is_row_major } = pointer.matrix;
                let stride = match sort {
                    Sort::Array { stride: Some(stride) } if pointer.is_explicit => stride.into(),
                    Sort::Matrix if stride != 0 && is_row_major => element.format.size(),
                    Sort::Matrix | Sort::Vector if stride != 0 && is_row_major == (sort == Sort::Vector) => {
                        stride.into()
                    }
                    _ => element.size,
                };
                // A buffer is as long as the inputs need it to be.
                let index = if count.is_none() && index < 0 { u64::from(index as u32) } else { index as u64 };
                pointer.is_out_of_bounds |=
                    !self.globals.program.is_kernel && count.is_some_and(|count| index >= count);
                (index.wrapping_mul(stride), index.wrapping_mul(element.descriptors))
            }
            _ => return Err(Reason::Invalid),
        };
        let is_struct = matches!(shape.kind, Kind::Struct(_));
        let is_block = pointer.is_explicit && is_struct && !shape.is_group;
        if shape.descriptors > 0
            && !is_block
            && let Some(Endpoint::Descriptor { set, binding, element }) = self.region(pointer)?.place
        {
            let place = if !is_struct && self.setup.kept_arrays.contains(&(set, binding)) {
                Endpoint::Descriptor { set, binding, element: element.wrapping_add(descriptors as u32) }
            } else {
                Endpoint::Descriptor { set, binding: binding.wrapping_add(descriptors as u32), element }
            };
            return Ok(Pointer { region: self.region_of(place), ..pointer });
        }
        Ok(pointer.advance(bytes))
    }

    pub(super) fn load(&mut self, pointer: Pointer, ty: Type) -> Run<Value> {
        let shape = self.globals.shape(ty)?;
        match shape.kind {
            Kind::Scalar => self.load_scalar(pointer, shape.format).map(|scalar| self.own_half(ty, scalar).into()),
            Kind::Pointer => {
                let address = self.load_scalar(pointer, shape.format)?;
                Ok(match self.region(pointer)?.cells.get(pointer.offset) {
                    Some(stored @ Value::Pointer(_)) => {
                        stored.clone().doubted_if(pointer.is_doubtful || pointer.is_out_of_bounds)
                    }
                    _ => self.globals.pointer_at(address),
                })
            }
            _ => {
                self.charge(shape.constituents())?;
                let constituent = |index| {
                    let constituent = self.constituent(pointer, shape, index as i64)?;
                    self.load(constituent, shape.constituent_type(index)?)
                };
                (0..shape.constituents()).map(constituent).collect()
            }
        }
    }

    /// An image or a sampler takes only its half of a [handle](Format::Handle).
    pub(super) fn own_half(&self, ty: Type, scalar: Scalar) -> Scalar {
        let half = match self.globals.program.module.op(ty) {
            Op::TypeImage => u32::MAX.into(),
            Op::TypeSampler => u64::MAX << 32,
            _ => u64::MAX,
        };
        Scalar { bits: scalar.bits & half, ..scalar }
    }

    pub(super) fn store(&mut self, pointer: Pointer, ty: Type, value: &Value) -> Run<()> {
        let shape = self.globals.shape(ty)?;
        let Value::Composite(constituents) = value else {
            return self.store_leaf(pointer, shape.format, value.clone());
        };
        self.charge(constituents.len() as u64)?;
        constituents.iter().zip(0..).try_for_each(|(value, index)| {
            let constituent = self.constituent(pointer, shape, index)?;
            self.store(constituent, shape.constituent_type(index as u64)?, value)
        })
    }

    pub(super) fn load_scalar(&mut self, pointer: Pointer, format: Format) -> Run<Scalar> {
        self.outcome.came_close |= pointer.is_doubtful;
        if !self.access(pointer, format, Op::Load)? {
            self.hazard("loads out of bounds");
            return Ok(Scalar::undefined(format));
        }
        let region = &self.regions[pointer.region.0 as usize];
        let scalar = region.cells.read(pointer.offset, format, |offset, format| match region.place {
            Some(place) => self.world.read(place, offset, format),
            None => Scalar::undefined(format),
        });
        Ok(scalar.doubted_if(pointer.is_doubtful))
    }

    pub(super) fn store_leaf(&mut self, pointer: Pointer, format: Format, value: Value) -> Run<()> {
        if self.invocation().is_helper && self.region(pointer)?.is_shared {
            return Ok(());
        }
        if pointer.is_doubtful {
            self.excuse("a store to an address that is undefined or that rounding may change");
        }
        if !self.access(pointer, format, Op::Store)? {
            self.hazard("stores out of bounds");
            self.excuse("a store out of bounds");
            return Ok(());
        }
        let cells = &mut self.region(pointer)?.cells;
        let before = cells.len() as u64;
        cells.write(pointer.offset, format.size(), value);
        let after = cells.len() as u64;
        self.scalars_in_memory -= before;
        self.allocate(after)
    }

    /// Records an access, and tells whether it is within bounds.
    fn access(&mut self, pointer: Pointer, format: Format, op: Op) -> Run<bool> {
        let &mut Region { place, size, is_shared, .. } = self.region(pointer)?;
        if pointer.is_out_of_bounds || pointer.offset + format.size() > size {
            return Ok(false);
        }
        // Loading a handle does not touch the image.
        if pointer.is_volatile && is_shared && format != Format::Handle {
            let address = place.map_or(0, |place| hash((place, pointer.offset)));
            self.log(op, vec![Scalar::word(address).doubted_if(pointer.is_doubtful)])?;
        }
        // Otherwise both modules run their invocations in the same order, and a race has the same winner.
        let is_watched = is_shared && self.globals.program.interleaves && self.outcome.excuse.is_none();
        if is_watched && self.races.record(pointer.region, pointer.offset, self.current, op == Op::Store) {
            self.excuse("the order in which invocations access shared memory");
        }
        Ok(true)
    }
}
