//! Runs jobs on generated programs, and has the interpreter compare each output with its input.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Context;
use spv_opt::ir::Module;
use spv_opt::{Error, Optimizer, Verdict};
use spv_opt_testkit::random::{Rng, program};

/// Each kind of input once.
const VERIFY: &str = "--verify-rounds=8";
/// In another order than the presets', passes meet code that an earlier pass would have tidied.
const SHUFFLED: &str = "inline inline-for-size merge-returns trim-parameters localize-privates split-aggregates ssa ssa \
    propagate-copies propagate-constants propagate-ranges simplify simplify-for-size tidy-flow tidy-flow-for-size unroll unroll-hinted \
    hoist-invariants dead-code split-all-aggregates sink-loads join-access-chains unswitch peel";

const LOOP_FLAGS: &str = "--loop-unswitch --loop-peeling --loop-fission=1 --loop-fusion=100 --loop-unroll-partial=2";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to try
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// Print the program of the first seed, and run nothing
    #[arg(long)]
    print: bool,
    /// The flags of one job to run instead of the usual four
    #[arg(last = true)]
    flags: Vec<String>,
}

pub(crate) fn run(Arguments { seed, count, print, flags }: Arguments) -> anyhow::Result<()> {
    if print {
        print!("{}", program(seed));
        return Ok(());
    }
    let mut conclusive = 0;
    let mut open = 0;
    let mut failed = 0;
    for seed in seed..seed.saturating_add(count) {
        let module = Optimizer::new().read(&program(seed)).with_context(|| format!("seed {seed}"))?;
        for flags in if flags.is_empty() { usual_jobs(seed) } else { vec![flags.clone()] } {
            let job = Optimizer::new().flags([VERIFY])?.flags(&flags)?;
            match catch_unwind(AssertUnwindSafe(|| is_conclusive(&job, &module))) {
                Ok(Ok(true)) => conclusive += 1,
                Ok(Ok(false) | Err(Error::Refused { .. })) => open += 1,
                failure => {
                    let error = failure.ok().and_then(Result::err).map_or("panic".into(), |error| error.to_string());
                    println!("seed {seed}, {}: {error}", flags.join(" "));
                    failed += 1;
                }
            }
        }
    }
    println!("{conclusive} jobs agreed, {open} were refused or inconclusive, {failed} failed");
    anyhow::ensure!(failed == 0, "`cargo xtask random --print --seed N` shows a program");
    Ok(())
}

/// Both presets, now and then after a change of version, some passes in a random order, and loop transforms.
fn usual_jobs(seed: u64) -> Vec<Vec<String>> {
    let mut rng = Rng(!seed);
    let passes = SHUFFLED.split_whitespace().collect::<Vec<_>>();
    let shuffled: Vec<_> = (0..8).filter_map(|_| rng.choose(&passes)).collect();
    let mut jobs = vec![vec!["-O".into()], vec!["-Os".into()], vec![format!("--passes={}", shuffled.join(","))]];
    if let Some(job) = jobs.get_mut(rng.below(8)) {
        job.splice(..0, [format!("--target=spv1.{}", rng.below(7)), "--legalize".into()]);
    }
    let transforms = LOOP_FLAGS.split(' ').collect::<Vec<_>>();
    let start = rng.choose(&["--ssa-rewrite", "-O"]);
    jobs.push(start.into_iter().chain((0..3).filter_map(|_| rng.choose(&transforms))).map(String::from).collect());
    jobs
}

/// The job checks only what each pass changed, so its output is validated once more in full.
fn is_conclusive(job: &Optimizer, module: &Module) -> Result<bool, Error> {
    let output = job.run(module)?;
    job.validate(&output.words())?;
    Ok(matches!(output.verdict, Some(Verdict::Same(coverage)) if coverage.conclusive_runs > 0))
}
