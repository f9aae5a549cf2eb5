//! A mutation fuzzer and a test-case reducer: `cargo fuzz-all --help`.

mod campaign;
mod fault;
mod listing;
mod mutate;
mod packs;
mod reduce;

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Parser;
use spv_opt::Optimizer;

use crate::listing::Listing;

#[derive(Parser)]
#[command(name = "cargo fuzz-all")]
enum Command {
    /// Feeds mutated modules to the decoder, the parser, the validator, the optimizer and the reader of packs
    Run(campaign::Campaign),
    /// Prints a small module on which a job panics, miscompiles or gives invalid output in the same way
    Reduce {
        /// The module, as a binary or assembly
        file: PathBuf,
        /// The flags of the job
        #[arg(last = true)]
        flags: Vec<String>,
    },
}

fn main() -> anyhow::Result<()> {
    let command = Command::parse();
    fault::record_panics();
    match command {
        Command::Run(campaign) => campaign.run(),
        Command::Reduce { file, flags } => print_reduced(&file, &flags),
    }
}

fn print_reduced(file: &Path, flags: &[String]) -> anyhow::Result<()> {
    let job = Optimizer::new().flags(flags)?;
    let listing = Listing::of(&job.read(&std::fs::read(file).with_context(|| file.display().to_string())?)?);
    let fault_of = |listing: &Listing| fault::run(&job, listing.to_string().as_bytes()).err();
    let kind = fault_of(&listing).context("the job shows no fault on this module")?.kind;
    let reduced = reduce::reduce(listing, |listing| fault_of(listing).is_some_and(|fault| fault.kind == kind));
    print!("; run: {}\n{reduced}", flags.join(" "));
    if let Some(fault) = fault_of(&reduced) {
        eprintln!("{}", fault.details);
    }
    Ok(())
}
