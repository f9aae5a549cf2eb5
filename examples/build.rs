//! A build script that shrinks every `shaders/*.spv` into `OUT_DIR`.
//!
//! Copy it next to your `Cargo.toml`, put `spv-opt` under `[build-dependencies]`, and embed the results with
//! `include_bytes!(concat!(env!("OUT_DIR"), "/blur.spv"))`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use spv_opt::{Optimizer, Target};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaders");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR for a build script")?);
    let job = Optimizer::new().target(Target::Vulkan1_2).flags(["--strip-debug"])?.legalize().optimize_for_size();
    for entry in fs::read_dir("shaders")? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if path.extension().is_some_and(|extension| extension == "spv") {
            let output = job.run(&fs::read(&path)?).map_err(|error| format!("{}: {error}", path.display()))?;
            output
                .warnings
                .iter()
                .for_each(|warning| println!("cargo::warning={}: {}", path.display(), warning.message));
            fs::write(out_dir.join(name), output.bytes())?;
        }
    }
    Ok(())
}
