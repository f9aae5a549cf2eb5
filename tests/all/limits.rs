//! Valid input gives valid output under every limit of SPIR-V, with or without validation.

use spv_opt::ir::grammar::Op;
use spv_opt::ir::{Editor, Module, Position, operands};
use spv_opt::{Checking, Error, Optimizer, Output, Pass};
use spv_opt_testkit::fixture::compute;

fn job(flags: &str) -> Optimizer {
    Optimizer::new().flags(flags.split(' ')).unwrap()
}

/// The output, which is valid under the job's limits and the same without validation.
fn within_limits(flags: &str, source: &str) -> Output {
    let output = job(flags).run(source).unwrap_or_else(|error| panic!("{flags}: {error}"));
    job(flags).validate(&output.words()).unwrap_or_else(|error| panic!("{flags}: {error}"));
    assert_eq!(job(flags).checking(Checking::Off).run(source).unwrap().words(), output.words(), "{flags}");
    output
}

fn calls(output: &Output) -> usize {
    output.module.insts_where(|op| op == Op::FunctionCall).len()
}

fn warns(output: &Output, text: &str) -> bool {
    output.warnings.iter().any(|warning| warning.to_string().contains(text))
}

/// Functions that each call the next from `body`, in which `@` stands for a function's number.
fn call_chain(length: usize, body: &str) -> String {
    let mut lines =
        "%step = OpTypeFunction %uint %uint\n%r = OpFunctionCall %uint %step0 %x\nOpStore %out %r\n".to_owned();
    for number in 0..=length {
        let body = if number < length { body } else { "OpReturnValue %in@" };
        let function = format!(
            "%step@ = OpFunction %uint None %step\n%in@ = OpFunctionParameter %uint\n%start@ = OpLabel\n{body}\nOpFunctionEnd\n"
        );
        lines += &function.replace("%next", &format!("%step{}", number + 1)).replace('@', &number.to_string());
    }
    compute(&lines)
}

const GUARDED_CALL: &str = "%less@ = OpISub %uint %in@ %u1\n%goes_on@ = OpULessThan %bool %u1 %in@
    OpSelectionMerge %end@ None\nOpBranchConditional %goes_on@ %then@ %end@
    %then@ = OpLabel\n%inner@ = OpFunctionCall %uint %next %less@\nOpReturnValue %inner@
    %end@ = OpLabel\nOpReturnValue %less@";

const TWO_CALLS: &str = "%a@ = OpFunctionCall %uint %next %in@\n%b@ = OpBitReverse %uint %a@
    %c@ = OpFunctionCall %uint %next %b@\n%d@ = OpIMul %uint %c@ %a@\nOpReturnValue %d@";

#[test]
fn inlining_stops_at_the_nesting_limit_and_not_before() {
    let source = call_chain(6, GUARDED_CALL);
    for limit in 1..=12 {
        for flags in ["-O", "-Os", "--merge-return", "--inline-entry-points-exhaustive"] {
            let output = within_limits(&format!("{flags} --max-control-flow-nesting-depth={limit}"), &source);
            assert!(!warns(&output, "left out"), "{flags} {limit}");
        }
    }
    let inlined = |limit| {
        within_limits(&format!("--inline-entry-points-exhaustive --max-control-flow-nesting-depth={limit}"), &source)
    };
    assert!(calls(&inlined(12)) == 0 && inlined(12).warnings.is_empty());
    assert!(calls(&inlined(11)) == 1 && warns(&inlined(11), "nesting limit of 11"));
}

#[test]
fn a_long_chain_of_calls_keeps_within_the_default_nesting_limit() {
    assert_eq!(calls(&within_limits("--inline-entry-points-exhaustive", &call_chain(520, GUARDED_CALL))), 1);
}

/// spirv-val counts all that follows a loop of one block as nested in it.
#[test]
fn a_row_of_loops_does_not_become_too_many_loops_of_one_block() {
    let one = "OpBranch %head@\n%head@ = OpLabel\nOpLoopMerge %done@ %latch@ None\nOpBranch %latch@
        %latch@ = OpLabel\n%old@ = OpAtomicIIncrement %uint %out %u1 %u0\n%again@ = OpULessThan %bool %old@ %x
        OpBranchConditional %again@ %head@ %done@\n%done@ = OpLabel\n";
    let source = compute(&(0..8).map(|number| one.replace('@', &number.to_string())).collect::<String>());
    let single_blocks = |limit: u32| {
        let output = within_limits(&format!("-O --max-control-flow-nesting-depth={limit}"), &source);
        assert!(output.warnings.is_empty());
        let module = output.module;
        let loops = module.insts_where(|op| op == Op::LoopMerge).into_iter().filter_map(|it| module.block_of(it));
        loops.filter(|&header| module.successors(header).any(|next| next == header)).count()
    };
    assert_eq!([single_blocks(100), single_blocks(4)], [8, 0]);
}

#[test]
fn a_budget_that_stops_exhaustive_inlining_is_said() {
    let output = job("--inline-entry-points-exhaustive --skip-validation").run(&call_chain(30, TWO_CALLS)).unwrap();
    assert!(calls(&output) > 0 && warns(&output, "inline-budget"));
}

#[test]
fn an_optimization_gives_way_to_the_bound_on_ids() {
    let source = call_chain(8, TWO_CALLS);
    let bound = Optimizer::new().read(&source).unwrap().id_bound();
    let output = within_limits(&format!("-O --max-id-bound={bound}"), &source);
    assert!(output.module.id_bound() <= bound && warns(&output, "pass `inline` was left out"));
}

#[test]
fn an_optimization_gives_way_to_the_limit_on_variables() {
    let body = format!("%local@ = OpVariable %local_uint Function\n{TWO_CALLS}");
    let output = within_limits("--inline-entry-points-exhaustive --max-local-variables=4", &call_chain(4, &body));
    assert!(warns(&output, "local variables exceed the limit of 4"));
}

#[test]
fn input_that_is_over_a_limit_is_still_optimized_without_validation() {
    let output = job("-O --skip-validation --max-control-flow-nesting-depth=0").run(&call_chain(2, GUARDED_CALL));
    assert!(output.unwrap().warnings.is_empty());
}

fn add_long_instruction(editor: &mut Editor) {
    let store = editor.insts_where(|op| op == Op::Store)[0];
    let value = editor.id_at(store, 1).unwrap();
    let length = editor.u32_constant(70_000);
    let element = editor.type_of(value).unwrap();
    let array = editor.insert(Position::After(length), Op::TypeArray, None, operands![element, length]);
    editor.value(
        Position::Before(store),
        Op::CompositeConstruct,
        spv_opt::ir::Type(array),
        &vec![value.into(); 70_000],
    );
}

#[test]
fn an_instruction_that_cannot_be_written_fails_the_job() {
    let source = compute("OpStore %out %x");
    let lengthen = Pass::new("lengthen", |editor, _| {
        add_long_instruction(editor);
        Ok(())
    });
    for checking in [Checking::Changes, Checking::Off] {
        let error = Optimizer::new().checking(checking).pass(lengthen.clone()).run(&source).unwrap_err();
        assert!(matches!(error, Error::Refused { pass: "lengthen", .. }) && error.to_string().contains("65535"));
    }
    let mut editor = Editor::new(Optimizer::new().read(&source).unwrap());
    add_long_instruction(&mut editor);
    let module: Module = editor.finish();
    assert!(matches!(Optimizer::new().run(module), Err(Error::Read(_))));
}
