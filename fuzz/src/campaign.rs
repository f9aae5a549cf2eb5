//! Mutates seeds until the time is up, and keeps one input for each kind of fault.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::Context;
use spv_opt::{Optimizer, Pass, Relax, Target};
use spv_opt_testkit::random::{Rng, program};

use crate::fault::{self, Trial};
use crate::listing::Listing;
use crate::{mutate, packs};

/// Larger seeds cost more than they find.
const MAX_SEED_BYTES: usize = 24 << 10;
/// What a thread gets by default, and so all that the library may need.
const STACK_BYTES: usize = 2 << 20;
const HANG: Duration = Duration::from_secs(30);
const VERIFY: &str = "--verify-rounds=3 --verify-steps=20000";

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Subject {
    /// The binary decoder
    Decode,
    /// The text parser
    Parse,
    /// The validator
    Validate,
    /// `--legalize` with `-O` or `-Os`, single passes, the flags of a seed's `; run:` line, and the interpreter
    Optimize,
    /// The passes on invalid modules, with `--skip-validation`
    Unchecked,
    /// The reader of shader packs, on damaged ones
    Pack,
}

#[derive(clap::Args)]
pub(crate) struct Campaign {
    /// Files and folders of .spv and .spvasm modules to start from, besides generated programs
    #[arg(default_value = "tests/files")]
    corpus: Vec<PathBuf>,
    /// What to test, in turn
    #[arg(long, value_delimiter = ',', default_value = "decode,parse,validate,optimize,unchecked,pack")]
    subjects: Vec<Subject>,
    /// How long to run
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// Decides the mutations
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where faults are written. After a crash, `current` there holds its input
    #[arg(long, default_value = "target/fuzz")]
    out: PathBuf,
}

struct Seed {
    binary: Vec<u8>,
    listing: Listing,
    /// Judges its mutants, with the rules that the seed itself needs relaxed.
    validator: Optimizer,
    /// Those of its `; run:` line, which reach the pass that it was written for.
    flags: Option<String>,
}

impl Seed {
    fn read(input: &[u8]) -> Option<Seed> {
        let module = Optimizer::new().read(input).ok()?;
        let binary = Some(module.to_bytes()).filter(|binary| binary.len() <= MAX_SEED_BYTES)?;
        let relaxed = [Relax::empty(), Relax::BEFORE_LEGALIZATION, Relax::BEFORE_HLSL_LEGALIZATION];
        let validator =
            relaxed.map(|rules| Optimizer::new().relax(rules)).into_iter().find(|it| it.validate(&module).is_ok());
        let line = str::from_utf8(input).ok().and_then(|text| text.lines().find_map(|it| it.strip_prefix("; run: ")));
        let flags = line.filter(|line| Optimizer::new().flags(line.split(' ')).is_ok()).map(String::from);
        Some(Seed { binary, flags, listing: Listing::of(&module), validator: validator.unwrap_or_default() })
    }
}

impl Campaign {
    /// The cases run on a thread of their own, so that this one can notice a hang.
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let current = self.out.join("current");
        let (heartbeat, pulse) = channel();
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || self.work(&heartbeat))?;
        // Reading the seeds may take any time.
        _ = pulse.recv();
        loop {
            match pulse.recv_timeout(HANG) {
                Ok(()) => {}
                Err(RecvTimeoutError::Timeout) => anyhow::bail!("a hang; its input is {}", current.display()),
                Err(RecvTimeoutError::Disconnected) => return worker.join().ok().context("the fuzzer panicked")?,
            }
        }
    }

    fn seeds(&self) -> anyhow::Result<Vec<Seed>> {
        let mut seeds = Vec::new();
        for entry in self.corpus.iter().flat_map(|root| walkdir::WalkDir::new(root).sort_by_file_name()) {
            let path = entry?.into_path();
            if path.extension().is_some_and(|end| end == "spv" || end == "spvasm") {
                seeds.extend(Seed::read(&fs::read(path)?));
            }
        }
        let numbers = 0..(seeds.len() as u64 / 2).max(16);
        seeds.extend(numbers.filter_map(|number| Seed::read(program(self.seed << 32 | number).as_bytes())));
        Ok(seeds)
    }

    fn work(&self, heartbeat: &Sender<()>) -> anyhow::Result<()> {
        fs::create_dir_all(&self.out)?;
        let seeds = self.seeds()?;
        let start = Instant::now();
        let mut rng = Rng(self.seed);
        let mut kinds = HashSet::new();
        let mut counts = vec![(0, 0); self.subjects.len()];
        while start.elapsed().as_secs() < self.seconds {
            for (&subject, (tried, accepted)) in self.subjects.iter().zip(&mut counts) {
                heartbeat.send(())?;
                let [mut seed, mut donor] = [(); 2].map(|()| &seeds[rng.below(seeds.len())]);
                if donor.binary.len() < seed.binary.len() {
                    (seed, donor) = (donor, seed);
                }
                let flags = flags(subject, &mut rng, seed);
                let input = input(subject, &mut rng, seed, donor);
                fs::write(self.out.join("current"), &input)?;
                fs::write(self.out.join("current.txt"), &flags)?;
                *tried += 1;
                match trial(subject, &Optimizer::new().flags(flags.split(' '))?, &input) {
                    Ok(is_accepted) => *accepted += u64::from(is_accepted),
                    Err(fault) if kinds.insert(fault.kind.clone()) => {
                        let path = self.out.join(fault.kind.replace(|it: char| !it.is_ascii_alphanumeric(), "-"));
                        fs::write(&path, input)?;
                        fs::write(path.with_extension("txt"), format!("{flags}\n{}\n", fault.details))?;
                        println!("{}: {flags}", path.display());
                    }
                    Err(_) => {}
                }
            }
        }
        for (subject, (tried, accepted)) in self.subjects.iter().zip(counts) {
            println!("{subject:?}: {tried} inputs, {accepted} accepted");
        }
        anyhow::ensure!(kinds.is_empty(), "{} kinds of fault", kinds.len());
        Ok(())
    }
}

