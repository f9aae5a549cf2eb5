//! Records the call site in the debug scopes of inlined code.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{DebugInlinedAt, DebugScope};
use spv_opt_ir::{Editor, Inst, Location, Module, Operand, Operands, Position, Section, Type, operands};

/// The longest chain of call sites that is kept.
const MAX_SITES: usize = 1024;

pub(super) struct InlinedScopes {
    /// The `DebugInlinedAt` of the call.
    site: Inst,
    sites: FxHashMap<Inst, Inst>,
}

impl InlinedScopes {
    pub(super) fn apply(editor: &mut Editor, call: Inst, inlined: impl FnOnce(&Module) -> Vec<Inst>) {
        let Some(site) = describe_call(editor, call) else { return };
        let mut scopes = InlinedScopes { site, sites: FxHashMap::default() };
        let mut locations = FxHashMap::default();
        for inst in inlined(editor) {
            let old = editor.location(inst);
            let new = *locations.entry(old).or_insert_with(|| scopes.relocate(editor, old));
            editor.set_location(inst, new);
        }
    }

    fn relocate(&mut self, editor: &mut Editor, location: Location) -> Location {
        let mut markers = editor.markers(location);
        let Some(marker) = markers.scope else { return location };
        let Some(DebugScope { set, scope, inlined_at, .. }) = editor.view(marker) else { return location };
        let earlier_sites = std::iter::successors(inlined_at, |&site| editor.view::<DebugInlinedAt>(site)?.inlined);
        let earlier_sites: Vec<Inst> = earlier_sites.take(MAX_SITES).collect();
        let mut site = self.site;
        for earlier in earlier_sites.into_iter().rev() {
            let Some(DebugInlinedAt { set, line, scope, .. }) = editor.view(earlier) else { continue };
            let ty = editor.type_of(earlier);
            site = *self.sites.entry(earlier).or_insert_with(|| add_site(editor, ty, set, line, scope, Some(site)));
        }
        let ty = editor.type_of(marker);
        let at = Position::EndOfSection(Section::Markers);
        markers.scope = Some(editor.insert(at, Op::ExtInst, ty, operands![set, DebugOp::Scope, scope, site]));
        editor.add_location(markers)
    }
}

/// Adds a `DebugInlinedAt`.
fn add_site(
    editor: &mut Editor,
    void: Option<Type>,
    set: Inst,
    line: Operand,
    scope: Inst,
    outer: Option<Inst>,
) -> Inst {
    let mut operands = Operands::from_slice(operands![set, DebugOp::InlinedAt, line, scope]);
    operands.extend(outer.map(Operand::Id));
    editor.insert(Position::EndOfSection(Section::Globals), Op::ExtInst, void, &operands)
}

fn describe_call(editor: &mut Editor, call: Inst) -> Option<Inst> {
    let marker = editor.markers(editor.location(call)).scope?;
    let DebugScope { set, scope, inlined_at, .. } = editor.view(marker)?;
    let line = editor.source_line(call).map_or(0, |at| at.line);
    let line = if editor.is_non_semantic(marker) { editor.u32_constant(line).into() } else { Operand::Word(line) };
    Some(add_site(editor, editor.type_of(marker), set, line, scope, inlined_at))
}
