//! Gives specialization constants their values ahead of time.

use std::collections::BTreeSet;

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Construct, Mode};
use spv_opt_ir::{Editor, Inst, Module, Operands, Section, TypeKind, escape_controls, operands, parse_word};

use crate::pass::Flags;
use crate::{Context, Pass, Refusal};

const SPECIALIZING: Flags = Flags::SPECIALIZES.union(Flags::DRIVEN_BY_USER);

pub(crate) const FREEZE_SPEC_CONSTANTS: Pass = Pass::built_in(
    "freeze-spec-constants",
    "Makes each specialization constant a constant of its default value",
    freeze_all,
)
.with(SPECIALIZING);

impl Pass {
    /// Makes a specialization constant an ordinary constant of this value, and leaves the others open. `constant` is its
    /// `SpecId` or its name, and numbers are written as in assembly.
    pub fn specialize(constant: &str, value: &str) -> Pass {
        let key = constant.to_owned();
        let value = value.to_owned();
        let action = move |editor: &mut Editor, cx: &mut Context| {
            let constants = find(editor, &key);
            if constants.is_empty() {
                return without_constant(editor, cx, &key);
            }
            constants.iter().try_for_each(|&constant| set_default(editor, constant, &value))?;
            // A driver gives every constant of one id the same bytes.
            let id_and_bits = |it: Inst| editor.decoration_word(it, Decoration::SpecId).zip(editor.default_bits(it));
            let given: BTreeSet<_> = constants.iter().copied().filter_map(id_and_bits).collect();
            if given.iter().zip(given.iter().skip(1)).any(|(one, next)| one.0 == next.0) {
                return Err(refusal(editor, format!("`{value}` is not the same bits to each constant of `{key}`")));
            }
            for constant in constants {
                freeze(editor, constant);
            }
            follow(editor)
        };
        Pass::parameterized("specialize", action).with(SPECIALIZING | Flags::SPECIALIZES_BY_NAME)
    }

    /// Changes the default value of the specialization constants with this `SpecId`, if there are any.
    pub fn set_spec_default(id: u32, value: &str) -> Pass {
        let value = value.to_owned();
        let action = move |editor: &mut Editor, _: &mut Context| {
            find(editor, &id.to_string()).into_iter().try_for_each(|constant| set_default(editor, constant, &value))
        };
        Pass::parameterized("set-spec-default", action).with(SPECIALIZING)
    }

    /// The same with the words of the value, as they stand in `OpSpecConstant`. A boolean is true unless all are zero.
    pub fn set_spec_default_words(id: u32, words: &[u32]) -> Pass {
        let words = words.to_vec();
        let action = move |editor: &mut Editor, _: &mut Context| {
            for constant in find(editor, &id.to_string()) {
                let bits = match (editor.operands(constant).len(), &words[..]) {
                    (0, _) => words.iter().any(|&word| word != 0).into(),
                    (1, &[low]) => low.into(),
                    (2, &[low, high]) => u64::from(high) << 32 | u64::from(low),
                    _ => {
                        let constant = describe(editor, constant);
                        return Err(refusal(
                            editor,
                            format!("{} words do not fit the constant {constant}", words.len()),
                        ));
                    }
                };
                set_default_bits(editor, constant, bits);
            }
            Ok(())
        };
        Pass::parameterized("set-spec-default", action).with(SPECIALIZING)
    }

    /// Changes the default value of each constant to these bits.
    pub(crate) fn set_spec_bits(values: Vec<(Inst, u64)>) -> Pass {
        Pass::parameterized("specialize", move |editor, _| {
            values.iter().for_each(|&(constant, bits)| set_default_bits(editor, constant, bits));
            Ok(())
        })
    }
}

fn scalars(module: &Module) -> Vec<Inst> {
    module.section(Section::Globals).filter(|&inst| module.default_bits(inst).is_some()).collect()
}

/// A scalar specialization constant, with what a user may call it.
#[derive(Debug)]
pub(crate) struct SpecConstant {
    inst: Inst,
    id: Option<u32>,
    name: Option<String>,
}

impl SpecConstant {
    pub(crate) fn all(module: &Module) -> Vec<SpecConstant> {
        let id_of = |inst| module.decoration_word(inst, Decoration::SpecId);
        scalars(module)
            .into_iter()
            .map(|inst| SpecConstant { inst, id: id_of(inst), name: module.name(inst) })
            .collect()
    }

    /// Those with an id, or with the id of one that has a name.
    fn called<'c>(constants: &'c [SpecConstant], key: &str) -> impl Iterator<Item = &'c SpecConstant> {
        let is_named = move |constant: &SpecConstant| constant.name.as_deref() == Some(key);
        let ids: Vec<u32> = match parse_word(key) {
            Some(id) => vec![id],
            None => constants.iter().filter(|it| is_named(it)).filter_map(|it| it.id).collect(),
        };
        constants.iter().filter(move |it| it.id.map_or_else(|| is_named(it), |id| ids.contains(&id)))
    }
}

