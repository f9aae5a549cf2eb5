//! Scalar replacement of aggregates: gives each constituent of a local struct or array its own variable, if only
//! constants index it.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::{
    Access, AccessKind, PointerPath, accesses, has_pointer_arithmetic, index_in_range,
};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, CopyMemory, DebugDeclare, Load, Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Operands, Position, Type, operands};

use crate::util::masked::split_copy;
use crate::util::values::Insts;
use crate::util::variables::{forget_alignment, is_ordinary};
use crate::{Context, Pass, Refusal};

pub(crate) const SPLIT_AGGREGATES: Pass = Pass::built_in(
    "split-aggregates",
    "Splits local structs and arrays into a variable for each constituent",
    |editor, cx| split_aggregates(editor, cx, u32::MAX),
)
.incremental();

impl Pass {
    /// Splits the local structs and arrays that have at most this many constituents.
    pub fn split_aggregates_up_to(max_constituents: u32) -> Pass {
        Pass::parameterized("split-small-aggregates", move |editor, cx| split_aggregates(editor, cx, max_constituents))
    }
}

/// A larger aggregate is split only if it is never copied as a whole, which takes an instruction for each constituent.
const MAX_COPIED_CONSTITUENTS: u32 = 64;
const MAX_NESTED_CONSTITUENTS: u32 = 4096;

fn split_aggregates(editor: &mut Editor, cx: &mut Context, max_constituents: u32) -> Result<(), Refusal> {
    let info = editor.info();
    for function in cx.edited_functions(editor) {
        let mut pending: Vec<Inst> = editor.local_variables(function).collect();
        while let Some(variable) = pending.pop() {
            let Some(ty) = editor.pointee_of(variable).filter(|&ty| is_aggregate(editor, ty)) else { continue };
            let Some(count) = editor.constituent_count(ty).filter(|&count| count <= max_constituents) else { continue };
            if should_split(editor, &info, variable, ty, count) {
                let relaxed = editor.member_decorations(ty).filter(|each| each.kind == Decoration::RelaxedPrecision);
                let relaxed_members = relaxed.filter_map(|each| each.member).collect();
                let pieces = FxHashMap::default();
                Splitter { function, variable, ty, count, relaxed_members, pieces, made: &mut pending }.split(editor);
            }
        }
    }
    Ok(())
}

fn is_aggregate(module: &Module, ty: Type) -> bool {
    matches!(module.op(ty), Op::TypeStruct | Op::TypeArray)
}

fn should_split(module: &Module, info: &ModuleInfo, variable: Inst, ty: Type, count: u32) -> bool {
    let Some(Variable { initializer, .. }) = module.view(variable) else { return false };
    let can_initialize = initializer.is_none_or(|it| matches!(module.op(it), Op::ConstantComposite | Op::ConstantNull));
    if !can_initialize || info.is_volatile(module, variable) {
        return false;
    }
    let may_run_on = has_pointer_arithmetic(module);
    let mut is_indexed = false;
    let mut is_copied = false;
    for access in accesses(module, variable).take_while(|access| may_run_on || access.pointer == variable) {
        if access.pointer != variable {
            // With addresses, a pointer to one constituent can be moved on to the next.
            if !matches!(access.kind, AccessKind::Load | AccessKind::Store) {
                return false;
            }
        } else if let Some(AccessChain { indices, .. }) = module.view(access.user) {
            let picks_one = match may_run_on {
                true => !indices.is_empty() && PointerPath::of(module, access.user).constant_indices(module).is_some(),
                false => indices.get(0).is_some_and(|index| index_in_range(module, ty, index).is_some()),
            };
            if !picks_one {
                return false;
            }
            is_indexed = true;
        } else if copies_whole(module, access, ty) {
            is_copied = true;
        } else {
            return false;
        }
    }
    // What is only ever copied whole is better off as one value, unless it holds resources, which have to come apart.
    let pays = is_indexed || !module.is_first_class(ty) && can_be_split_fully(module, ty);
    pays && (!is_copied || count <= MAX_COPIED_CONSTITUENTS)
}

fn copies_whole(module: &Module, access: Access, ty: Type) -> bool {
    match module.view(access.user) {
        Some(CopyMemory { memory_operands, .. }) => memory_operands.is_empty(),
        None => {
            let fits = module.view(access.user).is_none_or(|store: Store| module.type_of(store.object) == Some(ty));
            fits && is_ordinary(module, access)
        }
    }
}

