//! Branches, calls, and how far along an invocation is.

use smallvec::SmallVec;
use spv_opt_ir::grammar::{Decoration, FunctionParameterAttribute, Op};
use spv_opt_ir::view::{Branch, BranchConditional, Call, Phi, ReturnValue, Switch};
use spv_opt_ir::{Block, Func, Inst};

use super::{Invocation, Machine, State};
use crate::program::{is_collective, linkage_name};
use crate::value::{Scalar, Value};
use crate::verdict::{Expected, Reason, Run};
use crate::world::hash;

/// A call or a loop that an invocation is in.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Call(Inst),
    Loop { header: Block, merge: Block, iteration: u32 },
}

impl Machine<'_, '_> {
    /// Executes the current invocation's next instruction, or makes it wait there.
    pub(super) fn step(&mut self) -> Run<()> {
        let module = self.globals.program.module;
        let inst = self.invocation().next;
        self.charge(1)?;
        match module.op(inst) {
            Op::Branch => self.jump(module.view::<Branch>(inst).expected()?.target),
            Op::BranchConditional => {
                let BranchConditional { condition, if_true, if_false, .. } = module.view(inst).expected()?;
                let is_true = self.decide(condition)?.is_true();
                self.jump(if is_true { if_true } else { if_false })
            }
            Op::Switch => {
                let switch: Switch = module.view(inst).expected()?;
                let selector = self.decide(switch.selector)?;
                let case = switch.cases().find(|&(literal, _)| literal & selector.format.mask() == selector.bits);
                self.jump(case.map_or(switch.default, |(_, target)| target))
            }
            Op::FunctionCall => self.call(inst),
            Op::Return => self.leave(Value::VOID),
            Op::ReturnValue => {
                let value = self.value(module.view::<ReturnValue>(inst).expected()?.value)?;
                self.hand_over_result(&value);
                self.leave(value)
            }
            Op::Unreachable => {
                self.hazard("reaches OpUnreachable");
                self.excuse("an OpUnreachable that is reached");
                self.invocation().state = State::Done;
                Ok(())
            }
            op if op.ends_invocation() => self.end_invocation(inst),
            op if is_collective(op) => {
                self.invocation().state = State::Waiting;
                Ok(())
            }
            _ => {
                let value = self.execute(inst)?;
                self.complete(inst, value)
            }
        }
    }

    /// Gives an instruction its result and goes on to the next one.
    pub(super) fn complete(&mut self, inst: Inst, value: Value) -> Run<()> {
        self.define(inst, value);
        self.invocation().next = self.globals.program.module.next(inst).expected()?;
        Ok(())
    }

    fn decide(&mut self, selector: Inst) -> Run<Scalar> {
        let selector = self.scalar(selector)?;
        if selector.is_doubtful() {
            self.excuse("a branch on a value that is undefined or that rounding may change");
        }
        Ok(selector)
    }

    fn jump(&mut self, target: Block) -> Run<()> {
        let module = self.globals.program.module;
        let order = &self.globals.program.order;
        let source = self.invocation().block;
        // All phis read before any of them is written.
        let mut incoming = SmallVec::<[_; 4]>::new();
        for phi in module.phis(target) {
            let value = module.view::<Phi>(phi).and_then(|phi| phi.value_from(source)).expected()?;
            incoming.push((phi, self.value(value)?));
        }
        for (phi, value) in incoming {
            self.define(phi, value);
        }

        let trail = &mut self.invocation().trail;
        while let Some(&Mark::Loop { header, merge, .. }) = trail.last()
            && !(order[header]..order[merge]).contains(&order[target])
        {
            trail.pop();
        }
        match (trail.last_mut(), module.loop_merge(target)) {
            (Some(Mark::Loop { header, iteration, .. }), _) if *header == target => {
                *iteration = iteration.wrapping_add(1)
            }
            (_, Some(declared)) => trail.push(Mark::Loop { header: target, merge: declared.merge, iteration: 0 }),
            _ => {}
        }
        self.enter(target)
    }

