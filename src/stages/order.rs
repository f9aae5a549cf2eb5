//! Finds the stages of a pipeline among the entry points of some modules.

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::ExecutionModel;
use spv_opt_passes::stages::Stage;

use crate::input::Unit;
use crate::{Diagnostic, Error, Severity};

/// The stages in the order in which they run, each with those that may come right after it.
const SUCCESSORS: [(Stages, Stages); 7] = [
    (Stages::TASK, Stages::MESH),
    (Stages::MESH, Stages::FRAGMENT),
    (Stages::VERTEX, Stages::CONTROL.union(Stages::GEOMETRY).union(Stages::FRAGMENT)),
    (Stages::CONTROL, Stages::EVALUATION),
    (Stages::EVALUATION, Stages::GEOMETRY.union(Stages::FRAGMENT)),
    (Stages::GEOMETRY, Stages::FRAGMENT),
    (Stages::FRAGMENT, Stages::empty()),
];

/// A stage, in terms that outlast the edits of its module.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub unit: usize,
    pub model: ExecutionModel,
}

impl Member {
    pub(super) fn stage(self, units: &[Unit]) -> Stage<'_> {
        Stage::find(&units[self.unit].module, self.model).expect("no optimization removes an entry point")
    }

    fn rank(self) -> Option<usize> {
        SUCCESSORS.iter().position(|(stage, _)| stage.intersects(self.model.into()))
    }
}

/// The graphics stages in order. Other entry points take no part.
pub(super) fn of(units: &[Unit]) -> Result<Vec<Member>, Error> {
    let invalid = |message: String| Error::Invalid(vec![Diagnostic::new(Severity::Error, "pipeline-stages", message)]);
    let mut ranked = Vec::new();
    for (unit, Unit { name, module }) in units.iter().enumerate() {
        let members = module.entry_points().map(|(_, entry)| Member { unit, model: entry.model });
        let before = ranked.len();
        ranked.extend(members.filter_map(|member| Some((member.rank()?, member))));
        if ranked.len() == before {
            return Err(invalid(format!("{name} has no entry point of a graphics stage")));
        }
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    for pair in ranked.windows(2) {
        let [(rank, first), (_, second)] = [pair[0], pair[1]];
        let [one, other] = [first, second].map(|it| format!("the {} stage of {}", it.model, units[it.unit].name));
        if first.model == second.model {
            return Err(invalid(format!("a pipeline has each stage once, but there are {one} and {other}")));
        }
        if !SUCCESSORS[rank].1.intersects(second.model.into()) {
            return Err(invalid(format!("in no pipeline does {other} come right after {one}")));
        }
    }
    if ranked.is_empty() {
        return Err(invalid("a pipeline needs at least one stage".into()));
    }
    Ok(ranked.into_iter().map(|(_, member)| member).collect())
}