/// Types share their constituents, so there may be exponentially many.
fn can_be_split_fully(module: &Module, ty: Type) -> bool {
    let mut pending = vec![ty];
    let mut total = 0u32;
    while let Some(ty) = pending.pop() {
        let count = module.constituent_count(ty).filter(|_| is_aggregate(module, ty)).unwrap_or(0);
        total = total.saturating_add(count);
        if total > MAX_NESTED_CONSTITUENTS {
            return false;
        }
        pending.extend((0..count).filter_map(|index| module.constituent_type(ty, index)));
    }
    true
}

struct Splitter<'a> {
    function: Func,
    variable: Inst,
    ty: Type,
    count: u32,
    relaxed_members: FxHashSet<u32>,
    /// The variable of each constituent that has been asked for.
    pieces: FxHashMap<u32, Inst>,
    made: &'a mut Vec<Inst>,
}

impl Splitter<'_> {
    fn split(&mut self, editor: &mut Editor) {
        if has_pointer_arithmetic(editor) {
            let users: Insts = accesses(editor, self.variable).map(|access| access.user).collect();
            for user in users {
                forget_alignment(editor, user);
            }
        }
        while let Some(user) = { editor.users(self.variable).next() } {
            let at = Position::Before(user);
            if let Some(AccessChain { indices, .. }) = editor.view(user) {
                let mut operands = Operands::from_slice(indices.0);
                let index = indices.get(0).and_then(|index| editor.constant_u32(index)).unwrap_or(0);
                let piece = self.piece(editor, index);
                operands[0] = piece.into();
                if operands.len() == 1 && editor.type_of(user) == editor.type_of(piece) {
                    editor.replace(user, piece);
                } else {
                    editor.set_operands(user, &operands);
                }
            } else if editor.view::<Load>(user).is_some() {
                let mut constituents = Operands::new();
                for index in 0..self.count {
                    let piece = self.piece(editor, index);
                    constituents.push(editor.at(at).load(piece).into());
                }
                editor.rewrite(user, Op::CompositeConstruct, &constituents);
            } else if let Some(Store { object, .. }) = editor.view(user) {
                for index in 0..self.count {
                    let piece = self.piece(editor, index);
                    let value = editor.at(at).extract(object, &[index]);
                    editor.inherit_precision(piece, value);
                    editor.at(at).store(piece, value);
                }
                editor.erase(user);
            } else {
                split_copy(editor, user);
            }
        }
        editor.erase(self.variable);
    }

    /// The variable of one constituent, made on first use.
    fn piece(&mut self, editor: &mut Editor, index: u32) -> Inst {
        if let Some(&piece) = self.pieces.get(&index) {
            return piece;
        }
        let ty = editor.constituent_type(self.ty, index).expect("the index is in range");
        let piece = editor.add_local(self.function, ty);
        if let Some(Variable { initializer: Some(whole), .. }) = editor.view(self.variable) {
            let value =
                editor.id_at(whole, index as usize).unwrap_or_else(|| editor.intern(Op::ConstantNull, Some(ty), &[]));
            if editor.op(value) != Op::Undef {
                editor.set_operands(piece, operands![StorageClass::Function, value]);
            }
        }
        let is_relaxed =
            editor.has_decoration(self.variable, Decoration::RelaxedPrecision) || self.relaxed_members.contains(&index);
        if is_relaxed && editor.op(ty) != Op::TypeBool {
            editor.decorate(piece, Decoration::RelaxedPrecision, &[]);
        }
        if editor.storage_class(editor.without_arrays(ty)) == Some(StorageClass::PhysicalStorageBuffer) {
            editor.decorate(piece, Decoration::AliasedPointer, &[]);
        }
        self.declare(editor, piece, index);
        self.pieces.insert(index, piece);
        self.made.push(piece);
        piece
    }

    /// Tells a debugger which constituent of the source's variable this is. Only the non-semantic set can say that.
    fn declare(&self, editor: &mut Editor, piece: Inst, index: u32) {
        let is_declaration = |&user: &Inst| editor.is_non_semantic(user) && editor.view::<DebugDeclare>(user).is_some();
        let declarations: Insts = editor.weak_uses(self.variable).map(|at| at.user).filter(is_declaration).collect();
        for declaration in declarations {
            let to_piece = |id| if id == self.variable { piece } else { id };
            let copy = editor.copy(declaration, Position::Before(declaration), to_piece);
            let mut operands = Operands::from_slice(editor.operands(copy));
            operands.push(editor.u32_constant(index).into());
            editor.set_operands(copy, &operands);
        }
    }
}
