//! A summary of each type, made from those of its constituents, so that no rule has to descend into one.

use std::hash::BuildHasher;

use bitflags::bitflags;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, InstMap, Module, Section, Type, TypeKind};

bitflags! {
    /// Kinds of scalar.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(crate) struct Scalars: u8 {
        const BOOL = 1;
        const SIGNED = 1 << 1;
        const UNSIGNED = 1 << 2;
        const IEEE = 1 << 3;
        const BFLOAT = 1 << 4;
        const FLOAT8 = 1 << 5;
        const MICROSCALING = 1 << 6;
        const INT = Self::SIGNED.bits() | Self::UNSIGNED.bits();
        const FLOAT = Self::IEEE.bits() | Self::BFLOAT.bits() | Self::FLOAT8.bits() | Self::MICROSCALING.bits();
    }

    /// Ways to arrange scalars, and the one kind of pointer that every operand is tested for.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(crate) struct Forms: u8 {
        const SCALAR = 1;
        /// Also a cooperative vector.
        const VECTOR = 1 << 1;
        const MATRIX = 1 << 2;
        /// `OpTypeVectorIdEXT`
        const COOPERATIVE_VECTOR = 1 << 3;
        const MATRIX_KHR = 1 << 4;
        const MATRIX_NV = 1 << 5;
        const LOGICAL_POINTER = 1 << 6;
        const PHYSICAL_POINTER = 1 << 7;
        const COOPERATIVE_MATRIX = Self::MATRIX_KHR.bits() | Self::MATRIX_NV.bits();
        const COOPERATIVE = Self::COOPERATIVE_MATRIX.bits() | Self::COOPERATIVE_VECTOR.bits();
    }

    /// What a type is or contains, not counting what lies behind a pointer.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(crate) struct Holds: u32 {
        const BOOL = 1;
        const BFLOAT = 1 << 1;
        /// A float of 8 bits or fewer.
        const TINY_FLOAT = 1 << 2;
        const SUB_BYTE_FLOAT = 1 << 3;
        const MATRIX = 1 << 4;
        const RUNTIME_ARRAY = 1 << 5;
        const LONG_VECTOR = 1 << 6;
        const COOPERATIVE_VECTOR = 1 << 7;
        const SPECIALIZED_VECTOR = 1 << 8;
        const COOPERATIVE_MATRIX = 1 << 9;
        const IMAGE_OR_SAMPLER = 1 << 10;
        const SAMPLED_IMAGE = 1 << 11;
        const ACCELERATION_STRUCTURE = 1 << 12;
        /// What may stand in a descriptor heap.
        const DESCRIPTOR = 1 << 13;
        /// An event, a queue, a pipe or the like.
        const KERNEL_OPAQUE = 1 << 14;
        const PHYSICAL_POINTER = 1 << 15;
        /// A logical pointer that variable pointers allow to be stored.
        const STORABLE_POINTER = 1 << 16;
        const OTHER_POINTER = 1 << 17;
        const NO_NULL = 1 << 18;
        /// A struct decorated `Block` or `BufferBlock`.
        const BLOCK = 1 << 19;
        /// A decoration of explicit layout.
        const LAYOUT = 1 << 20;
        const BUILT_IN = 1 << 21;
        /// What cannot be given a location.
        const NO_LOCATION = 1 << 22;
        const MEMBER_LOCATION = 1 << 23;
        const INVARIANT_MEMBER = 1 << 24;
        /// What has no bit pattern that a module may rely on.
        const ABSTRACT = 1 << 25;
    }
}

/// The summary of a type. That of anything else is all zeros.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape {
    pub scalars: Scalars,
    pub forms: Forms,
    /// Whether an earlier declaration says the same, where that is forbidden.
    pub is_repeat: bool,
    /// Of the scalar.
    pub width: u32,
    /// 1 for a scalar, the rows of a matrix, and 0 if it is not known.
    pub lanes: u32,
    pub scalar: Option<Type>,
    pub holds: Holds,
    pub struct_depth: u32,
    /// The element inside all levels of arrays, if it is an array.
    pub innermost: Option<Type>,
}

/// The summaries of a module's types.
#[derive(Default)]
pub(crate) struct Types {
    /// Where each type's summary is. Most instructions are no types, and share the first, which is empty.
    places: InstMap<u32>,
    shapes: Vec<Shape>,
    /// Those that may be declared only once, by their content.
    first_of_kind: HashTable<Type>,
}

