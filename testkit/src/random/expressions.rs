//! Random values of a given type.

use super::types::{Class, Ty};
use super::{Generator, Id, Variable};

impl Generator {
    pub(super) fn expression(&mut self, ty: Ty, depth: usize) -> Id {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let value = match (self.rng.below(16), ty) {
            (0, _) => Some(self.leaf(ty)),
            (1, _) => Some(self.choice(ty, depth)),
            (2, _) => self.call(Some(ty)),
            (3, _) => self.extract(ty, depth),
            (4..=7, _) if !ty.parts().is_empty() => Some(self.compose(ty, depth)),
            (_, Ty::Lanes { class: Class::Bool, lanes, .. }) => Some(self.condition(ty, lanes, depth)),
            (8 | 9, Ty::Lanes { class, width, lanes }) => Some(self.convert(class, width, lanes, depth)),
            (_, Ty::Lanes { class: Class::Float, width, .. }) => Some(self.float(ty, width, depth)),
            (_, Ty::Lanes { class, width, .. }) => Some(self.arithmetic(ty, class, width, depth)),
            _ => None,
        };
        value.unwrap_or_else(|| self.leaf(ty))
    }

    fn leaf(&mut self, ty: Ty) -> Id {
        let earlier: Vec<_> = self.body.values.iter().rev().filter(|value| value.1 == ty).take(6).cloned().collect();
        let value = match self.rng.below(8) {
            0 | 1 => self.rng.choose(&earlier).map(|value| value.0),
            2..=4 => self.place(ty).map(|pointer| self.value("OpLoad", ty, &[&pointer])),
            5 if ty == Ty::UINT && self.rng.one_in(3) => Some(self.specialization()),
            _ if self.rng.one_in(3) => None,
            _ => return self.constant(ty),
        };
        value.unwrap_or_else(|| self.input(ty))
    }

    /// A value that no optimizer can know.
    fn input(&mut self, ty: Ty) -> Id {
        let Ty::Lanes { class, width, lanes: 1 } = ty else {
            let parts: Vec<_> = ty.parts().into_iter().map(|part| self.leaf(part)).collect();
            return self.value("OpCompositeConstruct", ty, &[&parts.join(" ")]);
        };
        let (source, offset) = (if class == Class::Float { Ty::FLOAT } else { Ty::UINT }, self.rng.below(8));
        let mut index = self.integer(Ty::UINT, offset as i64);
        if self.rng.one_in(2) {
            let invocation = self.value("OpLoad", Ty::UINT, &["%index"]);
            index = self.value("OpIAdd", Ty::UINT, &[&invocation, &index]);
        }
        let pointer = self.element(false, source, &index);
        let value = self.value("OpLoad", source, &[&pointer]);
        match (class, width) {
            (Class::Bool, _) => {
                let limit = self.integer(Ty::UINT, 3);
                self.value("OpULessThan", ty, &[&value, &limit])
            }
            (Class::Unsigned | Class::Float, 32) => value,
            (Class::Signed, 32) => self.value("OpBitcast", ty, &[&value]),
            (Class::Float, _) => self.value("OpFConvert", ty, &[&value]),
            _ => self.value("OpSConvert", ty, &[&value]),
        }
    }

    /// A pointer to a variable of this type, or to such a part of one.
    pub(super) fn place(&mut self, ty: Ty) -> Option<Id> {
        let paths = |variable: &Variable| {
            paths(variable.ty, ty).into_iter().map(|path| (variable.clone(), path)).collect::<Vec<_>>()
        };
        let places: Vec<_> = self.body.writable.iter().flat_map(paths).collect();
        let (Variable { id, ty: mut outer, class }, path) = self.rng.choose(&places)?;
        if path.is_empty() {
            return Some(id);
        }
        let mut indices = Vec::new();
        for index in path {
            let is_dynamic = !matches!(outer, Ty::Pair | Ty::Nest) && self.rng.one_in(4);
            indices.push(if is_dynamic {
                self.index_below(outer.parts().len())
            } else {
                self.integer(Ty::UINT, index as i64)
            });
            outer = outer.parts()[index];
        }
        let (chain, pointer) = (self.id(), self.pointer(class, ty));
        self.line(format!("{chain} = OpAccessChain {pointer} {id} {}", indices.join(" ")));
        Some(chain)
    }

