//! Editing what a module declares at its top.

use super::{Editor, Position};
use crate::grammar::*;
use crate::view::EntryPoint;
use crate::{Inst, Operand, Section, encode_string, operands};

impl Editor {
    /// Changes the version in the header, and nothing else.
    pub fn set_version(&mut self, version: Version) {
        if self.version() != version {
            self.module.header.version = version;
            self.tick();
        }
    }

    /// Declares a capability, unless it is declared or implied.
    pub fn add_capability(&mut self, capability: Capability) {
        if !self.has_capability(capability) {
            self.insert(Position::EndOfSection(Section::Capabilities), Op::Capability, None, operands![capability]);
            self.module.capabilities.declare(capability);
        }
    }

    /// Declares an extension, unless it is declared.
    pub fn add_extension(&mut self, extension: Extension) {
        if !self.extensions().contains(extension) {
            self.insert(
                Position::EndOfSection(Section::Extensions),
                Op::Extension,
                None,
                &encode_string(extension.name()),
            );
            self.module.extensions.insert(extension);
        }
    }

    /// The import of an extended set, made if need be.
    pub fn import(&mut self, name: &str) -> Inst {
        let name = encode_string(name);
        let found = self.section(Section::Imports).find(|&import| self.operands(import) == &name[..]);
        found.unwrap_or_else(|| self.insert(Position::EndOfSection(Section::Imports), Op::ExtInstImport, None, &name))
    }

    /// Changes the variables that an `OpEntryPoint` lists.
    pub fn set_interface(&mut self, entry_point: Inst, variables: impl IntoIterator<Item = Inst>) {
        let Some(EntryPoint { interface, .. }) = self.view(entry_point) else { return };
        let old = self.operands(entry_point);
        let head = old[..old.len() - interface.len()].iter().copied();
        let operands: Vec<Operand> = head.chain(variables.into_iter().map(Operand::Id)).collect();
        self.set_operands(entry_point, &operands);
    }
}
