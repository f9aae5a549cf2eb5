//! What the decorations state: offsets, strides and the order of matrices.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::descriptors::Descriptors;
use crate::grammar::{Decoration, Op};
use crate::{Decorated, Module, Type};

/// An offset or a stride, as a decoration states it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stated {
    /// There is no such decoration.
    #[default]
    Missing,
    /// It depends on specialization or on the device.
    Unknown,
    /// A literal, or the value of a constant.
    Bytes(u64),
}

impl Stated {
    /// The number, if it is known.
    pub fn bytes(self) -> Option<u64> {
        match self {
            Stated::Bytes(bytes) => Some(bytes),
            Stated::Missing | Stated::Unknown => None,
        }
    }
}

/// Which vectors of a matrix are contiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum MatrixOrder {
    ColumnMajor,
    RowMajor,
}

/// How a member lays out the matrix that it is, or the matrices in the arrays that it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MatrixLayout {
    /// None if the member states neither.
    pub order: Option<MatrixOrder>,
    /// Zero if the member states none.
    pub stride: u32,
}

impl MatrixLayout {
    /// Whether the member states so.
    pub fn is_row_major(self) -> bool {
        self.order == Some(MatrixOrder::RowMajor)
    }
}

/// What the decorations of a struct say of one member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemberLayout {
    /// The member's type.
    pub ty: Type,
    /// From the start of the struct.
    pub offset: Stated,
    /// It means nothing unless the member holds a matrix.
    pub matrix: MatrixLayout,
}

/// Reads decorations, those of each struct once.
#[derive(Debug, Default)]
pub(super) struct Decorations {
    pub descriptors: Descriptors,
    members: RefCell<FxHashMap<Type, Rc<[MemberLayout]>>>,
}

impl Decorations {
    pub(super) fn new(descriptors: Descriptors) -> Decorations {
        Decorations { descriptors, ..Decorations::default() }
    }

    pub(super) fn members(&self, module: &Module, ty: Type) -> Rc<[MemberLayout]> {
        self.members.borrow_mut().entry(ty).or_insert_with(|| self.read_members(module, ty)).clone()
    }

    fn read_members(&self, module: &Module, ty: Type) -> Rc<[MemberLayout]> {
        let undecorated = |ty| MemberLayout { ty, offset: Stated::Missing, matrix: MatrixLayout::default() };
        let mut members: smallvec::SmallVec<[MemberLayout; 16]> = module.members(ty).map(undecorated).collect();
        for decorated in module.member_decorations(ty) {
            let Some(member) = decorated.member.and_then(|index| members.get_mut(index as usize)) else { continue };
            match decorated.kind {
                Decoration::Offset | Decoration::OffsetIdEXT => member.offset = self.stated(module, &decorated),
                Decoration::RowMajor => member.matrix.order = Some(MatrixOrder::RowMajor),
                Decoration::ColMajor => member.matrix.order = Some(MatrixOrder::ColumnMajor),
                Decoration::MatrixStride => member.matrix.stride = decorated.word().unwrap_or(0),
                _ => {}
            }
        }
        Rc::from(members.as_slice())
    }

    pub(super) fn array_stride(&self, module: &Module, ty: Type) -> Stated {
        let is_stride = |each: &Decorated| matches!(each.kind, Decoration::ArrayStride | Decoration::ArrayStrideIdEXT);
        module.decorations(ty).find(is_stride).map_or(Stated::Missing, |decorated| self.stated(module, &decorated))
    }

    fn stated(&self, module: &Module, decorated: &Decorated) -> Stated {
        let bytes = match decorated.arguments.first().and_then(|argument| argument.id()) {
            Some(size_of) if module.op(size_of) == Op::ConstantSizeOfEXT => {
                let size = module.id_at(size_of, 0).map(|ty| self.descriptors.of(module, Type(ty)).size);
                size.filter(|&size| size > 0).map(u64::from)
            }
            Some(constant) => module.constant_bits(constant),
            None => decorated.word().map(u64::from),
        };
        bytes.map_or(Stated::Unknown, Stated::Bytes)
    }
}
