//! Tells storage-only use of 8- and 16-bit types from arithmetic.
//!
//! Loads, stores, copies and width conversions of scalars, vectors and matrices need only the storage capability of
//! their storage class. Anything else needs `Int8`, `Int16` or `Float16`.

use bitflags::bitflags;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{CopyMemory, Store};
use spv_opt_ir::{Inst, InstMap, Module, Section, Type, TypeKind};

use super::{Query, Requirement, any_of};
use crate::check::contents;

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq)]
    struct Small: u8 {
        const INT8 = 1;
        const INT16 = 2;
        const FLOAT16 = 4;
        /// Floats with an encoding have capabilities of their own, but are stored like the others.
        const ENCODED8 = 8;
        const ENCODED16 = 16;
    }
}

#[derive(Clone, Copy, Default)]
struct Contents {
    /// In the type's own bytes.
    own: Small,
    /// Also behind pointers that are not forward-declared, which is how spirv-val counts.
    reachable: Small,
}

/// The small scalars in each type.
pub(super) struct SmallTypes(Option<InstMap<Contents>>);

impl SmallTypes {
    pub(super) fn new(module: &Module) -> SmallTypes {
        let mut table: Option<InstMap<Contents>> = None;
        let is_small = |ty| matches!(module.op(ty), Op::TypeInt | Op::TypeFloat) && module.word_at(ty, 0) < Some(32);
        let from_first = module.section(Section::Globals).skip_while(|&inst| !is_small(inst));
        for ty in from_first.filter(|&inst| module.type_of(inst).is_none()).map(Type) {
            let scalar = match module.kind(ty) {
                TypeKind::Int { width: 8, .. } => Small::INT8,
                TypeKind::Int { width: 16, .. } => Small::INT16,
                TypeKind::Float { width: 16, encoding: None } => Small::FLOAT16,
                TypeKind::Float { width: 8, .. } => Small::ENCODED8,
                TypeKind::Float { width: 16, .. } => Small::ENCODED16,
                _ if table.is_none() || !module.op(ty).is_type() => continue,
                _ => Small::empty(),
            };
            let table = table.get_or_insert_default();
            let add = |sum: Contents, constituent| Contents {
                own: sum.own | table[constituent].own,
                reachable: sum.reachable | table[constituent].reachable,
            };
            let sum = module.ids(ty).fold(Contents { own: scalar, reachable: scalar }, add);
            table[ty] = match module.op(ty) {
                Op::TypePointer if module.is_forward_declared(ty) => Contents::default(),
                Op::TypePointer => Contents { own: Small::empty(), ..sum },
                _ => sum,
            };
        }
        SmallTypes(table)
    }

    /// Whether an instruction declares a pointer type, or has to do with a type that has small scalars in or behind it.
    #[inline(always)]
    pub(super) fn concern(&self, module: &Module, inst: Inst) -> bool {
        let Some(table) = &self.0 else { return false };
        let is_small = |def: Inst| !table[module.type_of(def).unwrap_or(Type(def))].reachable.is_empty();
        is_small(inst) || module.ids(inst).any(is_small) || module.op(inst) == Op::TypePointer
    }

    #[inline]
    fn of(&self, ty: Type) -> Contents {
        self.0.as_ref().map_or_else(Contents::default, |table| table[ty])
    }

    /// What a value holds; nothing if it is a pointer.
    #[inline]
    fn in_value(&self, module: &Module, value: Inst) -> Small {
        let Some(ty) = module.type_of(value) else { return Small::empty() };
        let small = self.of(ty).reachable;
        if small.is_empty() || module.op(ty) == Op::TypePointer { Small::empty() } else { small }
    }
}

/// Where small types are stored. Each kind of memory has a capability for 8 bits and one for 16, or lacks one.
#[derive(Clone, Copy, PartialEq)]
enum MemoryKind {
    StorageBuffer,
    UniformBuffer,
    PushConstant,
    InputOutput,
    Workgroup,
    Other,
}

/// For one scalar in one kind of memory: the capability for arithmetic on it, and then any for storing it there.
fn capabilities(scalar: Small, memory: MemoryKind) -> &'static [Capability] {
    macro_rules! by_place {
        ($arithmetic:ident, $($memory:ident: $storage:ident),*) => {
            match memory {
                $(MemoryKind::$memory => &[Capability::$arithmetic, Capability::$storage],)*
                _ => &[Capability::$arithmetic],
            }
        };
    }
    macro_rules! sixteen_bits {
        ($arithmetic:ident) => {
            by_place!($arithmetic,
                StorageBuffer: StorageBuffer16BitAccess, UniformBuffer: UniformAndStorageBuffer16BitAccess,
                PushConstant: StoragePushConstant16, InputOutput: StorageInputOutput16,
                Workgroup: WorkgroupMemoryExplicitLayout16BitAccessKHR)
        };
    }
    match scalar {
        Small::INT8 | Small::ENCODED8 => by_place!(Int8,
            StorageBuffer: StorageBuffer8BitAccess, UniformBuffer: UniformAndStorageBuffer8BitAccess,
            PushConstant: StoragePushConstant8, Workgroup: WorkgroupMemoryExplicitLayout8BitAccessKHR),
        Small::INT16 => sixteen_bits!(Int16),
        _ => sixteen_bits!(Float16),
    }
}

