//! An input or output as a list of scalars: where each lies, whether it is read, and what is written to it.

use spv_opt_ir::analysis::pointers::{Path, PointerPath, index_in_range};
use spv_opt_ir::grammar::{Decoration, Op};
use spv_opt_ir::view::{Construct, Extract, Insert, Shuffle, Variable};
use spv_opt_ir::{Decorated, Inst, Module, Type, TypeKind};

use super::Port;
use crate::util::variables::LoadsAndStores;

/// More than any device has between two stages.
const MAX_LANES: usize = 256;
/// How deep a type may nest, and how many instructions the search for a lane's source follows.
const MAX_STEPS: usize = 32;

/// The decorations that lanes have to share to lie in one variable.
pub(super) const QUALIFIERS: [Decoration; 4] =
    [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::RelaxedPrecision];

/// Which of the [`QUALIFIERS`] hold.
pub(super) type Qualifiers = [bool; 4];

/// A type of 32 bits, in terms that mean the same in two modules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScalarType {
    Float,
    Int { signed: bool },
}

#[derive(Clone)]
pub(super) struct Lane {
    /// From the variable, for one vertex.
    pub path: Path,
    pub location: u32,
    pub component: u32,
    pub ty: ScalarType,
    pub qualifiers: Qualifiers,
}

/// A load or a store.
#[derive(Clone)]
pub(super) struct Transfer {
    pub inst: Inst,
    /// The index into an array of vertices.
    pub vertex: Option<Inst>,
    pub path: Path,
}

/// A variable that is only loaded and stored, at constant indices, and whose decorations are all understood.
#[derive(Clone)]
pub(super) struct Flattened {
    pub variable: Inst,
    pub lanes: Vec<Lane>,
    pub loads: Vec<Transfer>,
    pub stores: Vec<Transfer>,
}

/// What a store gives a lane.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Source {
    Constant(u32),
    /// This constituent of a value.
    Part(Inst, Path),
}

impl Flattened {
    pub(super) fn of(module: &Module, port: &Port) -> Option<Flattened> {
        let variable = port.varying.variable;
        let Variable { initializer: None, .. } = module.view(variable)? else { return None };
        let mut flattener = Flattener { module, lanes: Vec::new(), path: Path::new(), location: None };
        let qualifiers = flattener.obey(module.decorations(variable), Qualifiers::default())?;
        flattener.flatten(port.assignment.ty, qualifiers)?;

        let uses = LoadsAndStores::of(module, variable)?;
        let transfers = |insts: &[Inst]| insts.iter().map(|&inst| transfer(module, port, inst)).collect::<Option<_>>();
        Some(Flattened {
            variable,
            lanes: flattener.lanes,
            loads: transfers(&uses.loads)?,
            stores: transfers(&uses.stores)?,
        })
    }

    pub(super) fn is_read(&self, module: &Module, lane: &Lane) -> bool {
        self.loads
            .iter()
            .any(|load| lane.path.strip_prefix(&load.path[..]).is_some_and(|rest| is_used(module, load.inst, rest)))
    }

    /// Each store to a lane, and what it writes there.
    pub(super) fn sources(&self, module: &Module, lane: &Lane) -> Vec<(Inst, Source)> {
        let source = |store: &Transfer| {
            let rest = lane.path.strip_prefix(&store.path[..])?;
            Some((store.inst, source_of(module, module.id_at(store.inst, 1)?, rest.into())))
        };
        self.stores.iter().filter_map(source).collect()
    }
}

fn transfer(module: &Module, port: &Port, inst: Inst) -> Option<Transfer> {
    let pointer = PointerPath::of(module, module.id_at(inst, 0)?);
    let (vertex, indices) = pointer.indices.split_at_checked(port.varying.is_per_vertex.into())?;
    let steps = pointer.steps(module).skip(vertex.len());
    let path: Path = steps.map(|(composite, index)| index_in_range(module, composite, index)).collect::<Option<_>>()?;
    let is_whole = pointer.root == port.varying.variable && path.len() == indices.len();
    is_whole.then(|| Transfer { inst, vertex: vertex.first().copied(), path })
}

struct Flattener<'m> {
    module: &'m Module,
    lanes: Vec<Lane>,
    path: Path,
    /// Where the next vector goes.
    location: Option<u32>,
}

