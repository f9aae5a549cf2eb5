//! The requirements that the grammar does not state, by opcode.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, Mode, Select, SpecConstantOp};
use spv_opt_ir::{Inst, Section, Type, TypeKind};

use super::{Query, Requirement, any_of, descriptors, images, interface, pointers, rays, small_types, variables};
use crate::Target;

#[inline(always)]
pub(super) fn require(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    match query.op {
        Op::AccessChain | Op::InBoundsAccessChain | Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
            descriptors::indexing(query)
        }
        Op::Load | Op::Store | Op::Phi | Op::FunctionCall | Op::Function | Op::ConstantNull => pointers::require(query),
        Op::PtrAccessChain | Op::UntypedPtrAccessChainKHR | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
            pointers::require(query)
        }
        Op::Select => {
            pointers::require(query);
            select(query, module.view(inst).map(|select: Select| select.condition));
        }
        Op::Variable | Op::UntypedVariableKHR => {
            pointers::require(query);
            variables::require(query);
        }
        Op::ArrayLength | Op::UntypedArrayLengthKHR => long_index(query, inst),
        Op::ImageTexelPointer => {
            let is_vector = module.pointee_of(inst).is_some_and(|texel| module.op(texel) == Op::TypeVector);
            query.require_if(is_vector, any_of!(AtomicFloat16VectorNV));
        }
        Op::Bitcast => pointers::bitcast(query),
        Op::BranchConditional => {
            let has_one_target =
                module.view(inst).is_some_and(|branch: BranchConditional| branch.if_true == branch.if_false);
            query.require_if(has_one_target, Requirement::until(Version::V1_5));
        }
        Op::CompositeConstruct => {
            let is_one_lane =
                module.operands(inst).len() == 1 && matches!(module.kind_of(inst), TypeKind::Vector { .. });
            query.require_if(is_one_lane, any_of!(LongVectorEXT).possible());
        }
        Op::CopyMemory | Op::CopyMemorySized => {
            let is_access = |spec: OperandSpec| spec.kind == OperandKind::MemoryAccess;
            let sets = module.fields(inst).filter(|field| field.spec.is_some_and(is_access)).count();
            query.require_if(sets > 1, Requirement::since(Version::V1_4));
            small_types::copy_size(query);
        }
        Op::Decorate => decoration(query),
        Op::Dot => query.require_if(
            encoding(query, module.type_of(inst)) == Some(FPEncoding::BFloat16KHR),
            any_of!(BFloat16DotProductKHR),
        ),
        Op::EntryPoint => interface::entry_point(query),
        Op::ExecutionMode => mode(query),
        // A handle may be made from any integer.
        Op::SamplerImageAddressingModeNV => descriptors::may_be_chosen(query, StorageClass::UniformConstant),
        Op::ExtInst => extended(query),
        Op::ExtInstImport => import(query),
        Op::LifetimeStart | Op::LifetimeStop => {
            query.require_if(module.word_at(inst, 1) != Some(0), any_of!(Addresses))
        }
        Op::MemoryModel => {
            let is_library = module.section(Section::EntryPoints).next().is_none();
            let has_graph = || module.section(Section::Functions).any(|each| module.op(each) == Op::GraphEntryPointARM);
            query.require_if(is_library && !has_graph(), any_of!(Linkage));
        }
        Op::SpecConstantOp => spec_constant_op(query),
        op => by_class(query, op),
    }
}

#[inline]
fn by_class(query: &mut Query, op: Op) {
    let module = query.module;
    let inst = query.inst;
    let yields_matrix = || module.type_of(inst).is_some_and(|ty| module.op(ty) == Op::TypeCooperativeMatrixKHR);
    match op.class() {
        OpClass::TypeDeclaration => type_declaration(query),
        OpClass::Image => images::access(query),
        OpClass::Atomic => atomic(query),
        OpClass::NonUniform => subgroup(query),
        OpClass::Derivative => query.require_if(width_of(query, inst) == Some(16), HALF_FLOAT_AMD),
        OpClass::Conversion if yields_matrix() => matrix_conversion(query),
        _ if op > Op::PtrDiff => vendor(query),
        _ => {}
    }
}

