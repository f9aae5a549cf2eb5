//! Random valid shaders and kernels, for property tests.
//!
//! They end, and their behaviour is defined but for the odd variable without an initial value. The constants and
//! the repeated operands are those that peephole rules look for.

mod dialects;
mod expressions;
mod flow;
mod memory;
mod statements;
mod sweeps;
mod types;

use std::collections::HashSet;

use self::dialects::{Dialect, as_kernel};
use self::types::Ty;

/// A small seeded source of numbers (SplitMix64).
#[derive(Clone, Debug)]
pub struct Rng(pub u64);

impl Rng {
    /// The next 64 bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number below `bound`, or 0 if there is none.
    pub fn below(&mut self, bound: usize) -> usize {
        self.bits().checked_rem(bound as u64).unwrap_or(0) as usize
    }

    /// True once in so many times.
    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// One of the choices, if there are any.
    pub fn choose<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).cloned()
    }
}

/// An id, with its `%`.
type Id = String;

/// How many scalars each invocation may write to each output buffer.
const OUTPUTS: usize = 64;

#[derive(Clone)]
struct Variable {
    id: Id,
    ty: Ty,
    class: &'static str,
}

#[derive(Clone)]
struct Callee {
    id: Id,
    returns: Option<Ty>,
    /// Each type, and its storage class if it is passed by pointer.
    parameters: Vec<(Ty, Option<&'static str>)>,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    variables: String,
    code: String,
    block: Id,
    returns: Option<Ty>,
    /// The values that dominate the end of the code.
    values: Vec<(Id, Ty)>,
    writable: Vec<Variable>,
    /// The counters of the loops around, which stay below 3.
    small_counters: Vec<Id>,
    /// Each edge to a merge block or continue target: the target, a word that is known there, and the source.
    edges: Vec<[Id; 3]>,
    break_target: Option<Id>,
    continue_target: Option<Id>,
    /// Whether nothing may leave early, as in a continue construct.
    is_sealed: bool,
}

struct Generator {
    rng: Rng,
    dialect: Dialect,
    minor_version: usize,
    is_fragment: bool,
    has_subgroups: bool,
    has_variable_pointers: bool,
    /// Without floats, nothing that rounding decides hides a difference.
    has_floats: bool,
    next_id: usize,
    next_output: usize,
    /// How many more statements the function may have.
    fuel: usize,
    declared: HashSet<Id>,
    annotations: String,
    globals: String,
    interface: Vec<Id>,
    privates: Vec<Variable>,
    callees: Vec<Callee>,
    functions: String,
    body: Body,
}

/// The assembly of a compute shader, a fragment shader or a kernel. The same seed gives the same text.
pub fn program(seed: u64) -> String {
    let mut rng = Rng(seed);
    let dialect = Dialect::of(seed);
    let minor_version = [0, 3, 3, 5, 6][rng.below(5)].max(if dialect == Dialect::Plain { 0 } else { 5 });
    let is_modern_shader = minor_version >= 3 && dialect != Dialect::Kernel;
    let generator = Generator {
        is_fragment: rng.one_in(4) && dialect == Dialect::Plain,
        has_subgroups: is_modern_shader && rng.one_in(4),
        has_variable_pointers: is_modern_shader && rng.one_in(if dialect == Dialect::UntypedPointers { 2 } else { 6 }),
        has_floats: rng.one_in(2),
        rng,
        dialect,
        minor_version,
        next_id: 0,
        next_output: 0,
        fuel: 0,
        declared: HashSet::new(),
        annotations: String::new(),
        globals: "%void = OpTypeVoid\n".into(),
        interface: Vec::new(),
        privates: Vec::new(),
        callees: Vec::new(),
        functions: String::new(),
        body: Body::default(),
    };
    generator.module()
}

impl Generator {
    fn module(mut self) -> String {
        let decoration =
            if self.is_fragment { "Location 0\nOpDecorate %index Flat" } else { "BuiltIn LocalInvocationIndex" };
        self.annotations += &format!("OpDecorate %index {decoration}\n");
        self.global("%index", Ty::UINT, "Input", "");
        for _ in 0..self.rng.below(if self.dialect == Dialect::Kernel { 0 } else { 3 }) {
            let id = self.id();
            let ty = self.any_type();
            let initializer = self.constant(ty);
            self.global(&id, ty, "Private", &initializer);
            self.privates.push(Variable { id, ty, class: "Private" });
        }
        for _ in 0..self.rng.below(4) {
            let returns = (!self.rng.one_in(4)).then(|| self.any_type());
            let parameters = (0..self.rng.below(4)).map(|_| self.parameter()).collect();
            let callee = Callee { id: self.id(), returns, parameters };
            self.function(&callee, 8);
            self.callees.push(callee);
        }
        self.function(&Callee { id: "%main".into(), returns: None, parameters: Vec::new() }, 20);

        let mut capabilities =
            [self.dialect.capabilities(), &["Int8", "Int16", "Int64", "Float16", "Float64"]].concat();
        capabilities
            .extend(["GroupNonUniformArithmetic", "GroupNonUniformBallot"].iter().filter(|_| self.has_subgroups));
        capabilities.extend(self.has_variable_pointers.then_some("VariablePointers"));
        capabilities.extend(self.can_demote().then_some("DemoteToHelperInvocation"));
        let capabilities: String = capabilities.iter().map(|name| format!("OpCapability {name}\n")).collect();
        let (model, mode) =
            if self.is_fragment { ("Fragment", "OriginUpperLeft") } else { ("GLCompute", "LocalSize 4 1 1") };
        let Generator { dialect, minor_version, annotations, globals, functions, .. } = self;
        let interface = self.interface.join(" ");
        let extension = dialect.extension();
        let models = dialect.models();
        let shader = format!(
            "; Version: 1.{minor_version}\n{capabilities}OpExtension \"{extension}\"\n\
             %glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel {models}\n\
             OpEntryPoint {model} %main \"main\" {interface}\nOpExecutionMode %main {mode}\n{annotations}{globals}{functions}"
        );
        if dialect == Dialect::Kernel { as_kernel(&shader) } else { shader }
    }

