//! `SPV_AMD_shader_ballot` in the subgroup operations of SPIR-V 1.3.

use spv_opt_ir::grammar::{Capability, Extension, GroupOperation, Op, Scope};
use spv_opt_ir::{Builder, Editor, Inst, Operands, Type, operands};

use crate::util::dispatch::select;

/// The invocations that the masks of a swizzle choose among.
const MASKED_GROUP: u32 = 32;
const QUAD: u32 = 4;

/// The opcode that does the same on the same operands, in any control flow.
fn portable_form(op: Op) -> Option<Op> {
    Some(match op {
        Op::GroupIAddNonUniformAMD | Op::GroupIAdd => Op::GroupNonUniformIAdd,
        Op::GroupFAddNonUniformAMD | Op::GroupFAdd => Op::GroupNonUniformFAdd,
        Op::GroupFMinNonUniformAMD | Op::GroupFMin => Op::GroupNonUniformFMin,
        Op::GroupUMinNonUniformAMD | Op::GroupUMin => Op::GroupNonUniformUMin,
        Op::GroupSMinNonUniformAMD | Op::GroupSMin => Op::GroupNonUniformSMin,
        Op::GroupFMaxNonUniformAMD | Op::GroupFMax => Op::GroupNonUniformFMax,
        Op::GroupUMaxNonUniformAMD | Op::GroupUMax => Op::GroupNonUniformUMax,
        Op::GroupSMaxNonUniformAMD | Op::GroupSMax => Op::GroupNonUniformSMax,
        Op::GroupAll => Op::GroupNonUniformAll,
        Op::GroupAny => Op::GroupNonUniformAny,
        Op::GroupBroadcast => Op::GroupNonUniformShuffle,
        _ => return None,
    })
}

/// A shader has the uniform group operations only through the extension, so those go too. Returns whether there were any.
pub(super) fn replace_group_operations(editor: &mut Editor) -> bool {
    if !editor.has_capability(Capability::Shader) || !editor.extensions().contains(Extension::AMD_shader_ballot) {
        return false;
    }
    let before = editor.now();
    for inst in editor.insts_where(|op| portable_form(op).is_some()) {
        let operands = Operands::from_slice(editor.operands(inst));
        portable_form(editor.op(inst)).into_iter().for_each(|op| editor.rewrite(inst, op, &operands));
    }
    editor.now() != before
}

/// Each invocation of a quad reads the one that its lane of `offsets` names.
pub(super) fn swizzle(builder: &mut Builder, data: Inst, offsets: Inst) -> Option<Inst> {
    let own = invocation(builder);
    let low_bits = builder.editor().u32_constant(QUAD - 1);
    let in_quad = builder.binary(Op::BitwiseAnd, own, low_bits);
    let first = builder.binary(Op::BitwiseXor, own, in_quad);
    let offset_type = builder.scalar_type(builder.type_of(offsets)?);
    let offset = builder.value(Op::VectorExtractDynamic, offset_type, operands![offsets, in_quad]);
    let source = builder.binary(Op::IAdd, first, offset);
    read_or_zero(builder, data, source)
}

/// The lanes of `masks` clear, set and flip the low bits of the invocation's number.
pub(super) fn swizzle_masked(builder: &mut Builder, data: Inst, masks: Inst) -> Option<Inst> {
    let own = invocation(builder);
    let [keep, set, flip] = [0, 1, 2].map(|lane| builder.extract(masks, &[lane]));
    let high_bits = builder.editor().u32_constant(!(MASKED_GROUP - 1));
    let keep = builder.binary(Op::BitwiseOr, high_bits, keep);
    let source = builder.binary(Op::BitwiseAnd, own, keep);
    let source = builder.binary(Op::BitwiseOr, source, set);
    let source = builder.binary(Op::BitwiseXor, source, flip);
    read_or_zero(builder, data, source)
}

pub(super) fn write_invocation(builder: &mut Builder, input: Inst, written: Inst, index: Inst) -> Inst {
    let own = invocation(builder);
    let is_target = builder.compare(Op::IEqual, own, index);
    select(builder, is_target, written, input)
}

/// The bits of a 32-bit or 64-bit mask that stand for the invocations before this one.
pub(super) fn count_lower_bits(builder: &mut Builder, ty: Type, mask: Inst) -> Option<Inst> {
    let words = builder.width(builder.type_of(mask)?)? / 32;
    let uint = builder.editor().int_type(32, false);
    let words_type = builder.editor().vector_type(uint, words);
    let low = if builder.type_of(mask) == Some(words_type) { mask } else { builder.bitcast(words_type, mask) };
    let zero = builder.editor().u32_constant(0);
    let ballot_type = ballot_type(builder);
    let ballot = builder.construct(ballot_type, [low].into_iter().chain((words..4).map(|_| zero)));
    let count = count_before(builder, ballot);
    Some(match builder.width(ty)? {
        _ if ty == uint => count,
        32 => builder.bitcast(ty, count),
        _ => builder.convert(Op::UConvert, ty, count),
    })
}

fn ballot_type(builder: &mut Builder) -> Type {
    let uint = builder.editor().int_type(32, false);
    builder.editor().vector_type(uint, 4)
}

fn subgroup(builder: &mut Builder) -> Inst {
    builder.editor().u32_constant(Scope::Subgroup.0)
}

fn count_before(builder: &mut Builder, ballot: Inst) -> Inst {
    let uint = builder.editor().int_type(32, false);
    let scope = subgroup(builder);
    builder.value(Op::GroupNonUniformBallotBitCount, uint, operands![scope, GroupOperation::ExclusiveScan, ballot])
}

/// The invocation's number in its subgroup. The built-in would need other decorations in each stage.
fn invocation(builder: &mut Builder) -> Inst {
    let ballot_type = ballot_type(builder);
    let everyone = builder.editor().constant(ballot_type, u64::MAX);
    count_before(builder, everyone)
}

/// The `data` of another invocation, or zero if that is not active.
fn read_or_zero(builder: &mut Builder, data: Inst, source: Inst) -> Option<Inst> {
    let ty = builder.type_of(data)?;
    let scope = subgroup(builder);
    let ballot_type = ballot_type(builder);
    let bool = builder.editor().bool_type();
    let yes = builder.editor().constant(bool, 1);
    let active = builder.value(Op::GroupNonUniformBallot, ballot_type, operands![scope, yes]);
    let is_active = builder.value(Op::GroupNonUniformBallotBitExtract, bool, operands![scope, active, source]);
    let read = builder.value(Op::GroupNonUniformShuffle, ty, operands![scope, data, source]);
    let zero = builder.editor().constant(ty, 0);
    Some(select(builder, is_active, read, zero))
}
