//! Explicit layout: the offsets and strides that a module states, and the sizes and alignments that follow from them.

mod decorations;
mod descriptors;
mod rules;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::decorations::Decorations;
pub use self::decorations::{MatrixLayout, MatrixOrder, MemberLayout, Stated};
pub use self::descriptors::{DescriptorLayout, Descriptors};
use self::rules::{Calculator, Key};
pub use self::rules::{Layout, LayoutError, LayoutFault, LayoutRules};
use super::type_memo::{TypeMemo, width_and_lanes};
use crate::view::AccessChain;
use crate::{Inst, Module, Type, TypeKind};

/// The layouts of a module's types, each computed when it is first asked for. It holds until a type or a decoration
/// that it has read is edited.
#[derive(Debug, Default)]
pub struct Layouts {
    decorations: Decorations,
    aggregates: RefCell<FxHashMap<Key, Layout>>,
    largest_scalars: TypeMemo,
}

/// The distance in bytes from the base of an access chain to its result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChainOffset {
    /// What the constant indices add up to, modulo 2³².
    pub constant: u32,
    /// The bitwise or of the strides that the other indices are multiplied by.
    pub dynamic_strides: u32,
}

impl ChainOffset {
    /// The largest power of two that divides the distance whatever the indices; none if the distance is zero.
    pub fn alignment(self) -> Option<u32> {
        1u32.checked_shl((self.constant | self.dynamic_strides).trailing_zeros())
    }
}

impl Layouts {
    /// For a device whose descriptors have these layouts.
    pub fn new(descriptors: Descriptors) -> Layouts {
        Layouts { decorations: Decorations::new(descriptors), ..Layouts::default() }
    }

    pub(super) fn descriptors(&self) -> &Descriptors {
        &self.decorations.descriptors
    }

    /// The size and alignment of a type, or the first of the rules that its decorations break.
    pub fn of(&self, module: &Module, ty: Type, rules: LayoutRules) -> Result<Layout, LayoutError> {
        self.lay_out(module, Key { ty, rules, matrix: MatrixLayout::default() })
    }

    /// The same for a member of a struct, whose matrices have the layout that the struct gives them.
    pub fn of_member(&self, module: &Module, member: &MemberLayout, rules: LayoutRules) -> Result<Layout, LayoutError> {
        self.lay_out(module, Key { ty: member.ty, rules, matrix: member.matrix })
    }

    fn lay_out(&self, module: &Module, key: Key) -> Result<Layout, LayoutError> {
        let mut known = self.aggregates.borrow_mut();
        let mut calculator = Calculator { module, decorations: &self.decorations, known: &mut known };
        calculator.lay_out(key)
    }

    /// The members of a struct, by index.
    pub fn members(&self, module: &Module, ty: Type) -> Rc<[MemberLayout]> {
        self.decorations.members(module, ty)
    }

    /// The stride of an array or pointer type.
    pub fn array_stride(&self, module: &Module, ty: Type) -> Stated {
        self.decorations.array_stride(module, ty)
    }

    /// The bytes of the widest scalar or pointer in a type: the least alignment of a physical access to it.
    pub fn largest_scalar(&self, module: &Module, ty: Type) -> u32 {
        let of_leaf = |leaf| width_and_lanes(module, leaf).0 / 8;
        self.largest_scalars.get(module, ty, of_leaf, |_, sizes| sizes.iter().copied().max().unwrap_or(0))
    }

    /// Where an `OpAccessChain` or `OpInBoundsAccessChain` leads. An offset or stride that is not known counts as zero.
    pub fn chain_offset(&self, module: &Module, chain: Inst) -> Option<ChainOffset> {
        let AccessChain { base, indices, .. } = module.view(chain)?;
        let or_zero = |stated: Stated| stated.bytes().unwrap_or(0) as u32;
        let mut ty = module.pointee_of(base)?;
        let mut matrix = MatrixLayout::default();
        let mut offset = ChainOffset::default();
        for index in indices.iter() {
            let constant = module.constant_u32(index);
            let stride = match module.kind(ty) {
                TypeKind::Struct => {
                    let member = *self.members(module, ty).get(constant? as usize)?;
                    offset.constant = offset.constant.wrapping_add(or_zero(member.offset));
                    matrix = member.matrix;
                    0
                }
                TypeKind::Matrix { .. } if !matrix.is_row_major() => matrix.stride,
                TypeKind::Vector { .. } if matrix.is_row_major() => matrix.stride,
                TypeKind::Matrix { .. } | TypeKind::Vector { .. } => self.largest_scalar(module, ty),
                _ => or_zero(self.array_stride(module, ty)),
            };
            match constant {
                Some(index) => offset.constant = offset.constant.wrapping_add(index.wrapping_mul(stride)),
                None => offset.dynamic_strides |= stride,
            }
            ty = module.constituent_type(ty, constant.unwrap_or(0))?;
        }
        Some(offset)
    }
}
