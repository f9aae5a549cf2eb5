//! Under logical addressing a pointer is no value: few instructions may make or take one.
//!
//! The requirements table knows which capability a variable pointer needs. Here are the uses that none allows.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::{StorageClass as Class, *};
use spv_opt_ir::view::{Call, Store};
use spv_opt_ir::{Inst, InstMap, Type};

use super::access_chains::{has_element, is_access_chain, is_untyped_chain, root};
use super::ids;
use crate::cache::{Forms, Holds};
use crate::check::{Check, Context, Result};
use crate::driver::Driver;

fn may_vary(class: Option<Class>) -> bool {
    matches!(class, Some(Class::StorageBuffer | Class::Workgroup))
}

/// Whether a pointer that this makes is a variable pointer.
fn makes_variable_pointer(op: Op) -> bool {
    matches!(op, Op::Select | Op::Phi | Op::FunctionCall | Op::Load | Op::ConstantNull)
        || matches!(op, Op::PtrAccessChain | Op::UntypedPtrAccessChainKHR)
}

/// An instruction whose result is a logical pointer.
#[inline(always)]
pub(super) fn result(c: &Check) -> Result {
    let is_allowed = match c.op {
        Op::Variable | Op::AccessChain | Op::InBoundsAccessChain | Op::FunctionParameter | Op::CopyObject => true,
        Op::UntypedVariableKHR | Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR | Op::Undef => true,
        Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT | Op::BufferPointerEXT | Op::RawAccessChainNV => true,
        Op::ConstantFunctionPointerINTEL | Op::AllocateNodePayloadsAMDX => true,
        op => (makes_variable_pointer(op) || op == Op::Function) && may_vary(c.storage_class_of(c.inst)),
    };
    ensure!(is_allowed, "logical-pointer", "under logical addressing, {} cannot yield the pointer {}", c.op, c.ty);
    Ok(())
}

/// An operand that is a logical pointer.
#[inline(always)]
pub(super) fn operand(c: &Check, pointer: Inst) -> Result {
    let is_allowed = match c.op {
        Op::Load | Op::Store | Op::AccessChain | Op::InBoundsAccessChain | Op::FunctionCall | Op::CopyObject => true,
        Op::CopyMemory | Op::CopyMemorySized | Op::ArrayLength | Op::ImageTexelPointer | Op::ExtInst => true,
        Op::ReturnValue | Op::Select | Op::Phi | Op::Variable | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
            may_vary(c.storage_class_of(pointer))
        }
        Op::PtrAccessChain | Op::UntypedPtrAccessChainKHR => may_vary(c.storage_class_of(pointer)),
        Op::UntypedInBoundsPtrAccessChainKHR | Op::CompositeConstructReplicateEXT | Op::FreezeKHR => false,
        // The signature of an extension's instruction says whether it takes a pointer.
        op => {
            op > Op::PtrDiff || matches!(op.class(), OpClass::Atomic | OpClass::ModeSetting) || ids::is_description(c)
        }
    };
    ensure!(is_allowed, "logical-pointer", "under logical addressing, {} cannot take the pointer {}", c.op, pointer);
    Ok(())
}

pub(super) fn argument(c: &Check, pointer: Inst, class: Class) -> Result {
    let must_be_whole = match class {
        Class::PhysicalStorageBuffer | Class::UniformConstant | Class::StorageBuffer | Class::Workgroup => false,
        Class::Function
        | Class::Private
        | Class::AtomicCounter
        | Class::TileImageEXT
        | Class::ShaderRecordBufferKHR => true,
        _ => fail!("pointer-argument", "{} points into {}, so it cannot be passed to a function", pointer, class),
    };
    let is_whole = c.op(pointer).is_variable() || c.op(pointer) == Op::FunctionParameter;
    ensure!(
        is_whole || !must_be_whole,
        "pointer-argument",
        "{} must be a variable or a parameter to be passed",
        pointer
    );
    Ok(())
}

/// What a pointer may have come from.
#[derive(Clone, Copy, Default, PartialEq)]
struct Origin {
    varies: bool,
    is_in_matrix: bool,
    is_block_array: bool,
    buffer: Option<Inst>,
    has_other_buffer: bool,
}

impl Origin {
    fn joined(self, other: Origin) -> Origin {
        let differ = self.buffer.zip(other.buffer).is_some_and(|(a, b)| a != b);
        Origin {
            varies: self.varies || other.varies,
            is_in_matrix: self.is_in_matrix || other.is_in_matrix,
            is_block_array: self.is_block_array || other.is_block_array,
            buffer: self.buffer.or(other.buffer),
            has_other_buffer: self.has_other_buffer || other.has_other_buffer || differ,
        }
    }
}

