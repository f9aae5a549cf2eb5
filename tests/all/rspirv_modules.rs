//! The feature `rspirv`: its modules as input and as output.

use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder};
use rspirv::spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, FunctionControl, MemoryModel, Op};
use spv_opt::{Error, Optimizer};

/// A compute shader that declares a capability in vain, and computes a value that it does not use.
fn built() -> dr::Module {
    let mut builder = Builder::new();
    builder.set_version(1, 3);
    builder.capability(Capability::Shader);
    builder.capability(Capability::Float64);
    builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let void = builder.type_void();
    let uint = builder.type_int(32, 0);
    let one = builder.constant_bit32(uint, 1);
    let signature = builder.type_function(void, []);
    let main = builder.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
    builder.begin_block(None).unwrap();
    builder.i_add(uint, None, one, one).unwrap();
    builder.ret().unwrap();
    builder.end_function().unwrap();
    builder.entry_point(ExecutionModel::GLCompute, main, "main", []);
    builder.execution_mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
    builder.module()
}

#[test]
fn a_job_without_passes_gives_the_same_module() {
    let input = built();
    let output = Optimizer::new().run(&input).unwrap();
    assert_eq!(output.words(), input.assemble());
    assert_eq!(output.to_rspirv().unwrap().assemble()[5..], input.assemble()[5..]);
}

#[test]
fn a_module_goes_from_rspirv_through_the_optimizer_and_back() {
    let output = Optimizer::new().optimize().run(&built()).unwrap().to_rspirv().unwrap();
    assert_eq!(output.capabilities.len(), 1);
    let code = &output.functions[0].blocks[0].instructions;
    assert!(code.iter().map(|inst| inst.class.opcode).eq([Op::Return]));
}

#[test]
fn an_invalid_module_is_an_error() {
    let mut input = built();
    input.memory_model = None;
    assert!(matches!(Optimizer::new().run(&input), Err(Error::Invalid(_) | Error::Read(_))));
}
