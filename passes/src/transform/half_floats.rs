//! Computes in 16 bits what `RelaxedPrecision` allows to, for translators and drivers that ignore the decoration.
//!
//! Memory, images and calls keep their types. A value that is needed at both widths is converted once, where it is made.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::Scalar;
use spv_opt_ir::grammar::{Capability, Decoration, Op};
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Position, Type, TypeKind, Use, operands};

use crate::pass::Flags;
use crate::util::precision::{FloatOperation, component_type, is_single};
use crate::{Context, Pass, Refusal};

pub(super) const RELAXED_TO_HALF: Pass =
    Pass::built_in("relaxed-to-half", "Does RelaxedPrecision arithmetic in 16-bit floats", relaxed_to_half)
        .with(Flags::ALTERS_BEHAVIOUR);

/// The magnitudes that a half holds without becoming zero or infinite.
const HALF_RANGE: std::ops::RangeInclusive<f64> = 1.0 / (1 << 24) as f64..=65504.0;

fn relaxed_to_half(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for function in cx.edited_functions(editor) {
        let chosen = choose(editor, function);
        if !chosen.is_empty() {
            editor.add_capability(Capability::Float16);
            narrow(editor, function, &chosen);
        }
    }
    Ok(())
}

/// The instructions to run on halves, in order: the relaxed ones, and those for which it makes no difference.
fn choose(module: &Module, function: Func) -> Vec<Inst> {
    let with_operation = |inst| Some((inst, FloatOperation::of(module, inst)?));
    let mut candidates: Vec<_> = module.descendants(function).filter_map(with_operation).collect();
    candidates.retain(|&(inst, operation)| can_narrow(module, inst, operation));

    let mut chosen = FxHashSet::default();
    chosen
        .extend(candidates.iter().map(|it| it.0).filter(|&it| module.has_decoration(it, Decoration::RelaxedPrecision)));
    for &(inst, operation) in &candidates {
        let takes_halves = singles(module, inst).all(|operand| chosen.contains(&operand));
        if takes_halves && operation != FloatOperation::Compute {
            chosen.insert(inst);
        }
    }
    for &(inst, operation) in candidates.iter().rev() {
        let feeds_halves = module.is_used(inst) && module.users(inst).all(|user| chosen.contains(&user));
        if feeds_halves && operation == FloatOperation::Move {
            chosen.insert(inst);
        }
    }
    candidates.iter().map(|it| it.0).filter(|inst| chosen.contains(inst)).collect()
}

fn singles(module: &Module, inst: Inst) -> impl Iterator<Item = Inst> {
    module.ids(inst).filter(|&operand| is_single(module, operand))
}

fn can_narrow(module: &Module, inst: Inst, operation: FloatOperation) -> bool {
    let keeps_its_type = |ty| matches!(module.op(module.scalar_type(ty)), Op::TypeInt | Op::TypeBool);
    let fits = |operand| match is_single(module, operand) {
        true => is_in_half_range(module, operand),
        false => module.type_of(operand).is_none_or(keeps_its_type),
    };
    let is_on_singles = match operation {
        FloatOperation::Compare => singles(module, inst).next().is_some(),
        _ => is_single(module, inst),
    };
    is_on_singles && module.ids(inst).all(fits)
}

/// False for a constant like `1e-9` or `1e9`, which is there to stay clear of zero or infinity.
fn is_in_half_range(module: &Module, value: Inst) -> bool {
    let fits = |value: f64| value == 0.0 || !value.is_finite() || HALF_RANGE.contains(&value.abs());
    module.constant_value(value).is_none_or(|lanes| lanes.iter().all(|lane| fits(single_from(lane.bits()))))
}

fn single_from(bits: u64) -> f64 {
    f32::from_bits(bits as u32).into()
}

