//! Loads, stores and the lifetime of variables.

use super::*;

const LOAD_AGAIN: &str = "%again = OpLoad %uint %x_in\n%r = OpIMul %uint %x %again\nOpStore %out %r";

/// The loads besides that of the invocation's index.
fn loads(seen: &Seen) -> usize {
    seen.count(Op::Load) - 1
}

#[test]
fn volatile_beats_read_only() {
    optimized(&compute(&format!("OpDecorate %xs NonWritable\n{LOAD_AGAIN}")), |it| loads(it) == 1);
    optimized(&compute(&format!("OpDecorate %xs NonWritable\nOpDecorate %xs Volatile\n{LOAD_AGAIN}")), |it| {
        loads(it) == 2
    });
    optimized(&compute(&format!("OpMemberDecorate %uint_block 0 Volatile\n{LOAD_AGAIN}")), |it| loads(it) == 3);
    optimized(&compute("%unused = OpLoad %uint %x_in Volatile"), |it| loads(it) == 1);
}

#[test]
fn nothing_is_forwarded_across_a_barrier_or_an_atomic() {
    let barrier = "%buffers = OpConstant %uint 0x48\nOpControlBarrier %u2 %u1 %buffers";
    for between in [barrier, "%old = OpAtomicIAdd %uint %y_in %u1 %u0 %u1"] {
        optimized(&compute(&format!("{between}\n{LOAD_AGAIN}")), |it| loads(it) == 2);
        let stores = format!("OpStore %out %x\n{between}\nOpStore %out %y");
        optimized(&compute(&stores), |it| it.count(Op::Store) == 2);
    }
}

#[test]
fn buffers_may_overlap() {
    let lines = format!("OpDecorate %xs Aliased\nOpDecorate %ys Aliased\nOpStore %y_in %u3\n{LOAD_AGAIN}");
    optimized(&compute(&lines), |it| loads(it) == 2);
}

#[test]
fn a_copied_array_is_a_snapshot() {
    let lines = "%Row = OpTypeArray %uint %u4\n%shared_row = OpTypePointer Workgroup %Row\n%local_row = OpTypePointer Function %Row
        %shared_uint = OpTypePointer Workgroup %uint\n%row = OpVariable %shared_row Workgroup\n%copy = OpVariable %local_row Function
        %own = OpAccessChain %shared_uint %row %id\nOpStore %own %x\n%whole = OpLoad %Row %row\nOpStore %copy %whole\nOpStore %own %y
        %slot = OpAccessChain %local_uint %copy %id\n%r = OpLoad %uint %slot\nOpStore %out %r";
    optimized(&compute(lines), |it| it.says("Function\n"));
}

#[test]
fn modf_writes_through_its_pointer() {
    let lines =
        "%local_float = OpTypePointer Function %float\n%whole = OpVariable %local_float Function\nOpStore %whole %f0
        %unused = OpExtInst %float %glsl Modf %f %whole\n%r = OpLoad %float %whole\nOpStore %fout %r";
    optimized(&compute(lines), |it| it.says("Modf"));
}

#[test]
fn the_clock_differs_each_time() {
    let lines = "OpCapability ShaderClockKHR\nOpExtension \"SPV_KHR_shader_clock\"
        %start = OpReadClockKHR %v2uint %u3\n%stop = OpReadClockKHR %v2uint %u3\n%span = OpISub %v2uint %stop %start
        %r = OpCompositeExtract %uint %span 0\nOpStore %out %r";
    optimized(&compute(lines), |it| it.count(Op::ReadClockKHR) == 2);
}

/// Calls a function that increments `%count` on each of `x` trips, and stores the last result.
fn counter(global: &str, local: &str) -> String {
    let calls = counted("%n", "None", "", "%r = OpFunctionCall %uint %bump\nOpStore %out %r");
    compute(&format!(
        "%getter = OpTypeFunction %uint\n{global}\n%n = OpBitwiseAnd %uint %x %u3\n{calls}
        %bump = OpFunction %uint None %getter\n%start = OpLabel\n{local}
        %old = OpLoad %uint %count\n%new = OpIMul %uint %old %u3\nOpStore %count %new\nOpReturnValue %new\nOpFunctionEnd"
    ))
}

