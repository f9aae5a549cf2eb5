//! If-conversion: turns a branch whose arms are short and harmless into selects.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, Phi, SelectionMerge};
use spv_opt_ir::{Block, Editor, Inst, Module, Position, Type, operands};

use super::{Tidier, only_predecessor};
use crate::util::values::Insts;

/// A conditional branch whose sides meet at once. In a triangle, one side is the join itself.
#[derive(Clone, Copy)]
struct Diamond {
    header: Block,
    branch: Inst,
    condition: Inst,
    if_true: Block,
    if_false: Block,
    join: Block,
}

impl Diamond {
    fn ending_at(module: &Module, join: Block) -> Option<Diamond> {
        let mut sources = module.predecessors(join);
        let (a, b) = sources.next().zip(sources.next()).filter(|(a, b)| a != b && sources.next().is_none())?;
        let is_arm = |block| module.last(block).is_some_and(|last| module.op(last) == Op::Branch);
        let header_of = |block| if is_arm(block) { only_predecessor(module, block) } else { Some(block) };
        let header = header_of(a).filter(|&header| Some(header) == header_of(b) && header != join)?;
        let branch = module.last(header)?;
        let BranchConditional { condition, if_true, if_false, .. } = module.view(branch)?;
        Some(Diamond { header, branch, condition, if_true, if_false, join })
    }

    fn arms(self) -> impl Iterator<Item = Block> {
        [self.if_true, self.if_false].into_iter().filter(move |&arm| arm != self.join)
    }

    /// The instructions of the arms, without their branches.
    fn work(self, module: &Module) -> impl Iterator<Item = Inst> {
        self.arms().flat_map(|arm| module.code(arm)).filter(|&inst| module.op(inst) != Op::Branch)
    }

    /// What a phi of the join is if the condition holds, and if it does not.
    fn choices(self, phi: Phi) -> Option<(Inst, Inst)> {
        let value = |side| phi.value_from(if side == self.join { self.header } else { side });
        value(self.if_true).zip(value(self.if_false))
    }
}

impl Tidier<'_> {
    /// Converts the diamond or triangle that ends at `join`, if there is one. Returns the block that then leads there.
    pub(super) fn convert_to_selects(&mut self, join: Block) -> Option<Block> {
        let diamond = Diamond::ending_at(self.editor, join)?;
        (self.may_flatten(diamond) && self.is_cheap_and_harmless(diamond)).then(|| {
            flatten(self.editor, diamond);
            diamond.header
        })
    }

    fn may_flatten(&self, diamond @ Diamond { header, join, .. }: Diamond) -> bool {
        let structure_allows = match self.editor.merge_inst(header) {
            Some(declaration) => self.editor.view(declaration).is_some_and(|it: SelectionMerge| {
                it.merge == join && !it.control.contains(SelectionControl::DontFlatten)
            }),
            None => !self.info.is_shader && self.merging_at(join).is_none(),
        };
        structure_allows && diamond.arms().all(|arm| self.merging_at(arm).or(self.continuing_at(arm)).is_none())
    }

    fn is_cheap_and_harmless(&self, diamond: Diamond) -> bool {
        let module: &Module = self.editor;
        let mut total = 0;
        for inst in diamond.work(module) {
            total += cost(module, inst);
            if total > self.max_speculated || !self.info.can_speculate(module, inst) {
                return false;
            }
        }
        module.phis(diamond.join).all(|phi| module.type_of(phi).is_some_and(|ty| can_select(module, ty)))
    }
}

fn flatten(editor: &mut Editor, diamond @ Diamond { header, branch, condition, join, .. }: Diamond) {
    let declaration = editor.merge_inst(header);
    let at = Position::Before(declaration.unwrap_or(branch));
    for inst in diamond.work(editor).collect::<Insts>() {
        editor.move_to(inst, at);
    }
    for phi in editor.phis(join).collect::<Insts>() {
        let choices = editor.view(phi).and_then(|phi| diamond.choices(phi));
        let Some(((if_true, if_false), ty)) = choices.zip(editor.type_of(phi)) else { continue };
        let condition = condition_for(editor, at, condition, ty);
        let select = editor.at(at).typed(ty).select(condition, if_true, if_false);
        editor.copy_decorations(phi, select);
        editor.replace(phi, select);
    }
    if let Some(declaration) = declaration {
        editor.erase(declaration);
    }
    editor.rewrite(branch, Op::Branch, operands![join]);
    diamond.arms().for_each(|arm| editor.erase(arm));
}

fn cost(module: &Module, inst: Inst) -> usize {
    match module.op(inst) {
        Op::AccessChain | Op::CompositeExtract | Op::CompositeConstruct | Op::VectorShuffle | Op::Bitcast => 1,
        Op::ExtInst | Op::FDiv | Op::FMod | Op::FRem => 6,
        Op::MatrixTimesMatrix | Op::MatrixTimesVector | Op::VectorTimesMatrix => 12,
        _ => 2,
    }
}

/// From 1.4 a select takes any composite, but naga and HLSL choose only between scalars and vectors.
fn can_select(module: &Module, ty: Type) -> bool {
    match module.op(ty) {
        Op::TypeBool | Op::TypeInt | Op::TypeFloat => module.is_first_class(ty),
        Op::TypeVector => module.is_first_class(ty) && (module.lanes(ty) <= 4 || module.version() >= Version::V1_4),
        Op::TypePointer => module.is_physical_pointer(ty),
        _ => false,
    }
}

/// Before 1.4, a select of vectors takes a vector of conditions.
fn condition_for(editor: &mut Editor, at: Position, condition: Inst, ty: Type) -> Inst {
    let lanes = editor.lanes(ty);
    if lanes == 1 || editor.version() >= Version::V1_4 {
        return condition;
    }
    let bool_type = editor.bool_type();
    let ty = editor.vector_type(bool_type, lanes);
    editor.at(at).construct(ty, (0..lanes).map(|_| condition))
}
