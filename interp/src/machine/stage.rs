//! The start and the end of a run: invocations, arguments, and the inputs and outputs of a stage.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Decorated, Inst, Section, Type};

use super::collective::SUBGROUP_SIZE;
use super::flow::Mark;
use super::variables::contents;
use super::{Invocation, Machine, OutputSlot, State};
use crate::endpoint::Endpoint;
use crate::shape::Kind;
use crate::value::{Format, Pointer, Scalar, Value};
use crate::verdict::{Expected, Reason, Run};

/// How many invocations run of a stage that has no workgroups: a quad.
const STAGE_INVOCATIONS: u64 = 4;

/// The place that the decorations of a variable or member give it.
pub(super) fn stage_endpoint<'m>(decorations: impl Iterator<Item = Decorated<'m>>) -> Option<Endpoint> {
    let mut location = None;
    let mut component = 0u32;
    for decorated in decorations {
        match (decorated.kind, decorated.word()) {
            (Decoration::BuiltIn, Some(built_in)) => return Some(Endpoint::BuiltIn(built_in.into())),
            (Decoration::Location, word) => location = word,
            (Decoration::Component, Some(word)) => component |= word,
            (Decoration::Index, Some(word)) => component |= word << 2,
            _ => {}
        }
    }
    Some(Endpoint::Location { location: location?, component })
}

/// One scalar of a stage's input or output.
struct Port {
    pointer: Pointer,
    format: Format,
    place: Endpoint,
    /// Counts the scalars of its place.
    index: u32,
}

impl Machine<'_, '_> {
    pub(super) fn start(&mut self) -> Run<()> {
        let program = self.globals.program;
        let entry = self.entry;
        let block = program.module.entry_block(entry.function).expected()?;
        self.outcome.workgroup_size = self.workgroup_size();
        if self.workgroup_volume() == 0 {
            return Err(Reason::Undefined("a workgroup of size zero"));
        }
        for current in 0..self.workgroup_volume().min(self.setup.max_invocations as u64) as usize {
            let trail = Vec::new();
            self.invocations.push(Invocation {
                state: State::Running,
                values: Default::default(),
                block,
                next: block.0,
                trail,
                is_helper: false,
                vertices: 0,
            });
            self.outcome.effects.push(Vec::new());
            self.current = current;
            // An initializer writes an output even if no instruction does.
            let is_output = |&variable: &Inst| program.module.storage_class_of(variable) == Some(StorageClass::Output);
            for variable in entry.interface.iter().copied().filter(is_output) {
                self.value(variable)?;
            }
            let parameters = program.module.parameters(entry.function).zip(0..);
            let arguments = parameters.map(|(parameter, index)| self.argument(parameter, index)).collect::<Run<_>>()?;
            self.enter_function(entry.function, arguments)?;
        }
        Ok(())
    }

