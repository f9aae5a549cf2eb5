//! What holds for a whole module, and stays true while the optimizer works on it.

use bitflags::bitflags;
use rustc_hash::FxHashSet;

use super::pointers::root_of;
use crate::grammar::*;
use crate::view::Mode;
use crate::{Inst, Module, Section, Type};

bitflags! {
    /// What a rewrite may assume. The float flags have the values of `FPFastMathMode`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct FastMathFlags: u32 {
        /// No operand or result is a NaN.
        const NOT_NAN = 1;
        /// No operand or result is infinite.
        const NOT_INF = 2;
        /// The sign of a zero does not matter.
        const NO_SIGNED_ZERO = 4;
        /// Results need only the precision of the environment, and operations may be regrouped.
        const INEXACT = 0x2_0000;
        /// The host may round a result in the device's place, although the device might round it otherwise.
        const HOST_ROUNDING = 1 << 29;
        /// Rounding is to nearest, and subnormals need not be flushed.
        const PLAIN_FLOATS = 1 << 30;
        /// An undefined operand that does not decide the result does not spoil it. Compilers of kernels differ.
        const NO_POISON = 1 << 31;

        /// All that `FPFastMathMode` can allow.
        const FAST_MATH = Self::NOT_NAN.bits() | Self::NOT_INF.bits() | Self::NO_SIGNED_ZERO.bits() | Self::INEXACT.bits();
    }
}

/// What the decorations and execution modes of a module say about all its code.
#[derive(Debug)]
pub struct ModuleInfo {
    /// Those of the strictest entry point at its strictest width.
    flags: FastMathFlags,
    /// The targets of `Volatile`, and the types that hold such a member.
    volatile: FxHashSet<Inst>,
    /// The same for `Volatile` and `Coherent` together.
    volatile_or_coherent: FxHashSet<Inst>,
    /// Whether control flow has to be structured.
    pub is_shader: bool,
    /// Whether code may be that of a kernel. A module can hold kernels beside shaders.
    pub may_be_kernel: bool,
}

impl ModuleInfo {
    /// Reads the decorations and execution modes.
    pub fn of(module: &Module) -> ModuleInfo {
        let is_shader = module.is_shader();
        let may_be_kernel = !is_shader || module.has_capability(Capability::Kernel);
        let mut info = ModuleInfo {
            flags: if may_be_kernel {
                FastMathFlags::PLAIN_FLOATS | FastMathFlags::HOST_ROUNDING
            } else {
                FastMathFlags::all()
            },
            volatile: FxHashSet::default(),
            volatile_or_coherent: FxHashSet::default(),
            is_shader,
            may_be_kernel,
        };
        if module.has_capability(Capability::PoisonFreezeKHR) {
            info.flags -= FastMathFlags::NO_POISON;
        }
        for mode in module.section(Section::ExecutionModes).filter_map(|inst| module.view(inst)) {
            info.flags &= allowed_by(module, mode);
        }
        for inst in module.section(Section::Annotations) {
            let Some((each, target)) = module.as_decoration(inst).zip(module.id_at(inst, 0)) else { continue };
            match each.kind {
                Decoration::Volatile => _ = (info.volatile.insert(target), info.volatile_or_coherent.insert(target)),
                Decoration::Coherent => _ = info.volatile_or_coherent.insert(target),
                // Another module has to arrive at the same bits, whatever else it holds.
                Decoration::Invariant => info.flags -= FastMathFlags::FAST_MATH | FastMathFlags::HOST_ROUNDING,
                Decoration::FunctionRoundingModeINTEL
                | Decoration::FunctionDenormModeINTEL
                | Decoration::FunctionFloatingPointModeINTEL => info.flags &= FastMathFlags::NO_POISON,
                _ => {}
            }
        }
        for set in [&mut info.volatile, &mut info.volatile_or_coherent].into_iter().filter(|set| !set.is_empty()) {
            for ty in module.section(Section::Globals).filter(|&inst| module.op(inst).is_aggregate()) {
                if module.ids(ty).any(|part| set.contains(&part)) {
                    set.insert(ty);
                }
            }
        }
        info
    }

    /// Whether an edit of this instruction may change the result of [`of`](Self::of).
    #[inline]
    pub(crate) fn reads(module: &Module, inst: Inst) -> bool {
        use Decoration as D;
        let Some(decoration) = module.as_decoration(inst) else {
            return module.op(inst).is_aggregate() || module.view::<Mode>(inst).is_some();
        };
        matches!(decoration.kind, D::Volatile | D::Coherent | D::Invariant)
            || matches!(
                decoration.kind,
                D::FunctionRoundingModeINTEL | D::FunctionDenormModeINTEL | D::FunctionFloatingPointModeINTEL
            )
    }

    /// What may be assumed of one instruction.
    pub fn fast_math(&self, module: &Module, inst: Inst) -> FastMathFlags {
        module.decorations(inst).fold(self.flags, |flags, each| match each.kind {
            Decoration::NoContraction => flags - FastMathFlags::FAST_MATH - FastMathFlags::HOST_ROUNDING,
            Decoration::FPFastMathMode => flags & from_mask(each.word().unwrap_or(0)),
            Decoration::FPRoundingMode => flags - FastMathFlags::FAST_MATH - FastMathFlags::PLAIN_FLOATS,
            _ => flags,
        })
    }

    /// Whether any memory is volatile.
    pub fn has_volatile(&self) -> bool {
        !self.volatile.is_empty()
    }

    /// Whether any memory is volatile or coherent.
    pub fn has_volatile_or_coherent(&self) -> bool {
        !self.volatile_or_coherent.is_empty()
    }

    /// Whether an access through a pointer may be volatile.
    #[inline]
    pub fn is_volatile(&self, module: &Module, pointer: Inst) -> bool {
        !self.volatile.is_empty() && may_point_into(&self.volatile, module, pointer)
    }

    /// Whether it may be volatile or coherent, so that others watch each access.
    #[inline]
    pub fn is_volatile_or_coherent(&self, module: &Module, pointer: Inst) -> bool {
        !self.volatile_or_coherent.is_empty() && may_point_into(&self.volatile_or_coherent, module, pointer)
    }
}

fn may_point_into(marked: &FxHashSet<Inst>, module: &Module, pointer: Inst) -> bool {
    let root = root_of(module, pointer);
    module.op(root) != Op::Variable
        || marked.contains(&root)
        || module.pointee_of(root).is_some_and(|Type(pointee)| marked.contains(&pointee))
}

fn from_mask(mask: u32) -> FastMathFlags {
    FastMathFlags::from_bits_truncate(mask) | !FastMathFlags::FAST_MATH
}

fn allowed_by(module: &Module, Mode { mode, arguments, .. }: Mode) -> FastMathFlags {
    match mode {
        ExecutionMode::SignedZeroInfNanPreserve | ExecutionMode::ContractionOff => !FastMathFlags::FAST_MATH,
        ExecutionMode::DenormPreserve | ExecutionMode::RoundingModeRTE => !FastMathFlags::INEXACT,
        ExecutionMode::DenormFlushToZero
        | ExecutionMode::RoundingModeRTZ
        | ExecutionMode::RoundingModeRTPINTEL
        | ExecutionMode::RoundingModeRTNINTEL
        | ExecutionMode::FloatingPointModeALTINTEL => FastMathFlags::NO_POISON,
        ExecutionMode::FPFastMathDefault => {
            from_mask(arguments.get(1).and_then(|mask| module.constant_u32(mask.id()?)).unwrap_or(0))
        }
        _ => FastMathFlags::all(),
    }
}