fn flags(subject: Subject, rng: &mut Rng, seed: &Seed) -> String {
    let target = format!("--target={}", Target::ALL[rng.below(Target::ALL.len())]);
    let preset = if rng.one_in(3) { "-Os" } else { "-O" };
    match subject {
        Subject::Unchecked => {
            let names: Vec<_> = Pass::all().map(Pass::name).collect();
            let job = match (rng.below(4), &seed.flags) {
                (0, Some(own)) => own.clone(),
                (1, _) => format!("--passes={}", names[rng.below(names.len())]),
                (2, _) if rng.one_in(2) => format!("{target} --legalize"),
                (2, _) => "--legalize-hlsl".into(),
                _ => preset.into(),
            };
            format!("{job} --skip-validation")
        }
        Subject::Optimize if let Some(own) = seed.flags.as_ref().filter(|_| rng.one_in(2)) => {
            format!("{} {VERIFY}", own.replace("--skip-validation", "--validate-after-all"))
        }
        Subject::Optimize if rng.one_in(4) => {
            let names: Vec<_> = Pass::all().map(Pass::name).collect();
            let passes: Vec<_> = (0..6).filter_map(|_| rng.choose(&names)).collect();
            format!("--passes={} {VERIFY}", passes.join(","))
        }
        Subject::Optimize if rng.one_in(3) => format!("{target} --legalize {preset} {VERIFY}"),
        Subject::Optimize => format!("--legalize {preset} {VERIFY}"),
        _ if rng.one_in(2) => target,
        _ => "--target=spv1.6".into(),
    }
}

fn input(subject: Subject, rng: &mut Rng, seed: &Seed, donor: &Seed) -> Vec<u8> {
    let changes = 1 + rng.below(4);
    let mut blindly = |mut bytes: Vec<u8>, change: fn(&mut Rng, &mut Vec<u8>)| {
        (0..changes).for_each(|_| change(rng, &mut bytes));
        bytes
    };
    let (attempts, must_stay_valid) = match subject {
        Subject::Decode => return blindly(seed.binary.clone(), mutate::binary),
        Subject::Parse => return blindly(seed.listing.to_string().into(), mutate::text),
        Subject::Pack => return packs::input(rng, [&seed.binary, &donor.binary]),
        Subject::Validate | Subject::Unchecked => (changes, false),
        Subject::Optimize => (6 * changes, true),
    };
    // A module that makes the validator panic is kept, so that the trial reports it.
    let is_valid = |listing: &Listing| fault::validate(&seed.validator, listing.to_string().as_bytes()).unwrap_or(true);
    let mut listing = seed.listing.clone();
    for attempt in 1..=attempts {
        let mut next = listing.clone();
        // Legalization takes invalid modules too.
        let is_exempt = !must_stay_valid || attempt == attempts && rng.one_in(4);
        if mutate::instruction(rng, &mut next, &donor.listing).is_some() && (is_exempt || is_valid(&next)) {
            listing = next;
        }
    }
    if matches!(subject, Subject::Unchecked) {
        for _ in 0..rng.below(12) {
            mutate::miswire(rng, &mut listing);
        }
    }
    listing.to_string().into()
}

fn trial(subject: Subject, job: &Optimizer, input: &[u8]) -> Trial {
    match subject {
        Subject::Decode | Subject::Parse => fault::read(job, input),
        Subject::Validate => fault::validate(job, input),
        Subject::Optimize => fault::run(job, input),
        Subject::Unchecked => fault::run_unchecked(job, input),
        Subject::Pack => packs::read(input),
    }
}
