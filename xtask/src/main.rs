//! Development tasks: `cargo xtask --help`.

mod compare;
mod generate;
mod prove;
mod random;
mod spirv_tools;
mod translate;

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
    /// Builds target/spirv-tools, which stands in for the SPIRV-Tools package; run it as `cargo spirv-tools`
    SpirvTools(spirv_tools::Arguments),
    /// Optimizes generated programs, and checks that they behave as before
    Random(random::Arguments),
    /// Checks that optimized shaders behave as before after SPIRV-Cross and naga; needs glslc, spirv-cross and naga
    Translate(translate::Arguments),
    /// Proves the peephole rules and the functions of known bits with the solver z3
    Prove(prove::Arguments),
    /// Measures speed and size beside an installed SPIRV-Tools; run it as `cargo compare`
    Compare(compare::Arguments),
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the repository")
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Compare(arguments) => compare::run(&arguments),
        Task::SpirvTools(arguments) => spirv_tools::run(&arguments),
        Task::Prove(arguments) => prove::run(&arguments),
        Task::Random(arguments) => random::run(arguments),
        Task::Translate(arguments) => translate::run(arguments),
        Task::Generate { grammars, registry } => {
            generate::run(&grammars, &registry, &repository().join("grammar/src/generated"))
        }
    }
}
