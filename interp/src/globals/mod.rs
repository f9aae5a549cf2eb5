//! The types and constants of a module under one choice of specialization constants.

mod shapes;

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Mode, SpecConstantOp};
use spv_opt_ir::{Func, Inst, InstMap, Operand, Section, Type};

use crate::float::Float;
use crate::math::{Math, Rules};
use crate::ops::Operation;
use crate::program::Program;
use crate::shape::{COOPERATIVE_LENGTH, Kind, Shape, Sort};
use crate::value::{Format, Pointer, Scalar, Value};
use crate::verdict::{Expected, Reason, Run};
use crate::world::hash;

/// What a scalar costs, in a value or in memory.
const BYTES_PER_SCALAR: u64 = 64;

enum Global {
    Type(Shape),
    Constant(Value),
    /// A constant that is made from the address of a variable, and so has a value only in a run.
    Relocation,
    /// This matters only if a run gets to use it.
    Failed(Reason),
}

pub(crate) struct Globals<'a> {
    pub program: &'a Program<'a>,
    globals: Vec<Global>,
    indices: InstMap<Option<u32>>,
    /// The greatest [`Shape::weight`] that the memory limit allows.
    pub max_weight: u64,
}

/// The rules that an entry point sets for floats of 16, 32 and 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct FloatModes([Rules; 3]);

impl FloatModes {
    fn index(width: u32) -> usize {
        (width as usize / 32).min(2)
    }
}

