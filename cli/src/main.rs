//! The `spv-opt` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    spv_opt_cli::main(std::env::args_os()).into()
}
