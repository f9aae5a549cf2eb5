//! Typed views of instructions: `let Some(Store { pointer, object, .. }) = module.view(inst)`.
//!
//! The fields carry the names that the specification gives the operands.

use crate::grammar::*;
use crate::{Block, Func, Inst, Module, Operand, Type, decode_string};

/// The operands of some opcodes, by name.
pub trait View<'m>: Sized {
    /// The view, if the opcode is one of this view's and the operands have its shape.
    fn of(op: Op, operands: &'m [Operand]) -> Option<Self>;

    /// Whether the view may be for this opcode, of this extended set. That is known without a look at the operands.
    #[inline]
    #[doc(hidden)]
    fn is_for(_op: Op, _set: Option<ExtSet>) -> bool {
        true
    }
}

impl Module {
    /// Looks at an instruction through a view.
    #[inline]
    pub fn view<'m, V: View<'m>>(&'m self, inst: impl Into<Inst>) -> Option<V> {
        let inst = inst.into();
        let op = self.op(inst);
        if V::is_for(op, self.ext_set(inst)) { V::of(op, self.operands(inst)) } else { None }
    }
}

/// A field of a view, which takes its words from the front of the operands.
trait Take<'m>: Sized {
    fn take(operands: &mut &'m [Operand]) -> Option<Self>;
}

macro_rules! take_one {
    ($as:ident: $($type:ty = $wrap:expr),*) => {$(
        impl Take<'_> for $type {
            #[inline]
            fn take(operands: &mut &[Operand]) -> Option<Self> {
                operands.split_off_first()?.$as().map($wrap)
            }
        }
    )*};
}

take_one!(id: Inst = Inst::from, Type = Type, Block = Block, Func = Func);
take_one!(word: u32 = u32::from, Op = Op::from, StorageClass = StorageClass, ExecutionModel = ExecutionModel);
take_one!(word: ExecutionMode = ExecutionMode, FunctionControl = FunctionControl, LoopControl = LoopControl);
take_one!(word: SelectionControl = SelectionControl, AddressingModel = AddressingModel, MemoryModel = MemoryModel);
take_one!(word: DebugOp = DebugOp);

impl Take<'_> for Operand {
    #[inline]
    fn take(operands: &mut &[Operand]) -> Option<Self> {
        operands.split_off_first().copied()
    }
}

impl<'m, T: Take<'m>> Take<'m> for Option<T> {
    #[inline]
    fn take(operands: &mut &'m [Operand]) -> Option<Self> {
        Some(T::take(operands))
    }
}

impl<'m> Take<'m> for &'m [Operand] {
    #[inline]
    fn take(operands: &mut &'m [Operand]) -> Option<Self> {
        Some(std::mem::take(operands))
    }
}

/// A run of operands that are all ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ids<'m>(pub &'m [Operand]);

/// A run of operands that are all literals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Words<'m>(pub &'m [Operand]);

macro_rules! run {
    ($run:ident of $item:ty, $as:ident) => {
        impl<'m> $run<'m> {
            /// The items, in order.
            #[inline]
            pub fn iter(self) -> impl DoubleEndedIterator<Item = $item> + Clone + use<'m> {
                self.0.iter().filter_map(|operand| operand.$as())
            }

            /// The item at `index`.
            #[inline]
            pub fn get(self, index: usize) -> Option<$item> {
                self.0.get(index)?.$as()
            }

            /// How many items there are.
            #[inline]
            pub fn len(self) -> usize {
                self.0.len()
            }

            /// Whether there are none.
            #[inline]
            pub fn is_empty(self) -> bool {
                self.0.is_empty()
            }
        }

        impl<'m> Take<'m> for $run<'m> {
            #[inline]
            fn take(operands: &mut &'m [Operand]) -> Option<Self> {
                Some($run(std::mem::take(operands)))
            }
        }
    };
}

run!(Ids of Inst, id);
run!(Words of u32, word);

/// The memory operands of a load, store or copy: a mask and its parameters, or nothing. A copy may have a second set,
/// for its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryOperands<'m>(pub &'m [Operand]);

impl MemoryOperands<'_> {
    /// The first mask; `None` if there is none.
    #[inline]
    pub fn mask(self) -> MemoryAccess {
        self.0.first().and_then(|mask| mask.word()).map_or(MemoryAccess::None, MemoryAccess)
    }

    /// Whether there is not even an empty mask.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Whether they ask for nothing but alignment or caching, so that the access may be merged, moved or removed.
    #[inline]
    pub fn is_ordinary(self) -> bool {
        let mut rest = self.0;
        while let Some(mask) = u32::take(&mut rest).map(MemoryAccess) {
            if !(MemoryAccess::Aligned | MemoryAccess::Nontemporal).contains(mask) {
                return false;
            }
            if mask.contains(MemoryAccess::Aligned) {
                rest.split_off_first();
            }
        }
        true
    }
}

