//! Generated programs keep their behaviour under each preset. `cargo xtask random` tries many more.

use spv_opt::{Checking, Error, Optimizer, Target, Verdict, VerifyOptions};
use spv_opt_testkit::random::program;

fn keeps_behaviour(job: Optimizer, seeds: std::ops::Range<u64>) {
    let mut options = VerifyOptions::default();
    options.rounds = 4;
    let job = job.checking(Checking::Everything).verify_with(options);
    let mut conclusive = 0;
    for seed in seeds.clone() {
        match job.run(&program(seed)).map(|output| output.verdict) {
            Ok(Some(Verdict::Same(coverage))) => conclusive += u64::from(coverage.conclusive_runs > 0),
            // An old version may lack what the program uses.
            Ok(_) | Err(Error::Refused { .. }) => {}
            Err(error) => panic!("seed {seed}: {error}"),
        }
    }
    assert!(2 * conclusive > seeds.end - seeds.start, "only {conclusive} programs were compared");
}

#[test]
fn optimizing_for_speed_keeps_behaviour() {
    keeps_behaviour(Optimizer::new().optimize(), 0..12);
}

#[test]
fn optimizing_for_size_keeps_behaviour() {
    keeps_behaviour(Optimizer::new().optimize_for_size(), 30..42);
}

#[test]
fn legalizing_keeps_behaviour() {
    keeps_behaviour(Optimizer::new().target(Target::Spv1_0).legalize(), 60..66);
    keeps_behaviour(Optimizer::new().target(Target::Spv1_6).legalize(), 75..81);
}

#[test]
fn each_loop_transform_changes_some_programs_and_keeps_their_behaviour() {
    let words = |flags: &[&str], seed| Optimizer::new().flags(flags).unwrap().run(&program(seed)).unwrap().words();
    for flag in
        ["--loop-unswitch", "--loop-peeling", "--loop-fission=1", "--loop-fusion=100", "--loop-unroll-partial=2"]
    {
        // Every loop transform prunes, as `dead-code` has by then.
        let flags = ["--ssa-rewrite", "--vector-dce", flag];
        let seed = (0..100).find(|&seed| words(&flags, seed) != words(&flags[..2], seed)).expect(flag);
        keeps_behaviour(Optimizer::new().flags(flags).unwrap(), seed..seed + 1);
    }
}

#[test]
fn a_seed_always_gives_the_same_program() {
    assert_eq!(program(7), program(7));
    assert_ne!(program(7), program(8));
}
