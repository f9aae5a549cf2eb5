//! Reads a copy from its source: each load from the copy becomes one from the same part of the source.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::pointers::{PointerPath, base_of, is_identified_object};
use spv_opt_ir::analysis::{MemoryVersion, MemoryVersions};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Operands, Position, Type};

use super::source::{Index, Piece, Place, Tracer};
use crate::util::repair::stores_dominate_loads;
use crate::util::resources::is_buffer;
use crate::util::values::{Insts, MAX_INDICES};
use crate::util::variables::{LoadsAndStores, forget_alignment};

/// How many instructions the content of a variable is traced through. An array of resources has to go at any length.
const MAX_TRACED: u32 = 1 << 14;
const MAX_TRACED_FOR_RESOURCES: u32 = 1 << 20;
/// How many pairs of a store and a load are compared, and how many loads may stand in for those of whole aggregates.
const MAX_PAIRS: usize = 1 << 16;
const MAX_ADDED_LOADS: u32 = 32;

/// What a local variable is a copy of.
pub(super) struct LocalCopy {
    pub source: Place,
    /// The loads from the source.
    loads: Vec<Inst>,
}

impl LocalCopy {
    pub(super) fn of(module: &Module, variable: Inst, accesses: &LoadsAndStores) -> Option<LocalCopy> {
        let Variable { initializer: None, .. } = module.view(variable)? else { return None };
        let piece = |&store: &Inst| -> Option<Piece> {
            let Store { pointer, object, .. } = module.view(store)?;
            let path = PointerPath::of(module, pointer);
            let fits = path.root == variable && module.pointee_of(pointer) == module.type_of(object);
            Some((path.constant_indices(module).filter(|_| fits)?, object))
        };
        let pieces = accesses.stores.iter().map(piece).collect::<Option<_>>()?;
        let fuel = if holds_only_resources(module, variable) { MAX_TRACED_FOR_RESOURCES } else { MAX_TRACED };
        let mut tracer = Tracer::new(module, fuel);
        let source = tracer.source_of_pieces(module.pointee_of(variable)?, pieces)?;
        (source.variable != variable).then_some(LocalCopy { source, loads: tracer.loads })
    }

    /// Whether each load from the variable gives what the source holds at that point.
    pub(super) fn is_current(
        &self,
        editor: &Editor,
        timeline: &Timeline,
        variable: Inst,
        accesses: &LoadsAndStores,
    ) -> bool {
        let LoadsAndStores { loads, stores, .. } = accesses;
        let info = editor.info();
        let function = timeline.function;
        let is_fixed = self.source.is_fixed(editor, &info);
        let all_stores_come_first = || {
            stores.len() * loads.len() <= MAX_PAIRS
                && stores.iter().all(|&store| stores_dominate_loads(editor, function, &[store], loads))
        };
        let varies = |index: &Index| matches!(*index, Index::Id(index) if editor.function_of(index).is_some());
        if is_fixed && !self.source.indices.iter().any(varies) {
            let is_whole = |&store: &Inst| editor.view(store).is_some_and(|it: Store| it.pointer == variable);
            // A read before the store sees an unset variable, which only a zero may stand in for. Resources have none.
            return holds_only_resources(editor, variable)
                || stores.iter().all(is_whole) && stores_dominate_loads(editor, function, stores, loads)
                || all_stores_come_first();
        }
        let is_aggregate = editor.pointee_of(variable).is_some_and(|ty| !is_leaf(editor, ty));
        let source = self.source.variable;
        is_aggregate
            && !info.is_volatile_or_coherent(editor, source)
            && all_stores_come_first()
            && (is_fixed
                || is_unwritten_payload(editor, source)
                || may_be_read_later(editor, source) && timeline.is_unchanged(editor, source, &self.loads, loads))
    }

