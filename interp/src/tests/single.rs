//! Running one module on inputs of the caller's choice.

use rustc_hash::FxHashSet;
use spv_opt_ir::Module;

use crate::endpoint::Endpoint;
use crate::globals::Globals;
use crate::machine::{Machine, Outcome, OutputSlot, Setup, descriptor_arrays};
use crate::program::Program;
use crate::value::{Format, Scalar};
use crate::world::World;
use crate::{Options, Reason};

/// What a run wrote.
pub(super) struct Outputs(Outcome);

impl Outputs {
    /// The 32-bit word with this index in a buffer, if the run wrote it and it is defined.
    pub(super) fn word(&self, place: Endpoint, index: u32) -> Option<u32> {
        let word =
            self.0.memory.get(&place)?.read(u64::from(index) * 4, Format::WORD, |_, format| Scalar::undefined(format));
        (!word.is_undefined()).then_some(word.bits as u32)
    }

    /// The bits of one scalar of an invocation's output or of a function's result, if it is defined.
    pub(super) fn scalar(&self, place: Endpoint, invocation: usize, index: u32) -> Option<u64> {
        let scalar = self.0.outputs.get(&OutputSlot { invocation, vertex: 0, place, index })?;
        (!scalar.is_undefined()).then_some(scalar.bits)
    }
}

/// Runs one workgroup of the first entry point, or else the first exported function. `buffers` gives the first words
/// of some buffers; all other inputs are generated.
pub(super) fn run(module: &Module, buffers: &[(Endpoint, &[u32])], options: &Options) -> Result<Outputs, Reason> {
    let program = Program::new(module);
    let entry = program.entries.first().ok_or(Reason::NoEntryPoint)?;
    let dictionary = program.dictionary();
    let mut world = World::new(options.seed, 0, &dictionary);
    for &(place, words) in buffers {
        words.iter().zip(0..).for_each(|(&word, index)| world.set(place, index * 4, Scalar::word(word.into())));
    }
    let globals = Globals::new(&program, &options.given_constants().collect(), options.max_memory);
    let kept_arrays: FxHashSet<_> = descriptor_arrays(module).map(|(set, binding, _)| (set, binding)).collect();
    let setup = Setup {
        max_invocations: usize::MAX,
        max_steps: options.max_steps,
        kept_arrays: &kept_arrays,
        upstream: None,
        has_downstream: false,
    };
    Machine::run(&globals, entry, setup, &mut world).0.map(Outputs)
}
