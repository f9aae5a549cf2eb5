//! What a module is checked against.

use bitflags::bitflags;
use spv_opt_ir::DEFAULT_MAX_ID_BOUND;
use spv_opt_ir::analysis::layout::Descriptors;

use crate::Target;

/// What a module is checked against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The environment.
    pub target: Target,
    /// The rules that are relaxed.
    pub relax: Relax,
    /// The universal limits.
    pub limits: Limits,
    /// What descriptors take in a descriptor heap.
    pub descriptors: Descriptors,
}

bitflags! {
    /// Rules that are relaxed. Most are flags of `spirv-val`, and mean what they mean there.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Relax: u32 {
        /// `--relax-logical-pointer`
        const LOGICAL_POINTER = 1 << 0;
        /// `--relax-block-layout`
        const BLOCK_LAYOUT = 1 << 1;
        /// `--uniform-buffer-standard-layout`
        const UNIFORM_BUFFER_STANDARD_LAYOUT = 1 << 2;
        /// `--scalar-block-layout`
        const SCALAR_BLOCK_LAYOUT = 1 << 3;
        /// `--workgroup-scalar-block-layout`
        const WORKGROUP_SCALAR_BLOCK_LAYOUT = 1 << 4;
        /// `--skip-block-layout`
        const SKIP_BLOCK_LAYOUT = 1 << 5;
        /// `--relax-struct-store`
        const STRUCT_STORE = 1 << 6;
        /// `--allow-localsizeid`
        const LOCAL_SIZE_ID = 1 << 7;
        /// `--allow-offset-texture-operand`
        const OFFSET_TEXTURE_OPERAND = 1 << 8;
        /// `--allow-vulkan-32-bit-bitwise`
        const VULKAN_32_BIT_BITWISE = 1 << 9;
        /// `--before-hlsl-legalization`, which also relaxes logical pointers.
        const BEFORE_HLSL_LEGALIZATION = 1 << 10;
        /// Everything that legalization fixes: the version, capabilities, extensions, interface lists and so on.
        const BEFORE_LEGALIZATION = 1 << 11;
        /// Opcodes, enumerants and extended sets from a newer grammar are warned of instead of refused.
        const UNKNOWN_TOKENS = 1 << 12;
        /// A type may differ from the expected one in storage class, layout or image format, and a pointer may come
        /// from anywhere. HLSL front ends emit such code, which `spirv-val` has no flag for.
        const HLSL_TYPES = 1 << 13;
        /// A non-semantic global may have `OpExtInst` or `OpExtInstWithForwardRefsKHR`, whether or not it refers forward.
        /// [`HLSL_TYPES`](Self::HLSL_TYPES) allows that too.
        const FORWARD_REFERENCES = 1 << 14;
        /// A descriptor may lie in an array of arrays. [`HLSL_TYPES`](Self::HLSL_TYPES) allows that too.
        const NESTED_DESCRIPTOR_ARRAYS = 1 << 15;
        /// An instruction may stand in a stage that cannot run it.
        const STAGES = 1 << 16;
    }
}

/// The universal limits of SPIR-V, which an implementation may exceed. Each is a `--max-` flag of `spirv-val`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The members of one struct.
    pub struct_members: u32,
    /// The nesting of structs.
    pub struct_depth: u32,
    /// The variables in `Function`, over the whole module.
    pub local_variables: u32,
    /// The other variables.
    pub global_variables: u32,
    /// The cases of one `OpSwitch`.
    pub switch_branches: u32,
    /// The parameters of one function.
    pub function_args: u32,
    /// The nesting of structured constructs.
    pub control_flow_nesting_depth: u32,
    /// The indices of one access chain.
    pub access_chain_indexes: u32,
    /// The header's bound on ids.
    pub id_bound: u32,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            struct_members: 16_383,
            struct_depth: 255,
            local_variables: 524_287,
            global_variables: 65_535,
            switch_branches: 16_383,
            function_args: 255,
            control_flow_nesting_depth: 1023,
            access_chain_indexes: 255,
            id_bound: DEFAULT_MAX_ID_BOUND,
        }
    }
}
