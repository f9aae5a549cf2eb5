//! Paths, accesses and aliasing.

use spv_opt_ir::analysis::pointers::{AccessKind, Alias, PointerPath, accesses, alias, root_of};

use super::*;

const SHADER: &str = "
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpDecorate %Block Block
    %void = OpTypeVoid
    %uint = OpTypeInt 32 0
    %u0 = OpConstant %uint 0
    %u1 = OpConstant %uint 1
    %u2 = OpConstant %uint 2
    %Row = OpTypeArray %uint %u2
    %Block = OpTypeStruct %Row %uint
    %Blocks = OpTypeArray %Block %u2
    %to_blocks = OpTypePointer StorageBuffer %Blocks
    %to_block = OpTypePointer StorageBuffer %Block
    %to_row = OpTypePointer StorageBuffer %Row
    %to_word = OpTypePointer StorageBuffer %uint
    %to_local = OpTypePointer Function %uint
    %buffer = OpVariable %to_block StorageBuffer
    %other = OpVariable %to_block StorageBuffer
    %buffers = OpVariable %to_blocks StorageBuffer
    %signature = OpTypeFunction %void %uint %to_local
    %main = OpFunction %void None %signature
    %i = OpFunctionParameter %uint
    %parameter = OpFunctionParameter %to_local
    %entry = OpLabel
    %a = OpVariable %to_local Function
    %b = OpVariable %to_local Function
    %row = OpAccessChain %to_row %buffer %u0
    %first = OpAccessChain %to_word %row %u0
    %second = OpAccessChain %to_word %buffer %u0 %u1
    %any = OpAccessChain %to_word %row %i
    %past = OpAccessChain %to_word %row %u2
    %tail = OpAccessChain %to_word %buffer %u1
    %stepped = OpPtrAccessChain %to_word %first %i
    %other_tail = OpAccessChain %to_word %other %u1
    %of_one = OpAccessChain %to_word %buffers %u0 %u1
    %of_two = OpAccessChain %to_word %buffers %u1 %u0 %u0
    %value = OpLoad %uint %first
    OpStore %any %value
    %old = OpAtomicIIncrement %uint %stepped %u1 %u0
    OpReturn
    OpFunctionEnd";

#[test]
fn a_path_joins_chains_and_stops_at_pointer_arithmetic() {
    let module = assemble(SHADER);
    let path = |name| PointerPath::of(&module, named(&module, name));
    assert_eq!(path("first").root, named(&module, "buffer"));
    assert_eq!(path("first").constant_indices(&module).unwrap()[..], [0, 0]);
    assert_eq!(path("any").constant_indices(&module), None);
    assert_eq!(path("past").constant_indices(&module), None);
    assert_eq!(path("stepped").root, named(&module, "stepped"));
    assert_eq!(root_of(&module, named(&module, "stepped")), named(&module, "buffer"));
}

#[test]
fn accesses_reach_through_every_derivation() {
    let module = assemble(SHADER);
    let count = |kind| accesses(&module, named(&module, "buffer")).filter(|access| access.kind == kind).count();
    assert_eq!([AccessKind::Derive, AccessKind::Load, AccessKind::Store, AccessKind::Other].map(count), [7, 1, 1, 1]);
}

#[test]
fn pointers_are_apart_only_where_that_is_certain() {
    let apart = ["a b", "a first", "first second", "any tail", "row tail"];
    let unsure =
        ["a parameter", "first any", "row first", "past tail", "stepped tail", "first other_tail", "of_one of_two"];
    let of = |module: &Module, pair: &str| {
        let (a, b) = pair.split_once(' ').unwrap();
        let answer = alias(module, named(module, a), named(module, b));
        assert_eq!(answer, alias(module, named(module, b), named(module, a)), "{pair}");
        answer
    };
    let module = assemble(SHADER);
    apart.iter().for_each(|pair| assert_eq!(of(&module, pair), Alias::No, "{pair}"));
    unsure.iter().for_each(|pair| assert_eq!(of(&module, pair), Alias::May, "{pair}"));
    assert_eq!(of(&module, "any any"), Alias::Must);

    let with_addresses = assemble(&format!("OpCapability Addresses{SHADER}"));
    assert_eq!(of(&with_addresses, "any tail"), Alias::May);
    assert_eq!(of(&with_addresses, "first second"), Alias::No);
}
