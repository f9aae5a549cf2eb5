//! One run of one entry point: a few invocations, their memory, and what they leave behind.
//!
//! Each invocation runs alone until it needs the others. When all wait, those that are furthest behind go on together,
//! which makes them reconverge at merge blocks.

mod collective;
mod execute;
mod flow;
mod gradients;
mod memory;
mod opaque;
mod stage;
mod variables;
mod wires;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Block, Inst};

use self::flow::Mark;
use self::memory::{Races, Region};
pub(crate) use self::variables::descriptor_arrays;
pub(crate) use self::wires::Wires;
use crate::cells::Cells;
use crate::endpoint::Endpoint;
use crate::globals::{FloatModes, Globals};
use crate::ops::Operation;
use crate::program::Entry;
use crate::value::{Pointer, RegionId, Scalar, Value};
use crate::verdict::{Expected, Reason, Run};
use crate::world::World;

/// What both runs of a round have in common, besides their inputs.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    pub max_invocations: usize,
    pub max_steps: u64,
    /// The arrays of descriptors that both modules have, by set and binding. Any other one may have been split, so
    /// its element `i` counts as binding `binding + i`.
    pub kept_arrays: &'a FxHashSet<(u32, u32)>,
    /// In a pipeline, what the stage before has handed on.
    pub upstream: Option<&'a Wires>,
    /// Whether a next stage takes the outputs that have locations.
    pub has_downstream: bool,
}

/// Something that an invocation does besides writing memory.
pub(crate) struct Effect {
    pub op: Op,
    pub values: Vec<Scalar>,
}

impl Effect {
    /// Whether it is a volatile load or store.
    pub(crate) fn is_access(&self) -> bool {
        matches!(self.op, Op::Load | Op::Store)
    }

    pub(crate) fn allows(&self, other: &Effect) -> bool {
        self.op == other.op && self.values.iter().zip(&other.values).all(|(value, &other)| value.allows(other))
    }
}

/// One scalar that an invocation hands to the next stage.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OutputSlot {
    pub invocation: usize,
    /// How many vertices the invocation had emitted before.
    pub vertex: u32,
    pub place: Endpoint,
    pub index: u32,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub workgroup_size: [u64; 3],
    /// What was written to buffers.
    pub memory: BTreeMap<Endpoint, Cells>,
    pub outputs: BTreeMap<OutputSlot, Scalar>,
    /// What goes to the next stage, if there is one.
    pub wires: Wires,
    /// For each invocation, in order.
    pub effects: Vec<Vec<Effect>>,
    /// The first thing that left the course of the run open. Any outcome is then as good as this one.
    pub excuse: Option<&'static str>,
    /// The first undefined behaviour, like a division by zero. The run goes on with an undefined value.
    pub hazard: Option<&'static str>,
    /// Whether other values for what is in doubt could have been a hazard.
    pub came_close: bool,
    pub reached: FxHashSet<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// At an instruction that involves other invocations.
    Waiting,
    Done,
}

struct Invocation {
    state: State,
    /// The results that are no constants. Functions do not recurse, so one table serves them all.
    values: FxHashMap<Inst, Value>,
    block: Block,
    next: Inst,
    /// The calls and loops that it is in, outermost first.
    trail: Vec<Mark>,
    /// A helper computes for the sake of its neighbours' derivatives, and writes nothing that lasts.
    is_helper: bool,
    vertices: u32,
}

pub(crate) struct Machine<'a, 'w> {
    globals: &'a Globals<'a>,
    entry: &'a Entry,
    setup: Setup<'a>,
    modes: FloatModes,
    world: &'a mut World<'w>,
    invocations: Vec<Invocation>,
    current: usize,
    regions: Vec<Region>,
    places: FxHashMap<Endpoint, RegionId>,
    /// How many globals are being made, each for the initializer or an operand of the one before.
    unfinished_globals: u32,
    /// The variables that all invocations share.
    shared: FxHashMap<Inst, Pointer>,
    /// Where the blocks in workgroup memory start, once one is used.
    workgroup_blocks: Option<Pointer>,
    /// The variables whose contents go to the next stage, each after the invocation that owns it.
    outputs: Vec<(usize, Inst, Pointer)>,
    /// How often each image has been written.
    image_writes: FxHashMap<u32, u32>,
    races: Races,
    steps: u64,
    scalars_in_memory: u64,
    outcome: Outcome,
}

