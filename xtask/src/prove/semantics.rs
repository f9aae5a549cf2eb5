//! What each operation means for one lane, from the specifications of SPIR-V and `GLSL.std.450`.

use anyhow::{Result, bail};
use spv_opt_ir::analysis::FastMathFlags;
use spv_opt_ir::analysis::Operation::{self, Core, Glsl as Ext};
use spv_opt_ir::grammar::{Glsl, Op};

use super::solver::float_format;
use super::term::{Sort, Term};

/// A result, and when the specification defines it.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub term: Term,
    pub is_defined: Term,
}

impl From<Term> for Value {
    fn from(term: Term) -> Value {
        Value { term, is_defined: Term::truth(true) }
    }
}

pub(super) fn name_of(operation: Operation) -> String {
    match operation {
        Core(op) => op.to_string(),
        Ext(op) => op.to_string(),
    }
}

/// -1 is all ones for an integer, and 1 is true.
pub(super) fn literal(sort: Sort, value: f64) -> Term {
    let magnitude = Term::call(&format!("{:?}", value.abs()), Sort::Real, &[]);
    let signed =
        |magnitude: Term, negation| if value.is_sign_negative() { magnitude.unary(negation) } else { magnitude };
    match sort {
        Sort::Bits(width) => Term::bits(width, value as i64 as u64),
        Sort::Float(width) => {
            let conversion = format!("(_ to_fp {})", float_format(width));
            signed(Term::call(&conversion, sort, &[rounding("RNE"), magnitude]), "fp.neg")
        }
        Sort::Real => signed(magnitude, "-"),
        Sort::Bool | Sort::Rounding => Term::truth(value != 0.0),
    }
}

fn rounding(name: &str) -> Term {
    Term::call(name, Sort::Rounding, &[])
}

/// An operation on integers or truth values.
pub(super) fn discrete(operation: Operation, operands: &[Term]) -> Result<Value> {
    let less = |is_signed: bool, a: Term, b: Term| a.is(if is_signed { "bvslt" } else { "bvult" }, b);
    let is_signed = matches!(operation, Ext(Glsl::SMin | Glsl::SMax | Glsl::SClamp));
    let min = |a, b| less(is_signed, b, a).choose(b, a);
    let max = |a, b| less(is_signed, a, b).choose(b, a);
    let term = match (operation, operands) {
        (Core(Op::Not | Op::LogicalNot), &[a]) => !a,
        (Core(Op::SNegate), &[a]) => a.unary("bvneg"),
        (Core(Op::BitwiseAnd | Op::LogicalAnd), &[a, b]) => a & b,
        (Core(Op::BitwiseOr | Op::LogicalOr), &[a, b]) => a | b,
        (Core(Op::BitwiseXor), &[a, b]) => a.with("bvxor", b),
        (Core(Op::IAdd), &[a, b]) => a.with("bvadd", b),
        (Core(Op::ISub), &[a, b]) => a.with("bvsub", b),
        (Core(Op::IMul), &[a, b]) => a.with("bvmul", b),
        (Core(Op::UDiv), &[a, b]) => a.with("bvudiv", b),
        (Core(Op::UMod), &[a, b]) => a.with("bvurem", b),
        (Core(Op::SDiv), &[a, b]) => a.with("bvsdiv", b),
        (Core(Op::SRem), &[a, b]) => a.with("bvsrem", b),
        (Core(Op::SMod), &[a, b]) => a.with("bvsmod", b),
        (Core(Op::ShiftLeftLogical), &[a, b]) => a.with("bvshl", b),
        (Core(Op::ShiftRightLogical), &[a, b]) => a.with("bvlshr", b),
        (Core(Op::ShiftRightArithmetic), &[a, b]) => a.with("bvashr", b),
        (Core(Op::IEqual | Op::LogicalEqual), &[a, b]) => a.is("=", b),
        (Core(Op::INotEqual | Op::LogicalNotEqual), &[a, b]) => !a.is("=", b),
        (Core(Op::ULessThan), &[a, b]) | (Core(Op::UGreaterThan), &[b, a]) => less(false, a, b),
        (Core(Op::SLessThan), &[a, b]) | (Core(Op::SGreaterThan), &[b, a]) => less(true, a, b),
        (Core(Op::ULessThanEqual), &[a, b]) | (Core(Op::UGreaterThanEqual), &[b, a]) => a.is("bvule", b),
        (Core(Op::SLessThanEqual), &[a, b]) | (Core(Op::SGreaterThanEqual), &[b, a]) => a.is("bvsle", b),
        (Ext(Glsl::UMin | Glsl::SMin), &[a, b]) => min(a, b),
        (Ext(Glsl::UMax | Glsl::SMax), &[a, b]) => max(a, b),
        (Ext(Glsl::UClamp | Glsl::SClamp), &[a, low, high]) => min(max(a, low), high),
        _ => bail!("the prover does not know what {} means", name_of(operation)),
    };
    let is = |term: Term, bits| term.is("=", Term::bits(term.width(), bits));
    let is_defined = match (operation, operands) {
        (Core(Op::UDiv | Op::UMod), &[_, b]) => !is(b, 0),
        (Core(Op::SDiv | Op::SRem | Op::SMod), &[a, b]) => !is(b, 0) & !(is(a, 1 << (a.width() - 1)) & is(b, u64::MAX)),
        (Core(Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic), &[a, b]) => {
            less(false, b, Term::bits(b.width(), a.width().into()))
        }
        (Ext(Glsl::UClamp | Glsl::SClamp), &[_, low, high]) => !less(is_signed, high, low),
        _ => Term::truth(true),
    };
    Ok(Value { term, is_defined })
}

