//! Lifts line and scope markers out of the code when an editor opens, and writes them back when it finishes.

use super::{Editor, Position};
use crate::grammar::{DebugOp, Op};
use crate::{Inst, Location, Markers, Operands, Section, operands};

impl Editor {
    /// Moves an instruction to another source location.
    pub fn set_location(&mut self, inst: impl Into<Inst>, location: Location) {
        self.module.location_of[inst] = location;
    }

    /// A location with these markers, which must stand in [`Section::Markers`].
    pub fn add_location(&mut self, markers: Markers) -> Location {
        self.module.locations.push(markers);
        Location(self.module.locations.len() as u32 - 1)
    }

    fn all_code(&self) -> Vec<Inst> {
        self.section(Section::Globals).chain(self.descendants(Section::Functions.container())).collect()
    }

    pub(super) fn lift_markers(&mut self) {
        if !self.has_debug_info() && !self.may_hold(Op::Line) && !self.may_hold(Op::NoLine) {
            return;
        }
        let mut markers = Markers::default();
        let mut location = Some(Location::NONE);
        for inst in self.all_code() {
            if let Some(field) = markers.field_for(self, inst) {
                *field = Some(inst);
                location = None;
                self.move_to(inst, Position::EndOfSection(Section::Markers));
                continue;
            }
            let current = *location.get_or_insert_with(|| self.add_location(markers));
            self.set_location(inst, current);
            if self.op(inst).is_terminator() {
                markers = Markers::default();
                location = Some(Location::NONE);
            }
        }
    }

    pub(super) fn lower_markers(&mut self) {
        if self.section(Section::Markers).next().is_none() {
            return;
        }
        let mut in_force = [None; 3];
        for inst in self.all_code() {
            let op = self.op(inst);
            let follows_merge = self.prev(inst).is_some_and(|prev| self.op(prev).is_merge());
            if op != Op::Label && !follows_merge {
                let allows_extended = self.block_of(inst).is_some() && op != Op::Phi && !op.is_variable();
                let wanted = self.markers(self.location(inst)).to_array();
                for kind in if allows_extended { 0..3 } else { 2..3 } {
                    in_force[kind] = self.write_marker(in_force[kind], wanted[kind], inst);
                }
            }
            if op.is_terminator() {
                in_force = [None; 3];
            }
            self.set_location(inst, Location::NONE);
        }
        self.erase_where(Section::Markers, |_, _| true);
        self.module.locations.truncate(1);
    }

    /// Writes what it takes to get from the marker in force to the wanted one. Returns the one in force then.
    fn write_marker(&mut self, in_force: Option<Inst>, wanted: Option<Inst>, before: Inst) -> Option<Inst> {
        let opened = wanted.filter(|&marker| !self.ends_range(marker));
        let says = |marker: Option<Inst>| marker.map(|marker| self.operands(marker));
        if says(opened) == says(in_force) {
            return in_force;
        }
        let at = Position::Before(before);
        match (wanted, in_force) {
            // The first time, the marker itself goes back, so that it keeps its id.
            (Some(marker), _) if self.section_of(marker) == Some(Section::Markers) => self.move_to(marker, at),
            (Some(marker), _) => _ = self.copy(marker, at, |id| id),
            (None, Some(marker)) => self.end_range(marker, at),
            (None, None) => {}
        }
        opened
    }

    fn ends_range(&self, marker: Inst) -> bool {
        self.op(marker) == Op::NoLine || matches!(self.debug_op(marker), Some((DebugOp::NoLine | DebugOp::NoScope, _)))
    }

    fn end_range(&mut self, marker: Inst, at: Position) {
        let (op, operands) = match (self.debug_op(marker), self.operands(marker)) {
            (Some((DebugOp::Line, _)), &[set, ..]) => {
                (Op::ExtInst, Operands::from_slice(operands![set, DebugOp::NoLine]))
            }
            (Some(_), &[set, ..]) => (Op::ExtInst, Operands::from_slice(operands![set, DebugOp::NoScope])),
            _ => (Op::NoLine, Operands::new()),
        };
        let end = self.insert(at, op, self.type_of(marker), &operands);
        self.set_location(end, Location::NONE);
    }
}
