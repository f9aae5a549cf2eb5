use spv_opt_ir::grammar::*;
use spv_opt_ir::{Block, Change, Editor, Func, Module, Position, Type, operands};

use crate::{PRELUDE, assemble, assert_contains, lines, named, with_body};

const SUMS: &str = "%a = OpIAdd %uint %one %two\n%b = OpIAdd %uint %a %a\nOpReturn";

#[test]
fn replacing_moves_the_uses_and_leaves_the_annotations_behind() {
    let mut editor = Editor::new(with_body("OpName %a \"a\"\nOpDecorate %a RelaxedPrecision", SUMS));
    let a = named(&editor, "a");
    let b = named(&editor, "b");
    let two = named(&editor, "two");
    editor.replace(a, two);
    assert_eq!(editor.users(two).collect::<Vec<_>>(), [b, b]);
    assert!(!editor.is_decorated(two));
    assert!(editor.take_changes().insts.contains(&(b, Change::EDITED)));
    assert!(editor.take_changes().is_empty());
    editor.erase(b);
    assert!(!editor.take_changes().is_empty());
    assert!(!lines(&editor.finish()).iter().any(|line| line.contains("%a")));
}

#[test]
fn truncating_an_instruction_drops_its_later_uses() {
    let mut editor = Editor::new(with_body("", SUMS));
    let [a, one, two] = ["a", "one", "two"].map(|name| named(&editor, name));
    editor.truncate_operands(a, 2);
    assert!(editor.take_changes().is_empty());
    editor.truncate_operands(a, 1);
    assert_eq!(editor.operands(a), operands![one]);
    assert!(editor.is_used(one) && !editor.is_used(two));
    assert_eq!(editor.take_changes().insts, [(a, Change::EDITED)]);
}

#[test]
fn a_block_with_many_uses_is_declared_only_while_its_merge_instruction_names_it() {
    let literals: String = (0..100).map(|literal| format!(" {literal} %end")).collect();
    let switch = format!("OpSelectionMerge %end None\nOpSwitch %one %case{literals}");
    let mut editor =
        Editor::new(with_body("", &format!("{switch}\n%case = OpLabel\nOpReturn\n%end = OpLabel\nOpReturn")));
    let [case, end] = ["case", "end"].map(|name| Block(named(&editor, name)));
    assert!(editor.is_declared(end) && !editor.is_declared(case));
    let declaration = editor.users(end).last().unwrap();
    editor.set_operand(declaration, 0, case);
    assert!(!editor.is_declared(end) && editor.is_declared(case));
}

#[test]
fn ordering_a_long_journal_loses_nothing() {
    let mut editor = Editor::new(with_body("", SUMS));
    let a = named(&editor, "a");
    let b = named(&editor, "b");
    let one = named(&editor, "one");
    let mut touched: Vec<_> = (0..20_000).map(|_| editor.copy(a, Position::Before(a), |id| id)).collect();
    editor.set_operand(b, 0, one);
    touched.insert(0, b);
    editor.order_journal();
    assert!(editor.take_changes().insts.iter().map(|&(inst, _)| inst).eq(touched));
}

#[test]
fn a_named_value_can_gain_a_decoration() {
    let mut editor = Editor::new(with_body("OpName %a \"a\"", SUMS));
    let a = named(&editor, "a");
    assert!(editor.has_weak_uses(a) && !editor.is_decorated(a));
    editor.decorate(a, Decoration::RelaxedPrecision, &[]);
    assert!(editor.has_decoration(a, Decoration::RelaxedPrecision));
}

#[test]
fn an_instruction_can_grow_and_shrink() {
    let mut editor = Editor::new(with_body("", SUMS));
    let a = named(&editor, "a");
    let b = named(&editor, "b");
    let one = named(&editor, "one");
    let yes = named(&editor, "true");
    editor.rewrite(b, Op::Select, operands![yes, a, one]);
    editor.rewrite(a, Op::Not, operands![one]);
    assert_eq!((editor.only_user(a), editor.users(one).count()), (Some(b), 2));
    assert!(!editor.is_used(named(&editor, "two")));
    assert_contains(&editor, &["%a = OpNot %uint %one", "%b = OpSelect %uint %true %a %one"]);
}

#[test]
fn analyses_go_stale_only_with_the_edges() {
    let body = "OpBranchConditional %true %left %right\n%left = OpLabel\nOpReturn\n%right = OpLabel\nOpReturn";
    let mut editor = Editor::new(with_body("", body));
    let main = Func(named(&editor, "main"));
    let branch = editor.terminator(editor.entry_block(main).unwrap()).unwrap();
    let before = editor.cfg(main);
    let bool_type = editor.bool_type();
    let no = editor.constant(bool_type, 0);
    editor.set_operand(branch, 0, no);
    assert!(std::rc::Rc::ptr_eq(&before, &editor.cfg(main)));
    editor.set_operand(branch, 2, named(&editor, "left"));
    assert_eq!((before.reverse_postorder().len(), editor.cfg(main).reverse_postorder().len()), (3, 2));
}

#[test]
fn interning_finds_plain_globals_but_not_decorated_ones() {
    let mut editor = Editor::new(with_body("OpDecorate %two RelaxedPrecision", "OpReturn"));
    assert_eq!(editor.u32_constant(1), named(&editor, "one"));
    let two = editor.u32_constant(2);
    assert_ne!(two, named(&editor, "two"));
    assert_eq!(editor.u32_constant(2), two);
}