    fn enter(&mut self, block: Block) -> Run<()> {
        self.outcome.reached.insert(block);
        let next = self.globals.program.module.first(block).expected()?;
        let invocation = self.invocation();
        invocation.block = block;
        invocation.next = next;
        Ok(())
    }

    fn call(&mut self, inst: Inst) -> Run<()> {
        let module = self.globals.program.module;
        let Call { callee, arguments, .. } = module.view(inst).expected()?;
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Run<Vec<_>>>()?;
        if module.entry_block(callee).is_none() {
            let name = Scalar::word(hash(linkage_name(module, callee.0)));
            let logged = values.iter().flat_map(Value::leaves).chain([name]).collect();
            let result = self.perform_through_pointers(inst, logged)?;
            return self.complete(inst, result);
        }
        let has_same_callee = |call| module.view(call).is_some_and(|call: Call| call.callee == callee);
        let is_active = |mark: &Mark| matches!(*mark, Mark::Call(call) if has_same_callee(call));
        if callee == self.entry.function || self.invocation().trail.iter().any(is_active) {
            return Err(Reason::Unsupported("recursion".into()));
        }
        self.invocation().trail.push(Mark::Call(inst));
        self.charge(self.invocations[self.current].trail.len() as u64 / 8)?;
        self.enter_function(callee, values)
    }

    pub(super) fn enter_function(&mut self, function: Func, arguments: Vec<Value>) -> Run<()> {
        let module = self.globals.program.module;
        for (parameter, mut argument) in module.parameters(function).zip(arguments) {
            let mut attributes = module.decorations(parameter).filter(|each| each.kind == Decoration::FuncParamAttr);
            if attributes.any(|attribute| attribute.word() == Some(FunctionParameterAttribute::ByVal.0)) {
                let ty = module.pointee_of(parameter).expected()?;
                let contents = self.load(argument.pointer().expected()?, ty)?;
                let copy = self.new_variable(ty)?;
                self.store(copy, ty, &contents)?;
                argument = Value::Pointer(copy);
            }
            self.define(parameter, argument);
        }
        self.enter(module.entry_block(function).expected()?)
    }

    fn leave(&mut self, result: Value) -> Run<()> {
        while let Some(mark) = self.invocation().trail.pop() {
            if let Mark::Call(call) = mark {
                self.invocation().block = self.globals.program.module.block_of(call).expected()?;
                return self.complete(call, result);
            }
        }
        self.invocation().state = State::Done;
        Ok(())
    }

    fn end_invocation(&mut self, inst: Inst) -> Run<()> {
        let operation = self.operation(inst)?;
        let operands = operation.values.iter().filter(|value| value.pointer().is_none());
        self.log(operation.op, operands.flat_map(Value::leaves).collect())?;
        let invocation = self.invocation();
        invocation.is_helper |= matches!(operation.op, Op::Kill | Op::TerminateInvocation);
        invocation.state = State::Done;
        Ok(())
    }

    /// The waiting invocations that stand earliest: at the same instruction, in the same calls and loop iterations.
    pub(super) fn furthest_behind(&self) -> Vec<usize> {
        let position = |invocation| self.position(invocation);
        let waiting = self.invocations.iter().enumerate().filter(|(_, each)| each.state == State::Waiting);
        let Some((_, least)) = waiting.clone().min_by(|a, b| position(a.1).cmp(position(b.1))) else {
            return Vec::new();
        };
        waiting.filter(|(_, each)| position(each).eq(position(least))).map(|(index, _)| index).collect()
    }

    fn position<'i>(&'i self, invocation: &'i Invocation) -> impl Iterator<Item = (u32, u32)> {
        let order = &self.globals.program.order;
        let marks = invocation.trail.iter().map(|mark| match *mark {
            Mark::Call(call) => (order[call], 0),
            Mark::Loop { header, iteration, .. } => (order[header], iteration),
        });
        marks.chain([(order[invocation.next], 0)])
    }
}
