//! Makes the pointers into memory with an explicit layout untyped, as `SPV_KHR_untyped_pointers` allows.
//!
//! First each instruction that relies on a pointee is made to state it. Then the pointer types are replaced.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::pointers::is_block;
use spv_opt_ir::grammar::{Capability, CooperativeMatrixLayout, Decoration, Op, OpClass, StorageClass};
use spv_opt_ir::view::Variable;
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, Section, Type, Use, operands};

use crate::pass::Flags;
use crate::util::buffer_blocks::convert_buffer_blocks;
use crate::util::declarations::add_requirements;
use crate::util::masked::split_copy;
use crate::util::retype::replace_type;
use crate::{Context, Pass, Refusal};

pub(super) const UNTYPE_POINTERS: Pass =
    Pass::built_in("untype-pointers", "Makes the pointers into buffers untyped", untype_pointers)
        .with(Flags::DRIVEN_BY_USER);

/// The untyped pointer type of each storage class and stride.
type Strided = FxHashMap<(StorageClass, u32), Type>;

fn untype_pointers(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if !editor.has_capability(Capability::Shader) {
        return Ok(());
    }
    // Without a pointee, nothing would tell a pointer into such a buffer from one into a uniform buffer.
    convert_buffer_blocks(editor, cx)?;
    let classes = laid_out_classes(editor);
    let is_chosen = |module: &Module, ty: Type| {
        module.op(ty) == Op::TypePointer && module.storage_class(ty).is_some_and(|class| classes.contains(&class))
    };
    let types: Vec<Type> = editor.section(Section::Globals).map(Type).filter(|&ty| is_chosen(editor, ty)).collect();
    if types.is_empty() {
        return Ok(());
    }
    let is_typed = |module: &Module, value| module.type_of(value).is_some_and(|ty| is_chosen(module, ty));
    let mut strided = Strided::default();
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        let pointer = editor.ids(inst).chain([inst]).find(|&value| is_typed(editor, value));
        if let Some(pointer) = pointer.filter(|_| editor.block_of(inst).is_some() || editor.op(inst) == Op::Variable) {
            check_matrix_stride(editor, inst, pointer)?;
            state_pointee(editor, inst, pointer, &mut strided).ok_or_else(|| {
                let message = format!("{} has no form for untyped pointers", editor.op(inst));
                Refusal::new("typed-pointer", message).at(editor, inst)
            })?;
        }
    }
    types.into_iter().for_each(|ty| untype(editor, ty));
    for cast in editor.insts_where(|op| op == Op::Bitcast) {
        let source = editor.ids(cast).find(|&source| editor.type_of(source) == editor.type_of(cast));
        source.into_iter().for_each(|source| editor.rewrite(cast, Op::CopyObject, operands![source]));
    }
    add_requirements(editor, cx)
}

fn laid_out_classes(module: &Module) -> Vec<StorageClass> {
    use StorageClass as Class;
    let mut classes = vec![Class::StorageBuffer, Class::Uniform, Class::PushConstant, Class::PhysicalStorageBuffer];
    let is_shared =
        |&inst: &Inst| module.op(inst).is_variable() && module.storage_class_of(inst) == Some(Class::Workgroup);
    let mut shared = module.section(Section::Globals).filter(is_shared);
    if module.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR) && shared.all(|it| is_block(module, it)) {
        classes.push(Class::Workgroup);
    }
    classes
}

/// The layout of a cooperative matrix's load or store, and the index of its stride, which is optional.
fn matrix_operands(module: &Module, access: Inst) -> Option<(Option<CooperativeMatrixLayout>, usize)> {
    let index = match module.op(access) {
        Op::CooperativeMatrixLoadKHR => 1,
        Op::CooperativeMatrixStoreKHR => 2,
        _ => return None,
    };
    Some((module.constant_u32(module.id_at(access, index)?).map(CooperativeMatrixLayout), index + 1))
}

/// Refuses a stride that cannot be stated in bytes with certainty.
fn check_matrix_stride(module: &Module, access: Inst, pointer: Inst) -> Result<(), Refusal> {
    let Some((layout, _)) = matrix_operands(module, access) else { return Ok(()) };
    // The specification does not say whether such a vector counts with its padding, and front ends differ in that.
    let doubt = if module.pointee_of(pointer).is_some_and(|element| module.lanes(element) == 3) {
        "counts vectors of three components, whose size in bytes is unclear"
    } else if layout.is_none() && module.has_capability(Capability::CooperativeMatrixLayoutsARM) {
        "may be no distance, since its layout is not known; specialize the module first"
    } else {
        return Ok(());
    };
    Err(Refusal::new("typed-pointer", format!("the stride of {} {doubt}", module.op(access))).at(module, access))
}

