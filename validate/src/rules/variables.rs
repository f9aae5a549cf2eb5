//! Variables: where they stand, what they may hold and how they start.

use spv_opt_ir::grammar::{StorageClass as Class, *};
use spv_opt_ir::view::{UntypedVariable, Variable};
use spv_opt_ir::{Inst, Type};

use super::{block_layout, built_ins, module_layout};
use crate::Relax;
use crate::cache::Holds;
use crate::check::*;

pub(super) const RULES: &[Row] = rules! { Op:
    #[memo] Variable -> declared_by(Op::TypePointer), then variable;
    UntypedVariableKHR -> declared_by(Op::TypeUntypedPointerKHR), then variable;
};

fn variable(c: &Check) -> Result {
    let (class, initial_value) = match c.op {
        Op::Variable => c.view().map(|Variable { class, initializer, .. }| (class, initializer))?,
        _ => c.view().map(|UntypedVariable { class, initializer, .. }| (class, initializer))?,
    };
    let ty = c.result()?;
    ensure!(
        c.storage_class(ty) == Some(class),
        "storage-class",
        "the variable lies in {}, but its type is {}",
        class,
        ty
    );
    placement(c, class)?;
    let contents = match c.pointee(ty) {
        Some(pointee) => pointee,
        None if c.operands.len() > 1 => c.type_operand(1)?,
        None => return without_data_type(c, class),
    };
    if let Some(value) = initial_value {
        initializer(c, class, contents, value)?;
    }
    if !c.shape(contents).holds.is_empty() {
        restricted_contents(c, class, contents)?;
    }
    if c.is_vulkan {
        if class != Class::Function {
            vulkan(c, class, contents)?;
        }
        runtime_arrays(c, class, contents)?;
        block_layout::variable(c, class, contents)?;
    }
    match class {
        Class::TileAttachmentQCOM => tile_attachment(c, contents),
        Class::TileImageEXT => tile_image(c, contents),
        _ => Ok(()),
    }
}

#[inline]
fn placement(c: &Check, class: Class) -> Result {
    let Some(block) = c.block() else {
        let is_global = !matches!(class, Class::Function | Class::Generic | Class::PhysicalStorageBuffer);
        ensure!(is_global, "storage-class", "a global variable cannot lie in {}", class);
        return Ok(());
    };
    ensure!(class == Class::Function, "storage-class", "a variable in a function lies in Function, not {}", class);
    let is_first = c.body.is_some_and(|body| body.entry == Some(block))
        && module_layout::code_before(c).is_none_or(Op::is_variable);
    ensure!(is_first, "placement", "variables must stand at the start of their function's first block");
    Ok(())
}

/// Whether a variable is the base of a descriptor heap.
pub(super) fn is_heap(context: &Context, variable: Inst) -> bool {
    context.op(variable) == Op::UntypedVariableKHR
        && matches!(context.built_in(variable), Some(BuiltIn::SamplerHeapEXT | BuiltIn::ResourceHeapEXT))
}

fn without_data_type(c: &Check, class: Class) -> Result {
    let needs_type = matches!(class, Class::Function | Class::Private | Class::Workgroup);
    ensure!(!needs_type, "data-type", "an untyped variable in {} needs a data type", class);
    if c.is_vulkan {
        let rule = ("data-type", if class == Class::UniformConstant { 11347 } else { 11167 });
        let is_heap = class == Class::UniformConstant && is_heap(c, c.inst);
        ensure!(is_heap, rule, "in Vulkan only a descriptor heap goes without a data type");
    }
    Ok(())
}

fn initializer(c: &Check, class: Class, contents: Type, value: Inst) -> Result {
    let op = c.op(value);
    let found = c.type_of_value(value)?;
    let is_constant = op.is_constant() || op.is_variable() && c.block_of(value).is_none();
    ensure!(
        is_constant,
        "initializer",
        "an initializer is a constant or a global variable, but {} is an {}",
        value,
        op
    );
    ensure!(found == contents, "initializer", "the variable holds {}, but {} is {}", contents, value, found);
    let is_allowed = match class {
        Class::Output | Class::Private | Class::Function => true,
        Class::Input | Class::TaskPayloadWorkgroupEXT | Class::HitObjectAttributeNV | Class::HitObjectAttributeEXT => {
            false
        }
        Class::Workgroup if c.is_vulkan => {
            ensure!(op == Op::ConstantNull, ("initializer", 4734), "Workgroup memory can start only as OpConstantNull");
            true
        }
        _ => !c.is_vulkan,
    };
    ensure!(is_allowed, ("initializer", 4651), "a variable in {} takes no initializer", class);
    ensure!(c.linkage(c.inst) != Some(LinkageType::Import), "initializer", "an imported variable takes no initializer");
    Ok(())
}