    pub(super) fn index_below(&mut self, bound: usize) -> Id {
        let known: Vec<_> = self.body.values.iter().filter(|value| value.1 == Ty::UINT).cloned().collect();
        let value = self.rng.choose(&known).map_or_else(|| self.input(Ty::UINT), |value| value.0);
        let bound = self.integer(Ty::UINT, bound as i64);
        self.value("OpUMod", Ty::UINT, &[&value, &bound])
    }

    fn pair(&mut self, ty: Ty, depth: usize) -> [Id; 2] {
        let first = self.expression(ty, depth);
        let second = match self.rng.below(8) {
            0 => first.clone(),
            1..=3 => self.constant(ty),
            _ => self.expression(ty, depth),
        };
        if self.rng.one_in(4) { [second, first] } else { [first, second] }
    }

    /// A select, or two branches and a phi.
    fn choice(&mut self, ty: Ty, depth: usize) -> Id {
        if let Ty::Lanes { lanes, .. } = ty
            && self.rng.one_in(2)
        {
            let (condition, [a, b]) = (self.expression(Ty::BOOL.with_lanes(lanes), depth), self.pair(ty, depth));
            return self.value("OpSelect", ty, &[&condition, &a, &b]);
        }
        let (condition, merge, arms) = (self.expression(Ty::BOOL, depth), self.id(), [self.id(), self.id()]);
        self.line(format!("OpSelectionMerge {merge} None\nOpBranchConditional {condition} {} {}", arms[0], arms[1]));
        let incoming = arms.map(|arm| {
            let value = self.scoped(&arm, |this| this.expression(ty, depth));
            self.line(format!("OpBranch {merge}"));
            format!("{value} {}", self.body.block)
        });
        self.label(&merge);
        self.value("OpPhi", ty, &[&incoming.join(" ")])
    }

    fn extract(&mut self, ty: Ty, depth: usize) -> Option<Id> {
        let vector = ty.with_lanes(2 + self.rng.below(3));
        let outers = [vector, Ty::Matrix, Ty::Array, Ty::Pair, Ty::Nest].into_iter().filter(|&outer| outer != ty);
        let sources: Vec<_> =
            outers.flat_map(|outer| paths(outer, ty).into_iter().map(move |path| (outer, path))).collect();
        let (outer, path) = self.rng.choose(&sources)?;
        let composite = self.expression(outer, depth);
        if matches!(outer, Ty::Lanes { .. }) && self.rng.one_in(4) {
            let index = self.index_below(outer.parts().len());
            return Some(self.value("OpVectorExtractDynamic", ty, &[&composite, &index]));
        }
        let path: Vec<_> = path.iter().map(usize::to_string).collect();
        Some(self.value("OpCompositeExtract", ty, &[&composite, &path.join(" ")]))
    }

    fn compose(&mut self, ty: Ty, depth: usize) -> Id {
        let parts = ty.parts();
        match (self.rng.below(3), ty) {
            (0, _) => {
                let index = self.rng.below(parts.len());
                let (part, composite) = (self.expression(parts[index], depth), self.expression(ty, depth));
                self.value("OpCompositeInsert", ty, &[&part, &composite, &index.to_string()])
            }
            (1, Ty::Lanes { lanes, .. }) => {
                let source_lanes = 2 + self.rng.below(3);
                let [a, b] = self.pair(ty.with_lanes(source_lanes), depth);
                let picks: Vec<_> = (0..lanes).map(|_| self.rng.below(2 * source_lanes).to_string()).collect();
                self.value("OpVectorShuffle", ty, &[&a, &b, &picks.join(" ")])
            }
            _ => {
                let parts: Vec<_> = parts.into_iter().map(|part| self.expression(part, depth.min(1))).collect();
                self.value("OpCompositeConstruct", ty, &[&parts.join(" ")])
            }
        }
    }