    /// Redirects every load, or none. Returns whether it did.
    pub(super) fn redirect(&self, editor: &mut Editor, variable: Inst, loads: &[Inst]) -> bool {
        let mut spare_loads = MAX_ADDED_LOADS;
        let plan = |&load: &Inst| {
            let pointer = editor.id_at(load, 0)?;
            let in_copy = Place::of_pointer(editor, pointer).filter(|it| it.variable == variable)?;
            let place = self.in_source(editor, &in_copy)?;
            let ty = editor.pointee_of(pointer)?;
            spare_loads = (spare_loads + 1).checked_sub(count_loads(editor, &place, ty, spare_loads + 1)?)?;
            Some((load, pointer, place, ty))
        };
        let Some(plans) = loads.iter().map(plan).collect::<Option<Vec<_>>>() else { return false };
        let is_source_non_uniform = self.loads.iter().any(|&load| {
            editor.has_decoration(load, Decoration::NonUniform) || editor.ids(load).any(|it| is_non_uniform(editor, it))
        });
        for (load, pointer, place, ty) in plans {
            let is_non_uniform = is_source_non_uniform || is_non_uniform(editor, pointer);
            let reader = Reader { load, is_non_uniform };
            if is_read_at_once(editor, &place, ty) {
                let pointer = reader.pointer_to(editor, &place);
                forget_alignment(editor, load);
                editor.set_operand(load, 0, pointer);
                if is_source_non_uniform {
                    reader.mark(editor, load);
                }
            } else {
                let constituents = reader.constituents(editor, &place, ty);
                editor.rewrite(load, Op::CompositeConstruct, &constituents);
            }
        }
        true
    }

    /// The part of the source that a part of the copy holds, if it may be indexed so.
    fn in_source(&self, module: &Module, in_copy: &Place) -> Option<Place> {
        let class = module.storage_class_of(self.source.variable)?;
        let mut place = self.source.clone();
        let mut ty = place.ty(module)?;
        for &index in &in_copy.indices {
            if index.constant(module).is_none() && is_in_block(class) && !takes_any_index(module, class, ty) {
                return None;
            }
            ty = index.step(module, ty)?;
            place.indices.push(index);
        }
        (place.indices.len() <= 2 * MAX_INDICES).then_some(place)
    }
}

/// Makes the accesses that stand in for one load.
struct Reader {
    load: Inst,
    is_non_uniform: bool,
}

impl Reader {
    fn pointer_to(&self, editor: &mut Editor, place: &Place) -> Inst {
        if place.indices.is_empty() {
            return place.variable;
        }
        let indices: Insts = place.indices.iter().map(|index| index.to_id(editor)).collect();
        let pointer = editor.at(Position::Before(self.load)).access_chain(place.variable, &indices);
        self.mark(editor, pointer);
        pointer
    }

    fn constituents(&self, editor: &mut Editor, place: &Place, ty: Type) -> Operands {
        let mut constituents = Operands::new();
        for (part, ty) in parts(editor, place, ty).collect::<Vec<_>>() {
            let value = if is_read_at_once(editor, &part, ty) {
                let pointer = self.pointer_to(editor, &part);
                editor.at(Position::Before(self.load)).load(pointer)
            } else {
                let inner = self.constituents(editor, &part, ty);
                editor.value(Position::Before(self.load), Op::CompositeConstruct, ty, &inner)
            };
            self.mark(editor, value);
            editor.inherit_precision(self.load, value);
            constituents.push(value.into());
        }
        constituents
    }

    fn mark(&self, editor: &mut Editor, inst: Inst) {
        if self.is_non_uniform {
            editor.decorate(inst, Decoration::NonUniform, &[]);
        }
    }
}

/// The constituents of a place that is read as `ty`, each with the type that it is read as.
fn parts(module: &Module, place: &Place, ty: Type) -> impl Iterator<Item = (Place, Type)> {
    (0..module.constituent_count(ty).unwrap_or(0)).filter_map(move |index| {
        let mut part = place.clone();
        part.indices.push(Index::Literal(index));
        Some((part, module.constituent_type(ty, index)?))
    })
}

/// Aggregates in a buffer have other types than their local copies. Translators also want those of an interface
/// loaded by member.
fn is_read_at_once(module: &Module, place: &Place, ty: Type) -> bool {
    let class = module.storage_class_of(place.variable);
    let is_interface = class.is_some_and(|class| is_in_block(class) || class == StorageClass::Input);
    is_leaf(module, ty) || place.ty(module) == Some(ty) && !is_interface
}

