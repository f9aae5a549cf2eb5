//! What every pass takes for granted, checked in one sweep when validation is off, and the valid
//! modules that passes cannot take.
//!
//! Passes follow operands to their definitions: through types, constants, pointers and copies. Those walks end because
//! each id is defined before it is used, except where the specification makes room for a cycle. Walks along the branches
//! of a shader end because only a loop leads back. Front ends keep to both even in the modules that they leave invalid.

use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::grammar::{Capability, Op, OpClass};
use spv_opt_ir::{Func, Inst, Module, Names, Section, Type, TypeKind};
use spv_opt_validate::{Diagnostic, Severity};

use crate::Refusal;

/// A rule's code, and what is wrong with a definition that an instruction refers to.
type Fault = (&'static str, &'static str);

/// An instruction, a definition that it refers to, and what is wrong with that.
type Finding = (Inst, Inst, Fault);

const DEFINED_LATER: Fault = ("forward-reference", "is not defined before this use");
const OTHER_FUNCTION: Fault = ("other-function", "belongs to another function");
const NO_LOOP: Fault = ("back-edge", "is branched back to, but heads no loop around this branch");
const NO_MERGE: Fault =
    ("merge-block", "cannot be this merge block: it comes earlier, lies too far out or has another role");
const NO_CONTINUE: Fault = ("construct-entry", "cannot be this continue target, since it lies outside the loop");

/// Passes write out each column of a matrix.
const MAX_COLUMNS: u32 = 4;

/// Answers as a validator does: with no warnings, or with an error.
pub(crate) fn check(module: &Module, analyses: &Analyses) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let mut shaders = module.functions().filter(|_| module.has_capability(Capability::Shader));
    let checked = check_sections(module).and_then(|()| shaders.try_for_each(|it| check_edges(module, analyses, it)));
    let Err((inst, def, (code, problem))) = checked else { return Ok(Vec::new()) };
    let names = Names::new(module);
    let mut error = Diagnostic::new(Severity::Error, code, format!("%{} {problem}", names.get(def)));
    error.hint = Some("no pass can run on this, even with validation off".into());
    Err(vec![error.at(module, &names, inst)])
}

#[inline(never)]
fn check_sections(module: &Module) -> Result<(), Finding> {
    let first_function = module.section(Section::Functions).next();
    // All else only describes.
    let declarations = module.section(Section::Annotations).filter(|&inst| module.has_result(inst));
    for outer in declarations.chain(module.section(Section::Globals)).chain(module.section(Section::Functions)) {
        // In a module as it was read, a comparison of handles tells that nearly every operand is in order.
        let is_in_order = |def: Inst, user: Inst| {
            module.is_as_read() && def < user && (def > outer || first_function.is_none_or(|first| def < first))
        };
        check_instruction(module, outer, is_in_order)?;
        for child in module.children(outer) {
            check_instruction(module, child, is_in_order)?;
            for inst in module.children(child) {
                check_instruction(module, inst, is_in_order)?;
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn check_instruction(module: &Module, inst: Inst, is_in_order: impl Fn(Inst, Inst) -> bool) -> Result<(), Finding> {
    if let Some(Type(ty)) = module.type_of(inst) {
        if !module.op(ty).is_type() {
            return Err((inst, ty, ("not-a-type", "is not a type")));
        }
        if !module.comes_before(ty, inst) {
            return Err((inst, ty, DEFINED_LATER));
        }
    }
    if matches!(module.op(inst), Op::TypeVector | Op::TypeMatrix) {
        check_count(module.kind(Type(inst))).map_err(|fault| (inst, inst, fault))?;
    }
    if (Op::Phi..=Op::Switch).contains(&module.op(inst))
        && let Some(def) = named_blocks(module, inst).find(|&def| module.op(def) != Op::Label)
    {
        return Err((inst, def, ("not-a-block", "is not a block")));
    }
    for def in module.ids(inst) {
        if !is_in_order(def, inst) {
            check_operand(module, inst, def).map_err(|fault| (inst, def, fault))?;
        }
    }
    Ok(())
}

fn check_count(kind: TypeKind) -> Result<(), Fault> {
    match kind {
        TypeKind::Vector { count: 0, .. } => Err(("vector-type", "has no components")),
        TypeKind::Matrix { count: 0, .. } => Err(("matrix-type", "has no columns")),
        TypeKind::Matrix { count, .. } if count > MAX_COLUMNS => Err(("matrix-type", "has more than four columns")),
        _ => Ok(()),
    }
}

/// The operands of a phi, a merge instruction or a branch that have to be blocks.
fn named_blocks(module: &Module, inst: Inst) -> impl Iterator<Item = Inst> {
    let (skipped, step) = match module.op(inst) {
        Op::Phi => (1, 2),
        Op::BranchConditional | Op::Switch => (1, 1),
        _ => (0, 1),
    };
    module.operands(inst).iter().skip(skipped).step_by(step).filter_map(|operand| operand.id())
}

fn check_operand(module: &Module, user: Inst, def: Inst) -> Result<(), Fault> {
    let home = module.function_of(def).filter(|_| module.op(def) != Op::Function);
    let is_foreign = home.is_some() && home != module.function_of(user);
    if !is_foreign && (may_come_later(module, user, def) || module.comes_before(def, user))
        || only_describes(module, user)
    {
        return Ok(());
    }
    Err(if is_foreign { OTHER_FUNCTION } else { DEFINED_LATER })
}

fn check_edges(module: &Module, analyses: &Analyses, function: Func) -> Result<(), Finding> {
    if module.blocks(function).nth(1).is_none() {
        return Ok(());
    }
    let cfg = analyses.cfg(module, function);
    let constructs = analyses.constructs(module, function);
    for &node in constructs.order() {
        let leads_back = |to| constructs.position(to) <= constructs.position(node);
        let repeats_loop = |to| constructs.continue_target(to).is_some() && constructs.contains(to, node);
        let is_shared = |to| constructs.merge_of(to) != Some(node) || constructs.continue_target(node) == Some(to);
        let is_outside = |to| constructs.innermost(node).is_some_and(|around| !constructs.contains(around.header, to));
        let bad_merge = constructs.merge(node).filter(|&to| leads_back(to) || is_shared(to) || is_outside(to));
        let bad_continue = constructs.continue_target(node).filter(|&to| !constructs.contains(node, to));
        let bad_target = cfg.successors(node).iter().copied().find(|&to| leads_back(to) && !repeats_loop(to));
        let findings = [(bad_merge, NO_MERGE), (bad_continue, NO_CONTINUE), (bad_target, NO_LOOP)];
        if let Some((to, fault)) = findings.into_iter().find_map(|(to, fault)| Some((to?, fault))) {
            let block = cfg.block(node);
            return Err((module.last(block).unwrap_or(block.0), cfg.block(to).0, fault));
        }
    }
    Ok(())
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
