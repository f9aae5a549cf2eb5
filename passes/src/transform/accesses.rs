//! Reshapes accesses for drivers and translators that prefer one form, whether or not the module shrinks.

use std::collections::BTreeMap;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Extract, Load, MemoryOperands};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, operands};

use crate::util::retype::erase_if_unused;
use crate::{Context, Pass, Refusal};

pub(super) const JOIN_ACCESS_CHAINS: Pass =
    Pass::built_in("join-access-chains", "Joins each access chain to the one that it starts from", join_access_chains);

pub(super) const NARROW_LOADS: Pass =
    Pass::built_in("narrow-loads", "Loads only the used parts of a read-only struct or array", |editor, _| {
        narrow_loads(editor, 0.9)
    });

impl Pass {
    /// Loads only the used parts of a read-only struct or array, if they are less than this share of its parts.
    pub fn narrow_loads_below(share: f64) -> Pass {
        Pass::parameterized("narrow-loads", move |editor, _| narrow_loads(editor, share))
    }
}

fn join_access_chains(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let most_indices = cx.settings.validation.limits.access_chain_indexes as usize;
    let mut bases = Vec::new();
    for inst in editor.insts_where(|op| matches!(op, Op::AccessChain | Op::InBoundsAccessChain)) {
        let Some(AccessChain { base, indices, .. }) = editor.view(inst) else { continue };
        if editor.view(base).is_some_and(|inner: AccessChain| inner.indices.len() + indices.len() <= most_indices) {
            let joined: Operands = editor.operands(base).iter().chain(indices.0).copied().collect();
            let op = if editor.op(base) == editor.op(inst) { editor.op(inst) } else { Op::AccessChain };
            editor.rewrite(inst, op, &joined);
            if editor.has_decoration(base, Decoration::NonUniform) {
                editor.decorate(inst, Decoration::NonUniform, &[]);
            }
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
        let (Some(class @ (Class::UniformConstant | Class::Uniform | Class::PushConstant | Class::Input)), Some(ty)) =
            (editor.storage_class_of(pointer), editor.type_of(load))
        else {
            continue;
        };
        let is_plain = !info.is_volatile(editor, pointer) && !editor.is_decorated(load);
        let Some(parts) = extractions(editor, load, share).filter(|_| is_plain) else { continue };
        for (index, users) in parts {
            let Some(part_type) = editor.constituent_type(ty, index) else { continue };
            let (at, pointer_type, index) =
                (Position::Before(load), editor.pointer_type(class, part_type), editor.u32_constant(index));
            let chain = editor.value(at, Op::AccessChain, pointer_type, operands![pointer, index]);
            if editor.has_decoration(pointer, Decoration::NonUniform) {
                editor.decorate(chain, Decoration::NonUniform, &[]);
            }
            let part = editor.value(at, Op::Load, part_type, operands![chain]);
            for user in users {
                let rest: Operands = [Operand::Id(part)].iter().chain(&editor.operands(user)[2..]).copied().collect();
                if rest.len() == 1 { editor.replace(user, part) } else { editor.set_operands(user, &rest) }
            }
        }
        erase_if_unused(editor, load);
    }
    Ok(())
}
