//! Makes instructions by name, in the terms of their [views](crate::view).

use std::ops::Deref;

use super::{Editor, Position};
use crate::grammar::*;
use crate::view::{DebugDeclare, MemoryOperands};
use crate::{Block, Func, Inst, Operand, Operands, Type, TypeKind, operands};

/// Adds instructions at one position, in the order in which they are asked for. See [`Editor::at`].
///
/// Each method infers its result type from its operands, unless [`typed`](Self::typed) has given one. If they determine
/// none, as with a load through something that is no typed pointer, the job fails when the pass returns.
///
/// # Panics
///
/// Each method panics where [`Editor::insert`] does.
pub struct Builder<'e> {
    editor: &'e mut Editor,
    position: Position,
    next_type: Option<Type>,
}

impl Editor {
    /// A builder that adds instructions at `position`: `editor.at(Position::Before(inst)).load(pointer)`.
    #[inline]
    pub fn at(&mut self, position: Position) -> Builder<'_> {
        Builder { editor: self, position, next_type: None }
    }
}

impl Deref for Builder<'_> {
    type Target = Editor;

    #[inline]
    fn deref(&self) -> &Editor {
        self.editor
    }
}

fn concat<T: Into<Operand>>(head: &[Operand], tail: impl IntoIterator<Item = T>) -> Operands {
    let mut operands = Operands::from_slice(head);
    operands.extend(tail.into_iter().map(Into::into));
    operands
}

