//! Running two modules side by side.

mod stages;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::{InstMap, Module};

use self::stages::Neighbours;
pub use self::stages::compare_stages;
use crate::cells::Cells;
use crate::endpoint::Endpoint;
use crate::globals::Globals;
use crate::machine::{Effect, Machine, Outcome, Setup, descriptor_arrays};
use crate::program::{Entry, Program};
use crate::value::Scalar;
use crate::verdict::{Coverage, Difference, Reason, Verdict};
use crate::world::World;

/// The most invocations of a workgroup that run if they need each other, and if they do not.
const COOPERATING_INVOCATIONS: usize = 1024;
const INDEPENDENT_INVOCATIONS: usize = 4;
/// How many times more steps the second module may take before it is said not to end.
const SLOWDOWN: u64 = 8;

/// How hard [`compare`] tries.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Decides the inputs.
    pub seed: u64,
    /// How many sets of inputs each entry point gets. The kinds of input repeat after eight.
    pub rounds: u32,
    /// The most instructions in one run, over all its invocations. No further round starts once an entry point has
    /// had a conclusive run and twice this many steps, or eight times as many without one.
    pub max_steps: u64,
    /// Roughly the most bytes that one run allocates.
    pub max_memory: u64,
    /// The `SpecId` and bits of each specialization constant that was given a value on the way to the second module.
    /// Without bits, each constant with that id was frozen at its own default.
    pub specialized: Vec<(u32, Option<u64>)>,
    /// Whether a specialization constant that the second module lacks may have been frozen, and so must keep its
    /// default. If not, it is varied like the others, which shows a wrongly folded one.
    pub may_freeze: bool,
}

impl Options {
    pub(crate) fn given_constants(&self) -> impl Iterator<Item = (u32, u64)> {
        self.specialized.iter().filter_map(|&(id, bits)| Some((id, bits?)))
    }
}

impl Default for Options {
    fn default() -> Options {
        Options {
            seed: 0,
            rounds: 16,
            max_steps: 1 << 20,
            max_memory: 512 << 20,
            specialized: Vec::new(),
            may_freeze: true,
        }
    }
}

/// Whether `after` does what `before` does, or something that `before` leaves open. Both must be valid, or valid but
/// for legalization.
pub fn compare(before: &Module, after: &Module, options: &Options) -> Verdict {
    let before = Program::new(before);
    let after = Program::new(after);
    let counterparts: FxHashMap<_, _> = after.entries.iter().map(|entry| ((&entry.name, entry.model), entry)).collect();
    let mut trials = Vec::new();
    for entry in &before.entries {
        let Some(counterpart) = counterparts.get(&(&entry.name, entry.model)) else {
            let missing = Mismatch::new("the list of entry points", "present", "missing");
            return Verdict::Different(missing.explain(entry, 0, Vec::new()));
        };
        trials.push(Trial::new([entry, counterpart], &before));
    }

    let mut comparison = Comparison::new(&before, &after, options);
    let dictionary = before.dictionary();
    for round in 0..options.rounds {
        let new_world = || World::new(options.seed, round, &dictionary);
        let specialized = specialize(&before, &after, &new_world(), options);
        let globals = [&before, &after].map(|program| Globals::new(program, &specialized, options.max_memory));
        for trial in trials.iter_mut().filter(|trial| trial.wants_more(options)) {
            let mut world = new_world();
            if let Err(mismatch) = comparison.try_round(trial, &globals, &mut world, &mut Neighbours::default()) {
                return Verdict::Different(mismatch.explain(trial.entries[0], round, inputs(&world, &specialized)));
            }
        }
    }

    let coverage = comparison.finish(before.module);
    match trials.iter().find_map(Trial::failure) {
        _ if trials.is_empty() => Verdict::NotVerified(Reason::NoEntryPoint),
        Some(reason) => Verdict::NotVerified(reason),
        None if coverage.values == 0 && coverage.blocks_reached < coverage.blocks => {
            Verdict::NotVerified(Reason::NothingObserved)
        }
        None => Verdict::Same(coverage),
    }
}

/// The bits of each specialization constant that does not keep its default in this round.
fn specialize(before: &Program, after: &Program, world: &World, options: &Options) -> FxHashMap<u32, u64> {
    let remaining: FxHashSet<_> = after.specializations().map(|(id, _)| id).collect();
    let is_free = |id: &u32| {
        (!options.may_freeze || remaining.contains(id)) && options.specialized.iter().all(|(other, _)| other != id)
    };
    let varied = before
        .specializations()
        .filter(|(id, _)| is_free(id))
        .filter_map(|(id, inst)| Some((id, world.specialization(id, before.scalar_format(inst)?)?.bits)));
    varied.chain(options.given_constants()).collect()
}

