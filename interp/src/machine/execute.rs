//! The instructions that one invocation executes alone, and that are no control flow.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{CopyMemory, Load, SpecConstantOp, Store};
use spv_opt_ir::{Field, Inst, Operand, Type};

use super::Machine;
use crate::float::Float;
use crate::math::{Math, Rules};
use crate::ops::{Combiner, Operation};
use crate::value::{Format, Pointer, Scalar, Value};
use crate::verdict::{Expected, Run};

/// Where the indices of an access chain start.
enum Start {
    AtBase,
    /// At a neighbour of the base, as if it were an element of an array.
    AtElement,
}

impl Machine<'_, '_> {
    pub(super) fn execute(&mut self, inst: Inst) -> Run<Value> {
        let module = self.globals.program.module;
        match module.view(inst).map_or(module.op(inst), |constant: SpecConstantOp| constant.op) {
            // The jump to its block has set it.
            Op::Phi => self.value(inst),
            Op::Nop | Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge => Ok(Value::VOID),
            Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => Ok(Value::VOID),
            Op::Variable | Op::UntypedVariableKHR => self.local_variable(inst),
            Op::Load => {
                let Load { pointer, memory_operands, .. } = module.view(inst).expected()?;
                let pointer = self.accessed(pointer, memory_operands.0.first())?;
                self.load(pointer, module.type_of(inst).expected()?)
            }
            Op::Store => {
                let Store { pointer, object, memory_operands, .. } = module.view(inst).expected()?;
                let pointer = self.accessed(pointer, memory_operands.0.first())?;
                let value = self.value(object)?;
                self.store(pointer, module.type_of(object).expected()?, &value).map(|()| Value::VOID)
            }
            Op::CopyMemory => self.copy(inst).map(|()| Value::VOID),
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(inst, Start::AtBase),
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => self.access_chain(inst, Start::AtBase),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.access_chain(inst, Start::AtElement),
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                self.access_chain(inst, Start::AtElement)
            }
            _ if module.is_non_semantic(inst) || module.is_debug_info(inst) => Ok(Value::VOID),
            _ => {
                if let Some(ty) = module.type_of(inst) {
                    self.charge(self.globals.shape(ty)?.weight / 2)?;
                }
                let operation = self.operation(inst)?;
                self.operate(inst, &operation)
            }
        }
    }

    fn operate(&mut self, inst: Inst, operation: &Operation) -> Run<Value> {
        let module = self.globals.program.module;
        let pointer = |index| operation.pointer(index).expected();
        match operation.op {
            Op::Undef | Op::PoisonKHR => self.globals.fill(module.type_of(inst).expected()?, &mut Scalar::undefined),
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod => {
                for divisor in operation.values.get(1).expected()?.constituents().iter().filter_map(Value::scalar) {
                    self.outcome.came_close |= divisor.is_doubtful();
                    if divisor.bits == 0 {
                        self.hazard("divides by zero");
                    }
                }
                self.globals.evaluate(inst, operation)
            }
            Op::CopyMemorySized => {
                self.copy_bytes(pointer(0)?, pointer(1)?, operation.scalar(2).expected()?).map(|()| Value::VOID)
            }
            Op::PtrDiff => {
                let ty = module.id_at(inst, 0).and_then(|pointer| module.type_of(pointer)).expected()?;
                let a = pointer(0)?;
                let b = pointer(1)?;
                let stride = self.pointer_stride(ty, module.pointee(ty))?;
                let elements = (a.offset as i64 - b.offset as i64).checked_div(stride as i64).unwrap_or(0);
                let is_undefined = a.region != b.region || a.is_doubtful || b.is_doubtful;
                Ok(Scalar::new(operation.format, elements as u64).doubted_if(is_undefined).into())
            }
            Op::ArrayLength | Op::UntypedArrayLengthKHR => {
                let place = self.region(pointer(0)?)?.place;
                let length = 8 + self.world.random(("length", place)) % 32;
                Ok(Scalar::new(operation.format, length).doubted_if(pointer(0)?.is_doubtful).into())
            }
            Op::ExtInst if operation.values.iter().any(|value| value.pointer().is_some()) => {
                self.extended(inst, operation)
            }
            op if op.class() == OpClass::Atomic => self.atomic(operation),
            _ => self.opaque(inst, operation)?.map_or_else(|| self.globals.evaluate(inst, operation), Ok),
        }
    }

    fn accessed(&mut self, pointer: Inst, access: Option<&Operand>) -> Run<Pointer> {
        let mut pointer = self.pointer(pointer)?;
        let access = access.and_then(|mask| mask.word()).map_or(MemoryAccess::None, MemoryAccess);
        pointer.is_volatile |= access.contains(MemoryAccess::Volatile);
        Ok(pointer)
    }

    fn copy(&mut self, inst: Inst) -> Run<()> {
        let module = self.globals.program.module;
        let CopyMemory { target, source, memory_operands, .. } = module.view(inst).expected()?;
        let is_mask = |field: &Field| field.spec.is_some_and(|spec| spec.kind == OperandKind::MemoryAccess);
        let source_access = module.fields(inst).filter(is_mask).last().map(|field| &field.words[0]);
        let to = self.accessed(target, memory_operands.0.first())?;
        let from = self.accessed(source, source_access)?;
        let target_type = module.pointee_of(target);
        let source_type = module.pointee_of(source);
        let value = self.load(from, source_type.or(target_type).expected()?)?;
        self.store(to, target_type.or(source_type).expected()?, &value)
    }

    fn copy_bytes(&mut self, target: Pointer, source: Pointer, size: Scalar) -> Run<()> {
        if size.is_doubtful() {
            self.excuse("a copy of undefined size");
        }
        self.charge(size.bits)?;
        let mut done = 0;
        while done < size.bits {
            // A pointer has to move whole.
            let (format, value) = match self.region(source)?.cells.get(source.advance(done).offset).cloned() {
                Some(pointer @ Value::Pointer(_)) => (self.globals.program.address, pointer),
                _ => (Format::Int(8), self.load_scalar(source.advance(done), Format::Int(8))?.into()),
            };
            self.store_leaf(target.advance(done), format, value)?;
            done += format.size();
        }
        Ok(())
    }

    fn pointer_stride(&self, pointer_type: Type, pointee: Option<Type>) -> Run<u64> {
        match self.globals.program.module.decoration_word(pointer_type, Decoration::ArrayStride) {
            Some(stride) => Ok(stride.into()),
            None => Ok(self.globals.shape(pointee.expected()?)?.size),
        }
    }

    fn access_chain(&mut self, inst: Inst, start: Start) -> Run<Value> {
        let module = self.globals.program.module;
        let mut operands = module.ids(inst).peekable();
        let stated_type = operands.next_if(|&first| module.op(first).is_type()).map(Type);
        let base = operands.next().expected()?;
        let mut ty = stated_type.or(module.pointee_of(base)).expected()?;
        let mut pointer = self.pointer(base)?;
        if let Start::AtElement = start {
            let element = self.scalar(operands.next().expected()?)?;
            let stride = self.pointer_stride(module.type_of(base).expected()?, Some(ty))?;
            pointer = pointer.advance((element.signed() as u64).wrapping_mul(stride));
            pointer.is_doubtful |= element.is_doubtful();
        }
        for index in operands {
            let index = self.scalar(index)?;
            let shape = self.globals.shape(ty)?;
            pointer = self.constituent(pointer, shape, index.signed())?;
            pointer.is_doubtful |= index.is_doubtful();
            ty = shape.constituent_type(index.bits)?;
        }
        Ok(Value::Pointer(pointer))
    }

    fn atomic(&mut self, operation: &Operation) -> Run<Value> {
        let mut pointer = operation.pointer(0).expected()?;
        let operand = |index| operation.scalar(index).ok_or_else(|| operation.unsupported());
        pointer.is_volatile |= MemorySemantics(operand(2)?.bits as u32).contains(MemorySemantics::Volatile);
        let format = match operation.op {
            Op::AtomicStore => operand(3)?.format,
            Op::AtomicFlagClear | Op::AtomicFlagTestAndSet => Format::WORD,
            _ => operation.format,
        };
        let old = self.load_scalar(pointer, format)?;
        let combine = |combiner, other| operation.combine(combiner, old, other).expected();
        let new = match operation.op {
            Op::AtomicLoad => return Ok(old.into()),
            Op::AtomicStore | Op::AtomicExchange => operand(3)?,
            Op::AtomicFlagClear => Scalar::word(0),
            Op::AtomicFlagTestAndSet => Scalar::word(1),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let comparator = operand(5)?;
                if old.bits == comparator.bits { operand(4)? } else { old }.derived_from(&[old, comparator])
            }
            Op::AtomicIIncrement => combine(Combiner::Core(Op::IAdd), Scalar::new(format, 1))?,
            Op::AtomicIDecrement => combine(Combiner::Core(Op::ISub), Scalar::new(format, 1))?,
            op => combine(Combiner::of(op).ok_or_else(|| operation.unsupported())?, operand(3)?)?,
        };
        self.store_leaf(pointer, format, new.into())?;
        Ok(if operation.format == Format::Bool { Scalar::bool(old.is_true()).derived_from(&[old]) } else { old }.into())
    }

    /// The extended instructions that take a pointer.
    fn extended(&mut self, inst: Inst, operation: &Operation) -> Run<Value> {
        let module = self.globals.program.module;
        let (set, number) = operation.extended.expected()?;
        let last = || operation.values.last().and_then(Value::pointer).expected();
        match (set, Glsl(number), OpenCl(number)) {
            (ExtSet::Glsl, Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset, _)
            | (ExtSet::AmdExplicitVertexParameter, ..) => {
                let value = self.load(operation.pointer(0).expected()?, module.type_of(inst).expected()?)?;
                let lane = |lane: &Value| Some([lane.leaves(), operation.leaves_from(1)].concat());
                let lanes = value.constituents().iter().filter_map(lane).map(|operands| {
                    self.function_of(inst, operation, number.into(), &operands)?.leaves().first().copied().expected()
                });
                Ok(Value::vector(lanes.collect::<Run<Vec<_>>>()?))
            }
            (ExtSet::OpenCl, _, OpenCl::Prefetch) => Ok(Value::VOID),
            (ExtSet::OpenCl, _, OpenCl::Printf) => self.perform(inst, operation.leaves_from(0)),
            (ExtSet::OpenCl, _, OpenCl::Vloadn | OpenCl::VloadHalf | OpenCl::VloadHalfn | OpenCl::VloadaHalfn) => {
                let format =
                    if OpenCl(number) == OpenCl::Vloadn { operation.format } else { Format::Float(Float::HALF) };
                let pointers = vector_lanes(operation, last()?, operation.constituents, format)?;
                let lanes = pointers.map(|pointer| self.load_scalar(pointer, format)).collect::<Run<Vec<_>>>()?;
                let widen =
                    |lane| if format == operation.format { lane } else { operation.math.exactly([lane], |[x]| x) };
                Ok(Value::vector(lanes.into_iter().map(widen)))
            }
            (ExtSet::OpenCl, _, function) if (OpenCl::Vstoren..=OpenCl::VstoreaHalfnR).contains(&function) => {
                let rounding = operation.literals.first().map_or(FPRoundingMode::RTE, |&mode| mode.into());
                let half = Math { float: Float::HALF, rules: Rules { rounding, ..Rules::EXACT } };
                let narrow = |lane| if function == OpenCl::Vstoren { lane } else { half.exactly([lane], |[x]| x) };
                let lanes: Vec<_> = operation.values[0].leaves().into_iter().map(narrow).collect();
                let format = lanes.first().expected()?.format;
                for (pointer, &lane) in vector_lanes(operation, last()?, lanes.len(), format)?.zip(&lanes) {
                    self.store_leaf(pointer, format, lane.into())?;
                }
                Ok(Value::VOID)
            }
            _ => {
                let results = self.globals.evaluate(inst, operation)?;
                let [first, second] = results.constituents() else { return Err(operation.unsupported()) };
                let ty = module.ids(inst).last().and_then(|pointer| module.pointee_of(pointer)).expected()?;
                self.store(last()?, ty, second)?;
                Ok(first.clone())
            }
        }
    }
}

/// The addresses that `vloadn` or `vstoren` touch. The offset stands just before the pointer.
fn vector_lanes(
    operation: &Operation,
    mut base: Pointer,
    count: usize,
    format: Format,
) -> Run<impl Iterator<Item = Pointer>> {
    let offset = operation.values.iter().rev().nth(1).and_then(Value::scalar).expected()?;
    let aligned = [OpenCl::VloadaHalfn, OpenCl::VstoreaHalfn, OpenCl::VstoreaHalfnR];
    let is_padded = count == 3 && operation.extended.is_some_and(|(_, number)| aligned.contains(&OpenCl(number)));
    let first = offset.bits.wrapping_mul(count as u64 + u64::from(is_padded));
    base.is_doubtful |= offset.is_doubtful();
    Ok((0..count as u64).map(move |lane| base.advance(first.wrapping_add(lane).wrapping_mul(format.size()))))
}