impl Types {
    /// With room for the types of a module that has not been edited.
    pub(crate) fn new(module: &Module) -> Types {
        let mut types =
            Types { shapes: Vec::with_capacity(32), first_of_kind: HashTable::with_capacity(24), ..Types::default() };
        types.shapes.push(Shape::default());
        if let Some(function) = module.section(Section::Functions).next().filter(|_| module.is_as_read()) {
            types.places[function] = 0;
        }
        types
    }

    #[inline]
    pub(crate) fn shape(&self, ty: Type) -> &Shape {
        &self.shapes[self.places[ty] as usize]
    }

    fn set(&mut self, ty: Type, shape: Shape) {
        self.places[ty] = self.shapes.len() as u32;
        self.shapes.push(shape);
    }

    /// Records a global, after those that it uses.
    #[inline]
    pub(crate) fn learn(&mut self, module: &Module, inst: Inst) {
        match module.op(inst) {
            Op::TypeForwardPointer => {
                let pointers = module.ids(inst).map(Type).filter(|&ty| module.storage_class(ty).is_some());
                pointers.for_each(|ty| self.set(ty, self.summarize(module, ty)));
            }
            op if op.is_type() => {
                let mut shape = self.summarize(module, Type(inst));
                shape.holds |= by_decorations(module, Type(inst));
                shape.is_repeat = self.is_repeat(module, Type(inst));
                self.set(Type(inst), shape);
            }
            _ => {}
        }
    }

    fn is_repeat(&mut self, module: &Module, ty: Type) -> bool {
        let op = module.op(ty);
        if op.is_aggregate() || matches!(op, Op::TypePointer | Op::TypeUntypedPointerKHR | Op::TypeNodePayloadArrayAMDX)
        {
            return false;
        }
        let content = |ty: Type| (module.op(ty), module.operands(ty));
        let hash = |&ty: &Type| FxBuildHasher.hash_one(content(ty));
        let is_equal = |&other: &Type| content(other) == content(ty) && !module.is_erased(other);
        *self.first_of_kind.entry(hash(&ty), is_equal, hash).or_insert(ty).get() != ty
    }

    fn summarize(&self, module: &Module, ty: Type) -> Shape {
        let opaque = |holds| Shape { holds: holds | Holds::NO_LOCATION | Holds::ABSTRACT, ..Shape::default() };
        let scalar = |scalars, width: u32, holds| Shape {
            scalars,
            forms: Forms::SCALAR,
            width,
            lanes: 1,
            scalar: Some(ty),
            holds,
            ..Shape::default()
        };
        match module.kind(ty) {
            TypeKind::Bool => scalar(Scalars::BOOL, 1, Holds::BOOL | Holds::NO_LOCATION | Holds::ABSTRACT),
            TypeKind::Int { width, signed: true } => scalar(Scalars::SIGNED, width, Holds::empty()),
            TypeKind::Int { width, signed: false } => scalar(Scalars::UNSIGNED, width, Holds::empty()),
            TypeKind::Float { width, encoding } => match encoding {
                None => scalar(Scalars::IEEE, width, Holds::empty()),
                Some(FPEncoding::BFloat16KHR) => scalar(Scalars::BFLOAT, width, Holds::BFLOAT),
                Some(FPEncoding::Float8E4M3EXT | FPEncoding::Float8E5M2EXT) => {
                    scalar(Scalars::FLOAT8, width, Holds::TINY_FLOAT)
                }
                Some(_) if width < 8 => scalar(Scalars::MICROSCALING, width, Holds::TINY_FLOAT | Holds::SUB_BYTE_FLOAT),
                Some(_) => scalar(Scalars::MICROSCALING, width, Holds::TINY_FLOAT),
            },
            TypeKind::Vector { element, count } => self.vector(element, Forms::VECTOR, count, Holds::empty()),
            TypeKind::Matrix { column, .. } => {
                let column = *self.shape(column);
                Shape { forms: Forms::MATRIX, holds: column.holds | Holds::MATRIX, ..column }
            }
            TypeKind::Array { element, .. } => self.array(element, Holds::empty()),
            TypeKind::RuntimeArray { element } => {
                self.array(element, Holds::RUNTIME_ARRAY | Holds::NO_NULL | Holds::NO_LOCATION)
            }
            TypeKind::Struct => self.structure(module, ty),
            TypeKind::Pointer { class: class @ StorageClass::PhysicalStorageBuffer, .. } => pointer(ty, class),
            TypeKind::Pointer { class, .. } | TypeKind::UntypedPointer { class } => {
                let shape = pointer(ty, class);
                Shape { holds: shape.holds | Holds::ABSTRACT, ..shape }
            }
            TypeKind::Image | TypeKind::Sampler => opaque(Holds::IMAGE_OR_SAMPLER | Holds::DESCRIPTOR | Holds::NO_NULL),
            TypeKind::SampledImage { .. } => opaque(Holds::SAMPLED_IMAGE | Holds::DESCRIPTOR | Holds::NO_NULL),
            _ => match (module.op(ty), module.element_type(ty)) {
                (Op::TypeVectorIdEXT, Some(element)) => {
                    let count = module.id_at(ty, 1).and_then(|count| module.constant_u32(count));
                    let specialized = if count.is_none() { Holds::SPECIALIZED_VECTOR } else { Holds::empty() };
                    let forms = Forms::VECTOR | Forms::COOPERATIVE_VECTOR;
                    self.vector(element, forms, count.unwrap_or(0), Holds::COOPERATIVE_VECTOR | specialized)
                }
                (op @ (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV), Some(element)) => {
                    let form = if op == Op::TypeCooperativeMatrixNV { Forms::MATRIX_NV } else { Forms::MATRIX_KHR };
                    self.vector(element, form, 0, Holds::COOPERATIVE_MATRIX | Holds::NO_LOCATION)
                }
                (Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue, _) => {
                    opaque(Holds::KERNEL_OPAQUE)
                }
                (Op::TypeOpaque | Op::TypePipe | Op::TypePipeStorage | Op::TypeNamedBarrier, _) => {
                    opaque(Holds::KERNEL_OPAQUE | Holds::NO_NULL)
                }
                (Op::TypeAccelerationStructureKHR, _) => {
                    opaque(Holds::ACCELERATION_STRUCTURE | Holds::DESCRIPTOR | Holds::NO_NULL)
                }
                (Op::TypeTensorARM, _) if module.operands(ty).len() > 2 => opaque(Holds::DESCRIPTOR),
                (Op::TypeTensorARM | Op::TypeBufferEXT, _) => opaque(Holds::DESCRIPTOR | Holds::NO_NULL),
                _ => opaque(Holds::NO_NULL),
            },
        }
    }

