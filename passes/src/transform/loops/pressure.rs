//! An estimate of the registers that a loop needs: the most of its values that are live at once.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Inst, Module};

use crate::util::loops::LoopShape;

/// For one loop that has the bodies of all these. A value lives from its definition to its last use in their order.
/// Those of the headers' phis, and those from outside, live throughout.
pub(super) fn register_pressure(module: &Module, shapes: &[&LoopShape]) -> usize {
    let is_value = |inst: Inst| module.type_of(inst).is_some() && module.op(inst) != Op::Variable;
    let mut throughout: FxHashSet<Inst> = shapes.iter().flat_map(|shape| module.phis(shape.header())).collect();
    let insts: Vec<Inst> = shapes.iter().flat_map(|shape| shape.insts(module)).collect();
    let places: FxHashMap<Inst, usize> = insts.iter().copied().zip(0..).collect();
    let operands = insts.iter().flat_map(|&inst| module.ids(inst)).filter(|&operand| is_value(operand));
    let is_local = |&value: &Inst| module.block_of(value).is_some() || module.op(value) == Op::FunctionParameter;
    throughout.extend(operands.filter(|operand| is_local(operand) && !places.contains_key(operand)));

    let mut ending = vec![0; insts.len() + 1];
    let mut live = 0;
    let mut most = 0;
    for (place, &inst) in insts.iter().enumerate() {
        live -= ending[place];
        let end_at = |user| places.get(&user).copied().filter(|&later| later > place).unwrap_or(insts.len());
        if let Some(end) = module.users(inst).map(end_at).max().filter(|_| !throughout.contains(&inst)) {
            ending[end] += 1;
            live += 1;
        }
        most = most.max(live);
    }
    throughout.len() + most
}