const ENCODED: Small = Small::ENCODED8.union(Small::ENCODED16);

fn memory(module: &Module, class: StorageClass, pointee: Option<Type>) -> MemoryKind {
    match class {
        StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer | StorageClass::ShaderRecordBufferKHR => {
            MemoryKind::StorageBuffer
        }
        StorageClass::Uniform => match pointee {
            Some(pointee) if module.has_decoration(module.without_arrays(pointee), Decoration::BufferBlock) => {
                MemoryKind::StorageBuffer
            }
            _ => MemoryKind::UniformBuffer,
        },
        StorageClass::PushConstant => MemoryKind::PushConstant,
        StorageClass::Input | StorageClass::Output => MemoryKind::InputOutput,
        StorageClass::Workgroup => MemoryKind::Workgroup,
        _ => MemoryKind::Other,
    }
}

pub(super) fn require(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    let types = &query.table.small_types;
    if query.op.is_type() {
        return declaration(query);
    }
    let result = types.in_value(module, inst);
    if !query.table.is_shader {
        // Float16Buffer allows only pointers to halves.
        return query.require_if(result.contains(Small::FLOAT16), any_of!(Float16).overlooked());
    }
    let is_aggregate = || {
        !matches!(
            module.kind_of(inst),
            TypeKind::Int { .. } | TypeKind::Float { .. } | TypeKind::Vector { .. } | TypeKind::Matrix { .. }
        )
    };
    match query.op {
        Op::Variable | Op::UntypedVariableKHR => variable(query),
        // These lead to memory that no variable's type describes.
        Op::BufferPointerEXT | Op::RawAccessChainNV => {
            if let TypeKind::Pointer { class, pointee } = module.kind_of(inst) {
                storage(query, types.of(pointee).own, memory(module, class, Some(pointee)));
            }
        }
        // spirv-val counts what lies behind the pointers of a cast.
        Op::Bitcast => {
            let sides = module.ids(inst).chain([inst]).filter_map(|value| module.type_of(value));
            arithmetic(query, sides.fold(Small::empty(), |used, ty| used | types.of(ty).reachable), true);
        }
        Op::Decorate | Op::DecorateId | Op::CopyObject | Op::FConvert | Op::UConvert | Op::SConvert => {}
        Op::Load if !result.is_empty() && is_aggregate() => arithmetic(query, result, true),
        Op::Load => through_untyped_pointer(query, result),
        Op::Store => {
            let stored = module.view(inst).map(|store: Store| types.in_value(module, store.object));
            through_untyped_pointer(query, stored.unwrap_or_default());
        }
        Op::CopyMemory => {
            let copied = module.view(inst).and_then(|copy: CopyMemory| module.pointee_of(copy.target));
            arithmetic(query, copied.map_or(Small::empty(), |copied| types.of(copied).reachable), true);
            beside_untyped_pointer(query);
        }
        op => {
            beside_untyped_pointer(query);
            if !result.is_empty() {
                let is_checked = op == Op::Undef
                    || matches!(op.class(), OpClass::ConstantCreation | OpClass::Composite | OpClass::Conversion);
                arithmetic(query, result, is_checked);
            }
            arithmetic(
                query,
                module.ids(inst).fold(Small::empty(), |used, operand| used | types.in_value(module, operand)),
                true,
            );
        }
    }
}

#[inline]
fn arithmetic(query: &mut Query, scalars: Small, is_enforced: bool) {
    for scalar in [Small::INT8, Small::INT16, Small::FLOAT16].into_iter().filter(|&scalar| scalars.contains(scalar)) {
        query.require(Requirement::capability(capabilities(scalar, MemoryKind::Other)).enforced_if(is_enforced));
    }
}

/// Drivers want the storage capability even where the one for arithmetic is declared.
fn storage(query: &mut Query, scalars: Small, memory: MemoryKind) {
    for scalar in scalars {
        match capabilities(scalar, memory) {
            [_] => arithmetic(query, scalar, false),
            both if ENCODED.contains(scalar) => query.keep(&both[1..]),
            both => query.require(Requirement::capability(&both[1..]).overlooked()),
        }
    }
}

