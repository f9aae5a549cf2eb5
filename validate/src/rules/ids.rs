//! What an operand may refer to: a value or a type as its place demands, defined earlier and in a dominating block.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Block, Inst, Module, Operand, Section, Type, Use};

use super::{control_flow, images, logical_pointers};
use crate::Relax;
use crate::cache::Forms;
use crate::check::{Body, Check, Context, Result};

/// Reading sees to this, but an edit may break it.
#[inline]
pub(crate) fn follows_grammar(module: &Module, inst: Inst) -> Result {
    let op = module.op(inst);
    if !module.follows_grammar(inst) {
        return Err(problem!("operands", "the operands of {} do not follow its grammar", op).at(inst));
    }
    let is_code =
        (Op::Variable..=Op::InBoundsPtrAccessChain).contains(&op) || (Op::VectorExtractDynamic..=Op::Phi).contains(&op);
    if is_code && module.block_of(inst).is_some() {
        return Ok(());
    }
    let is_placed = match (Section::of(op), module.section_of(inst)) {
        (Some(home), section) => section == Some(home),
        (None, None) if matches!(op, Op::Label | Op::FunctionParameter) => module.block_of(inst).is_none(),
        (None, None) => module.block_of(inst).is_some() || module.is_marker(inst) || op.is_ext_inst(),
        // The body of a graph is not in a block.
        (None, Some(Section::Functions)) if op == Op::CompositeExtract => module.has_capability(Capability::GraphARM),
        (None, Some(section)) => {
            let is_global = op.is_variable() || op.is_ext_inst() || matches!(op, Op::Undef | Op::PoisonKHR);
            section >= Section::Globals && (is_global || module.is_marker(inst) || op > Op::PtrDiff)
        }
    };
    if is_placed { Ok(()) } else { Err(problem!("placement", "{} may not stand here", op).at(inst)) }
}

/// The target of a name or a decoration may be anything, and may come later.
#[inline(always)]
pub(super) fn target(c: &Check) -> Result {
    let target = c.id(0)?;
    ensure!(!c.is_erased(target), "erased", "{} has been erased", target);
    Ok(())
}

#[inline(always)]
pub(super) fn check(c: &Check) -> Result {
    if let Some(ty) = c.ty {
        let is_of_values = c.op(ty).is_type() && c.op(ty) != Op::TypeFunction;
        ensure!(is_of_values, "not-a-type", "the result type {} is an {}", ty.0, c.op(ty));
        ensure!(!c.is_erased(ty), "erased", "the result type {} has been erased", ty);
        ensure!(c.body.is_some() || c.comes_before(ty, c.inst), "forward-reference", "{} is defined later", ty.0);
    }
    for (index, operand) in c.operands.iter().enumerate() {
        let Operand::Id(def) = *operand else { continue };
        ensure!(!c.is_erased(def), "erased", "{} has been erased", def);
        match c.type_of(def) {
            Some(ty) => value(c, def, ty)?,
            None => non_value(c, def)?,
        }
        placement(c, index, def)?;
    }
    Ok(())
}

fn is_annotation(c: &Check) -> bool {
    matches!(c.op.class(), OpClass::Debug | OpClass::Annotation)
}

/// Whether it only describes what it refers to.
pub(super) fn is_description(c: &Check) -> bool {
    is_annotation(c) || c.is_non_semantic(c.inst) || c.is_debug_info(c.inst)
}

#[inline(always)]
fn value(c: &Check, def: Inst, ty: Type) -> Result {
    match c.op(def) {
        Op::Function => return function(c, def),
        Op::SampledImage => images::sampled_image_use(c, def)?,
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR if c.is_non_semantic(def) => {
            let may_use = c.is_non_semantic(c.inst) || is_annotation(c);
            ensure!(may_use, "non-semantic-use", "{} is non-semantic, so no {} may use it", def, c.op);
        }
        _ => {}
    }
    if c.shape(ty).forms == Forms::LOGICAL_POINTER && c.restricts_pointers {
        return logical_pointers::operand(c, def);
    }
    Ok(())
}

