//! Where a value or the content of a variable was loaded from, at once or piece by piece.

use smallvec::SmallVec;
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::{Path, PointerPath, is_read_only};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Construct, Extract, Insert, Load};
use spv_opt_ir::{Editor, Inst, Module, Type};

use crate::util::values::MAX_INDICES;

#[derive(Clone, Copy)]
pub(super) enum Index {
    Literal(u32),
    Id(Inst),
}

impl Index {
    pub(super) fn constant(self, module: &Module) -> Option<u32> {
        match self {
            Index::Literal(index) => Some(index),
            Index::Id(index) => module.constant_u32(index),
        }
    }

    /// The type of the part that it picks.
    pub(super) fn step(self, module: &Module, composite: Type) -> Option<Type> {
        match self.constant(module) {
            Some(index) => module.constituent_type(composite, index),
            None => module.element_type(composite),
        }
    }

    pub(super) fn to_id(self, editor: &mut Editor) -> Inst {
        match self {
            Index::Literal(index) => editor.u32_constant(index),
            Index::Id(index) => index,
        }
    }

    fn equals(self, module: &Module, other: Index) -> bool {
        matches!((self, other), (Index::Id(ours), Index::Id(theirs)) if ours == theirs)
            || self.constant(module).is_some_and(|index| other.constant(module) == Some(index))
    }
}

/// A part of a variable.
#[derive(Clone)]
pub(super) struct Place {
    pub variable: Inst,
    pub indices: SmallVec<[Index; 4]>,
}

impl Place {
    pub(super) fn of_pointer(module: &Module, pointer: Inst) -> Option<Place> {
        let PointerPath { root, indices, .. } = PointerPath::of(module, pointer);
        (module.op(root) == Op::Variable)
            .then(|| Place { variable: root, indices: indices.into_iter().map(Index::Id).collect() })
    }

    pub(super) fn ty(&self, module: &Module) -> Option<Type> {
        self.indices.iter().try_fold(module.pointee_of(self.variable)?, |ty, index| index.step(module, ty))
    }

    pub(super) fn constant_indices(&self, module: &Module) -> Option<Path> {
        self.indices.iter().map(|index| index.constant(module)).collect()
    }

    /// Whether the variable never changes, and every driver can index it.
    pub(super) fn is_fixed(&self, module: &Module, info: &ModuleInfo) -> bool {
        is_read_only(module, self.variable)
            && !info.is_volatile_or_coherent(module, self.variable)
            && module.built_in(self.variable).is_none_or(|built_in| built_in == BuiltIn::Position)
            && !module.has_decoration(self.variable, Decoration::PerVertexKHR)
    }

    /// The place in which this one lies at `path`.
    fn without(mut self, module: &Module, path: &[u32]) -> Option<Place> {
        let kept = self.indices.len().checked_sub(path.len())?;
        let fits = self.indices.drain(kept..).zip(path).all(|(index, &step)| index.constant(module) == Some(step));
        fits.then_some(self)
    }

    fn equals(&self, module: &Module, other: &Place) -> bool {
        self.variable == other.variable
            && self.indices.len() == other.indices.len()
            && self.indices.iter().zip(&other.indices).all(|(ours, &theirs)| ours.equals(module, theirs))
    }
}

/// A value, and where it is put in a composite.
pub(super) type Piece = (Path, Inst);

pub(super) struct Tracer<'m> {
    module: &'m Module,
    /// How many more instructions it may look at.
    fuel: u32,
    /// The loads that it has arrived at.
    pub loads: Vec<Inst>,
}

