//! Runs jobs on generated programs, and has the interpreter compare each output with its input.

use std::panic::{AssertUnwindSafe, catch_unwind};

use spv_opt::{Checking, Error, Optimizer, Verdict};
use spv_opt_testkit::random::program;

const JOBS: [&str; 4] = ["-O", "-Os", "--target spv1.0 --legalize -Os", "--target spv1.6 --legalize -O"];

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
    /// The flags of one job to run instead of the presets
    #[arg(last = true)]
    flags: Vec<String>,
}

pub(crate) fn run(Arguments { seed, count, print, flags }: Arguments) -> anyhow::Result<()> {
    if print {
        print!("{}", program(seed));
        return Ok(());
    }
    let jobs = if flags.is_empty() {
        JOBS.map(|job| job.split(' ').map(String::from).collect()).to_vec()
    } else {
        vec![flags]
    };
    let (mut conclusive, mut open, mut failed) = (0, 0, 0);
    for seed in seed..seed.saturating_add(count) {
        let text = program(seed);
        for flags in &jobs {
            let job = Optimizer::new().checking(Checking::Everything).verify().flags(flags)?;
            match catch_unwind(AssertUnwindSafe(|| job.run(&text).map(|output| output.verdict))) {
                Ok(Ok(Some(Verdict::Same(coverage)))) if coverage.conclusive_runs > 0 => conclusive += 1,
                Ok(Ok(_) | Err(Error::Refused { .. })) => open += 1,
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