/// What only some storage classes can hold.
fn restricted_contents(c: &Check, class: Class, contents: Type) -> Result {
    let forbid = |holds, vuid: u32, what: &str| {
        ensure!(
            !c.holds(contents, holds),
            ("variable-type", vuid),
            "{} holds {}, which cannot lie in {}",
            contents,
            what,
            class
        );
        Ok(())
    };
    if c.restricts_pointers {
        forbid(Holds::OTHER_POINTER, 0, "a logical pointer to other than StorageBuffer or Workgroup")?;
    }
    if matches!(class, Class::Function | Class::Private) {
        return Ok(());
    }
    if c.restricts_pointers {
        forbid(Holds::STORABLE_POINTER, 0, "a logical pointer")?;
    }
    forbid(Holds::COOPERATIVE_MATRIX, 0, "a cooperative matrix")?;
    forbid(if c.is_shader { Holds::SUB_BYTE_FLOAT } else { Holds::empty() }, 0, "a 4- or 6-bit float")?;
    let is_buffer =
        matches!(class, Class::Uniform | Class::StorageBuffer | Class::PushConstant | Class::ShaderRecordBufferKHR);
    if matches!(class, Class::Input | Class::Output) {
        if c.holds(contents, Holds::BOOL) && !c.holds(contents, Holds::BUILT_IN) && c.built_in(c.inst).is_none() {
            forbid(Holds::BOOL, 7290, "a boolean")?;
        }
        if c.is_vulkan {
            forbid(Holds::PHYSICAL_POINTER, 9557, "a physical pointer")?;
            forbid(Holds::BFLOAT, 10370, "a bfloat16")?;
            forbid(Holds::TINY_FLOAT, 10823, "a float of 8 bits or fewer")?;
        }
    } else if is_buffer || matches!(class, Class::AtomicCounter | Class::Image | Class::TileImageEXT) {
        forbid(Holds::BOOL, 0, "a boolean")?;
    }
    if c.is_vulkan && c.holds(contents, Holds::COOPERATIVE_VECTOR | Holds::LONG_VECTOR) {
        if !c.declares(Capability::LongVectorEXT) {
            forbid(Holds::COOPERATIVE_VECTOR, 0, "a cooperative vector")?;
        } else if is_buffer || class == Class::Workgroup && c.is_block(contents) {
            forbid(Holds::SPECIALIZED_VECTOR, 12294, "a vector of specialized length")?;
        } else if class != Class::Workgroup {
            forbid(Holds::LONG_VECTOR, 12297, "a vector of more than four components")?;
        }
    }
    Ok(())
}

