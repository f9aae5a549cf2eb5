//! Records the call site in the debug scopes of inlined code.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Location, Module, Operand, Operands, Position, Section, operands};

/// The operand of a `DebugScope`, and of a `DebugInlinedAt`, that names where it was inlined.
const SCOPE_SITE: usize = 3;
const OUTER_SITE: usize = 4;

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
        let Some(scope) = markers.scope.filter(|&scope| editor.operands(scope).len() >= SCOPE_SITE) else {
            return location;
        };
        let earlier_sites =
            std::iter::successors(editor.id_at(scope, SCOPE_SITE), |&site| editor.id_at(site, OUTER_SITE));
        let earlier_sites: Vec<Inst> = earlier_sites.take(1024).collect();
        let site = earlier_sites.into_iter().rev().fold(self.site, |outer, site| {
            *self.sites.entry(site).or_insert_with(|| copy_with(editor, site, OUTER_SITE, outer, Section::Globals))
        });
        markers.scope = Some(copy_with(editor, scope, SCOPE_SITE, site, Section::Markers));
        editor.add_location(markers)
    }
}

/// A copy whose operands end with `site` at `index`.
fn copy_with(editor: &mut Editor, inst: Inst, index: usize, site: Inst, section: Section) -> Inst {
    let operands: Operands = editor.operands(inst).iter().copied().take(index).chain([site.into()]).collect();
    editor.insert(Position::EndOfSection(section), Op::ExtInst, editor.type_of(inst), &operands)
}

fn describe_call(editor: &mut Editor, call: Inst) -> Option<Inst> {
    let marker = editor.markers(editor.location(call)).scope?;
    let (set, scope) = (editor.id_at(marker, 0)?, editor.id_at(marker, 2)?);
    let line = editor.source_line(call).map_or(0, |at| at.line);
    let line = if editor.is_non_semantic(marker) { editor.u32_constant(line).into() } else { Operand::Word(line) };
    let mut site = Operands::from_slice(operands![set, DebugOp::InlinedAt, line, scope]);
    site.extend(editor.operands(marker).get(SCOPE_SITE).copied());
    Some(editor.insert(Position::EndOfSection(Section::Globals), Op::ExtInst, editor.type_of(marker), &site))
}
