//! `InterpolateAt*` takes a pointer to an input. HLSL front ends give it a value, or a pointer to a local copy.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Position};
use spv_opt_validate::Relax;

use super::addresses::{Loaded, chosen_address, is_chosen_among_loads};
use crate::util::resources::interpolant_of;
use crate::util::retype::erase_if_unused;
use crate::util::values::{Insts, moves_constituents};
use crate::{Context, Pass, Refusal};

pub(crate) const FIX_INTERPOLANTS: Pass = Pass::built_in(
    "fix-interpolants",
    "Gives InterpolateAt* the pointer where it was given a loaded value",
    fix_interpolants,
);

/// The operand of `OpExtInst` that holds the first argument.
const INTERPOLANT: usize = 2;
/// How many instructions may stand between the inputs and their interpolation.
const MAX_TRACED: u32 = 256;

fn fix_interpolants(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let may_choose_pointers = cx.relaxed.contains(Relax::HLSL_TYPES);
    for interpolation in editor.insts_where(|op| op == Op::ExtInst) {
        let Some(value) = interpolant_of(editor, interpolation) else { continue };
        let tracer = Tracer { interpolation, may_choose_pointers };
        match editor.storage_class_of(value) {
            // A pointer to a local copy of an input becomes a value, which optimizing traces back to the input.
            Some(StorageClass::Function | StorageClass::Private) => {
                let loaded = editor.at(Position::Before(interpolation)).load(value);
                editor.set_operand(interpolation, INTERPOLANT, loaded);
            }
            None if tracer.leads_to_inputs(editor, value, &mut { MAX_TRACED }) => tracer.fix(editor, value),
            _ => {}
        }
    }
    Ok(())
}

/// Interpolation works lane by lane, so it commutes with whatever only moves or chooses lanes.
#[derive(Clone, Copy)]
struct Tracer {
    interpolation: Inst,
    /// Whether a later pass resolves choices between pointers.
    may_choose_pointers: bool,
}

/// The operands whose lanes an instruction passes on, if that is all it does.
fn moved_values(module: &Module, inst: Inst) -> Option<Insts> {
    let op = module.op(inst);
    let moves = moves_constituents(op)
        || matches!(op, Op::CompositeExtract | Op::VectorExtractDynamic | Op::Select | Op::CopyObject | Op::FConvert);
    let is_float =
        |&value: &Inst| module.type_of(value).is_some_and(|ty| module.op(module.scalar_type(ty)) == Op::TypeFloat);
    let moved: Insts = module.ids(inst).filter(is_float).collect();
    (moves && !moved.is_empty()).then_some(moved)
}

impl Tracer {
    fn is_chosen_input(self, module: &Module, value: Inst) -> bool {
        self.may_choose_pointers && is_chosen_among_loads(module, value, StorageClass::Input)
    }

    fn leads_to_inputs(self, module: &Module, value: Inst, fuel: &mut u32) -> bool {
        *fuel = fuel.saturating_sub(1);
        module.function_of(value).is_none()
            || Loaded::of(module, value, StorageClass::Input).is_some()
            || self.is_chosen_input(module, value)
            || *fuel > 0
                && moved_values(module, value)
                    .is_some_and(|moved| moved.into_iter().all(|value| self.leads_to_inputs(module, value, fuel)))
    }

    fn fix(self, editor: &mut Editor, value: Inst) {
        let whole = editor.ids(value).next().filter(|_| editor.op(value) == Op::CompositeExtract);
        if let Some(pointer) = self.address(editor, value) {
            editor.set_operand(self.interpolation, INTERPOLANT, pointer);
        } else {
            let interpolated = self.interpolate(editor, value);
            editor.replace(self.interpolation, interpolated);
        }
        for unused in [value].into_iter().chain(whole) {
            if matches!(editor.op(unused), Op::Load | Op::CompositeExtract) {
                erase_if_unused(editor, unused);
            }
        }
    }

    fn address(self, editor: &mut Editor, value: Inst) -> Option<Inst> {
        match Loaded::of(editor, value, StorageClass::Input) {
            Some(loaded) => Some(loaded.address(editor, Position::Before(self.interpolation))),
            None => self.is_chosen_input(editor, value).then(|| chosen_address(editor, value, StorageClass::Input)),
        }
    }

    /// What a value that [leads to inputs](Self::leads_to_inputs) is at the place of the interpolation.
    fn interpolate(self, editor: &mut Editor, value: Inst) -> Inst {
        let at = Position::Before(self.interpolation);
        if let Some((pointer, ty)) = self.address(editor, value).zip(editor.type_of(value)) {
            let interpolation = editor.copy(self.interpolation, at, |id| id);
            editor.set_operand(interpolation, INTERPOLANT, pointer);
            editor.set_type(interpolation, ty);
            return interpolation;
        }
        let Some(moved) = moved_values(editor, value) else { return value };
        let interpolated: Insts = moved.iter().map(|&operand| self.interpolate(editor, operand)).collect();
        editor.copy(value, at, |id| moved.iter().position(|&it| it == id).map_or(id, |index| interpolated[index]))
    }
}
