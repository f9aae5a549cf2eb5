//! A local array whose element `k` is put together from element `k` of some input arrays. HLSL front ends gather each
//! patch and primitive like that. A load of element `i` can put that one together by itself, and the array goes.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Construct};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, Type, operands};

use crate::optimize::copies::{is_fixed_source, source_of};
use crate::optimize::privates::Accesses;
use crate::util::values::Insts;
use crate::util::values::MAX_INDICES;
use spv_opt_ir::analysis::ModuleInfo;
use spv_opt_ir::analysis::pointers::Path;
use spv_opt_ir::analysis::pointers::constant_path;
use spv_opt_ir::analysis::pointers::root_of;

/// The most loads of inputs that stand in for those of one array.
const MAX_LOADS: usize = 4096;

/// How every element is made.
#[derive(PartialEq)]
enum Recipe {
    Constant(Inst),
    /// The part at `path` of the same element of `array`.
    Element {
        array: Inst,
        path: Path,
    },
    Composite(Vec<Recipe>),
}

/// `accesses` are those of a variable that only ever holds `whole`.
pub(crate) fn dissolve(editor: &mut Editor, info: &ModuleInfo, whole: Inst, accesses: &Accesses) -> Option<()> {
    let Construct { constituents: parts, .. } = editor.view(whole).filter(|_| has_op(editor, whole, Op::TypeArray))?;
    let mut recipes = (0..).zip(parts.iter()).map(|(index, part)| Recipe::of(editor, info, part, index, &mut 256));
    let recipe = recipes.next()??;
    recipes.all(|other| other.as_ref() == Some(&recipe)).then_some(())?;
    drop(recipes);
    (accesses.loads.len() * recipe.loads() <= MAX_LOADS).then_some(())?;

    let plan = |&load: &Inst| {
        let indices = indices_of(editor, editor.id_at(load, 0)?)?;
        let (&element, rest) = indices.split_first()?;
        let (part, rest) = recipe.part(editor, rest)?;
        Some((load, part, element, Insts::from_slice(rest)))
    };
    for (load, part, element, rest) in accesses.loads.iter().map(plan).collect::<Option<Vec<_>>>()? {
        let value = part.build(editor, Position::Before(load), editor.type_of(load)?, element, &rest)?;
        editor.replace(load, value);
    }
    Some(())
}

fn has_op(module: &Module, value: Inst, op: Op) -> bool {
    module.type_of(value).is_some_and(|ty| module.op(ty) == op)
}

/// The indices that lead from a variable to a pointer.
fn indices_of(module: &Module, mut pointer: Inst) -> Option<Insts> {
    let mut reversed = Insts::new();
    while let Some(AccessChain { base, indices, .. }) = module.view(pointer) {
        reversed.extend(indices.iter().rev());
        (!indices.is_empty() && reversed.len() <= MAX_INDICES).then_some(())?;
        pointer = base;
    }
    Some(reversed.into_iter().rev().collect())
}

impl Recipe {
    fn of(module: &Module, info: &ModuleInfo, value: Inst, index: u32, fuel: &mut u32) -> Option<Recipe> {
        *fuel = fuel.checked_sub(1)?;
        if module.is_constant(value) || module.op(value) == Op::Undef && module.block_of(value).is_none() {
            return Some(Recipe::Constant(value));
        }
        Recipe::element(module, info, value, index).or_else(|| {
            let Construct { constituents: parts, .. } = module.view(value)?;
            (module.constituent_count(module.type_of(value)?)? as usize == parts.len()).then_some(())?;
            parts
                .iter()
                .map(|part| Recipe::of(module, info, part, index, fuel))
                .collect::<Option<_>>()
                .map(Recipe::Composite)
        })
    }

    fn element(module: &Module, info: &ModuleInfo, value: Inst, index: u32) -> Option<Recipe> {
        let (pointer, inner) =
            source_of(module, value, &mut 64).filter(|&(it, _)| is_fixed_source(module, info, it))?;
        let array = root_of(module, pointer);
        let is_direct = module.id_at(pointer, 0) == Some(array);
        let mut path =
            if pointer == array { Path::new() } else { constant_path(module, pointer).filter(|_| is_direct)? };
        path.extend(inner);
        let array_type = module.pointee_of(array).filter(|&ty| module.op(ty) == Op::TypeArray)?;
        let fits = module.storage_class_of(array) == Some(StorageClass::Input)
            && path.first() == Some(&index)
            && path.len() <= MAX_INDICES
            && path.iter().try_fold(array_type, |ty, &index| module.constituent_type(ty, index))
                == module.type_of(value);
        fits.then(|| Recipe::Element { array, path: path[1..].into() })
    }

    fn loads(&self) -> usize {
        match self {
            Recipe::Composite(parts) => parts.iter().map(Recipe::loads).sum(),
            _ => 1,
        }
    }

    /// The recipe of a part, and the indices that are left for its access chain.
    fn part<'i>(&self, module: &Module, indices: &'i [Inst]) -> Option<(&Recipe, &'i [Inst])> {
        match (self, indices) {
            (Recipe::Element { .. }, _) | (_, []) => Some((self, indices)),
            (Recipe::Composite(parts), [first, rest @ ..]) => {
                parts.get(module.constant_u32(*first)? as usize)?.part(module, rest)
            }
            (Recipe::Constant(_), _) => None,
        }
    }

    fn build(&self, editor: &mut Editor, at: Position, ty: Type, element: Inst, rest: &[Inst]) -> Option<Inst> {
        match self {
            Recipe::Constant(constant) => Some(*constant),
            Recipe::Element { array, path } => {
                let mut chain = Operands::from_slice(operands![*array, element]);
                chain.extend(
                    path.iter().map(|&index| editor.u32_constant(index)).chain(rest.iter().copied()).map(Operand::Id),
                );
                let pointer_type = editor.pointer_type(StorageClass::Input, ty);
                let pointer = editor.value(at, Op::AccessChain, pointer_type, &chain);
                Some(editor.value(at, Op::Load, ty, operands![pointer]))
            }
            Recipe::Composite(parts) => {
                let build = |(index, part): (u32, &Recipe)| {
                    part.build(editor, at, editor.constituent_type(ty, index)?, element, &[]).map(Operand::Id)
                };
                let parts: Operands = (0..).zip(parts).map(build).collect::<Option<_>>()?;
                Some(editor.value(at, Op::CompositeConstruct, ty, &parts))
            }
        }
    }
}
