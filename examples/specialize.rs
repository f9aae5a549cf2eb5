//! Specializes one shader for several pipelines, on threads: `cargo run --example specialize`.

use spv_opt::{Error, Optimizer, SpecValue, Target};

const SOFTEN: u32 = 0;
const WEIGHT: u32 = 1;

fn main() -> Result<(), Error> {
    // Once, when the shader is loaded.
    let shader = Optimizer::new().target(Target::Vulkan1_1).prepare(include_str!("blur.spvasm"))?;

    let pipelines: [(&str, &[(u32, SpecValue)]); 2] =
        [("sharp", &[(SOFTEN, false.into())]), ("soft", &[(SOFTEN, true.into()), (WEIGHT, 0.25f32.into())])];
    std::thread::scope(|threads| {
        let jobs = pipelines.map(|(name, values)| (name, threads.spawn(|| shader.specialize(values))));
        for (name, job) in jobs {
            // These words go to vkCreateShaderModule.
            let words = job.join().expect("specializing does not panic")?;
            println!("{name}: {} words", words.len());
        }
        Ok(())
    })
}
