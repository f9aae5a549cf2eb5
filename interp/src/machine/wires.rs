//! What one stage hands to the next, by location and component, whatever the variables on either side.

use std::collections::BTreeMap;

use spv_opt_ir::analysis::interface::{Assignment, Varying};
use spv_opt_ir::grammar::Decoration;
use spv_opt_ir::{Decorated, Inst, Type};

use super::Machine;
use crate::shape::{Kind, Sort};
use crate::value::{Format, Pointer, Scalar};
use crate::verdict::{Expected, Run};

const COMPONENTS: u64 = 4;

/// A component of a location.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Wire {
    is_patch: bool,
    location: u64,
    component: u64,
}

/// The value on each wire, for each vertex in turn.
#[derive(Default)]
pub(crate) struct Wires(BTreeMap<Wire, Vec<Scalar>>);

/// A scalar of a variable, and its wire.
struct Contact {
    pointer: Pointer,
    format: Format,
    wire: Wire,
    /// Its index, if the variable has an element for each vertex.
    vertex: usize,
}

impl Wire {
    fn obey<'m>(&mut self, decorations: impl Iterator<Item = Decorated<'m>>) {
        for decorated in decorations {
            match (decorated.kind, decorated.word()) {
                (Decoration::Location, Some(location)) => self.location = location.into(),
                (Decoration::Component, Some(component)) => self.component = component.into(),
                (Decoration::Patch, _) => self.is_patch = true,
                _ => {}
            }
        }
    }
}

impl Machine<'_, '_> {
    /// None unless the variable has locations.
    fn varying(&self, variable: Inst) -> Option<Varying> {
        let module = self.globals.program.module;
        let varying = Varying::of(module, self.entry.model?.into(), variable)?;
        Assignment::of(module, varying.stages, variable).map(|_| varying)
    }

    /// Fills an input from the stage before, and says whether there is one that it comes from.
    pub(super) fn receive_from_upstream(&mut self, variable: Inst, pointer: Pointer) -> Run<bool> {
        let Some((upstream, varying)) = self.setup.upstream.zip(self.varying(variable)) else { return Ok(false) };
        let first = if self.world.is_uniform() { 0 } else { self.current };
        for Contact { pointer, format, wire, vertex } in self.contacts(&varying, pointer)? {
            let sent = upstream.0.get(&wire).map(|values| values[(first + vertex) % values.len()]);
            let value = sent.filter(|sent| sent.format == format).unwrap_or(Scalar::undefined(format));
            self.store_leaf(pointer, format, value.into())?;
        }
        Ok(true)
    }

    /// Hands an output to the next stage, and says whether nothing else can see it.
    pub(super) fn send_downstream(&mut self, variable: Inst, pointer: Pointer) -> Run<bool> {
        let Some(varying) = self.varying(variable).filter(|_| self.setup.has_downstream) else { return Ok(false) };
        for Contact { pointer, format, wire, .. } in self.contacts(&varying, pointer)? {
            let value = self.region(pointer)?.cells.read(pointer.offset, format, |_, format| Scalar::undefined(format));
            self.allocate(1)?;
            self.outcome.wires.0.entry(wire).or_default().push(value);
        }
        Ok(!varying.is_captured(self.globals.program.module))
    }

    fn contacts(&mut self, varying: &Varying, pointer: Pointer) -> Run<Vec<Contact>> {
        let module = self.globals.program.module;
        let pointer = Pointer { is_volatile: false, ..pointer };
        let mut start = Wire::default();
        start.obey(module.decorations(varying.variable));
        let mut contacts = Vec::new();
        if !varying.is_per_vertex {
            self.push_contacts(pointer, varying.ty, &mut start, 0, &mut contacts)?;
            return Ok(contacts);
        }
        let array = self.globals.shape(super::variables::contents(module, varying.variable).0.expected()?)?;
        for vertex in 0..array.constituents() {
            let element = self.constituent(pointer, array, vertex as i64)?;
            self.push_contacts(element, varying.ty, &mut { start }, vertex as usize, &mut contacts)?;
        }
        Ok(contacts)
    }

    /// Leaves `next` at the location after the last that the type takes.
    fn push_contacts(
        &mut self,
        pointer: Pointer,
        ty: Type,
        next: &mut Wire,
        vertex: usize,
        contacts: &mut Vec<Contact>,
    ) -> Run<()> {
        let shape = self.globals.shape(ty)?;
        let is_scalar = matches!(shape.kind, Kind::Scalar | Kind::Pointer);
        self.charge(1)?;
        if is_scalar || matches!(shape.kind, Kind::Sequence { sort: Sort::Vector, .. }) {
            let mut at = next.component;
            for lane in 0..shape.constituents() {
                let pointer = if is_scalar { pointer } else { self.constituent(pointer, shape, lane as i64)? };
                let wire = Wire { location: next.location + at / COMPONENTS, component: at % COMPONENTS, ..*next };
                contacts.push(Contact { pointer, format: shape.format, wire, vertex });
                at += shape.format.size().div_ceil(4);
            }
            next.location += at.div_ceil(COMPONENTS);
            return Ok(());
        }
        for index in 0..shape.constituents() {
            let component = next.component;
            let decorations = self.globals.program.module.member_decorations(ty);
            next.obey(decorations.filter(|decorated| decorated.member == Some(index as u32)));
            let constituent = self.constituent(pointer, shape, index as i64)?;
            self.push_contacts(constituent, shape.constituent_type(index)?, next, vertex, contacts)?;
            next.component = component;
        }
        Ok(())
    }
}
