//! The types and constants of random programs.

use super::dialects::Dialect;
use super::{Generator, Id};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Bool,
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ty {
    /// A scalar or vector.
    Lanes {
        class: Class,
        width: u32,
        lanes: usize,
    },
    Matrix,
    Array,
    Pair,
    /// Holds the other aggregates.
    Nest,
    /// A buffer of floats, or else of words.
    Block(bool),
    /// A block of three words.
    Table,
    Texture,
    /// A cooperative matrix of words, with this `Use`.
    Tile {
        purpose: u8,
    },
}

impl Ty {
    pub(super) const BOOL: Ty = Ty::scalar(Class::Bool, 1);
    pub(super) const BYTE: Ty = Ty::scalar(Class::Unsigned, 8);
    pub(super) const UINT: Ty = Ty::scalar(Class::Unsigned, 32);
    pub(super) const INT: Ty = Ty::scalar(Class::Signed, 32);
    pub(super) const FLOAT: Ty = Ty::scalar(Class::Float, 32);
    pub(super) const VEC2: Ty = Ty::FLOAT.with_lanes(2);
    pub(super) const ACCUMULATOR: Ty = Ty::Tile { purpose: 2 };
    pub(super) const AGGREGATES: [Ty; 4] = [Ty::Matrix, Ty::Array, Ty::Pair, Ty::Nest];

    pub(super) const fn scalar(class: Class, width: u32) -> Ty {
        Ty::Lanes { class, width, lanes: 1 }
    }

    pub(super) const fn with_lanes(self, lanes: usize) -> Ty {
        if let Ty::Lanes { class, width, .. } = self { Ty::Lanes { class, width, lanes } } else { self }
    }

    /// Empty for a scalar.
    pub(super) fn parts(self) -> Vec<Ty> {
        match self {
            Ty::Lanes { lanes: 1, .. } | Ty::Block(_) | Ty::Table | Ty::Texture | Ty::Tile { .. } => Vec::new(),
            Ty::Lanes { lanes, .. } => vec![self.with_lanes(1); lanes],
            Ty::Matrix => vec![Ty::VEC2; 2],
            Ty::Array => vec![Ty::UINT; 3],
            Ty::Pair => vec![Ty::INT, Ty::VEC2],
            Ty::Nest => vec![Ty::Array, Ty::FLOAT, Ty::Pair, Ty::BOOL],
        }
    }
}

impl Generator {
    /// Mostly of 32 bits.
    pub(super) fn any_number(&mut self) -> Ty {
        let classes = [Class::Unsigned, Class::Unsigned, Class::Signed, Class::Float, Class::Float];
        let class = self.pick(&classes[..if self.has_floats { 5 } else { 3 }]);
        let narrowest = if class == Class::Float { 16 } else { 8 };
        Ty::scalar(class, self.pick(&[32, 32, 32, 32, 32, 32, narrowest, 16, 64, 64]))
    }

    pub(super) fn any_type(&mut self) -> Ty {
        match self.rng.below(10) {
            0 => Ty::BOOL,
            1 | 2 => self.pick(&Ty::AGGREGATES),
            3 | 4 => self.any_number().with_lanes(self.lanes()),
            5..=7 if self.dialect == Dialect::CooperativeMatrices => Ty::ACCUMULATOR,
            5 | 6 if self.dialect == Dialect::Kernel => Ty::Array,
            _ => self.any_number(),
        }
    }

    /// Kernels have no signed types.
    fn as_declared(&self, ty: Ty) -> Ty {
        match ty {
            Ty::Lanes { class: Class::Signed, width, lanes } if self.dialect == Dialect::Kernel => {
                Ty::Lanes { class: Class::Unsigned, width, lanes }
            }
            _ => ty,
        }
    }

    pub(super) fn ty(&mut self, ty: Ty) -> Id {
        let ty = self.as_declared(ty);
        let parts: Vec<_> = ty.parts().into_iter().map(|part| self.ty(part)).collect();
        let (id, definition) = match ty {
            Ty::Lanes { lanes: lanes @ (5 | 6), .. } => {
                let length = self.integer(Ty::UINT, lanes as i64);
                (format!("{}x{lanes}", parts[0]), format!("OpTypeVectorIdEXT {} {length}", parts[0]))
            }
            Ty::Lanes { lanes: lanes @ 2.., .. } => {
                (format!("{}x{lanes}", parts[0]), format!("OpTypeVector {} {lanes}", parts[0]))
            }
            Ty::Lanes { class: Class::Bool, .. } => ("%bool".into(), "OpTypeBool".into()),
            Ty::Lanes { class: Class::Unsigned, width, .. } => (format!("%u{width}"), format!("OpTypeInt {width} 0")),
            Ty::Lanes { class: Class::Signed, width, .. } => (format!("%i{width}"), format!("OpTypeInt {width} 1")),
            Ty::Lanes { width, .. } => (format!("%f{width}"), format!("OpTypeFloat {width}")),
            Ty::Matrix => ("%matrix".into(), format!("OpTypeMatrix {} 2", parts[0])),
            Ty::Array => ("%array".into(), format!("OpTypeArray {} {}", parts[0], self.integer(Ty::UINT, 3))),
            Ty::Pair => ("%pair".into(), format!("OpTypeStruct {}", parts.join(" "))),
            Ty::Nest => ("%nest".into(), format!("OpTypeStruct {}", parts.join(" "))),
            Ty::Table => {
                let uint = self.ty(Ty::UINT);
                let three = self.integer(Ty::UINT, 3);
                if !self.declared.contains("%row") {
                    self.annotations += "OpDecorate %row ArrayStride 4\nOpDecorate %rows Block\n";
                    self.annotations += "OpMemberDecorate %rows 0 Offset 0\n";
                }
                self.declare("%row".into(), format!("OpTypeArray {uint} {three}"));
                ("%rows".into(), "OpTypeStruct %row".into())
            }
            Ty::Tile { purpose } => {
                let [subgroup, side, usage] = [3, 16, purpose.into()].map(|number| self.integer(Ty::UINT, number));
                (format!("%tile{purpose}"), format!("OpTypeCooperativeMatrixKHR %u32 {subgroup} {side} {side} {usage}"))
            }
            Ty::Texture => {
                let float = self.ty(Ty::FLOAT);
                self.declare("%image".into(), format!("OpTypeImage {float} 2D 0 0 0 1 Unknown"));
                ("%sampled".into(), "OpTypeSampledImage %image".into())
            }
            Ty::Block(is_float) => {
                let element = self.ty(if is_float { Ty::FLOAT } else { Ty::UINT });
                let array = format!("{element}s");
                let block = format!("{element}_block");
                if !self.declared.contains(&array) {
                    self.annotations += &format!("OpDecorate {array} ArrayStride 4\nOpDecorate {block} Block\n");
                    self.annotations += &format!("OpMemberDecorate {block} 0 Offset 0\n");
                }
                (block, format!("OpTypeStruct {}", self.declare(array, format!("OpTypeRuntimeArray {element}"))))
            }
        };
        self.declare(id, definition)
    }