    fn condition(&mut self, ty: Ty, lanes: usize, depth: usize) -> Id {
        let number = self.any_number().with_lanes(lanes);
        let order = self.pick(&["LessThan", "GreaterThan", "LessThanEqual", "GreaterThanEqual"]);
        let (op, operands) = match (self.rng.below(8), number) {
            (0, _) => {
                let operand = self.expression(ty, depth);
                return self.value("OpLogicalNot", ty, &[&operand]);
            }
            (1, _) if lanes == 1 => {
                let (op, vector) = (self.pick(&["OpAny", "OpAll"]), self.expression(ty.with_lanes(2), depth));
                return self.value(op, ty, &[&vector]);
            }
            (1 | 2, _) => (format!("OpLogical{}", self.pick(&["And", "And", "Or", "Or", "Equal", "NotEqual"])), ty),
            (_, Ty::Lanes { class: Class::Float, .. }) => {
                let relation = self.pick(&[order, order, "Equal", "NotEqual"]);
                (format!("OpF{}{relation}", self.pick(&["Ord", "Unord"])), number)
            }
            (3 | 4, _) => (self.pick(&["OpIEqual", "OpINotEqual"]).into(), number),
            _ => (format!("Op{}{order}", self.pick(&["U", "S"])), number),
        };
        let [a, b] = self.pair(operands, depth);
        self.value(&op, ty, &[&a, &b])
    }

    fn convert(&mut self, class: Class, width: u32, lanes: usize, depth: usize) -> Id {
        let (ty, source) = (Ty::Lanes { class, width, lanes }, self.any_number().with_lanes(lanes));
        let Ty::Lanes { class: from, width: from_width, .. } = source else { unreachable!("a number is no aggregate") };
        let op = match (from, class) {
            _ if source == ty => "OpCopyObject",
            (Class::Float, Class::Float) => "OpFConvert",
            (_, Class::Float) => self.pick(&["OpConvertSToF", "OpConvertUToF"]),
            // Integers decide branches, which floats would put in doubt too often.
            (Class::Float, _) if !self.rng.one_in(4) => return self.leaf(ty),
            (Class::Float, _) => "OpConvertFToS",
            _ if from_width == width => "OpBitcast",
            (_, Class::Unsigned) => self.pick(&["OpUConvert", "OpSConvert"]),
            _ => "OpSConvert",
        };
        let operand = self.expression(source, depth);
        self.value(op, ty, &[&operand])
    }

    fn float(&mut self, ty: Ty, width: u32, depth: usize) -> Id {
        let [a, b] = self.pair(ty, depth);
        match self.rng.below(12) {
            0 => self.value("OpFNegate", ty, &[&a]),
            1 => {
                let functions =
                    ["FAbs", "Floor", "Fract", "Trunc", "Ceil", "FSign", "RoundEven", "Sqrt", "Sin", "Exp2"];
                let function = self.pick(&functions[..if width == 64 { 8 } else { 10 }]);
                self.value("OpExtInst", ty, &["%glsl", function, &a])
            }
            2 => {
                let function = self.pick(&["FMin", "FMax", "NMin", "NMax", "Step"]);
                self.value("OpExtInst", ty, &["%glsl", function, &a, &b])
            }
            3 => {
                let (function, c) = (self.pick(&["Fma", "FMix", "FClamp"]), self.leaf(ty));
                self.value("OpExtInst", ty, &["%glsl", function, &a, &b, &c])
            }
            4 if ty == Ty::VEC2 => {
                let matrix = self.expression(Ty::Matrix, depth);
                self.value("OpMatrixTimesVector", ty, &[&matrix, &a])
            }
            4 if ty.parts().is_empty() => {
                let [a, b] = self.pair(ty.with_lanes(3), depth);
                self.value("OpDot", ty, &[&a, &b])
            }
            4 => {
                let factor = self.expression(ty.with_lanes(1), depth);
                self.value("OpVectorTimesScalar", ty, &[&a, &factor])
            }
            5 if self.is_fragment && width == 32 && self.rng.one_in(3) => self.value("OpDPdx", ty, &[&a]),
            _ => {
                let op = self.pick(&[
                    "OpFAdd", "OpFAdd", "OpFAdd", "OpFSub", "OpFSub", "OpFMul", "OpFMul", "OpFMul", "OpFDiv", "OpFMod",
                ]);
                let value = self.value(op, ty, &[&a, &b]);
                if self.rng.one_in(6) {
                    self.annotations += &format!("OpDecorate {value} NoContraction\n");
                }
                value
            }
        }
    }

