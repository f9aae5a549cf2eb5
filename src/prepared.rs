//! Parse once, specialize many times.

use std::collections::{BTreeMap, BTreeSet};

use spv_opt_ir::grammar::Decoration;
use spv_opt_ir::{Func, Inst, InstMap, Module, Section, Type, TypeKind};
use spv_opt_passes::{Refusal, Settings, pipelines};

use crate::{Checking, Diagnostic, Error, Input, Optimizer};

/// A module that is optimized as far as it can be while its specialization constants are open.
///
/// It is `Send` and `Sync`, so the threads that create pipelines can share one. Specializing it optimizes only the
/// functions that depend on such a constant.
///
/// ```
/// use spv_opt::Optimizer;
///
/// let source = std::fs::read("examples/blur.spvasm")?;
/// let shader = Optimizer::new().prepare(&source)?;
/// let sharp = shader.specialize(&[(0, false.into())])?;
/// let soft = shader.specialize(&[(0, true.into()), (1, 0.25f32.into())])?;
/// assert!(sharp.len() < soft.len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prepared(Form);

#[derive(Clone, Debug)]
enum Form {
    /// The binary of a module that has nothing to specialize.
    Fixed(Vec<u32>),
    Open(Box<Template>),
}

#[derive(Clone, Debug)]
struct Template {
    module: Module,
    /// Each scalar specialization constant that has an id.
    constants: Vec<Constant>,
    settings: Settings,
    skipped: Vec<String>,
    validates: bool,
}

#[derive(Clone, Copy, Debug)]
struct Constant {
    inst: Inst,
    ty: Type,
    id: u32,
}

/// A value for a specialization constant. Make one with `into()`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SpecValue {
    /// For a boolean constant.
    Bool(bool),
    /// For an integer constant whose range holds it.
    Int(i128),
    /// For a float constant. It is rounded to the nearest value of the constant's type, with ties to even. A finite
    /// value beyond the type's range does not fit.
    Float(f64),
    /// For a float constant, or for an integer constant if it is whole: a number of a language that has one kind.
    Number(f64),
    /// The bits of any constant, as in `VkSpecializationInfo`. Those above its width are ignored; a boolean is true
    /// unless all are zero.
    Bits(u64),
}

/// Where the value of a specialization constant lies among some bytes. It has the layout of `VkSpecializationMapEntry`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct SpecEntry {
    /// The constant's `SpecId`.
    pub id: u32,
    /// Where its bytes start.
    pub offset: u32,
    /// How many there are: as many as its type has, and four for a boolean.
    pub size: usize,
}

macro_rules! spec_values {
    ($($variant:ident: $($type:ty)*;)*) => {$($(
        impl From<$type> for SpecValue {
            fn from(value: $type) -> SpecValue {
                SpecValue::$variant(value.into())
            }
        }
    )*)*};
}

spec_values! {
    Bool: bool;
    Int: i8 i16 i32 i64 u8 u16 u32 u64;
    Float: f32 f64;
}

fn refused(refusal: Refusal) -> Error {
    Error::Refused { pass: "specialize", diagnostics: vec![refusal.into()] }
}