fn narrow(editor: &mut Editor, function: Func, chosen: &[Inst]) {
    let is_chosen: FxHashSet<Inst> = chosen.iter().copied().collect();
    let mut converter = Converter { function, halves: FxHashMap::default(), starts: FxHashMap::default() };
    for &inst in chosen {
        for index in 0..editor.operands(inst).len() {
            let operand = editor.id_at(inst, index).filter(|&it| is_single(editor, it) && !is_chosen.contains(&it));
            if let Some(half) = operand.and_then(|single| converter.half_of(editor, single)) {
                editor.set_operand(inst, index, half);
            }
        }
    }
    for &inst in chosen {
        editor.undecorate(inst, Decoration::RelaxedPrecision);
        let Some(single) = editor.type_of(inst).filter(|_| is_single(editor, inst)) else { continue };
        let half = half_type(editor, single);
        editor.set_type(inst, half);
        let other_uses: Vec<Use> = editor.uses(inst).filter(|at| !is_chosen.contains(&at.user)).collect();
        if !other_uses.is_empty() {
            let widened = converter.convert(editor, inst, single);
            other_uses.into_iter().for_each(|at| editor.set_use(at, widened));
        }
    }
}

fn half_type(editor: &mut Editor, single: Type) -> Type {
    let half = editor.intern_type(Op::TypeFloat, operands![16u32]);
    match editor.kind(single) {
        TypeKind::Matrix { column, count } => {
            let column = editor.vector_type(half, editor.lanes(column));
            editor.intern_type(Op::TypeMatrix, operands![column, count])
        }
        _ => editor.vector_type(half, editor.lanes(single)),
    }
}

/// Adds the conversions of one function.
struct Converter {
    function: Func,
    halves: FxHashMap<Inst, Inst>,
    /// Where the code of each block starts, since finding that walks its phis.
    starts: FxHashMap<Block, Position>,
}

impl Converter {
    fn half_of(&mut self, editor: &mut Editor, single: Inst) -> Option<Inst> {
        if let Some(&half) = self.halves.get(&single) {
            return Some(half);
        }
        let ty = half_type(editor, editor.type_of(single)?);
        let known = match editor.op(single) {
            Op::Undef => Some(editor.undef(ty)),
            Op::FConvert => editor.ids(single).find(|&source| editor.type_of(source) == Some(ty)),
            _ => half_constant(editor, single, ty),
        };
        let half = known.unwrap_or_else(|| self.convert(editor, single, ty));
        self.halves.insert(single, half);
        Some(half)
    }

    /// `OpFConvert` takes no matrix, so that goes column by column.
    fn convert(&mut self, editor: &mut Editor, value: Inst, ty: Type) -> Inst {
        let position = self.position_after(editor, value);
        let mut builder = editor.at(position);
        let TypeKind::Matrix { column, count } = builder.kind(ty) else {
            return builder.convert(Op::FConvert, ty, value);
        };
        let convert_column = |index| {
            let source = builder.extract(value, &[index]);
            builder.convert(Op::FConvert, column, source)
        };
        let columns: Vec<Inst> = (0..count).map(convert_column).collect();
        builder.construct(ty, columns)
    }

    fn position_after(&mut self, editor: &Editor, value: Inst) -> Position {
        match editor.block_of(value).or(editor.entry_block(self.function)) {
            Some(block) if editor.op(value) == Op::Phi || editor.block_of(value).is_none() => {
                *self.starts.entry(block).or_insert_with(|| editor.start_of_code(block))
            }
            _ => Position::After(value),
        }
    }
}

fn half_constant(editor: &mut Editor, single: Inst, ty: Type) -> Option<Inst> {
    let component = component_type(editor, ty);
    let scalar = Scalar::of(editor, component)?;
    let lanes = editor.constant_value(single)?;
    let rounded = lanes.iter().map(|lane| editor.nearest_float(component, single_from(lane.bits())));
    let lanes: Vec<_> = rounded.map(|bits| Some(scalar.with_bits(bits?))).collect::<Option<_>>()?;
    editor.constant_of(ty, &lanes)
}
