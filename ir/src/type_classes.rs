//! What the values of a type may be used for.

use crate::grammar::*;
use crate::{Inst, Module, Type, TypeKind};

impl Module {
    /// Whether a type is opaque, like an image or an acceleration structure. Its values have to be used in the block that
    /// makes them. Every type counts as that unless it is known to be data or a pointer.
    #[inline]
    pub fn is_opaque_type(&self, ty: Type) -> bool {
        !matches!(
            self.op(ty),
            Op::TypeVoid
                | Op::TypeFunction
                | Op::TypeBool
                | Op::TypeInt
                | Op::TypeFloat
                | Op::TypeVector
                | Op::TypeMatrix
                | Op::TypeArray
                | Op::TypeRuntimeArray
                | Op::TypeStruct
                | Op::TypeVectorIdEXT
                | Op::TypeCooperativeMatrixKHR
                | Op::TypeCooperativeMatrixNV
                | Op::TypePointer
                | Op::TypeUntypedPointerKHR
        )
    }

    /// Whether values of a type stand for something else: an opaque object or a pointer.
    pub fn is_reference(&self, ty: Type) -> bool {
        self.is_opaque_type(ty) || self.storage_class(ty).is_some()
    }

    /// Whether values of a type name a resource or a variable, and so have no zero: opaque types and logical pointers.
    pub fn is_resource(&self, ty: Type) -> bool {
        self.is_reference(ty) && !self.is_physical_pointer(ty)
    }

    /// Whether a pointer type is an address, and so a value like any other.
    pub fn is_physical_pointer(&self, ty: Type) -> bool {
        self.storage_class(ty).is_some_and(|class| match self.models().map(|models| models.addressing) {
            Some(AddressingModel::Physical32 | AddressingModel::Physical64) => true,
            Some(AddressingModel::PhysicalStorageBuffer64) => class == StorageClass::PhysicalStorageBuffer,
            _ => false,
        })
    }

    /// Whether values of a type can be constants, undefined, chosen by a phi and kept in a local variable. Opaque types, logical
    /// pointers and the small types of a module that may only store them cannot.
    pub fn is_first_class(&self, ty: Type) -> bool {
        // Types share their parts, so an unbounded walk could be exponential.
        self.is_first_class_within(ty, &mut 4096)
    }

    fn is_first_class_within(&self, ty: Type, fuel: &mut usize) -> bool {
        let has = |capability| self.has_capability(capability);
        match self.kind(ty) {
            TypeKind::Int { width: 8, .. } => has(Capability::Int8),
            TypeKind::Int { width: 16, .. } => has(Capability::Int16),
            TypeKind::Float { width: 16, encoding: None } => has(Capability::Float16),
            TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Float { .. } => true,
            TypeKind::Vector { element, .. } | TypeKind::Matrix { column: element, .. } => {
                self.is_first_class_within(element, fuel)
            }
            TypeKind::Array { .. } | TypeKind::Struct if *fuel < 16 + self.operands(ty).len() => false,
            TypeKind::Array { element, .. } => {
                *fuel -= 16;
                self.is_first_class_within(element, fuel)
            }
            TypeKind::Struct => {
                *fuel -= 16 + self.operands(ty).len();
                self.members(ty).all(|member| self.is_first_class_within(member, fuel))
            }
            TypeKind::Pointer { .. } => self.is_physical_pointer(ty),
            _ => matches!(self.op(ty), Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV),
        }
    }

    /// [`is_first_class`](Self::is_first_class) for the type of a value.
    pub fn has_first_class_type(&self, value: Inst) -> bool {
        self.type_of(value).is_some_and(|ty| self.is_first_class(ty))
    }

    /// The components of a vector, or 1 for a scalar. None for any other value, such as a vector whose length is an id.
    #[inline]
    pub fn lane_count(&self, value: Inst) -> Option<u32> {
        let ty = self.type_of(value)?;
        matches!(self.op(ty), Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector).then(|| self.lanes(ty))
    }
}