impl<'m> Take<'m> for MemoryOperands<'m> {
    #[inline]
    fn take(operands: &mut &'m [Operand]) -> Option<Self> {
        Some(MemoryOperands(std::mem::take(operands)))
    }
}

/// The words of a literal string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Text<'m>(pub &'m [Operand]);

impl std::fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&decode_string(self.0))
    }
}

impl<'m> Take<'m> for Text<'m> {
    fn take(operands: &mut &'m [Operand]) -> Option<Self> {
        operands.split_off(..crate::operands::string_length(operands)).map(Text)
    }
}

macro_rules! views {
    ($($(#[$doc:meta])* $name:ident $(<$m:lifetime>)? for $($op:ident)|+ { $($field:ident: $type:ty),* })*) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\nA view of" $(, " `Op", stringify!($op), "`")+, ".")]
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub struct $name $(<$m>)? {
            $(pub $field: $type),*
        }

        impl<'m> View<'m> for $name $(<$m>)? {
            #[inline]
            fn of(op: Op, mut operands: &'m [Operand]) -> Option<Self> {
                if !Self::is_for(op, None) {
                    return None;
                }
                Some($name { $($field: Take::take(&mut operands)?),* })
            }

            #[inline]
            fn is_for(op: Op, _: Option<ExtSet>) -> bool {
                matches!(op, $(Op::$op)|+)
            }
        }
    )*};
}

views! {
    Models for MemoryModel { addressing: AddressingModel, memory: MemoryModel }
    EntryPoint<'m> for EntryPoint { model: ExecutionModel, function: Func, name: Text<'m>, interface: Ids<'m> }
    Mode<'m> for ExecutionMode | ExecutionModeId { function: Func, mode: ExecutionMode, arguments: &'m [Operand] }
    SpecConstantOp<'m> for SpecConstantOp { op: Op, operands: &'m [Operand] }

    Function for Function { control: FunctionControl, signature: Type }
    Call<'m> for FunctionCall { callee: Func, arguments: Ids<'m> }

    Variable for Variable { class: StorageClass, initializer: Option<Inst> }
    UntypedVariable for UntypedVariableKHR { class: StorageClass, data_type: Option<Type>, initializer: Option<Inst> }
    Load<'m> for Load { pointer: Inst, memory_operands: MemoryOperands<'m> }
    Store<'m> for Store { pointer: Inst, object: Inst, memory_operands: MemoryOperands<'m> }
    CopyMemory<'m> for CopyMemory { target: Inst, source: Inst, memory_operands: MemoryOperands<'m> }
    AccessChain<'m> for AccessChain | InBoundsAccessChain { base: Inst, indices: Ids<'m> }
    PtrAccessChain<'m> for PtrAccessChain | InBoundsPtrAccessChain { base: Inst, element: Inst, indices: Ids<'m> }
    UntypedAccessChain<'m> for UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR {
        base_type: Type, base: Inst, indices: Ids<'m>
    }
    UntypedPtrAccessChain<'m> for UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR {
        base_type: Type, base: Inst, element: Inst, indices: Ids<'m>
    }
    ArrayLength for ArrayLength { structure: Inst, member: u32 }
    UntypedArrayLength for UntypedArrayLengthKHR { structure: Type, pointer: Inst, member: u32 }

    /// An atomic operation with one set of semantics.
    Atomic for AtomicLoad | AtomicStore | AtomicExchange | AtomicIIncrement | AtomicIDecrement | AtomicIAdd
        | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd | AtomicOr | AtomicXor
        | AtomicFlagTestAndSet | AtomicFlagClear | AtomicFMinEXT | AtomicFMaxEXT | AtomicFAddEXT {
        pointer: Inst, scope: Inst, semantics: Inst, value: Option<Inst>
    }
    AtomicCompareExchange for AtomicCompareExchange | AtomicCompareExchangeWeak {
        pointer: Inst, scope: Inst, equal: Inst, unequal: Inst, value: Inst, comparator: Inst
    }

    SampledImage for SampledImage { image: Inst, sampler: Inst }
    ImageTexelPointer for ImageTexelPointer { image: Inst, coordinate: Inst, sample: Inst }
    ImageSample<'m> for ImageSampleImplicitLod | ImageSampleExplicitLod | ImageSampleProjImplicitLod
        | ImageSampleProjExplicitLod | ImageSparseSampleImplicitLod | ImageSparseSampleExplicitLod
        | ImageSparseSampleProjImplicitLod | ImageSparseSampleProjExplicitLod {
        sampled_image: Inst, coordinate: Inst, image_operands: &'m [Operand]
    }
    /// A sample or gather with a depth comparison.
    ImageDref<'m> for ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjDrefImplicitLod
        | ImageSampleProjDrefExplicitLod | ImageSparseSampleDrefImplicitLod | ImageSparseSampleDrefExplicitLod
        | ImageSparseSampleProjDrefImplicitLod | ImageSparseSampleProjDrefExplicitLod | ImageDrefGather
        | ImageSparseDrefGather {
        sampled_image: Inst, coordinate: Inst, reference: Inst, image_operands: &'m [Operand]
    }
    ImageGather<'m> for ImageGather | ImageSparseGather {
        sampled_image: Inst, coordinate: Inst, component: Inst, image_operands: &'m [Operand]
    }
    ImageRead<'m> for ImageRead | ImageSparseRead | ImageFetch | ImageSparseFetch {
        image: Inst, coordinate: Inst, image_operands: &'m [Operand]
    }
    ImageWrite<'m> for ImageWrite { image: Inst, coordinate: Inst, texel: Inst, image_operands: &'m [Operand] }

    Construct<'m> for CompositeConstruct | ConstantComposite | SpecConstantComposite { constituents: Ids<'m> }
    Extract<'m> for CompositeExtract { composite: Inst, indices: Words<'m> }
    Insert<'m> for CompositeInsert { object: Inst, composite: Inst, indices: Words<'m> }
    Shuffle<'m> for VectorShuffle { first: Inst, second: Inst, lanes: Words<'m> }
    Select for Select { condition: Inst, if_true: Inst, if_false: Inst }

    Phi<'m> for Phi { pairs: Ids<'m> }
    LoopMerge<'m> for LoopMerge { merge: Block, continue_target: Block, control: LoopControl, parameters: Words<'m> }
    SelectionMerge for SelectionMerge { merge: Block, control: SelectionControl }
    Branch for Branch { target: Block }
    BranchConditional<'m> for BranchConditional { condition: Inst, if_true: Block, if_false: Block, weights: Words<'m> }
    Switch<'m> for Switch { selector: Inst, default: Block, targets: &'m [Operand] }
    ReturnValue for ReturnValue { value: Inst }
}

