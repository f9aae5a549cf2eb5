//! Splits local structs and arrays that are indexed by constants into a variable for each part.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Load, MemoryOperands, Store};
use spv_opt_ir::{Editor, Func, Inst, Module, Operands, Position, Type, Use, operands};

use crate::util::masked::split_copy;
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::constant_path;
use spv_opt_ir::analysis::pointers::has_pointer_arithmetic;

pub(crate) const SPLIT_AGGREGATES: Pass =
    Pass::built_in("split-aggregates", "Splits local structs and arrays into their parts", |editor, cx| {
        split_aggregates(editor, cx, u32::MAX)
    })
    .incremental();

impl Pass {
    /// Splits the local structs and arrays that have at most this many parts.
    pub fn split_aggregates_up_to(parts: u32) -> Pass {
        Pass::parameterized("split-small-aggregates", move |editor, cx| split_aggregates(editor, cx, parts))
    }
}

/// A larger aggregate is split only if it is never copied as a whole, which takes an instruction for each part.
const MAX_COPIED_PARTS: u32 = 64;
const MAX_NESTED_PARTS: u32 = 4096;

fn split_aggregates(editor: &mut Editor, cx: &mut Context, most_parts: u32) -> Result<(), Refusal> {
    let info = editor.info();
    for function in cx.edited_functions(editor) {
        let mut pending: Vec<Inst> = editor.local_variables(function).collect();
        while let Some(variable) = pending.pop() {
            if let Some((ty, count)) = splittable(editor, &info, variable).filter(|&(_, count)| count <= most_parts) {
                let relaxed = editor.member_decorations(ty).filter(|each| each.kind == Decoration::RelaxedPrecision);
                let relaxed_members = relaxed.filter_map(|each| each.member).collect();
                let variables = FxHashMap::default();
                Parts { function, variable, ty, count, relaxed_members, variables, made: &mut pending }.split(editor);
            }
        }
    }
    Ok(())
}

fn splittable(module: &Module, info: &ModuleInfo, variable: Inst) -> Option<(Type, u32)> {
    let ty = module.pointee_of(variable).filter(|&ty| matches!(module.op(ty), Op::TypeStruct | Op::TypeArray))?;
    let count = module.constituent_count(ty).filter(|_| !info.is_volatile(module, variable))?;
    let initializer = module.id_at(variable, 1);
    let (mut is_indexed, mut is_copied) = (false, false);
    for Use { user, operand, .. } in module.uses(variable) {
        let operands = module.operands(user);
        match (module.op(user), operand?) {
            (Op::AccessChain | Op::InBoundsAccessChain, 0) => {
                module.constant_u32(module.id_at(user, 1)?).filter(|&index| index < count)?;
                is_indexed = true;
                stays_within_part(module, user).then_some(())?;
            }
            (Op::Load, 0) if MemoryOperands(&operands[1..]).is_ordinary() => is_copied = true,
            (Op::Store, 0)
                if MemoryOperands(&operands[2..]).is_ordinary()
                    && module.type_of(module.id_at(user, 1)?) == Some(ty) =>
            {
                is_copied = true
            }
            (Op::CopyMemory, _) if operands.len() == 2 => is_copied = true,
            _ => return None,
        }
    }
    // What is only ever copied whole is better off as one value, unless it holds handles, which have to come apart.
    let pays = (is_indexed || !module.is_first_class(ty) && has_few_parts(module, ty))
        && (!is_copied || count <= MAX_COPIED_PARTS);
    let can_initialize = initializer.is_none_or(|it| matches!(module.op(it), Op::ConstantComposite | Op::ConstantNull));
    (pays && can_initialize).then_some((ty, count))
}

/// Whether a type can be split all the way down. Types share their parts, so there may be exponentially many.
fn has_few_parts(module: &Module, ty: Type) -> bool {
    let (mut pending, mut total) = (vec![ty], 0u32);
    while let Some(ty) = pending.pop() {
        let is_aggregate = matches!(module.op(ty), Op::TypeStruct | Op::TypeArray);
        let count = module.constituent_count(ty).filter(|_| is_aggregate).unwrap_or(0);
        total = total.saturating_add(count);
        if total > MAX_NESTED_PARTS {
            return false;
        }
        pending.extend((0..count).filter_map(|index| module.constituent_type(ty, index)));
    }
    true
}

