//! The rules, one file to a chapter. Most chapters are a table of signatures, with code for what is left.

mod access_chains;
mod advice;
mod alike;
mod arithmetic;
mod atomics;
mod block_layout;
mod built_ins;
mod composites;
mod constants;
mod control_flow;
mod conversions;
mod cooperative;
mod debug_info;
mod decorations;
mod entry_points;
mod extended;
mod functions;
mod global_uses;
mod glsl;
mod graphs;
pub(crate) mod ids;
mod image_operands;
mod images;
mod interfaces;
mod kernels;
mod locations;
mod logical_pointers;
mod memory;
pub(crate) mod module_layout;
mod opencl;
mod ray_tracing;
mod reflection;
pub(crate) mod scopes;
pub(crate) mod stages;
mod structure;
mod subgroups;
mod tensors;
mod types;
mod variables;

use spv_opt_ir::grammar::{Capability, Op};
use spv_opt_ir::{Inst, Module, Section, Type};

pub(crate) use self::advice::check as advice;
pub(crate) use self::control_flow::function as control_flow;
pub(crate) use self::cooperative::shapes_agree as cooperative_shapes_agree;
pub(crate) use self::debug_info::SourceLines;
pub(crate) use self::decorations::of_target as decorations;
pub(crate) use self::functions::calls;
pub(crate) use self::logical_pointers::flow as pointer_flow;
use crate::cache::Forms;
use crate::check::{Body, Check, Result, Table};
use crate::driver::Driver;

pub(crate) static OPCODES: Table<{ Op::FDot4MixAcc32VALVE.0 as usize + 1 }> = Table::new(&[
    access_chains::RULES,
    arithmetic::RULES,
    atomics::RULES,
    composites::RULES,
    constants::RULES,
    control_flow::RULES,
    conversions::RULES,
    cooperative::RULES,
    decorations::RULES,
    entry_points::RULES,
    extended::RULES,
    functions::RULES,
    graphs::RULES,
    images::RULES,
    kernels::RULES,
    memory::RULES,
    module_layout::RULES,
    ray_tracing::RULES,
    stages::RULES,
    subgroups::RULES,
    tensors::RULES,
    types::RULES,
    variables::RULES,
]);

/// Every rule of one instruction, with those of its decorations.
#[inline(always)]
pub(crate) fn instruction(c: &Check) -> Result {
    if c.is_unknown(c.inst) {
        return Ok(());
    }
    if matches!(c.op, Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate) {
        ids::target(c)?;
        return OPCODES.apply(c.op.0.into(), c);
    }
    ids::check(c)?;
    if c.ty.is_none() && c.body.is_none() && c.shape(Type(c.inst)).is_repeat {
        types::repeated(c)?;
    }
    OPCODES.apply(c.op.0.into(), c)?;
    match c.ty.map(|ty| c.shape(ty).forms) {
        Some(Forms::LOGICAL_POINTER) if c.restricts_pointers => logical_pointers::result(c)?,
        Some(Forms::PHYSICAL_POINTER) => block_layout::physical_pointer(c)?,
        _ => {}
    }
    if c.is_decorated(c.inst) || c.op == Op::TypeStruct { decorations(c) } else { Ok(()) }
}

/// The row of an operation that has a number, but no meaning.
fn reserved(c: &Check) -> Result {
    fail!("reserved", "{} is reserved and may not be used", c.title())
}

/// The rules that tie entry points, global variables and the functions that use them together.
pub(crate) fn declarations(driver: &mut Driver) {
    driver.report(module_layout::global_variable_count(driver.context));
    entry_points::together(driver);
    global_uses::all(driver);
    let context = driver.context;
    if context.has_capability(Capability::GraphARM)
        || context.section(Section::Functions).any(|inst| context.op(inst) != Op::Function)
    {
        driver.report(graphs::definitions(context));
    }
}

/// The rules that a full check reaches from a definition, by its use list. After an edit they start at the user.
#[inline]
pub(crate) fn as_user(driver: &mut Driver, module: &Module, user: Inst, body: &Body) {
    for def in module.ids(user) {
        match module.op(def) {
            Op::Variable | Op::UntypedVariableKHR if module.block_of(def).is_none() => {
                global_uses::one(driver, def, user, body);
            }
            Op::ConstantComposite | Op::SpecConstantComposite if module.has_weak_uses(def) => {
                global_uses::one(driver, def, user, body);
            }
            Op::FConvert if module.has_weak_uses(def) => {
                driver.report(decorations(&driver.context.check(def, Some(body))));
            }
            _ => {}
        }
    }
}
