//! Removes the stores that the next stage does not read, and the outputs that it does not declare.

use spv_opt_ir::analysis::interface::{LiveInputs, Locations};
use spv_opt_ir::analysis::pointers::{AccessKind, accesses};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::view::Store;
use spv_opt_ir::{Editor, Inst, Module};

use super::{Boundary, Port, replace_variables};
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
        let counts = Locations::default();
        let mut dead = DeadOutputs { entry_point: boundary.producer.inst, stores: Vec::new(), variables: Vec::new() };
        for output in boundary.outputs.iter().filter(|output| boundary.may_change(output)) {
            let variable = output.varying.variable;
            let Some(uses) = LoadsAndStores::of(module, variable).filter(|uses| uses.loads.is_empty()) else {
                continue;
            };
            let is_declared = boundary.inputs.iter().any(|input| may_receive(boundary, input, output));
            let is_unread = |pointer| {
                !is_declared || output.varying.slots(module, &counts, pointer).iter().all(|slot| !read.overlaps(slot))
            };
            let is_dead = |&store: &Inst| module.view(store).is_some_and(|it: Store| is_unread(it.pointer));
            dead.stores.extend(uses.stores.into_iter().filter(is_dead));
            dead.variables.extend((!is_declared).then_some(variable));
        }
        (!dead.stores.is_empty() || !dead.variables.is_empty()).then_some(dead)
    }

    pub(super) fn remove(&self, editor: &mut Editor) {
        self.stores.iter().for_each(|&store| editor.erase(store));
        replace_variables(editor, self.entry_point, &self.variables, &[]);
    }
}

fn may_receive(boundary: &Boundary, input: &Port, output: &Port) -> bool {
    let taken = components(boundary.consumer.module, input);
    input.overlaps(&output.locations) && taken & components(boundary.producer.module, output) != 0
}

/// A bit for each component that a variable within one location takes. Any other is taken to have them all.
fn components(module: &Module, port: &Port) -> u8 {
    match port.assignment.ranges[..] {
        [range] if port.locations.locations.len() == 1 => {
            Locations::default().slots(module, range).next().map_or(u8::MAX, |(_, mask)| mask)
        }
        _ => u8::MAX,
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
