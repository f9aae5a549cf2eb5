//! The [forwarded](super::forwarding) expressions for which SPIRV-Cross does not track what they read. It notices no write, so
//! they have to be done with before one.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::pointers::{AddressSpace, is_read_only, root_of};
use spv_opt_ir::analysis::{AddressSpaces, Effects, MemoryVersion};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, Load, Store};
use spv_opt_ir::{Editor, Func, Inst, Module, Use};

use super::forwarding::{can_materialize, gets_temporary, is_forwarded, materialize};
use crate::util::repair::block_of_use;
use crate::util::values::Insts;

/// What can change the value of an expression unnoticed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exposure {
    /// What it reads can change, but SPIRV-Cross would notice.
    Nothing,
    SharedMemory,
    /// Any memory, and the phis of a loop.
    Everything,
}

type Exposures = FxHashMap<Inst, Exposure>;

/// The functions that write nothing but their own variables, each with whether it reads what can change. They are found when
/// first asked for.
#[derive(Default)]
pub(super) struct PureFunctions(OnceCell<FxHashMap<Func, bool>>);

impl PureFunctions {
    /// None unless it calls such a function.
    fn reads_in_call(&self, editor: &Editor, inst: Inst) -> Option<bool> {
        let Call { callee, .. } = editor.view(inst)?;
        self.0.get_or_init(|| pure_functions(editor)).get(&callee).copied()
    }
}

fn pure_functions(editor: &Editor) -> FxHashMap<Func, bool> {
    let is_local = |root| editor.op(root) == Op::Variable && editor.block_of(root).is_some();
    let mut pure = FxHashMap::default();
    for &function in editor.call_graph().bottom_up() {
        let reads = |inst| match (editor.view(inst), editor.view(inst), editor.view(inst)) {
            (Some(Call { callee, .. }), ..) => pure.get(&callee).copied(),
            (_, Some(Store { pointer, .. }), _) => is_local(root_of(editor, pointer)).then_some(false),
            (.., Some(Load { pointer, .. })) if is_local(root_of(editor, pointer)) => Some(false),
            _ if is_control_flow(editor.op(inst)) || editor.is_debug_info(inst) => Some(false),
            _ => (!Effects::of(editor, inst).contains(Effects::WRITES)).then(|| reads_what_changes(editor, inst)),
        };
        let mut code = editor.blocks(function).flat_map(|block| editor.insts(block));
        if let Some(reads) = code.try_fold(false, |earlier, inst| Some(earlier | reads(inst)?)) {
            pure.insert(function, reads);
        }
    }
    pure
}

fn is_control_flow(op: Op) -> bool {
    op.is_branch() || op.is_merge() || op.is_return() || op == Op::Unreachable
}

fn reads_what_changes(module: &Module, inst: Inst) -> bool {
    match module.view(inst) {
        Some(Load { pointer, .. }) => !is_read_only(module, root_of(module, pointer)),
        None => module.op(inst) == Op::ImageRead,
    }
}

fn is_loop_phi(module: &Module, inst: Inst) -> bool {
    module.op(inst) == Op::Phi && is_in_header(module, inst)
}

fn is_in_header(module: &Module, inst: Inst) -> bool {
    module.block_of(inst).is_some_and(|block| module.loop_merge(block).is_some())
}

/// Whether it forgets, for some language, what an operand reads.
#[inline]
fn hides_operands(op: Op) -> bool {
    matches!(op, Op::ImageRead | Op::ImageQuerySizeLod | Op::Transpose | Op::BitFieldInsert | Op::QuantizeToF16)
}

/// None if the expression for an instruction reads nothing that can change.
fn exposure_of(editor: &Editor, pure: &PureFunctions, exposed: &Exposures, inst: Inst) -> Option<Exposure> {
    let call_reads = pure.reads_in_call(editor, inst);
    if call_reads.is_none() && !is_forwarded(editor, inst) || gets_temporary(editor, inst) {
        return is_loop_phi(editor, inst).then_some(Exposure::Nothing);
    }
    let inherited = editor.ids(inst).filter_map(|operand| exposed.get(&operand).copied()).max();
    let is_hidden = inherited.is_some() && (call_reads.is_some() || hides_operands(editor.op(inst)));
    if is_hidden || call_reads == Some(true) {
        Some(Exposure::Everything)
    } else if reads_unwatched_memory(editor, inst) {
        inherited.max(Some(Exposure::SharedMemory))
    } else {
        inherited.max(reads_what_changes(editor, inst).then_some(Exposure::Nothing))
    }
}