fn inputs(world: &World, specialized: &FxHashMap<u32, u64>) -> Vec<(String, String)> {
    let mut constants: Vec<_> = specialized.iter().collect();
    constants.sort();
    let constants =
        constants.into_iter().map(|(&id, bits)| (Endpoint::Specialization(id).to_string(), format!("{bits:#x}")));
    // Buffers hold the most and explain the least, so they come last.
    let read = world
        .inputs
        .iter()
        .rev()
        .flat_map(|(place, cells)| cells.iter().map(|(offset, value)| (place.at(offset), value.to_string())));
    constants.chain(read).collect()
}

/// How the comparison of one entry point stands.
struct Trial<'a> {
    entries: [&'a Entry; 2],
    max_invocations: usize,
    steps: u64,
    values: u64,
    has_agreed: bool,
    /// Whether a conclusive run has agreed.
    has_concluded: bool,
    /// Whether a conclusive run has compared something.
    is_verified: bool,
    /// Why some run that agreed was not conclusive.
    excuse: Option<&'static str>,
    /// Why some round came to nothing.
    obstacle: Option<Reason>,
}

impl<'a> Trial<'a> {
    fn new(entries: [&'a Entry; 2], before: &Program) -> Trial<'a> {
        Trial {
            entries,
            max_invocations: if before.cooperates { COOPERATING_INVOCATIONS } else { INDEPENDENT_INVOCATIONS },
            steps: 0,
            values: 0,
            has_agreed: false,
            has_concluded: false,
            is_verified: false,
            excuse: None,
            obstacle: None,
        }
    }

    fn wants_more(&self, options: &Options) -> bool {
        self.steps < options.max_steps.saturating_mul(if self.is_verified { 2 } else { 8 })
    }

    /// Runs that leave at once, or that miss an unsupported instruction by chance, do not make up for the others. Only a
    /// conclusive run outweighs one that differed.
    fn failure(&self) -> Option<Reason> {
        match &self.obstacle {
            Some(reason @ Reason::Undefined(_)) if !self.is_verified => Some(reason.clone()),
            Some(reason) if self.values == 0 || matches!(reason, Reason::Unsupported(_)) => Some(reason.clone()),
            _ if !self.has_agreed => Some(Reason::StepLimit),
            // Runs in which no difference would have counted are no evidence.
            _ if !self.has_concluded || self.values > 0 && !self.is_verified => self.excuse.map(Reason::Undefined),
            _ => None,
        }
    }

    fn give_up_round(&mut self, reason: Reason) {
        if matches!(reason, Reason::StepLimit | Reason::MemoryLimit) {
            self.max_invocations = (self.max_invocations / 16).max(INDEPENDENT_INVOCATIONS);
        }
        let weight =
            |reason: &Reason| (matches!(reason, Reason::Unsupported(_)), matches!(reason, Reason::Undefined(_)));
        self.obstacle = [Some(reason), self.obstacle.take()].into_iter().flatten().max_by_key(weight);
    }
}

struct Comparison<'a> {
    options: &'a Options,
    kept_arrays: FxHashSet<(u32, u32)>,
    coverage: Coverage,
    reached: InstMap<bool>,
}

impl<'a> Comparison<'a> {
    fn new(before: &Program, after: &Program, options: &'a Options) -> Comparison<'a> {
        let arrays: FxHashSet<_> = descriptor_arrays(after.module).collect();
        let kept_arrays = descriptor_arrays(before.module).filter(|array| arrays.contains(array));
        Comparison {
            options,
            kept_arrays: kept_arrays.map(|(set, binding, _)| (set, binding)).collect(),
            coverage: Coverage::default(),
            reached: InstMap::new(before.module),
        }
    }

    fn try_round(
        &mut self,
        trial: &mut Trial,
        globals: &[Globals; 2],
        world: &mut World,
        neighbours: &mut Neighbours,
    ) -> Result<(), Mismatch> {
        let max_invocations = trial.max_invocations;
        let max_steps = self.options.max_steps;
        let upstream = |version: usize| neighbours.upstream.as_ref().map(|wires| &wires[version]);
        let has_downstream = neighbours.has_downstream;
        let setup =
            Setup { max_invocations, max_steps, kept_arrays: &self.kept_arrays, upstream: upstream(0), has_downstream };
        let (before, steps) = Machine::run(&globals[0], trial.entries[0], setup, world);
        trial.steps += steps.min(max_steps);
        let before = match before {
            Ok(outcome) => outcome,
            Err(reason) => {
                trial.give_up_round(reason);
                return Ok(());
            }
        };
        let setup = Setup { max_steps: max_steps.max(steps.saturating_mul(SLOWDOWN)), upstream: upstream(1), ..setup };
        let found = match Machine::run(&globals[1], trial.entries[1], setup, world).0 {
            Ok(after) => check(&before, &after, world).map(|values| (values, after.wires)),
            Err(Reason::StepLimit) => {
                trial.steps += max_steps;
                Err(Mismatch::new(
                    "whether it ends",
                    format!("ends after {steps} steps"),
                    format!("still runs after {} steps", setup.max_steps),
                ))
            }
            Err(reason) => {
                trial.give_up_round(reason);
                return Ok(());
            }
        };
        neighbours.excuse = neighbours.excuse.or(before.excuse);
        match (found, neighbours.excuse) {
            (Err(mismatch), None) => return Err(mismatch),
            (Err(_), Some(excuse)) => trial.give_up_round(Reason::Undefined(excuse)),
            (Ok((values, wires)), excuse) => {
                neighbours.handed_on = Some([before.wires, wires]);
                trial.has_agreed = true;
                trial.values += values;
                trial.excuse = trial.excuse.or(excuse);
                trial.has_concluded |= excuse.is_none();
                trial.is_verified |= excuse.is_none() && values > 0;
                self.coverage.runs += 1;
                self.coverage.conclusive_runs += u32::from(excuse.is_none());
                self.coverage.values += values;
                before.reached.iter().for_each(|&block| self.reached[block] = true);
            }
        }
        Ok(())
    }

    fn finish(self, module: &Module) -> Coverage {
        let blocks = module.functions().flat_map(|function| module.blocks(function));
        let blocks_reached = blocks.clone().filter(|&block| self.reached[block]).count() as u32;
        Coverage { blocks: blocks.count() as u32, blocks_reached, ..self.coverage }
    }
}

struct Mismatch {
    subject: String,
    before: String,
    after: String,
}

impl Mismatch {
    fn new(subject: impl ToString, before: impl ToString, after: impl ToString) -> Mismatch {
        Mismatch { subject: subject.to_string(), before: before.to_string(), after: after.to_string() }
    }