impl<'m> Tracer<'m> {
    pub(super) fn new(module: &'m Module, fuel: u32) -> Tracer<'m> {
        Tracer { module, fuel, loads: Vec::new() }
    }

    /// The place whose content a value is.
    pub(super) fn source_of(&mut self, value: Inst) -> Option<Place> {
        self.source_of_pieces(self.module.type_of(value)?, vec![(Path::new(), value)])
    }

    /// The place that has each piece at its path, and the shape of `ty`.
    pub(super) fn source_of_pieces(&mut self, ty: Type, pieces: Vec<Piece>) -> Option<Place> {
        let place = self.assemble(ty, pieces, 0)?;
        self.can_stand_for(place.ty(self.module)?, ty, 0).then_some(place)
    }

    fn spend(&mut self) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1)?;
        Some(())
    }

    fn trace(&mut self, mut value: Inst, depth: usize) -> Option<Place> {
        let module = self.module;
        let mut reversed_path = Path::new();
        let mut place = loop {
            self.spend()?;
            if let Some(Extract { composite, indices, .. }) = module.view(value) {
                reversed_path.extend(indices.iter().rev());
                value = composite;
            } else if matches!(module.op(value), Op::CopyLogical | Op::CopyObject) && !module.is_decorated(value) {
                value = module.id_at(value, 0)?;
            } else if let Some(Load { pointer, memory_operands, .. }) = module.view(value) {
                self.loads.push(value);
                break Place::of_pointer(module, pointer).filter(|_| memory_operands.is_empty())?;
            } else {
                let pieces = self.pieces_of(value).filter(|_| depth < MAX_INDICES)?;
                break self.assemble(module.type_of(value)?, pieces, depth + 1)?;
            }
        };
        place.indices.extend(reversed_path.into_iter().rev().map(Index::Literal));
        (place.indices.len() <= MAX_INDICES).then_some(place)
    }

    /// What a construct or a chain of inserts puts together.
    fn pieces_of(&mut self, value: Inst) -> Option<Vec<Piece>> {
        let module = self.module;
        let ty = module.type_of(value)?;
        if let Some(Construct { constituents, .. }) = module.view(value) {
            let has_one_for_each = module.constituent_count(ty) == Some(constituents.len() as u32);
            let pieces = (0..).zip(constituents.iter()).map(|(index, piece)| (Path::from_elem(index, 1), piece));
            return has_one_for_each.then(|| pieces.collect());
        }
        let mut pieces = Vec::new();
        let mut base = value;
        while let Some(Insert { object, composite, indices, .. }) = module.view(base) {
            self.spend()?;
            pieces.push((indices.iter().collect(), object));
            base = composite;
        }
        if !pieces.is_empty() && !covers(module, ty, &pieces) {
            pieces.push((Path::new(), base));
        }
        (!pieces.is_empty()).then_some(pieces)
    }

    /// A part that is left unset may not take the source's value. An unset resource is never used, so there it may.
    fn assemble(&mut self, ty: Type, mut pieces: Vec<Piece>, depth: usize) -> Option<Place> {
        let module = self.module;
        let allows_gaps = module.is_resource(module.without_arrays(ty));
        pieces.retain(|&(_, piece)| !allows_gaps || module.op(piece) != Op::Undef);
        let mut whole: Option<Place> = None;
        for (path, piece) in &pieces {
            let place = self.trace(*piece, depth)?.without(module, path)?;
            if !whole.get_or_insert_with(|| place.clone()).equals(module, &place) {
                return None;
            }
        }
        whole.filter(|_| allows_gaps || covers(module, ty, &pieces))
    }

    /// Whether every path into `copy` leads to the same sort of thing in `source`, whose arrays may be longer.
    fn can_stand_for(&mut self, source: Type, copy: Type, depth: usize) -> bool {
        let module = self.module;
        if source == copy {
            return true;
        }
        if depth == MAX_INDICES || self.spend().is_none() {
            return false;
        }
        match (module.op(source), module.op(copy)) {
            (Op::TypeArray | Op::TypeRuntimeArray, Op::TypeArray) => {
                let length = module.constituent_count(source);
                let is_long_enough = length.is_none() || length >= module.constituent_count(copy);
                let elements = module.element_type(source).zip(module.element_type(copy));
                is_long_enough && elements.is_some_and(|(source, copy)| self.can_stand_for(source, copy, depth + 1))
            }
            (Op::TypeStruct, Op::TypeStruct) => {
                let mut members = module.members(source).zip(module.members(copy));
                module.constituent_count(source) == module.constituent_count(copy)
                    && members.all(|(source, copy)| self.can_stand_for(source, copy, depth + 1))
            }
            _ => false,
        }
    }
}

/// Whether every part of a type lies in some piece.
fn covers(module: &Module, ty: Type, pieces: &[Piece]) -> bool {
    let mut paths: Vec<&[u32]> = pieces.iter().map(|(path, _)| &path[..]).collect();
    paths.sort_unstable();
    sorted_paths_cover(module, ty, &paths, 0)
}

/// The paths agree in their first `depth` indices, which lead to `ty`.
fn sorted_paths_cover(module: &Module, ty: Type, paths: &[&[u32]], depth: usize) -> bool {
    if paths.first().is_some_and(|shortest| shortest.len() == depth) {
        return true;
    }
    let groups: Vec<&[&[u32]]> = paths.chunk_by(|a, b| a[depth] == b[depth]).collect();
    let covers_constituent = |(index, group): (u32, &&[&[u32]])| {
        let constituent = module.constituent_type(ty, index).filter(|_| group[0][depth] == index);
        constituent.is_some_and(|constituent| sorted_paths_cover(module, constituent, group, depth + 1))
    };
    depth < MAX_INDICES
        && module.constituent_count(ty) == Some(groups.len() as u32)
        && (0..).zip(&groups).all(covers_constituent)
}
