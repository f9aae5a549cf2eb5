//! Runs every rule in the interpreter, at each width, on edge values, with and without float fast-math flags.

use std::fmt::Write;

use spv_opt_interp::{Options, Verdict, compare};
use spv_opt_ir::Module;
use spv_opt_ir::analysis::Operation;
use spv_opt_ir::grammar::{Op, Version};

use super::SIMPLIFY;
use super::pattern::{Pattern, Rule, Variable};
use crate::{Checking, Settings};

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Bool,
    Int,
    Float,
    Vector,
}

impl Sort {
    fn name(self) -> &'static str {
        ["bool", "int", "float", "vector"][self as usize]
    }
}

fn name_of(operation: Operation) -> String {
    match operation {
        Operation::Core(op) => op.to_string(),
        Operation::Glsl(op) => op.to_string(),
    }
}

/// The sorts of an operation's result and of its operand at `index`. A select gives what is wanted of it.
fn signature(operation: Operation, index: usize, wanted: Sort) -> (Sort, Sort) {
    let name = name_of(operation);
    let name = name.trim_start_matches("Op");
    let operand = if name.starts_with('F') { Sort::Float } else { Sort::Int };
    match operation {
        Operation::Core(Op::Select) => (wanted, if index == 0 { Sort::Bool } else { wanted }),
        Operation::Core(Op::VectorTimesScalar) => (Sort::Vector, if index == 0 { Sort::Vector } else { Sort::Float }),
        Operation::Core(Op::FNegate) if wanted == Sort::Vector => (wanted, wanted),
        Operation::Core(Op::Dot) => (Sort::Float, Sort::Vector),
        _ if name.starts_with("Logical") => (Sort::Bool, Sort::Bool),
        Operation::Core(op) if (Op::IEqual..=Op::FUnordGreaterThanEqual).contains(&op) => (Sort::Bool, operand),
        _ => (operand, operand),
    }
}

/// A compute shader that stores the value of a pattern.
struct Shader {
    width: u32,
    is_strict: bool,
    is_signed: bool,
    /// What `d` and `c` stand for.
    constants: [f64; 2],
    /// For a rule with a predicate: each variable is an input modulo the first of these, plus the second.
    range: Option<[f64; 2]>,
    variables: Vec<Variable>,
    globals: String,
    code: String,
    count: u32,
}

impl Shader {
    fn fresh(&mut self) -> String {
        self.count += 1;
        format!("%t{}", self.count)
    }

    fn slot(&mut self, variable: Variable) -> usize {
        if !self.variables.contains(&variable) {
            self.variables.push(variable);
        }
        self.variables.iter().position(|&it| it == variable).unwrap()
    }

    fn constant(&mut self, sort: Sort, value: f64) -> String {
        let definition = match sort {
            Sort::Bool if value == 0.0 => "OpConstantFalse %bool".into(),
            Sort::Bool => "OpConstantTrue %bool".into(),
            Sort::Int if self.is_signed => format!("OpConstant %int {}", value as i64),
            Sort::Int => format!("OpConstant %int {}", value as i64 as u64 & u64::MAX >> (64 - self.width)),
            Sort::Float => format!("OpConstant %float {value:?}"),
            Sort::Vector => format!("OpConstantComposite %vector {0} {0}", self.constant(Sort::Float, value)),
        };
        let id = self.fresh();
        writeln!(self.globals, "{id} = {definition}").unwrap();
        id
    }

    fn value(&mut self, pattern: &Pattern, sort: Sort) -> String {
        match *pattern {
            Pattern::Any(variable) => {
                let input = format!("%{}{}", sort.name(), self.slot(variable) % 3);
                let Some([count, least]) = self.range else { return input };
                let mask = self.constant(sort, count - 1.0);
                let least = self.constant(sort, least);
                let masked = self.fresh();
                let id = self.fresh();
                writeln!(self.code, "{masked} = OpBitwiseAnd %int {input} {mask}\n{id} = OpIAdd %int {masked} {least}")
                    .unwrap();
                id
            }
            Pattern::Constant(variable) => {
                self.constant(sort, self.constants[usize::from(variable == Variable::named("c"))])
            }
            Pattern::Literal(value) => self.constant(sort, value),
            Pattern::Apply(operation, parts) => {
                let operand = |(index, part)| self.value(part, signature(operation, index, sort).1);
                let operands = parts.iter().enumerate().map(operand).collect::<Vec<_>>().join(" ");
                let id = self.fresh();
                let ty = signature(operation, 0, sort).0.name();
                match operation {
                    Operation::Core(op) => writeln!(self.code, "{id} = {op} %{ty} {operands}"),
                    Operation::Glsl(op) => writeln!(self.code, "{id} = OpExtInst %{ty} %glsl {op} {operands}"),
                }
                .unwrap();
                id
            }
        }
    }

