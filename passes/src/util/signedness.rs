//! Where an integer may have either signedness. In SPIR-V signedness belongs to the opcode, but naga takes it from the
//! types of shifts, divisions and conversions. So only what gives the same bits in every language is listed here.

use spv_opt_ir::grammar::Op;

/// Whether the result and the operands may each have either signedness.
pub(crate) fn ignores_signedness(op: Op) -> bool {
    matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseAnd | Op::Not)
}

/// Whether the operand at `index` may have either signedness.
pub(crate) fn takes_either_signedness(op: Op, index: usize) -> bool {
    const SHIFT_AMOUNT: usize = 1;
    match op {
        Op::AccessChain | Op::InBoundsAccessChain => true,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => index == SHIFT_AMOUNT,
        _ => ignores_signedness(op) || (Op::IEqual..=Op::SLessThanEqual).contains(&op),
    }
}
