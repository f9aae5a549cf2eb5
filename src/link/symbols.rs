//! Finds the definition of each symbol, and checks the types.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::{Decoration, LinkageType, Op};
use spv_opt_ir::view::Function;
use spv_opt_ir::{Func, Section, Type, decode_string};

use super::classes::{Classes, Def};
use super::{LinkOptions, error};
use crate::Diagnostic;

/// What an import may say of a variable only if the export says the same.
const PLACEMENTS: [Decoration; 4] =
    [Decoration::DescriptorSet, Decoration::Binding, Decoration::Location, Decoration::BuiltIn];

/// What is left to know of the symbols once they are bound.
#[derive(Default)]
pub(super) struct Symbols {
    /// Those that keep their `LinkageAttributes`.
    pub visible: FxHashSet<Def>,
    /// The imported functions whose calls have to cast a pointer.
    pub mismatched: FxHashSet<Def>,
}

pub(super) fn resolve(classes: &mut Classes, options: LinkOptions) -> Result<Symbols, Vec<Diagnostic>> {
    let mut symbols = Symbols::default();
    let mut errors = Vec::new();
    for (name, mut mentions) in by_name(classes) {
        // An export goes before a definition that may be repeated, and that before an import.
        mentions.sort_by_key(|&(linkage, _)| (linkage == LinkageType::Import, linkage != LinkageType::Export));
        let (linkage, chosen) = mentions[0];
        let is_built_in = classes.module(chosen).built_in(chosen.inst).is_some();
        let stays_visible = match linkage {
            LinkageType::Import if is_built_in => options.create_library || options.allow_partial_linkage,
            LinkageType::Import if options.allow_partial_linkage => true,
            LinkageType::Import => {
                let files: Vec<&str> = mentions.iter().map(|&(_, def)| classes.file(def)).collect();
                let message = format!("{name:?} is imported by {}, but no module exports it", files.join(" and "));
                let mut unresolved = place(classes, chosen, error("unresolved-import", message));
                unresolved.hint = Some("--allow-partial-linkage keeps the import".into());
                errors.push(unresolved);
                continue;
            }
            _ => options.create_library,
        };
        symbols.visible.extend(stays_visible.then_some(chosen));

        for &(other_linkage, other) in &mentions[1..] {
            let [here, there] = [other, chosen].map(|def| classes.file(def));
            if other_linkage == LinkageType::Export {
                let message = format!("{name:?} is exported by {there}, and again by {here}");
                errors.push(place(classes, other, error("duplicate-export", message)));
            } else if let Some(kind) = misplacement(classes, other, chosen) {
                let message = format!("{name:?} has another {kind} in {here} than in {there}");
                errors.push(place(classes, other, error("symbol-decoration", message)));
            } else if unify_types(classes, other, chosen) {
                classes.replace(other, chosen);
            } else if options.allow_pointer_mismatch && unify_but_for_pointees(classes, other, chosen) {
                symbols.mismatched.insert(other);
                classes.replace(other, chosen);
            } else if !is_built_in {
                errors.push(type_mismatch(classes, &name, other, chosen));
            }
        }
    }
    if errors.is_empty() { Ok(symbols) } else { Err(errors) }
}

fn by_name(classes: &Classes) -> BTreeMap<String, Vec<(LinkageType, Def)>> {
    let mut mentions = BTreeMap::<String, Vec<_>>::new();
    for (unit, input) in classes.units.iter().enumerate() {
        let module = &input.module;
        for inst in module.section(Section::Globals).chain(module.section(Section::Functions)) {
            if let Some(attributes) = module.decoration(inst, Decoration::LinkageAttributes)
                && let Some(linkage) = module.linkage(inst)
            {
                mentions.entry(decode_string(attributes.arguments)).or_default().push((linkage, Def { unit, inst }));
            }
        }
    }
    mentions
}

fn place(classes: &Classes, def: Def, finding: Diagnostic) -> Diagnostic {
    classes.units[def.unit].place(def.inst, finding)
}

fn misplacement(classes: &Classes, import: Def, export: Def) -> Option<Decoration> {
    let word = |def: Def, kind| classes.module(def).decoration_word(def.inst, kind);
    PLACEMENTS.into_iter().find(|&kind| word(import, kind).is_some() && word(import, kind) != word(export, kind))
}

/// The signature of a function, or the pointer type of a variable.
fn type_of(classes: &Classes, symbol: Def) -> Option<Def> {
    let module = classes.module(symbol);
    let signature = module.view(symbol.inst).map(|function: Function| function.signature);
    signature.or(module.type_of(symbol.inst)).map(|ty| symbol.with(ty))
}

fn unify_types(classes: &mut Classes, one: Def, other: Def) -> bool {
    type_of(classes, one).zip(type_of(classes, other)).is_some_and(|(one, other)| classes.unify(one, other))
}

pub(super) fn parameter_types(classes: &Classes, function: Def) -> Vec<Def> {
    let module = classes.module(function);
    let types = module.parameters(Func(function.inst)).filter_map(|parameter| module.type_of(parameter));
    types.map(|ty| function.with(ty)).collect()
}

fn unify_but_for_pointees(classes: &mut Classes, one: Def, other: Def) -> bool {
    let result = |def: Def| {
        let module = classes.module(def);
        module.type_of(def.inst).filter(|_| module.op(def.inst) == Op::Function).map(|ty| def.with(ty))
    };
    let Some((one_result, other_result)) = result(one).zip(result(other)) else { return false };
    let [ones, others] = [one, other].map(|function| parameter_types(classes, function));
    if ones.len() != others.len() || !classes.unify(one_result, other_result) {
        return false;
    }
    ones.into_iter().zip(others).all(|(one, other)| {
        let [class, other_class] = [one, other].map(|ty| classes.module(ty).storage_class(Type(ty.inst)));
        classes.unify(one, other) || class.is_some() && class == other_class
    })
}

fn type_mismatch(classes: &Classes, name: &str, one: Def, other: Def) -> Diagnostic {
    let [here, there] = [one, other].map(|def| {
        let ty = type_of(classes, def).map(|ty| classes.module(ty).describe_type(Type(ty.inst)));
        (ty.unwrap_or_default(), classes.file(def))
    });
    let mut mismatch =
        error("symbol-type", format!("{name:?} is {} in {}, but {} in {}", here.0, here.1, there.0, there.1));
    mismatch.hint = (here.0 == there.0).then(|| "the types differ in their decorations".into());
    place(classes, one, mismatch)
}
