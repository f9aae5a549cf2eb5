//! The options of the validator and the optimizer.

use std::ffi::c_int;
use std::iter::zip;

use spv_opt::{Checking, Optimizer, Preserve, Relax};

use crate::handle::{Handle, lifetime, setters};

/// The settings of the validator.
#[derive(Clone, Copy, Default)]
pub(crate) struct ValidatorOptions {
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
const ID_BOUND: usize = LIMITS.len() - 1;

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
pub(crate) struct OptimizerOptions {
    validator: ValidatorOptions,
    skips_validation: bool,
    id_bound: Option<u32>,
    preserve: Preserve,
}

impl ValidatorOptions {
    pub(crate) fn apply(&self, job: Optimizer) -> Optimizer {
        let limits = zip(LIMITS, self.limits).filter_map(|(flag, limit)| Some(format!("{flag}={}", limit?)));
        let layouts = zip(DESCRIPTORS, self.descriptors)
            .filter_map(|(flag, layout)| layout.map(|(size, alignment)| format!("{flag}={size}:{alignment}")));
        job.flags(limits.chain(layouts)).expect("these flags take any numbers").relax(self.relax)
    }

    fn set_limit(&mut self, limit: c_int, value: u32) {
        if let Some(slot) = usize::try_from(limit).ok().and_then(|index| self.limits.get_mut(index)) {
            *slot = Some(value);
        }
    }
}

impl OptimizerOptions {
    pub(crate) fn apply(&self, job: Optimizer) -> Optimizer {
        let mut validator = self.validator;
        if let Some(bound) = self.id_bound {
            validator.limits[ID_BOUND] = Some(bound);
        }
        validator.apply(if self.skips_validation { job.checking(Checking::Off) } else { job }).preserve(self.preserve)
    }
}

lifetime!(ValidatorOptions: spvValidatorOptionsCreate, spvValidatorOptionsDestroy);
lifetime!(OptimizerOptions: spvOptimizerOptionsCreate, spvOptimizerOptionsDestroy);

setters! { options: ValidatorOptions;
    spvValidatorOptionsSetUniversalLimit(limit: c_int, value: u32) => options.set_limit(limit, value);
    spvValidatorOptionsSetFriendlyNames(is_on: bool) => options.hides_names = !is_on;
    spvValidatorOptionsSetRelaxStoreStruct(is_on: bool) => options.relax.set(Relax::STRUCT_STORE, is_on);
    spvValidatorOptionsSetRelaxLogicalPointer(is_on: bool) => options.relax.set(Relax::LOGICAL_POINTER, is_on);
    spvValidatorOptionsSetBeforeHlslLegalization(is_on: bool) =>
        options.relax.set(Relax::BEFORE_HLSL_LEGALIZATION | Relax::LOGICAL_POINTER, is_on);
    spvValidatorOptionsSetRelaxBlockLayout(is_on: bool) => options.relax.set(Relax::BLOCK_LAYOUT, is_on);
    spvValidatorOptionsSetUniformBufferStandardLayout(is_on: bool) =>
        options.relax.set(Relax::UNIFORM_BUFFER_STANDARD_LAYOUT, is_on);
    spvValidatorOptionsSetScalarBlockLayout(is_on: bool) => options.relax.set(Relax::SCALAR_BLOCK_LAYOUT, is_on);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(is_on: bool) =>
        options.relax.set(Relax::WORKGROUP_SCALAR_BLOCK_LAYOUT, is_on);
    spvValidatorOptionsSetSkipBlockLayout(is_on: bool) => options.relax.set(Relax::SKIP_BLOCK_LAYOUT, is_on);
    spvValidatorOptionsSetAllowLocalSizeId(is_on: bool) => options.relax.set(Relax::LOCAL_SIZE_ID, is_on);
    spvValidatorOptionsSetAllowOffsetTextureOperand(is_on: bool) =>
        options.relax.set(Relax::OFFSET_TEXTURE_OPERAND, is_on);
    spvValidatorOptionsSetAllowVulkan32BitBitwise(is_on: bool) =>
        options.relax.set(Relax::VULKAN_32_BIT_BITWISE, is_on);
    spvValidatorOptionsSetBufferDescriptorLayout(size: u32, alignment: u32) =>
        options.descriptors[Descriptor::Buffer as usize] = Some((size, alignment));
    spvValidatorOptionsSetImageDescriptorLayout(size: u32, alignment: u32) =>
        options.descriptors[Descriptor::Image as usize] = Some((size, alignment));
    spvValidatorOptionsSetSamplerDescriptorLayout(size: u32, alignment: u32) =>
        options.descriptors[Descriptor::Sampler as usize] = Some((size, alignment));
    spvValidatorOptionsSetTensorDescriptorLayout(size: u32, alignment: u32) =>
        options.descriptors[Descriptor::Tensor as usize] = Some((size, alignment));
}

setters! { options: OptimizerOptions;
    spvOptimizerOptionsSetRunValidator(is_on: bool) => options.skips_validation = !is_on;
    spvOptimizerOptionsSetValidatorOptions(validator: Handle<ValidatorOptions>) =>
        options.validator = validator.or_default().unwrap_or_default();
    spvOptimizerOptionsSetMaxIdBound(bound: u32) => options.id_bound = Some(bound);
    spvOptimizerOptionsSetPreserveBindings(is_on: bool) => options.preserve.set(Preserve::BINDINGS, is_on);
    spvOptimizerOptionsSetPreserveSpecConstants(is_on: bool) => options.preserve.set(Preserve::SPEC_CONSTANTS, is_on);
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
        let mut options = ValidatorOptions::default();
        let mut limits = Limits::default();
        let fields = [
            &mut limits.struct_members,
            &mut limits.struct_depth,
            &mut limits.local_variables,
            &mut limits.global_variables,
            &mut limits.switch_branches,
            &mut limits.function_args,
            &mut limits.control_flow_nesting_depth,
            &mut limits.access_chain_indexes,
            &mut limits.id_bound,
        ];
        for (field, limit) in zip(fields, 0..) {
            *field = limit as u32 + 1;
            options.set_limit(limit, *field);
        }
        assert_eq!(format!("{:?}", options.apply(Optimizer::new())), with_limits(limits));
    }

    #[test]
    fn setting_one_limit_leaves_the_flags_for_the_others() {
        let options = OptimizerOptions { id_bound: Some(100), ..Default::default() };
        let job = options.apply(Optimizer::new().flags(["--max-struct-depth=3"]).unwrap());
        let mut limits = Limits::default();
        limits.id_bound = 100;
        limits.struct_depth = 3;
        assert_eq!(format!("{job:?}"), with_limits(limits));
    }
}