fn function(c: &Check, def: Inst) -> Result {
    let takes_function = matches!(
        c.op,
        Op::FunctionCall
            | Op::CooperativeMatrixPerElementOpEXT
            | Op::CooperativeMatrixReduceEXT
            | Op::CooperativeMatrixLoadTensorNV
            | Op::ConstantFunctionPointerINTEL
            | Op::ConditionalEntryPointINTEL
            | Op::TaskSequenceCreateALTERA
    ) || c.op.class() == OpClass::ModeSetting
        || enqueued_function(c.op).is_some();
    ensure!(takes_function || is_description(c), "not-a-value", "expected a value, but {} is a function", def);
    Ok(())
}

/// Where a device-side enqueue or query has its function.
fn enqueued_function(op: Op) -> Option<usize> {
    match op {
        Op::EnqueueKernel => Some(6),
        Op::GetKernelNDrangeSubGroupCount | Op::GetKernelNDrangeMaxSubGroupSize => Some(1),
        Op::GetKernelLocalSizeForSubgroupCount => Some(1),
        Op::GetKernelWorkGroupSize | Op::GetKernelPreferredWorkGroupSizeMultiple => Some(0),
        Op::GetKernelMaxNumSubgroups => Some(0),
        _ => None,
    }
}

/// A type, a label, a string, an import or a decoration group.
#[inline(always)]
fn non_value(c: &Check, def: Inst) -> Result {
    let def_op = c.op(def);
    let is_allowed = match def_op {
        Op::Label => c.op.is_branch() || c.op.is_merge() || c.op == Op::Phi,
        Op::ExtInstImport => c.op.is_ext_inst() && c.optional_id(0) == Some(def),
        Op::String | Op::DecorationGroup => false,
        Op::TypeFunction => matches!(c.op, Op::Function | Op::AsmINTEL | Op::TypePointer),
        _ if def_op.is_type() => takes_type(c),
        _ => true,
    };
    ensure!(is_allowed || is_description(c), "not-a-value", "{} is an {}, which this {} cannot use", def, def_op, c.op);
    Ok(())
}

#[inline]
fn takes_type(c: &Check) -> bool {
    let op = if c.op == Op::SpecConstantOp { c.optional_word(0).map_or(c.op, Op::from) } else { c.op };
    op.class() == OpClass::TypeDeclaration
        || matches!(
            op,
            Op::UntypedVariableKHR
                | Op::UntypedAccessChainKHR
                | Op::UntypedInBoundsAccessChainKHR
                | Op::UntypedPtrAccessChainKHR
                | Op::UntypedInBoundsPtrAccessChainKHR
                | Op::UntypedArrayLengthKHR
                | Op::UntypedImageTexelPointerEXT
                | Op::UntypedVariableLengthArrayINTEL
                | Op::CooperativeMatrixLengthKHR
                | Op::CooperativeMatrixLengthNV
                | Op::SizeOf
                | Op::ConstantSizeOfEXT
                | Op::BufferPointerEXT
                | Op::AbortKHR
                | Op::ExecutionModeId
        )
}

#[inline(always)]
fn placement(c: &Check, index: usize, def: Inst) -> Result {
    let Some(body) = c.body else { return order(c, index, def) };
    match c.section_of(def) {
        Some(Section::Functions) => order(c, index, def),
        Some(_) => Ok(()),
        None => match (c.block_of(def), c.block()) {
            (Some(home), Some(block)) if c.op != Op::Phi => reaches(body, def, home, c.inst, block),
            _ => is_local(c, body, def),
        },
    }
}

#[inline]
fn is_local(context: &Context, body: &Body, def: Inst) -> Result {
    ensure!(body.holds(context, def), "other-function", "{} belongs to another function", def);
    Ok(())
}

/// Whether `def`, of the block `home`, is there for `user` in `block`.
#[inline]
pub(crate) fn reaches(body: &Body, def: Inst, home: Block, user: Inst, block: Block) -> Result {
    let context = body.context;
    if home == block {
        ensure!(context.comes_before(def, user), "forward-reference", "{} is defined later", def);
        return Ok(());
    }
    if body.entry == Some(home) {
        return Ok(());
    }
    let cfg = body.cfg();
    let (Some(from), Some(to)) = (cfg.node(context, home), cfg.node(context, block)) else {
        return is_local(context, body, def);
    };
    let dominates = body.dominators().dominates(from, to) || !cfg.is_reachable(to);
    ensure!(dominates, "dominance", "{} is defined in {}, which does not dominate this use in {}", def, home, block);
    ensure!(from < to, "forward-reference", "{} is defined later", def);
    Ok(())
}

