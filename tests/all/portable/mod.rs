//! What `make-portable` does for SPIRV-Cross and naga. `cargo xtask translate` checks with the translators that it is enough.

mod copies;
mod loops;
mod scopes;
mod switches;

use spv_opt::{Optimizer, Verdict};
use spv_opt_testkit::fixture;

const ADDRESSES: &str = r#"OpCapability PhysicalStorageBufferAddresses
    OpExtension "SPV_KHR_physical_storage_buffer"
    %address = OpTypePointer PhysicalStorageBuffer %uint
    %bits = OpCompositeConstruct %v2uint %x %y
    %p = OpBitcast %address %bits"#;

/// The output of a job that verifies, and that has nothing more to do the second time.
#[track_caller]
fn after(flag: &str, lines: &str) -> String {
    let mut source = fixture::compute(lines);
    if lines.contains("PhysicalStorageBuffer") {
        source = source.replace("Logical", "PhysicalStorageBuffer64");
    }
    let job = Optimizer::new().flags([flag]).unwrap().verify();
    let output = job.run(&source).unwrap();
    assert!(matches!(output.verdict, Some(Verdict::Same(_))), "{:?}", output.verdict);
    let text = output.module.disassemble();
    assert_eq!(job.run(&output.words()).unwrap().words().len(), output.words().len(), "{text}");
    text
}

#[track_caller]
fn portable(lines: &str) -> String {
    after("--passes=make-portable", lines)
}

/// The names of the values that get a copy.
#[track_caller]
fn copied(lines: &str) -> Vec<String> {
    let text = portable(lines);
    let copies = text.lines().filter(|line| line.contains("OpCopyObject"));
    copies.map(|line| line.rsplit('%').next().unwrap().into()).collect()
}

/// A loop of up to three trips on `%i`, with these lines in its header, its body and its step.
fn counted(header: &str, body: &str, step: &str) -> String {
    format!(
        "%trips = OpBitwiseAnd %uint %y %u3
        OpBranch %header
        %header = OpLabel
        %i = OpPhi %uint %u0 %entry %next %step
        {header}
        %goes_on = OpULessThan %bool %i %trips
        OpLoopMerge %end %step None
        OpBranchConditional %goes_on %body %end
        %body = OpLabel
        {body}
        OpBranch %step
        %step = OpLabel
        {step}
        %next = OpIAdd %uint %i %u1
        OpBranch %header
        %end = OpLabel"
    )
}

#[test]
fn single_passes_leave_portable_what_they_edit() {
    let overtaken = counted("", "OpStore %out %x\nOpStore %x_in %i", "");
    let has_copy = |flags: &str, lines: &str| {
        let job = Optimizer::new().flags(flags.split(' ')).unwrap();
        job.run(&fixture::compute(lines)).unwrap().module.disassemble().contains("OpCopyObject")
    };
    let with_local = format!("%local = OpVariable %local_uint Function\n{overtaken}");
    assert!(has_copy("--ssa-rewrite", &with_local));
    assert!(has_copy("--passes=make-portable,simplify --compact-ids", &with_local));
    assert!(!has_copy("--ssa-rewrite --skip-pass=make-portable", &with_local));
    assert!(!has_copy("--ssa-rewrite", &overtaken));
    assert!(!has_copy("--strip-debug --unify-const", &with_local));
}

#[test]
fn an_array_that_is_overwritten_gets_an_initializer() {
    let lines = "%pair = OpTypeArray %uint %u2
        %local_pair = OpTypePointer Function %pair
        %early = OpConstantComposite %pair %u1 %u2
        %table = OpVariable %local_pair Function
        OpStore %table %early
        %slot = OpAccessChain %local_uint %table %u1
        ; later
        %item = OpLoad %uint %slot
        OpStore %out %item";
    let overwritten = lines.replace("; later", "%late = OpCompositeConstruct %pair %x %y\nOpStore %table %late");
    assert!(portable(&overwritten).contains("Function %early"));
    assert!(!portable(lines).contains("Function %early"));
}

#[test]
fn no_select_of_vectors_becomes_a_logical_operation() {
    let lines = "%mask = OpTypeVector %bool 2
        %none = OpConstantNull %mask
        %zeros = OpConstantNull %v2uint
        %left = OpCompositeConstruct %v2uint %x %y
        %right = OpCompositeConstruct %v2uint %y %id
        %less = OpULessThan %mask %left %right
        %unset = OpIEqual %mask %left %zeros
        %both = OpSelect %mask %less %unset %none
        %any = OpAny %bool %both
        %word = OpSelect %uint %any %x %y
        OpStore %out %word";
    let text = after("-O", lines);
    assert!(!text.contains("OpLogicalAnd"), "{text}");
}