#[test]
fn an_inlined_initializer_runs_at_every_call() {
    optimized(&counter("", "%count = OpVariable %local_uint Function %u1"), |it| !it.has(Op::IMul));
}

#[test]
fn a_private_variable_keeps_its_value_between_calls() {
    let global = "%private_uint = OpTypePointer Private %uint\n%count = OpVariable %private_uint Private %u1";
    optimized(&counter(global, ""), |it| it.has(Op::IMul));
}

#[test]
fn small_types_that_may_only_be_stored_get_no_constants_or_selects() {
    let lines = "OpCapability StorageBuffer16BitAccess\nOpDecorate %Short Block\nOpMemberDecorate %Short 0 Offset 0
        OpDecorate %short DescriptorSet 1\nOpDecorate %short Binding 0
        %ushort = OpTypeInt 16 0\n%Short = OpTypeStruct %ushort\n%Short_pointer = OpTypePointer StorageBuffer %Short
        %buffer_ushort = OpTypePointer StorageBuffer %ushort\n%short = OpVariable %Short_pointer StorageBuffer
        %narrow = OpUConvert %ushort %u3\n%slot = OpAccessChain %buffer_ushort %short %u0\nOpStore %slot %narrow Aligned 2";
    optimized(&compute(lines), |it| it.has(Op::UConvert) && it.says("Aligned 2") && !it.says("Int16"));
}

#[test]
fn a_loop_that_waits_for_another_invocation_stays() {
    let wait = |pointer: &str| {
        format!(
            "OpBranch %head\n%head = OpLabel\n%flag = OpLoad %uint {pointer}\n%waits = OpIEqual %bool %flag %u3
            OpLoopMerge %done %head None\nOpBranchConditional %waits %head %done\n%done = OpLabel\nOpStore %out %y"
        )
    };
    let shared = "%shared_uint = OpTypePointer Workgroup %uint\n%ready = OpVariable %shared_uint Workgroup";
    let has_loop =
        |lines: &str| Seen(Optimizer::new().optimize().run(&*compute(lines)).unwrap().module).has(Op::LoopMerge);
    assert!(has_loop(&format!("OpDecorate %xs Coherent\n{}", wait("%x_in"))));
    assert!(has_loop(&format!("{shared}\n{}", wait("%ready"))));
    assert!(!has_loop(&wait("%x_in")));
}

#[test]
fn a_copy_is_indexed_in_place_only_where_any_index_is_allowed() {
    for (class, stays) in [("PushConstant", true), ("Uniform", false)] {
        let binding = if stays { "" } else { "OpDecorate %p DescriptorSet 1\nOpDecorate %p Binding 0" };
        let lines = format!(
            "{binding}\nOpDecorate %P Block\nOpMemberDecorate %P 0 Offset 0\nOpDecorate %Row ArrayStride 16
            %Row = OpTypeArray %uint %u4\n%P = OpTypeStruct %Row\n%P_in = OpTypePointer {class} %P\n%Row_in = OpTypePointer {class} %Row
            %local_row = OpTypePointer Function %Row\n%p = OpVariable %P_in {class}\n%copy = OpVariable %local_row Function
            %row = OpAccessChain %Row_in %p %u0\n%whole = OpLoad %Row %row\nOpStore %copy %whole
            %slot = OpAccessChain %local_uint %copy %id\n%r = OpLoad %uint %slot\nOpStore %out %r"
        );
        optimized(&compute(&lines), |it| it.says("Function\n") == stays);
    }
}

#[test]
fn a_load_survives_only_the_stores_that_cannot_hit_it() {
    optimized(&compute(&(counted("%y", "DontUnroll", "", "") + "OpStore %y_in %i\n" + LOAD_AGAIN)), |it| {
        loads(it) == 3
    });
    let idle = counted("%y", "DontUnroll", "", "") + "%again = OpLoad %uint %x_in\n%sum = OpIAdd %uint %again %i";
    optimized(&compute(&(idle + "\n%r = OpIMul %uint %x %sum\nOpStore %out %r")), |it| loads(it) == 2);
    let writing =
        counted("%y", "DontUnroll", "", "%again = OpLoad %uint %x_in\n%r = OpIAdd %uint %again %x\nOpStore %out %r");
    optimized(&compute(&writing), |it| loads(it) == 3);
}
