//! Clamps the indices of typed and untyped access chains.

use spv_opt_ir::analysis::pointers::base_of;
use spv_opt_ir::grammar::{Decoration, Op, StorageClass};
use spv_opt_ir::view::{AccessChain, UntypedAccessChain};
use spv_opt_ir::{Builder, Editor, Inst, Module, Operand, Operands, Position, Type, operands};

use super::clamp::{Bound, clamp};
use super::{MALFORMED, Reason};

/// How many copies may lie between a runtime array and the chain that picks it from its struct.
const MAX_COPIES: usize = 64;

/// An access chain that does not step from its base to a neighbour.
pub(super) struct Chain {
    inst: Inst,
    pub base: Inst,
    pub base_type: Type,
    indices: Vec<Inst>,
}

impl Chain {
    pub(super) fn of(module: &Module, inst: Inst) -> Option<Chain> {
        let (base, base_type, indices) = match module.view(inst) {
            Some(AccessChain { base, indices, .. }) => (base, module.pointee_of(base)?, indices),
            None => module.view(inst).map(|it: UntypedAccessChain| (it.base, it.base_type, it.indices))?,
        };
        Some(Chain { inst, base, base_type, indices: indices.iter().collect() })
    }

    /// The type that the first `steps` indices lead to.
    fn type_after(&self, module: &Module, steps: usize) -> Option<Type> {
        self.indices[..steps].iter().try_fold(self.base_type, |ty, &index| step(module, ty, index))
    }

    pub(super) fn result_type(&self, module: &Module) -> Option<Type> {
        self.type_after(module, self.indices.len())
    }

    fn is_untyped(&self, module: &Module) -> bool {
        module.pointee_of(self.inst).is_none()
    }

    /// The instruction's operands, with only the first `steps` indices.
    fn operands(&self, module: &Module, steps: usize) -> Operands {
        let base_type = self.is_untyped(module).then_some(self.base_type.0);
        base_type.iter().chain([&self.base]).chain(&self.indices[..steps]).copied().map(Operand::Id).collect()
    }

    /// The length of the runtime array that the first `steps` indices lead to.
    fn array_length(&self, builder: &mut Builder, steps: usize) -> Result<Inst, Reason> {
        let Some(to_struct) = steps.checked_sub(1) else {
            let outer = self.outer_chain(builder).ok_or(UNKNOWN_LENGTH)?;
            return outer.array_length(builder, outer.indices.len());
        };
        let structure = self.type_after(builder, to_struct).ok_or(MALFORMED)?;
        let class = builder.storage_class_of(self.base).ok_or(MALFORMED)?;
        let is_storage =
            class == StorageClass::StorageBuffer || builder.has_decoration(structure, Decoration::BufferBlock);
        if builder.op(structure) != Op::TypeStruct || !is_storage {
            return Err(UNKNOWN_LENGTH);
        }
        let member = builder.constant_u32(self.indices[to_struct]).ok_or(MALFORMED)?;
        let mut pointer = self.base;
        if to_struct > 0 {
            let operands = self.operands(builder, to_struct);
            pointer = builder.editor().copy(self.inst, Position::Before(self.inst), |id| id);
            builder.editor().set_operands(pointer, &operands);
            if !self.is_untyped(builder) {
                let ty = builder.editor().pointer_type(class, structure);
                builder.editor().set_type(pointer, ty);
            }
            self.indices[..to_struct].iter().for_each(|&index| builder.editor().inherit_non_uniform(index, pointer));
        }
        let uint = builder.editor().int_type(32, false);
        Ok(match builder.pointee_of(pointer) {
            Some(_) => builder.value(Op::ArrayLength, uint, operands![pointer, member]),
            None => builder.value(Op::UntypedArrayLengthKHR, uint, operands![structure, pointer, member]),
        })
    }

    /// The nearest chain with an index that the base comes from.
    fn outer_chain(&self, module: &Module) -> Option<Chain> {
        let bases = std::iter::successors(Some(self.base), |&pointer| base_of(module, pointer));
        bases.take(MAX_COPIES).filter_map(|pointer| Chain::of(module, pointer)).find(|chain| !chain.indices.is_empty())
    }
}

const UNKNOWN_LENGTH: Reason = "only a runtime array at the end of a storage buffer has a length to ask for";

fn step(module: &Module, composite: Type, index: Inst) -> Option<Type> {
    match module.op(composite) {
        Op::TypeStruct => module.constituent_type(composite, module.constant_u32(index)?),
        _ => module.element_type(composite),
    }
}

/// Leaves any other instruction alone.
pub(super) fn clamp_chain(editor: &mut Editor, inst: Inst) -> Result<(), Reason> {
    let Some(mut chain) = Chain::of(editor, inst) else { return Ok(()) };
    let mut builder = editor.at(Position::Before(inst));
    let mut composite = chain.base_type;
    for position in 0..chain.indices.len() {
        let index = chain.indices[position];
        let bound = match builder.op(composite) {
            Op::TypeStruct => None,
            Op::TypeRuntimeArray => Some(Bound::Computed(chain.array_length(&mut builder, position)?)),
            _ => Some(Bound::of(&mut builder, composite).ok_or("the length of what it indexes is not known")?),
        };
        if let Some(bound) = bound {
            chain.indices[position] = clamp(&mut builder, index, bound).ok_or("an index has more than 64 bits")?;
        }
        composite = step(&builder, composite, index).ok_or(MALFORMED)?;
    }
    let operands = chain.operands(editor, chain.indices.len());
    editor.set_operands(inst, &operands);
    Ok(())
}
