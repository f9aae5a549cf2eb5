//! The header, what stands where, the debug instructions and the universal limits.
//!
//! Reading has seen to the order of the sections and to the nesting of functions and blocks.

use std::iter::successors;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Models;
use spv_opt_ir::{Inst, Module, Section, Type};

use crate::check::*;
use crate::driver::Driver;

pub(super) const RULES: &[Row] = rules! { Op:
    MemoryModel, then memory_model;
    SamplerImageAddressingModeNV, then handle_width;
    SourceContinued, then source_continued;
    Source, then source;
    Line, then line;
    MemberName, then member;
};

/// How many instructions with unknown tokens are looked at. Most repeat an earlier one.
const MAX_UNKNOWN_TOKENS: usize = 100;

/// The header, and the instructions that a module has exactly one of.
pub(crate) fn header(driver: &mut Driver) {
    let context = driver.context;
    let version = context.version();
    let target = context.target;
    if version > target.version() {
        let highest = target.version();
        let problem = problem!("version", "the module is SPIR-V {}, but {} takes {} at most", version, target, highest);
        driver.report(context.unless_legalized(problem));
    }
    driver.report(bound_and_models(context));
    for &inst in context.unknown().iter().filter(|&&inst| !context.is_erased(inst)).take(MAX_UNKNOWN_TOKENS) {
        let op = context.op(inst);
        let what = if op.info().is_some() { format!("an operand of {op}") } else { op.to_string() };
        if driver.tolerates_unknown() {
            driver.warn(Err(problem!("unknown-token", "{} is unknown to this release, and is kept unchecked", &*what)));
        } else {
            driver.report(Err(problem!("unknown-token", "{} is unknown to this release", &*what).at(inst)));
        }
    }
}

fn bound_and_models(context: &Context) -> Result {
    let bound = context.id_bound();
    let limit = context.limits.id_bound;
    ensure!(bound <= limit, "limit", "the bound on ids is {}, above the limit of {}", bound, limit);
    let count = |op| context.section(Section::MemoryModel).filter(|&inst| context.op(inst) == op).count();
    let models = count(Op::MemoryModel);
    ensure!(models == 1, "memory-model", "a module has one OpMemoryModel, but this has {}", models);
    let widths = count(Op::SamplerImageAddressingModeNV);
    let is_bindless = context.has_capability(Capability::BindlessTextureNV);
    ensure!(
        widths <= 1 && (widths == 1 || !is_bindless),
        "handle-width",
        "with BindlessTextureNV a module has one OpSamplerImageAddressingModeNV, but this has {}",
        widths
    );
    Ok(())
}

pub(crate) fn global_variable_count(context: &Context) -> Result {
    let limit = context.limits.global_variables;
    if context.handle_bound() > limit as usize {
        let count = context.global_variables().count();
        ensure!(count <= limit as usize, "limit", "{} global variables exceed the limit of {}", count, limit);
    }
    Ok(())
}

fn memory_model(c: &Check) -> Result {
    let Models { addressing, memory, .. } = c.view()?;
    let is_physical = matches!(addressing, AddressingModel::Physical32 | AddressingModel::Physical64);
    ensure!(!(c.is_vulkan && is_physical), ("memory-model", 4635), "Vulkan has no {} addressing", addressing);
    if c.is_opencl {
        ensure!(is_physical, "memory-model", "OpenCL needs Physical32 or Physical64 addressing, not {}", addressing);
        ensure!(memory == MemoryModel::OpenCL, "memory-model", "OpenCL needs the memory model OpenCL");
    }
    if memory != MemoryModel::Vulkan && c.declares(Capability::VulkanMemoryModel) {
        c.legalizable(problem!("memory-model", "the capability VulkanMemoryModel needs the memory model Vulkan"))?;
    }
    Ok(())
}

fn handle_width(c: &Check) -> Result {
    let width = c.word(0)?;
    ensure!(matches!(width, 32 | 64), "handle-width", "a handle has 32 or 64 bits, not {}", width);
    ensure!(c.prev(c.inst).is_some(), "placement", "{} must follow OpMemoryModel", c.op);
    Ok(())
}

fn source_continued(c: &Check) -> Result {
    let continues = c.prev(c.inst).is_some_and(|prev| matches!(c.op(prev), Op::Source | Op::SourceContinued));
    ensure!(continues, "placement", "OpSourceContinued must follow OpSource or another OpSourceContinued");
    Ok(())
}

fn source(c: &Check) -> Result {
    c.optional_id(2).map_or(Ok(()), |file| is_string(c, file))
}

fn line(c: &Check) -> Result {
    is_string(c, c.id(0)?)
}

pub(super) fn is_string(c: &Check, def: Inst) -> Result {
    ensure!(c.op(def) == Op::String, "not-a-string", "expected an OpString, but {} is an {}", def, c.op(def));
    Ok(())
}

/// The first two operands are a struct and one of its members.
pub(super) fn member(c: &Check) -> Result {
    is_member(c, c.id(0)?, c.word(1)?)
}

pub(super) fn is_member(c: &Check, target: Inst, member: u32) -> Result {
    ensure!(
        c.op(target) == Op::TypeStruct,
        "member",
        "only a struct has members, but {} is an {}",
        target,
        c.op(target)
    );
    let count = c.module.operands(target).len();
    ensure!((member as usize) < count, "member", "{} has {} members, so none at {}", Type(target), count, member);
    Ok(())
}

/// Whether an instruction may stand before a phi or a variable without counting as code.
#[inline]
pub(crate) fn is_transparent(module: &Module, inst: Inst) -> bool {
    matches!(module.op(inst), Op::Line | Op::NoLine) || module.is_debug_info(inst) && !module.is_non_semantic(inst)
}

/// The opcode of the code before an instruction in its block.
#[inline]
pub(super) fn code_before(c: &Check) -> Option<Op> {
    let mut earlier = successors(c.prev(c.inst), |&inst| c.prev(inst));
    earlier.find(|&inst| !is_transparent(c, inst)).map(|inst| c.op(inst))
}
