//! Group and subgroup instructions.

use spv_opt_ir::grammar::*;

use crate::cache::Scalars;
use crate::check::*;

const SCOPE: TypeConstraint = EXECUTION_SCOPE;
const BALLOT: TypeConstraint = UINT.vec(4);
const DATA: TypeConstraint = scalar(Scalars::BOOL.union(Scalars::INT).union(Scalars::IEEE)).or_vector();

pub(super) const RULES: &[Row] = rules! { Op:
    GroupNonUniformElect (SCOPE) -> BOOL;
    GroupNonUniformAll | GroupNonUniformAny (SCOPE, BOOL) -> BOOL;
    GroupNonUniformAllEqual (SCOPE, DATA) -> BOOL;
    GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst | GroupNonUniformQuadBroadcast | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown (SCOPE, SAME, UINT) -> DATA;
    GroupNonUniformQuadSwap (SCOPE, SAME, UINT.constant()) -> DATA;
    GroupNonUniformRotateKHR (SCOPE, SAME, UINT, UINT.constant()) -> DATA, then rotate;
    GroupNonUniformBallot (SCOPE, BOOL) -> BALLOT;
    GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract (SCOPE, BALLOT, UINT) -> BOOL;
    GroupNonUniformBallotBitCount (SCOPE, ANY, BALLOT) -> UINT, then bit_count;
    GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB (SCOPE, BALLOT) -> UINT;
    GroupNonUniformIAdd | GroupNonUniformIMul | GroupNonUniformSMin | GroupNonUniformSMax | GroupNonUniformBitwiseAnd
        | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor (SCOPE, ANY, SAME) -> INTS, then reduction;
    GroupNonUniformUMin | GroupNonUniformUMax (SCOPE, ANY, SAME) -> UINTS, then reduction;
    GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax
        (SCOPE, ANY, SAME) -> FLOATS, then reduction;
    GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor
        (SCOPE, ANY, SAME) -> BOOLS, then reduction;
    GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR | SubgroupAllKHR | SubgroupAnyKHR (BOOL) -> BOOL;
    GroupNonUniformPartitionEXT (DATA) -> BALLOT;

    SubgroupBallotKHR (BOOL) -> INT32.vec(4);
    SubgroupAllEqualKHR (DATA) -> BOOL;
    SubgroupFirstInvocationKHR | SubgroupReadInvocationKHR (SAME, INT) -> DATA;
    SubgroupShuffleINTEL | SubgroupShuffleXorINTEL (SAME, INT32) -> DATA;
    SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL (SAME, SAME, INT32) -> DATA;
    SubgroupBlockReadINTEL (POINTER) -> NUMBERS;
    SubgroupBlockWriteINTEL (POINTER, NUMBERS);

    GroupAll | GroupAny (INT32, BOOL) -> BOOL;
    GroupBroadcast (INT32, SAME, INTS) -> DATA;
    GroupIAdd | GroupUMin | GroupSMin | GroupUMax | GroupSMax | GroupIMulKHR | GroupBitwiseAndKHR | GroupBitwiseOrKHR
        | GroupBitwiseXorKHR (INT32, ANY, SAME) -> INTS;
    GroupIAddNonUniformAMD | GroupUMinNonUniformAMD | GroupSMinNonUniformAMD | GroupUMaxNonUniformAMD
        | GroupSMaxNonUniformAMD (INT32, ANY, INTS.like(RESULT)) -> INTS;
    GroupFAdd | GroupFMin | GroupFMax | GroupFMulKHR | GroupFAddNonUniformAMD | GroupFMinNonUniformAMD
        | GroupFMaxNonUniformAMD (INT32, ANY, SAME) -> FLOATS;
    GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR (INT32, ANY, SAME) -> BOOLS;
};

fn rotate(c: &Check) -> Result {
    let size = c.known(3).unwrap_or(1);
    ensure!(size.is_power_of_two(), "cluster-size", "the size of a cluster is a power of two, not {}", size);
    Ok(())
}

fn bit_count(c: &Check) -> Result {
    let operation = GroupOperation(c.word(1)?);
    let is_allowed = !c.is_vulkan || operation <= GroupOperation::ExclusiveScan;
    ensure!(is_allowed, ("group-operation", 4685), "bits are counted by Reduce or a scan, not by {}", operation);
    Ok(())
}

fn reduction(c: &Check) -> Result {
    let operation = GroupOperation(c.word(1)?);
    if c.operands.len() < 4 {
        ensure!(operation <= GroupOperation::ExclusiveScan, "group-operation", "{} needs one more operand", operation);
        return Ok(());
    }
    c.expect(3, &if operation > GroupOperation::ClusteredReduce { INT.vec(4) } else { UINT.constant() })
}
