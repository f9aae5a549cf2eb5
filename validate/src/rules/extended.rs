//! Extended instructions: their imports, where they stand, and the way to each set's table.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Module, Section};

use super::{debug_info, glsl, graphs, ids, module_layout, opencl, reflection};
use crate::check::*;

pub(super) const RULES: &[Row] = rules! { Op:
    ExtInstImport, then import;
    #[memo(can_memoize)] ExtInst, then instruction;
    ExtInstWithForwardRefsKHR, then instruction;
};

/// The one instruction of `NonSemantic.DebugPrintf`.
const DEBUG_PRINTF: u32 = 1;

/// The number at the end of an import's name.
pub(super) fn revision(module: &Module, import: Inst) -> Option<u32> {
    module.string(import)?.rsplit('.').next()?.parse().ok()
}

fn import(c: &Check) -> Result {
    let known = match c.ext_set(c.inst) {
        Some(ExtSet::ShaderDebugInfo) => 100..=u32::MAX,
        Some(ExtSet::GraphDebugInfo | ExtSet::ArmMlOperations) => 1..=1,
        Some(ExtSet::ClspvReflection) if c.is_used(c.inst) => 1..=reflection::LATEST,
        _ => return Ok(()),
    };
    let is_known = revision(c, c.inst).is_some_and(|revision| known.contains(&revision));
    ensure!(is_known, "import", "the name of this set does not end in a known revision");
    Ok(())
}

fn instruction(c: &Check) -> Result {
    let import = c.id(0)?;
    let number = c.word(1)?;
    let set = c.ext_set(import).filter(|_| c.op(import) == Op::ExtInstImport);
    let Some(set) = set else { fail!("import", "{} is no OpExtInstImport", import) };
    if c.op == Op::ExtInstWithForwardRefsKHR && !ids::may_have_either_opcode(c) {
        ensure!(set.is_non_semantic(), "forward-reference", "only a non-semantic instruction may refer forward");
        let refers_forward = c.module.ids(c.inst).any(|def| !c.comes_before(def, c.inst));
        ensure!(refers_forward, "forward-reference", "nothing here refers forward, so this must be an OpExtInst");
    }
    let c = &c.inner(c.op, 2);
    if set.is_debug_info() {
        return debug_info::check(c, set, DebugOp(number));
    }
    let is_in_graph = || c.section_of(c.inst) == Some(Section::Functions) && c.declares(Capability::GraphARM);
    let is_placed = c.block().is_some() || c.body.is_none() && (set.is_non_semantic() || is_in_graph());
    ensure!(is_placed, "placement", "{} must stand in a block", c.title());
    match set {
        ExtSet::Glsl => glsl::TABLE.apply(number, c),
        ExtSet::OpenCl => opencl::TABLE.apply(number, c),
        ExtSet::ClspvReflection => reflection::check(c, import, Clspv(number)),
        ExtSet::GraphDebugInfo => graphs::debug_info(c, number),
        ExtSet::DebugPrintf if number == DEBUG_PRINTF => printf(c),
        _ => Ok(()),
    }
}

/// The row of the operation decides.
fn can_memoize(c: &Check) -> bool {
    match c.ext_inst(c.inst) {
        Some((ExtSet::Glsl, number, _)) => glsl::TABLE.can_memoize(number, c),
        Some((ExtSet::OpenCl, number, _)) => opencl::TABLE.can_memoize(number, c),
        _ => false,
    }
}

fn printf(c: &Check) -> Result {
    c.expect_result(&VOID)?;
    module_layout::is_string(c, c.id(0)?)
}

/// Reading lets a non-semantic instruction have any ids. A later revision of a set may have more of them.
pub(super) fn has_operand_count(c: &Check, set: ExtSet, number: u32, may_have_more: bool) -> Result {
    let Some(specs) = set.instruction(number).map(InstInfo::operands) else { return Ok(()) };
    let count = c.operands.len();
    let least = specs.iter().filter(|spec| spec.quantifier == Quantifier::One).count();
    let is_open = may_have_more || specs.last().is_some_and(|spec| spec.quantifier == Quantifier::Any);
    ensure!(
        count >= least && (count <= specs.len() || is_open),
        "operands",
        "{} cannot have {} operands",
        c.title(),
        count
    );
    Ok(())
}
