//! Merges what several inputs declare alike.
//!
//! Structs are merged only where two inputs share a symbol or a resource, since reflection reads their names.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::{BuiltIn, Decoration, Op, StorageClass};
use spv_opt_ir::{Inst, Module, Section};

use super::classes::{Classes, Def};

/// Something outside the module, for which an entry point should have one variable.
#[derive(PartialEq, Eq, Hash)]
enum Resource {
    BuiltIn(BuiltIn),
    PushConstants,
    Descriptor { set: Option<u32>, binding: u32, name: Option<String> },
}

impl Resource {
    fn of(module: &Module, variable: Inst) -> Option<Resource> {
        let word = |kind| module.decoration_word(variable, kind);
        match module.storage_class_of(variable).filter(|_| module.op(variable) == Op::Variable)? {
            _ if module.linkage(variable).is_some() => None,
            StorageClass::Input => module.built_in(variable).map(Resource::BuiltIn),
            StorageClass::PushConstant => Some(Resource::PushConstants),
            _ => Some(Resource::Descriptor {
                set: word(Decoration::DescriptorSet),
                binding: word(Decoration::Binding)?,
                name: module.name(variable),
            }),
        }
    }
}

pub(super) fn merge(classes: &mut Classes) {
    let mut resources = FxHashMap::default();
    for def in section(classes, Section::Globals) {
        let Some(resource) = Resource::of(classes.module(def), def.inst) else { continue };
        let first = *resources.entry(resource).or_insert(def);
        if first.unit != def.unit {
            classes.unify(first, def);
        }
    }

    // In order, so that merging the constituents makes the wholes equal.
    let mut firsts = FxHashMap::default();
    for def in [Section::Imports, Section::Globals].map(|each| section(classes, each)).concat() {
        if !may_merge(classes.module(def), def.inst) {
            continue;
        }
        let references: Vec<Def> = classes.references(def).map(|each| classes.leader(each)).collect();
        match firsts.entry((classes.outline(def), references)) {
            Entry::Occupied(first) => classes.join(*first.get(), def),
            Entry::Vacant(place) => _ = place.insert(def),
        }
    }
}

fn section(classes: &Classes, section: Section) -> Vec<Def> {
    let units = classes.units.iter().enumerate();
    units.flat_map(|(unit, input)| input.module.section(section).map(move |inst| Def { unit, inst })).collect()
}

fn may_merge(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::TypeStruct | Op::TypeForwardPointer | Op::ConstantPipeStorage => false,
        // Without an id, it can still be specialized by its name.
        Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
            module.has_decoration(inst, Decoration::SpecId)
        }
        op => module.has_result(inst) && (op.is_type() || op.is_constant() || op == Op::ExtInstImport),
    }
}
