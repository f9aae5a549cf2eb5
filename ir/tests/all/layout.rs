use std::rc::Rc;

use spv_opt_ir::analysis::layout::{LayoutFault, LayoutRules, Layouts, MatrixOrder, Stated};
use spv_opt_ir::grammar::Decoration;
use spv_opt_ir::{Editor, Module, Type};

use crate::{PRELUDE, TYPES, assemble, named};

/// A module whose struct `%block` has these members, at these offsets. Its function has a pointer `%base` to one.
fn with_block(members: &[(&str, u32)], decorations: &str, body: &str) -> Module {
    let offset = |(index, (_, offset))| format!("OpMemberDecorate %block {index} Offset {offset}\n");
    let offsets: String = members.iter().copied().enumerate().map(offset).collect();
    let members: String = members.iter().map(|(ty, _)| format!(" %{ty}")).collect();
    assemble(&format!(
        "{PRELUDE} OpDecorate %floats ArrayStride 4 {offsets} {decorations} {TYPES}
        %float = OpTypeFloat 32
        %double = OpTypeFloat 64
        %vec3 = OpTypeVector %float 3
        %mat2x3 = OpTypeMatrix %vec3 2
        %floats = OpTypeArray %float %two
        %block = OpTypeStruct {members}
        %to_block = OpTypePointer PhysicalStorageBuffer %block
        %to_float = OpTypePointer PhysicalStorageBuffer %float
        %main = OpFunction %void None %fn
        %entry = OpLabel
        %base = OpUndef %to_block
        %any = OpUndef %uint
        {body}
        OpReturn
        OpFunctionEnd"
    ))
}

fn block(module: &Module) -> Type {
    Type(named(module, "block"))
}

fn size_and_alignment(module: &Module, rules: LayoutRules) -> Result<(u64, u64), LayoutFault> {
    let layout = Layouts::default().of(module, block(module), rules).map_err(|error| error.fault)?;
    Ok((layout.size, layout.alignment))
}

#[test]
fn each_set_of_rules_aligns_a_vector_in_its_own_way() {
    let module = with_block(&[("float", 0), ("vec3", 4)], "", "");
    assert_eq!(size_and_alignment(&module, LayoutRules::Scalar), Ok((16, 4)));
    assert_eq!(size_and_alignment(&module, LayoutRules::RelaxedStd430), Ok((16, 4)));
    assert_eq!(size_and_alignment(&module, LayoutRules::RelaxedStd140), Ok((16, 16)));
    let misaligned = LayoutFault::MisalignedMember { member: 1, offset: 4, alignment: 16 };
    assert_eq!(size_and_alignment(&module, LayoutRules::Std430), Err(misaligned));
}

#[test]
fn std140_rounds_up_the_stride_of_an_array() {
    let module = with_block(&[("floats", 0)], "", "");
    assert_eq!(size_and_alignment(&module, LayoutRules::Std430), Ok((8, 4)));
    let misaligned = LayoutFault::MisalignedArrayStride { stride: 4, alignment: 16 };
    assert_eq!(size_and_alignment(&module, LayoutRules::Std140), Err(misaligned));
}

#[test]
fn a_straddling_vector_is_named() {
    let module = with_block(&[("double", 0), ("vec3", 8)], "", "");
    let layouts = Layouts::default();
    let straddler = |rules| layouts.of(&module, block(&module), rules).unwrap().straddling_member();
    assert_eq!(straddler(LayoutRules::RelaxedStd430), Some((block(&module), 1)));
    assert_eq!(straddler(LayoutRules::Scalar), None);
    assert_eq!(layouts.largest_scalar(&module, block(&module)), 8);
}

#[test]
fn an_access_chain_steps_through_a_row_major_matrix() {
    let matrix = "OpMemberDecorate %block 1 RowMajor OpMemberDecorate %block 1 MatrixStride 8";
    let chains = "%fixed = OpAccessChain %to_float %base %one %one %two
        %any_row = OpAccessChain %to_float %base %one %one %any";
    let module = with_block(&[("float", 0), ("mat2x3", 16)], matrix, chains);
    let layouts = Layouts::default();
    let member = layouts.members(&module, block(&module))[1];
    assert_eq!((member.offset, member.matrix.order), (Stated::Bytes(16), Some(MatrixOrder::RowMajor)));
    assert_eq!(size_and_alignment(&module, LayoutRules::Std430), Ok((40, 8)));

    let offset = |name| layouts.chain_offset(&module, named(&module, name)).unwrap();
    assert_eq!((offset("fixed").constant, offset("fixed").dynamic_strides), (36, 0));
    assert_eq!((offset("any_row").constant, offset("any_row").dynamic_strides), (20, 8));
    assert_eq!(offset("any_row").alignment(), Some(4));
}

#[test]
fn layouts_outlive_an_edit_of_code_and_not_one_of_a_decoration() {
    let module = with_block(&[("floats", 0)], "", "");
    let floats = Type(named(&module, "floats"));
    let any = named(&module, "any");
    let mut editor = Editor::new(module);
    let before = editor.layouts();
    assert_eq!(before.array_stride(&editor, floats), Stated::Bytes(4));
    editor.erase(any);
    assert!(Rc::ptr_eq(&before, &editor.layouts()));

    assert!(before.of(&editor, floats, LayoutRules::Std430).is_ok());
    editor.erase(editor.decoration(floats, Decoration::ArrayStride).unwrap().inst);
    let error = editor.layouts().of(&editor, floats, LayoutRules::Std430).unwrap_err();
    assert_eq!((error.ty, error.fault), (floats, LayoutFault::MissingArrayStride));
}
