//! Stand-ins for what only a device can do. A query is an arbitrary but fixed function of its operands, and an action
//! goes to the log of effects. That is enough to tell whether two modules ask for the same things.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Type, TypeKind};

use super::Machine;
use crate::endpoint::Endpoint;
use crate::ops::{Combiner, Operation, zip};
use crate::shape::COOPERATIVE_LENGTH;
use crate::value::{Format, Pointer, Scalar, Value};
use crate::verdict::{Expected, Run};
use crate::world::{hash, unit};

impl Machine<'_, '_> {
    /// The result, if the instruction has a stand-in.
    pub(super) fn opaque(&mut self, inst: Inst, operation: &Operation) -> Run<Option<Value>> {
        let operands = || operation.leaves_from(0);
        let result = match operation.op {
            Op::SampledImage | Op::Image => return Ok(None),
            op if op.class() == OpClass::Image => self.image(inst, operation),
            Op::ImageTexelPointer => self.texel_pointer(operation),
            Op::ConvertUToAccelerationStructureKHR => self.function_of(inst, operation, 0, &operands()),
            Op::IsHelperInvocationEXT => Ok(Scalar::bool(self.invocation().is_helper).into()),
            Op::DemoteToHelperInvocation => {
                self.demote()?;
                self.perform(inst, Vec::new())
            }
            Op::EmitVertex | Op::EmitStreamVertex => {
                self.hand_over_outputs(Some(self.current))?;
                self.perform(inst, operands())
            }
            Op::ReportIntersectionKHR => {
                let region = self.region_of(Endpoint::Class(StorageClass::HitAttributeKHR));
                let attributes = self.regions[region.0 as usize].cells.iter().map(|(_, scalar)| scalar);
                self.perform(inst, attributes.chain(operands()).collect())
            }
            Op::EndPrimitive | Op::EndStreamPrimitive | Op::SetMeshOutputsEXT | Op::ReadClockKHR => {
                self.perform(inst, operands())
            }
            Op::MemoryBarrier | Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT => {
                self.perform(inst, Vec::new())
            }
            Op::TraceRayKHR | Op::ExecuteCallableKHR => self.perform_through_pointers(inst, operands()),
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => self.cooperative_access(inst, operation),
            Op::CooperativeMatrixMulAddKHR => zip(&operation.values, &|[a, b, c, _]| match operation.format.float() {
                Some(_) => Some(operation.math.fma(a, b, c)),
                None => {
                    operation.combine(Combiner::Core(Op::IAdd), operation.combine(Combiner::Core(Op::IMul), a, b)?, c)
                }
            })
            .expected(),
            op if op.class() == OpClass::Reserved
                && op.info().is_some_and(|info| info.name().starts_with("OpRayQuery")) =>
            {
                self.ray_query(inst, operation)
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    /// A result that depends on the opcode, `key` and `operands`, and on floats smoothly, so that their slack carries
    /// over.
    pub(super) fn function_of(&self, inst: Inst, operation: &Operation, key: u64, operands: &[Scalar]) -> Run<Value> {
        let mut seed = self.world.random((operation.op.0, key));
        let mut position = 0.0;
        let mut slack = 0.0;
        for (index, &operand) in operands.iter().enumerate() {
            if operand.format.float().is_some() {
                let real = operation.math.real(operand);
                let weight = 0.5 + unit(hash(index));
                position += weight * real.value;
                slack += weight * real.slack;
            } else {
                seed = hash((seed, operand.bits));
                slack += if operand.is_doubtful() { f64::INFINITY } else { 0.0 };
            }
        }
        let position = if position.is_finite() { position + 0.0 } else { 0.0 };
        self.globals.fill(self.globals.program.module.type_of(inst).expected()?, &mut |format| {
            seed = hash(seed);
            let Some(float) = format.float() else {
                return self
                    .world
                    .generate(Endpoint::Device, hash((seed, position.to_bits())), format)
                    .doubted_if(slack > 0.0);
            };
            let value = Scalar::float(float, 0.5 + 0.5 * libm::sin(position + 7.0 * unit(seed)));
            let rounding = float.epsilon() + 4.0 * f64::EPSILON * position.abs();
            Scalar { slack: if slack > 0.0 { slack + rounding } else { 0.0 }, ..value }.doubted_if(slack >= 1.0)
        })
    }

    /// A value that is new after each effect.
    fn fresh(&self, ty: Type) -> Run<Value> {
        let mut seed = self.world.random((self.current, self.outcome.effects[self.current].len()));
        self.globals.fill(ty, &mut |format| {
            seed = hash(seed);
            self.world.generate(Endpoint::Device, seed, format)
        })
    }

    /// Logs an action, and makes up its result.
    pub(super) fn perform(&mut self, inst: Inst, logged: Vec<Scalar>) -> Run<Value> {
        let module = self.globals.program.module;
        self.log(module.op(inst), logged)?;
        module.type_of(inst).map_or(Ok(Value::VOID), |ty| self.fresh(ty))
    }

    /// The same for an action that reads and overwrites what its operands point to.
    pub(super) fn perform_through_pointers(&mut self, inst: Inst, mut logged: Vec<Scalar>) -> Run<Value> {
        let module = self.globals.program.module;
        let operands = module.ids(inst).filter(|&operand| module.op(operand) != Op::Function);
        for (pointer, ty) in operands.filter_map(|pointer| Some((pointer, module.pointee_of(pointer)?))) {
            let pointer = self.pointer(pointer)?;
            self.load(pointer, ty)?.push_leaves(&mut logged);
            self.store(pointer, ty, &self.fresh(ty)?)?;
        }
        self.perform(inst, logged)
    }

    fn image(&mut self, inst: Inst, operation: &Operation) -> Run<Value> {
        let mut mask = operation.literals.first().map_or(ImageOperands::None, |&mask| ImageOperands(mask));
        // A constant offset is an offset like any other.
        if mask.contains(ImageOperands::ConstOffset) {
            mask = mask.without(ImageOperands::ConstOffset).with(ImageOperands::Offset);
        }
        // The image's own sign goes without saying.
        let module = self.globals.program.module;
        let image_type = module.id_at(inst, 0).and_then(|image| module.image_type(module.type_of(image)?));
        if let Some(TypeKind::Int { signed, .. }) = image_type.map(|image| module.kind(image.sampled_type)) {
            mask = mask.without(if signed { ImageOperands::SignExtend } else { ImageOperands::ZeroExtend });
        }
        // What only orders or hints does not change the texel.
        let meaning = mask.without(
            ImageOperands::MakeTexelAvailable
                | ImageOperands::MakeTexelVisible
                | ImageOperands::NonPrivateTexel
                | ImageOperands::VolatileTexel
                | ImageOperands::Nontemporal,
        );
        let scopes = (mask & (ImageOperands::MakeTexelAvailable | ImageOperands::MakeTexelVisible)).0.count_ones();
        let mut operands = operation.leaves_from(0);
        operands.truncate(operands.len().saturating_sub(scopes as usize));
        let image = operands.first().expected()?.bits as u32;
        operands.push(Scalar::word(meaning.0.into()));
        match operation.op {
            Op::ImageWrite if self.invocation().is_helper => Ok(Value::VOID),
            Op::ImageWrite => {
                if operands[0].is_doubtful() {
                    self.excuse("a write to an undefined image");
                }
                *self.image_writes.entry(image).or_default() += 1;
                self.perform(inst, operands)
            }
            op => {
                let writes = self
                    .image_writes
                    .get(&image)
                    .copied()
                    .filter(|_| matches!(op, Op::ImageRead | Op::ImageSparseRead));
                if writes.is_some() && self.globals.program.interleaves {
                    self.excuse("the order in which invocations access an image");
                }
                self.function_of(inst, operation, hash(writes), &operands)
            }
        }
    }

    fn texel_pointer(&mut self, operation: &Operation) -> Run<Value> {
        let image = self.load_scalar(operation.pointer(0).expected()?, Format::Handle)?;
        let coordinates = operation.leaves_from(1);
        let texel = coordinates.iter().fold(0, |texel, coordinate| hash((texel, coordinate.bits)));
        let pointer = Pointer::new(self.region_of(Endpoint::Other(image.bits as u32)), texel >> 32 << 3, false);
        Ok(Value::Pointer(pointer).doubted_if(image.derived_from(&coordinates).is_doubtful()))
    }

    /// The variable holds a token for the last thing that was done to it, which is in the log.
    fn ray_query(&mut self, inst: Inst, operation: &Operation) -> Run<Value> {
        let query = operation.pointer(0).expected()?;
        let mut operands = operation.leaves_from(1);
        if operation.op != Op::RayQueryInitializeKHR {
            operands.push(self.load_scalar(query, Format::Handle)?);
        }
        if operation.op != Op::RayQueryProceedKHR && operation.constituents > 0 {
            return self.function_of(inst, operation, 0, &operands);
        }
        let token = self.world.random((self.current, self.outcome.effects[self.current].len()));
        self.store_leaf(query, Format::Handle, Scalar::new(Format::Handle, token).into())?;
        self.perform(inst, operands)
    }

    /// Each invocation owns the first components of one row.
    fn cooperative_access(&mut self, inst: Inst, operation: &Operation) -> Run<Value> {
        let module = self.globals.program.module;
        let is_store = operation.op == Op::CooperativeMatrixStoreKHR;
        let mut base = operation.pointer(0).expected()?;
        let pointee = module.id_at(inst, 0).and_then(|pointer| module.pointee_of(pointer));
        let stored = operation.values.get(1).expected()?.leaves();
        let format = if is_store { stored.first().expected()?.format } else { operation.format };
        let [layout, stride] =
            [1, 2].map(|index| operation.scalar(index + usize::from(is_store)).unwrap_or(Scalar::word(0)));
        // Behind an untyped pointer the stride counts bytes, and in a vendor's layout it counts no elements.
        let element = pointee.filter(|_| layout.bits <= CooperativeMatrixLayout::ColumnMajorKHR.0.into());
        let unit = element.map_or(Ok(1), |ty| self.globals.shape(ty).map(|shape| shape.size))?;
        base.is_doubtful |= stride.is_doubtful();
        let row = (self.current as u64 % 8).wrapping_mul(stride.bits).wrapping_mul(unit);
        let component = |index: u64| base.advance(row).advance((index ^ layout.bits & 1) * format.size());
        let access = |index: u64| match stored.get(index as usize).filter(|_| is_store) {
            Some(&value) => self.store_leaf(component(index), format, value.into()).map(|()| Value::VOID),
            None => self.load_scalar(component(index), format).map(Value::Scalar),
        };
        (0..COOPERATIVE_LENGTH).map(access).collect()
    }
}
