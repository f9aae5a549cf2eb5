//! The names under which a module meets the outside. They do not depend on ids, so two modules share them.

use std::fmt;

use spv_opt_ir::grammar::{BuiltIn, StorageClass};

/// Where an input comes from or an output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Endpoint {
    /// A buffer, image or sampler.
    Descriptor {
        /// Its `DescriptorSet`.
        set: u32,
        /// Its `Binding`.
        binding: u32,
        /// Its index, if the binding is an array.
        element: u32,
    },
    /// The one object of a storage class like `PushConstant` or `IncomingRayPayloadKHR`.
    Class(StorageClass),
    /// The memory that physical pointers address.
    Device,
    /// An input or output of a stage.
    Location {
        /// Its `Location`.
        location: u32,
        /// Its `Component`, plus 4 times its `Index`.
        component: u32,
    },
    /// A built-in input or output.
    BuiltIn(BuiltIn),
    /// An argument of a kernel or an exported function.
    Argument(u32),
    /// What an exported function returns.
    Result,
    /// The specialization constant with this `SpecId`.
    Specialization(u32),
    /// Something known only by a hash: the texels of an image, or a variable with linkage.
    Other(u32),
}

impl Endpoint {
    /// A binding that is no array.
    pub(crate) const fn binding(set: u32, binding: u32) -> Endpoint {
        Endpoint::Descriptor { set, binding, element: 0 }
    }

    /// The offset of the scalar with this index in one invocation's input.
    pub(crate) fn stage_offset(invocation: usize, index: u32) -> u64 {
        (invocation as u64) << 40 | u64::from(index) << 3
    }

    /// Names the scalar at `offset`.
    pub(crate) fn at(self, offset: u64) -> String {
        match self {
            Endpoint::Location { .. } | Endpoint::BuiltIn(_) => {
                format!("{self}, scalar {}, invocation {}", (offset >> 3) as u32, offset >> 40)
            }
            Endpoint::Argument(_) if offset > 0 => format!("{self}, scalar {}", offset >> 3),
            Endpoint::Argument(_) | Endpoint::Specialization(_) => self.to_string(),
            Endpoint::Device => format!("address {offset:#x}"),
            _ => format!("{self}, byte {offset}"),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Endpoint::Descriptor { set, binding, element: 0 } => write!(f, "set {set} binding {binding}"),
            Endpoint::Descriptor { set, binding, element } => write!(f, "set {set} binding {binding}[{element}]"),
            Endpoint::Class(class) => write!(f, "{class}"),
            Endpoint::Device => f.write_str("device memory"),
            Endpoint::Location { location, component: 0 } => write!(f, "location {location}"),
            Endpoint::Location { location, component } => write!(f, "location {location} component {component}"),
            Endpoint::BuiltIn(built_in) => write!(f, "{built_in}"),
            Endpoint::Argument(index) => write!(f, "argument {index}"),
            Endpoint::Result => f.write_str("the result"),
            Endpoint::Specialization(id) => write!(f, "SpecId {id}"),
            Endpoint::Other(hash) => write!(f, "object {hash:#010x}"),
        }
    }
}
