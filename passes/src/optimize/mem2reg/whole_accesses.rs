//! Prepares a variable for promotion: an access to a constituent becomes one to the whole, with an extract or an insert.

use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::{
    Access, AccessKind, Path, PointerPath, accesses, has_pointer_arithmetic, index_in_range,
};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, CopyMemory, Load, Store};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, operands};

use crate::util::masked::split_copy;
use crate::util::values::{Insts, MAX_INDICES};
use crate::util::variables::is_ordinary;

/// Where a pointer leads within its variable.
struct Constituent {
    path: Path,
    /// A lane of the vector at `path`, which is chosen at run time.
    lane: Option<Inst>,
}

impl Constituent {
    /// None unless an extract can name it.
    fn of(module: &Module, pointer: Inst) -> Option<Constituent> {
        let chain = PointerPath::of(module, pointer);
        let mut found = Constituent { path: Path::new(), lane: None };
        for (composite, index) in chain.steps(module) {
            // With addresses, an index may run on into what follows the vector.
            let stays_in_vector = found.path.is_empty() || !has_pointer_arithmetic(module);
            let is_lane = module.op(composite) == Op::TypeVector && module.constant_u32(index).is_none();
            match index_in_range(module, composite, index) {
                Some(index) => found.path.push(index),
                None if is_lane && stays_in_vector => found.lane = Some(index),
                None => return None,
            }
        }
        let depth = found.path.len() + usize::from(found.lane.is_some());
        (module.op(chain.root) == Op::Variable && depth == chain.indices.len() && depth <= MAX_INDICES).then_some(found)
    }
}

/// Whether a variable is only loaded and stored, as a whole or in constituents that an extract can name.
/// If so, returns the users that [`make_accesses_whole`] has to change.
pub(super) fn promotable(module: &Module, info: &ModuleInfo, variable: Inst) -> Option<Insts> {
    if module.op(variable) != Op::Variable || info.is_volatile(module, variable) {
        return None;
    }
    let mut others = Insts::new();
    for access in accesses(module, variable) {
        if !is_promotable(module, access) {
            return None;
        }
        if access.pointer == variable && !matches!(access.kind, AccessKind::Load | AccessKind::Store) {
            others.push(access.user);
        }
    }
    Some(others)
}

#[inline]
fn is_promotable(module: &Module, access @ Access { user, pointer, kind, .. }: Access) -> bool {
    let held = module.pointee_of(pointer);
    match kind {
        AccessKind::Load => is_ordinary(module, access) && module.type_of(user) == held,
        AccessKind::Store => {
            let stored = module.view(user).and_then(|store: Store| module.type_of(store.object));
            // In raw HLSL output an image or a pointer need not have the type of its variable.
            is_ordinary(module, access) && (stored == held || stored.is_some_and(|ty| module.is_reference(ty)))
        }
        AccessKind::Derive => module.view::<AccessChain>(user).is_some() && Constituent::of(module, user).is_some(),
        _ => match module.view(user) {
            Some(CopyMemory { target, source, memory_operands, .. }) => {
                memory_operands.is_empty() && module.pointee_of(target) == module.pointee_of(source)
            }
            None => matches!(module.op(user), Op::LifetimeStart | Op::LifetimeStop),
        },
    }
}

/// Leaves a [promotable] variable with no uses but loads and stores.
pub(super) fn make_accesses_whole(editor: &mut Editor, variable: Inst, others: &[Inst]) {
    for &user in others {
        // It may be a copy to or from another variable, which has been taken apart for that one.
        if !matches!(editor.op(user), Op::Load | Op::Store) {
            widen_use(editor, variable, user);
        }
    }
}

/// `user` takes a pointer into the variable, and afterwards no longer does.
fn widen_use(editor: &mut Editor, variable: Inst, user: Inst) {
    let constituent = |pointer| Constituent::of(editor, pointer).expect("the variable is promotable");
    if let Some(Load { pointer, .. }) = editor.view(user) {
        let constituent = constituent(pointer);
        widen_load(editor, variable, user, constituent);
    } else if let Some(Store { pointer, object, .. }) = editor.view(user) {
        let constituent = constituent(pointer);
        widen_store(editor, variable, user, object, constituent);
    } else if editor.op(user) == Op::CopyMemory {
        split_copy(editor, user);
    } else {
        while let Some(inner) = { editor.users(user).next() } {
            widen_use(editor, variable, inner);
        }
        editor.erase(user);
    }
}

fn extract(editor: &mut Editor, at: Position, whole: Inst, path: &[u32]) -> Inst {
    if path.is_empty() { whole } else { editor.at(at).extract(whole, path) }
}

fn widen_load(editor: &mut Editor, variable: Inst, load: Inst, Constituent { path, lane }: Constituent) {
    let at = Position::Before(load);
    let whole = editor.at(at).load(variable);
    match lane {
        Some(lane) => {
            let vector = extract(editor, at, whole, &path);
            editor.rewrite(load, Op::VectorExtractDynamic, operands![vector, lane]);
        }
        None if path.is_empty() => editor.rewrite(load, Op::CopyObject, operands![whole]),
        None => {
            let operands: Operands = [whole.into()].into_iter().chain(path.into_iter().map(Operand::Word)).collect();
            editor.rewrite(load, Op::CompositeExtract, &operands);
        }
    }
}

fn widen_store(
    editor: &mut Editor,
    variable: Inst,
    store: Inst,
    mut value: Inst,
    Constituent { path, lane }: Constituent,
) {
    let at = Position::Before(store);
    let whole = editor.at(at).load(variable);
    if let Some(lane) = lane {
        let vector = extract(editor, at, whole, &path);
        let ty = editor.type_of(vector);
        value = editor.at(at).inst(Op::VectorInsertDynamic, ty, operands![vector, value, lane]);
        editor.inherit_precision(variable, value);
    }
    if !path.is_empty() {
        value = editor.at(at).insert(value, whole, &path);
        editor.inherit_precision(variable, value);
    }
    editor.set_operands(store, operands![variable, value]);
}
