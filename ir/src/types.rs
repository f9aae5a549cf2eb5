//! Types, seen through one enum.

use crate::grammar::*;
use crate::{Inst, Module, Operand, Type};

/// What a type is. The fields are the operands of its declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum TypeKind {
    Void,
    Bool,
    Int {
        width: u32,
        signed: bool,
    },
    /// No encoding means IEEE 754.
    Float {
        width: u32,
        encoding: Option<FPEncoding>,
    },
    Vector {
        element: Type,
        count: u32,
    },
    Matrix {
        column: Type,
        count: u32,
    },
    /// The length is a constant, which may be a specialization constant.
    Array {
        element: Type,
        length: Inst,
    },
    RuntimeArray {
        element: Type,
    },
    /// See [`Module::members`].
    Struct,
    Pointer {
        class: StorageClass,
        pointee: Type,
    },
    UntypedPointer {
        class: StorageClass,
    },
    /// See [`Module::image_type`].
    Image,
    Sampler,
    SampledImage {
        image: Type,
    },
    /// See [`Module::parameter_types`].
    Function {
        returns: Type,
    },
    /// A type of a rarer kind, or an instruction that is no type: ask for its opcode.
    Other,
}

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ImageType {
    pub sampled_type: Type,
    pub dim: Dim,
    /// 0 for no, 1 for yes, 2 for not known.
    pub depth: u32,
    pub arrayed: u32,
    pub multisampled: u32,
    /// 1 with a sampler, 2 as storage, 0 if that is known only at run time.
    pub sampled: u32,
    pub format: ImageFormat,
    pub access: Option<AccessQualifier>,
}

impl Module {
    /// What a type is.
    #[inline(always)]
    pub fn kind(&self, ty: Type) -> TypeKind {
        use Operand::{Id, Word};
        match (self.op(ty), self.operands(ty)) {
            (Op::TypeVoid, _) => TypeKind::Void,
            (Op::TypeBool, _) => TypeKind::Bool,
            (Op::TypeInt, &[Word(width), Word(signed)]) => TypeKind::Int { width, signed: signed != 0 },
            (Op::TypeFloat, &[Word(width)]) => TypeKind::Float { width, encoding: None },
            (Op::TypeFloat, &[Word(width), Word(code)]) => TypeKind::Float { width, encoding: Some(FPEncoding(code)) },
            (Op::TypeVector, &[Id(element), Word(count)]) => TypeKind::Vector { element: Type(element), count },
            (Op::TypeMatrix, &[Id(column), Word(count)]) => TypeKind::Matrix { column: Type(column), count },
            (Op::TypeArray, &[Id(element), Id(length)]) => TypeKind::Array { element: Type(element), length },
            (Op::TypeRuntimeArray, &[Id(element)]) => TypeKind::RuntimeArray { element: Type(element) },
            (Op::TypeStruct, _) => TypeKind::Struct,
            (Op::TypePointer, &[Word(class), Id(to)]) => TypeKind::Pointer { class: class.into(), pointee: Type(to) },
            (Op::TypeUntypedPointerKHR, &[Word(class)]) => TypeKind::UntypedPointer { class: class.into() },
            (Op::TypeImage, _) => TypeKind::Image,
            (Op::TypeSampler, _) => TypeKind::Sampler,
            (Op::TypeSampledImage, &[Id(image)]) => TypeKind::SampledImage { image: Type(image) },
            (Op::TypeFunction, &[Id(returns), ..]) => TypeKind::Function { returns: Type(returns) },
            _ => TypeKind::Other,
        }
    }

    /// What the type of a value is; `Other` if it has none.
    #[inline]
    pub fn kind_of(&self, value: Inst) -> TypeKind {
        self.type_of(value).map_or(TypeKind::Other, |ty| self.kind(ty))
    }

    /// The member types of a struct; nothing for any other type.
    #[inline]
    pub fn members(&self, ty: Type) -> impl DoubleEndedIterator<Item = Type> + Clone {
        let members = if self.op(ty) == Op::TypeStruct { self.operands(ty) } else { &[] };
        members.iter().filter_map(|member| member.id().map(Type))
    }

    /// The parameter types of a function type.
    pub fn parameter_types(&self, ty: Type) -> impl Iterator<Item = Type> + Clone {
        self.ids(ty).skip(1).map(Type)
    }

