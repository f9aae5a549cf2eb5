//! The options of the validator and the optimizer.

use std::ffi::c_int;
use std::iter::zip;

use spv_opt::{Checking, Optimizer, Preserve, Relax};

/// The settings of the validator.
#[derive(Clone, Copy, Default)]
pub struct spv_validator_options_t {
    relax: Relax,
    /// Each of the `LIMITS` that has been set. The others must not undo an optimizer's flags.
    limits: [Option<u32>; LIMITS.len()],
    /// The size and alignment of each of the `DESCRIPTORS`.
    descriptors: [Option<(u32, u32)>; DESCRIPTORS.len()],
    pub(crate) hides_names: bool,
}

/// The flag of each `spv_validator_limit`.
const LIMITS: [&str; 9] = [
    "--max-struct-members",
    "--max-struct-depth",
    "--max-local-variables",
    "--max-global-variables",
    "--max-switch-branches",
    "--max-function-args",
    "--max-control-flow-nesting-depth",
    "--max-access-chain-indexes",
    "--max-id-bound",
];

/// The flag of each [`Descriptor`].
const DESCRIPTORS: [&str; 4] = [
    "--buffer-descriptor-layout",
    "--image-descriptor-layout",
    "--sampler-descriptor-layout",
    "--tensor-descriptor-layout",
];

enum Descriptor {
    Buffer,
    Image,
    Sampler,
    Tensor,
}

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
        let limits = zip(LIMITS, self.limits).filter_map(|(flag, limit)| Some(format!("{flag}={}", limit?)));
        let layouts = zip(DESCRIPTORS, self.descriptors)
            .filter_map(|(flag, layout)| layout.map(|(size, alignment)| format!("{flag}={size}:{alignment}")));
        job.flags(limits.chain(layouts)).expect("these flags take any numbers").relax(self.relax)
    }

    fn set_limit(&mut self, limit: spv_validator_limit, value: u32) {
        if let Some(slot) = usize::try_from(limit).ok().and_then(|index| self.limits.get_mut(index)) {
            *slot = Some(value);
        }
    }
}

impl spv_optimizer_options_t {
    pub(crate) fn apply(&self, job: Optimizer) -> Optimizer {
        let mut validator = self.validator;
        if let Some(bound) = self.id_bound {
            validator.set_limit(spv_validator_limit_max_id_bound, bound);
        }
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

fn lay_out(options: Option<&mut spv_validator_options_t>, kind: Descriptor, size: u32, alignment: u32) {
    change(options, |options| options.descriptors[kind as usize] = Some((size, alignment)));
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
    change(options, |options| options.set_limit(limit, value));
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
    lay_out(options, Descriptor::Buffer, size, alignment);
}

/// As `--image-descriptor-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetImageDescriptorLayout(
    options: Option<&mut spv_validator_options_t>,
    size: u32,
    alignment: u32,
) {
    lay_out(options, Descriptor::Image, size, alignment);
}

/// As `--sampler-descriptor-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetSamplerDescriptorLayout(
    options: Option<&mut spv_validator_options_t>,
    size: u32,
    alignment: u32,
) {
    lay_out(options, Descriptor::Sampler, size, alignment);
}

/// As `--tensor-descriptor-layout`.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsSetTensorDescriptorLayout(
    options: Option<&mut spv_validator_options_t>,
    size: u32,
    alignment: u32,
) {
    lay_out(options, Descriptor::Tensor, size, alignment);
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

#[cfg(test)]
mod tests {
    use spv_opt::Limits;

    use super::*;

    fn with_limits(limits: Limits) -> String {
        format!("{:?}", Optimizer::new().limits(limits))
    }

    #[test]
    fn each_constant_sets_its_own_limit() {
        let mut options = spv_validator_options_t::default();
        let mut limits = Limits::default();
        let fields = [
            (spv_validator_limit_max_struct_members, &mut limits.struct_members),
            (spv_validator_limit_max_struct_depth, &mut limits.struct_depth),
            (spv_validator_limit_max_local_variables, &mut limits.local_variables),
            (spv_validator_limit_max_global_variables, &mut limits.global_variables),
            (spv_validator_limit_max_switch_branches, &mut limits.switch_branches),
            (spv_validator_limit_max_function_args, &mut limits.function_args),
            (spv_validator_limit_max_control_flow_nesting_depth, &mut limits.control_flow_nesting_depth),
            (spv_validator_limit_max_access_chain_indexes, &mut limits.access_chain_indexes),
            (spv_validator_limit_max_id_bound, &mut limits.id_bound),
        ];
        for ((limit, field), value) in zip(fields, 1..) {
            *field = value;
            options.set_limit(limit, value);
        }
        assert_eq!(format!("{:?}", options.apply(Optimizer::new())), with_limits(limits));
    }

    #[test]
    fn setting_one_limit_leaves_the_flags_for_the_others() {
        let options = spv_optimizer_options_t { id_bound: Some(100), ..Default::default() };
        let job = options.apply(Optimizer::new().flags(["--max-struct-depth=3"]).unwrap());
        let mut limits = Limits::default();
        limits.id_bound = 100;
        limits.struct_depth = 3;
        assert_eq!(format!("{job:?}"), with_limits(limits));
    }
}
