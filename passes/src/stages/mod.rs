//! Optimizes what one stage of a graphics pipeline hands to the next.
//!
//! These are no passes, since they edit two entry points at once, which may lie in two modules. A [`Plan`] is made from
//! both as they are, and then applied to each. The stages have to match.

mod dead_outputs;
mod lanes;
mod packing;
mod rewrite;

use std::collections::BTreeSet;

use spv_opt_ir::analysis::interface::{Assignment, LiveInputs, Locations, Varying};
use spv_opt_ir::analysis::pointers::{AccessKind, accesses};
use spv_opt_ir::grammar::{Capability, Decoration, ExecutionModel, Op, StorageClass};
use spv_opt_ir::view::EntryPoint;
use spv_opt_ir::{Editor, Inst, Module};

use self::dead_outputs::DeadOutputs;
use self::packing::Packing;

/// With these, outputs reach the next stage in ways that are not modelled here.
const UNMODELLED: [Capability; 4] = [
    Capability::GeometryShaderPassthroughNV,
    Capability::PerViewAttributesNV,
    Capability::MeshShadingNV,
    Capability::GeometryStreams,
];

/// An entry point of a valid module.
#[derive(Clone, Copy)]
pub struct Stage<'m> {
    /// The module.
    pub module: &'m Module,
    /// The `OpEntryPoint`.
    pub inst: Inst,
    /// Its operands.
    pub entry: EntryPoint<'m>,
}

/// An input or output that has locations.
struct Port {
    varying: Varying,
    assignment: Assignment,
    /// Every location that it takes a part of.
    locations: LiveInputs,
}

impl<'m> Stage<'m> {
    /// The first entry point of this model.
    pub fn find(module: &'m Module, model: ExecutionModel) -> Option<Stage<'m>> {
        let (inst, entry) = module.entry_points().find(|(_, entry)| entry.model == model)?;
        Some(Stage { module, inst, entry })
    }

    fn ports(self, class: StorageClass) -> Vec<Port> {
        let module = self.module;
        let counts = Locations::default();
        let mut seen = BTreeSet::new();
        let variables = self.entry.interface.iter().filter(|&variable| seen.insert(variable));
        let varyings = variables.filter_map(|variable| Varying::of(module, self.entry.model.into(), variable));
        let port = |varying: Varying| {
            let assignment = Assignment::of(module, varying.stages, varying.variable)?;
            let mut locations = LiveInputs::default();
            varying.slots(module, &counts, varying.variable).into_iter().for_each(|slot| locations.insert(slot));
            Some(Port { varying, assignment, locations })
        };
        varyings.filter(|varying| varying.class == class).filter_map(port).collect()
    }

    /// Whether nothing but this entry point can tell what becomes of a variable.
    fn owns(self, variable: Inst) -> bool {
        let module = self.module;
        let mut listings = module.users(variable).filter(|&user| module.op(user) == Op::EntryPoint);
        listings.all(|user| user == self.inst)
            && module.op(variable) == Op::Variable
            && module.linkage(variable).is_none()
            && !module.has_decoration(variable, Decoration::Volatile)
    }

    /// The locations of the outputs that the stage itself may read.
    pub fn read_back(self) -> LiveInputs {
        let module = self.module;
        let reads = |user, kind| match kind {
            AccessKind::Derive | AccessKind::Store => false,
            _ => module.op(user) != Op::EntryPoint,
        };
        let mut read = LiveInputs::default();
        for output in self.ports(StorageClass::Output) {
            if accesses(module, output.varying.variable).any(|access| reads(access.user, access.kind)) {
                read.locations.extend(output.locations.locations);
            }
        }
        read
    }
}

impl Port {
    fn overlaps(&self, other: &LiveInputs) -> bool {
        // Those beyond the last that any device has are not listed.
        self.locations.locations.is_empty() || !self.locations.locations.is_disjoint(&other.locations)
    }
}

/// Two stages, and what lies between them.
struct Boundary<'m> {
    producer: Stage<'m>,
    consumer: Stage<'m>,
    outputs: Vec<Port>,
    inputs: Vec<Port>,
    /// The outputs at these locations stay as they are.
    pinned: &'m LiveInputs,
}

impl Boundary<'_> {
    fn may_change(&self, output: &Port) -> bool {
        self.producer.owns(output.varying.variable)
            && !output.varying.is_captured(self.producer.module)
            && !output.overlaps(self.pinned)
    }
}

/// One step toward a smaller interface. Each leaves fewer stores, variables, components or locations, or lower
/// locations, so the steps come to an end.
pub struct Plan(Step);

enum Step {
    Remove(DeadOutputs),
    Pack(Packing),
}

impl Plan {
    /// None if nothing is left to do. Both stages should be optimized, since dead code counts as reading. The outputs
    /// at the `pinned` locations stay.
    pub fn new(producer: Stage, consumer: Stage, pinned: &LiveInputs) -> Option<Plan> {
        let is_modelled = |module: &Module| !module.is_opaque() && !module.capabilities().contains_any(&UNMODELLED);
        if !is_modelled(producer.module) || !is_modelled(consumer.module) {
            return None;
        }
        let outputs = producer.ports(StorageClass::Output);
        let inputs = consumer.ports(StorageClass::Input);
        let boundary = Boundary { producer, consumer, outputs, inputs, pinned };
        let removal = DeadOutputs::find(&boundary).map(Step::Remove);
        removal.or_else(|| Packing::find(&boundary).map(Step::Pack)).map(Plan)
    }

    /// Edits the module of the earlier stage, which has to be as the plan saw it.
    pub fn apply_to_producer(&self, editor: &mut Editor) {
        match &self.0 {
            Step::Remove(dead) => dead.remove(editor),
            Step::Pack(packing) => rewrite::outputs(editor, packing),
        }
    }

    /// The same for the later stage. If both lie in one module, one editor has to make both edits.
    pub fn apply_to_consumer(&self, editor: &mut Editor) {
        if let Step::Pack(packing) = &self.0 {
            rewrite::inputs(editor, packing);
        }
    }
}

/// Erases variables that are no longer loaded or stored, and lists others in their place.
fn replace_variables(editor: &mut Editor, entry_point: Inst, old: &[Inst], new: &[Inst]) {
    let Some(EntryPoint { interface, .. }) = editor.view(entry_point) else { return };
    let kept: Vec<Inst> = interface.iter().filter(|variable| !old.contains(variable)).collect();
    editor.set_interface(entry_point, kept.into_iter().chain(new.iter().copied()));
    for &variable in old {
        let pointers: Vec<Inst> = accesses(editor, variable).map(|access| access.user).collect();
        pointers.into_iter().rev().for_each(|pointer| editor.erase(pointer));
        editor.erase(variable);
    }
}
