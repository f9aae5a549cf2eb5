//! The options of the validator and the optimizer.

use std::ffi::c_int;

use spv_opt::{Checking, Limits, Optimizer, Preserve, Relax};

/// The settings of the validator.
#[derive(Clone, Copy, Default)]
pub struct spv_validator_options_t {
    relax: Relax,
    limits: Limits,
    /// The size and alignment of each of the `DESCRIPTORS`.
    descriptors: [Option<(u32, u32)>; 4],
    pub(crate) hides_names: bool,
}

static DESCRIPTORS: [&str; 4] = ["buffer", "image", "sampler", "tensor"];

/// The settings of one run of the optimizer.
#[derive(Clone, Copy, Default)]
pub struct spv_optimizer_options_t {
    validator: spv_validator_options_t,
    skips_validation: bool,
    id_bound: Option<u32>,
    preserve: Preserve,
}

impl spv_validator_options_t {
    pub(crate) fn apply(&self, job: Optimizer) -> Optimizer {
        let flag = |(kind, layout): (_, Option<_>)| {
            layout.map(|(size, alignment)| format!("--{kind}-descriptor-layout={size}:{alignment}"))
        };
        let flags = DESCRIPTORS.into_iter().zip(self.descriptors).filter_map(flag);
        let job = job.flags(flags).expect("any numbers make a layout");
        // The defaults must not undo a flag.
        if self.limits == Limits::default() { job } else { job.limits(self.limits) }.relax(self.relax)
    }
}

impl spv_optimizer_options_t {
    pub(crate) fn apply(&self, job: Optimizer) -> Optimizer {
        let mut validator = self.validator;
        validator.limits.id_bound = self.id_bound.unwrap_or(validator.limits.id_bound);
        validator.apply(if self.skips_validation { job.checking(Checking::Off) } else { job }).preserve(self.preserve)
    }
}

/// A handle.
pub type spv_validator_options = *mut spv_validator_options_t;
/// A handle.
pub type spv_const_validator_options = *const spv_validator_options_t;
/// A handle.
pub type spv_optimizer_options = *mut spv_optimizer_options_t;

/// One of the `spv_validator_limit_max_` constants.
pub type spv_validator_limit = c_int;

/// As `--max-struct-members`.
pub const spv_validator_limit_max_struct_members: spv_validator_limit = 0;
/// As `--max-struct-depth`.
pub const spv_validator_limit_max_struct_depth: spv_validator_limit = 1;
/// As `--max-local-variables`.
pub const spv_validator_limit_max_local_variables: spv_validator_limit = 2;
/// As `--max-global-variables`.
pub const spv_validator_limit_max_global_variables: spv_validator_limit = 3;
/// As `--max-switch-branches`.
pub const spv_validator_limit_max_switch_branches: spv_validator_limit = 4;
/// As `--max-function-args`.
pub const spv_validator_limit_max_function_args: spv_validator_limit = 5;
/// As `--max-control-flow-nesting-depth`.
pub const spv_validator_limit_max_control_flow_nesting_depth: spv_validator_limit = 6;
/// As `--max-access-chain-indexes`.
pub const spv_validator_limit_max_access_chain_indexes: spv_validator_limit = 7;
/// As `--max-id-bound`.
pub const spv_validator_limit_max_id_bound: spv_validator_limit = 8;

fn change<T>(options: Option<&mut T>, change: impl FnOnce(&mut T)) {
    if let Some(options) = options {
        change(options);
    }
}

fn relax(options: Option<&mut spv_validator_options_t>, rules: Relax, value: bool) {
    change(options, |options| options.relax.set(rules, value));
}

/// Makes the default options.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsCreate() -> Box<spv_validator_options_t> {
    Box::default()
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsDestroy(options: Option<Box<spv_validator_options_t>>) {
    drop(options);
}

/// Sets one of the universal limits.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetUniversalLimit(
    options: Option<&mut spv_validator_options_t>,
    limit: spv_validator_limit,
    value: u32,
) {
    change(options, |spv_validator_options_t { limits, .. }| match limit {
        spv_validator_limit_max_struct_members => limits.struct_members = value,
        spv_validator_limit_max_struct_depth => limits.struct_depth = value,
        spv_validator_limit_max_local_variables => limits.local_variables = value,
        spv_validator_limit_max_global_variables => limits.global_variables = value,
        spv_validator_limit_max_switch_branches => limits.switch_branches = value,
        spv_validator_limit_max_function_args => limits.function_args = value,
        spv_validator_limit_max_control_flow_nesting_depth => limits.control_flow_nesting_depth = value,
        spv_validator_limit_max_access_chain_indexes => limits.access_chain_indexes = value,
        spv_validator_limit_max_id_bound => limits.id_bound = value,
        _ => {}
    });
}

/// As `--relax-struct-store`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetRelaxStoreStruct(options: Option<&mut spv_validator_options_t>, value: bool) {
    relax(options, Relax::STRUCT_STORE, value);
}