/// A conversion may change what a cooperative matrix is used for.
fn matrix_conversion(query: &mut Query) {
    let module = query.module;
    let use_of = |value| module.constant_u32(module.id_at(module.type_of(value)?, 4)?).map(CooperativeMatrixUse);
    match (module.id_at(query.inst, 0).and_then(use_of), use_of(query.inst)) {
        (Some(from), Some(to)) if from == to => {}
        (Some(CooperativeMatrixUse::MatrixAccumulatorKHR), Some(_)) => {
            query.require(any_of!(CooperativeMatrixConversionsEXT | CooperativeMatrixConversionsNV));
        }
        (Some(_), Some(_)) => query.require(any_of!(CooperativeMatrixConversionsEXT)),
        _ => query.keep(&[Capability::CooperativeMatrixConversionsEXT, Capability::CooperativeMatrixConversionsNV]),
    }
}

const HALF_FLOAT_AMD: Requirement = Requirement::extension(&[Extension::AMD_gpu_shader_half_float]);

fn width_of(query: &Query, value: Inst) -> Option<u32> {
    query.module.width(query.module.type_of(value)?)
}

fn encoding(query: &Query, ty: Option<Type>) -> Option<FPEncoding> {
    match query.module.kind(query.module.scalar_type(ty?)) {
        TypeKind::Float { encoding, .. } => encoding,
        _ => None,
    }
}

fn type_declaration(query: &mut Query) {
    let module = query.module;
    let ty = Type(query.inst);
    match module.kind(ty) {
        // `small_types` has 8 and 16 bits.
        TypeKind::Int { width: 8 | 16 | 32, .. } => {}
        TypeKind::Int { width: 4, .. } => query.require(any_of!(Int4TypeINTEL | ArbitraryPrecisionIntegersALTERA)),
        TypeKind::Int { width: 64, .. } => query.require(any_of!(Int64)),
        TypeKind::Int { .. } => query.require(any_of!(ArbitraryPrecisionIntegersALTERA)),
        TypeKind::Float { width: 64, .. } => query.require(any_of!(Float64)),
        TypeKind::Vector { element, count } => {
            query.require_if(module.storage_class(element).is_some(), any_of!(MaskedGatherScatterINTEL));
            if !(2..=4).contains(&count) {
                query.require(if matches!(count, 8 | 16) {
                    any_of!(Vector16 | LongVectorEXT)
                } else {
                    any_of!(LongVectorEXT)
                });
            }
        }
        TypeKind::Pointer { class, pointee } => {
            query.require_if(module.op(pointee) == Op::TypeFunction, any_of!(FunctionPointersINTEL));
            descriptors::pointer_type(query, class, pointee);
        }
        TypeKind::UntypedPointer { class } => {
            let is_heap = matches!(class, StorageClass::UniformConstant | StorageClass::Image);
            query.require_if(is_heap && query.table.target.is_vulkan(), any_of!(DescriptorHeapEXT));
            query.require_if(
                class == StorageClass::Workgroup && query.table.target.is_vulkan(),
                any_of!(WorkgroupMemoryExplicitLayoutKHR),
            );
        }
        TypeKind::Image => {
            images::declaration(query);
            descriptors::opaque_type(query);
        }
        TypeKind::Sampler => {
            query.require_if(query.table.is_kernel, any_of!(ImageBasic).overlooked());
            descriptors::opaque_type(query);
        }
        TypeKind::SampledImage { image } => {
            let is_buffer = module.image_type(image).is_some_and(|image| image.dim == Dim::Buffer);
            query.require_if(is_buffer, Requirement::until(Version::V1_5));
            descriptors::opaque_type(query);
        }
        _ if query.op == Op::TypeAccelerationStructureKHR => rays::acceleration_structure(query),
        _ if query.op == Op::TypeVectorIdEXT => {
            query.keep(&[Capability::LongVectorEXT, Capability::CooperativeVectorNV])
        }
        _ if query.op == Op::TypeCooperativeMatrixKHR => {
            let component = module.element_type(ty);
            match (encoding(query, component), component.and_then(|component| module.width(component))) {
                (Some(FPEncoding::BFloat16KHR), _) => query.require(any_of!(BFloat16CooperativeMatrixKHR)),
                (Some(FPEncoding::Float8E4M3EXT | FPEncoding::Float8E5M2EXT), _) => {
                    query.require(any_of!(Float8CooperativeMatrixEXT))
                }
                (None, Some(4)) => query.require(any_of!(Int4CooperativeMatrixINTEL).overlooked()),
                _ => {}
            }
        }
        _ => {}
    }
}

