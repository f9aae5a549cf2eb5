//! The passes that make a module right for a target.
//!
//! Each conversion rewrites what has an equivalent and leaves the rest alone. The last pass sets the version and the
//! declarations, and is the one that refuses: whatever is left has a requirement that the target cannot meet.

mod aliasing;
mod alignment;
mod copy_logical;
mod declarations;
mod explicit_layout;
mod helper_invocation;
mod hints;
mod id_operands;
mod images;
mod interface_offsets;
pub(crate) mod interfaces;
mod later_operations;
mod memory_model;
mod removed;
mod select;
mod subgroups;
mod unreachable;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::UntypedVariable;
use spv_opt_ir::{Editor, Inst, Module, Section, Type};
use spv_opt_validate::Relax;

use crate::util::buffer_blocks;
use crate::util::declarations::trim_requirements;
use crate::{Context, Pass, Refusal};

/// The versions of the output for which a conversion runs.
#[derive(Clone, Copy)]
enum When {
    Always,
    From(Version),
    Below(Version),
}

macro_rules! conversions {
    ($($when:ident $(($version:ident))? $name:literal $action:path, $summary:literal;)*) => {
        /// In the order in which they run.
        pub(crate) const PASSES: &[Pass] =
            &[$(Pass::built_in($name, $summary, $action).fixing(Relax::BEFORE_LEGALIZATION),)* TRIM_REQUIREMENTS];
        const WHEN: &[When] = &[$(When::$when $((Version::$version))?),*];
    };
}

conversions! {
    Always "empty-unreachable" unreachable::empty_unreachable_blocks, "Empties merge blocks and continue targets that no branch reaches";
    Always "follow-memory-model" memory_model::follow_memory_model, "Upgrades a module that declares VulkanMemoryModel";
    Always "downgrade-memory-model" memory_model::downgrade_memory_model, "Goes back to the GLSL memory model where Vulkan's is denied";
    From(V1_4) "convert-buffer-blocks" buffer_blocks::convert_buffer_blocks, "Turns BufferBlock into Block in StorageBuffer";
    From(V1_4) "strengthen-compare-exchange" removed::strengthen_compare_exchange, "Replaces OpAtomicCompareExchangeWeak";
    From(V1_6) "replace-less-or-greater" removed::replace_less_or_greater, "Replaces OpLessOrGreater";
    From(V1_6) "separate-branch-targets" removed::separate_branch_targets, "Rewrites conditional branches with one target twice";
    From(V1_6) "reread-helper-invocation" helper_invocation::reread_helper_invocation, "Makes HelperInvocation volatile in shaders that demote";
    From(V1_6) "unwrap-texel-buffers" images::unwrap_texel_buffers, "Replaces sampled images of buffers by the images";
    Always "strip-forbidden-layouts" explicit_layout::strip_forbidden_layouts, "Removes offsets and strides where Vulkan forbids them";
    Always "strip-interface-offsets" interface_offsets::strip_interface_offsets, "Removes offsets from the members of inputs, and of outputs that are not captured";
    Always "rebuild-sampled-images" images::rebuild_sampled_images, "Repeats OpSampledImage in each block that uses it";
    Always "align-accesses" alignment::align_accesses, "Sets Aligned on physical accesses to what the layout allows";
    Always "alias-pointers" aliasing::alias_pointers, "Adds AliasedPointer to variables that hold physical pointers";
    Always "alias-workgroup-blocks" aliasing::alias_workgroup_blocks, "Adds Aliased to Workgroup blocks that overlap";
    Below(V1_6) "drop-nontemporal-texels" images::drop_nontemporal_texels, "Drops the Nontemporal image operand";
    Below(V1_6) "ask-helper-invocation" helper_invocation::ask_helper_invocation, "Replaces volatile reads of HelperInvocation in shaders that demote";
    Below(V1_5) "lower-pointer-casts" later_operations::lower_pointer_casts, "Casts between a kernel's pointers and vectors through an integer";
    Below(V1_5) "lower-dynamic-broadcasts" later_operations::lower_dynamic_broadcasts, "Rewrites broadcasts from a lane that is not constant";
    Below(V1_4) "expand-copy-logical" copy_logical::expand_copy_logical, "Expands OpCopyLogical into extractions and constructions";
    Below(V1_4) "expand-select" select::expand_select, "Expands OpSelect on composites into one for each constituent";
    Below(V1_4) "lower-pointer-comparisons" later_operations::lower_pointer_comparisons, "Compares physical pointers as integers";
    Below(V1_4) "merge-copy-operands" later_operations::merge_copy_operands, "Gives OpCopyMemory one set of memory operands";
    Below(V1_4) "lower-spec-conversions" later_operations::lower_spec_conversions, "Rewrites UConvert of specialization constants";
    Below(V1_4) "drop-texel-extension" images::drop_texel_extension, "Drops SignExtend and ZeroExtend where the image says the same";
    Below(V1_2) "lower-id-operands" id_operands::lower_id_operands, "Gives modes and decorations literals instead of ids";
    Always "lower-local-size-id" id_operands::lower_local_size_id, "Replaces LocalSizeId where the target lacks it";
    Below(V1_6) "drop-later-hints" hints::drop_later_hints, "Drops the hints that came after the target's version";
    Always "mend-interfaces" interfaces::legalize_interfaces, "Makes entry points list what the version asks for";
    Always "declare-requirements" declarations::declare_requirements, "Sets the version, and declares exactly what is needed";
}

pub(crate) const TRIM_REQUIREMENTS: Pass = Pass::built_in(
    "trim-requirements",
    "Removes the capabilities and extensions that nothing needs",
    trim_requirements,
);

pub(crate) fn pipeline(version: Version) -> Vec<Pass> {
    let applies = |when: When| match when {
        When::Always => true,
        When::From(first) => version >= first,
        When::Below(first) => version < first,
    };
    let mut passes = Vec::with_capacity(WHEN.len());
    passes.extend(PASSES.iter().zip(WHEN).filter(|&(_, &when)| applies(when)).map(|(pass, _)| pass.clone()));
    passes
}

fn has_physical_buffers(module: &Module) -> bool {
    module.models().is_some_and(|models| models.addressing == AddressingModel::PhysicalStorageBuffer64)
}

fn is_workgroup_block(module: &Module, variable: Inst) -> bool {
    let held = || module.pointee_of(variable).or_else(|| module.view::<UntypedVariable>(variable)?.data_type);
    module.storage_class_of(variable) == Some(StorageClass::Workgroup)
        && held().is_some_and(|held| module.has_decoration(held, Decoration::Block))
}

fn has_workgroup_blocks(module: &Module) -> bool {
    module.global_variables().any(|variable| is_workgroup_block(module, variable))
}

/// Removes what nothing uses, so that it cannot be the reason for a refusal.
pub(crate) fn drop_unused(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    cx.note(|| "removed unused functions and globals, since the module could not be converted with them".into());
    crate::util::dead_globals::remove_dead_globals(editor, cx.preserve());
    let is_physical = |inst| editor.storage_class(Type(inst)) == Some(StorageClass::PhysicalStorageBuffer);
    let model = editor.section(Section::MemoryModel).next();
    if let Some(model) = model
        && has_physical_buffers(editor)
        && !editor.section(Section::Globals).any(is_physical)
    {
        editor.set_operand(model, 0, AddressingModel::Logical);
    }
    editor.flush();
    trim_requirements(editor, cx)
}