    fn arithmetic(&mut self, ty: Ty, class: Class, width: u32, depth: usize) -> Id {
        let [a, b] = self.pair(ty, depth);
        match self.rng.below(14) {
            0 => {
                let op = self.pick(&["OpNot", "OpSNegate", "OpBitCount"][..if width == 32 { 3 } else { 2 }]);
                self.value(op, ty, &[&a])
            }
            1 | 2 => {
                let ops = ["OpSDiv", "OpSRem", "OpSMod", "OpUDiv", "OpUMod"];
                let op = self.pick(&ops[..if class == Class::Unsigned { 5 } else { 3 }]);
                let divisor = self.bounded(ty, &b, &[1, 2, 3, 4, 8, 10, -2, -3], 7, 1);
                self.value(op, ty, &[&a, &divisor])
            }
            3 | 4 => {
                let op = self.pick(&["OpShiftLeftLogical", "OpShiftRightLogical", "OpShiftRightArithmetic"]);
                let last = i64::from(width) - 1;
                let count = self.bounded(ty, &b, &[0, 1, 2, 4, last - 1, last], last, 0);
                self.value(op, ty, &[&a, &count])
            }
            5 => {
                let function = self.pick(&["UMin", "UMax", "SMin", "SMax"]);
                self.value("OpExtInst", ty, &["%glsl", function, &a, &b])
            }
            6 if self.has_subgroups && ty == Ty::UINT => {
                let subgroup = self.integer(Ty::UINT, 3);
                match self.pick(&["Reduce", "InclusiveScan", ""]) {
                    "" => self.value("OpGroupNonUniformBroadcastFirst", ty, &[&subgroup, &a]),
                    operation => self.value("OpGroupNonUniformIAdd", ty, &[&subgroup, operation, &a]),
                }
            }
            _ => {
                let op =
                    self.pick(&["OpIAdd", "OpIAdd", "OpISub", "OpIMul", "OpBitwiseAnd", "OpBitwiseOr", "OpBitwiseXor"]);
                self.value(op, ty, &[&a, &b])
            }
        }
    }

    /// One of the constants, or `value & mask | ones`.
    fn bounded(&mut self, ty: Ty, value: &str, constants: &[i64], mask: i64, ones: i64) -> Id {
        if self.rng.one_in(2) {
            let constant = self.pick(constants);
            return self.integer(ty, constant);
        }
        let (mask, ones) = (self.integer(ty, mask), self.integer(ty, ones));
        let masked = self.value("OpBitwiseAnd", ty, &[value, &mask]);
        self.value("OpBitwiseOr", ty, &[&masked, &ones])
    }

    /// Calls a function that returns this type, or any function.
    pub(super) fn call(&mut self, returns: Option<Ty>) -> Option<Id> {
        let callees: Vec<_> =
            self.callees.iter().filter(|callee| returns.is_none() || callee.returns == returns).cloned().collect();
        let callee = self.rng.choose(&callees).filter(|_| self.fuel > 0)?;
        self.fuel -= 1;
        let mut arguments = vec![callee.id];
        for (ty, is_pointer) in callee.parameters {
            let is_free = |variable: &&Variable| {
                variable.ty == ty && variable.class == "Function" && !arguments.contains(&variable.id)
            };
            let variable = self.body.writable.iter().find(is_free).cloned();
            arguments.push(if is_pointer {
                variable.unwrap_or_else(|| self.local(ty)).id
            } else {
                self.expression(ty, 1)
            });
        }
        let Some(ty) = callee.returns else {
            let id = self.id();
            self.line(format!("{id} = OpFunctionCall %void {}", arguments.join(" ")));
            return Some(id);
        };
        Some(self.value("OpFunctionCall", ty, &[&arguments.join(" ")]))
    }
}

/// The indices that lead from `outer` to each part of type `inner`.
fn paths(outer: Ty, inner: Ty) -> Vec<Vec<usize>> {
    if outer == inner {
        return vec![Vec::new()];
    }
    let below = |(index, part)| paths(part, inner).into_iter().map(move |path| [vec![index], path].concat());
    outer.parts().into_iter().enumerate().flat_map(below).collect()
}