fn select(query: &mut Query, condition: Option<Inst>) {
    let Some(condition) = condition else { return };
    let module = query.module;
    let is_later_form = match module.kind_of(query.inst) {
        TypeKind::Struct | TypeKind::Array { .. } | TypeKind::Matrix { .. } => true,
        TypeKind::Vector { .. } => module.kind_of(condition) == TypeKind::Bool,
        _ => false,
    };
    query.require_if(is_later_form, Requirement::since(Version::V1_4));
}

fn decoration(query: &mut Query) {
    let module = query.module;
    let (Some(target), Some(decorated)) = (module.id_at(query.inst, 0), module.as_decoration(query.inst)) else {
        return;
    };
    match decorated.kind {
        Decoration::NonWritable if module.op(target).is_variable() => {
            let is_private =
                matches!(module.storage_class_of(target), Some(StorageClass::Function | StorageClass::Private));
            query.require_if(is_private, Requirement::since(Version::V1_4));
        }
        Decoration::FPRoundingMode => {
            let storage = any_of!(
                StorageBuffer16BitAccess
                    | StoragePushConstant16
                    | StorageInputOutput16
                    | WorkgroupMemoryExplicitLayout16BitAccessKHR
            );
            query.require_if(query.table.target.is_vulkan(), storage);
            query.keep(&[Capability::RoundedDivideSqrtINTEL]);
        }
        // A kernel has the decoration anyway, but on fewer instructions.
        Decoration::FPFastMathMode => query.keep(&[Capability::FloatControls2]),
        Decoration::LinkageAttributes => {
            if let Some(function) = module.as_function(target) {
                pointers::linked_function(query, function);
            }
        }
        _ => {}
    }
}

fn mode(query: &mut Query) {
    use ExecutionMode as M;
    if let Some(Mode { mode: M::ShadingRateInterlockOrderedEXT | M::ShadingRateInterlockUnorderedEXT, .. }) =
        query.module.view(query.inst)
    {
        // It extends the interlock to all pixels of a fragment.
        query.keep(&[Capability::FragmentDensityEXT]);
    }
}

fn spec_constant_op(query: &mut Query) {
    let Some(SpecConstantOp { op, operands, .. }) = query.module.view(query.inst) else { return };
    match op {
        Op::UConvert => {
            let allowed = Requirement::since(Version::V1_4).or_extension(&[Extension::AMD_gpu_shader_int16]);
            query.require_if(!query.table.is_kernel, allowed);
        }
        Op::Select => select(query, operands.first().and_then(|condition| condition.id())),
        _ => {}
    }
}

fn import(query: &mut Query) {
    match query.module.ext_set(query.inst) {
        Some(set) if set.is_non_semantic() => {
            query.require_if(set == ExtSet::GraphDebugInfo, Requirement::extension(&[Extension::ARM_graph]));
            query.require(Requirement::since(Version::V1_6).or_extension(&[Extension::KHR_non_semantic_info]));
        }
        // Each of these sets has its extension's name.
        Some(
            set @ (ExtSet::AmdGcnShader
            | ExtSet::AmdShaderBallot
            | ExtSet::AmdExplicitVertexParameter
            | ExtSet::AmdTrinaryMinMax),
        ) => {
            let extensions = set.instructions().first().map_or(&[][..], |info| info.availability().extensions());
            query.require(Requirement::extension(extensions).possible());
        }
        _ => {}
    }
}

