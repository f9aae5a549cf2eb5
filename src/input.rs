//! The forms in which a module can be handed over.

use spv_opt_ir::grammar::Version;
use spv_opt_ir::{Module, ReadError};

/// Something that holds a module: words, the bytes of a binary in either byte order, a hex dump, assembly, a
/// [`Module`], or with the feature `rspirv` a `rspirv::dr::Module`.
pub trait Input {
    /// Reads the module. Assembly without a `; Version: 1.3` comment gets `text_version`.
    fn read(self, text_version: Version) -> Result<Module, ReadError>;
}

macro_rules! inputs {
    ($($($type:ty),+ => |$input:ident, $version:pat_param| $read:expr;)*) => {$($(
        impl Input for $type {
            fn read(self, $version: Version) -> Result<Module, ReadError> {
                let $input = self;
                $read
            }
        }
    )+)*};
}

inputs! {
    &[u32], &Vec<u32> => |words, _| Module::from_words(words);
    &[u8], &Vec<u8> => |bytes, version| Module::read(bytes, version);
    &str, &String => |text, version| Module::read(text.as_bytes(), version);
    Module => |module, _| module.check_encodable().map(|()| module);
    &Module => |module, version| module.clone().read(version);
}

#[cfg(feature = "rspirv")]
inputs! {
    &rspirv::dr::Module => |module, _| Module::from_words(&rspirv::binary::Assemble::assemble(module));
}
