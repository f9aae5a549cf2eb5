//! What the specifications say and the JSON grammar does not.

use crate::{Extension, Op, OpClass, Version};

impl Op {
    /// Whether it declares a type. `OpTypeForwardPointer` does not: it has no result.
    #[inline]
    pub fn is_type(self) -> bool {
        self.class() == OpClass::TypeDeclaration && self != Op::TypeForwardPointer
    }

    /// Whether it declares a struct or an array, with or without a length.
    #[inline]
    pub fn is_aggregate(self) -> bool {
        matches!(self, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray)
    }

    /// Whether it declares a constant or a specialization constant.
    #[inline]
    pub fn is_constant(self) -> bool {
        match self {
            Op(0..256) => self.class() == OpClass::ConstantCreation,
            Op::ConstantPipeStorage | Op::ConstantFunctionPointerINTEL | Op::GraphConstantARM => true,
            Op::ConstantStringAMDX | Op::SpecConstantStringAMDX => true,
            _ => self.class() == OpClass::ConstantCreation,
        }
    }

    /// Whether it declares a constant whose value is chosen when the pipeline is made.
    #[inline]
    pub fn is_spec_constant(self) -> bool {
        matches!(
            self,
            Op::SpecConstantTrue
                | Op::SpecConstantFalse
                | Op::SpecConstant
                | Op::SpecConstantComposite
                | Op::SpecConstantOp
                | Op::SpecConstantCompositeReplicateEXT
                | Op::SpecConstantCompositeContinuedINTEL
                | Op::SpecConstantDataKHR
                | Op::SpecConstantStringAMDX
                | Op::SpecConstantTargetINTEL
                | Op::SpecConstantArchitectureINTEL
                | Op::SpecConstantCapabilitiesINTEL
        )
    }

    /// Whether it declares a variable.
    #[inline]
    pub fn is_variable(self) -> bool {
        matches!(self, Op::Variable | Op::UntypedVariableKHR)
    }

    /// Whether it is an access chain on a typed pointer, with or without an element.
    #[inline]
    pub fn is_typed_chain(self) -> bool {
        matches!(self, Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
    }

    /// Whether it goes on to other blocks of its function.
    #[inline]
    pub fn is_branch(self) -> bool {
        matches!(self, Op::Branch | Op::BranchConditional | Op::Switch)
    }

    /// Whether it goes back to the caller.
    #[inline]
    pub fn is_return(self) -> bool {
        matches!(self, Op::Return | Op::ReturnValue)
    }

    /// Whether it ends the invocation, wherever in the call tree it stands.
    #[inline]
    pub fn ends_invocation(self) -> bool {
        matches!(
            self,
            Op::Kill
                | Op::TerminateInvocation
                | Op::TerminateRayKHR
                | Op::IgnoreIntersectionKHR
                | Op::EmitMeshTasksEXT
                | Op::AbortKHR
        )
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self >= Op::Branch && (self <= Op::Unreachable || self.ends_invocation())
    }

    /// Whether it makes its block the header of a structured construct.
    #[inline]
    pub fn is_merge(self) -> bool {
        matches!(self, Op::SelectionMerge | Op::LoopMerge)
    }

    /// Whether its class takes scopes or memory semantics as operands.
    #[inline]
    pub fn has_scope(self) -> bool {
        matches!(self.class(), OpClass::Atomic | OpClass::Barrier | OpClass::NonUniform | OpClass::Group)
            || self == Op::ReadClockKHR
    }

    /// Whether it reads one component of several texels. Only these may compute an offset in Vulkan.
    pub fn is_gather(self) -> bool {
        matches!(self, Op::ImageGather | Op::ImageDrefGather | Op::ImageSparseGather | Op::ImageSparseDrefGather)
            || self == Op::ImageGatherQCOM
    }

    /// Whether it is an instruction of an extended set.
    #[inline]
    pub fn is_ext_inst(self) -> bool {
        matches!(self, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
    }

    /// Whether it puts a decoration on its first operand as a whole.
    #[inline]
    pub fn is_decorate(self) -> bool {
        matches!(self, Op::Decorate | Op::DecorateId | Op::DecorateString)
    }

    /// Whether it puts a decoration on a member of its first operand.
    #[inline]
    pub fn is_member_decorate(self) -> bool {
        matches!(self, Op::MemberDecorate | Op::MemberDecorateIdEXT | Op::MemberDecorateString)
    }
}

impl Extension {
    /// The lowest version of SPIR-V that the extension may be declared in.
    pub fn lowest_version(self) -> Version {
        match self {
            Extension::KHR_vulkan_memory_model | Extension::QCOM_cooperative_matrix_conversion => Version::V1_3,
            Extension::EXT_mesh_shader
            | Extension::EXT_shader_invocation_reorder
            | Extension::KHR_opacity_micromap
            | Extension::KHR_workgroup_memory_explicit_layout
            | Extension::NV_cluster_acceleration_structure
            | Extension::NV_linear_swept_spheres
            | Extension::NV_shader_invocation_reorder
            | Extension::QCOM_image_processing
            | Extension::QCOM_image_processing2 => Version::V1_4,
            _ => Version::V1_0,
        }
    }
}
