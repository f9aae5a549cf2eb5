//! Copies that are read at their source, and those that have to stay.

use super::*;

/// `%copy` is a local pair, and `%source` another. `%first` and `%second` are loaded
/// from `%source`, and `%pick` is 0 or 1.
const PAIRS: &str = "
    %Pair = OpTypeArray %uint %u2
    %local_Pair = OpTypePointer Function %Pair
    %blank = OpUndef %Pair
    %copy = OpVariable %local_Pair Function
    %source = OpVariable %local_Pair Function
    %pick = OpBitwiseAnd %uint %id %u1
    %filled = OpCompositeConstruct %Pair %x %y
    OpStore %source %filled
    %from0 = OpAccessChain %local_uint %source %u0
    %from1 = OpAccessChain %local_uint %source %u1
    %to0 = OpAccessChain %local_uint %copy %u0
    %to1 = OpAccessChain %local_uint %copy %u1
    %first = OpLoad %uint %from0
    %second = OpLoad %uint %from1";

fn copy_goes(filling: &str) -> bool {
    let read = "%picked = OpAccessChain %local_uint %copy %pick\n%value = OpLoad %uint %picked\nOpStore %out %value";
    let seen = after("--copy-propagate-arrays", &compute(&format!("{PAIRS}\n{filling}\n{read}")));
    !seen.says("%copy = ")
}

#[test]
fn a_copy_by_stores_by_inserts_or_by_a_construct_goes() {
    assert!(copy_goes("OpStore %to1 %second\nOpStore %to0 %first"));
    assert!(copy_goes("%both = OpCompositeConstruct %Pair %first %second\nOpStore %copy %both"));
    assert!(copy_goes(
        "%half = OpCompositeInsert %Pair %first %blank 0\n%both = OpCompositeInsert %Pair %second %half 1\nOpStore %copy %both"
    ));
}

#[test]
fn a_copy_that_is_shuffled_incomplete_or_not_always_made_stays() {
    assert!(!copy_goes("OpStore %to0 %second\nOpStore %to1 %first"));
    assert!(!copy_goes("OpStore %to0 %first"));
    assert!(!copy_goes("%half = OpCompositeInsert %Pair %first %blank 0\nOpStore %copy %half"));
    assert!(!copy_goes(&format!("OpStore %to0 %first\n{}", if_else("OpStore %to1 %second", ""))));
}

#[test]
fn a_copy_stays_if_its_source_changes() {
    let stores = "OpStore %to0 %first\nOpStore %to1 %second";
    assert!(!copy_goes(&format!("{stores}\nOpStore %from1 %u4")));
    assert!(!copy_goes(&format!("OpStore %from0 %u4\n{stores}")));
    assert!(!copy_goes(&format!("{stores}\n{}", if_else("OpStore %from0 %u4", ""))));
}

#[test]
fn a_copy_of_a_buffer_stays_across_a_barrier_or_a_store_to_another() {
    let stores = "%at0 = OpAccessChain %buffer_uint %xs %u0 %u0\n%at1 = OpAccessChain %buffer_uint %xs %u0 %u1
        %word0 = OpLoad %uint %at0\n%word1 = OpLoad %uint %at1\nOpStore %to0 %word0\nOpStore %to1 %word1";
    assert!(copy_goes(stores));
    assert!(!copy_goes(&format!("{stores}\nOpStore %y_in %u1")));
    assert!(!copy_goes(&format!("{stores}\nOpControlBarrier %u2 %u2 %u0")));
    assert!(!copy_goes(&format!("OpDecorate %xs Volatile\n{stores}")));
}

const COUNTER: &str = "%private_uint = OpTypePointer Private %uint\n%counter = OpVariable %private_uint Private %u0";

/// Whether `%counter` becomes local to a function that starts with `start`, counts, and is called by `calls`.
fn becomes_local(calls: &str, start: &str) -> bool {
    let count = "%old = OpLoad %uint %counter\n%new = OpIAdd %uint %old %u1\nOpStore %counter %new";
    let write = "%slot = OpAccessChain %buffer_uint %outs %u0 %u0\nOpStore %slot %new";
    let function = format!("%count = OpFunction %void None %action\n%start = OpLabel\n{start}\n{count}\n{write}");
    let source = compute(&format!("{COUNTER}\n{calls}\n{function}\nOpReturn\nOpFunctionEnd"));
    after("--private-to-local", &source).says("%counter = OpVariable %local_uint Function")
}

#[test]
fn a_private_variable_becomes_local_only_if_no_call_sees_what_another_left() {
    let once = "%call = OpFunctionCall %void %count";
    let twice = format!("{once}\n%again = OpFunctionCall %void %count");
    assert!(becomes_local(once, ""));
    assert!(becomes_local(&twice, "OpStore %counter %u2"));
    assert!(!becomes_local(&twice, ""));
    assert!(!becomes_local(&counted("%u3", "None", "", once), ""));
}

#[test]
fn stores_to_a_private_variable_go_unless_some_function_needs_them() {
    let count = format!("{COUNTER}\n%old = OpLoad %uint %counter\n%new = OpIAdd %uint %old %x\nOpStore %counter %new");
    let stores =
        |rest: &str| after("--eliminate-dead-code-aggressive", &compute(&format!("{count}\n{rest}"))).count(Op::Store);
    assert_eq!(stores(""), 0);
    assert_eq!(stores("%later = OpLoad %uint %counter\nOpStore %out %later"), 2);
    let reader = "%call = OpFunctionCall %uint %read\nOpStore %out %call\n%getter = OpTypeFunction %uint
        %read = OpFunction %uint None %getter\n%start = OpLabel\n%got = OpLoad %uint %counter\nOpReturnValue %got\nOpFunctionEnd";
    assert_eq!(stores(reader), 2);
}

#[test]
fn a_copy_of_memory_goes_unless_its_target_is_read() {
    let copies = |rest: &str| {
        let source = compute(&format!("{PAIRS}\nOpCopyMemory %copy %source\n{rest}"));
        after("--eliminate-dead-code-aggressive", &source).count(Op::CopyMemory)
    };
    assert_eq!(copies(""), 0);
    assert_eq!(copies("%value = OpLoad %uint %to1\nOpStore %out %value"), 1);
}

#[test]
fn an_element_joins_an_index_only_at_the_same_stride() {
    let joined = |stride: u32| {
        let step = "%next = OpPtrAccessChain %buffer_uint %x_in %u1\n%value = OpLoad %uint %next\nOpStore %out %value";
        let declarations = format!("OpCapability VariablePointers\nOpDecorate %buffer_uint ArrayStride {stride}");
        !after("--combine-access-chains", &compute(&format!("{declarations}\n{step}"))).has(Op::PtrAccessChain)
    };
    assert!(joined(4));
    assert!(!joined(8));
}
