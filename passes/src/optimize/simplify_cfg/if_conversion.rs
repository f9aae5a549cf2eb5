//! Turns a branch whose arms are short and harmless into selects.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{BranchConditional, Phi, SelectionMerge};
use spv_opt_ir::{Block, Editor, Inst, Module, Operands, Position, Type, operands};

use super::{Tidier, only_predecessor};
use crate::util::values::Insts;

impl Tidier<'_> {
    /// Converts the diamond or triangle that ends at `join`, if there is one.
    pub(super) fn convert_to_selects(&mut self, join: Block) -> Option<()> {
        let editor = &*self.editor;
        let mut sources = editor.predecessors(join);
        let (a, b) = sources.next().zip(sources.next()).filter(|(a, b)| a != b && sources.next().is_none())?;
        drop(sources);
        let is_arm = |block| editor.last(block).is_some_and(|last| editor.op(last) == Op::Branch);
        let header_of = |block| if is_arm(block) { only_predecessor(editor, block) } else { Some(block) };
        let header = header_of(a).filter(|&header| Some(header) == header_of(b) && header != join)?;
        let branch = editor.last(header)?;
        let BranchConditional { condition, if_true, if_false, .. } = editor.view(branch)?;
        let declaration = editor.merge_inst(header);
        let may_flatten = match declaration {
            Some(it) => editor.view(it).is_some_and(|it: SelectionMerge| {
                it.merge == join && !it.control.contains(SelectionControl::DontFlatten)
            }),
            None => !self.info.is_shader && self.merging_at(join).is_none(),
        };
        let arms = [if_true, if_false].into_iter().filter(|&arm| arm != join);
        if !may_flatten || arms.clone().any(|arm| self.merging_at(arm).or(self.continuing_at(arm)).is_some()) {
            return None;
        }
        let mut work = 0;
        for inst in arms.clone().flat_map(|arm| editor.code(arm)).filter(|&inst| editor.op(inst) != Op::Branch) {
            work += cost(editor, inst);
            (work <= self.most_speculated && self.info.can_speculate(editor, inst)).then_some(())?;
        }
        let phis: Insts = editor.phis(join).collect();
        phis.iter().all(|&phi| editor.type_of(phi).is_some_and(|ty| can_select(editor, ty))).then_some(())?;

        let at = Position::Before(declaration.unwrap_or(branch));
        for inst in arms.clone().flat_map(|arm| editor.code(arm)).collect::<Insts>() {
            if self.editor.op(inst) != Op::Branch {
                self.editor.move_to(inst, at);
            }
        }
        let source = |arm| if arm == join { header } else { arm };
        for phi in phis {
            let (view, ty): (Phi, _) = (self.editor.view(phi)?, self.editor.type_of(phi)?);
            let (yes, no) = (view.value_from(source(if_true))?, view.value_from(source(if_false))?);
            let condition = condition_for(self.editor, at, condition, ty);
            let select = self.editor.value(at, Op::Select, ty, operands![condition, yes, no]);
            self.editor.copy_decorations(phi, select);
            self.editor.replace(phi, select);
        }
        declaration.into_iter().for_each(|declaration| self.editor.erase(declaration));
        self.editor.rewrite(branch, Op::Branch, operands![join]);
        arms.for_each(|arm| self.editor.erase(arm));
        Some(())
    }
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
    editor.value(at, Op::CompositeConstruct, ty, &Operands::from_elem(condition.into(), lanes as usize))
}
