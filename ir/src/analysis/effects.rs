//! What an instruction does besides giving its result. Whatever is not listed here may do anything.

use bitflags::bitflags;

use super::ModuleInfo;
use super::pointers::{PointerPath, is_read_only};
use crate::grammar::*;
use crate::view::{AccessChain, MemoryOperands};
use crate::{Inst, Module, Operand};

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
        const NOT_SPECULATABLE = 8;
    }
}

/// The effects of each core opcode, unless its operands bear on them.
static BY_OPCODE: [Option<Effects>; Op::PtrDiff.0 as usize + 1] = {
    let mut table = [None; _];
    let mut op = Op::Nop;
    while (op.0 as usize) < table.len() {
        let is_division = matches!(op, Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod);
        if !is_division && !matches!(op, Op::ExtInst) && !matches!(op.class(), OpClass::Image) {
            table[op.0 as usize] = Some(Effects::of_op(op));
        }
        op.0 += 1;
    }
    table
};

impl Effects {
    /// The effects of an instruction in a block. A load reads; whether it is volatile is not looked at.
    #[inline(always)]
    pub fn of(module: &Module, inst: Inst) -> Effects {
        let known = BY_OPCODE.get(usize::from(module.op(inst).0)).copied().flatten();
        known.unwrap_or_else(|| Effects::by_operands(module, inst))
    }

    #[inline(never)]
    fn by_operands(module: &Module, inst: Inst) -> Effects {
        match module.op(inst) {
            Op::ExtInst => Effects::of_extended(module, inst),
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod if has_safe_divisor(module, inst) => Effects::empty(),
            op if op.class() == OpClass::Image && has_ordered_texel(module, inst) => Effects::all(),
            op => Effects::of_op(op),
        }
    }

    const fn of_op(op: Op) -> Effects {
        use OpClass as C;
        const PINNED: Effects = Effects::NOT_SPECULATABLE;
        match op {
            Op::AccessChain | Op::CompositeExtract | Op::Undef | Op::Nop | Op::Phi => Effects::empty(),
            Op::Load | Op::ImageRead | Op::ImageSparseRead | Op::IsHelperInvocationEXT => PINNED.union(Effects::READS),
            Op::Store | Op::ImageWrite => PINNED.union(Effects::WRITES),
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod => PINNED,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::Variable | Op::UntypedVariableKHR => PINNED,
            Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain | Op::ArrayLength => PINNED,
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR | Op::UntypedPtrAccessChainKHR => PINNED,
            // Behaviour is undefined for a value that the integer cannot hold.
            Op::ConvertFToS | Op::ConvertFToU => PINNED,
            Op::FmaKHR | Op::CompositeConstructReplicateEXT => PINNED,
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => PINNED,
            Op::ImageTexelPointer | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => PINNED,
            Op::CooperativeMatrixLengthKHR | Op::SizeOf => Effects::empty(),
            Op::ImageSampleImplicitLod
            | Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSparseSampleImplicitLod
            | Op::ImageSparseSampleDrefImplicitLod
            | Op::ImageQueryLod
            | Op::CooperativeMatrixMulAddKHR => PINNED.union(Effects::CONVERGENT),
            _ => match op.class() {
                C::Arithmetic | C::Bit | C::RelationalAndLogical | C::Composite | C::Conversion if is_core(op) => {
                    Effects::empty()
                }
                C::Image if is_core(op) => PINNED,
                C::Derivative if is_core(op) => PINNED.union(Effects::CONVERGENT),
                C::NonUniform if is_core(op) => PINNED.union(Effects::READS).union(Effects::CONVERGENT),
                _ => Effects::all(),
            },
        }
    }

    fn of_extended(module: &Module, inst: Inst) -> Effects {
        let takes_pointer = || module.ids(inst).any(|operand| module.storage_class_of(operand).is_some());
        match module.ext_inst(inst) {
            Some((ExtSet::Glsl, number, _)) => match Glsl(number) {
                Glsl::Modf | Glsl::Frexp => Effects::WRITES | Effects::NOT_SPECULATABLE,
                Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                    Effects::CONVERGENT | Effects::NOT_SPECULATABLE
                }
                _ if module.is_unknown(inst) => Effects::all(),
                _ => Effects::empty(),
            },
            Some((ExtSet::OpenCl, ..)) if !takes_pointer() && !module.is_unknown(inst) => Effects::NOT_SPECULATABLE,
            Some((ExtSet::AmdTrinaryMinMax, ..)) => Effects::empty(),
            _ => Effects::all(),
        }
    }
}

/// Extensions number their opcodes from 4096.
const fn is_core(op: Op) -> bool {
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

impl ModuleInfo {
    /// Whether an instruction can go if nothing uses its result.
    #[inline]
    pub fn is_removable(&self, module: &Module, inst: Inst) -> bool {
        match (module.op(inst), module.operands(inst)) {
            (Op::Load, &[Operand::Id(pointer), ref access @ ..]) => {
                MemoryOperands(access).is_ordinary() && !self.is_volatile(module, pointer)
            }
            (Op::ImageRead | Op::ImageSparseRead, _) if self.has_volatile() => false,
            _ => !Effects::of(module, inst).contains(Effects::WRITES),
        }
    }

    /// Whether an instruction may run where it did not before, given its operands.
    pub fn can_speculate(&self, module: &Module, inst: Inst) -> bool {
        let Some(ty) = module.type_of(inst) else { return false };
        match module.op(inst) {
            Op::Phi => false,
            Op::Load => {
                module.operands(inst).len() == 1
                    && module.id_at(inst, 0).is_some_and(|pointer| self.is_always_readable(module, pointer))
            }
            // A driver fetches a descriptor where it is indexed.
            Op::AccessChain => module.view(inst).is_some_and(|chain: AccessChain| {
                let is_array = |ty| matches!(module.op(ty), Op::TypeArray | Op::TypeRuntimeArray);
                !(module.pointee_of(chain.base).is_some_and(is_array)
                    && module.has_decoration(chain.base, Decoration::Binding))
            }),
            _ => {
                Effects::of(module, inst).is_empty()
                    && !module.is_opaque_type(ty)
                    && !matches!(module.op(ty), Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV)
                    && !module.has_decoration(inst, Decoration::NoSignedWrap)
                    && !module.has_decoration(inst, Decoration::NoUnsignedWrap)
            }
        }
    }

    /// Whether a pointer leads, by constant indices in range, into an input or a push constant. Unlike a descriptor, those
    /// are always there.
    pub fn is_always_readable(&self, module: &Module, pointer: Inst) -> bool {
        if !matches!(module.storage_class_of(pointer), Some(StorageClass::Input | StorageClass::PushConstant)) {
            return false;
        }
        let path = PointerPath::of(module, pointer);
        module.op(path.root) == Op::Variable
            && path.constant_indices(module).is_some()
            && is_read_only(module, path.root)
            && !self.is_volatile_or_coherent(module, pointer)
    }
}
