//! Removes the functions, variables, constants and types that no entry point or export reaches.

use spv_opt_ir::analysis::pointers::is_block;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::EntryPoint;
use spv_opt_ir::{Editor, Inst, InstMap, Module, Section, Type, operands};

use crate::Preserve;

/// Works on the call graph alone, so that it is cheap enough to run before anything looks at a body.
pub(crate) fn remove_dead_functions(editor: &mut Editor) {
    let is_root = |&function: &_| {
        editor.users(function).any(|user| editor.function_of(user).is_none()) || is_exported(editor, function)
    };
    let roots: Vec<_> = editor.functions().filter(is_root).collect();
    let count = editor.functions().count();
    if roots.len() < count {
        let mut live = editor.call_graph().reachable_from(roots);
        live.sort_unstable();
        editor.erase_where(Section::Functions, |module, inst| {
            module.as_function(inst).is_some_and(|function| live.binary_search(&function).is_err())
        });
    }
}

pub(crate) fn is_exported(module: &Module, symbol: impl Into<Inst>) -> bool {
    module.linkage(symbol).is_some_and(|linkage| linkage != LinkageType::Import)
}

/// Marks from the roots and sweeps, since types and debug information can form cycles. Reads no function's body: a
/// global is a root if its use list leads into one.
pub(crate) fn remove_dead_globals(editor: &mut Editor, preserve: Preserve) {
    remove_dead_functions(editor);
    let wanted = types_of_plane_coordinates(editor);
    let live = live_globals(editor, preserve, wanted);
    let entry_points: Vec<(Inst, Vec<Inst>)> = editor
        .entry_points()
        .filter(|(_, entry)| entry.interface.iter().any(|variable| !live[variable]))
        .map(|(inst, entry)| (inst, entry.interface.iter().filter(|&variable| live[variable]).collect()))
        .collect();
    for (inst, interface) in entry_points {
        editor.set_interface(inst, interface);
    }

    // Erasing a variable may add a `DebugInfoNone`, which has to stay.
    let known = editor.handle_bound();
    let is_dead = |module: &Module, inst: Inst| inst.index() < known && module.has_result(inst) && !live[inst];
    editor.erase_where(Section::Globals, is_dead);
    let is_unused = |module: &Module, inst| module.has_result(inst) && !module.is_used(inst);
    editor.erase_where(Section::Imports, is_unused);
    editor.erase_where(Section::Sources, is_unused);
}

/// `pending` has the globals that are live whatever uses them.
fn live_globals(module: &Module, preserve: Preserve, mut pending: Vec<Inst>) -> InstMap<bool> {
    let mut live = InstMap::<bool>::new(module);
    pending.reserve(64);
    // From the last, since what a root has reached need not be asked whether it is one.
    for global in std::iter::successors(module.last_in(Section::Globals), |&inst| module.prev(inst)) {
        if !live[global] && is_root(module, global, preserve) {
            pending.push(global);
        }
        while let Some(inst) = pending.pop() {
            if module.section_of(inst) == Some(Section::Globals) && !std::mem::replace(&mut live[inst], true) {
                let describes = module.is_debug_info(inst);
                pending.extend(module.type_of(inst).map(Inst::from));
                pending.extend(module.ids(inst).filter(|&def| !(describes && module.op(def).is_variable())));
            }
        }
    }
    live
}

