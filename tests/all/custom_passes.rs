//! What a pass that is written with the public interface can rely on.

use std::sync::{Arc, Mutex};

use spv_opt::ir::grammar::{Decoration, Op};
use spv_opt::ir::view::{BranchConditional, Store};
use spv_opt::ir::{Editor, Inst, Module, Position, operands};
use spv_opt::{Error, Event, Optimizer, Pass};
use spv_opt_testkit::fixture::compute;

fn editing(name: &'static str, edit: impl Fn(&mut Editor) + Send + Sync + 'static) -> Pass {
    Pass::new(name, move |editor, _| {
        edit(editor);
        Ok(())
    })
}

fn run(pass: Pass, lines: &str) -> Module {
    Optimizer::new().pass(pass).verify().run(&compute(lines)).unwrap().module
}

fn all(module: &Module, wanted: Op) -> Vec<Inst> {
    module.insts_where(|op| op == wanted)
}

fn passes_run(job: &Optimizer, source: &str) -> Vec<&'static str> {
    let mut names = Vec::new();
    let output = job.run_observed(source, |event| {
        if let Event::After(pass, _) = event {
            names.push(pass.name());
        }
    });
    output.unwrap();
    names
}

/// Erases the last unused instruction of this kind, so that a chain takes a run for each link.
fn erase_one(op: Op) -> Pass {
    editing("erase-one", move |editor| {
        if let Some(inst) = all(editor, op).into_iter().rfind(|&inst| !editor.is_used(inst)) {
            editor.erase(inst);
        }
    })
}

#[test]
fn a_replacement_keeps_non_uniform() {
    let double_by_adding = editing("double-by-adding", |editor| {
        for product in all(editor, Op::IMul) {
            let value = editor.ids(product).next().unwrap();
            let sum = editor.at(Position::Before(product)).binary(Op::IAdd, value, value);
            editor.replace(product, sum);
        }
    });
    let module = run(
        double_by_adding,
        r#"OpCapability ShaderNonUniform
        OpExtension "SPV_EXT_descriptor_indexing"
        OpDecorate %twice NonUniform
        %twice = OpIMul %uint %x %u2
        OpStore %out %twice"#,
    );
    let Store { object, .. } = module.view(all(&module, Op::Store)[0]).unwrap();
    assert_eq!(module.op(object), Op::IAdd);
    assert!(module.has_decoration(object, Decoration::NonUniform));
}

#[test]
fn volatile_loads_are_neither_removable_nor_speculatable() {
    let dead_loads = editing("dead-loads", |editor| {
        for load in all(editor, Op::Load) {
            if !editor.is_used(load) && editor.is_removable(load) {
                editor.erase(load);
            } else if !editor.is_used(load) {
                assert!(!editor.can_speculate(load));
            }
        }
    });
    let text = run(dead_loads, "OpDecorate %ys Volatile\n%watched = OpLoad %uint %x_in Volatile").disassemble();
    let loads: Vec<&str> = text.lines().filter(|line| line.contains("OpLoad")).map(str::trim).collect();
    assert_eq!(
        loads,
        ["%id = OpLoad %uint %index", "%y = OpLoad %uint %y_in", "%watched = OpLoad %uint %x_in Volatile"]
    );
}

#[test]
fn pruning_repairs_what_a_folded_branch_leaves() {
    let take_true_edges = editing("take-true-edges", |editor| {
        for branch in all(editor, Op::BranchConditional) {
            let BranchConditional { if_true, .. } = editor.view(branch).unwrap();
            let function = editor.function_of(branch).unwrap();
            editor.erase(editor.prev(branch).unwrap());
            editor.rewrite(branch, Op::Branch, operands![if_true]);
            spv_opt::prune(editor, function);
        }
    });
    let module = run(
        take_true_edges,
        "OpSelectionMerge %merge None
        OpBranchConditional %true %then %else
        %then = OpLabel
        OpBranch %merge
        %else = OpLabel
        OpBranch %merge
        %merge = OpLabel
        %chosen = OpPhi %uint %x %then %y %else
        OpStore %out %chosen",
    );
    assert!(!module.disassemble().contains("%else"));
}

#[test]
fn an_incremental_pass_sees_only_edited_functions() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let counter = |seen: Arc<Mutex<Vec<usize>>>| {
        let count = Pass::new("count", move |editor, cx| {
            seen.lock().unwrap().push(cx.edited_functions(editor).len());
            Ok(())
        });
        count.incremental()
    };
    let count = counter(seen.clone());
    let passes = [count.clone(), count.clone(), Pass::named("dead-code").unwrap(), count, counter(seen.clone())];
    let source = compute("%other = OpFunction %void None %action\n%start = OpLabel\nOpReturn\nOpFunctionEnd");
    passes.into_iter().fold(Optimizer::new(), Optimizer::pass).run(&source).unwrap();
    // The second run is left out, the third sees `main`, and the last is another pass of the same name.
    assert_eq!(*seen.lock().unwrap(), [2, 1, 2]);
}

#[test]
fn a_pass_is_not_built_in_by_its_name() {
    let clumsy = editing("simplify", |editor| editor.erase(all(editor, Op::Return)[0]));
    let error = Optimizer::new().pass(clumsy).run(&compute("")).unwrap_err();
    assert!(matches!(error, Error::Broken { pass: "simplify", is_built_in: false, .. }), "{error}");
    assert!(error.to_string().contains("a bug in that pass"), "{error}");
}

#[test]
fn rounds_stop_when_nothing_changes_or_at_their_limit() {
    let source = compute("%a = OpNot %uint %x\n%b = OpNot %uint %a\n%c = OpNot %uint %b");
    let job = |max| Optimizer::new().repeat(&[erase_one(Op::Not)], max);
    assert_eq!(job(9).pipeline(None).len(), 9);
    assert_eq!(passes_run(&job(9), &source).len(), 4);
    assert_eq!(all(&job(9).run(&source).unwrap().module, Op::Not).len(), 0);
    assert_eq!(all(&job(2).run(&source).unwrap().module, Op::Not).len(), 1);
    assert_eq!(all(&job(9).pass_limit(1).run(&source).unwrap().module, Op::Not).len(), 2);
    assert!(passes_run(&job(9).skip_pass("erase-one"), &source).is_empty());
}

#[test]
fn an_observer_sees_known_operands_being_fixed() {
    let source = compute(
        "%minus_one = OpConstant %int -1
        %computed = OpCopyObject %int %minus_one
        %before = OpAccessChain %buffer_uint %xs %u0 %computed",
    );
    let drop_copies = editing("drop-copies", |editor| {
        for copy in all(editor, Op::CopyObject) {
            let source = editor.ids(copy).next().unwrap();
            editor.replace(copy, source);
        }
    });
    assert_eq!(passes_run(&Optimizer::new().pass(drop_copies), &source), ["drop-copies", "fix-known-operands"]);
}
