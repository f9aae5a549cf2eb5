//! Type declarations. Images, cooperative types and tensors are in their own chapters.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Section, Type, TypeKind, decode_string};

use crate::Relax;
use crate::cache::{Holds, Scalars};
use crate::check::*;

pub(super) const RULES: &[Row] = rules! { Op:
    TypeInt, then integer;
    TypeFloat, then float;
    TypeVector, then vector;
    TypeMatrix, then matrix;
    TypeArray (ANY, INT.constant()), then array;
    TypeRuntimeArray, then array;
    TypeStruct, then structure;
    TypePointer | TypeUntypedPointerKHR, then pointer;
    TypeForwardPointer, then forward_pointer;
    TypeFunction, then function;
    TypeBufferEXT, then buffer;
};

/// Only aggregates and pointers may be declared twice.
pub(super) fn repeated(c: &Check) -> Result {
    let allows_repeats = |inst| decode_string(c.module.operands(inst)) == "SPV_VALIDATOR_ignore_type_decl_unique";
    ensure!(c.section(Section::Extensions).any(allows_repeats), "duplicate-type", "{} is declared twice", Type(c.inst));
    Ok(())
}

fn integer(c: &Check) -> Result {
    let width = c.word(0)?;
    let signedness = c.word(1)?;
    ensure!(width > 0, "integer-type", "an integer needs at least one bit");
    ensure!(signedness <= 1, "integer-type", "signedness is 0 or 1, not {}", signedness);
    // At other widths spirv-val lets this pass, so producers may have come to rely on that.
    let is_allowed = signedness == 0 || !c.is_kernel || width != 32;
    ensure!(is_allowed, "integer-type", "the integers of a kernel have a signedness of 0");
    Ok(())
}

fn float(c: &Check) -> Result {
    let width = c.word(0)?;
    let Some(encoding) = c.optional_word(1).map(FPEncoding) else {
        ensure!(matches!(width, 16 | 32 | 64), "float-type", "a float has 16, 32 or 64 bits, not {}", width);
        return Ok(());
    };
    let expected: u32 = match encoding {
        FPEncoding::BFloat16KHR => 16,
        FPEncoding::Float6E2M3EXT | FPEncoding::Float6E3M2EXT => 6,
        FPEncoding::Float4E2M1EXT => 4,
        _ => 8,
    };
    ensure!(width == expected, "float-type", "{} has {} bits, not {}", encoding.to_string(), expected, width);
    Ok(())
}

fn vector(c: &Check) -> Result {
    // The requirements table knows what a vector of pointers needs.
    if c.op(c.type_operand(0)?) != Op::TypePointer {
        c.expect_type_operand(0, &SCALAR)?;
    }
    ensure!(c.word(1)? > 0, ("vector-type", 12295), "a vector needs at least one component");
    Ok(())
}

fn matrix(c: &Check) -> Result {
    let column = c.type_operand(0)?;
    let count = c.word(1)?;
    let is_column = c.op(column) == Op::TypeVector && c.shape(column).scalars.intersects(Scalars::FLOAT);
    ensure!(is_column, "matrix-type", "the columns of a matrix are float vectors, not {}", column);
    ensure!((2..=4).contains(&count), "matrix-type", "a matrix has 2, 3 or 4 columns, not {}", count);
    Ok(())
}

/// The operand at `index`, which has to be a type that a value can have.
fn data_type(c: &Check, index: usize) -> Result<Type> {
    let ty = c.type_operand(index)?;
    ensure!(c.op(ty) != Op::TypeVoid, "void-part", "an {} cannot be made of void", c.op);
    Ok(ty)
}

fn array(c: &Check) -> Result {
    let element = data_type(c, 0)?;
    if let Some(length) = c.optional_id(1).and_then(|length| c.constant_int(length)) {
        ensure!(length > 0, "array-length", "an array has at least one element, not {}", length);
    }
    let is_unsized = c.op(element) == Op::TypeRuntimeArray;
    ensure!(!(c.is_vulkan && is_unsized), ("runtime-array", 4680), "Vulkan has no arrays of runtime arrays");
    if c.is_shader && c.is_block(element) {
        ensure!(!has_stride(c, Type(c.inst)), "array-of-blocks", "an array of blocks has no ArrayStride");
    }
    Ok(())
}

pub(super) fn has_stride(context: &Context, ty: Type) -> bool {
    context.decorations(ty).any(|each| matches!(each.kind, Decoration::ArrayStride | Decoration::ArrayStrideIdEXT))
}

