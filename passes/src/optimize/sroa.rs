//! Scalar replacement of aggregates: gives each constituent of a local struct or array its own variable, if only
//! constants index it.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::{
    Access, AccessKind, PointerPath, accesses, has_pointer_arithmetic, index_in_range,
};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, CopyMemory, DebugDeclare, Extract, Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, InstMap, Module, Operands, Position, Section, Type, operands};

use crate::util::aggregates::is_struct_or_array;
use crate::util::masked::split_copy;
use crate::util::values::Insts;
use crate::util::variables::{forget_alignment, is_ordinary};
use crate::{Context, Pass, Refusal};

pub(crate) const SPLIT_AGGREGATES: Pass = Pass::built_in(
    "split-aggregates",
    "Splits local structs and arrays into a variable for each constituent",
    |editor, cx| split_aggregates(editor, cx, Policy { max_constituents: u32::MAX, is_eager: false }),
)
.incremental();

pub(crate) const SPLIT_ALL_AGGREGATES: Pass = Pass::built_in(
    "split-all-aggregates",
    "Splits also the local structs and arrays that are only copied whole",
    |editor, cx| split_aggregates(editor, cx, Policy { max_constituents: u32::MAX, is_eager: true }),
)
.incremental();

impl Pass {
    /// Splits the local structs and arrays that have at most this many constituents.
    pub fn split_aggregates_up_to(max_constituents: u32) -> Pass {
        let policy = Policy { max_constituents, is_eager: true };
        Pass::parameterized("split-small-aggregates", move |editor, cx| split_aggregates(editor, cx, policy))
    }
}

#[derive(Clone, Copy)]
struct Policy {
    max_constituents: u32,
    /// Whether to split what would be better off as one value.
    is_eager: bool,
}

/// A larger aggregate is split only if it is never loaded as a whole, which takes an instruction for each constituent.
const MAX_COPIED_CONSTITUENTS: u32 = 64;
/// How many pieces an aggregate that nothing indexes may fall into, and how many stores may replace its whole ones.
const MAX_NESTED_CONSTITUENTS: u32 = 4096;
/// Resources have to come apart at any cost, as long as a construct of them fits into an instruction.
const MAX_CONSTITUENTS_WITH_RESOURCES: u32 = 65_000;

fn split_aggregates(editor: &mut Editor, cx: &mut Context, policy: Policy) -> Result<(), Refusal> {
    let info = editor.info();
    let resources = ResourceHolders::default();
    for function in cx.edited_functions(editor) {
        let mut pending: Vec<Inst> = editor.local_variables(function).collect();
        while let Some(variable) = pending.pop() {
            let Some(ty) = editor.pointee_of(variable).filter(|&ty| is_struct_or_array(editor, ty)) else { continue };
            let Some(count) = editor.constituent_count(ty).filter(|&it| it <= policy.max_constituents) else {
                continue;
            };
            let usage = Usage::of(editor, &info, variable, ty, policy);
            if usage.is_some_and(|usage| usage.pays_to_split(editor, &resources, ty, count, policy)) {
                let relaxed = editor.member_decorations(ty).filter(|each| each.kind == Decoration::RelaxedPrecision);
                let relaxed_members = relaxed.filter_map(|each| each.member).collect();
                let pieces = BTreeMap::new();
                Splitter { function, variable, ty, relaxed_members, pieces, made: &mut pending }.split(editor);
            }
        }
    }
    Ok(())
}

/// The types that are or hold a resource, found when the first is asked about.
#[derive(Default)]
struct ResourceHolders(OnceCell<InstMap<bool>>);

impl ResourceHolders {
    fn contains(&self, module: &Module, ty: Type) -> bool {
        let find = || {
            let mut holds = InstMap::new(module);
            for ty in module.section(Section::Globals).filter(|&inst| module.op(inst).is_type()).map(Type) {
                holds[ty] =
                    module.is_resource(ty) || is_struct_or_array(module, ty) && module.ids(ty).any(|it| holds[it]);
            }
            holds
        };
        self.0.get_or_init(find)[ty]
    }
}

/// How a variable that can be split is used.
#[derive(Default)]
struct Usage {
    chains: u32,
    /// The extracts from loads that nothing else uses.
    extracts: u32,
    whole_stores: u32,
    is_loaded_whole: bool,
}

