//! Removes the stores to outputs that the next stage does not read.
//!
//! An output has two other readers: transform feedback, and the shader itself, which may load what it has stored.

use spv_opt_ir::analysis::interface::{LiveInputs, Stages, Varying, live_inputs};
use spv_opt_ir::analysis::pointers::{Access, AccessKind, accesses};
use spv_opt_ir::grammar::{Op, StorageClass};
use spv_opt_ir::{Editor, Inst};

use crate::pass::Flags;
use crate::util::variables::is_ordinary;
use crate::{Pass, Refusal};

impl Pass {
    /// Removes the stores to outputs that are not among the [live inputs](spv_opt_ir::analysis::interface::live_inputs)
    /// of the next stage. It refuses a module with another stage than vertex, tessellation and geometry.
    pub fn dead_output_stores(next_stage: LiveInputs) -> Pass {
        Pass::dead_output_stores_with(move || next_stage.clone())
    }

    /// The same with inputs that are asked for when the pass runs.
    #[doc(hidden)]
    pub fn dead_output_stores_with(next_stage: impl Fn() -> LiveInputs + Send + Sync + 'static) -> Pass {
        Pass::parameterized("dead-output-stores", move |editor, _| remove_dead_stores(editor, &next_stage()))
            .with(Flags::ALTERS_BEHAVIOUR)
    }

    /// Shows the live inputs at this point of a job, and changes nothing.
    #[doc(hidden)]
    pub fn find_live_inputs(show: impl Fn(LiveInputs) + Send + Sync + 'static) -> Pass {
        Pass::parameterized("find-live-inputs", move |editor, _| {
            let message = "only tessellation, geometry and fragment shaders have inputs that a stage before writes";
            live_inputs(editor).map(&show).ok_or_else(|| Refusal::new("no-previous-stage", message))
        })
    }
}

fn remove_dead_stores(editor: &mut Editor, next_stage: &LiveInputs) -> Result<(), Refusal> {
    if !(Stages::VERTEX | Stages::TESSELLATION | Stages::GEOMETRY).contains(Stages::of(editor)) {
        let message = "only vertex, tessellation and geometry shaders have outputs that a next stage reads";
        return Err(Refusal::new("no-next-stage", message));
    }
    for varying in Varying::all(editor) {
        if varying.class == StorageClass::Output && !varying.is_ambiguous && !varying.is_captured(editor) {
            dead_stores(editor, &varying, next_stage).into_iter().for_each(|store| editor.erase(store));
        }
    }
    Ok(())
}

fn dead_stores(editor: &Editor, output: &Varying, next_stage: &LiveInputs) -> Vec<Inst> {
    let locations = editor.locations();
    let slots = |access: &Access| output.slots(editor, &locations, access.pointer);
    let mut read_back = LiveInputs::default();
    let mut stores = Vec::new();
    for access in accesses(editor, output.variable) {
        match access.kind {
            AccessKind::Derive => {}
            AccessKind::Store if is_ordinary(editor, access) => stores.push(access),
            _ if editor.op(access.user) == Op::EntryPoint => {}
            _ => slots(&access).into_iter().for_each(|slot| read_back.insert(slot)),
        }
    }
    stores.retain(|store| !slots(store).iter().any(|slot| next_stage.overlaps(slot) || read_back.overlaps(slot)));
    stores.iter().map(|store| store.user).collect()
}