/// Makes an instruction independent of the type of `pointer`, its first such operand or else itself. None if it cannot be.
fn state_pointee(editor: &mut Editor, inst: Inst, pointer: Inst, strided: &mut Strided) -> Option<()> {
    let pointee = editor.pointee_of(pointer)?;
    let op = editor.op(inst);
    if let Some(untyped) = untyped_form(op) {
        // The stated type may not be a pointer. No index leads into one, so any other serves.
        let stated = if editor.storage_class(pointee).is_some() { editor.int_type(32, false) } else { pointee };
        let mut operands = Operands::from_slice(editor.operands(inst));
        if matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
            operands[0] = with_stride(editor, inst, pointer, stated, strided).unwrap_or(pointer).into();
        }
        operands.insert(0, stated.into());
        editor.rewrite(inst, untyped, &operands);
        return Some(());
    }
    match op {
        Op::Variable if pointer == inst => {
            let Variable { class, initializer, .. } = editor.view(inst)?;
            let mut operands = Operands::from_slice(operands![class, pointee]);
            operands.extend(initializer.map(Operand::Id));
            editor.rewrite(inst, Op::UntypedVariableKHR, &operands);
            // A `DebugGlobalVariable` can name only a typed variable.
            let descriptions: Vec<Use> = editor.weak_uses(inst).filter(|at| editor.is_debug_info(at.user)).collect();
            descriptions.into_iter().for_each(|at| editor.drop_weak_use(at));
        }
        Op::CopyMemory => _ = split_copy(editor, inst)?,
        Op::PtrDiff if editor.ids(inst).all(|side| editor.pointee_of(side).is_some()) => {
            count_elements(editor, inst, pointer)?
        }
        Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => count_bytes(editor, inst, pointee)?,
        _ => return ignores_pointee(editor, inst).then_some(()),
    }
    Some(())
}

/// The opcode that takes the pointee as its first operand.
fn untyped_form(op: Op) -> Option<Op> {
    Some(match op {
        Op::AccessChain => Op::UntypedAccessChainKHR,
        Op::InBoundsAccessChain => Op::UntypedInBoundsAccessChainKHR,
        Op::PtrAccessChain => Op::UntypedPtrAccessChainKHR,
        Op::InBoundsPtrAccessChain => Op::UntypedInBoundsPtrAccessChainKHR,
        Op::ArrayLength => Op::UntypedArrayLengthKHR,
        _ => return None,
    })
}

fn ignores_pointee(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::Variable | Op::Load | Op::Store | Op::CopyMemorySized | Op::Undef | Op::Select => true,
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff | Op::FunctionCall | Op::UntypedArrayLengthKHR => true,
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => true,
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR | Op::BufferPointerEXT => true,
        op => {
            matches!(op.class(), OpClass::Atomic | OpClass::Composite | OpClass::Conversion | OpClass::ControlFlow)
                || module.is_non_semantic(inst)
                || module.is_debug_info(inst)
        }
    }
}

/// The difference of untyped pointers is in bytes.
fn count_elements(editor: &mut Editor, difference: Inst, pointer: Inst) -> Option<()> {
    let stride = editor.decoration_word(editor.type_of(pointer)?, Decoration::ArrayStride)?;
    let stride = editor.constant(editor.type_of(difference)?, stride.into());
    let bytes = editor.copy(difference, Position::Before(difference), |id| id);
    editor.rewrite(difference, Op::SDiv, operands![bytes, stride]);
    Some(())
}

/// The stride of a cooperative matrix behind an untyped pointer is in bytes. In ARM's layouts it counts blocks instead.
fn count_bytes(editor: &mut Editor, access: Inst, element: Type) -> Option<()> {
    let (layout, index) = matrix_operands(editor, access)?;
    let is_distance = layout.is_none_or(|layout| layout <= CooperativeMatrixLayout::ColumnMajorKHR);
    let Some(mut stride) = editor.id_at(access, index).filter(|_| is_distance) else { return Some(()) };
    if editor.width(editor.type_of(stride)?)? < 32 {
        let word = editor.int_type(32, false);
        stride = editor.value(Position::Before(access), Op::UConvert, word, operands![stride]);
    }
    let size = editor.width(element)? / 8 * editor.lanes(element);
    let size = editor.constant(editor.type_of(stride)?, size.into());
    let bytes = editor.at(Position::Before(access)).binary(Op::IMul, stride, size);
    editor.set_operand(access, index, bytes);
    Some(())
}

/// A pointer in a type that has its old stride. Only the base of a step gets one, since a local variable may not hold it.
fn with_stride(editor: &mut Editor, step: Inst, base: Inst, pointee: Type, strided: &mut Strided) -> Option<Inst> {
    let class = editor.storage_class_of(base)?;
    let stride = editor.decoration_word(editor.type_of(base)?, Decoration::ArrayStride)?;
    let ty = *strided.entry((class, stride)).or_insert_with(|| {
        let ty =
            editor.insert(Position::EndOfSection(Section::Globals), Op::TypeUntypedPointerKHR, None, operands![class]);
        editor.decorate(ty, Decoration::ArrayStride, operands![stride]);
        Type(ty)
    });
    let same = editor.value(Position::Before(step), Op::UntypedAccessChainKHR, ty, operands![pointee, base]);
    editor.inherit_non_uniform(base, same);
    Some(same)
}

fn untype(editor: &mut Editor, typed: Type) {
    if let Some(class) = editor.storage_class(typed) {
        let untyped = editor.intern_type(Op::TypeUntypedPointerKHR, operands![class]);
        replace_type(editor, typed, untyped);
    }
}