impl<'a> Globals<'a> {
    /// `specialized` holds bits by `SpecId`.
    pub(crate) fn new(program: &'a Program, specialized: &FxHashMap<u32, u64>, max_memory: u64) -> Globals<'a> {
        let module = program.module;
        let max_weight = max_memory / BYTES_PER_SCALAR;
        let mut globals = Globals { program, globals: Vec::new(), indices: InstMap::new(module), max_weight };
        let mut total_weight = 0u64;
        for inst in module.section(Section::Globals) {
            let inst = module.id_at(inst, 0).filter(|_| module.op(inst) == Op::TypeForwardPointer).unwrap_or(inst);
            let global = match module.op(inst) {
                op if op.is_type() => globals.new_shape(Type(inst)).map(Global::Type),
                op if op.is_constant() && module.ids(inst).any(|it| globals.is_address(it)) => Ok(Global::Relocation),
                op if op.is_constant() || op == Op::Undef => globals.shape_of(inst).and_then(|shape| {
                    total_weight = total_weight.saturating_add(shape.weight);
                    if total_weight > max_weight {
                        return Err(Reason::MemoryLimit);
                    }
                    globals.new_constant(inst, specialized).map(Global::Constant)
                }),
                _ => continue,
            };
            globals.indices[inst] = Some(globals.globals.len() as u32);
            globals.globals.push(global.unwrap_or_else(Global::Failed));
        }
        globals
    }

    #[inline]
    fn global(&self, inst: Inst) -> Run<&Global> {
        match self.indices[inst].map(|index| &self.globals[index as usize]) {
            Some(Global::Failed(reason)) => Err(reason.clone()),
            Some(global) => Ok(global),
            None => Err(Reason::Unsupported(format!("{} as an operand", self.program.module.op(inst)))),
        }
    }

    /// Whether it is a variable, or a constant that is made from one.
    #[inline]
    pub(crate) fn is_address(&self, inst: Inst) -> bool {
        let is_relocation = |index: u32| matches!(self.globals[index as usize], Global::Relocation);
        self.program.module.op(inst).is_variable() || self.indices[inst].is_some_and(is_relocation)
    }

    #[inline]
    pub(crate) fn shape(&self, ty: Type) -> Run<&Shape> {
        if let Global::Type(shape) = self.global(ty.0)? { Ok(shape) } else { Err(Reason::Invalid) }
    }

    pub(crate) fn shape_of(&self, value: Inst) -> Run<&Shape> {
        self.shape(self.program.module.type_of(value).expected()?)
    }

    #[inline]
    pub(crate) fn constant(&self, inst: Inst) -> Run<&Value> {
        if let Global::Constant(value) = self.global(inst)? { Ok(value) } else { Err(Reason::Invalid) }
    }

    pub(crate) fn pointer_at(&self, address: Scalar) -> Value {
        Value::Pointer(Pointer::from_address(address, !self.program.is_kernel))
    }

    fn new_constant(&self, inst: Inst, specialized: &FxHashMap<u32, u64>) -> Run<Value> {
        let module = self.program.module;
        let ty = module.type_of(inst).expected()?;
        let chosen = || specialized.get(&module.decoration_word(inst, Decoration::SpecId)?).copied();
        let bits =
            module.constant_bits(inst).or_else(|| module.default_bits(inst).map(|default| chosen().unwrap_or(default)));
        match (module.op(inst), bits) {
            (_, Some(bits)) => self
                .fill(ty, &mut |format| Scalar::new(format, if format == Format::Bool { bits.min(1) } else { bits })),
            (Op::ConstantNull, _) => self.fill(ty, &mut |format| Scalar::new(format, 0)),
            (Op::Undef, _) => self.fill(ty, &mut Scalar::undefined),
            (Op::ConstantSampler, _) => {
                let words: Vec<_> = module.operands(inst).iter().map(|operand| operand.word()).collect();
                Ok(Scalar::new(Format::Handle, hash(words)).into())
            }
            _ => {
                let modes = FloatModes([Rules::EXACT; 3]);
                self.evaluate(inst, &self.operation(inst, &modes, |id| self.constant(id).cloned())?)
            }
        }
    }

    /// The result of an operation that depends on its operands alone.
    pub(crate) fn evaluate(&self, inst: Inst, operation: &Operation) -> Run<Value> {
        let shape = self.shape_of(inst)?;
        let value = match operation.op {
            Op::CooperativeMatrixLengthKHR => Some(Scalar::word(COOPERATIVE_LENGTH).into()),
            Op::ConvertUToPtr => operation.scalar(0).map(|address| self.pointer_at(address)),
            Op::Bitcast if matches!(shape.kind, Kind::Pointer) => match operation.values.first().expected()? {
                pointer @ Value::Pointer(_) => Some(pointer.clone()),
                _ => operation.evaluate().and_then(|address| Some(self.pointer_at(address.scalar()?))),
            },
            _ => operation.evaluate(),
        };
        value.ok_or_else(|| operation.unsupported())
    }

    /// Gathers what an instruction needs. Operands that are types, strings or functions are left out.
    pub(crate) fn operation(
        &self,
        inst: Inst,
        modes: &FloatModes,
        mut value_of: impl FnMut(Inst) -> Run<Value>,
    ) -> Run<Operation> {
        let module = self.program.module;
        let (op, extended, operands) = match (module.view(inst), module.ext_inst(inst)) {
            (Some(SpecConstantOp { op, operands, .. }), _) => (op, None, operands),
            (_, Some((set, number, arguments))) => (Op::ExtInst, Some((set, number)), arguments),
            _ => (module.op(inst), None, module.operands(inst)),
        };
        let shape = module.type_of(inst).map(|ty| self.shape(ty)).transpose()?;
        let format = shape.map_or(Format::Bool, |shape| shape.format);
        let mut operation = Operation {
            op,
            extended,
            values: Default::default(),
            literals: Default::default(),
            format,
            constituents: shape.map_or(0, |shape| shape.constituents() as usize),
            is_vector: shape.is_some_and(|shape| matches!(shape.kind, Kind::Sequence { sort: Sort::Vector, .. })),
            math: Math { float: Float::SINGLE, rules: Rules::EXACT },
            no_signed_wrap: false,
            no_unsigned_wrap: false,
            saturates: false,
            has_rounding_mode: false,
        };
        let mut float = format.float();
        for &operand in operands {
            match operand {
                Operand::Word(word) => operation.literals.push(word),
                Operand::Id(id) if module.type_of(id).is_none() || module.op(id) == Op::Function => {}
                Operand::Id(id) => {
                    let value = value_of(id)?;
                    float = float.or_else(|| value.constituents().first()?.scalar()?.format.float());
                    operation.values.push(value);
                }
            }
        }
        if let Some(float) = float {
            operation.math = Math { float, rules: modes.0[FloatModes::index(float.width())] };
        }
        if module.has_weak_uses(inst) {
            self.apply_decorations(inst, &mut operation);
        }
        Ok(operation)
    }

    fn apply_decorations(&self, inst: Inst, operation: &mut Operation) {
        let rules = &mut operation.math.rules;
        for decorated in self.program.module.decorations(inst) {
            match (decorated.kind, decorated.word()) {
                (Decoration::NoContraction, _) => rules.fast_math_flags = FPFastMathMode::None,
                (Decoration::FPFastMathMode, Some(mask)) => rules.fast_math_flags = mask.into(),
                (Decoration::FPRoundingMode, Some(mode)) => {
                    rules.rounding = mode.into();
                    operation.has_rounding_mode = true;
                }
                (Decoration::NoSignedWrap, _) => operation.no_signed_wrap = true,
                (Decoration::NoUnsignedWrap, _) => operation.no_unsigned_wrap = true,
                (Decoration::SaturatedConversion, _) => operation.saturates = true,
                _ => {}
            }
        }
    }

    /// The numbers after an execution mode, whether they are literals or constants.
    pub(crate) fn mode_arguments(&self, mode: Mode) -> Vec<u64> {
        let number = |operand: &Operand| match *operand {
            Operand::Word(word) => Some(word.into()),
            Operand::Id(id) => Some(self.constant(id).ok()?.scalar()?.bits),
        };
        mode.arguments.iter().filter_map(number).collect()
    }

    /// Any float control makes its width exact, and `FPFastMathDefault` every width that it does not name.
    pub(crate) fn float_modes(&self, function: Func) -> FloatModes {
        let module = self.program.module;
        let has_defaults = module.modes(function).any(|(_, mode)| mode.mode == ExecutionMode::FPFastMathDefault);
        let mut modes = [if self.program.is_kernel || has_defaults { Rules::EXACT } else { Rules::SHADER }; 3];
        for (_, mode) in module.modes(function) {
            let (Some(&target), Some(&number)) = (mode.arguments.first(), self.mode_arguments(mode).first()) else {
                continue;
            };
            let width = target.id().and_then(|ty| module.width(Type(ty))).unwrap_or(number as u32);
            let rules = &mut modes[FloatModes::index(width)];
            let fast_math_flags = if has_defaults { rules.fast_math_flags } else { FPFastMathMode::None };
            *rules = match mode.mode {
                ExecutionMode::FPFastMathDefault => Rules { fast_math_flags: (number as u32).into(), ..*rules },
                ExecutionMode::DenormFlushToZero => Rules { flushes_denormals: true, fast_math_flags, ..*rules },
                ExecutionMode::RoundingModeRTZ => Rules { rounding: FPRoundingMode::RTZ, fast_math_flags, ..*rules },
                ExecutionMode::DenormPreserve
                | ExecutionMode::SignedZeroInfNanPreserve
                | ExecutionMode::RoundingModeRTE => Rules { fast_math_flags, ..*rules },
                _ => continue,
            };
        }
        FloatModes(modes)
    }
}
