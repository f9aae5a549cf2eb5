//! What every pass takes for granted, checked in one sweep when validation is off, and the valid
//! modules that passes cannot take.
//!
//! Passes follow operands to their definitions: through types, constants, pointers and copies. Those walks end because
//! each id is defined before it is used, except where the specification makes room for a cycle. Front ends keep to this
//! even in the modules that they leave invalid.

use spv_opt_ir::grammar::{Capability, Op, OpClass};
use spv_opt_ir::{Func, Inst, Module, Names, Section, Type, TypeKind};
use spv_opt_validate::{Diagnostic, Severity};

use crate::Refusal;

/// A rule's code, and what is wrong with a definition that an instruction refers to.
type Fault = (&'static str, &'static str);

const DEFINED_LATER: Fault = ("forward-reference", "is not defined before this use");
const OTHER_FUNCTION: Fault = ("other-function", "belongs to another function");

/// Passes write out each column of a matrix.
const MAX_COLUMNS: u32 = 4;

/// Answers as a validator does: with no warnings, or with an error.
pub(crate) fn check(module: &Module) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    for inst in module.all_insts() {
        if let Err((def, (code, problem))) = check_instruction(module, inst) {
            let names = Names::new(module);
            let mut error = Diagnostic::new(Severity::Error, code, format!("%{} {problem}", names.get(def)));
            error.hint = Some("no pass can run on this, even with validation off".into());
            return Err(vec![error.at(module, &names, inst)]);
        }
    }
    Ok(Vec::new())
}

#[inline]
fn check_instruction(module: &Module, inst: Inst) -> Result<(), (Inst, Fault)> {
    if let Some(Type(ty)) = module.type_of(inst) {
        if !module.op(ty).is_type() {
            return Err((ty, ("not-a-type", "is not a type")));
        }
        if !module.comes_before(ty, inst) {
            return Err((ty, DEFINED_LATER));
        }
    }
    if module.op(inst) == Op::TypeMatrix
        && matches!(module.kind(Type(inst)), TypeKind::Matrix { count, .. } if count > MAX_COLUMNS)
    {
        return Err((inst, ("matrix-type", "has more than four columns")));
    }
    let function = module.function_of(inst);
    module.ids(inst).try_for_each(|def| check_operand(module, inst, function, def).map_err(|fault| (def, fault)))
}

#[inline]
fn check_operand(module: &Module, user: Inst, function: Option<Func>, def: Inst) -> Result<(), Fault> {
    let home = module.function_of(def).filter(|_| module.op(def) != Op::Function);
    let is_foreign = home.is_some() && home != function;
    match (is_foreign, module.comes_before(def, user)) {
        (false, true) => Ok(()),
        _ if only_describes(module, user) => Ok(()),
        (true, _) => Err(OTHER_FUNCTION),
        (false, false) if may_come_later(module, user, def) => Ok(()),
        (false, false) => Err(DEFINED_LATER),
    }
}

fn only_describes(module: &Module, inst: Inst) -> bool {
    let op = module.op(inst);
    matches!(op.class(), OpClass::Debug | OpClass::Annotation | OpClass::ModeSetting)
        || matches!(op, Op::TypeForwardPointer | Op::ConditionalExtensionINTEL | Op::ConditionalEntryPointINTEL)
        || module.is_non_semantic(inst)
        || module.is_debug_info(inst)
}

fn may_come_later(module: &Module, user: Inst, def: Inst) -> bool {
    let op = module.op(user);
    match module.op(def) {
        _ if op == Op::Phi => true,
        Op::Label => op.is_branch() || op.is_merge(),
        Op::Function => module.block_of(user).is_some() || op == Op::ConstantFunctionPointerINTEL,
        Op::GraphARM => op == Op::GraphEntryPointARM,
        // Types can only be recursive through a pointer to a struct.
        Op::TypePointer => {
            let points_to_struct = module.pointee(Type(def)).is_some_and(|ty| module.op(ty) == Op::TypeStruct);
            op.is_type() && points_to_struct && module.is_forward_declared(Type(def))
        }
        _ => false,
    }
}

/// `LongVectorEXT` allows any length, but passes write out an operand for each lane.
pub(crate) fn check_vector_lengths(module: &Module) -> Result<(), Refusal> {
    const MAX_LANES: u32 = 1 << 14;
    module.section(Section::Globals).find(|&inst| module.lanes(Type(inst)) > MAX_LANES).map_or(Ok(()), |ty| {
        let message = format!("no pass can run on a module with a vector of more than {MAX_LANES} components");
        Err(Refusal::new("vector-too-long", message).at(module, ty))
    })
}

/// The optimizer would take the first instruction of a composite for the whole.
pub(crate) fn check_long_composites(module: &Module) -> Result<(), Refusal> {
    if !module.has_capability(Capability::LongCompositesINTEL) {
        return Ok(());
    }
    let continues = |&inst: &Inst| {
        matches!(
            module.op(inst),
            Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL
                | Op::CompositeConstructContinuedINTEL
        )
    };
    let Some(inst) = module.all_insts().find(continues) else { return Ok(()) };
    let message = "a composite that is continued over several instructions cannot be optimized";
    Err(Refusal::new("continued-composite", message).at(module, inst))
}
