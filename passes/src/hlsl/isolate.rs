//! Takes resources out of the structs that SROA has to leave whole, because data beside them is indexed at run time.
//!
//! An array of structs becomes a struct of arrays: each member gets a variable, with the arrays that were around it.
//! Then the data stays in memory, and the resources can become values.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::pointers::{AccessKind, Path, accesses};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Select, Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Position, Type, TypeKind, operands};

use super::addresses::Loaded;
use super::web::is_choice;
use crate::util::masked::split_copy;
use crate::util::phis::demote_phi;
use crate::util::resources::{ResourceTypes, is_resource};
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const ISOLATE_RESOURCES: Pass =
    Pass::built_in("isolate-resources", "Gives the resources in local structs variables of their own", isolate)
        .incremental();

/// The most values that one aggregate is taken apart into, which is what an instruction has room for.
const MAX_PARTS: u32 = 65_000;
const MAX_DEPTH: u32 = 255;

fn isolate(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let types = ResourceTypes::new(editor);
    for function in cx.edited_functions(editor) {
        let values = editor.descendants(function).filter(|&inst| types.contains_type_of(editor, inst));
        let values: Vec<Inst> = values.filter(|&it| is_choice(editor, it) || is_extraction(editor, it)).collect();
        for value in values {
            if is_extraction(editor, value) {
                load_alone(editor, value);
            } else if !is_resource(editor, value) {
                demote(editor, function, value);
            }
        }
        for variable in editor.local_variables(function).collect::<Vec<_>>() {
            if let Some(ty) = editor.pointee_of(variable).filter(|&ty| can_split(editor, &types, variable, ty)) {
                Splitter { types: &types, function, variable, leaves: FxHashMap::default() }.split(editor, ty);
            }
        }
    }
    Ok(())
}

fn is_extraction(module: &Module, value: Inst) -> bool {
    module.op(value) == Op::CompositeExtract
}

/// Loads a descriptor by itself instead of with the array or struct around it.
fn load_alone(editor: &mut Editor, extraction: Inst) {
    if let Some(loaded) = Loaded::of(editor, extraction, StorageClass::UniformConstant) {
        let pointer = loaded.address(editor, Position::Before(extraction));
        editor.rewrite(extraction, Op::Load, operands![pointer]);
    }
}

/// Passes a choice between aggregates through a variable, which can be split.
fn demote(editor: &mut Editor, function: Func, choice: Inst) {
    let Some((Select { condition, if_true, if_false, .. }, ty)) = editor.view(choice).zip(editor.type_of(choice))
    else {
        return demote_phi(editor, choice);
    };
    let [zero, one, two] = [0, 1, 2].map(|number| editor.u32_constant(number));
    let pair = editor.intern_type(Op::TypeArray, operands![ty, two]);
    let variable = editor.add_local(function, pair);
    let mut builder = editor.at(Position::Before(choice));
    let options = builder.construct(pair, [if_true, if_false]);
    builder.store(variable, options);
    let index = builder.select(condition, zero, one);
    let pointer = builder.access_chain(variable, &[index]);
    editor.rewrite(choice, Op::Load, operands![pointer]);
}

/// Whether a type holds resources within a struct.
fn is_mixed(module: &Module, types: &ResourceTypes, ty: Type) -> bool {
    module.op(module.without_arrays(ty)) == Op::TypeStruct && types.contains(ty)
}

fn can_split(module: &Module, types: &ResourceTypes, variable: Inst, ty: Type) -> bool {
    let is_uninitialized = module.view(variable).is_some_and(|it: Variable| it.initializer.is_none());
    if !is_mixed(module, types, ty) || !is_uninitialized || types.extent(ty).depth > MAX_DEPTH {
        return false;
    }
    accesses(module, variable).all(|access| {
        let Some(ty) = module.pointee_of(access.pointer).filter(|&ty| is_mixed(module, types, ty)) else { return true };
        let copies =
            matches!(access.kind, AccessKind::Load | AccessKind::Store) || module.op(access.user) == Op::CopyMemory;
        module.view::<AccessChain>(access.user).is_some() || copies && types.extent(ty).parts <= MAX_PARTS
    })
}

/// A place within the variable that is being split.
#[derive(Clone)]
struct Place {
    ty: Type,
    /// The members on the way, which pick the new variable.
    members: Path,
    /// The length of each array on the way, and the index into it.
    lengths: Insts,
    indices: Insts,
    is_relaxed: bool,
}

