//! Transformations that look safe and are not. Each case goes through `-O` and `-Os`, validated in full after every pass
//! and verified, and then shows that the wrong move was not made.

mod control_flow;
mod copies;
mod declarations;
mod invocations;
mod kernels;
mod loop_transforms;
mod memory;
mod numbers;
mod precision;
mod sinking;
mod translators;
mod unrolling;
mod unset_values;

use spv_opt::ir::grammar::{Decoration, Op};
use spv_opt::ir::{Inst, Module};
use spv_opt::{Checking, Optimizer, Verdict};
use spv_opt_testkit::fixture::{compute, fragment};

/// An optimized module.
pub(crate) struct Seen(pub(crate) Module);

pub(crate) fn optimized(source: &str, check: impl Fn(&Seen) -> bool) {
    for job in [Optimizer::new().optimize(), Optimizer::new().optimize_for_size()] {
        let output = job.checking(Checking::Everything).verify().run(source).unwrap_or_else(|error| panic!("{error}"));
        let seen = Seen(output.module);
        assert!(check(&seen), "{}", seen.0.disassemble());
    }
}

/// The output of some flags, validated in full after every pass and verified.
#[track_caller]
pub(crate) fn after(flags: &str, source: &str) -> Seen {
    let job = Optimizer::new().flags(flags.split(' ')).unwrap().checking(Checking::Everything).verify();
    let output = job.run(source).unwrap_or_else(|error| panic!("{error}"));
    assert!(matches!(output.verdict, Some(Verdict::Same(_))), "{:?}", output.verdict);
    Seen(output.module)
}

/// `if (x < y) { then } else { otherwise }`, with the blocks `%then`, `%else` and `%end`.
pub(crate) fn if_else(then: &str, otherwise: &str) -> String {
    branch_on("OpULessThan %bool %x %y", then, otherwise)
}

pub(crate) fn branch_on(test: &str, then: &str, otherwise: &str) -> String {
    format!(
        "%test = {test}\nOpSelectionMerge %end None\nOpBranchConditional %test %then %else
        %then = OpLabel\n{then}\nOpBranch %end\n%else = OpLabel\n{otherwise}\nOpBranch %end\n%end = OpLabel\n"
    )
}

/// `for (i = 0; i < bound; i++) { body }`, with the blocks `%before`, `%head`, `%next` and `%done`.
pub(crate) fn counted(bound: &str, control: &str, phis: &str, body: &str) -> String {
    format!(
        "OpBranch %before\n%before = OpLabel\nOpBranch %head\n%head = OpLabel\n%i = OpPhi %uint %u0 %before %j %next\n{phis}
        %goes_on = OpULessThan %bool %i {bound}\nOpLoopMerge %done %next {control}\nOpBranchConditional %goes_on %body %done
        %body = OpLabel\n{body}\nOpBranch %next\n%next = OpLabel\n%j = OpIAdd %uint %i %u1\nOpBranch %head\n%done = OpLabel\n"
    )
}

impl Seen {
    fn all(&self, op: Op) -> Vec<Inst> {
        self.0.all_insts().filter(|&inst| self.0.op(inst) == op).collect()
    }

    pub(crate) fn count(&self, op: Op) -> usize {
        self.all(op).len()
    }

    pub(crate) fn has(&self, op: Op) -> bool {
        self.count(op) > 0
    }

    /// For each instruction with this opcode, whether it runs whenever its function does.
    pub(crate) fn in_first_block(&self, op: Op) -> Vec<bool> {
        let entry = |inst| self.0.entry_block(self.0.function_of(inst)?);
        self.all(op).into_iter().map(|inst| self.0.block_of(inst) == entry(inst)).collect()
    }

    pub(crate) fn count_decorated(&self, op: Op, kind: Decoration) -> usize {
        self.all(op).into_iter().filter(|&inst| self.0.has_decoration(inst, kind)).count()
    }

    pub(crate) fn says(&self, text: &str) -> bool {
        self.0.disassemble().contains(text)
    }
}
