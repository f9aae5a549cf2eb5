//! A broken rule, as data until it is shown.

use std::fmt::Write;
use std::ops::Deref;

use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Block, Func, Inst, Module, Names, Type, TypeKind, escape_controls};

use super::vuid;
use crate::{Diagnostic, Severity, Target};

/// What a rule found.
pub(crate) type Result<T = ()> = std::result::Result<T, Problem>;

/// A broken rule. It is one pointer wide, so that passing a check costs nothing.
pub(crate) struct Problem(Box<Details>);

struct Details {
    rule: RuleName,
    template: &'static str,
    arguments: Vec<Argument>,
    place: Option<Inst>,
    hint: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct RuleName {
    /// Stable once released.
    code: &'static str,
    /// Its number in the Vulkan specification, or zero.
    vuid: u32,
    /// The built-in on whose page that number stands.
    page: Option<BuiltIn>,
}

impl From<&'static str> for RuleName {
    fn from(code: &'static str) -> RuleName {
        RuleName { code, vuid: 0, page: None }
    }
}

impl From<(&'static str, u32)> for RuleName {
    fn from((code, vuid): (&'static str, u32)) -> RuleName {
        RuleName { code, vuid, page: None }
    }
}

impl From<(&'static str, BuiltIn, u32)> for RuleName {
    fn from((code, page, vuid): (&'static str, BuiltIn, u32)) -> RuleName {
        RuleName { code, vuid, page: Some(page) }
    }
}

/// What fills a `{}` of a message.
pub(crate) enum Argument {
    /// Shown by its name.
    Result(Inst),
    /// Shown by its structure.
    Type(Option<Type>),
    Text(String),
}

macro_rules! arguments {
    ($value:ident: $($($type:ty)|+ => $argument:expr;)*) => {$($(
        impl From<$type> for Argument {
            fn from($value: $type) -> Argument {
                $argument
            }
        }
    )+)*};
}

arguments! { value:
    Inst => Argument::Result(value);
    Block | Func => Argument::Result(value.0);
    Type => Argument::Type(Some(value));
    Option<Type> => Argument::Type(value);
    &str | String | u32 | u64 | usize | i128 | Version | Target => Argument::Text(value.to_string());
    Stages => Argument::Text(super::alternatives(value.models()));
    Op | AddressingModel | BuiltIn | Decoration | Dim | ExecutionMode | ExecutionModel | GroupOperation | ImageFormat
        | ImageOperands | LoopControl | MemoryAccess | MemorySemantics | Scope | StorageClass | DebugOp
        => Argument::Text(value.to_string());
}

/// `problem!("code", "{} is no {}", value, ty)`, or with `("code", 4680)` for a rule that has a VUID.
macro_rules! problem {
    ($rule:expr, $template:literal $(, $argument:expr)* $(,)?) => {{
        // This makes the compiler count the arguments.
        let _ = || format!($template $(, stringify!($argument))*);
        $crate::check::Problem::new($rule.into(), $template, &mut || vec![$($crate::check::Argument::from($argument)),*])
    }};
}

/// Returns a [`problem!`].
macro_rules! fail {
    ($($problem:tt)*) => {
        return Err(problem!($($problem)*))
    };
}

/// Returns a [`problem!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($problem:tt)*) => {
        if !$condition {
            fail!($($problem)*)
        }
    };
}

impl Problem {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(rule: RuleName, template: &'static str, arguments: &mut dyn FnMut() -> Vec<Argument>) -> Problem {
        Problem(Box::new(Details { rule, template, arguments: arguments(), place: None, hint: None }))
    }

    /// Places it at an instruction, unless it has a place already.
    pub(crate) fn at(mut self, inst: impl Into<Inst>) -> Problem {
        self.0.place.get_or_insert(inst.into());
        self
    }

    pub(crate) fn hint(mut self, hint: &'static str) -> Problem {
        self.0.hint = Some(hint);
        self
    }

    /// Gives it a number in the Vulkan specification.
    pub(crate) fn vuid(mut self, number: u32) -> Problem {
        self.0.rule.vuid = number;
        self
    }

    /// Whether both say the same thing of the same place.
    pub(crate) fn repeats(&self, other: &Problem) -> bool {
        (self.0.rule.code, self.0.template, self.0.place) == (other.0.rule.code, other.0.template, other.0.place)
            && self.0.arguments.iter().zip(&other.0.arguments).all(|pair| match pair {
                (Argument::Result(a), Argument::Result(b)) => a == b,
                (Argument::Text(a), Argument::Text(b)) => a == b,
                _ => true,
            })
    }

    /// `names` may be lazy, and is read only if the message or the place needs it.
    pub(crate) fn describe<'m>(
        &self,
        module: &Module,
        names: &impl Deref<Target = Names<'m>>,
        target: Target,
        severity: Severity,
    ) -> Diagnostic {
        let Details { rule: RuleName { code, vuid, page }, template, arguments, place, hint } = &*self.0;
        let mut message = String::new();
        let mut arguments = arguments.iter();
        for text in template.split("{}") {
            message.push_str(text);
            match arguments.next() {
                Some(&Argument::Result(inst)) => _ = write!(message, "%{}", names.get(inst)),
                Some(&Argument::Type(Some(ty))) => message.push_str(&format_type(module, names, ty, 4)),
                Some(Argument::Type(None)) => message.push_str("untyped"),
                Some(Argument::Text(text)) => message.push_str(&escape_controls(text)),
                None => {}
            }
        }
        let mut diagnostic = Diagnostic::new(severity, code, message);
        diagnostic.vuid = vuid::name(*vuid, *page).filter(|_| target.is_vulkan());
        diagnostic.hint = hint.map(String::from);
        match *place {
            Some(inst) => diagnostic.at(module, names, inst),
            None => diagnostic,
        }
    }
}

/// A type like `ptr<Function, vec4<f32>>`, down to `depth` levels.
fn format_type(module: &Module, names: &Names, ty: Type, depth: u32) -> String {
    let inner = |constituent| format_type(module, names, constituent, depth - 1);
    match module.kind(ty) {
        TypeKind::Void => "void".into(),
        TypeKind::Bool => "bool".into(),
        TypeKind::Int { width, signed } => format!("{}{width}", if signed { 'i' } else { 'u' }),
        TypeKind::Float { width, encoding: None } => format!("f{width}"),
        TypeKind::Float { encoding: Some(encoding), .. } => encoding.to_string(),
        _ if depth == 0 => format!("%{}", names.get(ty)),
        TypeKind::Vector { element, count } => format!("vec{count}<{}>", inner(element)),
        TypeKind::Matrix { column, count } => {
            format!("mat{count}x{}<{}>", module.lanes(column), inner(module.scalar_type(column)))
        }
        TypeKind::Array { element, length } => match module.constant_int(length) {
            Some(length) => format!("array<{}, {length}>", inner(element)),
            None => format!("array<{}, %{}>", inner(element), names.get(length)),
        },
        TypeKind::RuntimeArray { element } => format!("array<{}>", inner(element)),
        TypeKind::Pointer { class, pointee } => format!("ptr<{class}, {}>", inner(pointee)),
        TypeKind::UntypedPointer { class } => format!("ptr<{class}>"),
        TypeKind::Struct => format!("struct %{}", names.get(ty)),
        _ => format!("%{} ({})", names.get(ty), module.op(ty)),
    }
}
