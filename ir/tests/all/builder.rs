use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{DebugDeclare, DebugValue, MemoryOperands};
use spv_opt_ir::{Block, Editor, Func, Position, Type, operands};

use crate::{assemble, named, with_body};

#[test]
fn result_types_are_inferred_and_instructions_keep_their_order() {
    let mut editor = Editor::new(with_body("", "%a = OpIAdd %uint %one %two\nOpReturn"));
    let [a, one, uint, main] = ["a", "one", "uint", "main"].map(|name| named(&editor, name));
    let pair = editor.vector_type(Type(uint), 2);
    let variable = editor.add_local(Func(main), pair);

    let mut builder = editor.at(Position::After(a));
    let chain = builder.access_chain(variable, &[one]);
    let store = builder.store(chain, a);
    let whole = builder.load(variable);
    let wide = builder.shuffle(whole, whole, &[0, 1, 2]);
    let less = builder.compare(Op::ULessThan, wide, wide);
    let lane = builder.extract(less, &[2]);

    assert!(
        std::iter::successors(Some(chain), |&inst| editor.next(inst))
            .take(6)
            .eq([chain, store, whole, wide, less, lane])
    );
    assert_eq!(editor.pointee_of(chain), Some(Type(uint)));
    assert_eq!(editor.type_of(whole), Some(pair));
    assert_eq!(editor.type_of(less).map(|ty| editor.lanes(ty)), Some(3));
    assert_eq!(editor.type_of(lane), Some(Type(named(&editor, "bool"))));
}

#[test]
fn a_given_type_holds_for_one_instruction() {
    let mut editor = Editor::new(with_body("", "OpReturn"));
    let [one, entry] = ["one", "entry"].map(|name| named(&editor, name));
    let int = editor.int_type(32, true);
    let mut builder = editor.at(Position::Start(Block(entry)));
    let signed = builder.typed(int).binary(Op::IAdd, one, one);
    let unsigned = builder.binary(Op::IAdd, one, one);
    assert_eq!([editor.type_of(signed), editor.type_of(unsigned)], [Some(int), editor.type_of(one)]);
}

#[test]
fn a_float_constant_is_rounded_to_nearest() {
    let mut editor = Editor::new(with_body("", "OpReturn"));
    let half = editor.intern_type(Op::TypeFloat, operands![16]);
    let almost_one = editor.float_constant(half, 0.9999).unwrap();
    assert_eq!(editor.constant_bits(almost_one), Some(0x3c00));
    assert_eq!(editor.float_constant(half, 1e6), None);
}

#[test]
fn a_copy_is_ordinary_only_if_both_sides_are() {
    assert!(MemoryOperands(operands![MemoryAccess::Aligned, 1, MemoryAccess::Nontemporal]).is_ordinary());
    assert!(!MemoryOperands(operands![MemoryAccess::Aligned, 4, MemoryAccess::Volatile]).is_ordinary());
}

#[test]
fn a_debug_value_follows_its_declaration() {
    let mut editor = Editor::new(assemble(
        r#"%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        %other = OpExtInstImport "NonSemantic.Other"
        %void = OpTypeVoid
        %x = OpUndef %void
        %y = OpUndef %void
        %declare = OpExtInst %void %debug DebugDeclare %x %x %x %y
        %alike = OpExtInst %void %other 28 %x %x %x"#,
    ));
    let [y, declare, alike] = ["y", "declare", "alike"].map(|name| named(&editor, name));
    assert!(editor.view::<DebugDeclare>(alike).is_none());
    let described = editor.at(Position::After(declare)).debug_value(declare, y);
    let DebugValue { value, indices, .. } = editor.view(described).unwrap();
    assert_eq!((value, indices.get(0)), (y, Some(y)));
}
