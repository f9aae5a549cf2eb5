//! Vulkan's rules of alignment. Each aggregate is laid out once for each set of rules, after its constituents.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::decorations::{Decorations, MatrixLayout, Stated};
use super::descriptors::{DescriptorLayout, is_descriptor};
use crate::analysis::type_memo::width_and_lanes;
use crate::grammar::Op;
use crate::{Module, Type, TypeKind};

/// The bytes of a `vec4`: what std140 rounds alignments up to, and what a vector may not straddle.
const VEC4: u64 = 16;

/// A set of rules of alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LayoutRules {
    /// Everything is aligned as its scalars are.
    Scalar,
    /// Vulkan's base alignment.
    Std430,
    /// Vulkan's extended alignment.
    Std140,
    /// As `Std430`, but a member that is a vector only must not straddle a 16-byte boundary.
    RelaxedStd430,
    /// As `Std140`, with the same exception.
    RelaxedStd140,
}

impl LayoutRules {
    fn vector_alignment(self, component: u64, lanes: u64) -> u64 {
        match self {
            LayoutRules::Scalar => component,
            _ if lanes > 2 => component * 4,
            _ => component * lanes,
        }
    }

    /// The alignment of an aggregate or a matrix whose constituents need `alignment`.
    fn extend(self, alignment: u64) -> u64 {
        match self {
            LayoutRules::Std140 | LayoutRules::RelaxedStd140 => alignment.next_multiple_of(VEC4),
            _ => alignment,
        }
    }

    fn is_relaxed(self) -> bool {
        matches!(self, LayoutRules::RelaxedStd430 | LayoutRules::RelaxedStd140)
    }
}

/// What a type takes in memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// What its offset must be a multiple of.
    pub alignment: u64,
    /// The bytes up to the end of its last constituent. An array of unknown length counts as empty.
    pub size: u64,
    /// A bit for each offset modulo 16 at which a vector inside would straddle a 16-byte boundary.
    straddles_at: u16,
    /// A struct and a member that accounts for one of those bits, the lowest if it is set.
    straddler: Option<(Type, u32)>,
}

impl Layout {
    fn new(alignment: u64, size: u64) -> Layout {
        Layout { alignment: alignment.max(1), size, ..Layout::default() }
    }

    /// A struct and its member, a vector, that straddles a 16-byte boundary if the type starts at one. Only the relaxed
    /// rules leave room for that, and they forbid it.
    pub fn straddling_member(&self) -> Option<(Type, u32)> {
        self.straddler.filter(|_| self.straddles_at & 1 != 0)
    }

    fn include(&mut self, constituent: &Layout, offset: u64) {
        let straddles_at = constituent.straddles_at.rotate_right((offset % VEC4) as u32);
        if straddles_at & 1 != 0 && self.straddles_at & 1 == 0 || self.straddler.is_none() {
            self.straddler = constituent.straddler;
        }
        self.straddles_at |= straddles_at;
    }
}

/// Why a type has no layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayoutError {
    /// The struct or array whose decorations are at fault.
    pub ty: Type,
    /// What is wrong with them.
    pub fault: LayoutFault,
}

/// A rule that the decorations of a struct or an array break.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum LayoutFault {
    MissingOffset { member: u32 },
    MisalignedMember { member: u32, offset: u64, alignment: u64 },
    OverlappingMember { member: u32, offset: u64, first_free: u64 },
    RuntimeArrayNotLast,
    MissingArrayStride,
    MisalignedArrayStride { stride: u64, alignment: u64 },
    ShortArrayStride { stride: u64, element_size: u64 },
    MissingMatrixOrder { member: u32 },
    MissingMatrixStride { member: u32 },
    MisalignedMatrixStride { matrix: Type, stride: u64, alignment: u64 },
    ShortMatrixStride { matrix: Type, stride: u64 },
}

/// All that the layout of a type depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub ty: Type,
    pub rules: LayoutRules,
    /// That of the member that holds the type.
    pub matrix: MatrixLayout,
}