    fn text(mut self, pattern: &Pattern, sort: Sort) -> String {
        let result = self.value(pattern, sort);
        let Shader { width, globals, code, .. } = self;
        let (signedness, opposite) = if self.is_signed { (1, 0) } else { (0, 1) };
        let strict =
            if self.is_strict { format!("OpExecutionMode %main SignedZeroInfNanPreserve {width}") } else { "".into() };
        let offsets: String = (0..12).map(|at| format!("OpMemberDecorate %Data {at} Offset {}\n", at * 16)).collect();
        let inputs = (0..3).map(|slot| {
            let load = |sort: Sort, first: u32| {
                let ty = sort.name();
                let member = first + slot;
                format!("%{ty}{slot} = OpCompositeExtract %{ty} %all {member}\n")
            };
            let flag = format!("%bool{slot} = OpFOrdLessThan %bool %float{slot} %float{}\n", (slot + 1) % 3);
            (load(Sort::Int, 0) + &load(Sort::Float, 3) + &load(Sort::Vector, 6), flag)
        });
        let (loads, flags): (String, String) = inputs.unzip();
        let (result, ty, member, encode) = match sort {
            Sort::Bool => ("%encoded".into(), "int", 9, format!("%encoded = OpSelect %int {result} %int0 %int1")),
            _ => (result, sort.name(), 8 + sort as u32, String::new()),
        };
        format!(
            r#"OpCapability Shader
            OpCapability Int16
            OpCapability Int64
            OpCapability Float16
            OpCapability Float64
            OpCapability StorageBuffer16BitAccess
            OpCapability SignedZeroInfNanPreserve
            %glsl = OpExtInstImport "GLSL.std.450"
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %data
            OpExecutionMode %main LocalSize 1 1 1
            {strict}
            OpDecorate %Data Block
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 0
            {offsets}
            %void = OpTypeVoid
            %action = OpTypeFunction %void
            %bool = OpTypeBool
            %index = OpTypeInt 32 {opposite}
            %int = OpTypeInt {width} {signedness}
            %float = OpTypeFloat {width}
            %vector = OpTypeVector %float 2
            %Data = OpTypeStruct %int %int %int %float %float %float %vector %vector %vector %int %float %vector
            %Data_pointer = OpTypePointer StorageBuffer %Data
            %out_pointer = OpTypePointer StorageBuffer %{ty}
            %data = OpVariable %Data_pointer StorageBuffer
            %member = OpConstant %index {member}
            {globals}
            %main = OpFunction %void None %action
            %entry = OpLabel
            %all = OpLoad %Data %data
            {loads}{flags}{code}{encode}
            %out = OpAccessChain %out_pointer %data %member
            OpStore %out {result}
            OpReturn
            OpFunctionEnd"#
        )
    }
}

/// Returns whether the expression was rewritten.
fn check(rule: &Rule, sort: Sort, width: u32, is_strict: bool, constants: [f64; 2], range: Option<[f64; 2]>) -> bool {
    // Only a signed integer is ever negated.
    let is_signed = format!("{:?}", rule.result).contains(&format!("{:?}", Op::SNegate));
    let shader = Shader {
        width,
        is_strict,
        is_signed,
        constants,
        range,
        variables: Vec::new(),
        globals: String::new(),
        code: String::new(),
        count: 0,
    };
    let text = shader.text(&rule.pattern, sort);
    let before = Module::read(text.as_bytes(), Version::V1_4).unwrap();
    let settings = Settings { checking: Checking::Everything, ..Settings::default() };
    let after = crate::run(before.clone(), &[SIMPLIFY], &settings, &mut |_| {});
    let after = after.unwrap_or_else(|failure| panic!("{}: {failure:?}\n{text}", rule.name)).module;
    let verdict = compare(&before, &after, &Options::default());
    assert!(matches!(verdict, Verdict::Same(_)), "{}: {verdict:?}\n{text}\n{}", rule.name, after.disassemble());

    // Only the encoding of a truth value, the access chain, the store and the return follow the root.
    let spelled = |module: &Module, id: u32| {
        let inst = module.all_insts().find(|&inst| module.result_id(inst) == Some(id))?;
        Some((module.op(inst), module.ids(inst).map(|it| module.result_id(it)).collect::<Vec<_>>()))
    };
    let values: Vec<_> = before.all_insts().filter(|&inst| before.block_of(inst).is_some()).collect();
    let root =
        values.iter().rev().nth(3 + usize::from(sort == Sort::Bool)).and_then(|&it| before.result_id(it)).unwrap();
    spelled(&before, root) != spelled(&after, root)
}

#[test]
fn every_rule_fires_and_keeps_the_result() {
    const CONSTANTS: [[f64; 2]; 4] = [[3.0, 5.0], [-2.0, 7.0], [32767.0, -32768.0], [0.5, -3.0]];
    for rule in Rule::<u64>::ALL {
        let Pattern::Apply(operation, _) = rule.pattern else { unreachable!() };
        let has_constants = format!("{:?}", rule.pattern).contains("Constant");
        // A select is of integers unless its rule speaks of truth.
        let is_logical = format!("{:?}", rule.result).contains("Logical") || rule.name == "select_itself";
        let sort = signature(operation, 0, if is_logical { Sort::Bool } else { Sort::Int }).0;
        for width in [16, 32, 64] {
            if rule.predicate.is_some() {
                check_around_its_bounds(rule, width);
                continue;
            }
            assert!(check(rule, sort, width, false, CONSTANTS[0], None), "{} does not fire at {width} bits", rule.name);
            for constants in CONSTANTS.into_iter().take(if has_constants { 4 } else { 1 }) {
                check(rule, sort, width, true, constants, None);
            }
        }
    }
}

/// Runs a rule with a predicate on values from 4 to 7, against constants on both sides of that range.
fn check_around_its_bounds(rule: &Rule, width: u32) {
    let Pattern::Apply(operation, _) = rule.pattern else { unreachable!() };
    let sort = signature(operation, 0, Sort::Int).0;
    let fires = [3.0, 4.0, 6.0, 7.0, 8.0].map(|c| check(rule, sort, width, true, [8.0, c], Some([4.0, 4.0])));
    assert!(fires.contains(&true), "{} does not fire at {width} bits", rule.name);
}