    fn vector(&self, element: Type, forms: Forms, lanes: u32, holds: Holds) -> Shape {
        let element = *self.shape(element);
        let holds = element.holds | holds | if lanes > 4 { Holds::LONG_VECTOR } else { Holds::empty() };
        Shape { forms, lanes, holds, ..element }
    }

    fn array(&self, element: Type, holds: Holds) -> Shape {
        let constituent = *self.shape(element);
        Shape {
            holds: constituent.holds | holds,
            innermost: constituent.innermost.or(Some(element)),
            ..Shape::default()
        }
    }

    fn structure(&self, module: &Module, ty: Type) -> Shape {
        let mut whole = Shape { struct_depth: 1, ..Shape::default() };
        for member in module.members(ty).map(|member| self.shape(member)) {
            whole.holds |= member.holds;
            whole.struct_depth = whole.struct_depth.max(member.struct_depth + 1);
        }
        whole
    }
}

fn pointer(ty: Type, class: StorageClass) -> Shape {
    let (forms, holds) = match class {
        StorageClass::PhysicalStorageBuffer => (Forms::PHYSICAL_POINTER, Holds::PHYSICAL_POINTER | Holds::NO_NULL),
        StorageClass::StorageBuffer | StorageClass::Workgroup => {
            (Forms::LOGICAL_POINTER, Holds::STORABLE_POINTER | Holds::NO_LOCATION)
        }
        _ => (Forms::LOGICAL_POINTER, Holds::OTHER_POINTER | Holds::NO_LOCATION),
    };
    Shape { forms, holds, scalar: Some(ty), width: 64, ..Shape::default() }
}

fn by_decorations(module: &Module, ty: Type) -> Holds {
    // The stride of a typed pointer is not part of the layout of what holds it.
    if !matches!(module.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeUntypedPointerKHR) {
        return Holds::empty();
    }
    let each = module.decorations(ty).chain(module.member_decorations(ty)).map(|decorated| match decorated.kind {
        Decoration::Block | Decoration::BufferBlock => Holds::BLOCK | Holds::LAYOUT,
        Decoration::Offset | Decoration::OffsetIdEXT | Decoration::ArrayStride | Decoration::ArrayStrideIdEXT => {
            Holds::LAYOUT
        }
        Decoration::MatrixStride | Decoration::RowMajor | Decoration::ColMajor => Holds::LAYOUT,
        Decoration::BuiltIn => Holds::BUILT_IN,
        Decoration::Location => Holds::MEMBER_LOCATION,
        Decoration::Invariant => Holds::INVARIANT_MEMBER,
        _ => Holds::empty(),
    });
    each.fold(Holds::empty(), Holds::union)
}
