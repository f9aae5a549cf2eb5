//! What rules are written with: the module's [`Context`], the [`Check`] of one instruction, signatures and tables.

#[macro_use]
mod problem;
#[macro_use]
mod table;
mod signature;
mod vuid;

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::interface::{Reach, Stages};
use spv_opt_ir::analysis::layout::Layouts;
use spv_opt_ir::analysis::{Analyses, Cfg, Dominators};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{UntypedVariable, View};
use spv_opt_ir::{Block, Func, Inst, Module, Operand, Type};

pub(crate) use self::problem::{Argument, Problem, Result};
pub(crate) use self::signature::*;
pub(crate) use self::table::{Row, Table};
use crate::cache::{Holds, Needs, Shape, ValidationCache};
use crate::rules::SourceLines;
use crate::{Client, Descriptors, Limits, Options, Relax, Target};

/// A module that is being checked, with what is known of it. It derefs to the module.
pub(crate) struct Context<'a> {
    pub module: &'a Module,
    pub analyses: &'a Analyses,
    pub cache: &'a ValidationCache,
    pub target: Target,
    pub limits: Limits,
    pub is_vulkan: bool,
    pub is_opencl: bool,
    pub is_shader: bool,
    pub is_kernel: bool,
    pub addressing: AddressingModel,
    pub memory: MemoryModel,
    /// Whether pointers other than physical ones are bound by the rules of logical addressing.
    pub restricts_pointers: bool,
    pub descriptors: Descriptors,
    pub source_lines: RefCell<SourceLines>,
    /// The pairs of types that have been found to match logically.
    pub matches: RefCell<FxHashSet<(Type, Type)>>,
    /// The instructions whose validity rests on the module's declarations or on [`Relax::BEFORE_LEGALIZATION`].
    pub dependents: RefCell<Vec<Inst>>,
    /// Whether a rule has let something pass because the module awaits legalization.
    pub has_excused: Cell<bool>,
    relax: Relax,
}

impl<'a> Deref for Context<'a> {
    type Target = &'a Module;

    #[inline]
    fn deref(&self) -> &&'a Module {
        &self.module
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        module: &'a Module,
        analyses: &'a Analyses,
        cache: &'a ValidationCache,
        options: &Options,
    ) -> Context<'a> {
        let dialect = cache.dialect;
        let is_logical =
            matches!(dialect.addressing, AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64);
        Context {
            module,
            analyses,
            cache,
            target: options.target,
            limits: options.limits,
            is_vulkan: options.target.is_vulkan(),
            is_opencl: options.target.client() == Client::OpenCl,
            is_shader: dialect.is_shader,
            is_kernel: dialect.is_kernel,
            addressing: dialect.addressing,
            memory: dialect.memory,
            restricts_pointers: is_logical
                && !options.relax.intersects(Relax::LOGICAL_POINTER | Relax::BEFORE_HLSL_LEGALIZATION),
            descriptors: options.descriptors,
            source_lines: RefCell::default(),
            matches: RefCell::default(),
            dependents: RefCell::default(),
            has_excused: Cell::new(false),
            relax: options.relax,
        }
    }

    /// Whether any of these relaxations is in force.
    #[inline]
    pub(crate) fn relaxes(&self, any_of: Relax) -> bool {
        self.relax.intersects(any_of)
    }

    #[inline]
    pub(crate) fn shape(&self, ty: Type) -> &'a Shape {
        self.cache.types.shape(ty)
    }

    pub(crate) fn layouts(&self) -> Rc<Layouts> {
        self.analyses.layouts(self, self.descriptors)
    }

    /// Whether a type is or contains any of these.
    #[inline]
    pub(crate) fn holds(&self, ty: Type, any_of: Holds) -> bool {
        self.shape(ty).holds.intersects(any_of)
    }

    /// Whether a type is a struct decorated `Block` or `BufferBlock`.
    pub(crate) fn is_block(&self, ty: Type) -> bool {
        self.holds(ty, Holds::BLOCK)
            && self.decorations(ty).any(|each| matches!(each.kind, Decoration::Block | Decoration::BufferBlock))
    }

    /// The element of an array of one level; any other type is its own.
    pub(crate) fn without_array(&self, ty: Type) -> Type {
        let is_array = matches!(self.op(ty), Op::TypeArray | Op::TypeRuntimeArray);
        self.element_type(ty).filter(|_| is_array).unwrap_or(ty)
    }

    /// The element below every level of arrays; any other type is its own.
    pub(crate) fn innermost(&self, ty: Type) -> Type {
        self.shape(ty).innermost.unwrap_or(ty)
    }

    /// The `size_t` of a kernel.
    pub(crate) fn size_type(&self) -> TypeConstraint {
        INT.bits(if self.addressing == AddressingModel::Physical64 { 64 } else { 32 })
    }

    /// The type of what a typed or untyped variable holds.
    pub(crate) fn contents(&self, variable: Inst) -> Option<Type> {
        contents(self, variable)
    }

    /// Whether what legalization fixes may pass for now. Ask only once there is something to excuse.
    fn excuses(&self) -> bool {
        self.has_excused.set(self.relaxes(Relax::BEFORE_LEGALIZATION));
        self.has_excused.get()
    }

    /// Lets a problem pass if the module awaits legalization, which fixes it.
    pub(crate) fn unless_legalized(&self, problem: Problem) -> Result {
        if self.excuses() { Ok(()) } else { Err(problem.hint("`--legalize` fixes this")) }
    }

    /// Prepares to check an instruction; `body` is that of its function.
    #[inline(always)]
    pub(crate) fn check(&'a self, inst: Inst, body: Option<&'a Body<'a>>) -> Check<'a> {
        let op = self.op(inst);
        let ty = self.type_of(inst);
        let operands = self.module.operands(inst);
        Check { context: self, inst, op, ty, operands, body }
    }

    pub(crate) fn body(&'a self, function: Func) -> Body<'a> {
        let entry = self.entry_block(function);
        let reach = self.cache.entries.reach(function);
        let needs = self.cache.entries.needs(reach);
        Body { context: self, function, entry, reach, needs, cfg: OnceCell::new(), dominators: OnceCell::new() }
    }
}

/// [`Context::contents`], for the requirements table, which has no context.
#[inline]
pub(crate) fn contents(module: &Module, variable: Inst) -> Option<Type> {
    module.pointee_of(variable).or_else(|| module.view::<UntypedVariable>(variable)?.data_type)
}

/// A function that is being checked.
pub(crate) struct Body<'a> {
    pub context: &'a Context<'a>,
    pub function: Func,
    pub entry: Option<Block>,
    pub reach: &'a Reach,
    pub needs: Needs,
    cfg: OnceCell<Rc<Cfg>>,
    dominators: OnceCell<Rc<Dominators>>,
}

