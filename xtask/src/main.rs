//! Development tasks: `cargo xtask --help`.

mod compare;
mod generate;
mod header;
mod random;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Writes grammar/src/generated from the Khronos grammars and the Vulkan registry
    Generate {
        /// The folder include/spirv/unified1 of SPIRV-Headers
        grammars: PathBuf,
        /// The Vulkan registry, vk.xml
        registry: PathBuf,
    },
    /// Writes the C headers in capi/include
    Header {
        /// Write nothing, and fail if they are out of date
        #[arg(long)]
        check: bool,
    },
    /// Optimizes generated programs, and checks that they behave as before
    Random(random::Arguments),
    /// Measures speed and size beside an installed SPIRV-Tools; run it as `cargo compare`
    Compare(compare::Arguments),
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the repository")
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Compare(arguments) => compare::run(&arguments),
        Task::Header { check } => header::run(&repository().join("capi"), check),
        Task::Random(arguments) => random::run(arguments),
        Task::Generate { grammars, registry } => {
            generate::run(&grammars, &registry, &repository().join("grammar/src/generated"))
        }
    }
}