/// The rules that follow variable pointers through the module. An origin grows five times at most, so this is linear.
pub(crate) fn flow(driver: &mut Driver) {
    let context = driver.context;
    if !context.restricts_pointers || !context.has_capability(Capability::VariablePointersStorageBuffer) {
        return;
    }
    let is_pointer =
        |inst: Inst| context.type_of(inst).is_some_and(|ty| context.shape(ty).forms == Forms::LOGICAL_POINTER);
    let pointers: Vec<Inst> = context.all_insts().filter(|&inst| is_pointer(inst)).collect();
    if !pointers.iter().any(|&pointer| makes_variable_pointer(context.op(pointer))) {
        return;
    }
    let mut origins = InstMap::<Origin>::new(context);
    let mut feeds = FxHashMap::<Inst, Vec<Inst>>::default();
    for &pointer in &pointers {
        origins[pointer] = own_origin(context, pointer);
        destinations(context, pointer, feeds.entry(pointer).or_default());
    }
    let mut pending = pointers.clone();
    while let Some(source) = pending.pop() {
        for &next in feeds.get(&source).into_iter().flatten() {
            let mut passed = origins[source];
            // An index past the base picks one of the blocks.
            passed.is_block_array &= !is_access_chain(context.op(next)) || context.module.ids(next).count() < 3;
            // A variable that holds a pointer does not vary itself.
            passed.varies &= !context.op(next).is_variable();
            let joined = origins[next].joined(passed);
            if std::mem::replace(&mut origins[next], joined) != joined {
                pending.push(next);
            }
        }
    }
    for &pointer in pointers.iter().filter(|&&pointer| origins[pointer].varies && context.op(pointer) != Op::Function) {
        driver.report(variable_pointer(context, pointer, origins[pointer]).map_err(|problem| problem.at(pointer)));
    }
}

fn is_block_array(context: &Context, ty: Type) -> bool {
    context.without_array(ty) != ty && context.is_block(context.without_array(ty))
}

fn own_origin(context: &Context, pointer: Inst) -> Origin {
    let op = context.op(pointer);
    let variable = Some(pointer).filter(|_| op.is_variable());
    Origin {
        varies: makes_variable_pointer(op),
        is_in_matrix: is_access_chain(op) && passes_matrix(context, pointer),
        is_block_array: variable.and_then(|it| context.contents(it)).is_some_and(|ty| is_block_array(context, ty)),
        buffer: variable.filter(|&variable| may_vary(context.storage_class_of(variable))),
        has_other_buffer: false,
    }
}

fn passes_matrix(context: &Context, chain: Inst) -> bool {
    let op = context.op(chain);
    let mut operands = context.module.ids(chain);
    let is_untyped = is_untyped_chain(op);
    let mut ty =
        operands.next().and_then(|first| if is_untyped { Some(Type(first)) } else { context.pointee_of(first) });
    let is_matrix = |ty: Option<Type>| ty.is_some_and(|ty| context.op(ty) == Op::TypeMatrix);
    is_matrix(ty)
        || operands.skip(usize::from(is_untyped) + usize::from(has_element(op))).any(|index| {
            ty = ty.and_then(|ty| context.constituent_type(ty, context.constant_u32(index).unwrap_or(0)));
            is_matrix(ty)
        })
}

/// Lists what takes over the value of `pointer`. A function stands for what it returns, a variable for what it holds.
fn destinations(context: &Context, pointer: Inst, found: &mut Vec<Inst>) {
    for used in context.uses(pointer) {
        match (context.op(used.user), used.operand) {
            (Op::Store, Some(1)) => {
                found.extend(context.view(used.user).map(|store: Store| root(context, store.pointer)))
            }
            (Op::ReturnValue, _) => found.extend(context.function_of(used.user).map(Inst::from)),
            (Op::FunctionCall, Some(index @ 1..)) => {
                let callee = context.view(used.user).map(|call: Call| call.callee);
                found.extend(callee.and_then(|callee| context.parameters(callee).nth(index - 1)));
            }
            _ if context.storage_class_of(used.user).is_some() => found.push(used.user),
            _ => {}
        }
    }
}

fn variable_pointer(context: &Context, pointer: Inst, origin: Origin) -> Result {
    let pointee = context.pointee_of(pointer);
    let has_matrix = |ty: Option<Type>| ty.is_some_and(|ty| context.holds(ty, Holds::MATRIX));
    let is_block_array = pointee.map_or(origin.is_block_array, |ty| is_block_array(context, ty));
    ensure!(!is_block_array, "variable-pointer", "a variable pointer cannot point to an array of blocks");
    let touches_matrix = origin.is_in_matrix || has_matrix(pointee);
    ensure!(!touches_matrix, "variable-pointer", "a variable pointer cannot point to or into a matrix");
    let is_choice = matches!(context.op(pointer), Op::Select | Op::Phi);
    if is_choice && origin.has_other_buffer && !context.has_capability(Capability::VariablePointers) {
        context.unless_legalized(problem!("variable-pointer", "a choice between buffers needs VariablePointers"))?;
    }
    for user in context.users(pointer) {
        let is_allowed = match context.op(user) {
            Op::ArrayLength | Op::UntypedArrayLengthKHR => false,
            Op::Load => !has_matrix(context.type_of(user)),
            Op::Store => !has_matrix(context.view(user).and_then(|store: Store| context.type_of(store.object))),
            _ => true,
        };
        if !is_allowed {
            let op = context.op(user);
            return Err(
                problem!("variable-pointer", "this {} cannot take the variable pointer {}", op, pointer).at(user)
            );
        }
    }
    Ok(())
}
