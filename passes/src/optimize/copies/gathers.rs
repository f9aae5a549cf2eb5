//! A local array whose element `k` is put together from element `k` of some input arrays. HLSL front ends gather each
//! patch and primitive like that. A load of element `i` can put that one together by itself, and the array goes.

use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::{Path, PointerPath};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Construct;
use spv_opt_ir::{Editor, Inst, Module, Position, Type, TypeKind};

use super::source::Tracer;
use crate::util::values::{Insts, MAX_INDICES};
use crate::util::variables::LoadsAndStores;

/// The most loads of inputs that stand in for those of one array.
const MAX_LOADS: usize = 4096;
/// How many instructions make up one element, and how many lead from one of its constituents to an input.
const MAX_RECIPE: u32 = 256;
const MAX_TRACED: u32 = 64;

/// How every element is made.
#[derive(PartialEq)]
enum Recipe {
    Constant(Inst),
    /// The constituent at `path` of the same element of `array`.
    Element {
        array: Inst,
        path: Path,
    },
    Composite(Vec<Recipe>),
}

/// What takes the place of one load from the local array.
struct Replacement<'r> {
    load: Inst,
    recipe: &'r Recipe,
    element: Inst,
    /// The indices that go on from where the recipe leads.
    rest: Insts,
}

/// `accesses` are those of a variable that only ever holds `whole`. Either all its loads are replaced, or none.
pub(super) fn dissolve(editor: &mut Editor, info: &ModuleInfo, whole: Inst, accesses: &LoadsAndStores) {
    let Some(recipe) = Recipe::of_every_element(editor, info, whole) else { return };
    if accesses.loads.len() * recipe.loads() > MAX_LOADS {
        return;
    }
    let replacements: Option<Vec<_>> = accesses.loads.iter().map(|&load| recipe.for_load(editor, load)).collect();
    for Replacement { load, recipe, element, rest } in replacements.unwrap_or_default() {
        let at = Position::Before(load);
        if let Some(value) = editor.type_of(load).and_then(|ty| recipe.build(editor, at, ty, element, &rest)) {
            editor.replace(load, value);
        }
    }
}

impl Recipe {
    fn of_every_element(module: &Module, info: &ModuleInfo, array: Inst) -> Option<Recipe> {
        let TypeKind::Array { .. } = module.kind_of(array) else { return None };
        let Construct { constituents: elements, .. } = module.view(array)?;
        let of_element = |(index, element)| Recipe::of(module, info, element, index, &mut { MAX_RECIPE });
        let mut recipes = (0..).zip(elements.iter()).map(of_element);
        let first = recipes.next()??;
        recipes.all(|other| other.as_ref() == Some(&first)).then_some(first)
    }

    fn of(module: &Module, info: &ModuleInfo, value: Inst, index: u32, fuel: &mut u32) -> Option<Recipe> {
        *fuel = fuel.checked_sub(1)?;
        if module.is_constant(value) || module.op(value) == Op::Undef && module.block_of(value).is_none() {
            return Some(Recipe::Constant(value));
        }
        if let Some(element) = Recipe::element(module, info, value, index) {
            return Some(element);
        }
        let Construct { constituents, .. } = module.view(value)?;
        if module.constituent_count(module.type_of(value)?)? as usize != constituents.len() {
            return None;
        }
        let recipes = constituents.iter().map(|constituent| Recipe::of(module, info, constituent, index, fuel));
        recipes.collect::<Option<_>>().map(Recipe::Composite)
    }

    fn element(module: &Module, info: &ModuleInfo, value: Inst, index: u32) -> Option<Recipe> {
        let source = Tracer::new(module, MAX_TRACED).source_of(value).filter(|it| it.is_fixed(module, info))?;
        let array = source.variable;
        let path = source.constant_indices(module)?;
        let fits = module.storage_class_of(array) == Some(StorageClass::Input)
            && module.op(module.pointee_of(array)?) == Op::TypeArray
            && path.first() == Some(&index)
            && source.ty(module) == module.type_of(value);
        fits.then(|| Recipe::Element { array, path: path[1..].into() })
    }

    fn loads(&self) -> usize {
        match self {
            Recipe::Composite(constituents) => constituents.iter().map(Recipe::loads).sum(),
            _ => 1,
        }
    }

    fn for_load(&self, module: &Module, load: Inst) -> Option<Replacement<'_>> {
        let path = PointerPath::of(module, module.ids(load).next()?);
        if module.op(path.root) != Op::Variable || path.indices.len() > MAX_INDICES {
            return None;
        }
        let (&element, mut rest) = path.indices.split_first()?;
        let mut recipe = self;
        while let Some((&index, further)) = rest.split_first() {
            recipe = match recipe {
                Recipe::Element { .. } => break,
                Recipe::Composite(constituents) => constituents.get(module.constant_u32(index)? as usize)?,
                Recipe::Constant(_) => return None,
            };
            rest = further;
        }
        Some(Replacement { load, recipe, element, rest: Insts::from_slice(rest) })
    }

    fn build(&self, editor: &mut Editor, at: Position, ty: Type, element: Inst, rest: &[Inst]) -> Option<Inst> {
        match self {
            Recipe::Constant(constant) => Some(*constant),
            Recipe::Element { array, path } => {
                let mut indices = Insts::from_elem(element, 1);
                indices.extend(path.iter().map(|&index| editor.u32_constant(index)));
                indices.extend_from_slice(rest);
                let pointer_type = editor.pointer_type(StorageClass::Input, ty);
                let pointer = editor.at(at).typed(pointer_type).access_chain(*array, &indices);
                Some(editor.at(at).load(pointer))
            }
            Recipe::Composite(recipes) => {
                let build = |(index, recipe): (u32, &Recipe)| {
                    recipe.build(editor, at, editor.constituent_type(ty, index)?, element, &[])
                };
                let constituents: Insts = (0..).zip(recipes).map(build).collect::<Option<_>>()?;
                Some(editor.at(at).construct(ty, constituents))
            }
        }
    }
}