impl Flattener<'_> {
    /// None at a decoration that ties a variable to its place or its shape.
    fn obey<'d>(
        &mut self,
        decorations: impl Iterator<Item = Decorated<'d>>,
        mut qualifiers: Qualifiers,
    ) -> Option<Qualifiers> {
        for decorated in decorations {
            match decorated.kind {
                Decoration::Location => self.location = decorated.word(),
                Decoration::Component if decorated.word() == Some(0) => {}
                kind => qualifiers[QUALIFIERS.iter().position(|&each| each == kind)?] = true,
            }
        }
        Some(qualifiers)
    }

    fn flatten(&mut self, ty: Type, qualifiers: Qualifiers) -> Option<()> {
        let module = self.module;
        if self.lanes.len() > MAX_LANES || self.path.len() > MAX_STEPS {
            return None;
        }
        if !matches!(module.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix) {
            return self.vector(ty, qualifiers);
        }
        for index in 0..module.constituent_count(ty).filter(|&count| count > 0)? {
            let of_member = module.member_decorations(ty).filter(|each| each.member == Some(index));
            let qualifiers = self.obey(of_member, qualifiers)?;
            self.path.push(index);
            self.flatten(module.constituent_type(ty, index)?, qualifiers)?;
            self.path.pop();
        }
        Some(())
    }

    /// A vector or a scalar takes one location.
    fn vector(&mut self, vector: Type, qualifiers: Qualifiers) -> Option<()> {
        let (scalar, count) = match self.module.kind(vector) {
            TypeKind::Vector { element, count: count @ ..=4 } => (element, Some(count)),
            _ => (vector, None),
        };
        let ty = match self.module.kind(scalar) {
            TypeKind::Float { width: 32, .. } => ScalarType::Float,
            TypeKind::Int { width: 32, signed } => ScalarType::Int { signed },
            _ => return None,
        };
        let location = self.location?;
        for component in 0..count.unwrap_or(1) {
            let path = self.path.iter().copied().chain(count.map(|_| component)).collect();
            self.lanes.push(Lane { path, location, component, ty, qualifiers });
        }
        self.location = location.checked_add(1);
        Some(())
    }
}

/// Whether the scalar at `path` in a value may matter.
fn is_used(module: &Module, value: Inst, path: &[u32]) -> bool {
    module.users(value).any(|user| {
        if let Some(Extract { indices, .. }) = module.view(user) {
            let picked: Path = indices.iter().collect();
            return path.strip_prefix(&picked[..]).is_some_and(|rest| is_used(module, user, rest));
        }
        let (Some(Shuffle { first, second, lanes, .. }), &[lane]) = (module.view(user), path) else { return true };
        let after_first = lane + module.lane_count(first).unwrap_or(0);
        lanes.iter().any(|picked| first == value && picked == lane || second == value && picked == after_first)
    })
}

fn source_of(module: &Module, mut value: Inst, mut path: Path) -> Source {
    for _ in 0..MAX_STEPS {
        if module.op(value) == Op::ConstantNull {
            return Source::Constant(0);
        }
        if let Some(bits) = module.constant_bits(value) {
            return Source::Constant(bits as u32);
        }
        let Some(earlier) = step_back(module, value, &path) else { break };
        (value, path) = earlier;
    }
    Source::Part(value, path)
}

/// Where an instruction that only moves constituents takes one from.
fn step_back(module: &Module, value: Inst, path: &[u32]) -> Option<(Inst, Path)> {
    if let Some(Extract { composite, indices, .. }) = module.view(value) {
        return Some((composite, indices.iter().chain(path.iter().copied()).collect()));
    }
    if let Some(Insert { object, composite, indices, .. }) = module.view(value) {
        let replaced: Path = indices.iter().collect();
        return Some(path.strip_prefix(&replaced[..]).map_or((composite, path.into()), |rest| (object, rest.into())));
    }
    let (&index, rest) = path.split_first()?;
    if let Some(Shuffle { first, second, lanes, .. }) = module.view(value) {
        return lane_among(module, [first, second], lanes.get(index as usize)?);
    }
    let Construct { constituents, .. } = module.view(value)?;
    match module.kind_of(value) {
        TypeKind::Vector { .. } => lane_among(module, constituents.iter(), index),
        _ => Some((constituents.get(index as usize)?, rest.into())),
    }
}

/// A lane of scalars and vectors that are laid end to end.
fn lane_among(module: &Module, parts: impl IntoIterator<Item = Inst>, mut lane: u32) -> Option<(Inst, Path)> {
    for part in parts {
        match module.kind_of(part) {
            TypeKind::Vector { count, .. } if lane < count => return Some((part, Path::from_slice(&[lane]))),
            TypeKind::Vector { count, .. } => lane -= count,
            TypeKind::Int { .. } | TypeKind::Float { .. } if lane == 0 => return Some((part, Path::new())),
            TypeKind::Int { .. } | TypeKind::Float { .. } => lane -= 1,
            _ => return None,
        }
    }
    None
}
