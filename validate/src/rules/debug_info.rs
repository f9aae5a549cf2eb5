//! `OpenCL.DebugInfo.100` and `NonSemantic.Shader.DebugInfo`.
//!
//! The two sets number their instructions alike. Where the first has a literal, the second has a constant.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::{DebugOp as D, *};
use spv_opt_ir::{Inst, Operand, Section};

use super::extended;
use crate::Relax;
use crate::check::*;

/// What an operand must be.
#[derive(Clone, Copy)]
enum Kind {
    Anything,
    Text,
    /// A literal, or a 32-bit unsigned constant.
    Number,
    /// A number that may be specialized.
    Extent,
    Constant,
    Of(&'static [D]),
    Type,
    /// A type, or a parameter of a template.
    Generic,
    Function,
    /// A variable or a parameter.
    Storage,
    /// A typed variable or a constant.
    Global,
    /// The length of an array, or an index.
    Count,
    Integer,
    /// That, but no specialization constant.
    Unspecialized(&'static Kind),
    /// Either that, or `DebugInfoNone`.
    Maybe(&'static Kind),
    /// Either that, or `OpTypeVoid`.
    OrVoid(&'static Kind),
}

use Kind::*;

const SOURCE: Kind = Of(&[D::Source]);
const SCOPE: Kind = Of(&[D::CompilationUnit, D::Function, D::LexicalBlock, D::TypeComposite]);
const BASIC: Kind = Of(&[D::TypeBasic]);
const COMPOSITE: Kind = Of(&[D::TypeComposite]);
const SIGNATURE: Kind = Of(&[D::TypeFunction]);
const DECLARATION: Kind = Of(&[D::FunctionDeclaration]);
const LOCAL: Kind = Of(&[D::LocalVariable]);
const EXPRESSION: Kind = Of(&[D::Expression]);
const INLINED_AT: Kind = Of(&[D::InlinedAt]);

/// The operands, and those that repeat after them.
#[rustfmt::skip]
fn signature(which: D, is_shader: bool) -> (&'static [Kind], &'static [Kind]) {
    match which {
        D::CompilationUnit => (&[Number, Number, SOURCE, Number], &[]),
        D::Source | D::SourceContinued | D::StoragePath => (&[Text, Text], &[]),
        D::BuildIdentifier => (&[Text, Number], &[]),
        D::EntryPoint => (&[Of(&[D::Function]), Of(&[D::CompilationUnit]), Text, Text], &[]),
        D::TypeBasic => (&[Text, Constant, Number, Number, Number], &[]),
        D::TypePointer | D::TypeQualifier => (&[Type, Number, Number], &[]),
        D::TypeArray if is_shader => (&[Type], &[Count]),
        D::TypeArray => (&[Type], &[Unspecialized(&Count)]),
        D::TypeVector => (&[BASIC, Number], &[]),
        D::TypeMatrix => (&[Of(&[D::TypeVector]), Number], &[]),
        D::TypeVectorIdEXT | D::TypeCooperativeMatrixKHR => (&[BASIC, Extent, Extent, Extent, Extent], &[]),
        D::Typedef => (&[Text, BASIC, SOURCE, Number, Number, SCOPE], &[]),
        D::TypeFunction => (&[Number, OrVoid(&Generic)], &[Generic]),
        D::TypeEnum => (&[Text, Type, SOURCE, Number, Number, SCOPE, Constant, Number], &[Constant, Text]),
        D::TypeComposite => (
            &[Text, Anything, SOURCE, Number, Number, SCOPE, Text, Maybe(&Constant), Number],
            &[Of(&[D::TypeMember, D::Function, D::TypeInheritance])],
        ),
        D::TypeMember if is_shader => (&[Text, Generic, SOURCE, Number, Number, Constant, Constant, Number, Constant], &[]),
        D::TypeMember => (&[Text, Generic, SOURCE, Number, Number, COMPOSITE, Constant, Constant, Number, Constant], &[]),
        D::TypeInheritance if is_shader => (&[COMPOSITE], &[]),
        D::TypeInheritance => (&[COMPOSITE, COMPOSITE, Constant, Constant, Number], &[]),
        D::TypeTemplate => (
            &[Of(&[D::TypeComposite, D::Function])],
            &[Of(&[D::TypeTemplateParameter, D::TypeTemplateTemplateParameter])],
        ),
        D::TypeTemplateParameter => (&[Text, Type, Maybe(&Constant), SOURCE, Number, Number], &[]),
        D::GlobalVariable => (
            &[Text, Type, SOURCE, Number, Number, SCOPE, Text, Maybe(&Global), Anything, Of(&[D::TypeMember])],
            &[],
        ),
        D::FunctionDeclaration => (&[Text, SIGNATURE, SOURCE, Number, Number, SCOPE, Text, Number], &[]),
        D::Function if is_shader => (&[Text, SIGNATURE, SOURCE, Number, Number, SCOPE, Text, Number, Number, DECLARATION], &[]),
        D::Function => (
            &[Text, SIGNATURE, SOURCE, Number, Number, SCOPE, Text, Number, Number, Maybe(&Function), DECLARATION],
            &[],
        ),
        D::FunctionDefinition => (&[Of(&[D::Function]), Function], &[]),
        D::LexicalBlock => (&[SOURCE, Number, Number, SCOPE, Text], &[]),
        D::Scope => (&[SCOPE, INLINED_AT], &[]),
        D::InlinedAt => (&[Number, SCOPE, INLINED_AT], &[]),
        D::LocalVariable => (&[Text, Generic, SOURCE, Number, Number, SCOPE, Number, Number], &[]),
        D::Declare => (&[LOCAL, Storage, EXPRESSION], &[Integer]),
        D::Value => (&[LOCAL, Anything, EXPRESSION], &[Count]),
        D::Operation => (&[], &[Number]),
        D::Expression => (&[], &[Of(&[D::Operation])]),
        D::Line => (&[SOURCE, Number, Number, Number, Number], &[]),
        _ => (&[], &[]),
    }
}

pub(super) fn is_number(context: &Context, def: Inst) -> bool {
    context.op(def) == Op::Constant && context.type_of(def).is_some_and(|ty| UINT32.admits(context, ty))
}

/// The `OpString` of a `DebugSource` or a `DebugSourceContinued`.
fn source_text(context: &Context, source: Inst) -> Option<Inst> {
    match context.debug_op(source)? {
        (D::Source, [_, text, ..]) | (D::SourceContinued, [text, ..]) => text.id(),
        _ => None,
    }
}

fn which_of(context: &Context, def: Inst) -> Option<D> {
    context.debug_op(def).map(|(which, _)| which)
}

impl Kind {
    fn admits(self, c: &Check, def: Inst) -> bool {
        let op = c.op(def);
        let has_type = |constraint: TypeConstraint| c.type_of(def).is_some_and(|ty| constraint.admits(c, ty));
        match self {
            Anything => true,
            Text => op == Op::String,
            Number => is_number(c, def),
            Extent => op.is_constant() && has_type(UINT32),
            Constant => op == Op::Constant,
            Of(allowed) => which_of(c, def).is_some_and(|which| allowed.contains(&which)),
            Type => which_of(c, def).is_some_and(|which| {
                which == D::InfoNone || (D::TypeBasic..=D::TypeTemplate).contains(&which) || which >= D::TypeMatrix
            }),
            Generic => {
                Type.admits(c, def) || Of(&[D::TypeTemplateParameter, D::TypeTemplateTemplateParameter]).admits(c, def)
            }
            Function => op == Op::Function,
            Storage => op.is_variable() || op == Op::FunctionParameter,
            Global => op == Op::Variable || op.is_constant(),
            Count => op.is_constant() && has_type(INT) || is_integer_variable(c, def),
            Integer => has_type(INT),
            Unspecialized(kind) => kind.admits(c, def) && !op.is_spec_constant(),
            Maybe(kind) => kind.admits(c, def) || which_of(c, def) == Some(D::InfoNone),
            OrVoid(kind) => kind.admits(c, def) || op == Op::TypeVoid,
        }
    }

    fn describe(self) -> String {
        match self {
            Anything => "anything".into(),
            Text => "an OpString".into(),
            Number | Extent => "a 32-bit unsigned constant".into(),
            Constant => "an OpConstant".into(),
            Of(allowed) => format!("a {}", alternatives(allowed.iter())),
            Type | Generic => "a debug type".into(),
            Function => "a function".into(),
            Storage => "a variable or a parameter".into(),
            Global => "a typed variable or a constant".into(),
            Count => "an integer constant, or a debug variable of an integer type".into(),
            Integer => "an integer".into(),
            Unspecialized(kind) => kind.describe() + ", and not specialized",
            Maybe(kind) => kind.describe() + " or DebugInfoNone",
            OrVoid(kind) => kind.describe() + " or void",
        }
    }
}

/// The number that a literal or a constant gives.
fn number(context: &Context, operand: Option<&Operand>) -> Option<u32> {
    operand.and_then(|operand| operand.word().or_else(|| context.constant_u32(operand.id()?)))
}

fn is_integer_variable(context: &Context, def: Inst) -> bool {
    const SIGNED: u32 = 4;
    const UNSIGNED: u32 = 6;
    let Some((D::LocalVariable | D::GlobalVariable, [_, Operand::Id(ty), ..])) = context.debug_op(def) else {
        return false;
    };
    let Some((D::TypeBasic, [_name, _size, encoding, ..])) = context.debug_op(*ty) else { return false };
    matches!(number(context, Some(encoding)), Some(SIGNED | UNSIGNED))
}

pub(super) fn check(c: &Check, set: ExtSet, which: D) -> Result {
    let is_shader = set == ExtSet::ShaderDebugInfo;
    if set.instruction(which.0).is_none() {
        let is_placed = c.section_of(c.inst) == Some(Section::Globals) || c.relaxes(Relax::UNKNOWN_TOKENS);
        ensure!(is_placed, "placement", "the unknown debug instruction {} must stand among the globals", which.0);
        return c.expect_result(&VOID);
    }
    let is_local = matches!(which, D::Scope | D::NoScope | D::Declare | D::Value)
        || is_shader && matches!(which, D::Line | D::NoLine | D::FunctionDefinition);
    let is_placed = match c.section_of(c.inst) {
        None | Some(Section::Markers) => is_local,
        Some(section) => !is_local && section == Section::Globals,
    };
    ensure!(
        is_placed,
        "placement",
        "{} must stand {}",
        which,
        if is_local { "in a function" } else { "among the globals" }
    );
    if set == ExtSet::DebugInfo || !is_shader && which > D::Source {
        return Ok(());
    }
    c.expect_result(&VOID)?;
    if is_shader {
        extended::has_operand_count(c, set, which.0, true)?;
    }
    let (fixed, repeated) = signature(which, is_shader);
    for (index, (operand, kind)) in c.operands.iter().zip(fixed.iter().chain(repeated.iter().cycle())).enumerate() {
        let Some(def) = operand.id().filter(|&def| !kind.admits(c, def)) else { continue };
        fail!(
            "debug-operand",
            "the {} of {} must be {}, which {} is not",
            c.operand_name(index),
            which,
            kind.describe(),
            def
        );
    }
    values(c, which, is_shader)?;
    match fixed.iter().position(|kind| matches!(kind, Of([D::Source]))).filter(|_| which != D::CompilationUnit) {
        Some(index) => position(c, which, index),
        None => Ok(()),
    }
}

fn values(c: &Check, which: D, is_shader: bool) -> Result {
    const UNION: u32 = 2;
    let value = |index| number(c, c.operands.get(index));
    match which {
        D::TypeVector | D::TypeMatrix => {
            ensure!(matches!(value(1), Some(1..=4)), "debug-value", "{} has 1 to 4 components", which);
        }
        D::TypeArray if !is_shader => {
            ensure!((1..c.operands.len()).all(|index| value(index) != Some(0)), "debug-value", "an array is not empty");
        }
        D::TypeEnum => ensure!(value(6).is_some_and(|size| size > 0), "debug-value", "an enumeration has a size"),
        D::TypeInheritance if !is_shader => {
            let is_union = |index| {
                let composite = c.optional_id(index).and_then(|ty| c.debug_op(ty));
                matches!(composite, Some((_, [_name, Operand::Word(UNION), ..])))
            };
            ensure!(!is_union(0) && !is_union(1), "debug-value", "a union takes no part in inheritance");
        }
        D::TypeVectorIdEXT | D::TypeCooperativeMatrixKHR => {
            let revision = c.id_at(c.inst, 0).and_then(|import| extended::revision(c, import));
            ensure!(revision > Some(100), "import", "{} needs revision 101 of its set", which);
        }
        D::FunctionDefinition => {
            let own = c.body.map(|body| body.function);
            ensure!(
                own.map(Inst::from) == c.optional_id(1),
                "debug-operand",
                "this defines another function than its own"
            );
            let is_first = own.and_then(|function| c.entry_block(function)) == c.block();
            ensure!(is_first, "placement", "DebugFunctionDefinition must stand in the first block");
        }
        _ => {}
    }
    Ok(())
}

/// The length of each line of each source text, found on first use.
pub(crate) type SourceLines = FxHashMap<Inst, Vec<u32>>;

fn line_lengths(context: &Context, source: Inst) -> Vec<u32> {
    let later = std::iter::successors(context.next(source), |&inst| context.next(inst));
    let continued = later.take_while(|&inst| which_of(context, inst) == Some(D::SourceContinued));
    let texts = [source].into_iter().chain(continued).filter_map(|inst| source_text(context, inst));
    let words = texts.flat_map(|text| context.module.operands(text)).filter_map(|operand| operand.word());
    let mut lengths = Vec::new();
    let mut length = 0;
    let mut previous = 0;
    for bytes in words.map(u32::to_le_bytes) {
        // A word without a line break or padding counts as a whole.
        if bytes.iter().fold(true, |is_text, &byte| is_text & (byte > b'\r')) {
            length += 4;
            previous = bytes[3];
            continue;
        }
        for byte in bytes.into_iter().filter(|&byte| byte != 0) {
            match (std::mem::replace(&mut previous, byte), byte) {
                (b'\r', b'\n') => {}
                (_, b'\r' | b'\n') => lengths.push(std::mem::take(&mut length)),
                _ => length += 1,
            }
        }
    }
    if length > 0 {
        lengths.push(length);
    }
    lengths
}

/// The source at `index` is followed by a line and a column, or by a range of each, which must lie in its text.
fn position(c: &Check, which: D, index: usize) -> Result {
    let value = |offset| number(c, c.operands.get(index + offset)).unwrap_or(0);
    let ends = if which == D::Line { [(value(1), value(3)), (value(2), value(4))] } else { [(value(1), value(2)); 2] };
    ensure!(
        which != D::Line || ends[0].0 > 0 && ends[0] <= ends[1],
        "debug-position",
        "lines count from 1, and a range runs forward"
    );
    let source = c.id(index)?;
    let mut known = c.source_lines.borrow_mut();
    let is_continued = c.next(source).is_some_and(|next| which_of(c, next) == Some(D::SourceContinued));
    let key = source_text(c, source).filter(|_| !is_continued).unwrap_or(source);
    let lengths = known.entry(key).or_insert_with(|| line_lengths(c, source));
    for (line, column) in ends.into_iter().filter(|end| end.0 > 0 && !lengths.is_empty()) {
        let is_inside = lengths.get(line as usize - 1).is_some_and(|&length| column <= length + 1);
        ensure!(is_inside, "debug-position", "the source has no line {} with a column {}", line, column);
    }
    Ok(())
}
