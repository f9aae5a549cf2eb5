//! Drops the unused members and elements at the end of inputs and outputs. What stays keeps its locations.
//!
//! Between two shaders both sides must then be trimmed. An array there keeps its length, since one side may index it at
//! run time and could not follow.

use spv_opt_ir::Editor;
use spv_opt_ir::analysis::interface::{Stages, Varying};
use spv_opt_ir::grammar::{Op, StorageClass};

use crate::pass::Flags;
use crate::util::varyings::drop_unused_tail;
use crate::{Pass, Refusal};

const GRAPHICS: Stages = Stages::VERTEX.union(Stages::TESSELLATION).union(Stages::GEOMETRY).union(Stages::FRAGMENT);

pub(super) const DEAD_INPUT_COMPONENTS: Pass = Pass::built_in(
    "dead-input-components",
    "Drops the unread end of each input, in any graphics stage",
    |editor, _| trim(editor, StorageClass::Input, GRAPHICS),
)
.with(Flags::ALTERS_BEHAVIOUR);

pub(super) const DEAD_INPUT_COMPONENTS_SAFE: Pass = Pass::built_in(
    "dead-input-components-safe",
    "Drops the unread end of each input of a vertex shader",
    |editor, _| trim(editor, StorageClass::Input, Stages::VERTEX),
);

pub(super) const DEAD_OUTPUT_COMPONENTS: Pass =
    Pass::built_in("dead-output-components", "Drops the unwritten end of each output", |editor, _| {
        trim(editor, StorageClass::Output, GRAPHICS)
    })
    .with(Flags::ALTERS_BEHAVIOUR);

impl Pass {
    /// Drops the members at the end of each input that nothing reads, and the elements of a vertex shader's arrays. The
    /// stage before then needs [`dead_output_stores`](Self::dead_output_stores) and
    /// [`dead_output_components`](Self::dead_output_components) to match.
    pub fn dead_input_components() -> Pass {
        DEAD_INPUT_COMPONENTS
    }

    /// [`dead_input_components`](Self::dead_input_components) for vertex shaders alone, which no other shader has to match.
    pub fn dead_input_components_safe() -> Pass {
        DEAD_INPUT_COMPONENTS_SAFE
    }

    /// Drops the members at the end of each output that nothing uses, and the elements of a fragment shader's arrays.
    pub fn dead_output_components() -> Pass {
        DEAD_OUTPUT_COMPONENTS
    }
}

fn trim(editor: &mut Editor, class: StorageClass, stages: Stages) -> Result<(), Refusal> {
    let end_of_pipeline = if class == StorageClass::Input { Stages::VERTEX } else { Stages::FRAGMENT };
    for varying in Varying::all(editor) {
        let may_shrink = match editor.op(varying.ty) {
            Op::TypeStruct => true,
            Op::TypeArray => varying.stages == end_of_pipeline && editor.built_in(varying.variable).is_none(),
            _ => false,
        };
        let is_chosen = varying.class == class && stages.contains(varying.stages);
        if is_chosen && may_shrink && !varying.is_ambiguous && !varying.is_captured(editor) {
            drop_unused_tail(editor, &varying);
        }
    }
    Ok(())
}