impl<'a, 'w> Machine<'a, 'w> {
    /// The outcome, and the steps that were taken.
    pub(crate) fn run(
        globals: &'a Globals<'a>,
        entry: &'a Entry,
        setup: Setup<'a>,
        world: &'a mut World<'w>,
    ) -> (Run<Outcome>, u64) {
        let mut machine = Machine {
            globals,
            entry,
            setup,
            modes: globals.float_modes(entry.function),
            world,
            invocations: Vec::new(),
            current: 0,
            regions: Vec::new(),
            places: FxHashMap::default(),
            unfinished_globals: 0,
            shared: FxHashMap::default(),
            workgroup_blocks: None,
            outputs: Vec::new(),
            image_writes: FxHashMap::default(),
            races: Races::default(),
            steps: 0,
            scalars_in_memory: 0,
            outcome: Outcome::default(),
        };
        // The first region is `RegionId::DEVICE`.
        machine.region_of(Endpoint::Device);
        let result = machine.start().and_then(|()| machine.schedule()).and_then(|()| machine.finish());
        (result.map(|()| machine.outcome), machine.steps)
    }

    fn schedule(&mut self) -> Run<()> {
        let mut ready: Vec<_> = (0..self.invocations.len()).collect();
        while !ready.is_empty() {
            for &invocation in &ready {
                self.current = invocation;
                while self.invocation().state == State::Running {
                    self.step()?;
                }
            }
            ready = self.furthest_behind();
            self.charge(self.invocations.len() as u64 / 4)?;
            self.execute_together(&ready)?;
        }
        Ok(())
    }

    fn invocation(&mut self) -> &mut Invocation {
        &mut self.invocations[self.current]
    }

    #[inline]
    fn charge(&mut self, steps: u64) -> Run<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > self.setup.max_steps { Err(Reason::StepLimit) } else { Ok(()) }
    }

    fn allocate(&mut self, scalars: u64) -> Run<()> {
        self.scalars_in_memory = self.scalars_in_memory.saturating_add(scalars);
        if self.scalars_in_memory > self.globals.max_weight { Err(Reason::MemoryLimit) } else { Ok(()) }
    }

    fn excuse(&mut self, cause: &'static str) {
        self.outcome.excuse.get_or_insert(cause);
    }

    fn hazard(&mut self, cause: &'static str) {
        self.outcome.hazard.get_or_insert(cause);
    }

    fn log(&mut self, op: Op, values: Vec<Scalar>) -> Run<()> {
        self.allocate(values.len() as u64 + 1)?;
        self.outcome.effects[self.current].push(Effect { op, values });
        Ok(())
    }

    #[inline]
    fn value(&mut self, inst: Inst) -> Run<Value> {
        let module = self.globals.program.module;
        let is_computed = self.globals.is_address(inst) || module.section_of(inst).is_none();
        if !is_computed || module.type_of(inst).is_none() {
            return self.globals.constant(inst).cloned();
        }
        match self.invocation().values.get(&inst) {
            Some(value) => Ok(value.clone()),
            None => self.first_use_of_global(inst),
        }
    }

    fn scalar(&mut self, inst: Inst) -> Run<Scalar> {
        self.value(inst)?.scalar().expected()
    }

    fn pointer(&mut self, inst: Inst) -> Run<Pointer> {
        self.value(inst)?.pointer().expected()
    }

    fn define(&mut self, inst: Inst, value: Value) {
        self.invocation().values.insert(inst, value);
    }

    fn operation(&mut self, inst: Inst) -> Run<Operation> {
        let modes = self.modes;
        self.globals.operation(inst, &modes, |id| self.value(id))
    }
}