/// SPIRV-Cross notices a write only if it knows the variable, which a physical or variable pointer does not tell. Nor does it
/// know that tracing a ray writes the payload.
fn reads_unwatched_memory(module: &Module, inst: Inst) -> bool {
    let Some(Load { pointer, .. }) = module.view(inst) else { return module.op(inst) == Op::ImageRead };
    match AddressSpace::of(module, pointer) {
        Some(AddressSpace::Invocation | AddressSpace::Output) => false,
        Some(_) if module.storage_class_of(pointer) == Some(StorageClass::PhysicalStorageBuffer) => true,
        Some(_) if module.op(root_of(module, pointer)).is_variable() => false,
        _ => reads_what_changes(module, inst),
    }
}

pub(super) fn keep_before_writes(editor: &mut Editor, function: Func, pure: &PureFunctions) {
    use Capability as C;
    let unwatched =
        [C::PhysicalStorageBufferAddresses, C::VariablePointersStorageBuffer, C::RayTracingKHR, C::RayTracingNV];
    let is_suspect = |op| hides_operands(op) || op == Op::FunctionCall;
    if !editor.capabilities().contains_any(&unwatched)
        && !editor.descendants(function).any(|inst| is_suspect(editor.op(inst)))
    {
        return;
    }
    let cfg = editor.cfg(function);
    let memory = editor.memory_versions(function);
    let mut code = Vec::new();
    let mut before = FxHashMap::<Inst, MemoryVersion>::default();
    for &node in cfg.reverse_postorder() {
        let mut version = memory.at_start(node);
        for inst in editor.insts(cfg.block(node)) {
            before.insert(inst, version);
            version = memory.after(editor, version, inst);
            code.push((inst, version));
        }
    }

    let mut exposed = Exposures::default();
    for (inst, defined) in code {
        let Some(exposure) = exposure_of(editor, pure, &exposed, inst) else { continue };
        exposed.insert(inst, exposure);
        let spaces = match exposure {
            Exposure::Nothing => continue,
            Exposure::SharedMemory => AddressSpaces::SHARED,
            Exposure::Everything => AddressSpaces::all(),
        };
        let writes = |it| Effects::of(editor, it).contains(Effects::WRITES) && pure.reads_in_call(editor, it).is_none();
        let is_too_late = |at: Use| {
            let used = reader(editor, at).and_then(|reader| before.get(&reader));
            exposure == Exposure::Everything && follows_a_phi_of_its_loop(editor, inst, at)
                || used.is_some_and(|&used| memory.is_written_between(editor, spaces, defined, used, writes))
        };
        if editor.uses(inst).any(is_too_late) {
            settle(editor, inst, &mut exposed);
        }
    }
}

/// A phi takes its value at the end of a predecessor.
fn reader(module: &Module, at: Use) -> Option<Inst> {
    if module.op(at.user) == Op::Phi { module.last(block_of_use(module, at)?) } else { Some(at.user) }
}

/// Whether a value is used where a phi of the loop around it may have been assigned: in another of them, or past the header.
fn follows_a_phi_of_its_loop(module: &Module, value: Inst, at: Use) -> bool {
    let is_later_phi = is_loop_phi(module, at.user) && module.prev(at.user).is_some();
    is_later_phi && module.comes_before(at.user, value)
        || is_in_header(module, value) && block_of_use(module, at) != module.block_of(value)
}

/// Materializes a value, or else what it is made from.
fn settle(editor: &mut Editor, value: Inst, exposed: &mut Exposures) {
    let mut pending = Insts::from_slice(&[value]);
    while let Some(value) = pending.pop() {
        if exposed.get(&value).is_none_or(|&exposure| exposure == Exposure::Nothing) {
            continue;
        }
        exposed.insert(value, Exposure::Nothing);
        if can_materialize(editor, value) {
            materialize(editor, value);
        } else {
            pending.extend(editor.ids(value));
        }
    }
}