pub(super) struct Calculator<'a> {
    pub module: &'a Module,
    pub decorations: &'a Decorations,
    /// The aggregates that have been laid out without a fault.
    pub known: &'a mut FxHashMap<Key, Layout>,
}

impl Calculator<'_> {
    /// A postorder walk with an explicit stack.
    pub(super) fn lay_out(&mut self, root: Key) -> Result<Layout, LayoutError> {
        let mut pending: SmallVec<[Key; 8]> = smallvec![root];
        while let Some(&key) = pending.last() {
            if self.known.contains_key(&key) || !self.module.op(key.ty).is_aggregate() {
                pending.pop();
                continue;
            }
            let depth = pending.len();
            self.push_unknown_constituents(key, &mut pending);
            if pending.len() == depth {
                let layout = match self.module.element_type(key.ty) {
                    Some(element) => self.array(key.ty, Key { ty: element, ..key }),
                    None => self.structure(key),
                };
                self.known.insert(key, layout.map_err(|fault| LayoutError { ty: key.ty, fault })?);
                pending.pop();
            }
        }
        self.constituent(root).map_err(|fault| LayoutError { ty: root.ty, fault })
    }

    fn push_unknown_constituents(&self, whole: Key, pending: &mut SmallVec<[Key; 8]>) {
        let module = self.module;
        // An invalid module may hold a cycle, which has to step to a later type somewhere.
        let is_unknown = |key: &Key| {
            module.op(key.ty).is_aggregate() && module.comes_before(key.ty, whole.ty) && !self.known.contains_key(key)
        };
        if let Some(element) = module.element_type(whole.ty) {
            pending.extend(Some(Key { ty: element, ..whole }).filter(is_unknown));
            return;
        }
        let members = self.decorations.members(module, whole.ty);
        let placed = members.iter().filter(|member| member.offset.bytes().is_some());
        pending.extend(placed.map(|member| Key { ty: member.ty, matrix: member.matrix, ..whole }).filter(is_unknown));
    }

    /// An aggregate that has been laid out, or any other type.
    fn constituent(&self, key: Key) -> Result<Layout, LayoutFault> {
        let module = self.module;
        if module.op(key.ty).is_aggregate() {
            return Ok(self.known.get(&key).copied().unwrap_or(Layout::new(1, 0)));
        }
        if is_descriptor(module.op(key.ty)) {
            let DescriptorLayout { size, alignment } = self.decorations.descriptors.of(module, key.ty);
            return Ok(Layout::new(alignment.into(), size.into()));
        }
        let (width, lanes) = width_and_lanes(module, key.ty);
        let component = u64::from(width / 8);
        let lanes = u64::from(lanes);
        match module.kind(key.ty) {
            TypeKind::Matrix { count, .. } => matrix(key, component, lanes, count.into()),
            _ => Ok(Layout::new(key.rules.vector_alignment(component, lanes), component * lanes)),
        }
    }

    fn array(&self, ty: Type, element: Key) -> Result<Layout, LayoutFault> {
        let rules = element.rules;
        let element = self.constituent(element)?;
        let alignment = rules.extend(element.alignment);
        let stride = match self.decorations.array_stride(self.module, ty) {
            Stated::Missing => return Err(LayoutFault::MissingArrayStride),
            Stated::Unknown => return Ok(Layout::new(alignment, element.size)),
            Stated::Bytes(stride) => stride,
        };
        if stride % alignment != 0 {
            return Err(LayoutFault::MisalignedArrayStride { stride, alignment });
        }
        if stride < element.size.max(1) {
            return Err(LayoutFault::ShortArrayStride { stride, element_size: element.size });
        }
        let length = self.module.constituent_count(ty).map(u64::from);
        let end_of_last = |length: u64| length.saturating_sub(1).saturating_mul(stride).saturating_add(element.size);
        let mut layout = Layout::new(alignment, length.map_or(0, end_of_last));
        // The offsets of later elements repeat, modulo 16.
        for index in 0..length.unwrap_or(1).min(VEC4) {
            layout.include(&element, index * (stride % VEC4));
        }
        Ok(layout)
    }

    fn structure(&self, Key { ty, rules, .. }: Key) -> Result<Layout, LayoutFault> {
        let module = self.module;
        let members = self.decorations.members(module, ty);
        let mut by_offset: SmallVec<[u32; 16]> = (0..members.len() as u32).collect();
        by_offset.sort_by_key(|&member| members[member as usize].offset.bytes().unwrap_or(u64::MAX));

        let mut layout = Layout::new(1, 0);
        let mut first_free = 0;
        for &member in &by_offset {
            let stated = members[member as usize];
            let op = module.op(stated.ty);
            if stated.offset == Stated::Missing {
                return Err(LayoutFault::MissingOffset { member });
            }
            if module.op(module.without_arrays(stated.ty)) == Op::TypeMatrix {
                if stated.matrix.order.is_none() {
                    return Err(LayoutFault::MissingMatrixOrder { member });
                }
                if stated.matrix.stride == 0 {
                    return Err(LayoutFault::MissingMatrixStride { member });
                }
            }
            let mut own = self.constituent(Key { ty: stated.ty, rules, matrix: stated.matrix })?;
            if rules.is_relaxed() && matches!(op, Op::TypeVector | Op::TypeVectorIdEXT) {
                let (width, _) = width_and_lanes(module, stated.ty);
                own = Layout { straddler: Some((ty, member)), ..relaxed_vector(u64::from(width / 8), own.size) };
            }
            let alignment = own.alignment;
            layout.alignment = rules.extend(layout.alignment.max(alignment));

            let Stated::Bytes(offset) = stated.offset else { continue };
            if op == Op::TypeRuntimeArray && by_offset.last() != Some(&member) {
                return Err(LayoutFault::RuntimeArrayNotLast);
            }
            if offset % alignment != 0 {
                return Err(LayoutFault::MisalignedMember { member, offset, alignment });
            }
            if offset < first_free {
                return Err(LayoutFault::OverlappingMember { member, offset, first_free });
            }
            layout.include(&own, offset);
            layout.size = offset.saturating_add(own.size);
            let is_padded = rules != LayoutRules::Scalar && matches!(op, Op::TypeArray | Op::TypeStruct);
            let padding_unit = if is_padded { alignment } else { 1 };
            first_free = layout.size.checked_next_multiple_of(padding_unit).unwrap_or(u64::MAX);
        }
        Ok(layout)
    }
}

fn matrix(key: Key, component: u64, rows: u64, columns: u64) -> Result<Layout, LayoutFault> {
    let is_row_major = key.matrix.is_row_major();
    let (vectors, lanes) = if is_row_major { (rows, columns) } else { (columns, rows) };
    let stride = u64::from(key.matrix.stride);
    let alignment = key.rules.extend(key.rules.vector_alignment(component, lanes).max(1));
    if stride % alignment != 0 {
        return Err(LayoutFault::MisalignedMatrixStride { matrix: key.ty, stride, alignment });
    }
    if stride != 0 && stride < lanes * component {
        return Err(LayoutFault::ShortMatrixStride { matrix: key.ty, stride });
    }
    let last_vector = if is_row_major { lanes * component } else { stride };
    Ok(Layout::new(alignment, (vectors.saturating_sub(1) * stride).saturating_add(last_vector)))
}

/// A vector of up to 16 bytes must lie within one `vec4`, and a longer one must start with one.
fn relaxed_vector(component: u64, size: u64) -> Layout {
    let fitting_offsets = if size <= VEC4 { VEC4 + 1 - size.max(1) } else { 1 };
    Layout { straddles_at: (u32::MAX << fitting_offsets) as u16, ..Layout::new(component, size) }
}