    fn explain(self, entry: &Entry, round: u32, inputs: Vec<(String, String)>) -> Difference {
        let Mismatch { subject, before, after } = self;
        Difference { entry_point: entry.name.clone(), round, subject, before, after, inputs }
    }
}

/// Counts the defined scalars that agree, or finds the first thing that does not.
fn check(before: &Outcome, after: &Outcome, world: &mut World) -> Result<u64, Mismatch> {
    if before.workgroup_size != after.workgroup_size {
        let [before, after] = [before, after].map(|outcome| format!("{:?}", outcome.workgroup_size));
        return Err(Mismatch::new("the workgroup size", before, after));
    }
    let mut count = 0;
    let mut agree = |expected: Scalar, found: Scalar, subject: &dyn Fn() -> String| {
        count += u64::from(!expected.is_undefined());
        if expected.allows(found) { Ok(()) } else { Err(Mismatch::new(subject(), expected, found)) }
    };

    let unwritten = Cells::default();
    for &place in before.memory.keys().chain(after.memory.keys().filter(|place| !before.memory.contains_key(place))) {
        let [expected, found] = [before, after].map(|outcome| outcome.memory.get(&place).unwrap_or(&unwritten));
        for (offset, written) in
            expected.iter().chain(found.iter().filter(|&(offset, _)| expected.get(offset).is_none()))
        {
            let [expected, found] = [expected, found]
                .map(|cells| cells.read(offset, written.format, |at, format| world.read(place, at, format)));
            agree(expected, found, &|| place.at(offset))?;
        }
    }

    for (slot, &expected) in &before.outputs {
        let subject = || match (slot.place, slot.vertex) {
            (Endpoint::Result, _) => format!("the result, scalar {}", slot.index),
            (place, 0) => format!("output {}", place.at(Endpoint::stage_offset(slot.invocation, slot.index))),
            (place, vertex) => {
                format!("output {}, vertex {vertex}", place.at(Endpoint::stage_offset(slot.invocation, slot.index)))
            }
        };
        agree(expected, after.outputs.get(slot).copied().unwrap_or(Scalar::undefined(expected.format)), &subject)?;
    }

    for (invocation, (expected, found)) in before.effects.iter().zip(&after.effects).enumerate() {
        let mut found = found.iter();
        for (index, expected) in expected.iter().map(Some).chain([None]).enumerate() {
            let subject = || format!("effect {index} of invocation {invocation}");
            // An access may become volatile.
            let found =
                found.find(|found| !found.is_access() || expected.is_some_and(|expected| expected.allows(found)));
            match (expected, found) {
                (None, None) => {}
                (Some(expected), Some(found))
                    if (expected.op, expected.values.len()) == (found.op, found.values.len()) =>
                {
                    for (operand, (&value, &other)) in expected.values.iter().zip(&found.values).enumerate() {
                        agree(value, other, &|| format!("{}, scalar {operand} of {}", subject(), expected.op))?;
                    }
                }
                _ => return Err(Mismatch::new(subject(), describe(expected), describe(found))),
            }
        }
    }

    match after.hazard {
        Some(hazard) if before.hazard.is_none() && !before.came_close => {
            Err(Mismatch::new("undefined behaviour", "has none", hazard))
        }
        _ => Ok(count),
    }
}

fn describe(effect: Option<&Effect>) -> String {
    match effect {
        None => "nothing".into(),
        Some(effect) if effect.is_access() => format!("a volatile {}", effect.op),
        Some(effect) => effect.op.to_string(),
    }
}
