//! `spvBinaryParse`: the instructions of a binary, one at a time.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use spv_opt::ir::TypeKind;
use spv_opt::ir::grammar::{ExtSet, FPEncoding, Op};
use spv_opt::ir::stream::{Binary, Parsed, ParsedOperand};

use crate::boundary::{bad_pointer, c_string, slice};
use crate::callbacks::UserData;
use crate::context::{Context, answer};
use crate::handle::{Handle, Out};
use crate::operand_types::operand_type;
use crate::results::{Diagnostic, SUCCESS, spv_result_t};

/// `spv_parsed_operand_t`
#[repr(C)]
struct Operand {
    offset: u16,
    word_count: u16,
    operand_type: c_int,
    number_kind: NumberKind,
    number_bit_width: u32,
    fp_encoding: c_int,
}

/// `spv_number_kind_t`
#[repr(C)]
enum NumberKind {
    None,
    Unsigned,
    Signed,
    Floating,
}

/// `spv_parsed_instruction_t`
#[repr(C)]
struct Instruction {
    words: *const u32,
    word_count: u16,
    opcode: u16,
    ext_inst_type: c_int,
    type_id: u32,
    result_id: u32,
    operands: *const Operand,
    operand_count: u16,
}

/// In the order of `spv_fp_encoding_t`, from `SPV_FP_ENCODING_BFLOAT16` on. A type that names no encoding gets 0.
const ENCODINGS: [FPEncoding; 8] = [
    FPEncoding::BFloat16KHR,
    FPEncoding::Float8E4M3EXT,
    FPEncoding::Float8E5M2EXT,
    FPEncoding::Float6E2M3EXT,
    FPEncoding::Float6E3M2EXT,
    FPEncoding::Float4E2M1EXT,
    FPEncoding::Float8UnsignedE8M0EXT,
    FPEncoding::MXInt8EXT,
];
const FIRST_ENCODING: c_int = 4;

/// In the order of `spv_ext_inst_type_t`, from 1. The last stands for every other set.
const SETS: [ExtSet; 17] = [
    ExtSet::Glsl,
    ExtSet::OpenCl,
    ExtSet::AmdExplicitVertexParameter,
    ExtSet::AmdTrinaryMinMax,
    ExtSet::AmdGcnShader,
    ExtSet::AmdShaderBallot,
    ExtSet::DebugInfo,
    ExtSet::OpenClDebugInfo,
    ExtSet::ClspvReflection,
    ExtSet::GraphDebugInfo,
    ExtSet::ShaderDebugInfo,
    ExtSet::VkspReflection,
    ExtSet::Tosa,
    ExtSet::ArmMotionEngine,
    ExtSet::ArmMlOperations,
    ExtSet::DebugPrintf,
    ExtSet::OtherNonSemantic,
];

impl From<&ParsedOperand> for Operand {
    fn from(&ParsedOperand { offset, len, kind, number }: &ParsedOperand) -> Operand {
        let (number_kind, number_bit_width, encoding) = match number {
            Some(TypeKind::Int { width, signed: false }) => (NumberKind::Unsigned, width, None),
            Some(TypeKind::Int { width, signed: true }) => (NumberKind::Signed, width, None),
            Some(TypeKind::Float { width, encoding }) => (NumberKind::Floating, width, encoding),
            _ => (NumberKind::None, 0, None),
        };
        let encoding = ENCODINGS.iter().position(|&each| Some(each) == encoding);
        let fp_encoding = encoding.map_or(0, |index| FIRST_ENCODING + index as c_int);
        Operand {
            offset,
            word_count: len,
            operand_type: operand_type(kind),
            number_kind,
            number_bit_width,
            fp_encoding,
        }
    }
}

type OnHeader = unsafe extern "C" fn(UserData, c_int, u32, u32, u32, u32, u32) -> spv_result_t;
type OnInstruction = unsafe extern "C" fn(UserData, &Instruction) -> spv_result_t;

unsafe fn show_header(binary: &Binary, callback: OnHeader, data: UserData) -> spv_result_t {
    let &Binary { version, generator, bound, schema, is_swapped, .. } = binary;
    let is_big_endian = is_swapped != cfg!(target_endian = "big");
    unsafe { callback(data, is_big_endian.into(), Binary::MAGIC, version.to_word(), generator, bound, schema) }
}

unsafe fn show_instruction(parsed: &Parsed, callback: OnInstruction, data: UserData) -> spv_result_t {
    let operands: Vec<Operand> = parsed.operands.iter().map(Operand::from).collect();
    let set_number = |set| SETS.iter().position(|&each| each == set).map_or(SETS.len(), |index| index + 1);
    let instruction = Instruction {
        words: parsed.words.as_ptr(),
        word_count: parsed.words.len() as u16,
        opcode: parsed.op.0,
        ext_inst_type: parsed.set.map_or(0, set_number) as c_int,
        type_id: parsed.type_id,
        result_id: parsed.result_id,
        operands: operands.as_ptr(),
        operand_count: operands.len() as u16,
    };
    unsafe { callback(data, &instruction) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spvBinaryParse(
    context: Handle<Context>,
    data: UserData,
    words: *const u32,
    word_count: usize,
    on_header: Option<OnHeader>,
    on_instruction: Option<OnInstruction>,
    diagnostic: Out<Diagnostic>,
) -> spv_result_t {
    hand_on!(spvBinaryParse(context, data, words, word_count, on_header, on_instruction, diagnostic) on context);
    let mut reply = SUCCESS;
    let result = answer(context, diagnostic, |_| {
        let binary = Binary::new(unsafe { slice(words, word_count) }.ok_or_else(bad_pointer)?)?;
        reply = on_header.map_or(SUCCESS, |callback| unsafe { show_header(&binary, callback, data) });
        let mut instructions = binary.instructions(false);
        while reply == SUCCESS
            && let Some(parsed) = instructions.next().transpose()?
        {
            reply = on_instruction.map_or(SUCCESS, |callback| unsafe { show_instruction(&parsed, callback, data) });
        }
        Ok(())
    });
    if result == SUCCESS { reply } else { result }
}

#[unsafe(no_mangle)]
extern "C" fn spvOpcodeString(opcode: u32) -> *const c_char {
    hand_on!(spvOpcodeString(opcode));
    static NAMES: LazyLock<Vec<(Op, CString)>> =
        LazyLock::new(|| Op::all().map(|op| (op, c_string(&op.to_string()["Op".len()..]))).collect());
    NAMES.binary_search_by_key(&Op::from(opcode), |&(op, _)| op).map_or(c"unknown", |index| &NAMES[index].1).as_ptr()
}
