//! Random values of a given type.

use super::types::{Class, Ty, paths};
use super::{Callee, Generator, Id, Variable};

impl Generator {
    pub(super) fn expression(&mut self, ty: Ty, depth: usize) -> Id {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let value = match (self.rng.below(16), ty) {
            (0, _) => Some(self.leaf(ty)),
            (1, _) => Some(self.choice(ty, depth)),
            (2, _) => self.call(Some(ty)),
            (_, Ty::Tile { .. }) => Some(self.tile_arithmetic(depth)),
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
            5 if ty == Ty::BOOL && self.rng.one_in(2) => Some(self.feature_flag()),
            6 if ty == Ty::Array => Some(self.table()),
            _ if self.rng.one_in(3) => None,
            _ => return self.constant(ty),
        };
        value.unwrap_or_else(|| self.input(ty))
    }

    /// A value that no optimizer can know.
    pub(super) fn input(&mut self, ty: Ty) -> Id {
        if let Ty::Tile { .. } = ty {
            return self.load_tile(ty);
        }
        let Ty::Lanes { class, width, lanes: 1 } = ty else {
            let parts: Vec<_> = ty.parts().into_iter().map(|part| self.leaf(part)).collect();
            return self.value("OpCompositeConstruct", ty, &[&parts.join(" ")]);
        };
        let source = if class == Class::Float { Ty::FLOAT } else { Ty::UINT };
        let offset = self.rng.below(8);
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

    pub(super) fn pair(&mut self, ty: Ty, depth: usize) -> [Id; 2] {
        let first = self.expression(ty, depth);
        let second = match self.rng.below(8) {
            0 => first.clone(),
            1..=3 => self.constant(ty),
            // Likely an operand of the first.
            4 => {
                let recent = self.body.values.iter().rev().filter(|value| value.1 == ty).nth(1 + self.rng.below(2));
                recent.map_or(&first, |value| &value.0).clone()
            }
            _ => self.expression(ty, depth),
        };
        if self.rng.one_in(4) { [second, first] } else { [first, second] }
    }

    /// A select, or two branches and a phi.
    fn choice(&mut self, ty: Ty, depth: usize) -> Id {
        if let Ty::Lanes { lanes, .. } = ty
            && self.rng.one_in(2)
        {
            let condition = self.expression(Ty::BOOL.with_lanes(lanes), depth);
            let [a, b] = self.pair(ty, depth);
            return self.value("OpSelect", ty, &[&condition, &a, &b]);
        }
        let condition = self.expression(Ty::BOOL, depth);
        let merge = self.id();
        let arms = [self.id(), self.id()];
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
        let vector = ty.with_lanes(self.lanes());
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
        match (self.rng.below(7), ty) {
            (0 | 2, _) => {
                let mut path = Vec::new();
                let mut inner = ty;
                while path.is_empty() || !inner.parts().is_empty() && self.rng.one_in(2) {
                    let index = self.rng.below(inner.parts().len());
                    inner = inner.parts()[index];
                    path.push(index.to_string());
                }
                let part = self.expression(inner, depth);
                let composite = self.expression(ty, depth);
                if matches!(ty, Ty::Lanes { .. }) && self.rng.one_in(5) {
                    let index = self.index_below(parts.len());
                    return self.value("OpVectorInsertDynamic", ty, &[&composite, &part, &index]);
                }
                self.value("OpCompositeInsert", ty, &[&part, &composite, &path.join(" ")])
            }
            (3, _) => {
                let sources = self.pair(ty, depth);
                let mut rebuilt = Vec::new();
                for (index, &part) in parts.iter().enumerate() {
                    let alike: Vec<_> = (0..parts.len()).filter(|&other| parts[other] == part).collect();
                    let index = if self.rng.one_in(4) { self.pick(&alike) } else { index };
                    let source = &sources[usize::from(self.rng.one_in(4))];
                    rebuilt.push(self.value("OpCompositeExtract", part, &[source, &index.to_string()]));
                }
                self.value("OpCompositeConstruct", ty, &[&rebuilt.join(" ")])
            }
            // A longer part might have an id for its length, and could then be no constituent.
            (4, Ty::Lanes { lanes: lanes @ ..=5, .. }) => {
                let front = 1 + self.rng.below(lanes - 1);
                let [a, b] = [front, lanes - front].map(|lanes| self.expression(ty.with_lanes(lanes), depth));
                self.value("OpCompositeConstruct", ty, &[&a, &b])
            }
            (4 | 5, Ty::Matrix) => {
                let [a, b] = self.pair(ty, depth);
                let factor = self.leaf(Ty::FLOAT);
                match self.rng.below(3) {
                    0 => self.value("OpTranspose", ty, &[&a]),
                    1 => self.value("OpMatrixTimesScalar", ty, &[&a, &factor]),
                    _ => self.value("OpMatrixTimesMatrix", ty, &[&a, &b]),
                }
            }
            (1 | 5, Ty::Lanes { lanes, .. }) => {
                let source_lanes = self.lanes();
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
                let op = self.pick(&["OpAny", "OpAll"]);
                let vector = self.expression(ty.with_lanes(2), depth);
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
        let [a, b] = self.pair(operands, depth).map(|operand| self.of_either_signedness(operand, operands));
        self.value(&op, ty, &[&a, &b])
    }

    fn convert(&mut self, class: Class, width: u32, lanes: usize, depth: usize) -> Id {
        let ty = Ty::Lanes { class, width, lanes };
        let source = self.any_number().with_lanes(lanes);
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
                let function = self.pick(&["Fma", "FMix", "FClamp"]);
                let c = self.leaf(ty);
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
            5 if self.is_fragment && ty == Ty::FLOAT && self.rng.one_in(2) => self.sample(),
            5 if self.is_fragment && width == 32 && self.rng.one_in(3) => self.value("OpDPdx", ty, &[&a]),
            _ => {
                let op = self.pick(&[
                    "OpFAdd", "OpFAdd", "OpFAdd", "OpFSub", "OpFSub", "OpFMul", "OpFMul", "OpFMul", "OpFDiv", "OpFMod",
                ]);
                let value = self.value(op, ty, &[&a, &b]);
                if self.rng.one_in(5) {
                    let decoration =
                        if width == 32 && self.rng.one_in(4) { "RelaxedPrecision" } else { "NoContraction" };
                    self.annotations += &format!("OpDecorate {value} {decoration}\n");
                }
                value
            }
        }
    }

    fn arithmetic(&mut self, ty: Ty, class: Class, width: u32, depth: usize) -> Id {
        let [a, b] = self.pair(ty, depth);
        match self.rng.below(14) {
            0 => {
                let ops = ["OpNot", "OpSNegate", "OpSNegate", "OpBitCount", "OpBitReverse"];
                let op = self.pick(&ops[..if width == 32 { 5 } else { 3 }]);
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
            5 if self.rng.one_in(4) => {
                let function = self.pick(&["UClamp", "SClamp"]);
                let [low, high] = self.pick(&[[0, 1], [0, 7], [2, 100], [3, 3]]).map(|end| self.integer(ty, end));
                self.value("OpExtInst", ty, &["%glsl", function, &a, &low, &high])
            }
            5 => {
                let function = self.pick(&["UMin", "UMax", "SMin", "SMax"]);
                self.value("OpExtInst", ty, &["%glsl", function, &a, &b])
            }
            7 if width == 32 && self.rng.one_in(2) => {
                let function = self.pick(&["SAbs", "SSign", "FindILsb", "FindSMsb", "FindUMsb"]);
                self.value("OpExtInst", ty, &["%glsl", function, &a])
            }
            7 if width == 32 => {
                let field = self.pick(&[[0, 0], [0, 32], [4, 8], [31, 1], [32, 0], [1, 31]]);
                let [offset, count] = field.map(|bits| self.integer(Ty::UINT, bits));
                match self.pick(&["OpBitFieldInsert", "OpBitFieldSExtract", "OpBitFieldUExtract"]) {
                    op @ "OpBitFieldInsert" => self.value(op, ty, &[&a, &b, &offset, &count]),
                    op => self.value(op, ty, &[&a, &offset, &count]),
                }
            }
            8 => {
                let ops = ["OpIAdd", "OpISub", "OpIMul"];
                let constant = self.constant(ty);
                let [inner, outer] = [(); 2].map(|()| self.pick(&ops));
                let first = self.value(inner, ty, &[&a, &b]);
                let mut operands = [&*first, self.pick(&[&constant, &constant, &a, &b])];
                operands.rotate_left(self.rng.below(2));
                self.value(outer, ty, &operands)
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
                let [a, b] = [a, b].map(|operand| self.of_either_signedness(operand, ty));
                self.value(op, ty, &[&a, &b])
            }
        }
    }

    /// Now and then, a value of the other signedness instead.
    fn of_either_signedness(&mut self, value: Id, ty: Ty) -> Id {
        let Ty::Lanes { class: class @ (Class::Signed | Class::Unsigned), width, lanes } = ty else { return value };
        let other =
            Ty::Lanes { class: if class == Class::Signed { Class::Unsigned } else { Class::Signed }, width, lanes };
        match self.rng.below(16) {
            0 => self.value("OpBitcast", other, &[&value]),
            1 => self.expression(other, 1),
            _ => value,
        }
    }

    /// One of the constants, or `value & mask | ones`.
    fn bounded(&mut self, ty: Ty, value: &str, constants: &[i64], mask: i64, ones: i64) -> Id {
        if self.rng.one_in(2) {
            let constant = self.pick(constants);
            return self.integer(ty, constant);
        }
        let mask = self.integer(ty, mask);
        let ones = self.integer(ty, ones);
        let masked = self.value("OpBitwiseAnd", ty, &[value, &mask]);
        self.value("OpBitwiseOr", ty, &[&masked, &ones])
    }

    /// A function without parameters, whose call therefore needs no further block.
    pub(super) fn nullary_callee(&self) -> Option<Callee> {
        self.callees.iter().find(|callee| callee.parameters.is_empty()).cloned()
    }

    pub(super) fn call_nullary(&mut self, callee: &Callee) {
        let id = self.id();
        let returns = callee.returns.map_or("%void".into(), |ty| self.ty(ty));
        self.line(format!("{id} = OpFunctionCall {returns} {}", callee.id));
    }

    /// Calls a function that returns this type, or any function.
    pub(super) fn call(&mut self, returns: Option<Ty>) -> Option<Id> {
        let callees: Vec<_> =
            self.callees.iter().filter(|callee| returns.is_none() || callee.returns == returns).cloned().collect();
        let callee = self.rng.choose(&callees).filter(|_| self.fuel > 0)?;
        self.fuel -= 1;
        let mut arguments = vec![callee.id];
        for (ty, class) in callee.parameters {
            let fits = |variable: &&Variable| variable.ty == ty && Some(variable.class) == class;
            let variables: Vec<_> = self.body.writable.iter().filter(fits).cloned().collect();
            arguments.push(match class {
                Some(_) => self.rng.choose(&variables).unwrap_or_else(|| self.local(ty)).id,
                None => self.expression(ty, 1),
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
