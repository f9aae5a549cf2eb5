//! Removes the stores that the next stage does not read, and the outputs that it does not declare.

use spv_opt_ir::analysis::interface::{LiveInputs, Locations};
use spv_opt_ir::analysis::pointers::{AccessKind, accesses};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Store;
use spv_opt_ir::{Editor, Inst};

use super::{Boundary, replace_variables};
use crate::util::variables::LoadsAndStores;

pub(super) struct DeadOutputs {
    entry_point: Inst,
    stores: Vec<Inst>,
    variables: Vec<Inst>,
}

impl DeadOutputs {
    pub(super) fn find(boundary: &Boundary) -> Option<DeadOutputs> {
        let module = boundary.producer.module;
        let read = read_locations(boundary);
        let mut declared = LiveInputs::default();
        declared.locations.extend(boundary.inputs.iter().flat_map(|input| &input.locations.locations));

        let counts = Locations::default();
        let mut dead = DeadOutputs { entry_point: boundary.producer.inst, stores: Vec::new(), variables: Vec::new() };
        for output in boundary.outputs.iter().filter(|output| boundary.may_change(output)) {
            let variable = output.varying.variable;
            let Some(uses) = LoadsAndStores::of(module, variable).filter(|uses| uses.loads.is_empty()) else {
                continue;
            };
            let is_unread = |pointer, by: &LiveInputs| {
                output.varying.slots(module, &counts, pointer).iter().all(|slot| !by.overlaps(slot))
            };
            let is_dead = |&store: &Inst| module.view(store).is_some_and(|it: Store| is_unread(it.pointer, &read));
            dead.stores.extend(uses.stores.into_iter().filter(is_dead));
            dead.variables.extend(is_unread(variable, &declared).then_some(variable));
        }
        (!dead.stores.is_empty() || !dead.variables.is_empty()).then_some(dead)
    }

    pub(super) fn remove(&self, editor: &mut Editor) {
        self.stores.iter().for_each(|&store| editor.erase(store));
        replace_variables(editor, self.entry_point, &self.variables, &[]);
    }
}

fn read_locations(Boundary { consumer, inputs, .. }: &Boundary) -> LiveInputs {
    let module = consumer.module;
    let counts = Locations::default();
    let mut read = LiveInputs::default();
    for input in inputs {
        for access in accesses(module, input.varying.variable) {
            if access.kind != AccessKind::Derive && module.op(access.user) != Op::EntryPoint {
                input.varying.slots(module, &counts, access.pointer).into_iter().for_each(|slot| read.insert(slot));
            }
        }
    }
    read
}
