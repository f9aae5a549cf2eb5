//! The limits of SPIR-V that a pass could take a module over. They are checked with or without validation.

use spv_opt_ir::analysis::{Cfg, Constructs, Dominators, Node};
use spv_opt_ir::grammar::Op;
use spv_opt_ir::{Editor, Epoch, Func, Inst, MAX_INSTRUCTION_WORDS, Module};
use spv_opt_validate::{Diagnostic, Limits, Severity};

/// The validator's code for the same rules.
pub(crate) const CODE: &str = "limit";

type Checked = Result<(), Box<Diagnostic>>;

pub(crate) fn error(message: String) -> Diagnostic {
    Diagnostic::new(Severity::Error, CODE, message)
}

fn at_most(count: usize, limit: u32, what: &str) -> Checked {
    if count > limit as usize {
        return Err(error(format!("{count} {what} exceed the limit of {limit}")).into());
    }
    Ok(())
}

/// What has been edited since a moment. Without `limits`, only that it can be written.
pub(crate) fn check_changes(editor: &Editor, since: Epoch, limits: Option<&Limits>) -> Checked {
    let lowest_limit = limits.map_or(u32::MAX, |limits| {
        limits.switch_branches.min(limits.access_chain_indexes).min(limits.struct_members).min(limits.function_args)
    });
    let short = MAX_INSTRUCTION_WORDS.min(lowest_limit as usize);
    for inst in editor.lengthened_past(short) {
        let words = format!("words in an {}", editor.op(inst));
        at_most(editor.word_count(inst), MAX_INSTRUCTION_WORDS as u32, &words)?;
        if let Some(limits) = limits {
            check_operands(editor, inst, limits)?;
        }
    }
    let Some(limits) = limits else { return Ok(()) };
    if may_nest_too_deep(editor, limits) {
        let edited = editor.functions().filter(|&function| editor.cfg_edited(function) > since);
        for function in edited.filter(|&it| editor.blocks(it).count() > limits.control_flow_nesting_depth as usize) {
            check_nesting(&Depths::of_function(editor, function), limits)?;
        }
    }
    check_variables(editor, limits)
}

/// The same for a whole module that has been read.
pub(crate) fn check_all(module: &Module, limits: &Limits) -> Checked {
    module.all_insts().try_for_each(|inst| check_operands(module, inst, limits))?;
    for function in module.functions() {
        let cfg = Cfg::new(module, function);
        check_nesting(&Depths::new(&cfg, &Constructs::new(&cfg), &Dominators::new(&cfg)), limits)?;
    }
    check_variables(module, limits)
}

pub(crate) fn check_id_bound(module: &Module, limits: &Limits) -> Checked {
    let bound = module.id_bound();
    let limit = limits.id_bound;
    if bound > limit {
        return Err(error(format!("the bound on ids is {bound}, above the limit of {limit}")).into());
    }
    Ok(())
}

fn check_operands(module: &Module, inst: Inst, limits: &Limits) -> Checked {
    let ids_after = |leading: usize| module.ids(inst).count().saturating_sub(leading);
    let indices_after =
        |leading| at_most(ids_after(leading), limits.access_chain_indexes, "indices of an access chain");
    match module.op(inst) {
        Op::Switch => at_most(ids_after(2), limits.switch_branches, "cases of a switch"),
        Op::TypeStruct => at_most(ids_after(0), limits.struct_members, "members of a struct"),
        Op::TypeFunction => at_most(ids_after(1), limits.function_args, "parameters"),
        Op::AccessChain | Op::InBoundsAccessChain => indices_after(1),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => indices_after(2),
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => indices_after(2),
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => indices_after(3),
        _ => Ok(()),
    }
}

fn check_variables(module: &Module, limits: &Limits) -> Checked {
    if module.handle_bound() > limits.local_variables as usize {
        let count = module.functions().flat_map(|function| module.local_variables(function)).count();
        at_most(count, limits.local_variables, "local variables")?;
    }
    if module.handle_bound() > limits.global_variables as usize {
        let count = module.global_variables().count();
        at_most(count, limits.global_variables, "global variables")?;
    }
    Ok(())
}

fn check_nesting(depths: &Depths, limits: &Limits) -> Checked {
    at_most(depths.deepest() as usize, limits.control_flow_nesting_depth, "levels of nested control flow")
}

/// A quick test that spares most modules the analysis: each construct has a block of its own.
pub(crate) fn may_nest_too_deep(module: &Module, limits: &Limits) -> bool {
    let limit = limits.control_flow_nesting_depth as usize;
    module.block_bound() > limit && module.functions().flat_map(|it| module.blocks(it)).nth(limit).is_some()
}

/// How deep each block of a function is nested, at most, as spirv-val counts it. That is the number of constructs around
/// the block, and one more for each loop of a single block on the way to it.
pub(crate) struct Depths(Vec<u32>);

impl Depths {
    pub(crate) fn of_function(editor: &Editor, function: Func) -> Depths {
        Depths::new(&editor.cfg(function), &editor.constructs(function), &editor.dominators(function))
    }

    fn new(cfg: &Cfg, constructs: &Constructs, dominators: &Dominators) -> Depths {
        let mut depths = Depths(vec![0; cfg.len()]);
        for &node in constructs.order() {
            let dominator = dominators.idom(node).or(constructs.innermost(node).map(|around| around.header));
            depths.0[node.index()] = match (constructs.continue_of(node), constructs.merge_of(node), dominator) {
                (Some(header), _, _) if header != node => depths.of(header) + 1,
                (Some(_), _, Some(dominator)) => depths.of(dominator) + 1,
                (_, Some(header), _) => depths.of(header),
                (_, _, Some(dominator)) => depths.of(dominator) + u32::from(constructs.merge(dominator).is_some()),
                (_, _, None) => 0,
            };
        }
        depths
    }

    pub(crate) fn of(&self, node: Node) -> u32 {
        self.0[node.index()]
    }

    pub(crate) fn deepest(&self) -> u32 {
        self.0.iter().copied().max().unwrap_or(0)
    }
}