fn extended(query: &mut Query) {
    let module = query.module;
    let Some((set, number, arguments)) = module.ext_inst(query.inst) else { return };
    let argument = |index: usize| arguments.get(index).and_then(|argument| argument.id());
    let exponent = match (set, Glsl(number)) {
        (ExtSet::Glsl, Glsl::Frexp) => argument(1).and_then(|pointer| module.pointee_of(pointer)),
        (ExtSet::Glsl, Glsl::FrexpStruct) => module.type_of(query.inst).and_then(|pair| module.members(pair).nth(1)),
        (ExtSet::Glsl, Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset) => {
            let offset = argument(1).filter(|_| Glsl(number) == Glsl::InterpolateAtOffset);
            return query.require_if(
                [Some(query.inst), offset].into_iter().flatten().any(|value| width_of(query, value) == Some(16)),
                HALF_FLOAT_AMD,
            );
        }
        (ExtSet::OpenCl, _) if OpenCl(number) == OpenCl::Printf => {
            return query
                .require(Requirement::extension(&[Extension::EXT_relaxed_printf_string_address_space]).possible());
        }
        (ExtSet::AmdShaderBallot | ExtSet::AmdTrinaryMinMax | ExtSet::AmdExplicitVertexParameter, _) => {
            query.require_if(set == ExtSet::AmdExplicitVertexParameter, any_of!(InterpolationFunction).possible());
            query.require(HALF_FLOAT_AMD.possible());
            return query.require(Requirement::extension(&[Extension::AMD_gpu_shader_int16]).possible());
        }
        _ => None,
    };
    if exponent.is_some_and(|ty| module.width(ty) == Some(16)) {
        query.require(Requirement::extension(&[Extension::AMD_gpu_shader_int16]));
        query.require(any_of!(Int16).overlooked());
    }
}

fn atomic(query: &mut Query) {
    let module = query.module;
    let Some(pointer) = module.id_at(query.inst, 0) else { return };
    if module.storage_class_of(pointer) == Some(StorageClass::AtomicCounter) {
        query.keep(&[Capability::AtomicStorageOps]);
    }
    let stored = || module.type_of(module.ids(query.inst).next_back()?);
    let Some(data) = module.pointee_of(pointer).or(module.type_of(query.inst)).or_else(stored) else { return };
    let adds = query.op == Op::AtomicFAddEXT;
    let compares = matches!(query.op, Op::AtomicFMinEXT | Op::AtomicFMaxEXT);
    query.require(match module.kind(data) {
        TypeKind::Int { width: 64, .. } => any_of!(Int64Atomics),
        TypeKind::Vector { .. } => any_of!(AtomicFloat16VectorNV),
        TypeKind::Float { width: 16, .. } if adds => any_of!(AtomicFloat16AddEXT),
        TypeKind::Float { width: 32, .. } if adds => any_of!(AtomicFloat32AddEXT),
        TypeKind::Float { width: 64, .. } if adds => any_of!(AtomicFloat64AddEXT),
        TypeKind::Float { width: 16, .. } if compares => any_of!(AtomicFloat16MinMaxEXT),
        TypeKind::Float { width: 32, .. } if compares => any_of!(AtomicFloat32MinMaxEXT),
        TypeKind::Float { width: 64, .. } if compares => any_of!(AtomicFloat64MinMaxEXT),
        _ => return,
    });
}

fn subgroup(query: &mut Query) {
    let module = query.module;
    let inst = query.inst;
    match query.op {
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast => {
            let is_dynamic = module.id_at(inst, 2).is_some_and(|lane| !module.op(lane).is_constant());
            query.require_if(is_dynamic, Requirement::since(Version::V1_5));
        }
        // The grammar would let Ballot and Clustered stand in for it together.
        op if (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op) => {
            let is_core_operation =
                module.word_at(inst, 1).is_some_and(|operation| operation <= GroupOperation::ExclusiveScan.0);
            query.require_if(is_core_operation, any_of!(GroupNonUniformArithmetic).overlooked());
        }
        _ => {}
    }
}

