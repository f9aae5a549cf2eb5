//! Types in a few words, which mean the same in every module.

use crate::{Module, Type, TypeKind};

/// How many types a description names. It bounds the depth too.
const MAX_DESCRIBED: u32 = 64;

impl Module {
    /// A type by its structure and without its decorations, like `array<vec4<f32>, 3>`. A large one ends in dots.
    pub fn describe_type(&self, ty: Type) -> String {
        self.describe_within(ty, &mut { MAX_DESCRIBED })
    }

    fn describe_within(&self, ty: Type, budget: &mut u32) -> String {
        if *budget == 0 {
            return "...".into();
        }
        *budget -= 1;
        let mut describe = |part| self.describe_within(part, budget);
        let most = MAX_DESCRIBED as usize;
        match self.kind(ty) {
            TypeKind::Void => "void".into(),
            TypeKind::Bool => "bool".into(),
            TypeKind::Int { width, signed } => format!("{}{width}", if signed { 'i' } else { 'u' }),
            TypeKind::Float { width, encoding: None } => format!("f{width}"),
            TypeKind::Float { encoding: Some(encoding), .. } => encoding.to_string(),
            TypeKind::Vector { element, count } => format!("vec{count}<{}>", describe(element)),
            TypeKind::Matrix { column, count } => format!("mat{count}<{}>", describe(column)),
            TypeKind::Array { element, length } => match self.constant_bits(length).or(self.default_bits(length)) {
                Some(length) => format!("array<{}, {length}>", describe(element)),
                None => format!("array<{}, ?>", describe(element)),
            },
            TypeKind::RuntimeArray { element } => format!("array<{}>", describe(element)),
            TypeKind::Struct => format!("{{{}}}", Vec::from_iter(self.members(ty).take(most).map(describe)).join(", ")),
            TypeKind::Pointer { class, pointee } => format!("ptr<{class}, {}>", describe(pointee)),
            TypeKind::Function { returns } => {
                let parameters: Vec<String> = self.parameter_types(ty).take(most).map(&mut describe).collect();
                format!("fn({}) -> {}", parameters.join(", "), describe(returns))
            }
            _ => self.op(ty).to_string(),
        }
    }
}
