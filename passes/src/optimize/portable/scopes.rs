//! Repeats a definition next to a use that lies outside its construct, where a translator needs that.
//!
//! SPIR-V asks only that a definition dominates its uses. SPIRV-Cross and naga translate to languages with block
//! scope, and pass a value that outlives its scope through a variable. That fails for some values and some uses.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_opt_ir::analysis::{Construct, ConstructKind, Constructs, Node};
use spv_opt_ir::grammar::{Capability, Op, OpClass};
use spv_opt_ir::{Block, Editor, Func, Inst, Module, TypeKind, Use};

use super::addresses::is_address;
use crate::util::aggregates::is_struct_or_array;
use crate::util::repair::block_of_use;
use crate::util::retype::erase_if_unused;
use crate::util::variables::add_carrier;

/// How a value gets to a use outside its scope.
#[derive(Clone, Copy)]
enum Passage {
    /// It is computed again.
    Rematerialized,
    /// It goes through an `OpCopyObject`.
    Copied,
    /// It goes through a variable of our own.
    Stored,
}

/// HLSL takes a list in braces only in a declaration. It has a returned array, the result of an atomic and some queries in an
/// argument, which SPIRV-Cross declares right there, even if that hides a declaration further out.
#[inline]
pub(super) fn is_made_in_declaration(module: &Module, value: Inst) -> bool {
    match module.op(value) {
        Op::CompositeConstruct => module.type_of(value).is_some_and(|ty| is_struct_or_array(module, ty)),
        Op::FunctionCall => matches!(module.kind_of(value), TypeKind::Array { .. }),
        Op::ImageQueryLod | Op::ImageQueryLevels | Op::ImageQuerySamples => true,
        op => op.class() == OpClass::Atomic,
    }
}

/// The passage of a value that no translator's variable can take.
#[inline]
fn passage_for_any_use(module: &Module, value: Inst) -> Option<Passage> {
    match module.op(value) {
        Op::AccessChain | Op::InBoundsAccessChain | Op::ImageTexelPointer => Some(Passage::Rematerialized),
        Op::CompositeConstruct => is_made_in_declaration(module, value).then_some(Passage::Rematerialized),
        _ => is_made_in_declaration(module, value).then_some(Passage::Stored),
    }
}

/// SPIRV-Cross makes no variable for a physical pointer, unless it is a phi.
#[inline]
fn has_to_be_stored(module: &Module, value: Inst) -> bool {
    module.op(value) != Op::Phi && is_address(module, value)
}

/// naga does not look at the scope of an atomic's value, or of a texel's sample index.
#[inline]
pub(super) fn overlooks_scope(op: Op) -> bool {
    op.class() == OpClass::Atomic || matches!(op, Op::ImageFetch | Op::ImageRead)
}

/// None if translators manage by themselves.
#[inline]
fn passage(module: &Module, value: Inst, user: Inst) -> Option<Passage> {
    if let Some(passage) = passage_for_any_use(module, value) {
        return Some(passage);
    }
    if has_to_be_stored(module, value) {
        return Some(Passage::Stored);
    }
    (overlooks_scope(module.op(user)) && module.has_first_class_type(value)).then_some(Passage::Copied)
}

pub(super) fn keep_in_scope(editor: &mut Editor, function: Func, any_overlooks_scope: bool) {
    if editor.blocks(function).nth(1).is_none() {
        return;
    }
    let cfg = editor.cfg(function);
    let constructs = editor.constructs(function);
    let has_addresses = editor.has_capability(Capability::PhysicalStorageBufferAddresses);
    let any_may_be_passed = has_addresses || any_overlooks_scope;
    let mut copies = FxHashMap::default();
    // Each value before its operands, so that a copy put at the start of a block comes ahead of the copies that use it.
    for (position, &home) in constructs.order().iter().enumerate().rev() {
        // In invalid input a scope may end before its block, whose own copies would then be copied for ever.
        let Some(end) = end_of_scope(&constructs, home).filter(|&end| end > position) else { continue };
        let is_header = constructs.continue_target(home).is_some();
        let is_continue_target = constructs.continue_of(home).is_some();
        let mut next = editor.last(cfg.block(home));
        while let Some(value) = next {
            next = editor.prev(value);
            if !any_may_be_passed && passage_for_any_use(editor, value).is_none() {
                continue;
            }
            let is_declaration = is_made_in_declaration(editor, value);
            // SPIRV-Cross declares ahead of the loop what its header or continue target hands to other blocks.
            let is_hoisted = is_declaration && is_header || (is_declaration || has_addresses) && is_continue_target;
            let end = if is_hoisted { position + 1 } else { end };
            let escape = |at: Use| {
                let passage = passage(editor, value, at.user)?;
                let block = block_of_use(editor, at)?;
                let node = cfg.node(editor, block)?;
                // A step has no room for a declaration.
                let passage = if is_declaration && is_in_step(&constructs, node) { Passage::Stored } else { passage };
                (constructs.position(node)? >= end).then_some((at, block, passage))
            };
            let escapes: SmallVec<[_; 4]> = editor.uses(value).filter_map(escape).collect();
            if escapes.is_empty() {
                continue;
            }
            copies.clear();
            for (at, block, passage) in escapes {
                let copy = *copies.entry(block).or_insert_with(|| repeat(editor, value, passage, block));
                editor.set_use(at, copy);
            }
            erase_if_unused(editor, value);
        }
    }
}

fn repeat(editor: &mut Editor, value: Inst, passage: Passage, block: Block) -> Inst {
    let at = editor.start_of_code(block);
    let copy = match passage {
        Passage::Copied => editor.at(at).copy_object(value),
        Passage::Rematerialized => editor.copy(value, at, |id| id),
        Passage::Stored => {
            let Some((variable, home)) = add_carrier(editor, value).zip(editor.block_of(value)) else { return value };
            editor.at(editor.end_of_code(home)).store(variable, value);
            editor.at(at).load(variable)
        }
    };
    editor.inherit_precision(value, copy);
    copy
}

fn is_in_step(constructs: &Constructs, block: Node) -> bool {
    constructs.innermost(block).is_some_and(|construct| construct.kind == ConstructKind::Continue)
}

/// The first place in structured order that no longer sees what a block declares. None if the whole function does.
fn end_of_scope(constructs: &Constructs, block: Node) -> Option<usize> {
    if constructs.continue_target(block).is_some() {
        return constructs.position(constructs.merge(block)?);
    }
    let Construct { header, kind, .. } = constructs.innermost(block)?;
    // A continue construct sees the header of its loop, but not the body.
    let next = if kind == ConstructKind::Loop { constructs.continue_target(header) } else { constructs.merge(header) };
    constructs.position(next?)
}