fn from_native_bytes(bytes: &[u8]) -> u64 {
    let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
    if cfg!(target_endian = "big") { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
}

impl Constant {
    fn of(module: &Module, inst: Inst) -> Option<Constant> {
        module.default_bits(inst)?;
        Some(Constant { inst, ty: module.type_of(inst)?, id: module.decoration_word(inst, Decoration::SpecId)? })
    }
}

/// The functions that use one of these constants, or a type, constant or variable that is made of one.
fn dependent_functions(module: &Module, constants: &[Inst]) -> Vec<Func> {
    let mut functions = BTreeSet::new();
    let mut is_reached = InstMap::<bool>::new(module);
    let mut pending = constants.to_vec();
    while let Some(global) = pending.pop() {
        for user in module.users(global) {
            match module.function_of(user).or(module.as_function(user)) {
                Some(function) => _ = functions.insert(function),
                None if !std::mem::replace(&mut is_reached[user], true) => pending.push(user),
                None => {}
            }
        }
    }
    functions.into_iter().collect()
}

impl Optimizer {
    /// Runs the job and then `-O`, and keeps the result for [`Prepared::specialize`].
    pub fn prepare(&self, input: impl Input) -> Result<Prepared, Error> {
        // Reading it again leaves behind what the passes erased, which every call would copy.
        let words = self.clone().optimize().run(input)?.words();
        let module = Module::from_words_to_edit(&words)?;
        if let Some(&unknown) = module.unknown().first().filter(|_| module.is_opaque()) {
            let message =
                "the module has opcodes or operands that are unknown to this release, so it cannot be specialized";
            return Err(refused(Refusal::new("unknown-instruction", message).at(&module, unknown)));
        }
        let open: Vec<Inst> = module.section(Section::Globals).filter(|&it| module.op(it).is_spec_constant()).collect();
        if open.is_empty() {
            return Ok(Prepared(Form::Fixed(words)));
        }
        let mut settings = self.settings.clone();
        settings.checking = Checking::Off;
        settings.trusts_input = true;
        settings.focus = Some(dependent_functions(&module, &open));
        Ok(Prepared(Form::Open(Box::new(Template {
            constants: open.iter().filter_map(|&inst| Constant::of(&module, inst)).collect(),
            // Cloning sheds the room to grow. Nothing would use it, since each call edits a copy.
            module: module.clone(),
            settings,
            skipped: self.skipped.clone(),
            validates: self.settings.checking != Checking::Off,
        }))))
    }
}

impl Prepared {
    /// The binary for these values, each given with its `SpecId`, folded and without the code that they turn off.
    ///
    /// As in Vulkan, a constant that is not given keeps its default, and an id that the module lacks is ignored. Values
    /// can make a module invalid, as by an array that outgrows its place in a block, so the result is validated unless
    /// the job had [`Checking::Off`].
    pub fn specialize(&self, values: &[(u32, SpecValue)]) -> Result<Vec<u32>, Error> {
        match &self.0 {
            Form::Fixed(words) => Ok(words.clone()),
            Form::Open(template) => template.specialize(values),
        }
    }

    /// The same with values in the byte order of the host, as `VkSpecializationInfo` holds them.
    pub fn specialize_from_bytes(&self, entries: &[SpecEntry], data: &[u8]) -> Result<Vec<u32>, Error> {
        match &self.0 {
            Form::Fixed(words) => Ok(words.clone()),
            Form::Open(template) => template.specialize(&template.values_of(entries, data)?),
        }
    }
}

impl Template {
    fn specialize(&self, values: &[(u32, SpecValue)]) -> Result<Vec<u32>, Error> {
        let mut passes = pipelines::specialize(self.bits_of(values).map_err(refused)?);
        passes.retain(|pass| !pass.is_in_preset() || self.skipped.iter().all(|name| name != pass.name()));
        let outcome = spv_opt_passes::run(self.module.clone(), &passes, &self.settings, &mut |_| {});
        let module = outcome.map_err(Error::of)?.module;
        if self.validates {
            let mut diagnostics = spv_opt_validate::validate(&module, &self.settings.validation);
            diagnostics.retain(Diagnostic::is_error);
            if !diagnostics.is_empty() {
                return Err(Error::Refused { pass: "specialize", diagnostics });
            }
        }
        Ok(module.to_words())
    }

    fn values_of(&self, entries: &[SpecEntry], data: &[u8]) -> Result<Vec<(u32, SpecValue)>, Error> {
        let entries: BTreeMap<u32, &SpecEntry> = entries.iter().map(|entry| (entry.id, entry)).collect();
        let mut values = Vec::new();
        for &Constant { inst: constant, ty, id } in &self.constants {
            let Some(&&SpecEntry { offset, size, .. }) = entries.get(&id) else { continue };
            let misfit = |problem| refused(Refusal::new("specialization", problem).at(&self.module, constant));
            let wanted = match self.module.kind(ty) {
                TypeKind::Int { width, .. } | TypeKind::Float { width, .. } => width.div_ceil(8) as usize,
                _ => size_of::<u32>(),
            };
            if size != wanted {
                return Err(misfit(format!("the constant with id {id} has {wanted} bytes, but its entry has {size}")));
            }
            let bytes = data.get(offset as usize..).and_then(|rest| rest.get(..size));
            let outside = || misfit(format!("the entry with id {id} lies outside the {} bytes of data", data.len()));
            values.push((id, SpecValue::Bits(from_native_bytes(bytes.ok_or_else(outside)?))));
        }
        Ok(values)
    }

    fn bits_of(&self, values: &[(u32, SpecValue)]) -> Result<Vec<(Inst, u64)>, Refusal> {
        let module = &self.module;
        let values: BTreeMap<u32, SpecValue> = values.iter().copied().collect();
        let given = self.constants.iter().filter_map(|&constant| Some((constant, *values.get(&constant.id)?)));
        let bits = given.map(|(Constant { inst: constant, ty, id }, value)| {
            let bits = match (value, module.kind(ty)) {
                (SpecValue::Bits(bits), _) => Some(bits),
                (SpecValue::Bool(value), TypeKind::Bool) => Some(value.into()),
                (SpecValue::Int(value), TypeKind::Int { .. }) => module.parse_literal(ty, &value.to_string()),
                (SpecValue::Number(value), TypeKind::Int { .. }) => module.parse_literal(ty, &value.to_string()),
                (SpecValue::Float(value) | SpecValue::Number(value), TypeKind::Float { .. }) => {
                    module.nearest_float(ty, value)
                }
                _ => None,
            };
            let misfit = || Refusal::new("specialization", format!("{value:?} does not fit the constant with id {id}"));
            Ok((constant, bits.ok_or_else(|| misfit().at(module, constant))?))
        });
        bits.collect()
    }
}
