//! Readable names for results.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::number;
use crate::grammar::*;
use crate::{Inst, InstMap, Module, Type, TypeKind};

/// Longer names are no help, and those of nested types would grow without bound.
const MAX_NAME_LENGTH: usize = 128;

/// A distinct name for each result: the one in the assembly that it was read from, its `OpName`, one made from its
/// content as `spirv-dis` does, or its number. Building them is linear in the module.
pub struct Names<'m> {
    pub(super) module: &'m Module,
    names: InstMap<Option<Box<str>>>,
}

impl<'m> Names<'m> {
    /// Names the results of a module.
    pub fn new(module: &'m Module) -> Names<'m> {
        let mut names = Names::numbers(module);
        // Unknown words may be ids, and then only numbers are true.
        if module.is_opaque() {
            return names;
        }
        let mut taken = FxHashSet::default();
        let mut suffixes = FxHashMap::<String, u32>::default();
        let written = module.assembly.iter().flat_map(|assembly| &assembly.names);
        for (&inst, name) in written.filter(|(_, name)| is_identifier(name)) {
            taken.insert(name.to_string());
            names.names[inst] = Some(name.clone());
        }
        for inst in module.all_insts().filter(|&inst| module.has_result(inst)) {
            let Some(base) = names.suggest(inst).filter(|name| name.len() <= MAX_NAME_LENGTH) else { continue };
            let mut name = base.clone();
            while !taken.insert(name.clone()) {
                let suffix = suffixes.entry(base.clone()).or_default();
                name = format!("{base}_{suffix}");
                *suffix += 1;
            }
            names.names[inst] = Some(name.into());
        }
        names
    }

    /// Names just what a message about one instruction shows. Such names need not be distinct.
    pub fn around(module: &'m Module, inst: Inst) -> Names<'m> {
        let mut names = Names::numbers(module);
        let types = std::iter::successors(module.type_of(inst).map(Inst::from), |&ty| module.ids(ty).next()).take(4);
        let mut shown: Vec<Inst> = types.collect();
        shown.reverse();
        for each in
            shown.into_iter().chain(module.ids(inst)).chain([inst]).chain(module.function_of(inst).map(Inst::from))
        {
            let written = module
                .assembly
                .as_ref()
                .and_then(|assembly| assembly.names.get(&each))
                .filter(|name| is_identifier(name));
            let suggested = || names.suggest(each).filter(|name| name.len() <= MAX_NAME_LENGTH).map(Box::from);
            if let Some(name) = written.cloned().or_else(suggested) {
                names.names[each] = Some(name);
            }
        }
        names
    }

    /// Names every result by its number.
    pub fn numbers(module: &'m Module) -> Names<'m> {
        Names { module, names: InstMap::default() }
    }

    /// The name of a result, without the `%`. It holds only letters, digits, `_`, `.` and `-`.
    pub fn get(&self, inst: impl Into<Inst>) -> Cow<'_, str> {
        let inst = inst.into();
        match (&self.names[inst], self.module.result_id(inst)) {
            (Some(name), _) => Cow::Borrowed(name),
            (None, Some(id)) => id.to_string().into(),
            (None, None) => format!("new.{}", inst.index()).into(),
        }
    }

    fn suggest(&self, inst: Inst) -> Option<String> {
        let module = self.module;
        if self.names[inst].is_some() {
            return None;
        }
        if let Some(name) = module.name(inst).filter(|name| !name.is_empty()) {
            let name: String = name.chars().map(|each| if each.is_ascii_alphanumeric() { each } else { '_' }).collect();
            return Some(if is_identifier(&name) { name } else { format!("_{name}") });
        }
        if let Some(built_in) = module.built_in(inst) {
            return Some(format!("gl_{built_in}"));
        }
        match module.op(inst) {
            Op::ConstantTrue => Some("true".into()),
            Op::ConstantFalse => Some("false".into()),
            Op::Constant => {
                let ty = module.type_of(inst)?;
                let value = number::format(super::print::raw_bits(module.operands(inst))?, module.kind(ty))?;
                Some(format!("{}_{}", self.get(ty), value.replace('-', "n").replace(['.', '+'], "_")))
            }
            _ => self.suggest_for_type(Type(inst)),
        }
    }

    fn suggest_for_type(&self, ty: Type) -> Option<String> {
        Some(match self.module.kind(ty) {
            TypeKind::Void => "void".into(),
            TypeKind::Bool => "bool".into(),
            TypeKind::Int { width, signed } => {
                let stem =
                    [(8, "char"), (16, "short"), (32, "int"), (64, "long")].into_iter().find(|row| row.0 == width);
                format!("{}{}", if signed { "" } else { "u" }, stem.map_or(format!("int{width}"), |row| row.1.into()))
            }
            TypeKind::Float { width: 16, encoding: None } => "half".into(),
            TypeKind::Float { width: 32, encoding: None } => "float".into(),
            TypeKind::Float { width: 64, encoding: None } => "double".into(),
            TypeKind::Float { width, .. } => format!("fp{width}"),
            TypeKind::Vector { element, count } => format!("v{count}{}", self.get(element)),
            TypeKind::Matrix { column, count } => format!("mat{count}{}", self.get(column)),
            TypeKind::Array { element, length } => format!("_arr_{}_{}", self.get(element), self.get(length)),
            TypeKind::RuntimeArray { element } => format!("_runtimearr_{}", self.get(element)),
            TypeKind::Struct => format!("_struct_{}", self.get(ty)),
            TypeKind::Pointer { class, pointee } => format!("_ptr_{class}_{}", self.get(pointee)),
            TypeKind::UntypedPointer { class } => format!("_ptr_{class}"),
            _ => return None,
        })
    }
}

/// Whether a name is safe to print, and cannot be taken for a number.
fn is_identifier(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        && !name.bytes().all(|byte| byte.is_ascii_digit())
}
