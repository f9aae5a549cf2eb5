//! Reshapes accesses for drivers and translators that prefer one form, whether or not the module shrinks.

use std::collections::BTreeMap;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Extract, Load, MemoryOperands, PtrAccessChain};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, Type};

use crate::pass::Flags;
use crate::util::resources::is_buffer;
use crate::util::retype::erase_if_unused;
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(super) const JOIN_ACCESS_CHAINS: Pass =
    Pass::built_in("join-access-chains", "Joins each access chain to the one that it starts from", join_access_chains)
        .with(Flags::RESHAPES_CODE);

/// The share of a composite that is loaded piecemeal at most, unless the user gives another.
const MAX_SHARE: f64 = 0.9;

pub(super) const NARROW_LOADS: Pass =
    Pass::built_in("narrow-loads", "Loads only the used parts of a read-only struct or array", |editor, _| {
        narrow_loads(editor, MAX_SHARE)
    })
    .with(Flags::RESHAPES_CODE);

impl Pass {
    /// Loads only the used parts of a read-only struct or array, if they are less than this share of its parts.
    pub fn narrow_loads_below(share: f64) -> Pass {
        Pass::parameterized("narrow-loads", move |editor, _| narrow_loads(editor, share)).with(Flags::RESHAPES_CODE)
    }
}

/// An access chain, with or without an element that steps from its base to a neighbour.
struct Chain {
    base: Inst,
    element: Option<Inst>,
    indices: Insts,
    is_in_bounds: bool,
}

impl Chain {
    fn of(module: &Module, inst: Inst) -> Option<Chain> {
        let (base, element, indices) = match (module.view(inst), module.view(inst)) {
            (Some(AccessChain { base, indices, .. }), _) => (base, None, indices),
            (_, Some(PtrAccessChain { base, element, indices, .. })) => (base, Some(element), indices),
            _ => return None,
        };
        let is_in_bounds = matches!(module.op(inst), Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain);
        Some(Chain { base, element, indices: indices.iter().collect(), is_in_bounds })
    }

    /// The type whose stride the last step of the chain takes: an array, or the pointer that has only an element.
    fn last_strided(&self, module: &Module) -> Option<Type> {
        let Some((_, leading)) = self.indices.split_last() else { return module.type_of(self.base) };
        let step = |ty, &index| module.constituent_type(ty, module.constant_u32(index).unwrap_or(0));
        let composite = leading.iter().try_fold(module.pointee_of(self.base)?, step)?;
        let is_array = matches!(module.op(composite), Op::TypeArray | Op::TypeRuntimeArray);
        (is_array && !is_buffer(module, module.without_arrays(composite))).then_some(composite)
    }

    /// Moves the chain on by so many elements, as `outer` does from its result.
    fn advance(&mut self, editor: &mut Editor, outer: Inst, pointer_type: Type, elements: Inst) -> Option<()> {
        let stride = |ty| editor.decoration_word(ty, Decoration::ArrayStride);
        let strided = self.last_strided(editor).filter(|&ty| stride(ty) == stride(pointer_type))?;
        let Some(last) = self.indices.last_mut().or(self.element.as_mut()) else {
            self.element = Some(elements);
            return Some(());
        };
        let ty = editor.type_of(*last)?;
        let width = editor
            .width(ty)
            .filter(|&width| editor.type_of(elements).and_then(|it| editor.width(it)) == Some(width))?;
        // An index counts as signed whatever its type.
        let signed = |index| Some(i128::from(editor.splat_value(index)?.signed()));
        *last = match signed(*last).zip(signed(elements)) {
            Some((first, second)) => {
                let limit = 1 << (width - 1);
                let range = match editor.op(strided) {
                    Op::TypePointer => -limit..limit,
                    _ => 0..editor.constituent_count(strided).map_or(limit, |count| limit.min(count.into())),
                };
                let sum = Some(first + second).filter(|sum| range.contains(sum))?;
                editor.constant(ty, sum as u64)
            }
            None if width >= address_width(editor, pointer_type) => {
                let sum = editor.at(Position::Before(outer)).binary(Op::IAdd, *last, elements);
                editor.inherit_non_uniform(elements, sum);
                sum
            }
            None => return None,
        };
        Some(())
    }