/// As `--relax-logical-pointer`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetRelaxLogicalPointer(
    options: Option<&mut spv_validator_options_t>,
    value: bool,
) {
    relax(options, Relax::LOGICAL_POINTER, value);
}

/// As `--before-hlsl-legalization`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetBeforeHlslLegalization(
    options: Option<&mut spv_validator_options_t>,
    value: bool,
) {
    relax(options, Relax::BEFORE_HLSL_LEGALIZATION | Relax::LOGICAL_POINTER, value);
}

/// As `--relax-block-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetRelaxBlockLayout(options: Option<&mut spv_validator_options_t>, value: bool) {
    relax(options, Relax::BLOCK_LAYOUT, value);
}

/// As `--uniform-buffer-standard-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetUniformBufferStandardLayout(
    options: Option<&mut spv_validator_options_t>,
    value: bool,
) {
    relax(options, Relax::UNIFORM_BUFFER_STANDARD_LAYOUT, value);
}

/// As `--scalar-block-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetScalarBlockLayout(options: Option<&mut spv_validator_options_t>, value: bool) {
    relax(options, Relax::SCALAR_BLOCK_LAYOUT, value);
}

/// As `--workgroup-scalar-block-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetWorkgroupScalarBlockLayout(
    options: Option<&mut spv_validator_options_t>,
    value: bool,
) {
    relax(options, Relax::WORKGROUP_SCALAR_BLOCK_LAYOUT, value);
}

/// As `--skip-block-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetSkipBlockLayout(options: Option<&mut spv_validator_options_t>, value: bool) {
    relax(options, Relax::SKIP_BLOCK_LAYOUT, value);
}

/// As `--allow-localsizeid`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetAllowLocalSizeId(options: Option<&mut spv_validator_options_t>, value: bool) {
    relax(options, Relax::LOCAL_SIZE_ID, value);
}

/// As `--allow-offset-texture-operand`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetAllowOffsetTextureOperand(
    options: Option<&mut spv_validator_options_t>,
    value: bool,
) {
    relax(options, Relax::OFFSET_TEXTURE_OPERAND, value);
}

/// As `--allow-vulkan-32-bit-bitwise`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetAllowVulkan32BitBitwise(
    options: Option<&mut spv_validator_options_t>,
    value: bool,
) {
    relax(options, Relax::VULKAN_32_BIT_BITWISE, value);
}

/// As `--buffer-descriptor-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetBufferDescriptorLayout(
    options: Option<&mut spv_validator_options_t>,
    size: u32,
    alignment: u32,
) {
    change(options, |options| options.descriptors[0] = Some((size, alignment)));
}

/// As `--image-descriptor-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetImageDescriptorLayout(
    options: Option<&mut spv_validator_options_t>,
    size: u32,
    alignment: u32,
) {
    change(options, |options| options.descriptors[1] = Some((size, alignment)));
}

/// As `--sampler-descriptor-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetSamplerDescriptorLayout(
    options: Option<&mut spv_validator_options_t>,
    size: u32,
    alignment: u32,
) {
    change(options, |options| options.descriptors[2] = Some((size, alignment)));
}

/// As `--tensor-descriptor-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetTensorDescriptorLayout(
    options: Option<&mut spv_validator_options_t>,
    size: u32,
    alignment: u32,
) {
    change(options, |options| options.descriptors[3] = Some((size, alignment)));
}

/// Whether the validator's messages use the names that `OpName` gives. They do by default.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetFriendlyNames(options: Option<&mut spv_validator_options_t>, value: bool) {
    change(options, |options| options.hides_names = !value);
}

/// Makes the default options.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerOptionsCreate() -> Box<spv_optimizer_options_t> {
    Box::default()
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerOptionsDestroy(options: Option<Box<spv_optimizer_options_t>>) {
    drop(options);
}

/// Whether the module is validated, at the start and after each pass. It is by default.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerOptionsSetRunValidator(options: Option<&mut spv_optimizer_options_t>, value: bool) {
    change(options, |options| options.skips_validation = !value);
}

/// Copies the options that the module is validated with.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerOptionsSetValidatorOptions(
    options: Option<&mut spv_optimizer_options_t>,
    value: Option<&spv_validator_options_t>,
) {
    change(options, |options| options.validator = value.copied().unwrap_or_default());
}

/// As `--max-id-bound`.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerOptionsSetMaxIdBound(options: Option<&mut spv_optimizer_options_t>, value: u32) {
    change(options, |options| options.id_bound = Some(value));
}

/// As `--preserve-bindings`.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerOptionsSetPreserveBindings(options: Option<&mut spv_optimizer_options_t>, value: bool) {
    change(options, |options| options.preserve.set(Preserve::BINDINGS, value));
}

/// As `--preserve-spec-constants`.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerOptionsSetPreserveSpecConstants(
    options: Option<&mut spv_optimizer_options_t>,
    value: bool,
) {
    change(options, |options| options.preserve.set(Preserve::SPEC_CONSTANTS, value));
}
