//! Gives each element or column of an input or output a variable of its own, at the location that it had.
//!
//! A variable with an element for each vertex keeps that array: `vec4 v[vertices][2]` becomes two `vec4 v[vertices]`.

use spv_opt_ir::analysis::interface::{MAX_LOCATIONS, Varying, has_open_length};
use spv_opt_ir::analysis::pointers::{Access, AccessKind, Path, PointerPath, accesses, index_in_range};
use spv_opt_ir::grammar::{Decoration, Op};
use spv_opt_ir::view::{Load, MemoryOperands, Store, Variable};
use spv_opt_ir::{Editor, Inst, Module, Names, Operands, Position, Type, operands};

use crate::pass::Flags;
use crate::util::bindings::{Replacements, change_literal, replace_variables};
use crate::util::values::MAX_INDICES;
use crate::util::variables::forget_alignment;
use crate::{Context, Pass, Refusal};

pub(super) const SPLIT_INTERFACE_VARIABLES: Pass = Pass::built_in(
    "split-interface-variables",
    "Gives each element or column of an input or output a variable of its own",
    split_interface_variables,
)
.with(Flags::ALTERS_BEHAVIOUR);

impl Pass {
    /// Splits each input or output that is an array or a matrix into a variable for each element or column.
    pub fn split_interface_variables() -> Pass {
        SPLIT_INTERFACE_VARIABLES
    }
}

fn split_interface_variables(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let mut replacements = Replacements::default();
    for varying in Varying::all(editor) {
        let variable = varying.variable;
        if !is_splittable(editor, varying.ty) || !editor.has_decoration(variable, Decoration::Location) {
            continue;
        }
        let Some(mut split) = Split::plan(editor, varying) else {
            let name = Names::around(editor, variable).get(variable).into_owned();
            let reason = "a length or an index is not constant, or more than loads and stores need it as a whole";
            cx.warn("interface-not-split", format!("%{name} stays whole: {reason}"));
            continue;
        };
        split.declare_pieces(editor);
        split.move_accesses(editor);
        replacements.insert(variable, split.pieces);
    }
    replace_variables(editor, &replacements);
    Ok(())
}

fn is_splittable(module: &Module, ty: Type) -> bool {
    matches!(module.op(ty), Op::TypeArray | Op::TypeMatrix)
}

/// An array or matrix on the way from a variable to its pieces.
#[derive(Clone, Copy)]
struct Level {
    ty: Type,
    count: u32,
}

/// The paths to all that lies below these levels, in order.
fn paths(levels: &[Level]) -> Vec<Path> {
    levels.iter().fold(vec![Path::new()], |paths, level| {
        let extend = |path: Path| (0..level.count).map(move |index| path.iter().copied().chain([index]).collect());
        paths.into_iter().flat_map(extend).collect()
    })
}

struct Split {
    varying: Varying,
    /// Outermost first. The array of vertices is one of them.
    levels: Vec<Level>,
    piece_type: Type,
    /// Those through a pointer that covers several pieces, with the indices that lead to where each points.
    accesses: Vec<(Access, PointerPath)>,
    pieces: Vec<Inst>,
}

impl Split {
    fn plan(module: &Module, varying: Varying) -> Option<Split> {
        let Variable { initializer: None, .. } = module.view(varying.variable)? else { return None };
        if varying.is_ambiguous || varying.is_captured(module) || has_open_length(module, varying.ty) {
            return None;
        }
        let mut levels = Vec::new();
        let mut ty = module.pointee_of(varying.variable)?;
        while is_splittable(module, ty) {
            levels.push(Level { ty, count: module.constituent_count(ty)? });
            ty = module.element_type(ty)?;
        }
        let size = levels.iter().fold(1, |size: u32, level| size.saturating_mul(level.count));
        if size > MAX_LOCATIONS || levels.len() > MAX_INDICES {
            return None;
        }
        let mut split = Split { varying, levels, piece_type: ty, accesses: Vec::new(), pieces: Vec::new() };
        for access in accesses(module, split.varying.variable) {
            let is_within_piece = PointerPath::of(module, access.pointer).indices.len() >= split.levels.len();
            if is_within_piece || module.op(access.user) == Op::EntryPoint {
                continue;
            }
            let path = match access.kind {
                AccessKind::Derive => PointerPath::of(module, access.user),
                AccessKind::Load | AccessKind::Store => PointerPath::of(module, access.pointer),
                _ => return None,
            };
            let mut steps = split.levels.iter().zip(&path.indices).skip(split.vertex_levels());
            let is_constant = steps.all(|(level, &index)| index_in_range(module, level.ty, index).is_some());
            if !is_constant || path.root != split.varying.variable {
                return None;
            }
            split.accesses.push((access, path));
        }
        Some(split)
    }

