//! Reshapes accesses for drivers and translators that prefer one form, whether or not the module shrinks.

use std::collections::BTreeMap;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Extract, Load, MemoryOperands};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position};

use crate::util::retype::erase_if_unused;
use crate::{Context, Pass, Refusal};

pub(super) const JOIN_ACCESS_CHAINS: Pass =
    Pass::built_in("join-access-chains", "Joins each access chain to the one that it starts from", join_access_chains);

/// The share of a composite that is loaded piecemeal at most, unless the user gives another.
const MAX_SHARE: f64 = 0.9;

pub(super) const NARROW_LOADS: Pass =
    Pass::built_in("narrow-loads", "Loads only the used parts of a read-only struct or array", |editor, _| {
        narrow_loads(editor, MAX_SHARE)
    });

impl Pass {
    /// Loads only the used parts of a read-only struct or array, if they are less than this share of its parts.
    pub fn narrow_loads_below(share: f64) -> Pass {
        Pass::parameterized("narrow-loads", move |editor, _| narrow_loads(editor, share))
    }
}

fn join_access_chains(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let max_indices = cx.settings.validation.limits.access_chain_indexes as usize;
    let mut bases = Vec::new();
    for inst in editor.insts_where(|op| matches!(op, Op::AccessChain | Op::InBoundsAccessChain)) {
        let Some(AccessChain { base, indices, .. }) = editor.view(inst) else { continue };
        if editor.view(base).is_some_and(|inner: AccessChain| inner.indices.len() + indices.len() <= max_indices) {
            let joined: Operands = editor.operands(base).iter().chain(indices.0).copied().collect();
            let op = if editor.op(base) == editor.op(inst) { editor.op(inst) } else { Op::AccessChain };
            editor.rewrite(inst, op, &joined);
            editor.inherit_non_uniform(base, inst);
            bases.push(base);
        }
    }
    bases.into_iter().rev().for_each(|base| erase_if_unused(editor, base));
    Ok(())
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
