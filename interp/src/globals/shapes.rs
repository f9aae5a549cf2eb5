//! Builds the [`Shape`] of each type from those of its constituents.

use spv_opt_ir::grammar::{Decoration, Op};
use spv_opt_ir::{Type, TypeKind};

use super::Globals;
use crate::float::Float;
use crate::shape::{COOPERATIVE_LENGTH, Kind, Member, Shape, Sort, is_block};
use crate::value::{Format, MatrixLayout, Scalar, Value};
use crate::verdict::{Expected, Reason, Run};

/// Walks over types and values recurse, so their depth needs a limit.
const MAX_TYPE_DEPTH: u32 = 128;

impl Globals<'_> {
    /// Needs the shapes of the type's constituents.
    pub(super) fn new_shape(&self, ty: Type) -> Run<Shape> {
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
        if shape.depth > MAX_TYPE_DEPTH {
            return Err(Reason::Unsupported(format!("types nested more than {MAX_TYPE_DEPTH} deep")));
        }
        Ok(shape)
    }

    fn sequence(&self, element: Type, count: Option<u64>, sort: Sort) -> Run<Shape> {
        let constituent = self.shape(element)?;
        let length = count.unwrap_or(0);
        let size = constituent.size.saturating_mul(if sort == Sort::Vector && length == 3 { 4 } else { length });
        Ok(Shape {
            kind: Kind::Sequence { element, count, sort },
            format: constituent.format,
            size,
            alignment: if sort == Sort::Vector { size.max(1) } else { constituent.alignment },
            weight: constituent.weight.saturating_mul(length).saturating_add(1),
            depth: constituent.depth + 1,
            descriptors: constituent.descriptors.saturating_mul(length.max(1)),
            is_group: false,
        })
    }

    fn struct_shape(&self, ty: Type) -> Run<Shape> {
        let module = self.program.module;
        let is_packed = module.has_decoration(ty, Decoration::CPacked);
        let mut shape = Shape { size: 0, is_group: !is_block(module, ty), ..Shape::leaf(Kind::Scalar, Format::Bool) };
        let mut members = Vec::new();
        let mut bindings = 0u64;
        let align = |offset: u64, alignment| offset.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        for member in module.members(ty) {
            let constituent = self.shape(member)?;
            let alignment = if is_packed { 1 } else { constituent.alignment };
            let natural_offset = align(shape.size, alignment);
            shape = Shape {
                kind: Kind::Scalar,
                format: if members.is_empty() { constituent.format } else { shape.format },
                size: natural_offset.saturating_add(constituent.size),
                alignment: shape.alignment.max(alignment),
                weight: shape.weight.saturating_add(constituent.weight),
                depth: shape.depth.max(constituent.depth + 1),
                descriptors: shape.descriptors.max(constituent.descriptors),
                is_group: shape.is_group && constituent.descriptors > 0,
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
            bindings = bindings.saturating_add(constituent.descriptors.max(1));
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
            _ if shape.weight > self.max_weight => Err(Reason::MemoryLimit),
            Kind::Scalar => Ok(source(shape.format).into()),
            Kind::Pointer => Ok(self.pointer_at(source(shape.format))),
            _ => (0..shape.constituents()).map(|index| self.fill(shape.constituent_type(index)?, source)).collect(),
        }
    }
}