#[test]
fn a_new_global_moves_up_to_its_user() {
    let types = "%uint = OpTypeInt 32 0\n%old = OpTypePointer Uniform %uint\n%var = OpVariable %old Uniform";
    let mut editor = Editor::new(assemble(&format!("{PRELUDE}{types}")));
    let var = named(&editor, "var");
    let uint = Type(named(&editor, "uint"));
    let vector = editor.vector_type(uint, 2);
    let pointer = editor.pointer_type(StorageClass::Uniform, vector);
    editor.set_type(var, pointer);
    let expected = [
        "%v2uint = OpTypeVector %uint 2",
        "%_ptr_Uniform_v2uint = OpTypePointer Uniform %v2uint",
        "%var = OpVariable %_ptr_Uniform_v2uint Uniform",
    ];
    assert_contains(&editor, &expected);
}

#[test]
fn groups_are_seen_through_and_flattened_on_opening() {
    let notes = "OpDecorate %group RelaxedPrecision\n%group = OpDecorationGroup\nOpGroupDecorate %group %a %b";
    let module = with_body(notes, SUMS);
    assert!(module.has_decoration(named(&module, "b"), Decoration::RelaxedPrecision));
    let flat = [
        "OpMemoryModel Logical GLSL450",
        "OpDecorate %a RelaxedPrecision",
        "OpDecorate %b RelaxedPrecision",
        "%void = OpTypeVoid",
    ];
    assert_contains(&Editor::new(module), &flat);
}

#[test]
fn lines_travel_with_their_instructions() {
    let body = "OpLine %file 1 0\n%a = OpNot %uint %one\nOpLine %file 2 0\n%b = OpNot %uint %two\nOpReturn";
    let mut editor = Editor::new(with_body("%file = OpString \"a.comp\"", body));
    let a = named(&editor, "a");
    let b = named(&editor, "b");
    assert_eq!((editor.next(a), editor.source_line(b).unwrap().line), (Some(b), 2));
    editor.move_to(b, Position::Before(a));
    let expected = [
        "OpLine %file 2 0",
        "%b = OpNot %uint %two",
        "OpLine %file 1 0",
        "%a = OpNot %uint %one",
        "OpLine %file 2 0",
        "OpReturn",
    ];
    assert_contains(&editor, &expected);
}

#[test]
fn temporary_results_take_no_ids_and_a_full_bound_is_compacted() {
    let finish = |module: Module, temporaries: usize| {
        let mut editor = Editor::new(module);
        let a = named(&editor, "a");
        let uint = Type(named(&editor, "uint"));
        for _ in 0..temporaries {
            let temporary = editor.value(Position::After(a), Op::Not, uint, operands![a]);
            editor.erase(temporary);
        }
        editor.value(Position::After(a), Op::Not, uint, operands![a]);
        editor.finish().id_bound()
    };
    let bound = with_body("", SUMS).id_bound();
    assert_eq!(finish(with_body("", SUMS), 100), bound + 1);
    assert_eq!(finish(with_body("", &SUMS.replace("%b", "%4194302")), 0), bound + 1);
}

#[test]
fn replacing_a_value_by_itself_does_nothing() {
    let mut editor = Editor::new(with_body("", SUMS));
    let a = named(&editor, "a");
    editor.replace(a, a);
    assert!(editor.take_changes().is_empty());
}

#[test]
fn a_position_next_to_an_erased_instruction_is_where_it_stood() {
    let body = "%a = OpNot %uint %one\n%b = OpNot %uint %one\n%c = OpNot %uint %one\n%d = OpNot %uint %two\nOpReturn";
    for position in [Position::Before, Position::After] {
        let mut editor = Editor::new(with_body("", body));
        let [a, b, c] = ["a", "b", "c"].map(|name| named(&editor, name));
        editor.erase(b);
        editor.erase(c);
        editor.insert(position(b), Op::Nop, None, &[]);
        editor.move_to(a, position(b));
        editor.move_to(c, Position::Before(a));
        let expected = ["%entry = OpLabel", "OpNop", "%a = OpNot %uint %one", "%d = OpNot %uint %two", "OpReturn"];
        assert_contains(&editor, &expected);
    }
}

#[test]
fn the_place_of_an_erased_instruction_stays_in_its_block() {
    let mut editor = Editor::new(with_body("", "%gone = OpNot %uint %one\n%moved = OpNot %uint %two\nOpReturn"));
    let [gone, moved, one] = ["gone", "moved", "one"].map(|name| named(&editor, name));
    let entry = editor.block_of(gone).unwrap();
    editor.erase(gone);
    let rest = editor.split_block(moved);
    let branch = editor.branch(entry, rest);
    let ty = editor.type_of(one).unwrap();
    let first = editor.value(Position::Before(gone), Op::Not, ty, operands![one]);
    let second = editor.value(Position::Before(gone), Op::Not, ty, operands![first]);
    assert!(editor.insts(entry).eq([first, second, branch]));
}

#[test]
fn an_instruction_that_a_binary_cannot_hold_is_not_written() {
    let with_words = |words: usize| {
        let mut editor = Editor::new(with_body("", SUMS));
        let a = named(&editor, "a");
        let one = named(&editor, "one");
        editor.rewrite(a, Op::CompositeConstruct, &vec![one.into(); words - 3]);
        editor.finish().try_to_words()
    };
    assert!(Module::from_words(&with_words(65_535).unwrap()).is_ok());
    assert_eq!(with_words(65_536).unwrap_err().words, 65_536);
}
