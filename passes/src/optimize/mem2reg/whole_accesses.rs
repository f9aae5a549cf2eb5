//! Prepares a variable for `ssa`: an access to a part becomes an access to the whole, with an extract or insert.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, MemoryOperands, Store};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, Type, Use, operands};

use crate::util::masked::split_copy;
use crate::util::values::Insts;
use crate::util::values::MAX_INDICES;
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::Path;
use spv_opt_ir::analysis::pointers::has_pointer_arithmetic;

/// How deep chains on chains are followed.
const MAX_NESTED_CHAINS: u32 = 8;

/// Where a pointer leads within its variable.
#[derive(Clone)]
struct Part {
    path: Path,
    /// The type that the path leads to.
    ty: Type,
    /// A lane of that type, a vector, which is chosen at run time.
    lane: Option<Inst>,
}

impl Part {
    fn whole(ty: Type) -> Part {
        Part { path: Path::new(), ty, lane: None }
    }

    fn follow(&self, module: &Module, chain: Inst) -> Option<Part> {
        let mut part = self.clone();
        for index in module.view::<AccessChain>(chain)?.indices.iter() {
            let count = module.constituent_count(part.ty).filter(|_| part.lane.is_none())?;
            match module.constant_u32(index) {
                Some(index) if index < count && part.path.len() < MAX_INDICES => {
                    part.path.push(index);
                    part.ty = module.constituent_type(part.ty, index)?;
                }
                // With addresses, such an index may run on into what follows the vector.
                None if has_pointer_arithmetic(module) && !part.path.is_empty() => return None,
                None if module.op(part.ty) == Op::TypeVector => part.lane = Some(index),
                _ => return None,
            }
        }
        Some(part)
    }
}

/// Whether a variable is only loaded and stored, as a whole or in parts that an extract can name.
/// If so, returns the users that [`make_accesses_whole`] has to change.
pub(super) fn promotable(module: &Module, info: &ModuleInfo, variable: Inst) -> Option<Insts> {
    let ty = module.pointee_of(variable).filter(|_| module.op(variable) == Op::Variable)?;
    let (whole, mut others) = (Part::whole(ty), Insts::new());
    for at in module.uses(variable) {
        is_access(module, variable, at, &whole, 0).then_some(())?;
        if !matches!(module.op(at.user), Op::Load | Op::Store) {
            others.push(at.user);
        }
    }
    (!info.is_volatile(module, variable)).then_some(others)
}

#[inline]
fn is_access(module: &Module, pointer: Inst, Use { user, operand, .. }: Use, part: &Part, depth: u32) -> bool {
    match (module.op(user), operand, module.operands(user)) {
        (Op::Load, Some(0), [_, access @ ..]) => {
            MemoryOperands(access).is_ordinary() && module.type_of(user) == module.pointee_of(pointer)
        }
        (Op::Store, Some(0), &[_, Operand::Id(object), ref access @ ..]) => {
            // In raw HLSL output a handle or a pointer need not have the type of its variable.
            let fits = |ty| Some(ty) == module.pointee_of(pointer) || module.is_reference(ty);
            MemoryOperands(access).is_ordinary() && module.type_of(object).is_some_and(fits)
        }
        (Op::CopyMemory, _, &[Operand::Id(target), Operand::Id(source)]) => {
            module.pointee_of(target) == module.pointee_of(source)
        }
        (Op::LifetimeStart | Op::LifetimeStop, ..) => true,
        (Op::AccessChain | Op::InBoundsAccessChain, Some(0), _) if depth < MAX_NESTED_CHAINS => part
            .follow(module, user)
            .is_some_and(|part| module.uses(user).all(|at| is_access(module, user, at, &part, depth + 1))),
        _ => false,
    }
}

/// Leaves a [promotable] variable with no uses but loads and stores.
pub(super) fn make_accesses_whole(editor: &mut Editor, variable: Inst, others: &[Inst]) {
    let Some(ty) = editor.pointee_of(variable) else { return };
    for &user in others {
        match editor.op(user) {
            // A copy to or from another variable, which has been taken apart for that one.
            Op::Load | Op::Store => {}
            Op::CopyMemory => _ = split_copy(editor, user),
            _ => widen_use(editor, (variable, ty), user, &Part::whole(ty)),
        }
    }
}

/// `user` takes a pointer to `part`, and afterwards no longer does.
fn widen_use(editor: &mut Editor, whole: (Inst, Type), user: Inst, part: &Part) {
    match editor.op(user) {
        Op::Load => widen_load(editor, whole, user, part),
        Op::Store => widen_store(editor, whole, user, part),
        Op::CopyMemory => _ = split_copy(editor, user),
        _ => {
            if let Some(part) = part.follow(editor, user) {
                while let Some(inner) = { editor.users(user).next() } {
                    widen_use(editor, whole, inner, &part);
                }
            }
            editor.erase(user);
        }
    }
}

fn with_path(head: &[Operand], path: &Path) -> Operands {
    head.iter().copied().chain(path.iter().map(|&index| Operand::Word(index))).collect()
}

fn extract(editor: &mut Editor, at: Position, whole: Inst, part: &Part) -> Inst {
    match part.path.is_empty() {
        true => whole,
        false => editor.value(at, Op::CompositeExtract, part.ty, &with_path(operands![whole], &part.path)),
    }
}

fn widen_load(editor: &mut Editor, (variable, ty): (Inst, Type), load: Inst, part: &Part) {
    let at = Position::Before(load);
    let whole = editor.value(at, Op::Load, ty, operands![variable]);
    match part.lane {
        Some(lane) => {
            let vector = extract(editor, at, whole, part);
            editor.rewrite(load, Op::VectorExtractDynamic, operands![vector, lane]);
        }
        None if part.path.is_empty() => editor.rewrite(load, Op::CopyObject, operands![whole]),
        None => editor.rewrite(load, Op::CompositeExtract, &with_path(operands![whole], &part.path)),
    }
}

fn widen_store(editor: &mut Editor, (variable, ty): (Inst, Type), store: Inst, part: &Part) {
    let Some(Store { object: mut value, .. }) = editor.view(store) else { return };
    let at = Position::Before(store);
    let whole = editor.value(at, Op::Load, ty, operands![variable]);
    if let Some(lane) = part.lane {
        let vector = extract(editor, at, whole, part);
        value = editor.value(at, Op::VectorInsertDynamic, part.ty, operands![vector, value, lane]);
        editor.inherit_precision(variable, value);
    }
    if !part.path.is_empty() {
        value = editor.value(at, Op::CompositeInsert, ty, &with_path(operands![value, whole], &part.path));
        editor.inherit_precision(variable, value);
    }
    editor.set_operands(store, operands![variable, value]);
}
