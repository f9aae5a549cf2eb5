//! Removes the struct members that nothing reads. Those that stay keep their offsets.
//!
//! A member is live if an access chain or an extraction names it. A type that anything else looks into, or that the
//! application or another stage writes as a whole, is *pinned* with all that it holds.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Insert, Load, SpecConstantOp, Store};
use spv_opt_ir::{Editor, Inst, InstMap, Module, Operand, Operands, Section, Type};

use crate::{Context, Pass, Refusal};

pub(super) const DEAD_MEMBERS: Pass =
    Pass::built_in("dead-members", "Removes struct members that nothing reads", dead_members);

/// An operand that names a member.
struct Mention {
    inst: Inst,
    operand: usize,
    owner: Type,
    member: u32,
}

fn specialized_op(module: &Module, inst: Inst) -> Option<Op> {
    module.view(inst).map(|it: SpecConstantOp| it.op)
}

/// The composite that an instruction or an `OpSpecConstantOp` inserts into.
fn inserted_into(module: &Module, inst: Inst) -> Option<Inst> {
    match specialized_op(module, inst) {
        Some(op) => module.id_at(inst, 2).filter(|_| op == Op::CompositeInsert),
        None => module.view(inst).map(|it: Insert| it.composite),
    }
}

/// Adds the members that an instruction's indices step through.
fn add_mentions(module: &Module, inst: Inst, mentions: &mut Vec<Mention>) {
    let (mut ty, first) = match (module.op(inst), module.id_at(inst, 0)) {
        (Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength, Some(base)) => (module.pointee_of(base), 1),
        (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, Some(base)) => (module.pointee_of(base), 2),
        (Op::SpecConstantOp, _) => match specialized_op(module, inst) {
            Some(Op::CompositeExtract) => (module.id_at(inst, 1).and_then(|composite| module.type_of(composite)), 2),
            Some(Op::CompositeInsert) => (module.type_of(inst), 3),
            _ => return,
        },
        (Op::CompositeExtract, Some(composite)) => (module.type_of(composite), 1),
        (Op::CompositeInsert, _) => (module.type_of(inst), 2),
        _ => return,
    };
    for (operand, index) in module.operands(inst).iter().enumerate().skip(first) {
        let Some(owner) = ty else { return };
        let member = index.word().or_else(|| module.constant_u32(index.id()?)).unwrap_or(0);
        if module.op(owner) == Op::TypeStruct {
            mentions.push(Mention { inst, operand, owner, member });
        }
        ty = module.constituent_type(owner, member);
    }
}

/// Marks the types in which some part has no stated offset or stride, and so would move if one before it went.
fn find_implicit_layouts(module: &Module) -> InstMap<bool> {
    let mut is_implicit = InstMap::new(module);
    for ty in module.section(Section::Globals).map(Type) {
        let offsets = || module.member_decorations(ty).filter(|each| each.kind == Decoration::Offset).count();
        let is_open = match module.op(ty) {
            Op::TypeStruct => offsets() < module.members(ty).count(),
            Op::TypeArray | Op::TypeRuntimeArray => !module.has_decoration(ty, Decoration::ArrayStride),
            _ => continue,
        };
        is_implicit[ty] = is_open || module.ids(ty).any(|part| is_implicit[part]);
    }
    is_implicit
}

/// Whether an instruction works as well with members missing from the types that it handles.
fn is_indifferent(module: &Module, is_implicit: &InstMap<bool>, inst: Inst) -> bool {
    let is_private =
        |pointer| matches!(module.storage_class_of(pointer), Some(StorageClass::Function | StorageClass::Private));
    match module.op(inst) {
        Op::Variable => {
            match (module.storage_class_of(inst), module.pointee_of(inst).map(|held| module.without_arrays(held))) {
                (Some(StorageClass::Uniform | StorageClass::PushConstant), Some(block)) if is_implicit[block] => false,
                (Some(StorageClass::Uniform), Some(block)) => module.has_decoration(block, Decoration::Block),
                (Some(StorageClass::Workgroup), Some(held)) => !module.has_decoration(held, Decoration::Block),
                (class, _) => class == Some(StorageClass::PushConstant) || is_private(inst),
            }
        }
        Op::Store => module.view(inst).is_some_and(|Store { pointer, object, .. }| {
            is_private(pointer) && module.pointee_of(pointer) == module.type_of(object)
        }),
        Op::Load => module.view(inst).is_some_and(|load: Load| module.pointee_of(load.pointer).is_some()),
        Op::TypePointer => module.storage_class(Type(inst)) != Some(StorageClass::PhysicalStorageBuffer),
        Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength | Op::CompositeExtract | Op::CompositeInsert => {
            true
        }
        Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite | Op::ConstantNull | Op::Undef => {
            true
        }
        Op::SpecConstantOp => matches!(specialized_op(module, inst), Some(Op::CompositeExtract | Op::CompositeInsert)),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => !module.has_capability(Capability::Addresses),
        Op::Phi
        | Op::Select
        | Op::CopyObject
        | Op::Function
        | Op::FunctionParameter
        | Op::FunctionCall
        | Op::ReturnValue => true,
        // A stride or an offset that is given by an id is only for what holds a descriptor.
        Op::TypeArray | Op::TypeRuntimeArray => !module.has_decoration(inst, Decoration::ArrayStrideIdEXT),
        Op::TypeStruct => !module.member_decorations(Type(inst)).any(|each| each.kind == Decoration::OffsetIdEXT),
        Op::TypeFunction => true,
        _ => !matches!(module.section_of(inst), None | Some(Section::Globals | Section::Functions)),
    }
}

