//! Constants, types, the interface, capabilities and debug information.

use spv_opt::Limits;
use spv_opt::ir::grammar::Version;

use super::*;

#[test]
fn specialization_constants_are_unknown() {
    let lines =
        "OpDecorate %a SpecId 0\nOpDecorate %b SpecId 1\n%a = OpSpecConstant %uint 1\n%b = OpSpecConstant %uint 1
        %c = OpISub %uint %a %b\n%r = OpIMul %uint %x %c\nOpStore %out %r";
    optimized(&compute(lines), |it| it.count(Op::SpecConstant) == 2 && it.has(Op::IMul));
}

#[test]
fn roots_without_uses_stay() {
    let size = "OpDecorate %size BuiltIn WorkgroupSize\n%v3uint = OpTypeVector %uint 3\n%size = OpConstantComposite %v3uint %u2 %u1 %u1";
    optimized(&compute(size), |it| it.says("WorkgroupSize"));
    let per_sample = "OpCapability SampleRateShading\nOpDecorate %f_in Sample\nOpStore %fout %f1";
    optimized(&fragment(per_sample), |it| it.says(" Sample\n") && it.says("SampleRateShading"));
}

#[test]
fn from_1_4_the_interface_lists_what_is_left() {
    let source = compute("OpStore %out %x").replace("Version: 1.3", "Version: 1.4");
    let source = source.replace("\"main\" %index", "\"main\" %index %xs %ys %fs %gs %outs %fouts");
    optimized(&source, |it| it.0.entry_points().all(|(_, entry)| entry.interface.len() == 3));
}

#[test]
fn look_alike_types_and_unused_members_stay() {
    let block = |name: &str, offset: u32, binding: u32| {
        format!(
            "OpDecorate %{name}_block Block\nOpMemberDecorate %{name}_block 0 Offset 0\nOpMemberDecorate %{name}_block 1 Offset {offset}
            OpDecorate %{name} DescriptorSet 1\nOpDecorate %{name} Binding {binding}\n%{name}_block = OpTypeStruct %uint %uint
            %{name}_pointer = OpTypePointer StorageBuffer %{name}_block\n%{name} = OpVariable %{name}_pointer StorageBuffer
            %{name}_slot = OpAccessChain %buffer_uint %{name} %u1\nOpStore %{name}_slot %u3\n"
        )
    };
    optimized(&compute(&(block("near", 4, 0) + &block("far", 16, 1))), |it| it.count(Op::MemberDecorate) == 4);
}

#[test]
fn a_decoration_in_a_group_counts() {
    let lines = "OpDecorate %group Volatile\n%group = OpDecorationGroup\nOpGroupDecorate %group %xs";
    optimized(&compute(lines), |it| it.count(Op::Load) == 2);
}

#[test]
fn capabilities_that_the_grammar_does_not_list_stay() {
    let lines = "OpCapability Int64\nOpCapability Float64\n%ulong = OpTypeInt 64 0
        %wide = OpUConvert %ulong %x\n%square = OpIMul %ulong %wide %wide\n%r = OpConvertUToF %float %square\nOpStore %fout %r";
    optimized(&compute(lines), |it| it.says("Int64") && !it.says("Float64"));
}

#[test]
fn an_implied_capability_is_declared_when_its_source_goes() {
    let lines = "OpCapability GroupNonUniformBallot\n%first = OpGroupNonUniformElect %bool %u3
        %r = OpSelect %uint %first %x %y\nOpStore %out %r";
    optimized(&compute(lines), |it| it.says("OpCapability GroupNonUniform\n") && !it.says("Ballot"));
}

#[test]
fn an_extension_goes_by_the_module_s_own_version() {
    let source = compute("OpExtension \"SPV_KHR_storage_buffer_storage_class\"\nOpStore %out %x");
    let job = Optimizer::new().target(spv_opt::Target::Vulkan1_3).optimize();
    let extensions = |source: &str| Seen(job.run(source).unwrap().module).count(Op::Extension);
    assert_eq!((extensions(&source.replace("Version: 1.3", "Version: 1.0")), extensions(&source)), (1, 0));
}

#[test]
fn before_1_4_a_select_of_vectors_takes_a_vector_of_conditions() {
    let lines = "%v = OpCompositeConstruct %v4float %f %g %f %g\n".to_owned()
        + &if_else("%w = OpFNegate %v4float %v", "")
        + "%either = OpPhi %v4float %w %then %v %else\n%r = OpDot %float %either %v\nOpStore %fout %r";
    optimized(&compute(&lines), |it| it.has(Op::Select) && it.0.version() == Version::V1_3);
}

#[test]
fn an_unknown_opcode_stops_every_pass_with_a_word() {
    let mut words = Optimizer::new().run(&compute("OpNop")).unwrap().words();
    let nop = words.iter().rposition(|&word| word == 1 << 16).unwrap();
    words[nop] |= 0xfff0;
    let output = Optimizer::new().optimize_for_size().run(&words).unwrap();
    assert_eq!(output.words(), words);
    assert!(output.warnings.iter().any(|warning| warning.message.contains("no pass was run")));
}

#[test]
fn debug_information_does_not_change_the_code() {
    let (_, shape) = spv_opt_testkit::shapes::SHAPES.iter().find(|(name, _)| *name == "debug_values").unwrap();
    let opcodes = |flags: &[&str]| {
        let module = Optimizer::new().flags(flags).unwrap().run(&shape(5)).unwrap().module;
        module.functions().flat_map(|it| module.descendants(it)).map(|inst| module.op(inst)).collect::<Vec<_>>()
    };
    assert_eq!(opcodes(&["-O", "--strip-debug"]), opcodes(&["--strip-debug", "-O"]));
    optimized(&shape(5), |it| it.says("DebugValue") && it.says("DebugLine"));
}

#[test]
fn stripping_debug_information_keeps_printf() {
    let lines = "OpExtension \"SPV_KHR_non_semantic_info\"\n%print = OpExtInstImport \"NonSemantic.DebugPrintf\"
        %format = OpString \"x is %u\"\n%file = OpString \"a.comp\"\nOpLine %file 1 1\n%nothing = OpExtInst %void %print 1 %format %x";
    let seen = Seen(Optimizer::new().flags(["-Os", "--strip-debug"]).unwrap().run(&compute(lines)).unwrap().module);
    assert!(seen.says("x is %u") && seen.has(Op::ExtInst) && seen.count(Op::String) == 1);
}

#[test]
fn temporary_ids_do_not_count_against_the_bound() {
    let body = "%slot = OpAccessChain %buffer_uint %outs %u0 %i\nOpStore %slot %x";
    let module = Optimizer::new().read(&compute(&counted("%u4", "Unroll", "", body))).unwrap();
    let mut limits = Limits::default();
    limits.id_bound = module.id_bound();
    let output = Optimizer::new().limits(limits).optimize().run(&module).unwrap();
    assert!(output.module.id_bound() <= module.id_bound() && !Seen(output.module).has(Op::LoopMerge));
}

#[test]
fn output_is_the_same_on_every_thread() {
    let source = spv_opt_testkit::random::program(1);
    let run = || Optimizer::new().optimize().run(&source).unwrap().words();
    assert_eq!(std::thread::scope(|threads| threads.spawn(run).join().unwrap()), run());
}
