//! The values that get a copy, since SPIRV-Cross would compute them too late or too often.

use super::{ADDRESSES, copied, counted, portable};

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

#[test]
fn a_load_is_copied_before_a_loop_that_overwrites_it() {
    assert_eq!(copied(&counted("", "OpStore %out %x\nOpStore %x_in %i", "")), ["x"]);
    assert!(copied(&counted("", "OpStore %out %id", "")).is_empty());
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