fn vulkan(c: &Check, class: Class, contents: Type) -> Result {
    let may_nest = c.relaxes(Relax::NESTED_DESCRIPTOR_ARRAYS | Relax::HLSL_TYPES);
    let element = if may_nest { c.without_arrays(contents) } else { c.without_array(contents) };
    let has = |kind| c.has_decoration(element, kind);
    match class {
        Class::PushConstant => {
            ensure!(
                c.op(contents) == Op::TypeStruct,
                ("resource-type", 6808),
                "push constants are a struct, not {}",
                contents
            );
            ensure!(has(Decoration::Block), ("resource-block", 6675), "{} must be decorated Block", element);
        }
        Class::Uniform | Class::StorageBuffer => {
            let is_struct = c.op(element) == Op::TypeStruct;
            ensure!(
                is_struct,
                ("resource-type", 6807),
                "a buffer is a struct or an array of structs, not {}",
                contents
            );
            if class == Class::Uniform {
                ensure!(c.is_block(element), ("resource-block", 6676), "{} must be a Block or BufferBlock", element);
            } else {
                ensure!(has(Decoration::Block), ("resource-block", 6675), "{} must be decorated Block", element);
            }
        }
        Class::Workgroup if c.op == Op::UntypedVariableKHR => {
            let rule = ("workgroup-block", 10684);
            ensure!(c.is_block(contents), rule, "an untyped variable in Workgroup holds a Block, not {}", contents);
        }
        Class::UniformConstant => {
            let is_opaque = matches!(c.op(element), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
                || matches!(c.op(element), Op::TypeAccelerationStructureKHR | Op::TypeTensorARM)
                || c.relaxes(Relax::HLSL_TYPES) && c.holds(element, Holds::IMAGE_OR_SAMPLER);
            ensure!(
                is_opaque,
                ("resource-type", 4655),
                "UniformConstant holds opaque types or arrays of them, not {}",
                contents
            );
        }
        _ => {}
    }
    if matches!(class, Class::Uniform | Class::StorageBuffer | Class::UniformConstant) && !is_heap(c, c.inst) {
        let may_lack = c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION) && !is_reached(c);
        for kind in [Decoration::DescriptorSet, Decoration::Binding] {
            ensure!(may_lack || c.has_decoration(c.inst, kind), ("binding", 6677), "{} lacks its {}", c.inst, kind);
        }
    }
    if c.holds(contents, Holds::BUILT_IN) {
        built_ins::members_in_class(c, contents, class)?;
    }
    if !matches!(class, Class::Input | Class::Output) {
        let is_invariant = c.has_decoration(c.inst, Decoration::Invariant)
            || c.holds(contents, Holds::INVARIANT_MEMBER)
                && c.member_decorations(contents).any(|each| each.kind == Decoration::Invariant);
        ensure!(!is_invariant, ("decoration-class", 4677), "Invariant is for Input and Output, not for {}", class);
    }
    Ok(())
}

/// Whether some entry point uses the variable.
fn is_reached(c: &Check) -> bool {
    c.depend_on_declarations();
    let mut functions = c.users(c.inst).filter_map(|user| c.function_of(user));
    functions.any(|function| !c.cache.entries.reach(function).stages.is_empty())
}

#[inline]
fn runtime_arrays(c: &Check, class: Class, contents: Type) -> Result {
    if c.holds(contents, Holds::RUNTIME_ARRAY) {
        let is_unsized = |ty| c.op(ty) == Op::TypeRuntimeArray;
        let is_allowed = match class {
            Class::Uniform | Class::StorageBuffer => true,
            Class::Function | Class::Private if c.relaxes(Relax::HLSL_TYPES) => true,
            Class::UniformConstant => is_unsized(contents),
            _ => !is_unsized(contents) && !c.members(contents).any(is_unsized),
        };
        ensure!(is_allowed, ("runtime-array", 4680), "{} has no size, so it cannot lie in {}", contents, class);
    }
    Ok(())
}

fn tile_attachment(c: &Check, contents: Type) -> Result {
    let has = |kind| c.has_decoration(c.inst, kind);
    if let Some(image) = c.image_type(contents).filter(|_| c.op(contents) == Op::TypeImage) {
        ensure!(image.dim == Dim::Dim2D, ("tile-attachment", 10693), "a tile attachment is 2D, not {}", image.dim);
        ensure!(image.sampled != 0, ("tile-attachment", 10694), "a tile attachment is sampled or a storage image");
    }
    let is_bound = has(Decoration::DescriptorSet) && has(Decoration::Binding);
    ensure!(is_bound, ("binding", 10695), "a tile attachment needs a DescriptorSet and a Binding");
    Ok(())
}

fn tile_image(c: &Check, contents: Type) -> Result {
    let element = c.innermost(contents);
    let is_tile = c.image_type(element).is_some_and(|image| image.dim == Dim::TileImageDataEXT);
    ensure!(is_tile, ("variable-type", 8724), "TileImageEXT holds images of TileImageDataEXT, not {}", contents);
    let is_placed = !c.is_vulkan || c.has_decoration(c.inst, Decoration::Location);
    ensure!(is_placed, ("location-missing", 8723), "a tile image needs a Location");
    Ok(())
}