    fn can_demote(&self) -> bool {
        self.is_fragment && self.minor_version >= 6
    }

    fn parameter(&mut self) -> (Ty, Option<&'static str>) {
        match (self.rng.below(6), self.rng.choose(&self.privates)) {
            (0, Some(private)) => (private.ty, Some(private.class)),
            (1, _) => (Ty::UINT, Some("Function")),
            (2, _) => (self.any_type(), Some("Function")),
            _ => (self.any_type(), None),
        }
    }

    fn function(&mut self, callee: &Callee, most_statements: usize) {
        self.body = Body { returns: callee.returns, writable: self.privates.clone(), ..Body::default() };
        self.fuel = 2 + self.rng.below(most_statements);
        let returns = callee.returns.map_or("%void".into(), |ty| self.ty(ty));
        let mut types = vec![returns.clone()];
        let mut parameters = String::new();
        for &(ty, class) in &callee.parameters {
            let id = self.id();
            let name = if let Some(class) = class { self.pointer(class, ty) } else { self.ty(ty) };
            parameters += &format!("{id} = OpFunctionParameter {name}\n");
            types.push(name);
            if let Some(class) = class {
                self.annotations += &format!("OpDecorate {id} Aliased\n");
                self.body.writable.push(Variable { id, ty, class })
            } else {
                self.body.values.push((id, ty))
            }
        }
        let name = format!("%fn_{}", types.concat().replace('%', "_"));
        let signature = self.declare(name, format!("OpTypeFunction {}", types.join(" ")));
        let entry = self.id();
        self.body.block = entry.clone();
        for _ in 0..1 + self.rng.below(4) {
            let ty = self.any_type();
            let variable = self.local(ty);
            self.body.writable.push(variable);
        }
        if self.rng.one_in(3) {
            self.reach_shared_memory();
        }
        if self.dialect == Dialect::UntypedPointers {
            self.reach_untyped_memory();
        }
        while self.fuel > 0 {
            self.statement(0);
        }
        for Variable { id, ty, .. } in self.body.writable.clone() {
            if callee.id == "%main" || self.rng.one_in(3) {
                let value = self.value("OpLoad", ty, &[&id]);
                self.observe(&value, ty);
            }
        }
        self.leave_function();
        let control = if callee.id != "%main" && self.rng.one_in(5) { "DontInline" } else { "None" };
        let Body { variables, code, .. } = &self.body;
        self.functions += &format!(
            "{} = OpFunction {returns} {control} {signature}\n{parameters}{entry} = OpLabel\n{variables}{code}OpFunctionEnd\n",
            callee.id
        );
    }

    fn id(&mut self) -> Id {
        self.next_id += 1;
        format!("%v{}", self.next_id)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choose(choices).expect("there is a choice")
    }

    /// Declares a global under this id, unless that has been done.
    fn declare(&mut self, id: Id, definition: String) -> Id {
        if self.declared.insert(id.clone()) {
            self.globals += &format!("{id} = {definition}\n");
        }
        id
    }

    fn global(&mut self, id: &str, ty: Ty, class: &str, initializer: &str) {
        if !self.declared.contains(id) {
            let pointer = self.pointer(class, ty);
            self.declare(id.into(), format!("OpVariable {pointer} {class} {initializer}"));
            self.interface.extend((self.minor_version >= 4 || matches!(class, "Input" | "Output")).then(|| id.into()));
        }
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body.code.extend([text.as_ref(), "\n"]);
    }

    fn value(&mut self, op: &str, ty: Ty, operands: &[&str]) -> Id {
        let id = self.id();
        let name = self.ty(ty);
        self.line(format!("{id} = {op} {name} {}", operands.join(" ")));
        self.body.values.push((id.clone(), ty));
        id
    }

    fn label(&mut self, block: &str) {
        self.line(format!("{block} = OpLabel"));
        self.body.block = block.into();
    }
}
