//! What holds for a whole module, and stays true while the optimizer works on it.

use bitflags::bitflags;
use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Mode;
use spv_opt_ir::{Inst, Module, Section, Type};

bitflags! {
    /// What a rewrite may assume. The float flags have the values of `FPFastMathMode`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Liberties: u32 {
        const NOT_NAN = 1;
        const NOT_INF = 2;
        const NO_SIGNED_ZERO = 4;
        /// Results need only the precision of the environment, and operations may be regrouped.
        const INEXACT = 0x2_0000;
        /// The host may round a result in the device's place, although the device might round it otherwise.
        const HOST_ROUNDING = 1 << 29;
        /// Rounding is to nearest, and subnormals need not be flushed.
        const PLAIN_FLOATS = 1 << 30;
        /// An undefined operand that does not decide the result does not spoil it. Compilers of kernels differ.
        const NO_POISON = 1 << 31;

        const FAST_MATH = Self::NOT_NAN.bits() | Self::NOT_INF.bits() | Self::NO_SIGNED_ZERO.bits() | Self::INEXACT.bits();
    }
}

#[derive(Debug)]
pub(crate) struct Facts {
    /// Those of the strictest entry point at its strictest width.
    liberties: Liberties,
    /// The targets of `Volatile`, and the types that hold such a member.
    volatile: FxHashSet<Inst>,
    /// The same for `Volatile` and `Coherent` together.
    watched: FxHashSet<Inst>,
    /// Whether control flow has to be structured.
    pub is_shader: bool,
}

impl Facts {
    pub(crate) fn of(module: &Module) -> Facts {
        let is_shader = module.has_capability(Capability::Shader);
        let mut facts = Facts {
            liberties: if is_shader { Liberties::all() } else { Liberties::PLAIN_FLOATS | Liberties::HOST_ROUNDING },
            volatile: FxHashSet::default(),
            watched: FxHashSet::default(),
            is_shader,
        };
        if module.has_capability(Capability::PoisonFreezeKHR) {
            facts.liberties -= Liberties::NO_POISON;
        }
        for mode in module.section(Section::ExecutionModes).filter_map(|inst| module.view(inst)) {
            facts.liberties &= allowed_by(module, mode);
        }
        for inst in module.section(Section::Annotations) {
            let Some((each, target)) = module.as_decoration(inst).zip(module.id_at(inst, 0)) else { continue };
            match each.kind {
                Decoration::Volatile => _ = (facts.volatile.insert(target), facts.watched.insert(target)),
                Decoration::Coherent => _ = facts.watched.insert(target),
                // Another module has to arrive at the same bits, whatever else it holds.
                Decoration::Invariant => facts.liberties -= Liberties::FAST_MATH | Liberties::HOST_ROUNDING,
                Decoration::FunctionRoundingModeINTEL
                | Decoration::FunctionDenormModeINTEL
                | Decoration::FunctionFloatingPointModeINTEL => facts.liberties &= Liberties::NO_POISON,
                _ => {}
            }
        }
        for set in [&mut facts.volatile, &mut facts.watched].into_iter().filter(|set| !set.is_empty()) {
            for ty in module.section(Section::Globals).filter(|&inst| is_aggregate(module.op(inst))) {
                if module.ids(ty).any(|part| set.contains(&part)) {
                    set.insert(ty);
                }
            }
        }
        facts
    }

    /// What may be assumed of an instruction without decorations.
    pub(crate) fn module_liberties(&self) -> Liberties {
        self.liberties
    }

    /// What may be assumed of one instruction.
    pub(crate) fn liberties(&self, module: &Module, inst: Inst) -> Liberties {
        module.decorations(inst).fold(self.liberties, |liberties, each| match each.kind {
            Decoration::NoContraction => liberties - Liberties::FAST_MATH - Liberties::HOST_ROUNDING,
            Decoration::FPFastMathMode => liberties & fast_math(each.word().unwrap_or(0)),
            Decoration::FPRoundingMode => liberties - Liberties::FAST_MATH - Liberties::PLAIN_FLOATS,
            _ => liberties,
        })
    }

    /// Whether any memory is volatile.
    pub(crate) fn has_volatile(&self) -> bool {
        !self.volatile.is_empty()
    }

    /// Whether any memory is volatile or coherent.
    pub(crate) fn has_watched(&self) -> bool {
        !self.watched.is_empty()
    }

    /// Whether an access through a pointer may be volatile.
    #[inline]
    pub(crate) fn is_volatile(&self, module: &Module, pointer: Inst) -> bool {
        !self.volatile.is_empty() && may_point_into(&self.volatile, module, pointer)
    }

    /// Whether it may be volatile or coherent, so that others watch each access.
    #[inline]
    pub(crate) fn is_watched(&self, module: &Module, pointer: Inst) -> bool {
        !self.watched.is_empty() && may_point_into(&self.watched, module, pointer)
    }
}

fn is_aggregate(op: Op) -> bool {
    matches!(op, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray)
}

fn may_point_into(marked: &FxHashSet<Inst>, module: &Module, pointer: Inst) -> bool {
    let root = root_of(module, pointer);
    module.op(root) != Op::Variable
        || marked.contains(&root)
        || module.pointee_of(root).is_some_and(|Type(pointee)| marked.contains(&pointee))
}

/// The variable, parameter or other pointer that access chains lead from.
#[inline]
pub(crate) fn root_of(module: &Module, mut pointer: Inst) -> Inst {
    // The bound keeps the passes linear on long chains. What is returned then is no variable, and so unknown.
    for _ in 0..32 {
        match (module.op(pointer), module.id_at(pointer, 0)) {
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Some(base)) => pointer = base,
            _ => break,
        }
    }
    pointer
}

fn fast_math(mask: u32) -> Liberties {
    Liberties::from_bits_truncate(mask) | !Liberties::FAST_MATH
}

fn allowed_by(module: &Module, Mode { mode, arguments, .. }: Mode) -> Liberties {
    match mode {
        ExecutionMode::SignedZeroInfNanPreserve | ExecutionMode::ContractionOff => !Liberties::FAST_MATH,
        ExecutionMode::DenormPreserve | ExecutionMode::RoundingModeRTE => !Liberties::INEXACT,
        ExecutionMode::DenormFlushToZero
        | ExecutionMode::RoundingModeRTZ
        | ExecutionMode::RoundingModeRTPINTEL
        | ExecutionMode::RoundingModeRTNINTEL
        | ExecutionMode::FloatingPointModeALTINTEL => Liberties::NO_POISON,
        ExecutionMode::FPFastMathDefault => {
            fast_math(arguments.get(1).and_then(|mask| module.constant_u32(mask.id()?)).unwrap_or(0))
        }
        _ => Liberties::all(),
    }
}