/// With addresses, a pointer to one part can be moved on to the next, and an index can run on into it.
fn stays_within_part(module: &Module, chain: Inst) -> bool {
    let is_access = |at: Use| at.operand == Some(0) && matches!(module.op(at.user), Op::Load | Op::Store);
    !has_pointer_arithmetic(module) || constant_path(module, chain).is_some() && module.uses(chain).all(is_access)
}

struct Parts<'a> {
    function: Func,
    variable: Inst,
    ty: Type,
    count: u32,
    relaxed_members: FxHashSet<u32>,
    variables: FxHashMap<u32, (Inst, Type)>,
    made: &'a mut Vec<Inst>,
}

impl Parts<'_> {
    fn split(&mut self, editor: &mut Editor) {
        while let Some(user) = { editor.users(self.variable).next() } {
            let at = Position::Before(user);
            if let Some(AccessChain { indices, .. }) = editor.view(user) {
                let mut rest = Operands::from_slice(indices.0);
                let index = indices.get(0).and_then(|index| editor.constant_u32(index)).unwrap_or(0);
                let (part, _) = self.part(editor, index);
                rest[0] = part.into();
                match rest.len() {
                    1 if editor.type_of(user) == editor.type_of(part) => editor.replace(user, part),
                    _ => editor.set_operands(user, &rest),
                }
            } else if editor.view::<Load>(user).is_some() {
                let indices = 0..self.count;
                let load = |index| {
                    let (part, ty) = self.part(editor, index);
                    editor.value(at, Op::Load, ty, operands![part]).into()
                };
                let parts: Operands = indices.map(load).collect();
                editor.rewrite(user, Op::CompositeConstruct, &parts);
            } else if let Some(Store { object, .. }) = editor.view(user) {
                for index in 0..self.count {
                    let (part, ty) = self.part(editor, index);
                    let value = editor.value(at, Op::CompositeExtract, ty, operands![object, index]);
                    editor.inherit_precision(part, value);
                    editor.insert(at, Op::Store, None, operands![part, value]);
                }
                editor.erase(user);
            } else {
                split_copy(editor, user);
            }
        }
        editor.erase(self.variable);
    }

    /// The variable of one part, made on first use.
    fn part(&mut self, editor: &mut Editor, index: u32) -> (Inst, Type) {
        if let Some(&part) = self.variables.get(&index) {
            return part;
        }
        let ty = editor.constituent_type(self.ty, index).expect("the index is in range");
        let part = editor.add_local(self.function, ty);
        if let Some(whole) = editor.id_at(self.variable, 1) {
            let value =
                editor.id_at(whole, index as usize).unwrap_or_else(|| editor.intern(Op::ConstantNull, Some(ty), &[]));
            if editor.op(value) != Op::Undef {
                editor.set_operands(part, operands![StorageClass::Function, value]);
            }
        }
        if self.is_relaxed(editor, index) && editor.op(ty) != Op::TypeBool {
            editor.decorate(part, Decoration::RelaxedPrecision, &[]);
        }
        if editor.storage_class(editor.without_arrays(ty)) == Some(StorageClass::PhysicalStorageBuffer) {
            editor.decorate(part, Decoration::AliasedPointer, &[]);
        }
        self.declare(editor, part, index);
        self.variables.insert(index, (part, ty));
        self.made.push(part);
        (part, ty)
    }

    fn is_relaxed(&self, module: &Module, index: u32) -> bool {
        module.has_decoration(self.variable, Decoration::RelaxedPrecision) || self.relaxed_members.contains(&index)
    }

    /// Tells a debugger which part of the source's variable this is. Only the non-semantic set can say that.
    fn declare(&self, editor: &mut Editor, part: Inst, index: u32) {
        let is_declaration =
            |&user: &Inst| editor.is_non_semantic(user) && matches!(editor.debug_op(user), Some((DebugOp::Declare, _)));
        for declaration in
            editor.weak_uses(self.variable).map(|note| note.user).filter(is_declaration).collect::<Insts>()
        {
            let copy = editor
                .copy(declaration, Position::Before(declaration), |id| if id == self.variable { part } else { id });
            let mut operands = Operands::from_slice(editor.operands(copy));
            operands.push(editor.u32_constant(index).into());
            editor.set_operands(copy, &operands);
        }
    }
}
