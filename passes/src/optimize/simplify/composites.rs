//! The algebra of extracts, inserts and constructs.

use smallvec::SmallVec;
use spv_opt_ir::analysis::pointers::Path;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Construct, Extract, Insert, Shuffle};
use spv_opt_ir::{Inst, Module, Operand, Operands, Position, Type, operands};

use super::{Change, Simplifier};
use crate::util::values::MAX_INDICES;

/// How far a constituent is traced, and how many constituents a chain of inserts is rebuilt with.
const MAX_STEPS: u32 = 64;

pub(super) enum Found {
    Constituent(Inst, Path),
    Undefined,
}

/// Takes one step toward where the constituent at `path` of a composite was computed.
pub(super) fn step(module: &Module, composite: Inst, path: &[u32]) -> Option<Found> {
    let (&first, rest) = path.split_first()?;
    let found = |value, path: &[u32]| Some(Found::Constituent(value, Path::from_slice(path)));
    match module.op(composite) {
        Op::Undef => Some(Found::Undefined),
        Op::CompositeInsert => {
            let Insert { object, composite, indices, .. } = module.view(composite)?;
            match indices.iter().zip(path).all(|(written, &read)| written == read) {
                true => found(object, path.get(indices.len()..)?),
                false => found(composite, path),
            }
        }
        Op::VectorShuffle => {
            let Shuffle { first: a, second: b, lanes, .. } = module.view(composite)?;
            match lanes.get(first as usize)? {
                Shuffle::UNDEFINED => Some(Found::Undefined),
                lane => match lane.checked_sub(module.lane_count(a)?) {
                    Some(lane) => found(b, &[lane]),
                    None => found(a, &[lane]),
                },
            }
        }
        _ => {
            let Construct { constituents, .. } = module.view(composite)?;
            match module.op(module.type_of(composite)?) {
                // SPIRV-Cross declares no name for the constants of a workgroup size that can be specialized.
                _ if module.is_open_workgroup_size(composite) => {
                    found(constituents.get(first as usize).filter(|&extent| module.is_constant(extent))?, rest)
                }
                Op::TypeStruct | Op::TypeArray | Op::TypeMatrix => found(constituents.get(first as usize)?, rest),
                Op::TypeVector => {
                    let mut lane = first;
                    for constituent in constituents.iter() {
                        match module.lane_count(constituent)? {
                            count if lane >= count => lane -= count,
                            1 => return found(constituent, &[]),
                            _ => return found(constituent, &[lane]),
                        }
                    }
                    None
                }
                _ => None,
            }
        }
    }
}

/// Follows the constituent at `path` of a composite as far as it was only moved.
pub(super) fn trace_constituent(module: &Module, mut composite: Inst, mut path: Path) -> Found {
    for _ in 0..MAX_STEPS {
        match step(module, composite, &path) {
            Some(Found::Constituent(inner, rest)) => (composite, path) = (inner, rest),
            Some(Found::Undefined) => return Found::Undefined,
            None => break,
        }
    }
    Found::Constituent(composite, path)
}

fn with_path(composite: Inst, path: impl IntoIterator<Item = u32>) -> Operands {
    std::iter::once(composite.into()).chain(path.into_iter().map(Operand::Word)).collect()
}

/// Whether an extract goes if its few users repeat its indices.
pub(super) fn is_only_taken_apart(module: &Module, extract: Inst) -> bool {
    let mut users = module.users(extract);
    users.by_ref().take(4).all(|user| module.op(user) == Op::CompositeExtract)
        && users.next().is_none()
        && !module.is_decorated(extract)
}

/// What a chain of inserts that ends in `last` puts into the constituent at `prefix`, which is a `ty`, and the composite
/// that the chain starts from.
fn inserted_constituents(
    module: &Module,
    last: Inst,
    prefix: &[Operand],
    ty: Type,
) -> Option<(SmallVec<[Option<Inst>; 8]>, Inst)> {
    let count = module.constituent_count(ty).filter(|&count| count <= MAX_STEPS)?;
    let mut constituents = SmallVec::<[Option<Inst>; 8]>::from_elem(None, count as usize);
    let mut base = last;
    let mut steps = 0..MAX_STEPS + count;
    while let Some(Insert { object, composite, indices, .. }) = module.view(base)
        && let Some(&[Operand::Word(index)]) = indices.0.strip_prefix(prefix)
        && steps.next().is_some()
        && (base == last || module.only_user(base).is_some())
    {
        constituents.get_mut(index as usize)?.get_or_insert(object);
        base = composite;
    }
    Some((constituents, base))
}

