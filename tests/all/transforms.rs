//! What the rarer transforms compute, where a difference in the text would not show it.

use spv_opt::ir::Module;
use spv_opt::ir::grammar::Op;
use spv_opt::{Checking, Error, Optimizer, Pass, Verdict, VerifyOptions};
use spv_opt_testkit::fixture::compute;
use spv_opt_testkit::random::program;

fn job(flags: &str) -> Optimizer {
    Optimizer::new().flags(flags.split_whitespace()).unwrap().checking(Checking::Everything)
}

/// The first round takes small inputs, which keep an index from becoming negative.
fn compare(before: &Module, after: &Module) -> Verdict {
    let mut options = VerifyOptions::default();
    options.rounds = 1;
    spv_opt_interp::compare(before, after, &options)
}

fn refusal(flags: &str, source: &str) -> String {
    match job(flags).run(source) {
        Err(error @ Error::Refused { .. }) => error.to_string(),
        other => panic!("{flags} does not refuse: {:?}", other.map(|output| output.module.disassemble())),
    }
}

/// The interpreter's runtime arrays have no end, so their lengths have to say so.
fn endless_arrays() -> Pass {
    Pass::new("endless-arrays", |editor, _| {
        for length in editor.insts_where(|op| op == Op::ArrayLength) {
            let endless = editor.u32_constant(u32::MAX);
            editor.replace(length, endless);
        }
        Ok(())
    })
}

#[test]
fn clamping_keeps_what_is_in_bounds() {
    let mut compared = 0;
    for seed in 0..8 {
        let before = Optimizer::new().pass(endless_arrays()).run(&program(seed)).unwrap().module;
        let after = match job("--graphics-robust-access").pass(endless_arrays()).run(&before) {
            // Some programs have variable pointers.
            Err(Error::Refused { .. }) => continue,
            result => result.unwrap().module,
        };
        let verdict = compare(&before, &after);
        assert!(!matches!(verdict, Verdict::Different(_)), "seed {seed}: {verdict:?}");
        compared += u32::from(matches!(verdict, Verdict::Same(_)));
    }
    assert!(compared > 4);
}

