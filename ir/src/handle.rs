//! Handles to instructions, and tables keyed by them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use crate::Module;
use crate::grammar::*;

/// An instruction, and the value that it defines. A handle stays readable after its instruction is erased.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(NonZeroU32);

impl Inst {
    #[inline]
    pub(crate) fn new(index: u32) -> Option<Inst> {
        NonZeroU32::new(index).map(Inst)
    }

    #[inline]
    pub(crate) fn from_index(index: usize) -> Inst {
        Inst::new(index as u32).expect("record 0 is never handed out")
    }

    #[inline]
    pub(crate) fn following(self) -> Inst {
        Inst(self.0.saturating_add(1))
    }

    /// A dense number below [`Module::handle_bound`]. It is not the result id.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize
    }
}

impl fmt::Debug for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub Inst);

        impl From<$name> for Inst {
            #[inline]
            fn from(handle: $name) -> Inst {
                handle.0
            }
        }

        impl From<$name> for Operand {
            #[inline]
            fn from(handle: $name) -> Operand {
                Operand::Id(handle.0)
            }
        }
    };
}

handle! {
    /// An instruction in the role of a type. In an invalid module it may be something else.
    Type
}

handle! {
    /// A block, named by its `OpLabel`.
    Block
}

handle! {
    /// A function, named by its `OpFunction`.
    Func
}

/// One word of an instruction after its result type and result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    // It comes first, so that a fresh pool of slots is all zeros and quick to fill.
    /// An enumerant, a mask, or one word of a number or string.
    Word(u32),
    /// A reference to another instruction.
    Id(Inst),
}

/// One word, not two: operands are most of what the passes hash.
impl Hash for Operand {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(match *self {
            Operand::Id(inst) => inst.0.get(),
            Operand::Word(word) => word,
        });
    }
}

impl Operand {
    /// The instruction that it refers to, unless it is a literal.
    #[inline]
    pub fn id(self) -> Option<Inst> {
        match self {
            Operand::Id(inst) => Some(inst),
            Operand::Word(_) => None,
        }
    }

    /// Its word, unless it is an id.
    #[inline]
    pub fn word(self) -> Option<u32> {
        match self {
            Operand::Id(_) => None,
            Operand::Word(word) => Some(word),
        }
    }
}

impl From<Inst> for Operand {
    #[inline]
    fn from(inst: Inst) -> Operand {
        Operand::Id(inst)
    }
}

impl From<u32> for Operand {
    #[inline]
    fn from(word: u32) -> Operand {
        Operand::Word(word)
    }
}

macro_rules! word_operands {
    ($($type:ident)*) => {$(
        impl From<$type> for Operand {
            #[inline]
            fn from(value: $type) -> Operand {
                Operand::Word(value.0.into())
            }
        }
    )*};
}

word_operands! {
    AddressingModel BuiltIn Capability DebugOp Decoration Dim ExecutionMode ExecutionModel FunctionControl Glsl
    GroupOperation ImageFormat ImageOperands LoopControl MemoryAccess MemoryModel Op OpenCl SelectionControl
    StorageClass
}

/// A slice of operands, from handles, words and enumerants: `operands![pointer, MemoryAccess::Aligned, 4]`.
#[macro_export]
macro_rules! operands {
    ($($operand:expr),* $(,)?) => {
        &[$($crate::Operand::from($operand)),*][..]
    };
}

/// A value for every instruction, also for those made later. It is as large as the module, so make one for a whole
/// pass and not for each function.
#[derive(Clone, Debug)]
pub struct InstMap<T> {
    values: Vec<T>,
    default: T,
}

impl<T: Clone + Default> InstMap<T> {
    /// The default value for each instruction.
    pub fn new(module: &Module) -> InstMap<T> {
        InstMap { values: vec![T::default(); module.handle_bound()], default: T::default() }
    }

    pub(crate) fn with_capacity(handles: usize) -> InstMap<T> {
        InstMap { values: Vec::with_capacity(handles), default: T::default() }
    }

    /// Only a little further, so that pages past the last value stay untouched. The capacity still doubles.
    // Not `#[cold]`: that would spread to a caller whose first write is sure to get here.
    #[inline(never)]
    fn grow_past(&mut self, index: usize) {
        if self.values.capacity() == 0 {
            self.values.reserve(2 * index + 512);
        }
        self.values.resize(index + 128, T::default());
    }
}

/// An empty table, which grows when it is written to.
impl<T: Default> Default for InstMap<T> {
    fn default() -> InstMap<T> {
        InstMap { values: Vec::new(), default: T::default() }
    }
}

impl<T, K: Into<Inst>> Index<K> for InstMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        self.values.get(key.into().index()).unwrap_or(&self.default)
    }
}

impl<T: Clone + Default, K: Into<Inst>> IndexMut<K> for InstMap<T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut T {
        let index = key.into().index();
        if index >= self.values.len() {
            std::hint::cold_path();
            self.grow_past(index);
        }
        &mut self.values[index]
    }
}
