//! Where an instruction comes from in the source.
//!
//! In a module as it was read, line and scope markers are ordinary instructions. An editor lifts them out of the code
//! and gives every instruction a [`Location`] instead, so that no pass has to step over them.

use std::iter::successors;

use crate::grammar::{DebugOp, Op};
use crate::{Inst, Module};

/// The markers in force at an instruction while an editor is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location(pub(crate) u32);

impl Location {
    /// No marker is in force.
    pub const NONE: Location = Location(0);
}

/// The latest marker of each kind. It may be the kind that ends a range, like `OpNoLine`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Markers {
    /// `DebugScope` or `DebugNoScope`
    pub scope: Option<Inst>,
    /// `DebugLine` or `DebugNoLine`
    pub debug_line: Option<Inst>,
    /// `OpLine` or `OpNoLine`
    pub line: Option<Inst>,
}

impl Markers {
    /// The three fields, in the order in which they are written.
    #[doc(hidden)]
    pub fn to_array(self) -> [Option<Inst>; 3] {
        [self.scope, self.debug_line, self.line]
    }

    /// The field that `inst` sets, if it is a marker.
    pub(crate) fn field_for(&mut self, module: &Module, inst: Inst) -> Option<&mut Option<Inst>> {
        match (module.op(inst), module.debug_op(inst)) {
            (Op::Line | Op::NoLine, _) => Some(&mut self.line),
            (_, Some((DebugOp::Line | DebugOp::NoLine, _))) => Some(&mut self.debug_line),
            (_, Some((DebugOp::Scope | DebugOp::NoScope, _))) => Some(&mut self.scope),
            _ => None,
        }
    }
}

/// A line of the source that a module was compiled from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file's name, as the module has it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, or 0.
    pub column: u32,
}

impl Module {
    /// Whether an instruction only says where the following ones come from.
    #[inline]
    pub fn is_marker(&self, inst: Inst) -> bool {
        match self.op(inst) {
            Op::Line | Op::NoLine => true,
            Op::ExtInst => Markers::default().field_for(self, inst).is_some(),
            _ => false,
        }
    }

    /// The location of an instruction. It is [`Location::NONE`] unless an editor is open.
    #[inline]
    pub fn location(&self, inst: impl Into<Inst>) -> Location {
        self.location_of[inst]
    }

    /// The markers of a location. Those that a pass has erased are left out.
    pub fn markers(&self, location: Location) -> Markers {
        let markers = self.locations.get(location.0 as usize).copied().unwrap_or_default();
        let [scope, debug_line, line] =
            markers.to_array().map(|marker| marker.filter(|&marker| !self.is_erased(marker)));
        Markers { scope, debug_line, line }
    }

    /// The source line of an instruction, if the module records one. For messages: it may walk back along a block.
    pub fn source_line(&self, inst: Inst) -> Option<SourceLine> {
        let mut markers = self.markers(self.location(inst));
        for earlier in
            successors(self.prev(inst), |&inst| self.prev(inst)).take_while(|&inst| self.op(inst) != Op::Function)
        {
            if let Some(field) = markers.field_for(self, earlier) {
                field.get_or_insert(earlier);
            }
            if markers.line.or(markers.debug_line).is_some() {
                break;
            }
        }
        markers.debug_line.and_then(|marker| self.debug_line(marker)).or_else(|| {
            let marker = markers.line?;
            let file = self.string(self.id_at(marker, 0)?)?;
            Some(SourceLine { file, line: self.word_at(marker, 1)?, column: self.word_at(marker, 2)? })
        })
    }

    fn debug_line(&self, marker: Inst) -> Option<SourceLine> {
        let (_, &[source, line, _, column, ..]) = self.debug_op(marker)? else { return None };
        let file = self.string(self.debug_op(source.id()?)?.1.first()?.id()?)?;
        Some(SourceLine { file, line: self.constant_u32(line.id()?)?, column: self.constant_u32(column.id()?)? })
    }
}
