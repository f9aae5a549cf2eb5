//! Runs the `spirv-opt` command, for the sizes of its outputs. That also finds the modules on which it crashes or hangs,
//! before its library is given them.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, io, thread};

use anyhow::{Context, ensure};
use tempfile::TempDir;

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct SpirvOpt {
    flags: Vec<String>,
    scratch: TempDir,
}

impl SpirvOpt {
    pub(super) fn new(flags: &[String]) -> anyhow::Result<SpirvOpt> {
        run(Command::new("spirv-opt").arg("--version")).context("spirv-opt is not on the PATH")?;
        Ok(SpirvOpt { flags: flags.to_vec(), scratch: TempDir::new()? })
    }

    pub(super) fn output_size(&self, input: &Path, flags: &[&str]) -> anyhow::Result<f64> {
        let output = self.scratch.path().join("out.spv");
        run(Command::new("spirv-opt").args(&self.flags).args(flags).arg(input).arg("-o").arg(&output))?;
        Ok(fs::metadata(output)?.len() as f64)
    }
}

fn run(command: &mut Command) -> anyhow::Result<()> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut errors = child.stderr.take().context("no pipe for standard error")?;
    let (sender, ended) = mpsc::channel();
    // The pipe closes when the process ends, which can be waited for with a limit and without polling.
    thread::spawn(move || sender.send(io::copy(&mut errors, &mut io::sink())));
    if ended.recv_timeout(TIME_LIMIT).is_err() {
        child.kill()?;
    }
    ensure!(child.wait()?.success(), "spirv-opt failed");
    Ok(())
}