fn vendor(query: &mut Query) {
    let module = query.module;
    let first_type = || module.type_of(module.id_at(query.inst, 0)?);
    match query.op {
        Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
            let Some(input) = first_type() else { return };
            let lanes = match module.op(input) {
                Op::TypeInt => return query.require(any_of!(DotProductInput4x8BitPacked)),
                Op::TypeVectorIdEXT => module.id_at(input, 1).and_then(|count| module.constant_u32(count)),
                _ => Some(module.lanes(input)),
            };
            query.require(match (lanes, module.element_type(input).and_then(|lane| module.width(lane))) {
                (Some(4), Some(8)) => any_of!(DotProductInput4x8Bit | DotProductInputAll),
                _ => any_of!(DotProductInputAll),
            });
        }
        Op::FDot2MixAcc32VALVE | Op::FDot2MixAcc16VALVE => {
            query.require(match (encoding(query, first_type()), query.op) {
                (Some(_), _) => any_of!(DotProductBFloat16AccVALVE),
                (None, Op::FDot2MixAcc32VALVE) => any_of!(DotProductFloat16AccFloat32VALVE),
                (None, _) => any_of!(DotProductFloat16AccFloat16VALVE),
            })
        }
        Op::CooperativeMatrixLoadKHR => matrix_layout(query, module.id_at(query.inst, 1)),
        Op::CooperativeMatrixStoreKHR => matrix_layout(query, module.id_at(query.inst, 2)),
        Op::CooperativeVectorLoadNV
        | Op::CooperativeVectorStoreNV
        | Op::CooperativeVectorMatrixMulNV
        | Op::CooperativeVectorMatrixMulAddNV
        | Op::CooperativeVectorOuterProductAccumulateNV
        | Op::CooperativeVectorReduceSumAccumulateNV => {
            for operand in module.ids(query.inst) {
                long_index(query, operand);
            }
        }
        Op::HitObjectGetIntersectionTriangleVertexPositionsEXT => {
            query.keep(&[Capability::RayTracingPositionFetchKHR, Capability::RayQueryPositionFetchKHR]);
        }
        op => {
            if let Some(operand) = rays::flags_operand(op) {
                rays::flags(query, operand);
            }
        }
    }
}

/// A length or an offset has 32 bits, unless an extension allows 64.
fn long_index(query: &mut Query, value: Inst) {
    if matches!(query.module.kind_of(value), TypeKind::Int { width: 64, .. }) {
        query.keep(&[Capability::Shader64BitIndexingEXT]);
        query.require(Requirement::extension(&[Extension::EXT_shader_64bit_indexing]).possible());
    }
}

fn matrix_layout(query: &mut Query, layout: Option<Inst>) {
    use CooperativeMatrixLayout as Layout;
    match layout.and_then(|layout| query.module.constant_u32(layout)).map(Layout) {
        Some(Layout::RowBlockedInterleavedARM | Layout::ColumnBlockedInterleavedARM) => {
            query.require(any_of!(CooperativeMatrixLayoutsARM));
        }
        Some(_) => {}
        None => query.keep(&[Capability::CooperativeMatrixLayoutsARM]),
    }
}

/// Scopes and memory semantics are given by id, so the grammar's rows for their values do not reach them.
#[inline]
pub(super) fn scope_or_semantics(query: &mut Query, spec: OperandSpec, id: Inst) {
    if !matches!(spec.kind, OperandKind::IdScope | OperandKind::IdMemorySemantics) {
        return;
    }
    let Some(value) = query.module.constant_u32(id) else {
        return query.keep(&[Capability::VulkanMemoryModelDeviceScope, Capability::CooperativeMatrixNV]);
    };
    if spec.kind == OperandKind::IdMemorySemantics {
        use MemorySemantics as Bits;
        let vulkan_bits = Bits::OutputMemory | Bits::MakeAvailable | Bits::MakeVisible | Bits::Volatile;
        query.require_if(Bits(value).intersects(vulkan_bits), any_of!(VulkanMemoryModel));
        return query.require_if(Bits(value).contains(Bits::AtomicCounterMemory), any_of!(AtomicStorage).possible());
    }
    let is_memory_scope = matches!(spec.name(), "Memory" | "IdScope");
    match Scope(value) {
        Scope::Device if query.table.has_vulkan_model => {
            let requirement = any_of!(VulkanMemoryModelDeviceScope);
            query.require(if is_memory_scope { requirement } else { requirement.possible() });
        }
        Scope::QueueFamily if is_memory_scope => query.require(any_of!(VulkanMemoryModel)),
        Scope::ShaderCallKHR => query.keep(&[Capability::RayTracingKHR]),
        Scope::Subgroup if is_memory_scope => {
            query.require_if(query.table.target == Target::Vulkan1_0, any_of!(SubgroupBallotKHR | SubgroupVoteKHR))
        }
        _ => {}
    }
}
