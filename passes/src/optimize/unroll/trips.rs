//! Counts trips by running the loop's test on constants, so that any recurrence works, and signedness and wrap-around
//! come out right by themselves.

use smallvec::SmallVec;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, Phi};
use spv_opt_ir::{Inst, Module};

use super::Loop;
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::Operation;
use spv_opt_ir::analysis::Value;
use spv_opt_ir::analysis::evaluate;

impl Loop {
    /// None if the test depends on more than constants; else the trips, if they are at most `most`.
    pub(super) fn count_trips(&self, module: &Module, info: &ModuleInfo, most: usize) -> Option<Option<usize>> {
        let BranchConditional { condition, if_true, .. } = module.view(module.last(self.blocks[self.test])?)?;
        let entry = |phi, is_first: bool| {
            module.view::<Phi>(phi)?.incoming().find(|&(_, from)| (from != self.latch) == is_first)
        };
        let first = |phi| Some((phi, value_of(module, info, entry(phi, true)?.0, &Known::new(), &mut 64)?));
        let mut values: Known = module.phis(self.blocks[0]).filter_map(first).take(32).collect();
        for trips in 0..=most {
            if (value_of(module, info, condition, &values, &mut 64)?[0].bits() != 0) == (if_true == self.merge) {
                return Some(Some(trips));
            }
            let next = |&(phi, _): &(Inst, Value)| {
                Some((phi, value_of(module, info, entry(phi, false)?.0, &values, &mut 64)?))
            };
            values = values.iter().filter_map(next).collect();
        }
        Some(None)
    }
}

type Known = SmallVec<[(Inst, Value); 2]>;

/// The value of an expression over constants and the known phis.
fn value_of(module: &Module, info: &ModuleInfo, inst: Inst, known: &Known, fuel: &mut u32) -> Option<Value> {
    *fuel = fuel.checked_sub(1)?;
    if module.block_of(inst).is_none() || module.op(inst) == Op::Phi {
        return module
            .constant_value(inst)
            .or_else(|| known.iter().find(|(phi, _)| *phi == inst).map(|(_, value)| value.clone()));
    }
    let (operation, operands) = Operation::of(module, inst);
    let arguments: SmallVec<[Value; 3]> =
        operands.iter().map(|it| value_of(module, info, it.id()?, known, fuel)).collect::<Option<_>>()?;
    (!module.has_decoration(inst, Decoration::SaturatedConversion) && !arguments.is_empty()).then_some(())?;
    evaluate(module, operation, module.type_of(inst)?, &arguments, info.fast_math(module, inst))
}