macro_rules! debug_views {
    ($($name:ident $(<$m:lifetime>)? for $op:ident { $($field:ident: $type:ty),* })*) => {$(
        #[doc = concat!("A view of `", stringify!($name), "`, in any set of debug information.")]
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub struct $name $(<$m>)? {
            /// The import of its set.
            pub set: Inst,
            $(pub $field: $type),*
        }

        impl<'m> View<'m> for $name $(<$m>)? {
            #[inline]
            fn of(op: Op, mut operands: &'m [Operand]) -> Option<Self> {
                let set = Inst::take(&mut operands)?;
                if op != Op::ExtInst || DebugOp::take(&mut operands)? != DebugOp::$op {
                    return None;
                }
                Some($name { set, $($field: Take::take(&mut operands)?),* })
            }

            #[inline]
            fn is_for(_: Op, set: Option<ExtSet>) -> bool {
                set.is_some_and(ExtSet::is_debug_info)
            }
        }
    )*};
}

// A line is a literal in some sets and a constant in others.
debug_views! {
    DebugDeclare<'m> for Declare { local_variable: Inst, variable: Inst, expression: Inst, indices: Ids<'m> }
    DebugValue<'m> for Value { local_variable: Inst, value: Inst, expression: Inst, indices: Ids<'m> }
    DebugScope for Scope { scope: Inst, inlined_at: Option<Inst> }
    DebugInlinedAt for InlinedAt { line: Operand, scope: Inst, inlined: Option<Inst> }
}

impl Shuffle<'_> {
    /// The lane that stands for "undefined". It is no index: never add an offset to it.
    pub const UNDEFINED: u32 = u32::MAX;
}

impl<'m> Phi<'m> {
    /// Each value, with the block that it comes from.
    #[inline]
    pub fn incoming(self) -> impl Iterator<Item = (Inst, Block)> + Clone + use<'m> {
        self.pairs.0.chunks_exact(2).filter_map(|pair| Some((pair[0].id()?, Block(pair[1].id()?))))
    }

    /// The value and the block of one entry.
    #[inline]
    pub fn entry(self, index: usize) -> Option<(Inst, Block)> {
        self.pairs.get(2 * index).zip(self.pairs.get(2 * index + 1).map(Block))
    }

    /// The value that comes from `block`.
    #[inline]
    pub fn value_from(self, block: Block) -> Option<Inst> {
        self.incoming().find(|&(_, from)| from == block).map(|(value, _)| value)
    }
}

impl<'m> Switch<'m> {
    /// Each case's literal, as written in one or two words, with its target.
    pub fn cases(self) -> impl Iterator<Item = (u64, Block)> + Clone + use<'m> {
        self.targets.split_inclusive(|operand| operand.id().is_some()).filter_map(|case| {
            let (target, literal) = case.split_last()?;
            Some((Words(literal).iter().rev().fold(0, |bits, word| bits << 32 | u64::from(word)), Block(target.id()?)))
        })
    }
}