/// How many loads it takes to read a place as `ty`, unless they are more than `most`.
fn count_loads(module: &Module, place: &Place, ty: Type, most: u32) -> Option<u32> {
    if is_read_at_once(module, place, ty) {
        return (most > 0).then_some(1);
    }
    module.constituent_count(ty).filter(|&count| count > 0 && place.indices.len() < 2 * MAX_INDICES)?;
    parts(module, place, ty).try_fold(0, |sum, (part, ty)| Some(sum + count_loads(module, &part, ty, most - sum)?))
}

fn is_leaf(module: &Module, ty: Type) -> bool {
    !matches!(module.op(ty), Op::TypeStruct | Op::TypeArray)
}

fn is_in_block(class: StorageClass) -> bool {
    matches!(class, StorageClass::Uniform | StorageClass::PushConstant | StorageClass::StorageBuffer)
}

/// Whether a composite in a block may have an index that differs between invocations.
fn takes_any_index(module: &Module, class: StorageClass, ty: Type) -> bool {
    match module.op(ty) {
        // Vulkan wants a uniform index into push constants, and a capability for one into an array of blocks.
        Op::TypeArray | Op::TypeRuntimeArray => {
            class != StorageClass::PushConstant && !is_buffer(module, module.without_arrays(ty))
        }
        // naga wants a constant for a column of a row-major matrix.
        op => op == Op::TypeVector,
    }
}

fn holds_only_resources(module: &Module, variable: Inst) -> bool {
    module.pointee_of(variable).is_some_and(|ty| module.is_resource(module.without_arrays(ty)))
}

fn is_non_uniform(module: &Module, pointer: Inst) -> bool {
    let chains = std::iter::successors(Some(pointer), |&pointer| base_of(module, pointer));
    chains.take(MAX_INDICES).any(|chain| module.has_decoration(chain, Decoration::NonUniform))
}

/// Only a task shader writes the payload of a mesh shader.
fn is_unwritten_payload(module: &Module, variable: Inst) -> bool {
    module.storage_class_of(variable) == Some(StorageClass::TaskPayloadWorkgroupEXT)
        && module.entry_points().all(|(_, entry)| entry.model != ExecutionModel::TaskEXT)
}

/// Whether memory versions tell of every change to a variable.
fn may_be_read_later(module: &Module, variable: Inst) -> bool {
    is_identified_object(module, variable) || module.storage_class_of(variable).is_some_and(is_in_block)
}

/// The version of memory at each load of a function, found when it is first asked for.
pub(super) struct Timeline {
    function: Func,
    found: OnceCell<(Rc<MemoryVersions>, FxHashMap<Inst, Moment>)>,
}

/// A load's number in an order that puts dominators first, and its version.
type Moment = (usize, MemoryVersion);

impl Timeline {
    pub(super) fn new(function: Func) -> Timeline {
        Timeline { function, found: OnceCell::new() }
    }

    /// Whether a variable stays as it is from the first of the `earlier` loads on, which all dominate the `later` ones.
    fn is_unchanged(&self, editor: &Editor, variable: Inst, earlier: &[Inst], later: &[Inst]) -> bool {
        let (memory, moments) = self.found.get_or_init(|| self.find(editor));
        let earlier: Option<Vec<Moment>> = earlier.iter().map(|load| moments.get(load).copied()).collect();
        let Some((_, first)) = earlier.and_then(|moments| moments.into_iter().min_by_key(|moment| moment.0)) else {
            return false;
        };
        later
            .iter()
            .all(|load| moments.get(load).is_some_and(|&(_, now)| memory.is_unchanged(editor, variable, first, now)))
    }

    fn find(&self, editor: &Editor) -> (Rc<MemoryVersions>, FxHashMap<Inst, Moment>) {
        let cfg = editor.cfg(self.function);
        let memory = editor.memory_versions(self.function);
        let mut moments = FxHashMap::default();
        for &node in cfg.reverse_postorder() {
            let mut version = memory.at_start(node);
            for inst in editor.insts(cfg.block(node)) {
                if editor.op(inst) == Op::Load {
                    moments.insert(inst, (moments.len(), version));
                }
                version = memory.after(editor, version, inst);
            }
        }
        (memory, moments)
    }
}
