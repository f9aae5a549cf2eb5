//! The interpreter, checked against values that were worked out without it.

mod arithmetic;
mod interfaces;
mod programs;
mod single;

use spv_opt_ir::Module;
use spv_opt_ir::grammar::Version;
use spv_opt_testkit::fixture;

use self::single::{Outputs, run};
use crate::Options;
use crate::endpoint::Endpoint;

fn assemble(text: &str) -> Module {
    Module::assemble(text, Version::V1_3).unwrap()
}

/// Runs a [`fixture::compute`] shader, with these words in its first buffers.
fn compute(lines: &str, inputs: &[&[u32]]) -> Outputs {
    let buffers: Vec<_> =
        inputs.iter().zip(0..).map(|(&words, binding)| (Endpoint::binding(0, binding), words)).collect();
    run(&assemble(&fixture::compute(lines)), &buffers, &Options::default()).unwrap()
}

/// What each invocation leaves in `%out`, if `%r` is stored there.
fn words(lines: &str, x: [u32; 4], y: [u32; 4]) -> [Option<u32>; 4] {
    let outputs = compute(&format!("{lines}\nOpStore %out %r"), &[&x, &y]);
    [0, 1, 2, 3].map(|index| outputs.word(Endpoint::binding(0, 4), index))
}

/// The same for a float, where all invocations have the same inputs.
fn float(lines: &str, f: f32, g: f32) -> Option<f32> {
    let outputs = compute(&format!("{lines}\nOpStore %fout %r"), &[&[], &[], &[f.to_bits(); 4], &[g.to_bits(); 4]]);
    outputs.word(Endpoint::binding(0, 5), 0).map(f32::from_bits)
}