    pub(super) fn pointer(&mut self, class: &str, pointee: Ty) -> Id {
        let pointee = self.ty(pointee);
        self.declare(format!("{pointee}_{class}"), format!("OpTypePointer {class} {pointee}"))
    }

    /// A scalar integer with these low bits, or a vector of them.
    pub(super) fn integer(&mut self, ty: Ty, value: i64) -> Id {
        let Ty::Lanes { class, width, lanes } = self.as_declared(ty) else {
            unreachable!("an aggregate is no integer")
        };
        let name = self.ty(ty);
        let unused = 64 - width;
        let literal = if class == Class::Signed {
            (value << unused >> unused).to_string()
        } else {
            ((value << unused) as u64 >> unused).to_string()
        };
        let definition = match lanes {
            1 => format!("OpConstant {name} {literal}"),
            _ => format!("OpConstantComposite {name} {}", vec![self.integer(ty.with_lanes(1), value); lanes].join(" ")),
        };
        self.declare(format!("{name}_{literal}"), definition)
    }

    pub(super) fn constant(&mut self, ty: Ty) -> Id {
        let name = self.ty(ty);
        let (suffix, definition) = match ty {
            _ if self.rng.one_in(16) => ("null".into(), format!("OpConstantNull {name}")),
            Ty::BOOL => self.pick(&["True", "False"].map(|value| (value.into(), format!("OpConstant{value} {name}")))),
            Ty::Lanes { class: Class::Float, lanes: 1, .. } => {
                let literal = self.pick(&["0", "0", "1", "1", "-1", "2", "0.5", "-0.0", "3", "0.1", "-2.75", "100"]);
                (literal.into(), format!("OpConstant {name} {literal}"))
            }
            Ty::Lanes { width, lanes: 1, .. } => {
                let least = -1 << (width - 1);
                let any = self.rng.bits() as i64;
                let value = self.pick(&[0, 0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 255, -1, -1, -2, -8, least, !least, any]);
                return self.integer(ty, value);
            }
            Ty::Tile { .. } => {
                let component = self.constant(Ty::UINT);
                (component.replace('%', ""), format!("OpConstantComposite {name} {component}"))
            }
            _ => {
                let mut parts: Vec<_> = ty.parts().into_iter().map(|part| self.constant(part)).collect();
                if matches!(ty, Ty::Lanes { .. }) && self.rng.one_in(2) {
                    parts = vec![parts[0].clone(); parts.len()];
                }
                (self.id().replace('%', ""), format!("OpConstantComposite {name} {}", parts.join(" ")))
            }
        };
        self.declare(format!("{name}_{suffix}"), definition)
    }

    /// A condition that is known only when the pipeline is made.
    pub(super) fn feature_flag(&mut self) -> Id {
        if !self.declared.contains("%flag") {
            self.annotations += "OpDecorate %flag SpecId 3\n";
        }
        let bool = self.ty(Ty::BOOL);
        self.declare("%flag".into(), format!("OpSpecConstantTrue {bool}"))
    }

    /// A word that is known only when the pipeline is made.
    pub(super) fn specialization(&mut self) -> Id {
        let uint = self.ty(Ty::UINT);
        let number = self.rng.below(3);
        let id = format!("%spec{number}");
        if !self.declared.contains(&id) {
            self.annotations += &format!("OpDecorate {id} SpecId {number}\n");
        }
        let id = self.declare(id, format!("OpSpecConstant {uint} {}", number / 2 + 1));
        if self.rng.one_in(2) {
            return id;
        }
        let derived = self.id();
        let op = self.pick(&["IAdd", "IMul", "BitwiseXor"]);
        let other = self.constant(Ty::UINT);
        self.declare(derived, format!("OpSpecConstantOp {uint} {op} {id} {other}"))
    }
}

/// The indices that lead from `outer` to each part of type `inner`.
pub(super) fn paths(outer: Ty, inner: Ty) -> Vec<Vec<usize>> {
    if outer == inner {
        return vec![Vec::new()];
    }
    let below = |(index, part)| paths(part, inner).into_iter().map(move |path| [vec![index], path].concat());
    outer.parts().into_iter().enumerate().flat_map(below).collect()
}
