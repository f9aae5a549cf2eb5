//! The result code that SPIRV-Tools gives for each of our findings.
//!
//! It sorts its rules by history more than by subject, and checks them in another order. So the tables give what it
//! answers most often for a module that breaks the rule.

use std::collections::BTreeSet;

use spv_opt_ir::grammar::{Category, Op, OpClass};
use spv_opt_ir::stream::{Binary, Parsed};
use spv_opt_ir::{Place, ReadError};

use super::Message;
use crate::Diagnostic;

/// A failure of `spv_result_t`, with its number.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is named after its constant")]
pub enum Code {
    Internal = -1,
    InvalidPointer = -3,
    InvalidBinary = -4,
    InvalidText = -5,
    InvalidValue = -7,
    InvalidDiagnostic = -8,
    InvalidLookup = -9,
    InvalidId = -10,
    InvalidCfg = -11,
    InvalidLayout = -12,
    InvalidCapability = -13,
    InvalidData = -14,
    MissingExtension = -15,
    WrongVersion = -16,
}

/// Any other rule gives [`Code::InvalidData`].
#[rustfmt::skip]
const BY_RULE: &[(Code, &[&str])] = &[
    (Code::InvalidBinary, &["entry-point-called", "limit", "linkage", "operands", "recursion", "unknown-token"]),
    (Code::InvalidValue, &["integer-type", "literal"]),
    (Code::InvalidLayout, &["memory-model", "placement"]),
    (Code::WrongVersion, &["version"]),
    (Code::InvalidCfg, &[
        "back-edge", "block-order", "branch-to-entry", "construct-entry", "construct-exit", "continue-exit",
        "merge-block", "switch-case", "switch-order", "unstructured-selection",
    ]),
    (Code::InvalidId, &[
        "aligned", "arguments", "array-length", "array-of-blocks", "array-stride", "binding", "branch-weights",
        "built-in-location", "built-in-struct", "component", "copy-logical", "copy-size", "copy-type", "data-type",
        "decoration-class", "decoration-form", "decoration-group", "decoration-target", "descriptor-heap", "dominance",
        "duplicate-built-in", "duplicate-decoration", "duplicate-mode", "entry-point-type", "exclusive-decorations",
        "forward-pointer", "forward-reference", "function-type", "initializer", "interface", "interpolation",
        "load-type", "location-type", "matrix-layout", "matrix-order", "matrix-stride", "matrix-type", "member",
        "memory-operand", "mesh-outputs", "mode-form", "needless-layout", "nested-block", "non-semantic-use",
        "not-a-block", "not-a-constant", "not-a-function", "not-a-pointer", "not-a-type", "not-a-value",
        "not-an-entry-point", "null-type", "offset", "opaque-member", "other-function", "parameters", "phi-parents",
        "phi-type", "pointer-argument", "read-only", "reconvergence", "resource-block", "resource-type", "return-type",
        "rounding-mode", "runtime-array", "sampled-image-use", "spec-constant-op", "stage", "storage-class",
        "store-handle", "store-type", "straddle", "tensor-type", "variable-type", "void-part",
    ]),
];

/// These give [`Code::InvalidId`] outside of computations.
const TYPE_RULES: [&str; 7] =
    ["index-range", "logical-pointer", "not-a-composite", "operand-type", "part-count", "part-type", "result-type"];

pub(super) fn of_finding(finding: &Diagnostic) -> Code {
    use OpClass::*;
    let class = finding.op.map(Op::class);
    match (finding.code, class) {
        ("requirement", _) => of_requirement(finding),
        (rule, Some(Memory | Function | ControlFlow | TypeDeclaration | ConstantCreation | Annotation))
            if TYPE_RULES.contains(&rule) =>
        {
            Code::InvalidId
        }
        (rule, _) => BY_RULE.iter().find(|(_, rules)| rules.contains(&rule)).map_or(Code::InvalidData, |row| row.0),
    }
}

/// A finding has its alternatives only as text.
fn of_requirement(finding: &Diagnostic) -> Code {
    let needed = finding.message.rsplit_once(" needs ").map_or("", |(_, needed)| needed);
    match finding.op {
        Some(Op::TypeInt | Op::TypeFloat | Op::TypeVector) => Code::InvalidData,
        _ if finding.message.contains("without an entry point") => Code::InvalidBinary,
        _ if needed.contains("the capability") || needed.contains("environment") => Code::InvalidCapability,
        _ if needed.contains("the extension") => Code::MissingExtension,
        _ => Code::WrongVersion,
    }
}

/// Words that follow the grammar but make no module have a wrong id or a misplaced instruction.
pub(super) fn of_unreadable(error: &ReadError, words: &[u32]) -> Message {
    let mut message = Message::new(Code::InvalidBinary, &error.message);
    let (Place::Word(offset), Ok(binary)) = (error.place, Binary::new(words)) else { return message };
    let all: Vec<Parsed> = binary.instructions(false).flatten().collect();
    let index = all.partition_point(|parsed| parsed.offset <= offset);
    let Some(culprit) = all[..index].last() else { return message };

    let defined: BTreeSet<u32> = all.iter().map(|parsed| parsed.result_id).collect();
    let mut ids = culprit.operands.iter().filter(|operand| operand.kind.category() == Category::Id);
    message.position.index = index;
    message.code = match ids.all(|&operand| defined.contains(&culprit.words_of(operand)[0])) {
        _ if culprit.result_id >= binary.bound => Code::InvalidBinary,
        true => Code::InvalidLayout,
        false => Code::InvalidId,
    };
    message
}

/// `rest` is the text from the error on. An opcode that cannot be found has a code of its own.
pub(super) fn of_text(rest: &[u8]) -> Code {
    let name: String =
        rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)).collect();
    let is_opcode = name.strip_prefix("Op").is_some_and(|name| name.starts_with(char::is_uppercase));
    if is_opcode && name != "OpUnknown" && Op::from_name(&name).is_none() {
        Code::InvalidLookup
    } else {
        Code::InvalidText
    }
}
