//! Vulkan wants `NonUniform` on the operand that names the resource. A front end marks the index, and marks what follows
//! only as far as it can see: not through variables, parameters and results.

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::Effects;
use spv_opt_ir::analysis::pointers::{AccessKind, accesses, base_of, root_of};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Load, Store};
use spv_opt_ir::{Editor, Inst, Module, Section};

use crate::util::declarations::add_requirements_of;
use crate::util::resources::{is_buffer, is_resource};
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const SPREAD_NON_UNIFORM: Pass = Pass::built_in(
    "spread-non-uniform",
    "Marks each resource that follows from a NonUniform index",
    spread_non_uniform,
);

fn spread_non_uniform(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let is_mark = |&inst: &Inst| editor.as_decoration(inst).is_some_and(|it| it.kind == Decoration::NonUniform);
    let marked = editor.section(Section::Annotations).filter(is_mark).filter_map(|mark| editor.ids(mark).next());
    let marked: Vec<Inst> = marked.filter(|&value| editor.function_of(value).is_some()).collect();
    let divergent = closure(marked.clone(), |value| dependents(editor, value));

    let is_divergent: FxHashSet<Inst> = divergent.iter().copied().collect();
    let is_chosen = |&value: &Inst| descriptor_indices(editor, value).iter().any(|index| is_divergent.contains(index));
    let mut chosen: Vec<Inst> = divergent.iter().copied().filter(is_chosen).collect();
    chosen.extend(
        marked.into_iter().filter(|&value| is_resource(editor, value) && has_run_time_descriptor(editor, value)),
    );
    let derived = |value| editor.users(value).filter(|&user| is_resource(editor, user)).collect();
    let resources = closure(chosen, derived);

    let before = editor.now();
    for &resource in &resources {
        editor.decorate(resource, Decoration::NonUniform, &[]);
    }
    if editor.now() == before { Ok(()) } else { add_requirements_of(editor, cx, &resources) }
}

fn closure(mut values: Vec<Inst>, next: impl Fn(Inst) -> Insts) -> Vec<Inst> {
    let mut seen: FxHashSet<Inst> = values.iter().copied().collect();
    let mut done = 0;
    while let Some(&value) = values.get(done) {
        values.extend(next(value).into_iter().filter(|&found| seen.insert(found)));
        done += 1;
    }
    values
}

/// What carries the mark on: the arithmetic on an index, and the local variable that holds it. What is read from a
/// resource is another value, which the shader marks for itself.
fn dependents(module: &Module, value: Inst) -> Insts {
    if module.op(value) == Op::Variable {
        return accesses(module, value).filter(|it| it.kind == AccessKind::Load).map(|it| it.user).collect();
    }
    let carries = |user| match module.view(user) {
        Some(Store { pointer, object, .. }) => {
            Some(root_of(module, pointer)).filter(|&root| object == value && module.block_of(root).is_some())
        }
        None => {
            let is_pure = (Effects::of(module, user) - Effects::NOT_SPECULATABLE).is_empty();
            (is_pure && module.op(user).class() != OpClass::Image).then_some(user)
        }
    };
    module.users(value).filter_map(carries).collect()
}

/// The run-time indices by which an access chain picks a descriptor.
fn descriptor_indices(module: &Module, chain: Inst) -> Insts {
    let Some(AccessChain { base, indices, .. }) = module.view(chain) else { return Insts::new() };
    let holds_descriptors = |ty| {
        module.storage_class_of(base) == Some(StorageClass::UniformConstant)
            || module.without_arrays(ty) != ty && is_buffer(module, module.without_arrays(ty))
    };
    let step = |&ty: &_| module.element_type(ty).filter(|_| module.op(ty) != Op::TypeVector);
    let arrays = std::iter::successors(module.pointee_of(base), step).take_while(|&ty| holds_descriptors(ty));
    let indices = indices.iter().zip(arrays).map(|(index, _)| index);
    indices.filter(|&index| !module.op(index).is_constant()).collect()
}

/// Whether some access chain behind a resource picks its descriptor at run time. Otherwise a mark has no effect.
fn has_run_time_descriptor(module: &Module, resource: Inst) -> bool {
    let source = |&value: &Inst| base_of(module, value).or_else(|| module.view(value).map(|load: Load| load.pointer));
    std::iter::successors(Some(resource), source).take(32).any(|value| !descriptor_indices(module, value).is_empty())
}