fn structure(c: &Check) -> Result {
    let ty = Type(c.inst);
    let count = c.operands.len();
    let limits = c.limits;
    let most = limits.struct_members;
    let depth = c.shape(ty).struct_depth;
    let deepest = limits.struct_depth;
    ensure!(count <= most as usize, "limit", "{} members exceed the limit of {}", count, most);
    ensure!(depth <= deepest, "limit", "structs nest {} deep, above the limit of {}", depth, deepest);
    let is_block = c.is_block(ty);
    for index in 0..count {
        let member = data_type(c, index)?;
        let nests_built_ins = c.op(member) == Op::TypeStruct && c.holds(member, Holds::BUILT_IN);
        ensure!(!nests_built_ins, "built-in-struct", "{} has built-in members, so no struct may hold it", member);
        ensure!(!(is_block && c.holds(member, Holds::BLOCK)), "nested-block", "a block holds the block in {}", member);
        if c.is_vulkan && c.op(member) == Op::TypeRuntimeArray {
            ensure!(index + 1 == count, ("runtime-array", 4680), "only the last member may be a runtime array");
            ensure!(is_block, ("runtime-array", 4680), "a struct with a runtime array must be a Block or BufferBlock");
        }
    }
    if c.holds(ty, Holds::BUILT_IN) {
        let built_ins = c.member_decorations(ty).filter(|each| each.kind == Decoration::BuiltIn).count();
        let is_whole = built_ins == 0 || built_ins >= count;
        ensure!(
            is_whole,
            "built-in-struct",
            "{} of {} members are built-ins, but all or none must be",
            built_ins,
            count
        );
    }
    let mut opaque = Holds::IMAGE_OR_SAMPLER | Holds::SAMPLED_IMAGE | Holds::KERNEL_OPAQUE;
    if c.is_vulkan && c.holds(ty, opaque) && !c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION) {
        let has_heap = c.declares(Capability::DescriptorHeapEXT);
        opaque.set(Holds::IMAGE_OR_SAMPLER, !has_heap);
        if c.declares(Capability::BindlessTextureNV) {
            opaque = Holds::KERNEL_OPAQUE;
        }
        let rule = ("opaque-member", if has_heap { 11482 } else { 4667 });
        ensure!(!c.holds(ty, opaque), rule, "in Vulkan a struct holds no image, sampler or other opaque type");
    }
    Ok(())
}

fn pointer(c: &Check) -> Result {
    use StorageClass as Class;
    let class = StorageClass(c.word(0)?);
    if c.op == Op::TypeUntypedPointerKHR {
        let is_laid_out = matches!(
            class,
            Class::StorageBuffer
                | Class::PhysicalStorageBuffer
                | Class::Uniform
                | Class::PushConstant
                | Class::Workgroup
        );
        let is_allowed = !c.is_vulkan || is_laid_out || matches!(class, Class::UniformConstant | Class::Image);
        ensure!(is_allowed, ("storage-class", 11417), "Vulkan has no untyped pointers into {}", class);
        return Ok(());
    }
    c.type_operand(1)?;
    let is_foreign = matches!(class, Class::CrossWorkgroup | Class::Generic | Class::AtomicCounter)
        || matches!(class, Class::CodeSectionINTEL | Class::DeviceOnlyALTERA | Class::HostOnlyALTERA);
    ensure!(!(c.is_vulkan && is_foreign), ("storage-class", 4643), "Vulkan has no storage class {}", class);
    Ok(())
}

fn forward_pointer(c: &Check) -> Result {
    let ty = c.type_operand(0)?;
    let announced = StorageClass(c.word(1)?);
    let TypeKind::Pointer { class, pointee } = c.kind(ty) else {
        fail!("forward-pointer", "{} is no pointer type", ty)
    };
    let mut announcements = c.weak_uses(ty).filter(|weak| c.op(weak.user) == Op::TypeForwardPointer);
    ensure!(announcements.nth(1).is_none(), "duplicate-type", "{} is announced twice", ty);
    ensure!(c.comes_before(c.inst, ty), "forward-pointer", "{} is announced after its definition", ty);
    ensure!(class == announced, "forward-pointer", "{} is announced with the storage class {}", ty, announced);
    ensure!(c.op(pointee) == Op::TypeStruct, "forward-pointer", "{} does not point to a struct", ty);
    let is_allowed = !c.is_vulkan || class == StorageClass::PhysicalStorageBuffer;
    ensure!(is_allowed, ("forward-pointer", 4711), "in Vulkan only PhysicalStorageBuffer pointers are announced");
    Ok(())
}

fn function(c: &Check) -> Result {
    c.type_operand(0)?;
    let count = c.operands.len() - 1;
    let limit = c.limits.function_args;
    ensure!(count <= limit as usize, "limit", "{} parameters exceed the limit of {}", count, limit);
    (1..=count).try_for_each(|index| data_type(c, index).map(drop))
}

fn buffer(c: &Check) -> Result {
    let class = StorageClass(c.word(0)?);
    let is_buffer = matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer);
    ensure!(is_buffer, "storage-class", "a buffer lies in Uniform or StorageBuffer, not in {}", class);
    Ok(())
}
