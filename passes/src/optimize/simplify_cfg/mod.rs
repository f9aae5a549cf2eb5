//! Simplifies the control flow graph: one walk in structured order that collapses constructs and joins blocks.
//!
//! The analyses are those of the start of the walk. Edits only take constructs away, so a block that they place
//! directly in a construct is still there.

mod constructs;
mod if_conversion;

use spv_opt_ir::analysis::{Cfg, ConstructKind, Constructs, Effects, ModuleInfo, Node, Terminator};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Branch, LoopMerge};
use spv_opt_ir::{Block, Editor, Func, Inst, InstMap, Module};

use crate::util::aggregates::is_struct_or_array;
use crate::util::branches::{fold_branch, join_blocks, needs_selection, only_predecessor, set_continue_target};
use crate::util::phis::{phis_agree, remove_phi_entries};
use crate::util::prune::prune;
use crate::{Context, Pass, Refusal};

pub(crate) const TIDY_FLOW: Pass = Pass::built_in(
    "tidy-flow",
    "Joins blocks, turns small branches into selects, drops needless constructs",
    |editor, cx| tidy(editor, cx, MAX_SPECULATED),
)
.incremental();

pub(crate) const TIDY_FLOW_FOR_SIZE: Pass = Pass::built_in(
    "tidy-flow-for-size",
    "Tidies control flow, and turns longer branches into selects too",
    |editor, cx| tidy(editor, cx, MAX_SPECULATED_FOR_SIZE),
)
.incremental();

/// How much work the arms of a branch may hold for it to become selects. An addition counts two.
const MAX_SPECULATED: usize = 10;
const MAX_SPECULATED_FOR_SIZE: usize = 40;

/// A construct collapses at its merge block, so it takes another walk to join the blocks that it held.
const MAX_WALKS: usize = 3;

/// The merge instructions that name a block. They may have been erased or changed since.
#[derive(Clone, Copy, Default, PartialEq)]
struct Roles {
    merge_block_of: Option<Inst>,
    continue_target_of: Option<Inst>,
}

struct Tidier<'a> {
    editor: &'a mut Editor,
    info: &'a ModuleInfo,
    cfg: &'a Cfg,
    constructs: &'a Constructs,
    roles: &'a mut InstMap<Roles>,
    /// How much work the arms of a branch may hold for it to become a select.
    max_speculated: usize,
    /// Whether a loop may become one block, which adds to the [nesting depth](crate::limits::Depths) of all that follows it.
    joins_loops: bool,
    /// Whether a construct has gone whose blocks the walk had passed already.
    has_freed_blocks: bool,
}

fn tidy(editor: &mut Editor, cx: &mut Context, max_speculated: usize) -> Result<(), Refusal> {
    let max_depth = cx.settings.validation.limits.control_flow_nesting_depth as usize;
    let mut roles = InstMap::<Roles>::default();
    for function in cx.edited_functions(editor) {
        for _ in 0..MAX_WALKS {
            if !walk(editor, function, &mut roles, max_speculated, max_depth) {
                break;
            }
        }
    }
    Ok(())
}

/// Returns whether another walk may find more to do.
fn walk(
    editor: &mut Editor,
    function: Func,
    roles: &mut InstMap<Roles>,
    max_speculated: usize,
    max_depth: usize,
) -> bool {
    if editor.blocks(function).nth(1).is_none() {
        return false;
    }
    prune(editor, function);
    let info = editor.info();
    let cfg = editor.cfg(function);
    let constructs = editor.constructs(function);
    let before = editor.cfg_edited(function);
    for header in cfg.nodes() {
        let Terminator { merge: Some(merge), continue_target, .. } = cfg.terminator(header) else { continue };
        let declaration = editor.merge_inst(cfg.block(header));
        roles[cfg.block(merge)].merge_block_of = declaration;
        if let Some(target) = continue_target {
            roles[cfg.block(target)].continue_target_of = declaration;
        }
    }
    let mut tidier = Tidier {
        editor,
        info: &info,
        cfg: &cfg,
        constructs: &constructs,
        roles,
        max_speculated,
        joins_loops: cfg.len() <= max_depth,
        has_freed_blocks: false,
    };
    constructs.order().iter().for_each(|&node| tidier.visit(node));
    let has_freed_blocks = tidier.has_freed_blocks;
    if editor.cfg_edited(function) != before {
        prune(editor, function);
    }
    has_freed_blocks
}

/// Where a block leads if it does nothing else.
fn forwards_to(module: &Module, block: Block) -> Option<Block> {
    module.view(module.code(block).next()?).map(|Branch { target, .. }| target)
}

