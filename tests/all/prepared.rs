//! Specializing a prepared module.

use spv_opt::ir::Module;
use spv_opt::{Error, Optimizer, Prepared, SpecEntry, SpecValue};
use spv_opt_testkit::fixture::compute;

const BLUR: &str = include_str!("../../examples/blur.spvasm");

fn text(words: Vec<u32>) -> String {
    Module::from_words(&words).unwrap().disassemble()
}

fn with_array() -> Prepared {
    let lines = "OpDecorate %n SpecId 7
        %n = OpSpecConstant %uint 2
        %row = OpTypeArray %uint %n
        %shared_row = OpTypePointer Workgroup %row
        %shared_uint = OpTypePointer Workgroup %uint
        %table = OpVariable %shared_row Workgroup
        %slot = OpAccessChain %shared_uint %table %x
        %old = OpAtomicIAdd %uint %slot %u2 %u0 %n
        OpStore %out %old";
    Optimizer::new().prepare(&compute(lines)).unwrap()
}

#[test]
fn it_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let shader = shared(Optimizer::new().prepare(BLUR).unwrap());
    let other = std::thread::scope(|threads| threads.spawn(|| shader.specialize(&[])).join());
    assert_eq!(other.unwrap().unwrap(), shader.specialize(&[]).unwrap());
}

#[test]
fn what_a_constant_turns_off_is_gone() {
    let shader = Optimizer::new().prepare(BLUR).unwrap();
    let sharp = text(shader.specialize(&[(0, false.into()), (99, 1.into())]).unwrap());
    assert!(!sharp.contains("FMix") && !sharp.contains("Spec") && !sharp.contains("OpBranch"), "{sharp}");
    let soft = text(shader.specialize(&[(0, SpecValue::Bits(2)), (1, 0.25f32.into())]).unwrap());
    assert!(soft.contains("FMix") && soft.contains(" 0.25") && !soft.contains("OpBranch"), "{soft}");
}

#[test]
fn an_array_takes_its_length() {
    assert!(text(with_array().specialize(&[(7, 48.into())]).unwrap()).contains("OpTypeArray %uint %uint_48"));
}

#[test]
fn a_function_that_depends_on_a_constant_only_through_a_type_is_revisited() {
    let lines = "OpDecorate %n SpecId 0\n%n = OpSpecConstant %uint 4\n%row = OpTypeArray %uint %n
        %shared_row = OpTypePointer Workgroup %row\n%shared_uint = OpTypePointer Workgroup %uint
        %table = OpVariable %shared_row Workgroup\n%slot = OpAccessChain %shared_uint %table %u3
        %old = OpAtomicIAdd %uint %slot %u2 %u0 %x\nOpStore %out %old";
    let shader = Optimizer::new().prepare(&compute(lines)).unwrap();
    // An index past the end is read from a variable, since shading languages refuse it as a constant.
    let has_variable = |length: u32| text(shader.specialize(&[(0, length.into())]).unwrap()).contains(" Function\n");
    assert!(has_variable(2) && !has_variable(4));
}

#[test]
fn a_module_without_constants_is_as_optimized() {
    let source = compute("%sum = OpIAdd %uint %x %u0\nOpStore %out %sum");
    let specialized = Optimizer::new().prepare(&source).unwrap().specialize(&[(0, true.into())]).unwrap();
    assert_eq!(specialized, Optimizer::new().optimize().run(&source).unwrap().words());
}

#[test]
fn a_value_that_does_not_fit_is_refused() {
    for value in [(-1).into(), (1u64 << 32).into(), 1.5f32.into(), true.into(), 0.into()] {
        assert!(matches!(with_array().specialize(&[(7, value)]), Err(Error::Refused { .. })), "{value:?}");
    }
}

#[test]
fn a_float_is_rounded_to_the_nearest_half() {
    let lines = "OpCapability Float16\nOpDecorate %h SpecId 0\n%half = OpTypeFloat 16\n%h = OpSpecConstant %half 0
        %wide = OpFConvert %float %h\nOpStore %fout %wide";
    let shader = Optimizer::new().prepare(&compute(lines)).unwrap();
    let specialized = |value| shader.specialize(&[(0, value)]).unwrap();
    assert_eq!(specialized(0.9999.into()), specialized(SpecValue::Bits(0x3c00)));
    assert_eq!(specialized(f32::INFINITY.into()), specialized(SpecValue::Bits(0x7c00)));
}

#[test]
fn values_come_from_bytes_as_in_vulkan() {
    let shader = Optimizer::new().prepare(BLUR).unwrap();
    let data = [0.25f32.to_ne_bytes(), 1u32.to_ne_bytes()].concat();
    let entry = |id, offset, size| SpecEntry { id, offset, size };
    let soft = shader.specialize_from_bytes(&[entry(0, 4, 4), entry(1, 0, 4), entry(99, 50, 3)], &data).unwrap();
    assert_eq!(soft, shader.specialize(&[(0, true.into()), (1, 0.25f32.into())]).unwrap());

    let error = |entry| shader.specialize_from_bytes(&[entry], &data).unwrap_err().to_string();
    assert!(error(entry(0, 0, 1)).contains("has 4 bytes, but its entry has 1"));
    assert!(error(entry(1, u32::MAX, 4)).contains("outside the 8 bytes"));
}