    fn vertex_levels(&self) -> usize {
        usize::from(self.varying.is_per_vertex)
    }

    fn declare_pieces(&mut self, editor: &mut Editor) {
        let Varying { variable, class, is_per_vertex, .. } = self.varying;
        let mut held = self.piece_type;
        if is_per_vertex {
            let vertices = editor.u32_constant(self.levels[0].count);
            held = editor.intern_type(Op::TypeArray, operands![held, vertices]);
        }
        let pointer_type = editor.pointer_type(class, held);
        let stride = editor.locations().count(editor, self.piece_type);
        for (path, position) in paths(&self.levels[self.vertex_levels()..]).into_iter().zip(0..) {
            let piece = editor.value(Position::Before(variable), Op::Variable, pointer_type, operands![class]);
            editor.copy_decorations(variable, piece);
            let skipped = stride.saturating_mul(position);
            change_literal(editor, piece, Decoration::Location, |first| first.saturating_add(skipped));
            if let Some(name) = editor.name(variable) {
                let name = path.iter().fold(name, |name, index| format!("{name}[{index}]"));
                editor.set_name(piece, &name);
            }
            self.pieces.push(piece);
        }
    }

    fn move_accesses(&self, editor: &mut Editor) {
        // Backward, so that a pointer goes after its users.
        for (access, path) in self.accesses.iter().rev() {
            let user = access.user;
            match access.kind {
                AccessKind::Load => self.load(editor, user, &path.indices),
                AccessKind::Store => self.store(editor, user, &path.indices),
                _ if path.indices.len() < self.levels.len() => editor.erase(user),
                _ => {
                    let pointer = self.pointer(editor, user, &path.indices, &[]);
                    editor.replace(user, pointer);
                }
            }
        }
    }

    /// The pointer into a piece for `indices` followed by `literals`, which together pass all levels.
    fn pointer(&self, editor: &mut Editor, before: Inst, indices: &[Inst], literals: &[u32]) -> Inst {
        let mut indices = indices.to_vec();
        indices.extend(literals.iter().map(|&literal| editor.u32_constant(literal)));
        let dropped = self.vertex_levels()..self.levels.len();
        let steps = self.levels[dropped.clone()].iter().zip(indices.drain(dropped));
        let position =
            steps.fold(0, |position, (level, index)| position * level.count + editor.constant_u32(index).unwrap_or(0));
        let piece = self.pieces[position as usize];
        if indices.is_empty() { piece } else { editor.at(Position::Before(before)).access_chain(piece, &indices) }
    }

    fn load(&self, editor: &mut Editor, load: Inst, indices: &[Inst]) {
        forget_alignment(editor, load);
        let Some(Load { memory_operands, .. }) = editor.view(load) else { return };
        let memory_operands = Operands::from_slice(memory_operands.0);
        let levels = &self.levels[indices.len()..];
        let mut values = Vec::new();
        for path in paths(levels) {
            let pointer = self.pointer(editor, load, indices, &path);
            let value = editor.at(Position::Before(load)).load_with(pointer, MemoryOperands(&memory_operands));
            editor.inherit_precision(load, value);
            values.push(value);
        }
        for level in levels.iter().rev() {
            let mut builder = editor.at(Position::Before(load));
            let groups = values.chunks(level.count as usize);
            values = groups.map(|parts| builder.construct(level.ty, parts.iter().copied())).collect();
        }
        editor.inherit_precision(load, values[0]);
        editor.replace(load, values[0]);
    }

    fn store(&self, editor: &mut Editor, store: Inst, indices: &[Inst]) {
        forget_alignment(editor, store);
        let Some(Store { object, memory_operands, .. }) = editor.view(store) else { return };
        let memory_operands = Operands::from_slice(memory_operands.0);
        for path in paths(&self.levels[indices.len()..]) {
            let pointer = self.pointer(editor, store, indices, &path);
            let mut builder = editor.at(Position::Before(store));
            let part = builder.extract(object, &path);
            builder.store_with(pointer, part, MemoryOperands(&memory_operands));
        }
        editor.erase(store);
    }
}