/// Whether an instruction is a plain expression in every shading language. SPIRV-Cross writes a continue block into the
/// head of a `for`, and loses its way there among stores, atomics and arrays.
fn is_expression(module: &Module, inst: Inst) -> bool {
    let is_aggregate = module.type_of(inst).is_some_and(|ty| is_struct_or_array(module, ty));
    module.op(inst).is_branch() || !is_aggregate && !Effects::of(module, inst).contains(Effects::WRITES)
}

impl Tidier<'_> {
    fn visit(&mut self, node: Node) {
        let block = self.cfg.block(node);
        if self.editor.is_erased(block) {
            return;
        }
        self.collapse_construct_ending_at(node);
        let Some(above) = only_predecessor(self.editor, block).or_else(|| self.convert_to_selects(block)) else {
            return;
        };
        if !self.join_with_predecessor(node, above) {
            self.bypass_if_empty(block, above);
        }
    }

    /// The merge instruction whose merge block this is.
    fn merging_at(&self, block: Block) -> Option<Inst> {
        let declaration = self.roles[block].merge_block_of.filter(|&it| !self.editor.is_erased(it))?;
        (self.editor.ids(declaration).next() == Some(block.0)).then_some(declaration)
    }

    /// The merge instruction whose continue target this is.
    fn continuing_at(&self, block: Block) -> Option<Inst> {
        let declaration = self.roles[block].continue_target_of.filter(|&it| !self.editor.is_erased(it))?;
        (self.editor.view::<LoopMerge>(declaration)?.continue_target == block).then_some(declaration)
    }

    /// Whether a block lies in the construct of `header` and in none within it.
    fn is_directly_in(&self, block: Block, header: Node) -> bool {
        let innermost = self.cfg.node(self.editor, block).and_then(|node| self.constructs.innermost(node));
        innermost.is_some_and(|construct| construct.header == header)
    }

    fn join_with_predecessor(&mut self, node: Node, above: Block) -> bool {
        let block = self.cfg.block(node);
        if above == block || self.editor.last(above).is_none_or(|last| self.editor.op(last) != Op::Branch) {
            return false;
        }
        let loop_merge = self.editor.merge_inst(above);
        let continued = self.continuing_at(block);
        if self.merging_at(block).is_some()
            || loop_merge.is_some() && !self.can_end_loop_header(above, block)
            || continued.is_some() && loop_merge != continued && !self.can_be_continue_target(above, node)
        {
            return false;
        }
        if let Some(declaration) = continued {
            set_continue_target(self.editor, declaration, above);
            self.roles[above].continue_target_of = continued;
        }
        join_blocks(self.editor, above, block);
        true
    }

    fn can_end_loop_header(&self, header: Block, block: Block) -> bool {
        let is_branch = |last| matches!(self.editor.op(last), Op::Branch | Op::BranchConditional);
        let is_continue_target = self.editor.loop_merge(header).is_some_and(|it| it.continue_target == block);
        self.editor.merge_inst(block).is_none()
            && self.editor.last(block).is_some_and(is_branch)
            && (!is_continue_target || self.joins_loops && self.editor.successors(block).any(|next| next == header))
    }

    /// A block within a selection would run after its invocations have met again.
    fn can_be_continue_target(&self, block: Block, old: Node) -> bool {
        let innermost = self.cfg.node(self.editor, block).and_then(|node| self.constructs.innermost(node));
        innermost
            .is_some_and(|it| Some(it.header) == self.constructs.continue_of(old) && it.kind == ConstructKind::Loop)
            && self.merging_at(block).or(self.editor.merge_inst(block)).is_none()
            && self.editor.code(block).all(|inst| is_expression(self.editor, inst))
    }

    fn bypass_if_empty(&mut self, block: Block, above: Block) {
        let editor = &*self.editor;
        let Some(target) = forwards_to(editor, block) else { return };
        let is_conditional = editor.last(above).is_some_and(|last| editor.op(last) == Op::BranchConditional);
        let is_back_edge = editor.loop_merge(target).is_some() && editor.comes_before(target, block);
        // Into the next case of a switch, a conditional branch would rely on the switch to name that case.
        let is_declared = self.merging_at(target).or(self.continuing_at(target)).is_some();
        let falls_through = self.info.is_shader && !is_declared;
        if !is_conditional
            || is_back_edge
            || falls_through
            || self.merging_at(block).or(self.continuing_at(block)).is_some()
        {
            return;
        }
        let has_both_edges = editor.successors(above).any(|next| next == target);
        if has_both_edges {
            // Two edges from one block share their entry in a phi.
            if !phis_agree(editor, target, above, block) || needs_selection(editor, above, target) {
                return;
            }
            remove_phi_entries(self.editor, target, block);
        }
        self.editor.rename_in_phis(block, above);
        self.editor.redirect(above, block, target);
        // From 1.6 the two targets of a conditional branch must differ.
        if has_both_edges {
            fold_branch(self.editor, above, target);
        }
        self.editor.erase(block);
    }
}
