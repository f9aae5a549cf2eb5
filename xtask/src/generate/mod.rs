//! Turns the Khronos JSON grammars and the Vulkan registry into Rust tables.

mod constants;
mod generators;
mod json;
mod tables;
mod vulkan;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

const NOTICE: &str = "// Written by `cargo xtask generate` from Khronos data (MIT). Do not edit.\n\n";

pub(crate) fn run(grammars: &Path, registry: &Path, output: &Path) -> Result<()> {
    let grammar = json::Grammar::read(grammars)?;
    let read = |path: &Path| fs::read_to_string(path).with_context(|| format!("reading {}", path.display()));
    for (name, text) in [
        ("constants.rs", constants::write(&grammar)?),
        ("tables.rs", tables::write(&grammar)?),
        ("vulkan.rs", vulkan::write(&read(registry)?)?),
        ("generators.rs", generators::write(&read(&grammars.join("../spir-v.xml"))?)?),
    ] {
        let path = output.join(name);
        fs::write(&path, format!("{NOTICE}{text}")).with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}