impl Place {
    fn step(&self, module: &Module, index: Inst) -> Place {
        let mut next = self.clone();
        if let TypeKind::Array { element, length } = module.kind(self.ty) {
            next.ty = element;
            next.lengths.push(length);
            next.indices.push(index);
        } else {
            let member = module.constant_u32(index).unwrap_or(0);
            next.ty = module.constituent_type(self.ty, member).unwrap_or(self.ty);
            next.members.push(member);
            next.is_relaxed |= module.member_decoration(self.ty, member, Decoration::RelaxedPrecision).is_some();
        }
        next
    }

    fn constituents(&self, editor: &mut Editor) -> Vec<Place> {
        let count = editor.constituent_count(self.ty).unwrap_or(0);
        let indices: Vec<Inst> = (0..count).map(|index| editor.u32_constant(index)).collect();
        indices.into_iter().map(|index| self.step(editor, index)).collect()
    }
}

struct Splitter<'a> {
    types: &'a ResourceTypes,
    function: Func,
    variable: Inst,
    /// The variable for each path of members that ends in data or in resources alone.
    leaves: FxHashMap<Path, Inst>,
}

impl Splitter<'_> {
    fn split(&mut self, editor: &mut Editor, ty: Type) {
        let is_relaxed = editor.has_decoration(self.variable, Decoration::RelaxedPrecision);
        let whole = Place { ty, members: Path::new(), lengths: Insts::new(), indices: Insts::new(), is_relaxed };
        let mut pointers = vec![(self.variable, whole)];
        let mut next = 0;
        while let Some((pointer, place)) = pointers.get(next).cloned() {
            next += 1;
            let copies: Insts = editor.users(pointer).filter(|&user| editor.op(user) == Op::CopyMemory).collect();
            for copy in copies {
                split_copy(editor, copy);
            }
            for user in editor.users(pointer).collect::<Insts>() {
                pointers.extend(self.rewrite(editor, user, &place).map(|inner| (user, inner)));
            }
        }
        for (pointer, _) in pointers.into_iter().rev() {
            editor.erase(pointer);
        }
    }

    /// Returns where `user` leads, if it is a pointer that still covers several of the new variables.
    fn rewrite(&mut self, editor: &mut Editor, user: Inst, place: &Place) -> Option<Place> {
        let at = Position::Before(user);
        if let Some(AccessChain { indices, .. }) = editor.view(user) {
            let mut indices = indices.iter().collect::<Insts>().into_iter();
            let mut place = place.clone();
            while is_mixed(editor, self.types, place.ty) {
                let Some(index) = indices.next() else { return Some(place) };
                place = place.step(editor, index);
            }
            place.indices.extend(indices);
            let pointer = self.pointer(editor, at, &place);
            editor.replace(user, pointer);
        } else if let Some(Store { object, .. }) = editor.view(user) {
            self.store(editor, at, place, object);
            editor.erase(user);
        } else {
            let value = self.load(editor, at, place);
            editor.replace(user, value);
        }
        None
    }

    fn load(&mut self, editor: &mut Editor, at: Position, place: &Place) -> Inst {
        if !is_mixed(editor, self.types, place.ty) {
            let pointer = self.pointer(editor, at, place);
            return editor.at(at).load(pointer);
        }
        let constituents: Insts = place.constituents(editor).iter().map(|it| self.load(editor, at, it)).collect();
        editor.at(at).construct(place.ty, constituents)
    }

    fn store(&mut self, editor: &mut Editor, at: Position, place: &Place, value: Inst) {
        if !is_mixed(editor, self.types, place.ty) {
            let pointer = self.pointer(editor, at, place);
            editor.at(at).store(pointer, value);
            return;
        }
        for (constituent, index) in place.constituents(editor).iter().zip(0..) {
            let value = editor.at(at).extract(value, &[index]);
            self.store(editor, at, constituent, value);
        }
    }

    fn pointer(&mut self, editor: &mut Editor, at: Position, place: &Place) -> Inst {
        let leaf = *self.leaves.entry(place.members.clone()).or_insert_with(|| {
            let array_of =
                |element: Type, &length: &Inst| editor.intern_type(Op::TypeArray, operands![element, length]);
            let ty = place.lengths.iter().rev().fold(place.ty, array_of);
            let leaf = editor.add_local(self.function, ty);
            editor.copy_names(self.variable, leaf);
            let element = editor.without_arrays(ty);
            if place.is_relaxed && editor.op(element) != Op::TypeBool {
                editor.decorate(leaf, Decoration::RelaxedPrecision, &[]);
            }
            if editor.storage_class(element) == Some(StorageClass::PhysicalStorageBuffer) {
                editor.decorate(leaf, Decoration::AliasedPointer, &[]);
            }
            leaf
        });
        if place.indices.is_empty() { leaf } else { editor.at(at).access_chain(leaf, &place.indices) }
    }
}