/// An operation on floats that may be regrouped. Such a rewrite has to be an identity of real numbers.
pub(super) fn real(operation: Operation, operands: &[Term]) -> Result<Value> {
    Ok(Value::from(match (operation, operands) {
        (Core(Op::FNegate), &[a]) => a.unary("-"),
        (Core(Op::FAdd), &[a, b]) => a.with("+", b),
        (Core(Op::FSub), &[a, b]) => a.with("-", b),
        (Core(Op::FMul | Op::VectorTimesScalar), &[a, b]) => a.with("*", b),
        (Ext(Glsl::FMix), &[a, b, share]) => a.with("+", b.with("-", a).with("*", share)),
        _ => bail!("the prover does not know what {} means for real numbers", name_of(operation)),
    }))
}

/// An operation on floats. Unless they are plain, the device may round in any one way, and may flush subnormals.
pub(super) fn float(operation: Operation, operands: &[Term], flags: FastMathFlags) -> Result<Value> {
    let is_plain = flags.contains(FastMathFlags::PLAIN_FLOATS);
    let mode = if is_plain { rounding("RNE") } else { Term::input("rounding", Sort::Rounding) };
    let flushed = |value: Term| {
        if is_plain || value.sort() == Sort::Bool {
            return value;
        }
        let zero = value.has("fp.isNegative").choose(literal(value.sort(), -0.0), literal(value.sort(), 0.0));
        (Term::input("flushes", Sort::Bool) & value.has("fp.isSubnormal")).choose(zero, value)
    };
    let operands: Vec<Term> = operands.iter().copied().map(flushed).collect();
    let rounded = |function, mode| Term::call(function, operands[0].sort(), &[&[mode], &operands[..]].concat());
    let term = match (operation, &operands[..]) {
        (Core(Op::FNegate), &[a]) => a.unary("fp.neg"),
        (Core(Op::FAdd), _) => rounded("fp.add", mode),
        (Core(Op::FSub), _) => rounded("fp.sub", mode),
        (Core(Op::FMul | Op::VectorTimesScalar), _) => rounded("fp.mul", mode),
        (Core(Op::FDiv), _) => rounded("fp.div", mode),
        (Ext(Glsl::Fma), _) => rounded("fp.fma", mode),
        (Ext(Glsl::Floor), _) => rounded("fp.roundToIntegral", rounding("RTN")),
        (Ext(Glsl::FAbs), &[a]) => a.unary("fp.abs"),
        (Ext(Glsl::FMin), &[a, b]) => b.is("fp.lt", a).choose(b, a),
        (Ext(Glsl::FMax), &[a, b]) => a.is("fp.lt", b).choose(b, a),
        (Core(op), &[a, b]) if let Some(holds) = float_comparison(op, a, b) => holds,
        _ => bail!("the prover does not know what {} means", name_of(operation)),
    };
    Ok(flushed(term).into())
}

fn float_comparison(op: Op, a: Term, b: Term) -> Option<Term> {
    let name = op.to_string();
    let (is_ordered, relation) = match name.strip_prefix("OpFOrd") {
        Some(relation) => (true, relation),
        None => (false, name.strip_prefix("OpFUnord")?),
    };
    let holds = match relation {
        "Equal" => a.is("fp.eq", b),
        "NotEqual" => a.is("fp.lt", b) | a.is("fp.gt", b),
        "LessThan" => a.is("fp.lt", b),
        "LessThanEqual" => a.is("fp.leq", b),
        "GreaterThan" => a.is("fp.gt", b),
        "GreaterThanEqual" => a.is("fp.geq", b),
        _ => return None,
    };
    Some(if is_ordered { holds } else { holds | a.has("fp.isNaN") | b.has("fp.isNaN") })
}