/// Whether a specialization constant has this id or name.
pub fn has_spec_constant(module: &Module, key: &str) -> bool {
    !find(module, key).is_empty()
}

fn find(module: &Module, key: &str) -> Vec<Inst> {
    SpecConstant::called(&SpecConstant::all(module), key).map(|constant| constant.inst).collect()
}

/// There is nothing to do where an earlier pass has removed the constant as unused, or a module of a batch never had it.
fn without_constant(module: &Module, cx: &Context, key: &str) -> Result<(), Refusal> {
    let former: Vec<&SpecConstant> = SpecConstant::called(&cx.spec_constants_of_input, key).collect();
    let problem = match former[..] {
        [] if cx.settings.skips_missing_constants => return Ok(()),
        [] => format!("no specialization constant has the id or name `{key}`"),
        _ if former.iter().any(|it| !module.op(it.inst).is_spec_constant()) => {
            format!("an earlier pass has frozen the constant `{key}`")
        }
        _ if former.iter().all(|it| module.is_erased(it.inst)) => return Ok(()),
        _ => format!("an earlier pass has removed the name `{key}`"),
    };
    Err(refusal(module, problem))
}

fn describe(module: &Module, constant: Inst) -> String {
    let ty = match module.kind_of(constant) {
        TypeKind::Int { width, signed } => format!("{}int{width}", if signed { "" } else { "u" }),
        TypeKind::Float { width, .. } => format!("float{width}"),
        _ => "bool".into(),
    };
    let id = module.decoration_word(constant, Decoration::SpecId).map(|id| id.to_string());
    [id, module.name(constant), Some(format!("({ty})"))].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn refusal(module: &Module, problem: String) -> Refusal {
    let constants: Vec<String> = scalars(module).into_iter().map(|constant| describe(module, constant)).collect();
    let list = if constants.is_empty() { "none".into() } else { constants.join(", ") };
    Refusal::new("specialization", escape_controls(&format!("{problem}; the module has {list}")))
}

fn set_default(editor: &mut Editor, constant: Inst, value: &str) -> Result<(), Refusal> {
    let Some(ty) = editor.type_of(constant) else { return Ok(()) };
    let bits = match (editor.kind(ty), value) {
        (TypeKind::Bool, "true" | "1") => Some(1),
        (TypeKind::Bool, "false" | "0") => Some(0),
        _ => editor.parse_literal(ty, value),
    };
    let misfit = || refusal(editor, format!("`{value}` does not fit the constant {}", describe(editor, constant)));
    let bits = bits.ok_or_else(misfit)?;
    set_default_bits(editor, constant, bits);
    Ok(())
}

fn set_default_bits(editor: &mut Editor, constant: Inst, bits: u64) {
    match editor.type_of(constant).filter(|&ty| editor.op(ty) != Op::TypeBool) {
        Some(ty) => editor.set_operands(constant, &editor.literal(ty, bits)),
        None => editor.rewrite(constant, if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue }, &[]),
    }
}

fn freeze(editor: &mut Editor, constant: Inst) {
    let frozen = match editor.op(constant) {
        Op::SpecConstantTrue => Op::ConstantTrue,
        Op::SpecConstantFalse => Op::ConstantFalse,
        _ => Op::Constant,
    };
    editor.undecorate(constant, Decoration::SpecId);
    editor.rewrite(constant, frozen, &Operands::from_slice(editor.operands(constant)));
}

fn freeze_all(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    for constant in scalars(editor) {
        freeze(editor, constant);
    }
    follow(editor)
}

/// Makes constants of what derives from constants alone, so that array lengths and workgroup sizes are known.
fn follow(editor: &mut Editor) -> Result<(), Refusal> {
    crate::util::spec_constants::fold_spec_constants(editor)?;
    restate_workgroup_size(editor);
    Ok(())
}

/// The built-in overrides `LocalSize`, but reflection often reads only the latter.
fn restate_workgroup_size(editor: &mut Editor) {
    let is_size = |&inst: &Inst| editor.op(inst).is_constant() && editor.built_in(inst) == Some(BuiltIn::WorkgroupSize);
    let size = editor.section(Section::Globals).find(is_size);
    let Some(Construct { constituents, .. }) = size.and_then(|size| editor.view(size)) else { return };
    let extents: Vec<Option<u32>> = constituents.iter().map(|extent| editor.constant_u32(extent)).collect();
    for inst in editor.section(Section::ExecutionModes).collect::<Vec<Inst>>() {
        if let Some(Mode { function, mode: ExecutionMode::LocalSize, arguments, .. }) = editor.view(inst) {
            let new = arguments.iter().zip(&extents).map(|(&old, known)| known.map_or(old, Into::into));
            let operands: Operands = operands![function, ExecutionMode::LocalSize].iter().copied().chain(new).collect();
            editor.set_operands(inst, &operands);
        }
    }
}
