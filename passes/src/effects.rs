//! What an instruction does besides giving its result. Whatever is not listed here may do anything.

use bitflags::bitflags;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module};

bitflags! {
    /// What an instruction does besides giving its result. With none, it can be moved, merged and removed freely.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Its result depends on memory or other state that can change.
        const READS = 1;
        /// It changes memory or other state, so it has to run even if its result is not used.
        const WRITES = 2;
        /// It depends on which other invocations run it too.
        const CONVERGENT = 4;
        /// It must not run where it did not before: some operands make it undefined, or it is slow.
        const GUARDED = 8;
    }
}

impl Effects {
    /// The effects of an instruction in a block. A load reads; whether it is volatile is not looked at.
    #[inline]
    pub fn of(module: &Module, inst: Inst) -> Effects {
        match module.op(inst) {
            Op::ExtInst => Effects::of_extended(module, inst),
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod if has_safe_divisor(module, inst) => Effects::empty(),
            op if op.class() == OpClass::Image && has_ordered_texel(module, inst) => Effects::all(),
            op => Effects::of_op(op),
        }
    }

    #[inline]
    fn of_op(op: Op) -> Effects {
        use OpClass as C;
        match op {
            Op::AccessChain | Op::CompositeExtract | Op::Undef | Op::Nop | Op::Phi => Effects::empty(),
            Op::Load | Op::ImageRead | Op::ImageSparseRead | Op::IsHelperInvocationEXT => {
                Effects::READS | Effects::GUARDED
            }
            Op::Store | Op::ImageWrite => Effects::WRITES | Effects::GUARDED,
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod => Effects::GUARDED,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::Variable | Op::UntypedVariableKHR => {
                Effects::GUARDED
            }
            Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain | Op::ArrayLength => {
                Effects::GUARDED
            }
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR | Op::UntypedPtrAccessChainKHR => {
                Effects::GUARDED
            }
            // Behaviour is undefined for a value that the integer cannot hold.
            Op::ConvertFToS | Op::ConvertFToU => Effects::GUARDED,
            Op::FmaKHR | Op::CompositeConstructReplicateEXT => Effects::GUARDED,
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => Effects::GUARDED,
            Op::ImageTexelPointer | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => Effects::GUARDED,
            Op::CooperativeMatrixLengthKHR | Op::SizeOf => Effects::empty(),
            Op::ImageSampleImplicitLod
            | Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSparseSampleImplicitLod
            | Op::ImageSparseSampleDrefImplicitLod
            | Op::ImageQueryLod
            | Op::CooperativeMatrixMulAddKHR => Effects::CONVERGENT | Effects::GUARDED,
            _ => match op.class() {
                C::Arithmetic | C::Bit | C::RelationalAndLogical | C::Composite | C::Conversion if is_core(op) => {
                    Effects::empty()
                }
                C::Image if is_core(op) => Effects::GUARDED,
                C::Derivative if is_core(op) => Effects::CONVERGENT | Effects::GUARDED,
                C::NonUniform if is_core(op) => Effects::READS | Effects::CONVERGENT | Effects::GUARDED,
                _ => Effects::all(),
            },
        }
    }

    fn of_extended(module: &Module, inst: Inst) -> Effects {
        let takes_pointer = || module.ids(inst).any(|operand| module.storage_class_of(operand).is_some());
        match module.ext_inst(inst) {
            Some((ExtSet::Glsl, number, _)) => match Glsl(number) {
                Glsl::Modf | Glsl::Frexp => Effects::WRITES | Effects::GUARDED,
                Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                    Effects::CONVERGENT | Effects::GUARDED
                }
                _ if module.is_unknown(inst) => Effects::all(),
                _ => Effects::empty(),
            },
            Some((ExtSet::OpenCl, ..)) if !takes_pointer() && !module.is_unknown(inst) => Effects::GUARDED,
            Some((ExtSet::AmdTrinaryMinMax, ..)) => Effects::empty(),
            _ => Effects::all(),
        }
    }
}

/// Extensions number their opcodes from 4096.
fn is_core(op: Op) -> bool {
    op.0 < 4096
}

/// Whether an image instruction is volatile, or takes part in the memory model. Its mask is its first literal.
fn has_ordered_texel(module: &Module, inst: Inst) -> bool {
    let mask = module.operands(inst).iter().find_map(|operand| operand.word()).map(ImageOperands);
    mask.is_some_and(|mask| mask.intersects(ImageOperands::VolatileTexel | ImageOperands::NonPrivateTexel))
}

/// Whether the divisor is a constant other than 0 and -1.
fn has_safe_divisor(module: &Module, division: Inst) -> bool {
    let divisor = module.id_at(division, 1).and_then(|divisor| Some((divisor, module.constant_bits(divisor)?)));
    divisor.is_some_and(|(divisor, bits)| {
        bits != 0 && module.type_of(divisor).and_then(|ty| module.width(ty)) != Some(bits.count_ones())
    })
}