    fn write_to(&self, editor: &mut Editor, inst: Inst) {
        let op = match (self.element, self.is_in_bounds) {
            (None, false) => Op::AccessChain,
            (None, true) => Op::InBoundsAccessChain,
            (Some(_), false) => Op::PtrAccessChain,
            (Some(_), true) => Op::InBoundsPtrAccessChain,
        };
        let ids = [self.base].into_iter().chain(self.element).chain(self.indices.iter().copied());
        editor.rewrite(inst, op, &ids.map(Operand::Id).collect::<Operands>());
    }
}

/// A narrower sum of two indices could wrap where the address does not.
fn address_width(module: &Module, pointer_type: Type) -> u32 {
    let is_narrow = module.models().is_some_and(|models| models.addressing == AddressingModel::Physical32);
    if module.is_physical_pointer(pointer_type) && !is_narrow { 64 } else { 32 }
}

fn join_access_chains(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let max_indices = cx.settings.validation.limits.access_chain_indexes as usize;
    let chains = editor.insts_where(Op::is_typed_chain);
    let bases: Vec<Inst> = chains.into_iter().filter_map(|chain| join(editor, chain, max_indices)).collect();
    bases.into_iter().rev().for_each(|base| erase_if_unused(editor, base));
    Ok(())
}

/// Returns the chain that `inst` no longer starts from.
fn join(editor: &mut Editor, inst: Inst, max_indices: usize) -> Option<Inst> {
    let outer = Chain::of(editor, inst)?;
    let mut joined =
        Chain::of(editor, outer.base).filter(|it| it.indices.len() + outer.indices.len() <= max_indices)?;
    if let Some(elements) = outer.element.filter(|&element| editor.constant_bits(element) != Some(0)) {
        joined.advance(editor, inst, editor.type_of(outer.base)?, elements)?;
    }
    joined.indices.extend(outer.indices);
    joined.is_in_bounds &= outer.is_in_bounds;
    joined.write_to(editor, inst);
    editor.inherit_non_uniform(outer.base, inst);
    Some(outer.base)
}

/// The extractions from a load by their first index, if there is nothing else and they read less than `share` of it.
fn extractions(module: &Module, load: Inst, share: f64) -> Option<BTreeMap<u32, Vec<Inst>>> {
    let ty = module.type_of(load).filter(|&ty| matches!(module.op(ty), Op::TypeStruct | Op::TypeArray))?;
    let mut parts = BTreeMap::<u32, Vec<Inst>>::new();
    for user in module.users(load) {
        parts.entry(module.view::<Extract>(user)?.indices.get(0)?).or_default().push(user);
    }
    (share >= 1.0 || (parts.len() as f64) < share * f64::from(module.constituent_count(ty)?)).then_some(parts)
}

fn narrow_loads(editor: &mut Editor, share: f64) -> Result<(), Refusal> {
    use StorageClass as Class;
    let info = editor.info();
    for load in editor.insts_where(|op| op == Op::Load) {
        let Some(Load { pointer, memory_operands: MemoryOperands([]), .. }) = editor.view(load) else { continue };
        let Some(class @ (Class::UniformConstant | Class::Uniform | Class::PushConstant | Class::Input)) =
            editor.storage_class_of(pointer)
        else {
            continue;
        };
        let Some(ty) = editor.type_of(load) else { continue };
        if info.is_volatile(editor, pointer) || editor.is_decorated(load) {
            continue;
        }
        let Some(parts) = extractions(editor, load, share) else { continue };
        for (index, users) in parts {
            let Some(part_type) = editor.constituent_type(ty, index) else { continue };
            let pointer_type = editor.pointer_type(class, part_type);
            let index = editor.u32_constant(index);
            let chain = editor.at(Position::Before(load)).typed(pointer_type).access_chain(pointer, &[index]);
            editor.inherit_non_uniform(pointer, chain);
            let part = editor.at(Position::Before(load)).load(chain);
            for user in users {
                let rest: Operands = [Operand::Id(part)].iter().chain(&editor.operands(user)[2..]).copied().collect();
                if rest.len() == 1 { editor.replace(user, part) } else { editor.set_operands(user, &rest) }
            }
        }
        erase_if_unused(editor, load);
    }
    Ok(())
}
