//! Running two versions of a graphics pipeline side by side.

use spv_opt_ir::Module;
use spv_opt_ir::grammar::ExecutionModel;

use super::{Comparison, Options, Trial, inputs, specialize};
use crate::globals::Globals;
use crate::machine::Wires;
use crate::program::Program;
use crate::verdict::{Coverage, Reason, Verdict};
use crate::world::World;

/// What connects a stage to its neighbours in one round. A module by itself has none.
#[derive(Default)]
pub(super) struct Neighbours {
    /// What the stage before has handed on, in each version.
    pub upstream: Option<[Wires; 2]>,
    pub has_downstream: bool,
    /// What this stage hands on, once both versions have run and agreed.
    pub handed_on: Option<[Wires; 2]>,
    /// What has left the course of some stage so far open.
    pub excuse: Option<&'static str>,
}

/// As [`compare`](super::compare), for the stages of a pipeline in order, each with its module before and after.
///
/// Each stage gets what its own version of the stage before has written at its locations, so those are not compared
/// themselves. A fragment gets the values of one vertex.
pub fn compare_stages(stages: &[(ExecutionModel, [&Module; 2])], options: &Options) -> Verdict {
    let programs: Vec<[Program; 2]> = stages.iter().map(|(_, modules)| modules.map(Program::new)).collect();
    let mut runs = Vec::new();
    for (&(model, _), versions @ [before, after]) in stages.iter().zip(&programs) {
        let entries = versions.each_ref().map(|program| program.entries.iter().find(|it| it.model == Some(model)));
        let [Some(one), Some(other)] = entries else { return Verdict::NotVerified(Reason::NoEntryPoint) };
        runs.push((Trial::new([one, other], before), Comparison::new(before, after, options)));
    }

    let mut dictionary = crate::world::Dictionary::default();
    for own in programs.iter().map(|[before, _]| before.dictionary()) {
        dictionary.integers.extend(own.integers);
        dictionary.floats.extend(own.floats);
    }
    for round in 0..options.rounds {
        if !runs.iter().all(|(trial, _)| trial.wants_more(options)) {
            break;
        }
        let mut neighbours = Neighbours::default();
        let mut read = Vec::new();
        for (index, ([before, after], (trial, comparison))) in programs.iter().zip(&mut runs).enumerate() {
            let mut world = World::new(options.seed, round, &dictionary);
            let specialized = specialize(before, after, &world, options);
            let globals = [before, after].map(|program| Globals::new(program, &specialized, options.max_memory));
            neighbours.has_downstream = index + 1 < programs.len();
            let result = comparison.try_round(trial, &globals, &mut world, &mut neighbours);
            read.extend(inputs(&world, &specialized));
            if let Err(mut mismatch) = result {
                mismatch.subject = format!("{} of the {} stage", mismatch.subject, stages[index].0);
                return Verdict::Different(mismatch.explain(trial.entries[0], round, read));
            }
            neighbours.upstream = neighbours.handed_on.take();
            if neighbours.upstream.is_none() {
                break;
            }
        }
    }

    if let Some(reason) = runs.iter().find_map(|(trial, _)| trial.failure()) {
        return Verdict::NotVerified(reason);
    }
    let mut total = Coverage::default();
    for ((_, comparison), [before, _]) in runs.into_iter().zip(&programs) {
        let own = comparison.finish(before.module);
        total.runs += own.runs;
        total.conclusive_runs += own.conclusive_runs;
        total.values += own.values;
        total.blocks_reached += own.blocks_reached;
        total.blocks += own.blocks;
    }
    if total.values == 0 && total.blocks_reached < total.blocks {
        return Verdict::NotVerified(Reason::NothingObserved);
    }
    Verdict::Same(total)
}