    fn workgroup_size(&self) -> [u64; 3] {
        use ExecutionModel as Model;
        let module = self.globals.program.module;
        let mode = |kinds: &[ExecutionMode]| {
            let (_, mode) = module.modes(self.entry.function).find(|(_, mode)| kinds.contains(&mode.mode))?;
            Some(self.globals.mode_arguments(mode))
        };
        let constant = || {
            let mut constants = module.section(Section::Globals).filter(|&inst| module.op(inst).is_constant());
            let size = constants.find(|&inst| module.built_in(inst) == Some(BuiltIn::WorkgroupSize))?;
            Some(self.globals.constant(size).ok()?.leaves().iter().map(|size| size.bits).collect())
        };
        let sizes = match self.entry.model {
            Some(Model::Vertex | Model::TessellationEvaluation | Model::Geometry | Model::Fragment) => None,
            Some(Model::TessellationControl) => mode(&[ExecutionMode::OutputVertices]),
            Some(
                Model::GLCompute | Model::Kernel | Model::TaskEXT | Model::MeshEXT | Model::TaskNV | Model::MeshNV,
            ) => constant().or_else(|| mode(&[ExecutionMode::LocalSize, ExecutionMode::LocalSizeId])),
            _ => Some(Vec::new()),
        };
        let sizes = sizes.unwrap_or(vec![STAGE_INVOCATIONS]);
        std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))
    }

    fn workgroup_volume(&self) -> u64 {
        self.outcome.workgroup_size.iter().fold(1, |product, &size| product.saturating_mul(size))
    }

    fn argument(&mut self, parameter: Inst, index: u32) -> Run<Value> {
        let ty = self.globals.program.module.type_of(parameter).expected()?;
        let mut scalars = 0..;
        self.globals.fill(ty, &mut |format| {
            let offset = Endpoint::stage_offset(0, scalars.next().unwrap_or(0));
            let scalar = self.world.read(Endpoint::Argument(index), offset, format);
            self.own_half(ty, scalar)
        })
    }

    fn ports(&mut self, variable: Inst, pointer: Pointer) -> Run<Vec<Port>> {
        let module = self.globals.program.module;
        let class = Endpoint::Class(module.storage_class_of(variable).expected()?);
        let mut ports = Vec::new();
        let place = stage_endpoint(module.decorations(variable)).unwrap_or(class);
        self.push_ports(pointer, contents(module, variable).0.expected()?, place, &mut ports)?;
        ports.sort_by_key(|port| port.place);
        for same_place in ports.chunk_by_mut(|a, b| a.place == b.place) {
            same_place.iter_mut().zip(0..).for_each(|(port, index)| port.index = index);
        }
        Ok(ports)
    }

    fn push_ports(&mut self, pointer: Pointer, ty: Type, place: Endpoint, ports: &mut Vec<Port>) -> Run<()> {
        let shape = self.globals.shape(ty)?;
        self.charge(1)?;
        if let Kind::Scalar | Kind::Pointer = shape.kind {
            ports.push(Port {
                pointer: Pointer { is_volatile: false, ..pointer },
                format: shape.format,
                place,
                index: 0,
            });
            return Ok(());
        }
        for index in 0..shape.constituents() {
            let decorations = self.globals.program.module.member_decorations(ty);
            let own = stage_endpoint(decorations.filter(|decorated| decorated.member == Some(index as u32)));
            let constituent = self.constituent(pointer, shape, index as i64)?;
            self.push_ports(constituent, shape.constituent_type(index)?, own.unwrap_or(place), ports)?;
        }
        Ok(())
    }

    /// Fills an input variable.
    pub(super) fn receive(&mut self, variable: Inst, pointer: Pointer) -> Run<()> {
        if self.receive_from_upstream(variable, pointer)? {
            return Ok(());
        }
        let invocation = if self.world.is_uniform() { 0 } else { self.current };
        for Port { pointer, format, place, index } in self.ports(variable, pointer)? {
            let value =
                match if let Endpoint::BuiltIn(built_in) = place { self.built_in(built_in, index) } else { None } {
                    Some(bits) => Scalar::new(format, bits),
                    None => self.world.read(place, Endpoint::stage_offset(invocation, index), format),
                };
            self.store_leaf(pointer, format, value.into())?;
        }
        Ok(())
    }

    /// Makes the invocation a helper. Only a volatile load of the built-in is sure to see that.
    pub(super) fn demote(&mut self) -> Run<()> {
        let module = self.globals.program.module;
        self.invocation().is_helper = true;
        for &variable in self
            .entry
            .interface
            .iter()
            .filter(|&&variable| module.built_in(variable) == Some(BuiltIn::HelperInvocation))
        {
            let pointer = self.pointer(variable)?;
            self.store_leaf(pointer, Format::Bool, Scalar::bool(true).doubted_if(!pointer.is_volatile).into())?;
        }
        Ok(())
    }

    /// The built-ins that have to agree with how the invocations are run.
    fn built_in(&self, built_in: BuiltIn, component: u32) -> Option<u64> {
        let sizes = self.outcome.workgroup_size;
        let index = self.current as u64;
        let subgroup = SUBGROUP_SIZE as u64;
        let axis = (component as usize).min(2);
        let size = sizes[axis];
        let workgroup = self.world.workgroup_id(component);
        let local = sizes[..axis].iter().fold(index, |rest, size| rest / size) % size;
        let mask = |lanes: u64| if component == 0 { lanes } else { 0 };
        let lane = 1 << (index % subgroup);
        Some(match built_in {
            BuiltIn::LocalInvocationId => local,
            BuiltIn::GlobalInvocationId => (workgroup * size).wrapping_add(local),
            BuiltIn::WorkgroupId => workgroup,
            BuiltIn::NumWorkgroups => 2,
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => size,
            BuiltIn::GlobalSize => size.wrapping_mul(2),
            BuiltIn::GlobalOffset | BuiltIn::HelperInvocation => 0,
            BuiltIn::LocalInvocationIndex | BuiltIn::GlobalLinearId | BuiltIn::InvocationId | BuiltIn::VertexIndex => {
                index
            }
            BuiltIn::SubgroupSize | BuiltIn::SubgroupMaxSize => subgroup,
            BuiltIn::NumSubgroups => self.workgroup_volume().div_ceil(subgroup),
            BuiltIn::SubgroupId => index / subgroup,
            BuiltIn::SubgroupLocalInvocationId => index % subgroup,
            BuiltIn::SubgroupEqMask => mask(lane),
            BuiltIn::SubgroupLtMask => mask(lane - 1),
            BuiltIn::SubgroupLeMask => mask(2 * lane - 1),
            BuiltIn::SubgroupGeMask => mask(!(lane - 1)),
            BuiltIn::SubgroupGtMask => mask(!(2 * lane - 1)),
            _ => return None,
        })
    }

    /// Takes what one invocation, or all of them, wrote for the next stage.
    pub(super) fn hand_over_outputs(&mut self, only: Option<usize>) -> Run<()> {
        for (invocation, variable, pointer) in self.outputs.clone() {
            if only.is_some_and(|only| only != invocation) || self.invocations[invocation].is_helper {
                continue;
            }
            let vertex = self.invocations[invocation].vertices;
            let ports =
                if self.send_downstream(variable, pointer)? { Vec::new() } else { self.ports(variable, pointer)? };
            for Port { pointer, format, place, index } in ports {
                let value =
                    self.region(pointer)?.cells.read(pointer.offset, format, |_, format| Scalar::undefined(format));
                self.allocate(1)?;
                if !value.is_undefined() || value.bits != Scalar::undefined(format).bits {
                    self.outcome.outputs.insert(OutputSlot { invocation, vertex, place, index }, value);
                }
            }
            self.clear(pointer)?;
        }
        self.invocation().vertices += 1;
        Ok(())
    }

    /// Records what a function returns, if it is the one that the run started in.
    pub(super) fn hand_over_result(&mut self, result: &Value) {
        if !self.invocation().trail.iter().any(|mark| matches!(mark, Mark::Call(_))) {
            let slot = |index| OutputSlot { invocation: 0, vertex: 0, place: Endpoint::Result, index };
            self.outcome.outputs.extend((0..).map(slot).zip(result.leaves()));
        }
    }

    pub(super) fn finish(&mut self) -> Run<()> {
        // A geometry shader's outputs count only when it emits them.
        if self.entry.model != Some(ExecutionModel::Geometry) {
            self.hand_over_outputs(None)?;
        }
        let written = self.regions.drain(..).filter_map(|region| Some((region.place?, region.cells)));
        self.outcome.memory.extend(written);
        Ok(())
    }
}
