//! How a type is built and how it lies in memory, once the specialization constants are known.

use spv_opt_ir::grammar::{Decoration, Op};
use spv_opt_ir::{Module, Type, TypeKind};

use crate::float::Float;
use crate::globals::Globals;
use crate::value::{Format, MatrixLayout, Scalar, Value};
use crate::verdict::{Expected, Reason, Run};

/// Walks over types and values recurse, so their depth needs a limit.
const DEEPEST_TYPE: u32 = 128;
/// The components that each invocation holds of a cooperative matrix, whatever its size.
pub(crate) const COOPERATIVE_LENGTH: u64 = 2;

pub(crate) struct Shape {
    pub kind: Kind,
    /// That of its first scalar.
    pub format: Format,
    /// In the natural layout, which is OpenCL's.
    pub size: u64,
    alignment: u64,
    /// The scalars and composites in a value of this type.
    pub weight: u64,
    depth: u32,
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
    fn leaf(kind: Kind, format: Format) -> Shape {
        let (size, descriptors) = (format.size(), (format == Format::Handle).into());
        Shape { kind, format, size, alignment: size, weight: 1, depth: 0, descriptors, is_group: false }
    }

    /// How many parts a value has: 1 if it is no composite, and none if that is open.
    pub(crate) fn parts(&self) -> u64 {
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

impl Globals<'_> {
    /// Needs the shapes of the type's parts.
    pub(crate) fn new_shape(&self, ty: Type) -> Run<Shape> {
        let module = self.program.module;
        let scalar = |format| Ok(Shape::leaf(Kind::Scalar, format));
        let stride = module.decoration_word(ty, Decoration::ArrayStride);
        let length = |index| Ok(self.constant(module.id_at(ty, index).expected()?)?.scalar().expected()?.bits);
        let shape = match (module.kind(ty), module.element_type(ty)) {
            (TypeKind::Void | TypeKind::Bool, _) => scalar(Format::Bool),
            (TypeKind::Int { width: width @ 1..=64, .. }, _) => scalar(Format::Int(width as u8)),
            (TypeKind::Int { width, .. }, _) => Err(Reason::Unsupported(format!("integers of {width} bits"))),
            (TypeKind::Float { width, encoding }, _) => match Float::new(width, encoding) {
                Some(float) => scalar(Format::Float(float)),
                None => Err(Reason::Unsupported(format!("this encoding of {width}-bit floats"))),
            },
            (TypeKind::Pointer { .. } | TypeKind::UntypedPointer { .. }, _) => {
                Ok(Shape::leaf(Kind::Pointer, self.program.address))
            }
            (TypeKind::Struct, _) => self.struct_shape(ty),
            (TypeKind::Vector { element, count }, _) => self.sequence(element, Some(count.into()), Sort::Vector),
            (TypeKind::Matrix { column, count }, _) => self.sequence(column, Some(count.into()), Sort::Matrix),
            (TypeKind::Array { element, .. }, _) => self.sequence(element, Some(length(1)?), Sort::Array { stride }),
            (TypeKind::RuntimeArray { element }, _) => self.sequence(element, None, Sort::Array { stride }),
            (_, Some(element)) if module.op(ty) == Op::TypeVectorIdEXT => {
                self.sequence(element, Some(length(1)?), Sort::Vector)
            }
            (_, Some(element)) => self.sequence(element, Some(COOPERATIVE_LENGTH), Sort::Array { stride: None }),
            (_, None) => scalar(Format::Handle),
        }?;
        if shape.depth > DEEPEST_TYPE {
            return Err(Reason::Unsupported(format!("types nested more than {DEEPEST_TYPE} deep")));
        }
        Ok(shape)
    }

    fn sequence(&self, element: Type, count: Option<u64>, sort: Sort) -> Run<Shape> {
        let (part, length) = (self.shape(element)?, count.unwrap_or(0));
        let size = part.size.saturating_mul(if sort == Sort::Vector && length == 3 { 4 } else { length });
        Ok(Shape {
            kind: Kind::Sequence { element, count, sort },
            format: part.format,
            size,
            alignment: if sort == Sort::Vector { size.max(1) } else { part.alignment },
            weight: part.weight.saturating_mul(length).saturating_add(1),
            depth: part.depth + 1,
            descriptors: part.descriptors.saturating_mul(length.max(1)),
            is_group: false,
        })
    }

    fn struct_shape(&self, ty: Type) -> Run<Shape> {
        let module = self.program.module;
        let is_packed = module.has_decoration(ty, Decoration::CPacked);
        let mut shape = Shape { size: 0, is_group: !is_block(module, ty), ..Shape::leaf(Kind::Scalar, Format::Bool) };
        let (mut members, mut bindings) = (Vec::new(), 0u64);
        let align = |offset: u64, alignment| offset.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        for member in module.members(ty) {
            let part = self.shape(member)?;
            let alignment = if is_packed { 1 } else { part.alignment };
            let natural_offset = align(shape.size, alignment);
            shape = Shape {
                kind: Kind::Scalar,
                format: if members.is_empty() { part.format } else { shape.format },
                size: natural_offset.saturating_add(part.size),
                alignment: shape.alignment.max(alignment),
                weight: shape.weight.saturating_add(part.weight),
                depth: shape.depth.max(part.depth + 1),
                descriptors: shape.descriptors.max(part.descriptors),
                is_group: shape.is_group && part.descriptors > 0,
            };
            let matrix = MatrixLayout::default();
            members.push(Member {
                ty: member,
                natural_offset,
                offset: None,
                matrix,
                is_volatile: false,
                first_descriptor: bindings,
            });
            bindings = bindings.saturating_add(part.descriptors.max(1));
        }
        for decorated in module.member_decorations(ty) {
            let member = decorated.member.and_then(|index| members.get_mut(index as usize)).expected()?;
            match decorated.kind {
                Decoration::Offset => member.offset = decorated.word(),
                Decoration::MatrixStride => member.matrix.stride = decorated.word().unwrap_or(0),
                Decoration::RowMajor => member.matrix.is_row_major = true,
                Decoration::Volatile => member.is_volatile = true,
                _ => {}
            }
        }
        let descriptors = match shape.descriptors {
            _ if is_block(module, ty) => 1,
            0 => 0,
            _ => bindings,
        };
        Ok(Shape { kind: Kind::Struct(members), size: align(shape.size, shape.alignment), descriptors, ..shape })
    }

    /// A value of a type, from a source of scalars.
    pub(crate) fn fill(&self, ty: Type, source: &mut impl FnMut(Format) -> Scalar) -> Run<Value> {
        let shape = self.shape(ty)?;
        match shape.kind {
            _ if shape.weight > self.heaviest_value => Err(Reason::MemoryLimit),
            Kind::Scalar => Ok(source(shape.format).into()),
            Kind::Pointer => Ok(self.pointer_at(source(shape.format))),
            _ => (0..shape.parts()).map(|index| self.fill(shape.constituent_type(index)?, source)).collect(),
        }
    }
}