impl Usage {
    fn of(module: &Module, info: &ModuleInfo, variable: Inst, ty: Type, policy: Policy) -> Option<Usage> {
        let Variable { initializer, .. } = module.view(variable)?;
        let can_initialize = initializer.is_none_or(|it| match module.op(it) {
            Op::ConstantComposite | Op::SpecConstantComposite | Op::ConstantNull | Op::Undef => true,
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => true,
            op => op == Op::SpecConstantOp && policy.is_eager,
        });
        if !can_initialize || info.is_volatile(module, variable) {
            return None;
        }
        let may_run_on = has_pointer_arithmetic(module);
        let mut usage = Usage::default();
        for access in accesses(module, variable).take_while(|access| may_run_on || access.pointer == variable) {
            if access.pointer != variable {
                // With addresses, a pointer to one constituent can be moved on to the next.
                if !matches!(access.kind, AccessKind::Load | AccessKind::Store) {
                    return None;
                }
            } else if let Some(AccessChain { indices, .. }) = module.view(access.user) {
                let picks_one = match may_run_on {
                    true => {
                        !indices.is_empty() && PointerPath::of(module, access.user).constant_indices(module).is_some()
                    }
                    false => indices.get(0).is_some_and(|index| index_in_range(module, ty, index).is_some()),
                };
                if !picks_one {
                    return None;
                }
                usage.chains += 1;
            } else if !copies_whole(module, access, ty) {
                return None;
            } else if is_only_taken_apart(module, access.user) {
                usage.extracts += module.users(access.user).count() as u32;
            } else if access.kind != AccessKind::Load && module.id_at(access.user, 1) != Some(variable) {
                usage.whole_stores += 1;
            } else {
                usage.is_loaded_whole = true;
            }
        }
        Some(usage)
    }

    fn pays_to_split(
        &self,
        module: &Module,
        resources: &ResourceHolders,
        ty: Type,
        count: u32,
        policy: Policy,
    ) -> bool {
        let is_indexed = self.chains > 0;
        let is_first_class = || module.is_first_class(ty);
        let is_copied = self.is_loaded_whole || self.whole_stores > 0;
        let pieces = if self.is_loaded_whole { count } else { count.min(self.chains + self.extracts) };
        let is_cheap = match self.is_loaded_whole {
            true => count <= if policy.is_eager { MAX_NESTED_CONSTITUENTS } else { MAX_COPIED_CONSTITUENTS },
            false => {
                pieces <= MAX_COPIED_CONSTITUENTS || pieces.saturating_mul(self.whole_stores) <= MAX_NESTED_CONSTITUENTS
            }
        };
        if is_indexed && is_cheap {
            return true;
        }
        if resources.contains(module, ty) {
            let splits = |ty| resources.contains(module, ty);
            return (!is_copied || count <= MAX_CONSTITUENTS_WITH_RESOURCES)
                && (is_indexed || falls_into_at_most(module, ty, MAX_CONSTITUENTS_WITH_RESOURCES, splits));
        }
        // What is only ever copied whole is better off as one value, if it can be one.
        is_cheap
            && (policy.is_eager || !is_first_class())
            && falls_into_at_most(module, ty, MAX_NESTED_CONSTITUENTS, |_| true)
    }
}

fn is_only_taken_apart(module: &Module, load: Inst) -> bool {
    let count = module.type_of(load).and_then(|ty| module.constituent_count(ty));
    let picks_one =
        |user| module.view(user).and_then(|it: Extract| it.indices.get(0)).is_some_and(|at| Some(at) < count);
    module.op(load) == Op::Load && module.users(load).all(picks_one)
}

fn copies_whole(module: &Module, access: Access, ty: Type) -> bool {
    match module.view(access.user) {
        Some(CopyMemory { target, source, memory_operands, .. }) => {
            let fits = |pointer| module.pointee_of(pointer).is_none_or(|pointee| pointee == ty);
            memory_operands.is_empty() && fits(target) && fits(source)
        }
        None => {
            let value = module.view(access.user).map_or(access.user, |store: Store| store.object);
            module.type_of(value) == Some(ty) && is_ordinary(module, access)
        }
    }
}

