//! Tests of the IR through its public interface.

mod analysis;
mod binary;
mod builder;
mod dependence;
mod editor;
mod interface;
mod known_bits;
mod layout;
mod listing;
mod loops;
mod memory;
mod pointers;
mod text;

use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Inst, Module, Names};

const PRELUDE: &str = "
    OpCapability Shader
    OpCapability Linkage
    OpMemoryModel Logical GLSL450
";

const TYPES: &str = "
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %fn = OpTypeFunction %void
    %true = OpConstantTrue %bool
    %one = OpConstant %uint 1
    %two = OpConstant %uint 2
";

fn assemble(text: &str) -> Module {
    Module::assemble(text, Version::V1_3).unwrap_or_else(|error| panic!("{error}"))
}

/// A module with `notes` before its types, and a function `%main` whose first block goes on with `body`.
fn with_body(notes: &str, body: &str) -> Module {
    assemble(&format!(
        "{PRELUDE}{notes}{TYPES}%main = OpFunction %void None %fn\n%entry = OpLabel\n{body}\nOpFunctionEnd"
    ))
}

fn named(module: &Module, name: &str) -> Inst {
    let names = Names::new(module);
    module.all_insts().find(|&inst| module.has_result(inst) && names.get(inst) == name).expect(name)
}

/// The instructions of a module, without indentation.
fn lines(module: &Module) -> Vec<String> {
    module.disassemble().lines().filter(|line| !line.starts_with(';')).map(|line| line.trim().to_owned()).collect()
}

#[track_caller]
fn assert_contains(module: &Module, run: &[&str]) {
    let lines = lines(module);
    assert!(lines.windows(run.len()).any(|window| window == run), "{run:#?} is not in {lines:#?}");
}