impl Simplifier<'_> {
    pub(super) fn extract(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let Extract { composite: operand, indices, .. } = self.editor.view(inst)?;
        let Found::Constituent(mut composite, mut path) =
            trace_constituent(self.editor, operand, indices.iter().collect())
        else {
            return self.editor.is_first_class(ty).then(|| Change::Equals(self.editor.undef(ty)));
        };
        if self.editor.op(composite) == Op::Phi
            && !path.is_empty()
            && let Some(phi) = self.phi_of_constituents(composite, &path, ty)
        {
            self.editor.inherit_precision(inst, phi);
            return Some(Change::Equals(phi));
        }
        let editor = &mut *self.editor;
        match editor.op(composite) {
            _ if path.is_empty() => {
                return (editor.type_of(composite) == Some(ty)).then_some(Change::Equals(composite));
            }
            Op::ConstantNull if editor.is_first_class(ty) => return Some(Change::Equals(self.zero(ty))),
            Op::CompositeExtract
                if editor.operands(composite).len() + path.len() <= MAX_INDICES
                    && is_only_taken_apart(editor, composite) =>
            {
                let Extract { composite: outer, indices, .. } = self.editor.view(composite)?;
                (composite, path) = (outer, indices.iter().chain(path).collect());
            }
            // The two sides of a logical copy may share the types of their parts.
            Op::CopyLogical
                if let Some(source) = editor.id_at(composite, 0)
                    && editor.type_at_path(editor.type_of(source)?, path.iter().copied()) == Some(ty) =>
            {
                composite = source
            }
            _ if composite == operand => return None,
            _ => {}
        }
        self.rewrite(inst, Op::CompositeExtract, &with_path(composite, path))
    }

    fn zero(&mut self, ty: Type) -> Inst {
        match self.editor.op(ty) {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => self.editor.constant(ty, 0),
            _ => self.editor.intern(Op::ConstantNull, Some(ty), &[]),
        }
    }

    pub(super) fn dynamic_lane(&mut self, inst: Inst) -> Option<Change> {
        let lanes = self.editor.lanes(self.editor.type_of(self.editor.id_at(inst, 0)?)?);
        let lane =
            self.editor.constant_u32(self.editor.ids(inst).next_back()?).filter(|&lane| lane < lanes && lanes > 1)?;
        match *self.editor.operands(inst) {
            [vector, _] => self.rewrite(inst, Op::CompositeExtract, operands![vector, lane]),
            [vector, object, _] => self.rewrite(inst, Op::CompositeInsert, operands![object, vector, lane]),
            _ => None,
        }
    }

    pub(super) fn composite(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        // The last of a chain of inserts decides for all.
        let is_overwritten = self
            .editor
            .only_user(inst)
            .and_then(|user| self.editor.view(user))
            .is_some_and(|it: Insert| it.composite == inst);
        match (self.editor.op(inst), self.editor.op(ty)) {
            (Op::VectorShuffle | Op::CompositeInsert, Op::TypeVector)
                if self.editor.ids(inst).any(|it| self.editor.op(it) == Op::ConstantNull)
                    && let Some(constant) = self.editor.fold(inst) =>
            {
                Some(Change::Equals(constant))
            }
            (Op::CompositeInsert, _) if let Some(change) = self.filled_constituent(inst, ty) => Some(change),
            (Op::CompositeInsert, _) if is_overwritten => self.needless_insert(inst),
            (_, Op::TypeVector) if self.editor.ids(inst).all(|it| self.editor.lane_count(it).is_some()) => {
                self.regroup_lanes(inst, ty)
            }
            (_, Op::TypeVector) => None,
            (Op::CompositeInsert, _) => self.needless_insert(inst).or_else(|| self.inserts_to_construct(inst, ty)),
            (Op::CompositeConstruct, _) => self
                .constant_construct(inst, ty)
                .or_else(|| self.reassembled(inst, ty))
                .or_else(|| self.changed_copy(inst, ty)),
            _ => None,
        }
    }

    fn needless_insert(&self, inst: Inst) -> Option<Change> {
        let Insert { object, composite, indices, .. } = self.editor.view(inst)?;
        let puts_back =
            self.editor.view(object).is_some_and(|it: Extract| (it.composite, it.indices) == (composite, indices));
        let stays_undefined = self.editor.op(object) == Op::Undef && self.editor.op(composite) == Op::Undef;
        (puts_back || stays_undefined).then_some(Change::Equals(composite))
    }

    /// Inserts that fill a constituent become one insert of a construct.
    fn filled_constituent(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let Insert { indices, .. } = self.editor.view(inst)?;
        let (_, prefix) = indices.0.split_last().filter(|_| indices.len() > 1)?;
        let inner_type = self.editor.type_at_path(ty, indices.iter().take(prefix.len()))?;
        let (constituents, base) = inserted_constituents(self.editor, inst, prefix, inner_type)?;
        let constituents: Operands = constituents.into_iter().map(|it| it.map(Operand::Id)).collect::<Option<_>>()?;
        if constituents.len() < 2 || !self.editor.is_first_class(inner_type) {
            return None;
        }
        let prefix = Operands::from_slice(prefix);
        let inner = self.editor.value(Position::Before(inst), Op::CompositeConstruct, inner_type, &constituents);
        self.editor.inherit_precision(inst, inner);
        let operands: Operands = [inner.into(), base.into()].into_iter().chain(prefix).collect();
        self.rewrite(inst, Op::CompositeInsert, &operands)
    }

    fn inserts_to_construct(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let (constituents, base) = inserted_constituents(self.editor, inst, &[], ty)?;
        let count = constituents.len();
        let is_base_cheap = count <= 4 || self.editor.only_user(base).is_some() || self.editor.op(base) == Op::Undef;
        let mut operands = Operands::new();
        for (index, constituent) in (0..).zip(constituents) {
            let constituent_type = self.editor.constituent_type(ty, index)?;
            operands.push(match (constituent, step(self.editor, base, &[index])) {
                (Some(constituent), _) => constituent.into(),
                (None, Some(Found::Constituent(constituent, path))) if path.is_empty() && is_base_cheap => {
                    constituent.into()
                }
                (None, Some(Found::Undefined)) if count <= 8 && self.editor.is_first_class(constituent_type) => {
                    self.editor.undef(constituent_type).into()
                }
                _ => return None,
            });
        }
        self.rewrite(inst, Op::CompositeConstruct, &operands)
    }

    fn constant_construct(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let editor = &mut *self.editor;
        let is_constant =
            editor.ids(inst).all(|constituent| editor.is_constant(constituent)) && editor.is_first_class(ty);
        let constituents = is_constant.then(|| Operands::from_slice(editor.operands(inst)))?;
        Some(Change::Equals(editor.intern(Op::ConstantComposite, Some(ty), &constituents)))
    }

    /// A composite that repeats another but for one constituent is an insert.
    fn changed_copy(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let module: &Module = self.editor;
        let source_of = |(index, constituent): (u32, Inst)| {
            let Extract { composite, indices, .. } = module.view(constituent)?;
            (indices.0 == [index.into()] && module.type_of(composite) == Some(ty)).then_some(composite)
        };
        let constituents = (0..).zip(module.ids(inst));
        let source = constituents.clone().take(2).find_map(source_of).filter(|_| module.operands(inst).len() > 2)?;
        let is_changed = |&constituent: &(u32, Inst)| source_of(constituent) != Some(source);
        let changed: SmallVec<[(u32, Inst); 2]> = constituents.filter(is_changed).take(2).collect();
        let [(index, object)] = changed[..] else { return None };
        let frees_an_extract = module.ids(inst).any(|it| it != object && module.only_user(it).is_some());
        // SPIRV-Cross cannot name a block as a value.
        if !frees_an_extract || module.has_decoration(ty, Decoration::Block) || module.is_decorated(inst) {
            return None;
        }
        self.rewrite(inst, Op::CompositeInsert, operands![object, source, index])
    }

    /// A composite made of all the constituents of another, in order.
    fn reassembled(&mut self, inst: Inst, ty: Type) -> Option<Change> {
        let editor = &*self.editor;
        let Extract { composite, indices, .. } = editor.view(editor.id_at(inst, 0)?)?;
        let (_, prefix) = indices.0.split_last()?;
        let is_constituent = |(index, constituent): (u32, Inst)| {
            editor.view(constituent).is_some_and(|it: Extract| {
                it.composite == composite && it.indices.0.split_last() == Some((&index.into(), prefix))
            })
        };
        // One constituent fills a cooperative matrix, which has no count.
        let has_every_part = editor.constituent_count(ty) == Some(editor.operands(inst).len() as u32);
        if !has_every_part || !(0..).zip(editor.ids(inst)).all(is_constituent) {
            return None;
        }
        let source_type = editor.type_at_path(editor.type_of(composite)?, indices.iter().take(prefix.len()))?;
        // `OpCopyLogical` would do for a type that only looks the same, but naga does not read it.
        if source_type != ty {
            return None;
        }
        if prefix.is_empty() {
            return Some(Change::Equals(composite));
        }
        let operands = with_path(composite, prefix.iter().filter_map(|index| index.word()));
        self.rewrite(inst, Op::CompositeExtract, &operands)
    }
}
