//! Proves the peephole rules and the transfer functions of known bits, by asking z3 for a counterexample at each width.
//!
//! Rules come from the simplifier's own table, and predicates and transfer functions run here on symbols. What an
//! operation means is written down anew in `semantics`, which shares no code with the folder.

mod enumerate;
mod planted;
mod rules;
mod semantics;
mod solver;
mod symbol;
mod term;
mod transfer;

use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use spv_opt_passes::peephole::Rule;

use self::solver::Answer;
use self::term::Term;

const WIDTHS: [u32; 4] = [8, 16, 32, 64];
/// How many times the effort the first width gets, since it has to be decided.
const NARROW_EFFORT: u32 = 20;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Only the claims whose name contains this
    #[arg(default_value = "")]
    only: String,
    /// The work that the solver may spend on one question, in units that are the same on every host
    #[arg(long, default_value_t = 2_000_000)]
    effort: u32,
}

/// Something that has to hold at every width.
struct Claim {
    name: String,
    /// For a width, a formula that is true for the inputs that refute the claim.
    refutation: Box<dyn Fn(u32) -> Result<Term> + Send>,
}

impl Claim {
    fn new(name: impl ToString, refutation: impl Fn(u32) -> Result<Term> + Send + 'static) -> Claim {
        Claim { name: name.to_string(), refutation: Box::new(refutation) }
    }

    fn check(&self, effort: u32) -> Result<Verdict> {
        let mut proved = None;
        for width in WIDTHS {
            let effort = if proved.is_none() { effort.saturating_mul(NARROW_EFFORT) } else { effort };
            match solver::solve((self.refutation)(width)?, effort)? {
                Answer::Never => proved = Some(width),
                Answer::For(inputs) => return Ok(Verdict::Refuted(format!("at {width} bits by {inputs}"))),
                Answer::Unknown => return self.check_narrowly(proved),
            }
        }
        Ok(Verdict::Proved)
    }

    /// A proof at 8 bits covers all inputs too, and has to do where they are too many to try.
    fn check_narrowly(&self, proved: Option<u32>) -> Result<Verdict> {
        Ok(match (enumerate::solve((self.refutation)(WIDTHS[0])?), proved) {
            (Answer::For(inputs), _) => Verdict::Refuted(format!("at 8 bits by {inputs}")),
            (Answer::Unknown, None) => Verdict::Undecided,
            (_, proved) => Verdict::HoldsUpTo(proved.unwrap_or(WIDTHS[0])),
        })
    }
}

enum Verdict {
    Proved,
    /// It holds for all inputs of up to so many bits, and the solver gave up on wider ones.
    HoldsUpTo(u32),
    Undecided,
    Refuted(String),
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    // A translation that claims nothing would prove everything.
    let planted = check_all(planted::claims(), arguments.effort)?;
    for (name, verdict) in &planted {
        ensure!(matches!(verdict, Verdict::Refuted(_)), "the wrong claim {name} was not refuted");
    }

    let claims = transfer::claims().into_iter().chain(Rule::ALL.iter().map(rules::claim));
    let claims: Vec<Claim> = claims.filter(|claim| claim.name.contains(&arguments.only)).collect();
    ensure!(!claims.is_empty(), "no claim has {} in its name", arguments.only);
    let verdicts = check_all(claims, arguments.effort)?;
    let (mut proved, mut narrow, mut failed) = (0, 0, 0);
    for (name, verdict) in &verdicts {
        match verdict {
            Verdict::Proved => proved += 1,
            Verdict::HoldsUpTo(width) => {
                narrow += 1;
                println!("{name}: holds for all inputs of up to {width} bits, and is undecided above");
            }
            Verdict::Undecided => {
                failed += 1;
                println!("{name}: UNDECIDED even at 8 bits");
            }
            Verdict::Refuted(how) => {
                failed += 1;
                println!("{name}: REFUTED {how}");
            }
        }
    }
    println!(
        "{proved} proved at every width, {narrow} at narrow ones, {failed} failed; {} planted faults found",
        planted.len()
    );
    ensure!(failed == 0, "{failed} claims are not proved");
    Ok(())
}

/// On all cores. The verdicts are in the order of their names.
fn check_all(claims: Vec<Claim>, effort: u32) -> Result<Vec<(String, Verdict)>> {
    let queue = Mutex::new(claims.into_iter());
    let next = || queue.lock().expect("no worker panics while it takes a claim").next();
    let check = |claim: Claim| Ok((claim.name.clone(), claim.check(effort).with_context(|| claim.name.clone())?));
    let work = || std::iter::from_fn(next).map(check).collect::<Result<Vec<_>>>();
    let cores = std::thread::available_parallelism()?.get();
    let shares: Result<Vec<_>> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("a worker has panicked")).collect()
    });
    let mut verdicts: Vec<_> = shares?.into_iter().flatten().collect();
    verdicts.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(verdicts)
}
