//! Global variables that need not be global, or need not be at all.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{MemoryOperands, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Position, Section};

use crate::util::values::Insts;
use crate::util::values::is_only_entry_point;
use crate::{Context, Pass, Preserve, Refusal};
use spv_opt_ir::analysis::pointers::is_block;

pub(crate) const LOCALIZE_PRIVATES: Pass = Pass::built_in(
    "localize-privates",
    "Makes Private variables local or constant, and drops stores that nothing reads",
    localize,
)
.incremental();

fn localize(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let mut moved = Vec::new();
    let mut cursor = editor.section_cursor(Section::Globals);
    while let Some(variable) = cursor.next(editor) {
        let Some(Variable { class: class @ (StorageClass::Private | StorageClass::Workgroup), initializer, .. }) =
            editor.view(variable)
        else {
            continue;
        };
        let is_listed = || editor.users(variable).any(|user| editor.op(user) == Op::EntryPoint);
        let is_shared = editor.linkage(variable).is_some() || is_block(editor, variable);
        if is_shared || info.is_volatile(editor, variable) || cx.preserve().contains(Preserve::INTERFACE) && is_listed()
        {
            continue;
        }
        let Some(accesses) = Accesses::of(editor, variable) else { continue };
        if accesses.loads.is_empty() {
            accesses.stores.into_iter().for_each(|store| editor.erase(store));
        } else if class == StorageClass::Private
            && let Some(function) = accesses.only_function(editor)
            // A variable keeps its value from one call to the next, so only an entry point can take it over.
            && is_only_entry_point(editor, function)
        {
            make_local(editor, variable, function, &accesses.chains);
            moved.push(variable);
        } else if let Some(value) = initializer.filter(|&it| accesses.stores.is_empty() && editor.op(it).is_constant())
        {
            let whole: Insts =
                accesses.loads.into_iter().filter(|&load| editor.id_at(load, 0) == Some(variable)).collect();
            whole.into_iter().for_each(|load| editor.replace(load, value));
        }
    }
    for entry_point in editor.section(Section::EntryPoints).filter(|_| !moved.is_empty()).collect::<Insts>() {
        let Some(entry) = editor.view::<spv_opt_ir::view::EntryPoint>(entry_point) else { continue };
        let interface: Vec<Inst> =
            entry.interface.iter().filter(|&variable| editor.block_of(variable).is_none()).collect();
        editor.set_interface(entry_point, interface);
    }
    Ok(())
}

/// All that is done with a variable.
#[derive(Default)]
pub(crate) struct Accesses {
    pub chains: Insts,
    pub loads: Insts,
    pub stores: Insts,
}

impl Accesses {
    /// None if the variable is used in any other way.
    pub(crate) fn of(module: &Module, variable: Inst) -> Option<Accesses> {
        let (mut accesses, mut next, mut pointer) = (Accesses::default(), 0, Some(variable));
        while let Some(base) = pointer {
            for at in module.uses(base) {
                let operands = module.operands(at.user);
                match (module.op(at.user), at.operand?) {
                    (Op::EntryPoint, _) => {}
                    (Op::AccessChain | Op::InBoundsAccessChain, 0) => accesses.chains.push(at.user),
                    (Op::Load, 0) if MemoryOperands(&operands[1..]).is_ordinary() => accesses.loads.push(at.user),
                    // In raw HLSL output it reads a copy of an image's handle.
                    (Op::ImageTexelPointer, 0) if module.op(variable) == Op::Variable => accesses.loads.push(at.user),
                    (Op::Store, 0) if MemoryOperands(&operands[2..]).is_ordinary() => accesses.stores.push(at.user),
                    _ => return None,
                }
            }
            (pointer, next) = (accesses.chains.get(next).copied(), next + 1);
        }
        Some(accesses)
    }

    fn only_function(&self, module: &Module) -> Option<Func> {
        let function = module.function_of(*self.loads.first()?);
        function.filter(|_| {
            self.chains.iter().chain(&self.loads).chain(&self.stores).all(|&inst| module.function_of(inst) == function)
        })
    }
}

/// Gives each pointer the same pointee in another storage class.
fn move_to_class(editor: &mut Editor, pointers: impl IntoIterator<Item = Inst>, class: StorageClass) {
    for pointer in pointers {
        if let Some(pointee) = editor.pointee_of(pointer) {
            let ty = editor.pointer_type(class, pointee);
            editor.set_type(pointer, ty);
        }
    }
}

fn make_local(editor: &mut Editor, variable: Inst, function: Func, chains: &[Inst]) {
    let Some(entry) = editor.entry_block(function) else { return };
    // The description of a global cannot name a local.
    let descriptions: Vec<_> = editor.weak_uses(variable).filter(|note| editor.is_debug_info(note.user)).collect();
    for note in descriptions {
        editor.drop_weak_use(note);
    }
    editor.move_to(variable, Position::Start(entry));
    editor.set_operand(variable, 0, StorageClass::Function);
    move_to_class(editor, chains.iter().copied().chain([variable]), StorageClass::Function);
}
