//! `NonSemantic.ClspvReflection`. The grammar's names for its operands say what each must be.

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::EntryPoint;
use spv_opt_ir::{Inst, Operand};

use super::{debug_info, extended, module_layout};
use crate::check::*;

/// The latest revision of the set that this release knows.
pub(super) const LATEST: u32 = 7;

/// The last instruction of each of the first revisions.
const REVISIONS: [Clspv; 4] = [
    Clspv::PropertyRequiredWorkgroupSize,
    Clspv::SpecConstantSubgroupMaxSize,
    Clspv::ImageArgumentInfoChannelDataTypeUniform,
    Clspv::ArgumentUniformTexelBuffer,
];

pub(super) fn check(c: &Check, import: Inst, which: Clspv) -> Result {
    c.expect_result(&VOID)?;
    extended::has_operand_count(c, ExtSet::ClspvReflection, which.0, false)?;
    let describes_more = which == Clspv::Kernel && c.operands.len() > 2;
    let needed = if describes_more { 5 } else { 1 + REVISIONS.iter().filter(|&&last| last < which).count() as u32 };
    let is_there = extended::revision(c, import).is_none_or(|revision| revision >= needed);
    ensure!(is_there, "import", "this {} needs revision {} of its set", c.title(), needed);
    for index in 0..c.operands.len() {
        let def = c.id(index)?;
        let name = c.operand_name(index);
        let is = |other: Clspv| c.module.operands(def).starts_with(&[import.into(), Operand::Word(other.0)]);
        let fits = match name {
            "Kernel" if which == Clspv::Kernel => kernel(c, def).map(|()| true)?,
            "Decl" | "Kernel" => is(Clspv::Kernel),
            "ArgInfo" => is(Clspv::ArgumentInfo),
            "Name" | "Type Name" | "Attributes" | "Data" | "FormatString" => {
                module_layout::is_string(c, def).map(|()| true)?
            }
            "Variable" => c.op(def).is_variable(),
            _ => debug_info::is_number(c, def),
        };
        ensure!(fits, "debug-operand", "{} cannot be the {} of {}", def, name, c.title());
    }
    Ok(())
}

fn kernel(c: &Check, function: Inst) -> Result {
    c.depend_on_declarations();
    let stages = c.as_function(function).and_then(|function| c.cache.entries.own_stages(function));
    ensure!(stages == Some(Stages::COMPUTE), "not-an-entry-point", "{} is no GLCompute entry point", function);
    let name = c.module.operands(c.id(1)?);
    let is_named =
        c.users(function).filter_map(|user| c.module.view(user)).any(|entry: EntryPoint| entry.name.0 == name);
    ensure!(is_named, "debug-operand", "no entry point of {} has this name", function);
    Ok(())
}