#[test]
fn what_cannot_be_clamped_is_refused() {
    let untyped = "OpCapability UntypedPointersKHR
        OpExtension \"SPV_KHR_untyped_pointers\"
        %untyped = OpTypeUntypedPointerKHR StorageBuffer";
    let descriptors = "OpCapability RuntimeDescriptorArray
        OpExtension \"SPV_EXT_descriptor_indexing\"
        OpDecorate %all DescriptorSet 1
        OpDecorate %all Binding 0
        %blocks = OpTypeRuntimeArray %uint_block
        %to_blocks = OpTypePointer StorageBuffer %blocks
        %all = OpVariable %to_blocks StorageBuffer
        %p = OpAccessChain %uint_buffer %all %u0";
    let open_array = "%length = OpSpecConstant %uint 4
        %array = OpTypeArray %uint %length
        %value = OpUndef %array
        %third = OpCompositeExtract %uint %value 2";
    for (lines, reason) in [
        ("OpCapability VariablePointers".into(), "variable pointer"),
        (descriptors.into(), "has a length to ask for"),
        (open_array.into(), "literal index"),
        (format!("{untyped}\n%p = OpUntypedAccessChainKHR %untyped %uint_block %x_in %u0 %x"), "another type"),
        (format!("{untyped}\nOpCopyMemorySized %out %x_in %x"), "may reach beyond"),
    ] {
        let error = refusal("--graphics-robust-access", &compute(&lines));
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn the_random_programs_keep_their_behaviour() {
    for seed in 0..6 {
        let output =
            job("--workaround-1209 --relax-float-ops --convert-to-untyped --verify-rounds=4").run(&program(seed));
        assert!(output.is_ok(), "seed {seed}: {}", output.unwrap_err());
    }
}

#[test]
fn the_random_programs_stay_valid_in_halves() {
    let in_halves =
        |seed| job("--ssa-rewrite --relax-float-ops --convert-relaxed-to-half").run(&program(seed)).unwrap();
    assert!((0..6).map(in_halves).filter(|output| output.module.disassemble().contains("OpTypeFloat 16")).count() > 3);
}

#[test]
fn amd_ballots_move_the_same_values_as_shuffles() {
    let shader = |line: &str| {
        compute(&format!(
            "OpCapability GroupNonUniformShuffle
            OpExtension \"SPV_AMD_shader_ballot\"
            %amd = OpExtInstImport \"SPV_AMD_shader_ballot\"
            %v3uint = OpTypeVector %uint 3
            %v4uint = OpTypeVector %uint 4
            %u31 = OpConstant %uint 31
            %reversed = OpConstantComposite %v4uint %u3 %u2 %u1 %u0
            %flip_two = OpConstantComposite %v3uint %u31 %u0 %u2
            %only_one = OpConstantComposite %v3uint %u0 %u1 %u0
            %flip_four = OpConstantComposite %v3uint %u31 %u0 %u4
            %is_third = OpIEqual %bool %id %u2
            %result = {line}
            OpStore %out %result"
        ))
    };
    for (amd, portable) in [
        ("SwizzleInvocationsAMD %x %reversed", "OpGroupNonUniformShuffleXor %uint %u3 %x %u3"),
        ("SwizzleInvocationsMaskedAMD %x %flip_two", "OpGroupNonUniformShuffleXor %uint %u3 %x %u2"),
        ("SwizzleInvocationsMaskedAMD %x %only_one", "OpGroupNonUniformShuffle %uint %u3 %x %u1"),
        // There are only four invocations.
        ("SwizzleInvocationsMaskedAMD %x %flip_four", "OpCopyObject %uint %u0"),
        ("WriteInvocationAMD %x %u4 %u2", "OpSelect %uint %is_third %u4 %x"),
        ("MbcntAMD %u31", "OpCopyObject %uint %id"),
    ] {
        let expected = Optimizer::new().read(&shader(portable)).unwrap();
        let found = job("--amd-ext-to-khr").run(&shader(&format!("OpExtInst %uint %amd {amd}"))).unwrap().module;
        let verdict = compare(&expected, &found);
        assert!(matches!(verdict, Verdict::Same(_)), "{amd}: {verdict:?}");
    }
}

#[test]
fn amd_cube_instructions_follow_the_table_of_faces() {
    let stored = |[x, y, z]: [i32; 3], lines: &str| {
        let source = compute(&format!(
            "OpExtension \"SPV_AMD_gcn_shader\"
            %amd = OpExtInstImport \"SPV_AMD_gcn_shader\"
            %v2float = OpTypeVector %float 2
            %v3float = OpTypeVector %float 3
            %dx = OpConstant %float {x}
            %dy = OpConstant %float {y}
            %dz = OpConstant %float {z}
            %direction = OpConstantComposite %v3float %dx %dy %dz
            {lines}
            OpStore %fout %result"
        ));
        let module = job("--amd-ext-to-khr -O").run(&source).unwrap().module;
        let store = module.insts_where(|op| op == Op::Store)[0];
        f32::from_bits(module.constant_bits(module.id_at(store, 1).unwrap()).unwrap() as u32)
    };
    let lane = |lane| {
        format!(
            "%st = OpExtInst %v2float %amd CubeFaceCoordAMD %direction\n%result = OpCompositeExtract %float %st {lane}"
        )
    };
    for (direction, face, s, t) in [
        ([4, 1, 2], 0.0, 0.25, 0.375),
        ([-4, 1, 2], 1.0, 0.75, 0.375),
        ([1, 4, 2], 2.0, 0.625, 0.75),
        ([1, -4, 2], 3.0, 0.625, 0.25),
        ([1, 2, 4], 4.0, 0.625, 0.25),
        ([1, 2, -4], 5.0, 0.375, 0.25),
        ([4, 4, 4], 4.0, 1.0, 0.0),
    ] {
        assert_eq!(stored(direction, "%result = OpExtInst %float %amd CubeFaceIndexAMD %direction"), face);
        assert_eq!([0, 1].map(|index| stored(direction, &lane(index))), [s, t], "{direction:?}");
    }
}

/// A struct of a float, an array of two with this stride, a float, a `mat2` with this stride and a `v2uint`.
fn with_struct(stride: u32, length: &str) -> String {
    let offsets = (0..5).map(|member| format!("OpMemberDecorate %Data {member} Offset {}\n", 256 * member));
    compute(&format!(
        "OpName %Data \"ns::Data\"
        OpDecorate %pair ArrayStride {stride}
        OpMemberDecorate %Data 3 ColMajor
        OpMemberDecorate %Data 3 MatrixStride {stride}
        {}%open = OpSpecConstant %uint 2
        %v2float = OpTypeVector %float 2
        %mat2 = OpTypeMatrix %v2float 2
        %pair = OpTypeArray %float {length}
        %Data = OpTypeStruct %float %pair %float %mat2 %v2uint",
        offsets.collect::<String>()
    ))
}

#[test]
fn each_packing_gives_its_offsets() {
    for (rule, stride, expected) in [
        ("std140", 16, [0, 16, 48, 64, 96]),
        ("hlslCbuffer", 16, [0, 16, 36, 48, 80]),
        ("std430", 8, [0, 4, 16, 24, 40]),
        ("scalarEnhancedLayout", 8, [0, 4, 16, 20, 36]),
    ] {
        let output = job(&format!("--struct-packing=ns::Data:{rule}")).run(&with_struct(stride, "%u2")).unwrap();
        let text = output.module.disassemble();
        let lines = text.lines().filter(|line| line.contains("Data") && line.contains("Offset"));
        let offsets: Vec<u32> = lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
        assert_eq!(offsets, expected, "{rule}");
    }
}

#[test]
fn a_struct_that_cannot_be_packed_is_refused() {
    assert!(refusal("--struct-packing=Other:std140", &with_struct(16, "%u2")).contains("no struct"));
    assert!(refusal("--struct-packing=ns::Data:std140", &with_struct(8, "%u2")).contains("inside member 1"));
    assert!(refusal("--struct-packing=ns::Data:std140", &with_struct(16, "%open")).contains("specialization"));
}

#[test]
fn a_malformed_argument_is_named() {
    for (flag, problem) in [
        ("--struct-packing=Data", "a name and a rule"),
        ("--struct-packing=:scalar", "a name and a rule"),
        ("--struct-packing=Data:tight", "found `tight`"),
        ("--convert-to-sampled-image= ", "needs a descriptor set"),
        ("--convert-to-sampled-image=0:1 2", "found `2`"),
        ("--convert-to-sampled-image=0:x", "found `x`"),
    ] {
        let error = Optimizer::new().flags([flag]).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
