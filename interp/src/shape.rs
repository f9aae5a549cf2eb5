//! How a type is built and how it lies in memory, once the specialization constants are known.

use spv_opt_ir::grammar::Decoration;
use spv_opt_ir::{Module, Type};

use crate::value::{Format, MatrixLayout};
use crate::verdict::{Expected, Reason, Run};

/// The components that each invocation holds of a cooperative matrix, whatever its size.
pub(crate) const COOPERATIVE_LENGTH: u64 = 2;

pub(crate) struct Shape {
    pub kind: Kind,
    /// That of its first scalar.
    pub format: Format,
    /// In the natural layout, which is OpenCL's.
    pub size: u64,
    pub alignment: u64,
    /// The scalars and composites in a value of this type.
    pub weight: u64,
    pub depth: u32,
    /// How many bindings it takes, if it is a block or a handle or holds one; else 0.
    pub descriptors: u64,
    /// Whether it is a struct of nothing but resources, and so no buffer itself.
    pub is_group: bool,
}

pub(crate) enum Kind {
    Scalar,
    Pointer,
    Sequence { element: Type, count: Option<u64>, sort: Sort },
    Struct(Vec<Member>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Vector,
    Matrix,
    Array { stride: Option<u32> },
}

pub(crate) struct Member {
    pub ty: Type,
    pub natural_offset: u64,
    pub offset: Option<u32>,
    pub matrix: MatrixLayout,
    pub is_volatile: bool,
    /// The descriptors in the members before it.
    pub first_descriptor: u64,
}

impl Shape {
    pub(crate) fn leaf(kind: Kind, format: Format) -> Shape {
        let size = format.size();
        let descriptors = (format == Format::Handle).into();
        Shape { kind, format, size, alignment: size, weight: 1, depth: 0, descriptors, is_group: false }
    }

    /// How many constituents a value has: 1 if it is no composite, and none if that is open.
    pub(crate) fn constituents(&self) -> u64 {
        match &self.kind {
            Kind::Scalar | Kind::Pointer => 1,
            Kind::Sequence { count, .. } => count.unwrap_or(0),
            Kind::Struct(members) => members.len() as u64,
        }
    }

    pub(crate) fn constituent_type(&self, index: u64) -> Run<Type> {
        match &self.kind {
            Kind::Sequence { element, .. } => Ok(*element),
            Kind::Struct(members) => {
                Ok(usize::try_from(index).ok().and_then(|index| members.get(index)).expected()?.ty)
            }
            _ => Err(Reason::Invalid),
        }
    }
}

pub(crate) fn is_block(module: &Module, ty: Type) -> bool {
    module.has_decoration(ty, Decoration::Block) || module.has_decoration(ty, Decoration::BufferBlock)
}