    /// The operands of an image type, or of the image in a sampled image type.
    pub fn image_type(&self, ty: Type) -> Option<ImageType> {
        use Operand::{Id, Word};
        let ty = if let TypeKind::SampledImage { image } = self.kind(ty) { image } else { ty };
        let (
            &[Id(texel), Word(dim), Word(depth), Word(arrayed), Word(multisampled), Word(sampled), Word(format)],
            rest,
        ) = self.operands(ty).split_first_chunk().filter(|_| self.op(ty) == Op::TypeImage)?
        else {
            return None;
        };
        let access = rest.first().and_then(|access| access.word()).map(AccessQualifier);
        let sampled_type = Type(texel);
        let dim = Dim(dim);
        let format = ImageFormat(format);
        Some(ImageType { sampled_type, dim, depth, arrayed, multisampled, sampled, format, access })
    }

    /// What a typed pointer type points to.
    #[inline]
    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if self.op(ty) == Op::TypePointer { self.id_at(ty, 1).map(Type) } else { None }
    }

    /// What a value of a typed pointer type points to.
    #[inline]
    pub fn pointee_of(&self, pointer: Inst) -> Option<Type> {
        self.pointee(self.type_of(pointer)?)
    }

    /// The storage class of a typed or untyped pointer type.
    #[inline]
    pub fn storage_class(&self, ty: Type) -> Option<StorageClass> {
        let is_pointer = matches!(self.op(ty), Op::TypePointer | Op::TypeUntypedPointerKHR);
        if is_pointer { self.word_at(ty, 0).map(StorageClass) } else { None }
    }

    /// The storage class of a value, if it is a pointer.
    #[inline]
    pub fn storage_class_of(&self, pointer: Inst) -> Option<StorageClass> {
        self.storage_class(self.type_of(pointer)?)
    }

    /// The component type of a vector; any other type is its own.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        if self.op(ty) == Op::TypeVector { self.id_at(ty, 0).map_or(ty, Type) } else { ty }
    }

    /// The component count of a vector; 1 for any other type.
    #[inline]
    pub fn lanes(&self, ty: Type) -> u32 {
        if self.op(ty) == Op::TypeVector { self.word_at(ty, 1).unwrap_or(1) } else { 1 }
    }

    /// The bits of an integer or float type, or of each component of a vector of them.
    #[inline]
    pub fn width(&self, ty: Type) -> Option<u32> {
        let scalar = self.scalar_type(ty);
        if matches!(self.op(scalar), Op::TypeInt | Op::TypeFloat) { self.word_at(scalar, 0) } else { None }
    }

    /// The type of every part of a composite whose parts are all alike.
    #[inline]
    pub fn element_type(&self, ty: Type) -> Option<Type> {
        match self.op(ty) {
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeVectorIdEXT => {}
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV | Op::TypeNodePayloadArrayAMDX => {}
            _ => return None,
        }
        self.id_at(ty, 0).map(Type)
    }

    /// The type of one part of a composite. Only a struct's index is checked against its size.
    #[inline]
    pub fn constituent_type(&self, ty: Type, index: u32) -> Option<Type> {
        if self.op(ty) == Op::TypeStruct { self.id_at(ty, index as usize).map(Type) } else { self.element_type(ty) }
    }

    /// The type that literal indices lead to, as those of an extract do.
    pub fn type_at_path(&self, ty: Type, path: impl IntoIterator<Item = u32>) -> Option<Type> {
        path.into_iter().try_fold(ty, |ty, index| self.constituent_type(ty, index))
    }

    /// How many parts a composite has, if that is known before specialization.
    #[inline]
    pub fn constituent_count(&self, ty: Type) -> Option<u32> {
        match self.kind(ty) {
            TypeKind::Vector { count, .. } | TypeKind::Matrix { count, .. } => Some(count),
            TypeKind::Array { length, .. } => self.constant_u32(length),
            TypeKind::Struct => Some(self.operands(ty).len() as u32),
            _ => None,
        }
    }

    /// The innermost element of nested arrays; any other type is its own.
    pub fn without_arrays(&self, mut ty: Type) -> Type {
        // An invalid module may hold a cycle, which has to step to a later type somewhere.
        while let TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } = self.kind(ty)
            && self.comes_before(element, ty)
        {
            ty = element;
        }
        ty
    }
}