/// Counts the constituents of the aggregates that `splits` picks. Types share theirs, so there may be exponentially many.
fn falls_into_at_most(module: &Module, ty: Type, most: u32, splits: impl Fn(Type) -> bool) -> bool {
    let mut pending = vec![ty];
    let mut total = 0u32;
    while let Some(ty) = pending.pop() {
        let count = module.constituent_count(ty).filter(|_| is_struct_or_array(module, ty) && splits(ty)).unwrap_or(0);
        total = total.saturating_add(count);
        if total > most {
            return false;
        }
        pending.extend((0..count).filter_map(|index| module.constituent_type(ty, index)));
    }
    true
}

/// The constituent of a constant, which has the type `ty`.
fn constituent_of(editor: &mut Editor, whole: Inst, index: u32, ty: Type) -> Inst {
    let operand = match editor.op(whole) {
        Op::Undef => return whole,
        Op::SpecConstantOp => {
            return editor.intern(Op::SpecConstantOp, Some(ty), operands![Op::CompositeExtract, whole, index]);
        }
        Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => 0,
        _ => index as usize,
    };
    editor.id_at(whole, operand).unwrap_or_else(|| editor.intern(Op::ConstantNull, Some(ty), &[]))
}

struct Splitter<'a> {
    function: Func,
    variable: Inst,
    ty: Type,
    relaxed_members: FxHashSet<u32>,
    /// The variable of each constituent that has been asked for.
    pieces: BTreeMap<u32, Inst>,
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
        for user in editor.users(self.variable).collect::<Insts>() {
            split_copy(editor, user);
        }
        // Stores come last, so that they write only the pieces which something else names.
        let (stores, others): (Vec<Inst>, Vec<Inst>) =
            editor.users(self.variable).partition(|&user| editor.op(user) == Op::Store);
        for user in others {
            match editor.op(user) {
                Op::Load => self.split_load(editor, user),
                _ => self.split_chain(editor, user),
            }
        }
        for store in stores {
            let Some(Store { object, .. }) = editor.view(store) else { continue };
            for (&index, &piece) in &self.pieces {
                let value = editor.at(Position::Before(store)).extract(object, &[index]);
                editor.inherit_precision(piece, value);
                editor.at(Position::Before(store)).store(piece, value);
            }
            editor.erase(store);
        }
        editor.erase(self.variable);
    }

    fn split_chain(&mut self, editor: &mut Editor, chain: Inst) {
        let Some(AccessChain { indices, .. }) = editor.view(chain) else { return };
        let mut operands = Operands::from_slice(indices.0);
        let index = indices.get(0).and_then(|index| editor.constant_u32(index)).unwrap_or(0);
        let piece = self.piece(editor, index);
        operands[0] = piece.into();
        if operands.len() == 1 && editor.type_of(chain) == editor.type_of(piece) {
            editor.replace(chain, piece);
        } else {
            editor.set_operands(chain, &operands);
        }
    }

    fn split_load(&mut self, editor: &mut Editor, load: Inst) {
        let mut load_piece = |editor: &mut Editor, index| {
            let piece = self.piece(editor, index);
            editor.at(Position::Before(load)).load(piece)
        };
        if !is_only_taken_apart(editor, load) {
            let count = editor.type_of(load).and_then(|ty| editor.constituent_count(ty)).unwrap_or(0);
            let constituents: Operands = (0..count).map(|index| load_piece(editor, index).into()).collect();
            return editor.rewrite(load, Op::CompositeConstruct, &constituents);
        }
        for extract in editor.users(load).collect::<Insts>() {
            let Some(Extract { indices, .. }) = editor.view(extract) else { continue };
            let mut operands = Operands::from_slice(indices.0);
            let index = indices.get(0).unwrap_or(0);
            let value = load_piece(editor, index);
            operands[0] = value.into();
            match operands.len() {
                1 => editor.replace(extract, value),
                _ => editor.set_operands(extract, &operands),
            }
        }
        editor.erase(load);
    }

    /// The variable of one constituent, made on first use.
    fn piece(&mut self, editor: &mut Editor, index: u32) -> Inst {
        if let Some(&piece) = self.pieces.get(&index) {
            return piece;
        }
        let ty = editor.constituent_type(self.ty, index).expect("the index is in range");
        let piece = editor.add_local(self.function, ty);
        if let Some(Variable { initializer: Some(whole), .. }) = editor.view(self.variable) {
            let value = constituent_of(editor, whole, index, ty);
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
