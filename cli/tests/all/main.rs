//! The command, run as a build script or a person would run it.

mod builds;
mod files;
mod khronos;
mod messages;
mod packs;
mod programs;
mod reports;
mod usage;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use spv_opt::Optimizer;
use tempfile::TempDir;

/// SPIR-V 1.0. It declares `Float64` in vain, and lacks `Int8`.
const SHADER: &str = include_str!("shader.spvasm");

/// An empty folder in which the command runs.
struct Sandbox(TempDir);

struct Run {
    status: i32,
    output: Vec<u8>,
    messages: String,
}

impl Sandbox {
    fn with(files: &[(&str, &[u8])]) -> Sandbox {
        let sandbox = Sandbox(TempDir::new().unwrap());
        for (name, content) in files {
            let path = sandbox.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Every file, by its path from here.
    fn files(&self) -> Vec<String> {
        let entries = walkdir::WalkDir::new(self.0.path()).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        files
            .map(|file| file.path().strip_prefix(self.0.path()).unwrap().to_str().unwrap().replace('\\', "/"))
            .collect()
    }

    /// The arguments are apart by spaces.
    fn run(&self, arguments: &str) -> Run {
        self.pipe(arguments, b"")
    }

    fn pipe(&self, arguments: &str, input: &[u8]) -> Run {
        self.start(Command::new(env!("CARGO_BIN_EXE_spv-opt")), arguments, input)
    }

    fn start(&self, mut command: Command, arguments: &str, input: &[u8]) -> Run {
        command.args(arguments.split(' ').filter(|each| !each.is_empty())).current_dir(self.0.path());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // After a usage error nothing reads it.
        _ = child.stdin.take().unwrap().write_all(input);
        let done = child.wait_with_output().unwrap();
        Run {
            status: done.status.code().unwrap(),
            output: done.stdout,
            messages: String::from_utf8(done.stderr).unwrap(),
        }
    }
}

impl Run {
    #[track_caller]
    fn exits(self, status: i32) -> Run {
        assert_eq!(self.status, status, "{}", self.messages);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Run {
        assert!(self.messages.contains(text), "no `{text}` in:\n{}", self.messages);
        self
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.output).unwrap()
    }

    fn json_messages(&self) -> Vec<Value> {
        self.messages.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn piped(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    Sandbox::with(&[]).pipe(arguments, input.as_ref())
}

fn assembled(source: &str) -> Vec<u8> {
    Optimizer::new().read(source).unwrap().to_bytes()
}

/// What the library makes of [`SHADER`].
fn shader_after(flags: &str) -> Vec<u8> {
    Optimizer::new().flags(flags.split(' ')).unwrap().run(SHADER).unwrap().bytes()
}
