//! Promotes local variables to values and phis, after Cytron et al.: iterated dominance frontiers place the phis, and one
//! walk of the dominator tree renames.

mod placement;
mod whole_accesses;

use smallvec::SmallVec;
use spv_opt_ir::analysis::{Cfg, Dominators, Node, NodeMap};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{self, DebugDeclare, Load, Store};
use spv_opt_ir::{Editor, Func, Inst, InstMap, Module, Operands, Position, Type, operands};
use spv_opt_validate::Relax;

use self::placement::Placer;
use self::whole_accesses::{make_accesses_whole, promotable};
use crate::util::repair::{localize_opaque_values, stores_dominate_loads};
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const SSA: Pass = Pass::built_in("ssa", "Turns local variables into values and phis", ssa).incremental();

/// A variable that held a pointer to another one may have been all that kept that one in memory.
const MAX_ROUNDS: usize = 4;

fn ssa(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let any_phi_goes = cx.relaxed.contains(Relax::BEFORE_HLSL_LEGALIZATION);
    let mut slots = InstMap::default();
    for function in cx.edited_functions(editor) {
        for _ in 0..MAX_ROUNDS {
            let mut candidates: Vec<Inst> = editor.local_variables(function).collect();
            candidates.retain(|&variable| {
                let Some(others) = promotable(editor, &info, variable) else { return false };
                make_accesses_whole(editor, variable, &others);
                true
            });
            if candidates.is_empty() || !promote(editor, function, candidates, &mut slots, any_phi_goes) {
                break;
            }
        }
    }
    Ok(())
}

/// What an instruction is to the walk: a variable or a new phi, by its place in the list of those.
#[derive(Clone, Copy, Default)]
enum Slot {
    #[default]
    None,
    Variable(u32),
    Phi(u32),
}

struct Variable {
    inst: Inst,
    ty: Type,
    /// Its value at the current place of the walk.
    value: Option<Inst>,
}

struct NewPhi {
    /// The variable, until the walk gets to the block and makes the phi.
    inst: Inst,
    variable: u32,
    /// An entry with no value is undefined.
    entries: SmallVec<[(Option<Inst>, Node); 2]>,
    /// The next phi of the same block.
    next: Option<u32>,
    is_live: bool,
}

struct Promotion<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    slots: &'a mut InstMap<Slot>,
    variables: Vec<Variable>,
    phis: Vec<NewPhi>,
    first_phi: NodeMap<Option<u32>>,
    /// The variables that were assigned on the way down the tree, with the values that they had before.
    undo: Vec<(u32, Option<Inst>)>,
}

/// Returns whether a variable held a pointer.
fn promote(
    editor: &mut Editor,
    function: Func,
    candidates: Vec<Inst>,
    slots: &mut InstMap<Slot>,
    any_phi_goes: bool,
) -> bool {
    editor.flush();
    let cfg = editor.cfg(function);
    let dominators = editor.dominators(function);
    let mut placer = Placer::new(&cfg, &dominators);
    let variables = Vec::with_capacity(candidates.len());
    let first_phi = NodeMap::new(&cfg, None);
    let mut promotion = Promotion {
        cfg: &cfg,
        dominators: &dominators,
        slots,
        variables,
        phis: Vec::new(),
        first_phi,
        undo: Vec::with_capacity(128),
    };
    let mut has_opaque_types = false;
    let mut has_pointers = false;
    for variable in candidates {
        let Some(ty) = editor.pointee_of(variable) else { continue };
        let is_plain = editor.is_first_class(ty);
        // HLSL is not legal while a resource is in memory.
        let Some(joins) = placer.joins(editor, variable, is_plain || !any_phi_goes) else { continue };
        if is_plain || any_phi_goes || joins.is_empty() && is_stored_first(editor, function, variable) {
            has_opaque_types |= !is_plain;
            has_pointers |= editor.storage_class(ty).is_some();
            promotion.add(editor, variable, ty, joins);
        }
    }
    promotion.rename(editor);
    promotion.finish(editor);
    if has_opaque_types {
        localize_opaque_values(editor, function);
    }
    has_pointers
}

/// Whether no load can see the variable undefined.
fn is_stored_first(editor: &Editor, function: Func, variable: Inst) -> bool {
    let (loads, stores): (Insts, Insts) = editor.users(variable).partition(|&user| editor.op(user) == Op::Load);
    stores_dominate_loads(editor, function, &stores, &loads)
}

