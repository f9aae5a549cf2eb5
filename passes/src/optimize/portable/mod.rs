//! Rewrites the valid forms that optimizing leaves, and that SPIRV-Cross or naga refuses or gets wrong. Other passes
//! would undo this, so it comes after them.

mod addresses;
mod case_ends;
mod census;
mod coherence;
mod constants;
mod convergence;
mod exposure;
mod forwarding;
mod headers;
mod indices;
mod inserts;
mod overtaken;
mod phis;
mod purity;
mod scopes;
mod steps;
mod swaps;
mod switches;
mod tables;
mod untracked;

use spv_opt_ir::Editor;
use spv_opt_ir::grammar::Capability;

use self::census::Census;
use self::indices::Forgotten;
use self::purity::PureFunctions;
use crate::util::fall_through::lower_fall_through;
use crate::{Context, Pass, Refusal};

pub(crate) const MAKE_PORTABLE: Pass = Pass::built_in(
    "make-portable",
    "Rewrites the valid forms that SPIRV-Cross or naga refuses or gets wrong",
    make_portable,
)
.incremental();

fn make_portable(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    if !editor.info().is_shader {
        return Ok(());
    }
    let has_addresses = editor.has_capability(Capability::PhysicalStorageBufferAddresses);
    let pure = PureFunctions::default();
    for function in cx.edited_functions(editor) {
        lower_fall_through(editor, function);
        let census = Census::of(editor, function);
        if census.contains(Census::OUT_OF_RANGE) {
            constants::hide_out_of_range(editor, function);
        }
        if census.contains(Census::SWITCH) {
            switches::mend(editor, function);
        }
        if census.contains(Census::LOOP) {
            headers::mend(editor, function);
            overtaken::read_before_loops(editor, function);
        }
        let forgotten = Forgotten::of(editor, function);
        if census.contains(Census::LOOP) {
            phis::read_before_indices_change(editor, function, &forgotten);
            swaps::copy_swapped_phis(editor, function);
        }
        // This relies on the order that the phis have now.
        if untracked::may_miss_a_write(editor, census) || !forgotten.reads.is_empty() {
            untracked::keep_before_writes(editor, function, &pure, &forgotten);
        }
        if census.contains(Census::CONVERGENT | Census::NARROWS_INVOCATIONS) {
            convergence::keep_unconditional(editor, function, &pure);
        }
        coherence::read_once(editor, function);
        if has_addresses {
            addresses::demote_undefined(editor, function);
        }
        // After the others, since what they add may be used outside its scope.
        scopes::keep_in_scope(editor, function, census.contains(Census::OVERLOOKS_SCOPE));
        if census.contains(Census::LOOP) {
            steps::make_room_for_declarations(editor, function);
        }
        // Last, since the composite may be a copy that has just been made.
        if census.contains(Census::INSERT) {
            inserts::copy_live_composites(editor, function);
        }
        tables::initialize_false_tables(editor, function);
    }
    Ok(())
}