impl Builder<'_> {
    /// The editor, for the types and constants that the next instruction needs.
    #[inline]
    pub fn editor(&mut self) -> &mut Editor {
        self.editor
    }

    /// Gives the next instruction this result type instead of the inferred one.
    #[inline]
    pub fn typed(&mut self, ty: Type) -> &mut Self {
        self.next_type = Some(ty);
        self
    }

    /// Any instruction.
    #[inline]
    pub fn inst(&mut self, op: Op, ty: Option<Type>, operands: &[Operand]) -> Inst {
        self.next_type = None;
        let inst = self.editor.insert(self.position, op, ty, operands);
        if matches!(self.position, Position::After(_) | Position::Start(_)) {
            self.position = Position::After(inst);
        }
        inst
    }

    /// Any instruction that has a result type.
    #[inline]
    pub fn value(&mut self, op: Op, ty: Type, operands: &[Operand]) -> Inst {
        self.inst(op, Some(ty), operands)
    }

    #[inline]
    fn inferred(&mut self, op: Op, operands: &[Operand], infer: impl FnOnce(&mut Editor) -> Option<Type>) -> Inst {
        match self.next_type.or_else(|| infer(self.editor)) {
            Some(ty) => self.value(op, ty, operands),
            None => self.ill_typed(op, operands),
        }
    }

    /// Unchecked input may lead any pass here, so this is no panic.
    #[cold]
    fn ill_typed(&mut self, op: Op, operands: &[Operand]) -> Inst {
        let void = self.editor.intern_type(Op::TypeVoid, &[]);
        let inst = self.value(op, void, operands);
        self.editor.journal.ill_typed.get_or_insert(inst);
        inst
    }

    /// `OpLoad`
    #[inline]
    pub fn load(&mut self, pointer: Inst) -> Inst {
        self.inferred(Op::Load, operands![pointer], |editor| editor.pointee_of(pointer))
    }

    /// `OpLoad` with memory operands.
    pub fn load_with(&mut self, pointer: Inst, memory_operands: MemoryOperands) -> Inst {
        let operands = concat(operands![pointer], memory_operands.0.iter().copied());
        self.inferred(Op::Load, &operands, |editor| editor.pointee_of(pointer))
    }

    /// `OpStore`
    #[inline]
    pub fn store(&mut self, pointer: Inst, object: Inst) -> Inst {
        self.inst(Op::Store, None, operands![pointer, object])
    }

    /// `OpStore` with memory operands.
    pub fn store_with(&mut self, pointer: Inst, object: Inst, memory_operands: MemoryOperands) -> Inst {
        self.inst(Op::Store, None, &concat(operands![pointer, object], memory_operands.0.iter().copied()))
    }

    /// `OpAccessChain`
    pub fn access_chain(&mut self, base: Inst, indices: &[Inst]) -> Inst {
        self.inferred(Op::AccessChain, &concat(operands![base], indices.iter().copied()), |editor| {
            let class = editor.storage_class_of(base)?;
            let mut pointee = editor.pointee_of(base)?;
            for &index in indices {
                pointee = match editor.kind(pointee) {
                    TypeKind::Struct => editor.constituent_type(pointee, editor.constant_u32(index)?)?,
                    _ => editor.element_type(pointee)?,
                };
            }
            Some(editor.pointer_type(class, pointee))
        })
    }

    /// `OpCompositeExtract`
    #[inline]
    pub fn extract(&mut self, composite: Inst, indices: &[u32]) -> Inst {
        self.inferred(Op::CompositeExtract, &concat(operands![composite], indices.iter().copied()), |editor| {
            editor.type_at_path(editor.type_of(composite)?, indices.iter().copied())
        })
    }

    /// `OpCompositeInsert`
    #[inline]
    pub fn insert(&mut self, object: Inst, composite: Inst, indices: &[u32]) -> Inst {
        let operands = concat(operands![object, composite], indices.iter().copied());
        self.inferred(Op::CompositeInsert, &operands, |editor| editor.type_of(composite))
    }

    /// `OpCompositeConstruct`
    pub fn construct(&mut self, ty: Type, constituents: impl IntoIterator<Item = Inst>) -> Inst {
        self.value(Op::CompositeConstruct, ty, &concat(&[], constituents))
    }

    /// `OpVectorShuffle`
    pub fn shuffle(&mut self, first: Inst, second: Inst, lanes: &[u32]) -> Inst {
        self.inferred(Op::VectorShuffle, &concat(operands![first, second], lanes.iter().copied()), |editor| {
            let scalar = editor.scalar_type(editor.type_of(first)?);
            Some(editor.vector_type(scalar, lanes.len() as u32))
        })
    }

    /// `OpSelect`
    pub fn select(&mut self, condition: Inst, if_true: Inst, if_false: Inst) -> Inst {
        self.inferred(Op::Select, operands![condition, if_true, if_false], |editor| editor.type_of(if_true))
    }

    /// `OpPhi`. The type is given, because a loop's phi is often made before its values.
    pub fn phi(&mut self, ty: Type, incoming: impl IntoIterator<Item = (Inst, Block)>) -> Inst {
        let pairs = incoming.into_iter().flat_map(|(value, block)| [value, block.0]);
        self.value(Op::Phi, ty, &concat(&[], pairs))
    }

    /// `OpBitcast`
    pub fn bitcast(&mut self, ty: Type, value: Inst) -> Inst {
        self.convert(Op::Bitcast, ty, value)
    }

    /// A conversion to `ty`, such as `OpSConvert` or `OpCopyLogical`.
    pub fn convert(&mut self, op: Op, ty: Type, value: Inst) -> Inst {
        self.value(op, ty, operands![value])
    }

    /// `OpCopyObject`
    pub fn copy_object(&mut self, value: Inst) -> Inst {
        self.unary(Op::CopyObject, value)
    }

    /// An operation whose result has the type of its operand, such as `OpFNegate`.
    pub fn unary(&mut self, op: Op, value: Inst) -> Inst {
        self.inferred(op, operands![value], |editor| editor.type_of(value))
    }

    /// An operation whose result has the type of its left operand, such as `OpIAdd` or `OpVectorTimesScalar`.
    pub fn binary(&mut self, op: Op, left: Inst, right: Inst) -> Inst {
        self.inferred(op, operands![left, right], |editor| editor.type_of(left))
    }

    /// A comparison, such as `OpULessThan`, which gives a boolean for each lane.
    pub fn compare(&mut self, op: Op, left: Inst, right: Inst) -> Inst {
        self.inferred(op, operands![left, right], |editor| {
            let lanes = editor.lanes(editor.type_of(left)?);
            let bool = editor.bool_type();
            Some(editor.vector_type(bool, lanes))
        })
    }

    /// An instruction of `GLSL.std.450` whose result has the type of its first argument. Imports the set if need be.
    pub fn glsl(&mut self, op: Glsl, arguments: &[Inst]) -> Inst {
        let set = self.editor.import("GLSL.std.450");
        let operands = concat(operands![set, op], arguments.iter().copied());
        self.inferred(Op::ExtInst, &operands, |editor| editor.type_of(*arguments.first()?))
    }

    /// `OpSampledImage`
    pub fn sampled_image(&mut self, image: Inst, sampler: Inst) -> Inst {
        self.inferred(Op::SampledImage, operands![image, sampler], |editor| {
            let image_type = editor.type_of(image)?;
            Some(editor.intern_type(Op::TypeSampledImage, operands![image_type]))
        })
    }

    /// `OpFunctionCall`
    pub fn call(&mut self, callee: Func, arguments: &[Inst]) -> Inst {
        let operands = concat(operands![callee], arguments.iter().copied());
        self.inferred(Op::FunctionCall, &operands, |editor| editor.type_of(callee))
    }

    /// `OpSelectionMerge`, without hints.
    pub fn selection_merge(&mut self, merge: Block) -> Inst {
        self.inst(Op::SelectionMerge, None, operands![merge, SelectionControl::None])
    }

    /// `OpLoopMerge`, without hints.
    pub fn loop_merge(&mut self, merge: Block, continue_target: Block) -> Inst {
        self.inst(Op::LoopMerge, None, operands![merge, continue_target, LoopControl::None])
    }

    /// `OpBranch`
    pub fn branch(&mut self, target: Block) -> Inst {
        self.inst(Op::Branch, None, operands![target])
    }

    /// `OpBranchConditional`
    pub fn branch_conditional(&mut self, condition: Inst, if_true: Block, if_false: Block) -> Inst {
        self.inst(Op::BranchConditional, None, operands![condition, if_true, if_false])
    }

    /// `OpSwitch`. Each literal takes as many words as the selector's type.
    pub fn switch(&mut self, selector: Inst, default: Block, cases: &[(u64, Block)]) -> Inst {
        let operands =
            self.switch_operands(selector, default, cases).expect("the selector of a new OpSwitch has no type");
        self.inst(Op::Switch, None, &operands)
    }

    /// `OpReturn`
    pub fn return_void(&mut self) -> Inst {
        self.inst(Op::Return, None, &[])
    }

    /// `OpReturnValue`
    pub fn return_value(&mut self, value: Inst) -> Inst {
        self.inst(Op::ReturnValue, None, operands![value])
    }

    /// `OpUnreachable`
    pub fn unreachable(&mut self) -> Inst {
        self.inst(Op::Unreachable, None, &[])
    }

    /// A `DebugValue`, which says that the source variable of a `DebugDeclare` now holds `value`.
    ///
    /// # Panics
    ///
    /// If `declare` is no `DebugDeclare`.
    pub fn debug_value(&mut self, declare: Inst, value: Inst) -> Inst {
        let Some(DebugDeclare { set, local_variable, expression, indices, .. }) = self.view(declare) else {
            panic!("a DebugValue for something that is no DebugDeclare");
        };
        let operands = concat(operands![set, DebugOp::Value, local_variable, value, expression], indices.iter());
        self.inferred(Op::ExtInst, &operands, |editor| editor.type_of(declare))
    }
}