#[inline(always)]
fn order(c: &Check, index: usize, def: Inst) -> Result {
    let is_in_order = c.comes_before(def, c.inst) || may_come_later(c, index, def);
    ensure!(is_in_order, "forward-reference", "{} is defined later", def);
    Ok(())
}

#[inline]
fn may_come_later(c: &Check, index: usize, def: Inst) -> bool {
    const DEBUG_FUNCTION_BODY: usize = 11;
    /// The members follow them.
    const DEBUG_COMPOSITE_FLAGS: usize = 10;
    match c.op {
        Op::GroupDecorate | Op::GroupMemberDecorate => index > 0,
        Op::Source | Op::Line => false,
        Op::FunctionCall | Op::ConstantFunctionPointerINTEL | Op::TypeForwardPointer | Op::GraphEntryPointARM => {
            index == 0
        }
        Op::ExtInstWithForwardRefsKHR | Op::ConditionalExtensionINTEL | Op::ConditionalEntryPointINTEL => true,
        Op::CooperativeMatrixPerElementOpEXT | Op::CooperativeMatrixReduceEXT | Op::CooperativeMatrixLoadTensorNV => {
            c.op(def) == Op::Function
        }
        Op::ExtInst if c.section_of(c.inst) == Some(Section::Markers) => true,
        Op::ExtInst if may_have_either_opcode(c) => true,
        Op::ExtInst => match c.debug_op(c.inst).filter(|_| !c.is_non_semantic(c.inst)) {
            Some((DebugOp::Function, _)) => index == DEBUG_FUNCTION_BODY,
            Some((DebugOp::TypeComposite, _)) => index >= DEBUG_COMPOSITE_FLAGS,
            _ => false,
        },
        op => match op.class() {
            OpClass::Debug | OpClass::Annotation | OpClass::ModeSetting => true,
            OpClass::TypeDeclaration => {
                let announces =
                    |weak: Use| c.op(weak.user) == Op::TypeForwardPointer && c.comes_before(weak.user, c.inst);
                c.op(def) == Op::TypePointer && def != c.inst && c.weak_uses(def).any(announces)
            }
            _ => enqueued_function(op) == Some(index),
        },
    }
}

/// Whether a later pass will choose between `OpExtInst` and `OpExtInstWithForwardRefsKHR` for the instruction.
pub(super) fn may_have_either_opcode(c: &Check) -> bool {
    c.relaxes(Relax::FORWARD_REFERENCES | Relax::HLSL_TYPES)
        && c.is_non_semantic(c.inst)
        && c.section_of(c.inst) == Some(Section::Globals)
}

/// Only what can break when a function's graph changes or its code moves: its phis, and the reach of its definitions.
pub(crate) fn dominance(module: &Module, body: &Body) -> Result {
    for block in module.blocks(body.function) {
        let mut latest_home = body.entry;
        for inst in module.insts(block) {
            if module.op(inst) == Op::Phi {
                control_flow::phi(&body.context.check(inst, Some(body))).map_err(|problem| problem.at(inst))?;
                continue;
            }
            for def in module.ids(inst) {
                let is_there = match module.lies_in(def, block) {
                    true => module.comes_before(def, inst),
                    false => module.section_of(def).is_some(),
                };
                if is_there {
                    continue;
                }
                if module.op(def) == Op::SampledImage {
                    images::sampled_image_use(&body.context.check(inst, Some(body)), def)
                        .map_err(|problem| problem.at(inst))?;
                }
                if !latest_home.is_some_and(|home| home != block && module.lies_in(def, home))
                    && let Some(home) = module.block_of(def).filter(|_| !module.is_erased(def))
                {
                    reaches(body, def, home, inst, block).map_err(|problem| problem.at(inst))?;
                    latest_home = Some(home);
                }
            }
        }
    }
    Ok(())
}
