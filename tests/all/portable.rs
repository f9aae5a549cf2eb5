//! What `make-portable` does for SPIRV-Cross and naga. `cargo xtask translate` checks with the translators that it is enough.

use std::collections::BTreeSet;

use spv_opt::{Optimizer, Verdict};
use spv_opt_testkit::fixture;

const ADDRESSES: &str = r#"OpCapability PhysicalStorageBufferAddresses
    OpExtension "SPV_KHR_physical_storage_buffer"
    %address = OpTypePointer PhysicalStorageBuffer %uint
    %bits = OpCompositeConstruct %v2uint %x %y
    %p = OpBitcast %address %bits"#;

/// The output of a job that verifies, and that has nothing more to do the second time.
/// Reads `%item` from the image with the index `%k`.
const FETCH: &str = "OpCapability SampledBuffer
    OpDecorate %images DescriptorSet 0
    OpDecorate %images Binding 6
    %Texel = OpTypeVector %uint 4
    %Image = OpTypeImage %uint Buffer 0 0 0 1 Unknown
    %Images = OpTypeArray %Image %u4
    %ToImage = OpTypePointer UniformConstant %Image
    %ToImages = OpTypePointer UniformConstant %Images
    %images = OpVariable %ToImages UniformConstant
    %chosen = OpAccessChain %ToImage %images %k
    %image = OpLoad %Image %chosen
    %texel = OpImageFetch %Texel %image %u0
    %item = OpCompositeExtract %uint %texel 0";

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
fn a_load_is_copied_before_a_loop_that_overwrites_it() {
    assert_eq!(copied(&counted("", "OpStore %out %x\nOpStore %x_in %i", "")), ["x"]);
    assert!(copied(&counted("", "OpStore %out %id", "")).is_empty());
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
fn a_load_in_a_header_is_copied_if_the_step_uses_it_after_the_body_has_written() {
    let header = "%seen = OpLoad %uint %x_in";
    assert_eq!(copied(&counted(header, "OpStore %x_in %i", "OpStore %out %seen")), ["seen"]);
    assert!(copied(&counted(header, "OpStore %out %seen\nOpStore %x_in %i", "")).is_empty());
}

#[test]
fn a_load_is_copied_if_one_header_hands_it_on_to_a_loop_that_overwrites_it() {
    let first = counted("%odd = OpBitwiseAnd %uint %x %u1", "", "");
    let second = |write: &str| {
        format!(
            "{first}
            OpBranch %again
            %again = OpLabel
            %j = OpPhi %uint %u0 %end %more %again
            %stride = OpIAdd %uint %odd %u1
            %more = OpIAdd %uint %j %stride
            {write}
            %repeats = OpULessThan %bool %more %u3
            OpLoopMerge %done %again None
            OpBranchConditional %repeats %again %done
            %done = OpLabel
            OpStore %out %more"
        )
    };
    assert_eq!(copied(&second("OpStore %x_in %j")), ["x"]);
    assert!(copied(&second("")).is_empty());
}

#[test]
fn a_load_is_copied_for_the_arm_that_leaves_a_loop_which_overwrites_it() {
    let leaves = "%is_last = OpIEqual %bool %i %u2
        OpSelectionMerge %stay None
        OpBranchConditional %is_last %leave %stay
        %leave = OpLabel
        OpStore %out %x
        OpBranch %end
        %stay = OpLabel";
    assert_eq!(copied(&counted("", &format!("{leaves}\nOpStore %x_in %i"), "")), ["x"]);
    assert!(copied(&counted("", leaves, "")).is_empty());
}

#[test]
fn a_load_is_copied_for_an_arm_that_overwrites_it_in_a_loop_of_its_own() {
    let leaves = "%is_last = OpIEqual %bool %i %u2
        OpSelectionMerge %stay None
        OpBranchConditional %is_last %inner %stay
        %inner = OpLabel
        %k = OpPhi %uint %u0 %body %later %again
        %is_early = OpULessThan %bool %k %u2
        OpLoopMerge %leave %again None
        OpBranchConditional %is_early %again %leave
        %again = OpLabel
        OpStore %out %x
        OpStore %x_in %k
        %later = OpIAdd %uint %k %u1
        OpBranch %inner
        %leave = OpLabel
        OpBranch %end
        %stay = OpLabel";
    assert_eq!(copied(&counted("", leaves, "")), ["x"]);
}

#[test]
fn an_array_with_a_stride_is_rebuilt_for_its_copy() {
    let array = "OpDecorate %pair ArrayStride 4
        OpDecorate %pair_block Block
        OpMemberDecorate %pair_block 0 Offset 0
        OpDecorate %pairs DescriptorSet 1
        OpDecorate %pairs Binding 0
        %pair = OpTypeArray %uint %u2
        %pair_block = OpTypeStruct %pair
        %to_block = OpTypePointer StorageBuffer %pair_block
        %to_pair = OpTypePointer StorageBuffer %pair
        %pairs = OpVariable %to_block StorageBuffer
        %place = OpAccessChain %to_pair %pairs %u0
        %both = OpLoad %pair %place";
    let body = "%changed = OpCompositeConstruct %pair %i %i
        OpStore %place %changed
        %first = OpCompositeExtract %uint %both 0
        OpStore %out %first";
    let text = portable(&format!("{array}\n{}", counted("", body, "")));
    assert!(text.contains("OpCopyObject %pair") && !text.contains("OpCopyObject %pair %both"), "{text}");
}

#[test]
fn a_composite_from_before_a_loop_is_copied_for_an_insert_that_the_next_trip_would_see() {
    let copied_in = |body: &str| {
        let body = format!("{body}\n%lane = OpCompositeExtract %uint %last 1\nOpStore %out %lane");
        copied(&format!("%pair = OpCompositeConstruct %v2uint %u1 %id\n{}", counted("", &body, "")))
    };
    let insert = "%last = OpCompositeInsert %v2uint %i %pair 0";
    assert!(copied_in(insert).is_empty());
    assert_eq!(copied_in(&format!("%old = OpCompositeExtract %uint %pair 0\nOpStore %out %old\n{insert}")), ["pair"]);
    let twice = "%first = OpCompositeInsert %v2uint %i %pair 0\n%last = OpCompositeInsert %v2uint %i %first 1";
    assert_eq!(copied_in(twice), ["pair"]);
}

#[test]
fn a_composite_that_a_forgotten_index_reads_is_copied_for_an_insert() {
    let with_insert = |read: &str| {
        copied(&format!(
            "%pair = OpCompositeConstruct %v2uint %id %id
            %k = OpCompositeExtract %uint %pair 1
            {read}
            %other = OpCompositeInsert %v2uint %u3 %pair 1
            %half = OpCompositeExtract %uint %other 1
            %sum = OpIAdd %uint %half %item
            OpStore %out %sum"
        ))
    };
    assert_eq!(with_insert(FETCH), ["pair"]);
    assert_eq!(with_insert("%item = OpBitFieldInsert %uint %k %u1 %u1 %u1"), ["pair"]);
    assert!(with_insert("%item = OpIMul %uint %k %u3").is_empty());
}

#[test]
fn a_loop_of_one_block_gets_a_continue_block_if_the_next_loop_may_name_its_phi() {
    let is_one_block = |stride: &str| {
        let first = "OpBranch %first
            %first = OpLabel
            %k = OpPhi %uint %u1 %entry %doubled %first
            %doubled = OpIAdd %uint %k %k
            %is_small = OpULessThan %bool %doubled %u3
            OpLoopMerge %between %first None
            OpBranchConditional %is_small %first %between
            %between = OpLabel";
        let second = counted("", "", &format!("OpStore %out {stride}")).replace("%entry", "%between");
        portable(&format!("{first}\n{second}")).contains("OpLoopMerge %between %first ")
    };
    assert!(!is_one_block("%k"));
    assert!(is_one_block("%doubled"));
}

#[test]
fn a_test_that_hands_a_value_out_of_its_loop_joins_the_header() {
    let keeps_its_block = |end: &str| {
        let test = "OpBranch %test\n%test = OpLabel\n%goes_on = OpULessThan %bool %i %trips\nOpBranchConditional";
        let lines = counted("", "", "").replace("%goes_on = OpULessThan %bool %i %trips", "");
        portable(&format!("{}\n{end}", lines.replace("OpBranchConditional", test))).contains("%test = OpLabel")
    };
    assert!(!keeps_its_block("%count = OpPhi %uint %i %test\nOpStore %out %count"));
    assert!(keeps_its_block("OpStore %out %i"));
}

#[test]
fn an_index_is_copied_before_a_loop_that_overwrites_its_source() {
    let body = "%slot = OpAccessChain %buffer_uint %xs %u0 %masked\nOpStore %slot %i";
    assert_eq!(copied(&format!("%masked = OpBitwiseAnd %uint %x %u3\n{}", counted("", body, ""))), ["masked"]);
}

#[test]
fn an_index_is_the_last_phi_to_change() {
    let step =
        "%slot = OpAccessChain %buffer_uint %xs %u0 %i\n%item = OpLoad %uint %slot\n%more = OpIAdd %uint %sum %item";
    let text = portable(&(counted("%sum = OpPhi %uint %u0 %entry %more %step", "", step) + "\nOpStore %out %sum"));
    assert!(text.find("%sum = OpPhi").unwrap() < text.find("%i = OpPhi").unwrap(), "{text}");
    assert!(!text.contains("OpCopyObject"), "{text}");
}

#[test]
fn a_phi_that_an_offset_or_a_choice_of_image_is_computed_from_is_the_last_to_change() {
    let sums = |read: &str| {
        let step = format!("%k = OpBitwiseXor %uint %i %u1\n{read}\n%more = OpIAdd %uint %sum %item");
        let text = portable(&(counted("%sum = OpPhi %uint %u0 %entry %more %step", "", &step) + "\nOpStore %out %sum"));
        text.find("%sum = OpPhi") < text.find("%i = OpPhi")
    };
    assert!(sums("%slot = OpAccessChain %buffer_uint %xs %u0 %k\n%item = OpLoad %uint %slot"));
    assert!(sums(FETCH));
    assert!(!sums("%item = OpIMul %uint %k %x"));
}

#[test]
fn what_a_forgotten_index_leads_to_is_copied_before_the_source_of_that_index_changes() {
    let across_write = |read: &str, write: &str| {
        copied(&format!("%k = OpBitwiseAnd %uint %x %u3\n{read}\n{write}\nOpStore %out %item"))
    };
    let load = "%slot = OpAccessChain %buffer_uint %ys %u0 %k\n%item = OpLoad %uint %slot";
    for read in [load, FETCH] {
        assert_eq!(across_write(read, "OpStore %x_in %u1"), ["item"]);
        assert!(across_write(read, "").is_empty());
    }
}

#[test]
fn a_shuffle_is_copied_before_its_distance_changes() {
    let step = "OpCapability GroupNonUniformShuffle
        %other = OpGroupNonUniformShuffleXor %uint %u3 %id %i
        %more = OpIAdd %uint %sum %other";
    let lines = counted("%sum = OpPhi %uint %u0 %entry %more %step", "", step) + "\nOpStore %out %sum";
    assert_eq!(copied(&lines), ["more"]);
}

#[test]
fn phis_that_swap_are_copied_in_a_loop_within_a_step() {
    let swapping = |from: &str| {
        format!(
            "OpBranch %inner
            %inner = OpLabel
            %left = OpPhi %uint %id {from} %right %inner
            %right = OpPhi %uint %u3 {from} %left %inner
            %swaps = OpULessThan %bool %left %right
            OpLoopMerge %swapped %inner None
            OpBranchConditional %swaps %inner %swapped
            %swapped = OpLabel
            OpStore %out %left"
        )
    };
    let in_step = counted("", "", &swapping("%step")).replace("%next %step", "%next %swapped");
    assert_eq!(copied(&in_step), ["right", "left"]);
    assert!(copied(&counted("", &swapping("%body"), "")).is_empty());
}

#[test]
fn an_indexed_load_in_a_header_is_copied_for_what_follows_the_loop() {
    let header = "%slot = OpAccessChain %buffer_uint %xs %u0 %i\n%item = OpLoad %uint %slot";
    assert_eq!(copied(&(counted(header, "", "") + "\nOpStore %out %item")), ["item"]);
}

#[test]
fn a_load_through_an_address_is_copied_before_a_write() {
    let read = format!("{ADDRESSES}\n%old = OpLoad %uint %p Aligned 4");
    assert_eq!(copied(&format!("{read}\nOpStore %p %u1 Aligned 4\nOpStore %out %old")), ["old"]);
    assert!(copied(&format!("{read}\nOpStore %out %old\nOpStore %p %u1 Aligned 4")).is_empty());
}

#[test]
fn an_address_leaves_its_loop_through_a_variable() {
    let header = "%moved = OpCompositeConstruct %v2uint %i %u1\n%q = OpBitcast %address %moved";
    let text = portable(&format!("{ADDRESSES}\n{}\nOpStore %q %u1 Aligned 4", counted(header, "", "")));
    assert!(text.contains("AliasedPointer") && !text.contains("OpStore %q "), "{text}");
}

#[test]
fn a_loop_with_an_address_in_its_step_gets_a_copy_of_its_condition() {
    let step = "%q = OpBitcast %address %bits\nOpStore %q %i Aligned 4";
    let tested_in_header = format!("{ADDRESSES}\n{}", counted("", "", step));
    assert_eq!(copied(&tested_in_header), ["goes_on"]);
    let declaration = "OpLoopMerge %end %step None";
    let test = format!("{declaration}\nOpBranch %test\n%test = OpLabel\n%goes_on =");
    assert_eq!(copied(&tested_in_header.replace(declaration, "").replace("%goes_on =", &test)), ["goes_on"]);
}

#[test]
fn a_coherent_load_with_two_uses_is_copied() {
    let squared = "%square = OpIMul %uint %x %x\nOpStore %out %square";
    let coherent = "OpDecorate %xs Coherent";
    assert_eq!(copied(&format!("{coherent}\n{squared}")), ["x"]);
    assert!(copied(&format!("{coherent}\nOpStore %out %x")).is_empty());
    assert!(copied(squared).is_empty());
}

#[test]
fn a_coherent_load_is_copied_if_what_it_is_forwarded_into_is_repeated() {
    let coherent = "OpDecorate %xs Coherent";
    let chain = "%cell = OpAccessChain %buffer_uint %ys %u0 %x\nOpStore %cell %id";
    assert!(copied(&format!("{coherent}\n{chain}")).is_empty());
    assert_eq!(copied(&format!("{coherent}\n{chain}\nOpStore %cell %u1")), ["x"]);
}

#[test]
fn a_call_is_copied_before_its_argument_changes() {
    let call = |argument: &str| {
        copied(&format!(
            "%mapping = OpTypeFunction %uint %uint
            %result = OpFunctionCall %uint %same {argument}
            OpStore %x_in %u1
            OpStore %out %result
            %same = OpFunction %uint None %mapping
            %value = OpFunctionParameter %uint
            %start = OpLabel
            OpReturnValue %value
            OpFunctionEnd"
        ))
    };
    assert_eq!(call("%x"), ["result"]);
    assert!(call("%id").is_empty());
}

/// The copies if a variable of this class is loaded, and the value is used after these lines.
#[track_caller]
fn copied_across(class: &str, between: &str, callee: &str) -> Vec<String> {
    copied(&format!(
        "%to_count = OpTypePointer {class} %uint
        %count = OpVariable %to_count {class}
        %source = OpTypeFunction %uint
        OpStore %count %u1
        %before = OpLoad %uint %count
        {between}
        OpStore %out %before
        %callee = OpFunction %uint None %source
        %start = OpLabel
        {callee}
        OpReturnValue %u0
        OpFunctionEnd"
    ))
}

#[test]
fn a_global_is_copied_before_a_call_that_writes() {
    let (call, store) = ("%ignored = OpFunctionCall %uint %callee", "OpStore %count %u2");
    for class in ["Private", "Workgroup"] {
        assert_eq!(copied_across(class, call, store), ["before"]);
        assert!(copied_across(class, call, "").is_empty());
        assert!(copied_across(class, store, "").is_empty());
    }
}

#[test]
fn workgroup_memory_is_copied_before_an_atomic_and_before_a_barrier_of_a_subgroup_or_in_a_callee() {
    let atomic = "%old = OpAtomicIAdd %uint %count %u2 %u0 %u0";
    assert_eq!(copied_across("Workgroup", atomic, ""), ["before"]);
    assert!(copied_across("Private", &atomic.replace("%count", "%out"), "").is_empty());
    let barrier = "OpControlBarrier %u2 %u2 %u0";
    assert!(copied_across("Workgroup", barrier, "").is_empty());
    assert_eq!(copied_across("Workgroup", "OpControlBarrier %u3 %u3 %u0", ""), ["before"]);
    let callee = format!("%inside = OpLoad %uint %count\n{barrier}\nOpStore %count %inside");
    assert!(copied_across("Workgroup", "%ignored = OpFunctionCall %uint %callee", &callee).contains(&"inside".into()));
}

#[test]
fn a_restrict_buffer_is_copied_before_an_atomic_and_before_a_barrier() {
    for restrict in ["OpDecorate %xs Restrict", "OpMemberDecorate %uint_block 0 Restrict"] {
        for write in ["%old = OpAtomicIAdd %uint %x_in %u1 %u0 %u1", "OpControlBarrier %u2 %u2 %u0"] {
            let lines = format!("{write}\nOpStore %out %x");
            assert_eq!(copied(&format!("{restrict}\n{lines}")), ["x"]);
            assert!(copied(&lines).is_empty());
        }
        assert!(copied(&format!("{restrict}\nOpStore %x_in %u1\nOpStore %out %x")).is_empty());
    }
}

#[test]
fn a_subgroup_operation_is_copied_out_of_an_arm_of_a_select() {
    let sum = "OpCapability GroupNonUniformArithmetic
        %total = OpGroupNonUniformIAdd %uint %u3 Reduce %x
        %is_first = OpIEqual %bool %id %u0";
    assert_eq!(copied(&format!("{sum}\n%r = OpSelect %uint %is_first %total %u0\nOpStore %out %r")), ["total"]);
    assert!(copied(&format!("{sum}\nOpStore %out %total")).is_empty());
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
fn a_second_case_gets_a_break() {
    let text = portable(
        "OpSelectionMerge %end None
        OpSwitch %x %default 2 %leave
        %leave = OpLabel
        OpReturn
        %default = OpLabel
        %is_small = OpULessThan %bool %y %u2
        OpBranchConditional %is_small %end %large
        %large = OpLabel
        OpBranch %end
        %end = OpLabel
        %r = OpPhi %uint %u1 %default %y %large
        OpStore %out %r",
    );
    assert!(text.contains("OpBranchConditional %false %end"), "{text}");
}

/// A switch on the low bits of `%x`. It has these targets and blocks, and merges at `%end`.
fn switch(targets: &str, blocks: &str) -> String {
    format!(
        "%selector = OpBitwiseAnd %uint %x %u3
        OpSelectionMerge %end None
        OpSwitch %selector {targets}
        {blocks}
        %end = OpLabel"
    )
}

/// The distinct targets of the only switch.
fn targets_in(text: &str) -> BTreeSet<&str> {
    let line = text.lines().find(|line| line.contains("OpSwitch")).unwrap();
    line.split_whitespace().filter(|word| word.starts_with('%')).skip(1).collect()
}

#[test]
fn cases_that_fall_into_each_other_become_one_wherever_the_default_is() {
    let row = "%a = OpLabel
        %square = OpIMul %uint %y %y
        OpStore %x_in %square
        OpBranch %b
        %b = OpLabel
        %early = OpPhi %uint %u1 %entry %square %a
        %sum = OpIAdd %uint %early %y
        %leaves = OpULessThan %bool %sum %u3
        OpBranchConditional %leaves %end %c
        %c = OpLabel
        %late = OpPhi %uint %u2 %entry %sum %b
        OpStore %out %late
        OpBranch %end";
    for targets in ["%a 1 %b 2 %c", "%b 0 %a 3 %a 2 %c", "%c 0 %a 1 %b 2 %b", "%b 0 %a 1 %b 2 %c"] {
        assert_eq!(targets_in(&portable(&switch(targets, row))).len(), 1, "{targets}");
        assert!(!after("-O", &switch(targets, row)).contains("OpSwitch"), "{targets}");
    }
    assert_eq!(targets_in(&portable(&switch("%end 0 %a 1 %b 2 %c", row))).len(), 2);
}

#[test]
fn a_case_that_is_a_loop_header_may_fall_and_be_fallen_into() {
    let looping = |name: &str, next: &str| {
        format!(
            "%{name} = OpLabel
            %{name}_old = OpLoad %uint %out
            %{name}_new = OpIAdd %uint %{name}_old %u1
            OpStore %out %{name}_new
            %{name}_bit = OpBitwiseAnd %uint %{name}_new %u1
            %{name}_again = OpIEqual %bool %{name}_bit %u1
            OpLoopMerge %{name}_done %{name} None
            OpBranchConditional %{name}_again %{name} %{name}_done
            %{name}_done = OpLabel
            OpBranch {next}
            "
        )
    };
    let falling = looping("a", "%b") + &looping("b", "%c") + &looping("c", "%end");
    assert_eq!(targets_in(&portable(&switch("%end 0 %a 1 %b 2 %c", &falling))).len(), 2);
    let breaking = looping("a", "%end") + &looping("b", "%end");
    assert_eq!(targets_in(&portable(&switch("%end 0 %a 1 %b", &breaking))), BTreeSet::from(["%a", "%b", "%end"]));
}

#[test]
fn the_literals_of_the_default_come_last() {
    let cases = "%a = OpLabel\nOpStore %out %y\nOpBranch %end\n%b = OpLabel\nOpBranch %end";
    let text = portable(&switch("%a 0 %a 1 %b", cases));
    assert!(text.contains("OpSwitch %selector %a 1 %b 0 %a"), "{text}");
}

#[test]
fn each_case_but_the_default_ends_in_a_jump() {
    let bare_break = "%a = OpLabel
        %leaves = OpULessThan %bool %y %u3
        OpBranchConditional %leaves %end %rest
        %rest = OpLabel
        OpStore %out %y
        OpBranch %end";
    assert!(portable(&switch("%end 0 %a 1 %a", bare_break)).contains("OpSelectionMerge %rest"));
    assert!(portable(&switch("%end 0 %a", bare_break)).contains("OpSelectionMerge %rest"));
    assert!(!portable(&switch("%a 0 %end", bare_break)).contains("OpSelectionMerge %rest"));

    let both_arms_leave = "%a = OpLabel
        %leaves = OpULessThan %bool %y %u3
        OpSelectionMerge %never None
        OpBranchConditional %leaves %end %rest
        %rest = OpLabel
        OpStore %out %y
        OpReturn
        %never = OpLabel
        OpUnreachable";
    assert!(!portable(&switch("%end 0 %a", both_arms_leave)).contains("OpUnreachable"));
    assert!(portable(&switch("%a 0 %end", both_arms_leave)).contains("OpUnreachable"));
}

#[test]
fn a_case_ends_in_a_jump_after_a_loop_of_one_block_too() {
    let case = "%a = OpLabel
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %uint %u0 %a %next %loop
        %next = OpIAdd %uint %i %u1
        %goes_on = OpULessThan %bool %next %u3
        OpLoopMerge %after %loop None
        OpBranchConditional %goes_on %loop %after
        %after = OpLabel
        %leaves = OpULessThan %bool %y %next
        OpBranchConditional %leaves %end %rest
        %rest = OpLabel
        OpStore %out %y
        OpBranch %end";
    assert!(portable(&switch("%end 0 %a", case)).contains("OpSelectionMerge %rest"));
}

#[test]
fn an_unreachable_switch_whose_case_runs_in_a_circle_is_no_trap() {
    let text = portable(
        "OpStore %out %y
        OpReturn
        %dead = OpLabel
        OpSelectionMerge %end None
        OpSwitch %x %end 0 %case 1 %case
        %case = OpLabel
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %back %loop None
        OpBranch %loop
        %back = OpLabel
        OpBranch %loop
        %end = OpLabel",
    );
    assert!(text.contains("OpBranch %loop"), "{text}");
}

#[test]
fn a_struct_that_a_loop_makes_gets_to_the_step_through_a_variable() {
    let first = "%Pair = OpTypeStruct %uint %uint\n%first = OpCompositeConstruct %Pair %x %y";
    let phi = "%old = OpPhi %Pair %first %entry %new %step";
    let making = "%half = OpCompositeExtract %uint %old 1
        OpStore %out %half
        %new = OpCompositeConstruct %Pair %half %i";
    for looping in [counted(phi, making, ""), counted(&format!("{phi}\n{making}"), "", "")] {
        let text = portable(&format!("{first}\n{looping}"));
        let (_, step) = text.split_once("%step = OpLabel").unwrap();
        assert!(step.contains("OpLoad %Pair") && !step.contains("OpCompositeConstruct"), "{text}");
    }
}

#[test]
fn a_struct_that_a_header_makes_is_made_again_in_the_body() {
    let making = "%Pair = OpTypeStruct %uint %uint\n%pair = OpCompositeConstruct %Pair %x %i";
    let text = portable(&counted(making, "%half = OpCompositeExtract %uint %pair 1\nOpStore %out %half", ""));
    assert!(text.find("OpCompositeConstruct %Pair") > text.find("%body = OpLabel"), "{text}");
}

#[test]
fn a_struct_that_a_continue_target_makes_gets_to_other_blocks_through_a_variable() {
    let step = "%Pair = OpTypeStruct %uint %uint
        %pair = OpCompositeConstruct %Pair %x %i
        OpBranch %latch
        %latch = OpLabel
        %half = OpCompositeExtract %uint %pair 1
        OpStore %out %half";
    let text = portable(&counted("", "", step).replace("%next %step", "%next %latch"));
    assert!(text.split_once("%latch = OpLabel").unwrap().1.contains("OpLoad %Pair"), "{text}");
}

#[test]
fn a_loop_whose_step_makes_a_struct_gets_a_copy_of_its_condition() {
    let step = "%Pair = OpTypeStruct %uint %uint
        %pair = OpCompositeConstruct %Pair %i %i
        %half = OpCompositeExtract %uint %pair 1
        OpStore %out %half";
    assert_eq!(copied(&counted("", "", step)), ["goes_on"]);
}

#[test]
fn a_loop_whose_step_has_an_atomic_gets_a_copy_of_its_condition() {
    let step = "%old = OpAtomicIAdd %uint %out %u1 %u0 %i";
    assert_eq!(copied(&counted("", "", step)), ["goes_on"]);
    assert!(copied(&counted("", step, "")).is_empty());
}

#[test]
fn the_result_of_an_atomic_leaves_its_loop_through_a_variable() {
    let looping = counted("%old = OpAtomicIAdd %uint %x_in %u1 %u0 %i", "", "");
    let text = portable(&format!("{looping}\nOpStore %out %old"));
    assert!(text.contains("OpVariable %local_uint Function") && !text.contains("OpStore %out %old"), "{text}");
}

#[test]
fn an_array_that_a_call_returns_leaves_its_loop_through_a_variable() {
    let rest = "%element = OpCompositeExtract %uint %list 1
        OpStore %out %element
        %List = OpTypeArray %uint %u2
        %Making = OpTypeFunction %List %uint
        %make = OpFunction %List None %Making
        %word = OpFunctionParameter %uint
        %start = OpLabel
        %first = OpAccessChain %buffer_uint %xs %u0 %u0
        %count = OpAtomicIAdd %uint %first %u1 %u0 %u0
        %made = OpCompositeConstruct %List %word %word
        OpReturnValue %made
        OpFunctionEnd";
    let text = portable(&format!("{}\n{rest}", counted("%list = OpFunctionCall %List %make %i", "", "")));
    assert!(text.contains("OpLoad %List") && !text.contains("OpCompositeExtract %uint %list"), "{text}");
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

#[test]
fn a_loop_keeps_its_own_merge_block_before_the_next_loop() {
    let first = counted("", "OpStore %out %i", "");
    let second = "OpBranch %again
        %again = OpLabel
        %left = OpLoad %uint %x_in
        %is_done = OpULessThan %bool %left %u2
        OpLoopMerge %done %shrink None
        OpBranchConditional %is_done %done %shrink
        %shrink = OpLabel
        %half = OpShiftRightLogical %uint %left %u1
        OpStore %x_in %half
        OpBranch %again
        %done = OpLabel";
    let text = after("-Os", &format!("{first}\n{second}"));
    assert!(text.contains("OpLoopMerge %end"), "{text}");
}
