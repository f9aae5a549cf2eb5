//! No dimension of a module may use up the stack.

use spv_opt::{Optimizer, Target, Verdict};
use spv_opt_testkit::shapes::SHAPES;

/// A frame of 200 bytes for each of 2,000 levels would overflow this, as 10,000 levels would a thread's 2 MiB.
const STACK: usize = 384 << 10;

#[test]
fn every_shape_runs_on_a_small_stack() {
    for &(name, shape) in SHAPES {
        let run = move || {
            let job = Optimizer::new().target(Target::Vulkan1_3).legalize();
            let module = job.read(&shape(2000))?;
            job.clone().optimize().run(&module).and(job.optimize_for_size().run(module)).map(|output| output.words())
        };
        let thread = std::thread::Builder::new().name(name.into()).stack_size(STACK).spawn(run).unwrap();
        let words = thread.join().unwrap().unwrap_or_else(|error| panic!("{name}: {error}"));
        spv_opt::validate(&words, Target::Vulkan1_3).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn wide_switches_behave_as_before() {
    for (name, shape) in SHAPES.iter().filter(|(name, _)| ["falling_cases", "decided_breaks"].contains(name)) {
        let output = Optimizer::new().optimize().verify().run(&shape(50)).unwrap();
        assert!(matches!(output.verdict, Some(Verdict::Same(_))), "{name}: {:?}", output.verdict);
    }
}

#[test]
fn a_struct_with_exponentially_many_parts_stays_whole() {
    let types: String = (0..60).map(|level| format!("%t{} = OpTypeStruct %t{level} %t{level}\n", level + 1)).collect();
    let source = spv_opt_testkit::fixture::compute(&format!(
        "%t0 = OpTypeStruct %uint\n{types}%local = OpTypePointer Function %t60
        %from = OpVariable %local Function\n%to = OpVariable %local Function\nOpCopyMemory %to %from"
    ));
    let output = Optimizer::new().optimize().run(&source).unwrap();
    assert!(output.words().len() < 1000);
}
