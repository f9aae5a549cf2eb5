//! Webs: the phis and selects through which a value is chosen.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::{Construct, Phi, Select};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, Type};

use crate::util::values::Insts;

pub(super) fn is_choice(module: &Module, value: Inst) -> bool {
    module.op(value) == Op::Phi || condition(module, value).is_some()
}

/// The condition of a select that chooses a whole value. Before SPIR-V 1.4, a vector has it once for each lane.
fn condition(module: &Module, select: Inst) -> Option<Inst> {
    let Select { condition, .. } = module.view(select)?;
    let lane = module.view(condition).and_then(|Construct { constituents, .. }| {
        constituents.get(0).filter(|&first| constituents.iter().all(|other| other == first))
    });
    Some(lane.unwrap_or(condition)).filter(|&condition| module.lane_count(condition) == Some(1))
}

/// The values that a phi or select chooses among.
pub(super) fn options(module: &Module, choice: Inst) -> Insts {
    match (module.view::<Phi>(choice), module.view(choice)) {
        (Some(phi), _) => phi.incoming().map(|(value, _)| value).collect(),
        (_, Some(Select { if_true, if_false, .. })) => SmallVec::from_slice(&[if_true, if_false]),
        _ => Insts::new(),
    }
}

/// Phis and selects, with the other values that enter them.
#[derive(Default)]
pub(super) struct Web {
    pub choices: Vec<Inst>,
    pub sources: Vec<Inst>,
}

impl Web {
    /// The choices that lead to `choice`.
    pub(super) fn behind(module: &Module, choice: Inst) -> Web {
        Web::grow(module, choice, |_| Insts::new())
    }

    /// Those, and all that are connected to them.
    pub(super) fn around(module: &Module, choice: Inst) -> Web {
        Web::grow(module, choice, |choice| module.users(choice).filter(|&user| is_choice(module, user)).collect())
    }

    fn grow(module: &Module, start: Inst, others: impl Fn(Inst) -> Insts) -> Web {
        let mut web = Web { choices: vec![start], sources: Vec::new() };
        let mut seen = FxHashSet::from_iter([start]);
        let mut next = 0;
        while let Some(&choice) = web.choices.get(next) {
            next += 1;
            for value in options(module, choice).into_iter().chain(others(choice)) {
                if seen.insert(value) {
                    if is_choice(module, value) { web.choices.push(value) } else { web.sources.push(value) }
                }
            }
        }
        web
    }

    /// Builds a parallel web of type `ty`, which makes the same choices among the stand-ins of the sources. A stand-in
    /// has to be available wherever its source is. Returns the counterpart of each choice.
    pub(super) fn mirror(
        &self,
        editor: &mut Editor,
        ty: Type,
        mut stand_in: impl FnMut(&mut Editor, Inst) -> Inst,
    ) -> FxHashMap<Inst, Inst> {
        let mut mirrored = FxHashMap::default();
        for &source in &self.sources {
            mirrored.insert(source, stand_in(editor, source));
        }
        for &choice in &self.choices {
            let op = editor.op(choice);
            mirrored.insert(choice, editor.value(Position::Before(choice), op, ty, &[]));
        }
        for &choice in &self.choices {
            let ids = editor.ids(choice).map(|id| mirrored.get(&id).copied().unwrap_or(id));
            let mut operands: Operands = ids.map(Operand::Id).collect();
            if let Some(condition) = condition(editor, choice) {
                operands[0] = condition.into();
            }
            editor.set_operands(mirrored[&choice], &operands);
        }
        mirrored
    }
}