fn is_root(module: &Module, inst: Inst, preserve: Preserve) -> bool {
    let op = module.op(inst);
    if !module.has_result(inst) {
        return op != Op::TypeForwardPointer;
    }
    let keeps_alive = |user: Inst| match module.section_of(user) {
        Some(Section::Globals) => false,
        Some(Section::EntryPoints) => module.view(user).is_none_or(|entry| stays_listed(module, inst, entry, preserve)),
        _ => true,
    };
    let is_kept_by = |kind| match kind {
        Decoration::LinkageAttributes => is_exported(module, inst),
        Decoration::BuiltIn => op.is_constant(),
        Decoration::Binding | Decoration::DescriptorSet => preserve.contains(Preserve::BINDINGS),
        Decoration::SpecId => preserve.contains(Preserve::SPEC_CONSTANTS),
        Decoration::HostAccessINTEL => true,
        _ => false,
    };
    let is_declaration = op.is_type() || op.is_constant() || op.is_variable() || op == Op::Undef;
    !is_declaration && !is_removable_description(module, inst)
        || module.users(inst).any(keeps_alive)
        || module.decorations(inst).any(|each| is_kept_by(each.kind))
}

/// naga splits the layer off a texel's coordinates, and panics unless the module has a type for the other two.
fn types_of_plane_coordinates(editor: &mut Editor) -> Vec<Inst> {
    let component = |access: Inst| {
        let (image, coordinates) = editor.id_at(access, 0).zip(editor.id_at(access, 1))?;
        editor.image_type(editor.pointee_of(image).or(editor.type_of(image))?).filter(|it| it.dim == Dim::Dim2D)?;
        editor.type_of(coordinates).filter(|&ty| editor.lanes(ty) > 2).map(|ty| editor.scalar_type(ty))
    };
    let addresses_texel = |op| matches!(op, Op::ImageFetch | Op::ImageRead | Op::ImageWrite | Op::ImageTexelPointer);
    let components: Vec<Type> = editor.insts_where(addresses_texel).into_iter().filter_map(component).collect();
    components.into_iter().filter_map(|ty| editor.find_global(Op::TypeVector, None, operands![ty, 2])).collect()
}

/// Debug information that means something only through what refers to it.
fn is_removable_description(module: &Module, inst: Inst) -> bool {
    use DebugOp as D;
    let stands_alone = |op| {
        matches!(op, D::CompilationUnit | D::EntryPoint | D::GlobalVariable | D::Source | D::SourceContinued)
            || matches!(op, D::BuildIdentifier | D::StoragePath | D::MacroDef | D::MacroUndef | D::ImportedEntity)
            || matches!(op, D::Function | D::TypeMember | D::TypeInheritance)
    };
    module.debug_op(inst).is_some_and(|(op, _)| !stands_alone(op))
}

/// Whether an interface variable matters even if no code uses it.
pub(crate) fn stays_listed(module: &Module, variable: Inst, entry: EntryPoint, preserve: Preserve) -> bool {
    let turns_on_sample_shading = || {
        matches!(module.built_in(variable), Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
            || module.has_decoration(variable, Decoration::Sample)
            || module.pointee_of(variable).is_some_and(|block| {
                module.member_decorations(module.without_arrays(block)).any(|each| each.kind == Decoration::Sample)
            })
    };
    preserve.contains(Preserve::INTERFACE)
        || match module.storage_class_of(variable) {
            // The next stage may declare it, and then it has to be there.
            Some(StorageClass::Output | StorageClass::TaskPayloadWorkgroupEXT) => true,
            Some(StorageClass::IncomingRayPayloadKHR | StorageClass::IncomingCallableDataKHR) => true,
            // The NV instructions name these by location.
            Some(StorageClass::RayPayloadKHR | StorageClass::CallableDataKHR) => {
                module.has_capability(Capability::RayTracingNV)
            }
            // Blocks in workgroup memory overlap, so the initializer of one clears the others.
            Some(StorageClass::Workgroup) => {
                is_block(module, variable) && module.ids(variable).any(|it| module.op(it).is_constant())
            }
            Some(StorageClass::Input) => {
                entry.model == ExecutionModel::Fragment && turns_on_sample_shading()
                    || module.has_decoration(variable, Decoration::PassthroughNV)
                    || entry.model == ExecutionModel::Vertex
                        && preserve.contains(Preserve::VERTEX_INPUTS)
                        && module.built_in(variable).is_none()
            }
            _ => false,
        }
}