fn declaration(query: &mut Query) {
    let module = query.module;
    match module.kind(Type(query.inst)) {
        TypeKind::Int { width: 8, .. } => {
            query.require(any_of!(
                Int8 | StorageBuffer8BitAccess | StoragePushConstant8 | WorkgroupMemoryExplicitLayout8BitAccessKHR
            ));
        }
        TypeKind::Int { width: 16, .. } => query.require(any_of!(
            Int16
                | StorageBuffer16BitAccess
                | StoragePushConstant16
                | StorageInputOutput16
                | WorkgroupMemoryExplicitLayout16BitAccessKHR
        )),
        TypeKind::Float { width: 16, encoding: None } => {
            let declared = any_of!(
                Float16Buffer
                    | Float16
                    | StorageBuffer16BitAccess
                    | StoragePushConstant16
                    | StorageInputOutput16
                    | WorkgroupMemoryExplicitLayout16BitAccessKHR
            );
            query.require(
                declared
                    .or_extension(&[Extension::AMD_gpu_shader_half_float, Extension::AMD_gpu_shader_half_float_fetch]),
            );
        }
        TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, pointee } => {
            storage(query, query.table.small_types.of(pointee).own, MemoryKind::StorageBuffer);
        }
        _ => {}
    }
}

fn variable(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    let (Some(class), Some(held)) = (module.storage_class_of(inst), contents(module, inst)) else { return };
    let Contents { own, reachable } = query.table.small_types.of(held);
    if reachable.is_empty() {
        return;
    }
    let own_place = match memory(module, class, Some(held)) {
        MemoryKind::Workgroup if !module.has_decoration(held, Decoration::Block) => MemoryKind::Other,
        // Opaque types are not stored.
        _ if class == StorageClass::UniformConstant => return arithmetic(query, reachable, true),
        memory => memory,
    };
    storage(query, own, own_place);

    // A variable that holds a pointer is judged by where that pointer leads.
    let (class, held) = match module.kind(held) {
        TypeKind::Pointer { class, pointee } => (class, pointee),
        _ => (class, held),
    };
    let memory = if class == StorageClass::ShaderRecordBufferKHR {
        MemoryKind::Other
    } else {
        memory(module, class, Some(held))
    };
    reachable
        .difference(ENCODED)
        .iter()
        .for_each(|scalar| query.require(Requirement::capability(capabilities(scalar, memory))));
}

#[inline]
fn through_untyped_pointer(query: &mut Query, scalars: Small) {
    if !scalars.is_empty()
        && let Some(TypeKind::UntypedPointer { class }) =
            query.module.id_at(query.inst, 0).map(|pointer| query.module.kind_of(pointer))
    {
        storage(query, scalars, memory(query.module, class, None));
    }
}

/// An atomic, a copy, a matrix access or an access chain may move any small type that it names through an untyped pointer.
fn beside_untyped_pointer(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    let types = &query.table.small_types;
    for pointer in module.ids(inst) {
        let TypeKind::UntypedPointer { class } = module.kind_of(pointer) else { continue };
        let named = module.ids(inst).chain([inst]).map(|def| module.type_of(def).unwrap_or(Type(def)));
        let scalars = named.fold(Small::empty(), |scalars, ty| scalars | types.of(ty).reachable);
        keep_storage(query, scalars, class);
    }
}

fn keep_storage(query: &mut Query, scalars: Small, class: StorageClass) {
    for scalar in scalars {
        query.keep(&capabilities(scalar, memory(query.module, class, None))[1..]);
    }
}

/// A shader that copies a part of a word needs narrow arithmetic, or narrow storage on both sides.
pub(super) fn copy_size(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    let size = module.id_at(inst, 2).and_then(|size| module.constant_bits(size));
    if query.op != Op::CopyMemorySized || !query.table.is_shader || size.is_some_and(|size| size % 4 == 0) {
        return;
    }
    for class in module.ids(inst).take(2).filter_map(|pointer| module.storage_class_of(pointer)) {
        keep_storage(query, Small::INT8 | Small::INT16, class);
        let Some(size) = size else {
            query.keep(&[Capability::Int8, Capability::Int16]);
            continue;
        };
        let memory = memory(module, class, None);
        query.require(match memory {
            _ if size % 2 != 0 => Requirement::capability(capabilities(Small::INT8, memory)),
            MemoryKind::StorageBuffer => any_of!(Int16 | Int8 | StorageBuffer16BitAccess | StorageBuffer8BitAccess),
            MemoryKind::UniformBuffer => {
                any_of!(Int16 | Int8 | UniformAndStorageBuffer16BitAccess | UniformAndStorageBuffer8BitAccess)
            }
            MemoryKind::PushConstant => any_of!(Int16 | Int8 | StoragePushConstant16 | StoragePushConstant8),
            MemoryKind::InputOutput => any_of!(Int16 | Int8 | StorageInputOutput16),
            MemoryKind::Workgroup => any_of!(Int16 | Int8 | WorkgroupMemoryExplicitLayout16BitAccessKHR),
            MemoryKind::Other => any_of!(Int16 | Int8),
        });
    }
}