impl Promotion<'_> {
    fn add(&mut self, module: &Module, inst: Inst, ty: Type, joins: &[Node]) {
        let variable = self.variables.len() as u32;
        self.slots[inst] = Slot::Variable(variable);
        self.variables.push(Variable {
            inst,
            ty,
            value: module.view(inst).and_then(|it: view::Variable| it.initializer),
        });
        for &join in joins {
            let next = self.first_phi[join].replace(self.phis.len() as u32);
            self.phis.push(NewPhi { inst, variable, entries: SmallVec::new(), next, is_live: false });
        }
    }

    fn assign(&mut self, variable: u32, value: Inst) {
        self.undo.push((variable, self.variables[variable as usize].value.replace(value)));
    }

    fn rewind(&mut self, length: usize) {
        for (variable, value) in self.undo.drain(length..).rev() {
            self.variables[variable as usize].value = value;
        }
    }

    fn rename(&mut self, editor: &mut Editor) {
        let mut undo_lengths = NodeMap::new(self.cfg, 0);
        let unreachable = self.cfg.nodes().filter(|&node| !self.cfg.is_reachable(node));
        for node in self.dominators.preorder().iter().copied().chain(unreachable) {
            self.rewind(self.dominators.idom(node).map_or(0, |parent| undo_lengths[parent]));
            self.rename_block(editor, node);
            undo_lengths[node] = self.undo.len();
        }
    }

    fn rename_block(&mut self, editor: &mut Editor, node: Node) {
        let mut next = self.first_phi[node];
        while let Some(index) = next {
            let variable = self.phis[index as usize].variable;
            let inst = editor.at(Position::Start(self.cfg.block(node))).phi(self.variables[variable as usize].ty, []);
            self.phis[index as usize].inst = inst;
            self.slots[inst] = Slot::Phi(index);
            self.assign(variable, inst);
            next = self.phis[index as usize].next;
        }

        let mut cursor = editor.cursor(self.cfg.block(node));
        while let Some(inst) = cursor.next(editor) {
            if let Some(Store { pointer, object, .. }) = editor.view(inst)
                && let Slot::Variable(index) = self.slots[pointer]
            {
                self.assign(index, object);
                describe_value(editor, pointer, object, |_| Position::Before(inst));
                editor.erase(inst);
            } else if let Some(Load { pointer, .. }) = editor.view(inst)
                && let Slot::Variable(index) = self.slots[pointer]
            {
                let Variable { value, ty, .. } = self.variables[index as usize];
                let value = value.unwrap_or_else(|| editor.undef(ty));
                editor.replace(inst, value);
            }
        }

        for &successor in self.cfg.successors(node) {
            let mut next = self.first_phi[successor];
            while let Some(phi) = next.map(|index| &mut self.phis[index as usize]) {
                phi.entries.push((self.variables[phi.variable as usize].value, node));
                next = phi.next;
            }
        }
    }

    /// Completes the phis that are needed, and erases the others with the variables.
    fn finish(mut self, editor: &mut Editor) {
        let mut pending: Vec<usize> =
            (0..self.phis.len()).filter(|&index| editor.is_used(self.phis[index].inst)).collect();
        while let Some(index) = pending.pop() {
            let phi = &mut self.phis[index];
            if std::mem::replace(&mut phi.is_live, true) {
                continue;
            }
            let variable = &self.variables[phi.variable as usize];
            let mut entries = Operands::new();
            for &(value, from) in &phi.entries {
                let value =
                    value.filter(|&value| !editor.is_erased(value)).unwrap_or_else(|| editor.undef(variable.ty));
                if let Slot::Phi(other) = self.slots[value] {
                    pending.push(other as usize);
                }
                entries.extend_from_slice(operands![value, self.cfg.block(from)]);
            }
            editor.set_operands(phi.inst, &entries);
            if editor.is_reference(variable.ty) && !editor.is_first_class(variable.ty) {
                // If the phi stays, the module is refused, and the user knows the variable by this name.
                editor.copy_names(variable.inst, phi.inst);
            }
            editor.inherit_precision(variable.inst, phi.inst);
            if let Some(block) = editor.block_of(phi.inst) {
                describe_value(editor, variable.inst, phi.inst, |editor| editor.start_of_code(block));
            }
        }
        for phi in &self.phis {
            self.slots[phi.inst] = Slot::None;
            if !phi.is_live {
                editor.erase(phi.inst);
            }
        }
        self.variables.iter().for_each(|variable| editor.erase(variable.inst));
    }
}

/// Gives a debugger the new value of a variable that it was told of.
fn describe_value(editor: &mut Editor, variable: Inst, value: Inst, at: impl Fn(&Editor) -> Position) {
    let describers = editor.weak_uses(variable).map(|at| at.user);
    let declarations: Insts = describers.filter(|&user| editor.view::<DebugDeclare>(user).is_some()).collect();
    for declaration in declarations {
        editor.at(at(editor)).debug_value(declaration, value);
    }
}
