//! Runs the Khronos tools. Their times leave out the start of the process, since ours are taken in process.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, io, thread};

use anyhow::Context;
use tempfile::TempDir;

use super::best_seconds;

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Khronos {
    flags: Vec<String>,
    scratch: TempDir,
    validator_start: f64,
    optimizer_start: f64,
}

impl Khronos {
    pub(super) fn new(flags: &[String]) -> anyhow::Result<Khronos> {
        let start = |tool| {
            let times = (0..20).map(|_| best_seconds(|| succeeds(Command::new(tool).arg("--version"))));
            let times: Vec<f64> = times.collect::<Option<_>>().with_context(|| format!("{tool} is not on the PATH"))?;
            anyhow::Ok(times.iter().sum::<f64>() / times.len() as f64)
        };
        let (validator_start, optimizer_start) = (start("spirv-val")?, start("spirv-opt")?);
        Ok(Khronos { flags: flags.to_vec(), scratch: TempDir::new()?, validator_start, optimizer_start })
    }

    fn output(&self) -> PathBuf {
        self.scratch.path().join("out.spv")
    }

    fn optimize(&self, input: &Path, flags: &[&str]) -> Option<()> {
        succeeds(Command::new("spirv-opt").args(&self.flags).args(flags).arg(input).arg("-o").arg(self.output()))
    }

    pub(super) fn validation_seconds(&self, input: &Path) -> Option<f64> {
        // spirv-val takes the environment as a separate argument.
        let flags = || self.flags.iter().flat_map(|flag| flag.split('='));
        let seconds = best_seconds(|| succeeds(Command::new("spirv-val").args(flags()).arg(input)))?;
        Some((seconds - self.validator_start).max(0.0))
    }

    pub(super) fn seconds(&self, input: &Path, flags: &[&str]) -> Option<f64> {
        Some((best_seconds(|| self.optimize(input, flags))? - self.optimizer_start).max(0.0))
    }

    pub(super) fn size(&self, input: &Path, flags: &[&str]) -> Option<f64> {
        self.optimize(input, flags)?;
        Some(fs::metadata(self.output()).ok()?.len() as f64)
    }
}

fn succeeds(command: &mut Command) -> Option<()> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().ok()?;
    let (mut errors, (sender, ended)) = (child.stderr.take()?, mpsc::channel());
    // The pipe closes when the process ends, which can be waited for with a limit and without polling.
    thread::spawn(move || sender.send(io::copy(&mut errors, &mut io::sink())));
    if ended.recv_timeout(TIME_LIMIT).is_err() {
        child.kill().ok()?;
    }
    child.wait().ok()?.success().then_some(())
}
