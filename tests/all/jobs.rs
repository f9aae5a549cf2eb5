//! A job that succeeds has been done: no pass is silently left out, and `-Os` keeps its promise.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use spv_opt::{Checking, Error, Event, NotVerified, Optimizer, Pass, Verdict};
use spv_opt_testkit::fixture::compute;

use crate::traps::if_else;

const BLUR: &str = include_str!("../../examples/blur.spvasm");

fn job(flags: &str) -> Optimizer {
    Optimizer::new().flags(flags.split_whitespace()).unwrap()
}

fn names(passes: &[Pass]) -> Vec<&'static str> {
    passes.iter().map(Pass::name).collect()
}

fn passes_run(job: &Optimizer, source: &str) -> Vec<&'static str> {
    let mut run = Vec::new();
    let output = job.run_observed(source, |event| {
        if let Event::After(pass, _) = event {
            run.push(pass.name());
        }
    });
    output.unwrap();
    run
}

#[test]
fn only_the_presets_pass_an_unknown_opcode_through() {
    let source = compute("OpUnknown(8000, 2) %x");
    let input = Optimizer::new().read(&source).unwrap().to_words();
    for checking in [Checking::Changes, Checking::Off] {
        for flags in ["-O", "-Os", "-O -Os"] {
            let output = job(flags).checking(checking).run(&source).unwrap();
            assert!(output.words() == input && output.warnings.iter().any(|it| it.code == "unknown-instruction"));
        }
        for flags in
            ["--strip-debug", "-Os --strip-debug", "--specialize 0=1 -O", "--legalize", "--legalize-hlsl", "--ccp"]
        {
            let error = job(flags).checking(checking).run(&source).unwrap_err();
            assert_eq!(error.diagnostics()[0].code, "unknown-instruction", "{flags}");
        }
    }
}

/// Each case of a switch sets one of many locals, so each local becomes a phi with an entry for every case. Dead code with
/// a long name hides that growth until names are stripped.
fn grows_as_values() -> String {
    const COUNT: usize = 30;
    let each = |line: &str| (0..COUNT).map(|it| line.replace('@', &it.to_string())).collect::<String>();
    compute(&format!(
        "OpName %dead \"{}\"\n%dead = OpNot %uint %x\n{}OpSelectionMerge %end None\nOpSwitch %x %end {}\n{}%end = OpLabel\n{}",
        "n".repeat(20_000),
        each("%v@ = OpVariable %local_uint Function\n%k@ = OpConstant %uint 10@\nOpStore %v@ %y\n"),
        each("@ %case@ "),
        each("%case@ = OpLabel\nOpStore %v@ %id\nOpBranch %end\n"),
        each("%l@ = OpLoad %uint %v@\n%p@ = OpAccessChain %buffer_uint %outs %u0 %k@\nOpStore %p@ %l@\n"),
    ))
}

#[test]
fn optimizing_for_size_never_makes_the_output_larger() {
    let source = grows_as_values();
    let size = |flags: &str| job(flags).run(&source).unwrap().words().len();
    for others in ["", "--strip-debug", "--legalize --strip-debug --compact-ids", "--strip-debug --verify"] {
        assert!(size(&format!("-Os {others}")) <= size(others), "{others}");
        assert!(size(&format!("{others} -Os")) <= size(others), "{others}");
    }
    let own = job("--strip-debug").pass(Pass::new("nothing", |_, _| Ok(()))).optimize_for_size();
    assert!(own.run(&source).unwrap().words().len() <= size("--strip-debug"));
}

#[test]
fn a_pass_of_ones_own_runs_once_beside_a_preset_that_shrinks() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let count = Pass::new("count", move |_, _| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(())
    });
    Optimizer::new().optimize_for_size().pass(count).run(&compute("OpStore %out %x")).unwrap();
    assert_eq!(runs.load(Ordering::Relaxed), 1);
}

#[test]
fn runs_that_prove_nothing_do_not_verify() {
    let lines = "%unset = OpUndef %uint\n".to_owned() + &if_else("OpStore %out %y", "OpStore %out %y");
    let source = compute(&lines.replace("%x %y", "%unset %y"));
    let output = job("-O --verify").run(&source).unwrap();
    assert!(matches!(output.verdict, Some(Verdict::NotVerified(NotVerified::Undefined(_)))), "{:?}", output.verdict);
}

#[test]
fn the_pipeline_is_what_runs() {
    let module = Optimizer::new().read(BLUR).unwrap();
    for flags in
        ["-O", "--legalize -O --strip-debug", "-O --skip-pass ssa,unroll", "-O --skip-pass inline --opt-bisect-limit 7"]
    {
        assert_eq!(names(&job(flags).pipeline(Some(&module))), passes_run(&job(flags), BLUR), "{flags}");
    }
    // The rounds of `-Os` stop once they change nothing.
    let mut listed = names(&job("-Os").pipeline(Some(&module))).into_iter();
    assert!(passes_run(&job("-Os"), BLUR).iter().all(|&pass| listed.any(|it| it == pass)));
    assert!(!passes_run(&Optimizer::new().skip_pass("ssa").optimize(), BLUR).contains(&"ssa"));
}

#[test]
fn only_a_pass_of_the_job_can_be_skipped() {
    for (name, cause) in [("sse", "no pass has that name"), ("strip-debug", "the job does not run it")] {
        let error = Optimizer::new().optimize().skip_pass(name).run(BLUR).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(job("--legalize --skip-pass expand-select").check_skipped().is_ok());
    assert!(job("--legalize --target spv1.5 --skip-pass expand-select").check_skipped().is_err());
}

#[test]
fn no_pass_that_is_skipped_leaves_invalid_output() {
    let source =
        compute("%byte = OpTypeInt 8 0\n%low = OpUConvert %byte %x\n%r = OpUConvert %uint %low\nOpStore %out %r");
    let whole = job("--legalize --target spv1.5 -O");
    let pipeline = names(&whole.pipeline(None));
    let without = pipeline.iter().map(|&name| whole.clone().skip_pass(name));
    let stopped = (0..pipeline.len()).map(|limit| whole.clone().pass_limit(limit));
    let mut refusals = 0;
    for job in without.chain(stopped).flat_map(|job| [job.clone(), job.checking(Checking::Off)]) {
        match job.run(&source) {
            Ok(output) => _ = whole.validate(output.module).unwrap_or_else(|error| panic!("{job:?}: {error}")),
            Err(Error::Refused { .. }) => refusals += 1,
            Err(error) => panic!("{job:?}: {error}"),
        }
    }
    assert!(refusals > 0);
}

#[test]
fn a_limit_on_passes_names_the_last_one_and_the_total() {
    let note = |limit: usize| job("--passes ssa,simplify,dead-code").pass_limit(limit).run(BLUR).unwrap().notes;
    assert_eq!(note(0), ["ran 0 of 4 passes"]);
    assert_eq!(note(2), ["ran 2 of 4 passes; the last was `simplify`"]);
    assert_eq!(note(9), ["ran 4 of 4 passes; the last was `make-portable`"]);
}

#[test]
fn numbers_in_flags_are_written_as_in_assembly() {
    let source = compute("OpDecorate %n SpecId 8\n%n = OpSpecConstant %uint 1\nOpStore %out %n");
    for flags in
        ["--set-spec-const-default-value 010:011", "--set-spec-const-default-value 0x8:9", "--specialize 010=011"]
    {
        assert!(job(flags).run(&source).unwrap().module.disassemble().contains("Constant %uint 9"), "{flags}");
    }
}
