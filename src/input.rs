//! The forms in which a module can be handed over.

use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Inst, Module, Names, ReadError, escape_controls};

use crate::{Diagnostic, Error, Optimizer};

/// Something that holds a module: words, the bytes of a binary in either byte order, a hex dump, assembly, a
/// [`Module`], or with the feature `rspirv` a `rspirv::dr::Module`.
pub trait Input {
    /// Reads the module. Assembly without a `; Version: 1.3` comment gets `text_version`.
    fn read(self, text_version: Version) -> Result<Module, ReadError>;

    /// The same for a job with passes, which may have to start again from its input.
    #[doc(hidden)]
    fn read_to_edit(self, text_version: Version) -> Result<Module, ReadError>
    where
        Self: Sized,
    {
        self.read(text_version)
    }
}

macro_rules! inputs {
    ($($($type:ty),+ => |$input:ident, $version:pat_param| $read:expr $(, to edit $read_to_edit:expr)?;)*) => {$(
        inputs!(@each [$($type),+] {
            fn read(self, $version: Version) -> Result<Module, ReadError> {
                let $input = self;
                $read
            }

            $(fn read_to_edit(self, $version: Version) -> Result<Module, ReadError> {
                let $input = self;
                $read_to_edit
            })?
        });
    )*};
    (@each [$($type:ty),+] $methods:tt) => {$(impl Input for $type $methods)+};
}

inputs! {
    &[u32], &Vec<u32> => |words, _| Module::from_words(words), to edit Module::from_words_to_edit(words);
    &[u8], &Vec<u8> => |bytes, version| Module::read(bytes, version), to edit Module::read_to_edit(bytes, version);
    &str, &String => |text, version| Module::read(text.as_bytes(), version);
    Module => |module, _| module.check_encodable().map(|()| module);
    &Module => |module, version| module.clone().read(version);
}

#[cfg(feature = "rspirv")]
inputs! {
    &rspirv::dr::Module => |module, _| Module::from_words(&rspirv::binary::Assemble::assemble(module));
}

/// One of the modules of a job that takes several.
#[derive(Clone)]
pub(crate) struct Unit {
    /// What messages call it.
    pub name: String,
    pub module: Module,
}

impl Unit {
    /// Places a finding at an instruction.
    pub(crate) fn place(&self, inst: Inst, finding: Diagnostic) -> Diagnostic {
        finding.at(&self.module, &Names::around(&self.module, inst), inst).in_file(&self.name)
    }

    /// Makes another module of it. An error names it.
    pub(crate) fn try_map(self, change: impl FnOnce(Module) -> Result<Module, Error>) -> Result<Unit, Error> {
        let module = change(self.module).map_err(|error| error.in_file(&self.name))?;
        Ok(Unit { name: self.name, module })
    }
}

impl Optimizer {
    pub(crate) fn read_all(
        &self,
        modules: impl IntoIterator<Item = (impl Into<String>, impl Input)>,
    ) -> Result<Vec<Unit>, Error> {
        let mut units = Vec::new();
        for (name, input) in modules {
            let name = escape_controls(&name.into()).into_owned();
            let module = self.read(input).map_err(|error| error.in_file(&name))?;
            units.push(Unit { name, module });
        }
        Ok(units)
    }
}
