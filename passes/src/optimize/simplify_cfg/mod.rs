//! Tidies control flow: one walk in structured order that collapses constructs and joins blocks.
//!
//! The analyses are those of the start of the walk. Edits only take constructs away, so a block that they place
//! directly in a construct is still there.

mod constructs;
mod if_conversion;

use crate::util::branches::{self, fold_branch};
use crate::util::prune::{prune, remove_phi_entries};
use spv_opt_ir::analysis::{Cfg, ConstructKind, Constructs, Node};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Branch, Phi};
use spv_opt_ir::{Block, Editor, Inst, InstMap, Module, Position, TypeKind};

use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::analysis::ModuleInfo;

pub(crate) const TIDY_FLOW: Pass = Pass::built_in(
    "tidy-flow",
    "Joins blocks, turns small branches into selects, drops needless constructs",
    |editor, cx| tidy(editor, cx, 10),
)
.incremental();

pub(crate) const TIDY_FLOW_FOR_SIZE: Pass =
    Pass::built_in("tidy-flow-for-size", "The same, with longer branches turned into selects", |editor, cx| {
        tidy(editor, cx, 40)
    })
    .incremental();

struct Tidier<'a> {
    editor: &'a mut Editor,
    info: &'a ModuleInfo,
    cfg: &'a Cfg,
    constructs: &'a Constructs,
    /// The merge instruction that names each block as its merge block, and as its continue target. They may have been
    /// erased.
    declarations: &'a mut InstMap<[Option<Inst>; 2]>,
    /// How much work the arms of a branch may hold for it to become a select.
    most_speculated: usize,
    /// Whether a loop may become one block, which adds to the [nesting depth](crate::limits::Depths) of all that follows it.
    joins_loops: bool,
}

fn tidy(editor: &mut Editor, cx: &mut Context, most_speculated: usize) -> Result<(), Refusal> {
    let info = editor.info();
    let max_depth = cx.settings.validation.limits.control_flow_nesting_depth as usize;
    let mut declarations = InstMap::<[_; 2]>::default();
    for function in cx.edited_functions(editor) {
        if editor.blocks(function).nth(1).is_none() {
            continue;
        }
        prune(editor, function);
        let (cfg, constructs, before) =
            (editor.cfg(function), editor.constructs(function), editor.cfg_edited(function));
        for declaration in
            cfg.nodes().filter_map(|node| cfg.terminator(node).merge.and_then(|_| editor.merge_inst(cfg.block(node))))
        {
            editor.ids(declaration).zip(0..2).for_each(|(block, role)| declarations[block][role] = Some(declaration));
        }
        let mut tidier = Tidier {
            editor,
            info: &info,
            cfg: &cfg,
            constructs: &constructs,
            declarations: &mut declarations,
            most_speculated,
            joins_loops: cfg.len() <= max_depth,
        };
        constructs.order().iter().for_each(|&node| tidier.visit(node));
        if editor.cfg_edited(function) != before {
            prune(editor, function);
        }
    }
    Ok(())
}

/// The one block that leads to `block`, by one edge.
fn only_predecessor(module: &Module, block: Block) -> Option<Block> {
    let mut predecessors = module.predecessors(block);
    predecessors.next().filter(|_| predecessors.next().is_none())
}

/// Where a block leads if it does nothing else.
fn forwards_to(module: &Module, block: Block) -> Option<Block> {
    module.view(module.code(block).next()?).map(|Branch { target, .. }| target)
}

/// Whether an instruction is a plain expression in every shading language. SPIRV-Cross writes a continue block into the
/// head of a `for`, and loses its way there among stores, atomics and arrays.
fn is_expression(module: &Module, inst: Inst) -> bool {
    let is_aggregate = matches!(module.kind_of(inst), TypeKind::Array { .. } | TypeKind::Struct);
    module.op(inst).is_branch() || !is_aggregate && !Effects::of(module, inst).contains(Effects::WRITES)
}

impl Tidier<'_> {
    fn visit(&mut self, node: Node) {
        let block = self.cfg.block(node);
        if self.editor.is_erased(block) {
            return;
        }
        self.collapse_construct_ending_at(node);
        self.convert_to_selects(block);
        if !self.join_with_predecessor(node) {
            self.bypass_if_empty(block);
        }
    }

    fn declaration(&self, block: Block, operand: usize) -> Option<Inst> {
        self.declarations[block][operand]
            .filter(|&it| !self.editor.is_erased(it) && self.editor.id_at(it, operand) == Some(block.0))
    }

    /// The merge instruction whose merge block this is.
    fn merging_at(&self, block: Block) -> Option<Inst> {
        self.declaration(block, 0)
    }

    /// The merge instruction whose continue target this is.
    fn continuing_at(&self, block: Block) -> Option<Inst> {
        self.declaration(block, 1)
    }

    /// Whether a block lies in the construct of `header` and in none within it.
    fn is_directly_in(&self, block: Block, header: Node) -> bool {
        let innermost = self.cfg.node(self.editor, block).and_then(|node| self.constructs.innermost(node));
        innermost.is_some_and(|construct| construct.header == header)
    }

    fn join_with_predecessor(&mut self, node: Node) -> bool {
        let block = self.cfg.block(node);
        let Some(above) = only_predecessor(self.editor, block).filter(|&above| above != block) else { return false };
        let Some(branch) = self.editor.last(above).filter(|&last| self.editor.op(last) == Op::Branch) else {
            return false;
        };
        let (loop_merge, continued) = (self.editor.merge_inst(above), self.continuing_at(block));
        if self.merging_at(block).is_some()
            || loop_merge.is_some() && !self.can_end_loop_header(above, block)
            || continued.is_some() && loop_merge != continued && !self.can_be_continue_target(above, node)
        {
            return false;
        }
        self.editor.erase(branch);
        self.move_code(block, above);
        if let Some((declaration, last)) = loop_merge.zip(self.editor.last(above)) {
            self.editor.move_to(declaration, Position::Before(last));
        }
        if let Some(declaration) = continued {
            self.editor.set_operand(declaration, 1, above);
            self.declarations[above][1] = continued;
        }
        self.editor.erase(block);
        true
    }

    /// Moves all of a block with one predecessor to the end of another.
    fn move_code(&mut self, block: Block, to: Block) {
        for phi in self.editor.phis(block).collect::<Insts>() {
            self.editor.id_at(phi, 0).into_iter().for_each(|value| self.editor.replace(phi, value));
        }
        self.editor.first(block).into_iter().for_each(|first| self.editor.move_rest(first, to));
        self.editor.rename_in_phis(block, to);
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

    fn bypass_if_empty(&mut self, block: Block) {
        let editor = &*self.editor;
        let Some((target, above)) = forwards_to(editor, block).zip(only_predecessor(editor, block)) else { return };
        let is_conditional = editor.last(above).is_some_and(|last| editor.op(last) == Op::BranchConditional);
        let is_back_edge = editor.loop_merge(target).is_some() && editor.comes_before(target, block);
        // naga finds the way into the next case of a switch only at the end of a case.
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
            let agrees = |phi: Phi| phi.value_from(above) == phi.value_from(block);
            if !editor.phis(target).filter_map(|phi| editor.view(phi)).all(agrees)
                || branches::needs_selection(editor, above, target)
            {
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