fn pinned_types(module: &Module) -> InstMap<bool> {
    let is_implicit = find_implicit_layouts(module);
    let handled = module.all_insts().filter(|&inst| !is_indifferent(module, &is_implicit, inst));
    let handled = handled.flat_map(|inst| module.ids(inst).chain([inst]));
    let mut pending: Vec<Inst> = handled.map(|each| module.type_of(each).map_or(each, Inst::from)).collect();
    let mut is_pinned = InstMap::new(module);
    while let Some(ty) = pending.pop() {
        if module.op(ty).is_type() && !std::mem::replace(&mut is_pinned[ty], true) {
            pending.extend(module.ids(ty));
        }
    }
    is_pinned
}

fn dead_members(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    // A kernel's layout follows from its members, and a library's types are shared with other modules.
    if editor.has_capability(Capability::Kernel) || editor.has_capability(Capability::Linkage) {
        return Ok(());
    }
    let mut mentions = Vec::new();
    editor.all_insts().for_each(|inst| add_mentions(editor, inst, &mut mentions));
    let is_pinned = pinned_types(editor);
    let reads = mentions.iter().filter(|mention| inserted_into(editor, mention.inst).is_none());
    let live: FxHashSet<(Type, u32)> = reads.map(|mention| (mention.owner, mention.member)).collect();

    let mut new_numbers = FxHashMap::default();
    for ty in editor.insts_where(|op| op == Op::TypeStruct).into_iter().filter(|&ty| !is_pinned[ty]).map(Type) {
        let count = editor.operands(ty).len() as u32;
        // Vulkan allows no empty block.
        let is_unread = (0..count).all(|member| !live.contains(&(ty, member)));
        let mut numbers = 0..;
        let mut number =
            |member| if live.contains(&(ty, member)) || is_unread && member == 0 { numbers.next() } else { None };
        let numbers: Vec<Option<u32>> = (0..count).map(&mut number).collect();
        if numbers.contains(&None) {
            shrink(editor, ty, &numbers);
            new_numbers.insert(ty, numbers);
        }
    }
    for Mention { inst, operand, owner, member } in mentions {
        let Some(&number) = new_numbers.get(&owner).and_then(|numbers| numbers.get(member as usize)) else { continue };
        match (number, editor.id_at(inst, operand).and_then(|index| editor.type_of(index)), inserted_into(editor, inst))
        {
            _ if editor.is_erased(inst) => {}
            (Some(number), Some(index_type), _) => {
                let index = editor.constant(index_type, number.into());
                editor.set_operand(inst, operand, index);
            }
            (Some(number), None, _) => editor.set_operand(inst, operand, number),
            (None, _, Some(composite)) => editor.replace(inst, composite),
            (None, ..) => {}
        }
    }
    Ok(())
}

/// Drops members from a type, from the instructions that build a value of it, and from its names and decorations.
fn shrink(editor: &mut Editor, ty: Type, numbers: &[Option<u32>]) {
    let builds = |&inst: &Inst| {
        matches!(editor.op(inst), Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite)
    };
    for inst in editor.users(ty).filter(builds).chain([ty.0]).collect::<Vec<Inst>>() {
        let parts = editor.operands(inst).iter().zip(numbers);
        let kept: Operands = parts.filter_map(|(&part, number)| number.and(Some(part))).collect();
        editor.set_operands(inst, &kept);
    }
    for annotation in editor.member_weak_uses(ty).map(|weak| weak.user).collect::<Vec<Inst>>() {
        match editor.word_at(annotation, 1).and_then(|member| *numbers.get(member as usize)?) {
            Some(number) => editor.set_operand(annotation, 1, Operand::Word(number)),
            None => editor.erase(annotation),
        }
    }
}