impl Body<'_> {
    /// Whether a parameter, block or instruction is this function's.
    #[inline]
    pub(crate) fn holds(&self, module: &Module, inst: Inst) -> bool {
        module.function_of(inst) == Some(self.function)
    }

    /// Made on first use: most functions have one block, and never need it.
    #[inline]
    pub(crate) fn cfg(&self) -> &Cfg {
        self.cfg.get_or_init(|| self.context.analyses.cfg(self.context, self.function))
    }

    /// Made on first use: where values pass between blocks through variables, none is needed.
    #[inline]
    pub(crate) fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| self.context.analyses.dominators(self.context, self.function))
    }
}

/// One instruction that is being checked. It derefs to the [`Context`].
///
/// For an extended instruction or an `OpSpecConstantOp`, the rules of the operation see only its own operands.
#[derive(Clone, Copy)]
pub(crate) struct Check<'a> {
    context: &'a Context<'a>,
    pub inst: Inst,
    pub op: Op,
    pub ty: Option<Type>,
    pub operands: &'a [Operand],
    pub body: Option<&'a Body<'a>>,
}

impl<'a> Deref for Check<'a> {
    type Target = Context<'a>;

    #[inline]
    fn deref(&self) -> &Context<'a> {
        self.context
    }
}

impl<'a> Check<'a> {
    /// The check of the operation that follows the first `skipped` operands.
    #[inline]
    pub(crate) fn inner(&self, op: Op, skipped: usize) -> Check<'a> {
        Check { op, operands: self.operands.get(skipped..).unwrap_or_default(), ..*self }
    }

    /// The block that holds the instruction.
    #[inline]
    pub(crate) fn block(&self) -> Option<Block> {
        self.block_of(self.inst)
    }

    #[cold]
    fn malformed(&self) -> Problem {
        problem!("operands", "the operands of {} do not follow its grammar", self.title())
    }

    /// The operands, by name. For another instruction's, ask the module.
    #[inline]
    pub(crate) fn view<V: View<'a>>(&self) -> Result<V> {
        V::of(self.op, self.operands).ok_or_else(|| self.malformed())
    }

    #[inline(always)]
    pub(crate) fn optional_id(&self, index: usize) -> Option<Inst> {
        self.operands.get(index)?.id()
    }

    #[inline(always)]
    pub(crate) fn optional_word(&self, index: usize) -> Option<u32> {
        self.operands.get(index)?.word()
    }

    #[inline(always)]
    pub(crate) fn id(&self, index: usize) -> Result<Inst> {
        self.optional_id(index).ok_or_else(|| self.malformed())
    }

    #[inline(always)]
    pub(crate) fn word(&self, index: usize) -> Result<u32> {
        self.optional_word(index).ok_or_else(|| self.malformed())
    }

    /// The result type.
    #[inline(always)]
    pub(crate) fn result(&self) -> Result<Type> {
        self.ty.ok_or_else(|| self.malformed())
    }

    /// The type of something that has to be a value.
    #[inline(always)]
    pub(crate) fn type_of_value(&self, value: Inst) -> Result<Type> {
        let missing = || problem!("not-a-value", "expected a value, but {} is an {}", value, self.op(value));
        self.type_of(value).ok_or_else(missing)
    }

    /// The type of the value at `index`.
    #[inline(always)]
    pub(crate) fn type_at(&self, index: usize) -> Result<Type> {
        self.type_of_value(self.id(index)?)
    }

    /// The operand at `index`, which has to be a type.
    #[inline]
    pub(crate) fn type_operand(&self, index: usize) -> Result<Type> {
        let def = self.id(index)?;
        ensure!(self.op(def).is_type(), "not-a-type", "expected a type, but {} is an {}", def, self.op(def));
        Ok(Type(def))
    }

    /// The value of the operand at `index`, if it is an integer that is known before specialization.
    #[inline]
    pub(crate) fn known(&self, index: usize) -> Option<u32> {
        self.constant_bits(self.optional_id(index)?).map(|bits| bits as u32)
    }

    /// The name of the operation, which for an extended instruction is not its opcode.
    pub(crate) fn title(&self) -> String {
        self.extended_info().map_or_else(|| self.op.to_string(), |info| info.name().into())
    }

    fn extended_info(&self) -> Option<&'static InstInfo> {
        self.ext_inst(self.inst).and_then(|(set, number, _)| set.instruction(number))
    }

    /// What the specification calls the operand at `index`.
    pub(crate) fn operand_name(&self, index: usize) -> &'static str {
        let skipped = self.module.operands(self.inst).len() - self.operands.len();
        let spec = match self.extended_info().filter(|_| skipped > 0) {
            Some(info) => info.operands().get(index).or(info.operands().last()).copied(),
            None => self.fields(self.inst).find(|field| field.index == index + skipped).and_then(|field| field.spec),
        };
        spec.map(|spec| spec.name()).filter(|name| !name.starts_with("Id") || *name == "Id").unwrap_or("operand")
    }

    /// Has this instruction checked again when the version, the declarations or the entry points change.
    pub(crate) fn depend_on_declarations(&self) {
        let mut dependents = self.dependents.borrow_mut();
        if dependents.last() != Some(&self.inst) {
            dependents.push(self.inst);
        }
    }

    /// Whether a capability is declared. A rule that only demands one belongs in the requirements table instead.
    pub(crate) fn declares(&self, capability: Capability) -> bool {
        self.depend_on_declarations();
        self.has_capability(capability)
    }

    /// Whether a capability is declared, or legalization may yet declare it.
    pub(crate) fn may_declare(&self, capability: Capability) -> bool {
        self.declares(capability) || self.excuses()
    }

    pub(crate) fn declares_extension(&self, extension: Extension) -> bool {
        self.depend_on_declarations();
        self.extensions().contains(extension)
    }

    /// Whether the module has this version or a later one.
    pub(crate) fn is_at_least(&self, version: Version) -> bool {
        self.depend_on_declarations();
        self.version() >= version
    }

    /// [`Context::unless_legalized`], and has this instruction checked again once legalization is over.
    pub(crate) fn legalizable(&self, problem: Problem) -> Result {
        self.depend_on_declarations();
        self.unless_legalized(problem)
    }

    /// The entry points that reach this instruction.
    #[inline(always)]
    pub(crate) fn reach(&self) -> &'a Reach {
        self.body.map_or(self.cache.entries.unreached(), |body| body.reach)
    }

    /// Whether an entry point that reaches this instruction demands this.
    pub(crate) fn needs(&self, needs: Needs) -> bool {
        self.body.is_some_and(|body| body.needs.contains(needs))
    }

    /// Demands that only these stages reach the instruction. `what` names the thing that they alone have, and `vuid` is
    /// zero where Vulkan has no number for the rule.
    #[inline]
    pub(crate) fn only_in(&self, allowed: Stages, vuid: u32, what: &str) -> Result {
        let others = self.reach().stages - allowed;
        if others.is_empty() || self.relaxes(Relax::STAGES) {
            return Ok(());
        }
        let is_for_most = || allowed.bits().count_ones() > (!allowed).bits().count_ones();
        ensure!(!is_for_most(), ("stage", vuid), "{} is not for {}, which reaches it", what, others);
        fail!(("stage", vuid), "{} is for {}, but {} reaches it", what, allowed, others)
    }
}
