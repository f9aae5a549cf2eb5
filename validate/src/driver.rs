//! Runs rules over instructions, functions or the module, and gathers what they find.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spv_opt_ir::grammar::{Capability, Op};
use spv_opt_ir::{Block, Func, Inst, Module, Names, Section};

use crate::check::{Body, Check, Context, Problem, Result};
use crate::memo::{Lookup, Memo};
use crate::requirements::{Declared, Requirement, Requirements, Strength};
use crate::{Diagnostic, Relax, Severity, rules};

/// After this many errors the rest are left unsought. That also bounds what a badly broken module can cost.
const MAX_ERRORS: usize = 20;

/// One run of the validator.
pub(crate) struct Driver<'a> {
    pub context: &'a Context<'a>,
    /// None while the module awaits legalization.
    requirements: Option<&'a Requirements>,
    declared: Declared,
    memo: &'a mut Memo,
    /// Each is reported once, at the first instruction that has it.
    unmet: SmallVec<[Requirement; 2]>,
    checked_uses: FxHashSet<(Inst, Func)>,
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(
        context: &'a Context<'a>,
        requirements: Option<&'a Requirements>,
        memo: &'a mut Memo,
    ) -> Driver<'a> {
        let declared = Declared::of(context);
        Driver {
            context,
            requirements,
            declared,
            memo,
            unmet: SmallVec::new(),
            checked_uses: FxHashSet::default(),
            problems: Vec::new(),
            warnings: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.problems.len() >= MAX_ERRORS
    }

    #[inline]
    pub(crate) fn report(&mut self, result: Result) {
        if let Err(problem) = result {
            self.add(problem);
        }
    }

    #[cold]
    fn add(&mut self, problem: Problem) {
        if !self.is_full() && !self.problems.iter().any(|earlier| earlier.repeats(&problem)) {
            self.problems.push(problem);
        }
    }

    /// Reports a problem that leaves the module valid.
    pub(crate) fn warn(&mut self, result: Result) {
        if let Err(problem) = result
            && self.warnings.len() < MAX_ERRORS
            && !self.warnings.iter().any(|earlier| earlier.repeats(&problem))
        {
            self.warnings.push(problem);
        }
    }

    /// Whether this is the first time that the driver meets a global in a function.
    pub(crate) fn is_first_use(&mut self, global: Inst, function: Func) -> bool {
        self.checked_uses.insert((global, function))
    }

    /// Every rule.
    pub(crate) fn everything(&mut self) {
        let context = self.context;
        rules::module_layout::header(self);
        // Where unknown words may be ids, what is known of values and blocks cannot be trusted.
        if context.is_opaque() {
            return self.all_requirements();
        }
        for &section in Section::ALL {
            self.section(context.module, section);
        }
        rules::declarations(self);
        rules::calls(self);
        rules::pointer_flow(self);
        if self.problems.is_empty() {
            rules::advice(self);
        }
    }

    #[inline(never)]
    fn section(&mut self, module: &Module, section: Section) {
        for inst in module.section(section) {
            match module.as_function(inst) {
                Some(function) => self.function(function),
                None => self.run_rules(&self.context.check(inst, None)),
            }
        }
    }

    /// Every rule of a function and of what it holds.
    pub(crate) fn function(&mut self, function: Func) {
        let context = self.context;
        let body = &self.context.body(function);
        self.all_rules(function.0, Some(body), Lookup::SlowPath);
        for child in context.children(function) {
            match context.as_block(child) {
                Some(block) => self.block(context.module, body, block),
                None => self.instruction(context.module, child, Some(body)),
            }
        }
        self.control_flow(body);
    }

    /// The rules of a function's graph.
    pub(crate) fn control_flow(&mut self, body: &Body) {
        if !self.is_full() {
            self.report(rules::control_flow(self.context, body));
        }
    }

    /// The module comes as an argument so that its tables stay in registers.
    #[inline(never)]
    fn block(&mut self, module: &Module, body: &Body, block: Block) {
        if !module.is_as_read() {
            self.report(rules::ids::follows_grammar(module, block.0));
        }
        self.only_decorations(module, block.0, Some(body));
        module.insts(block).for_each(|inst| self.in_block(module, body, block, inst));
    }

    /// The rules of one instruction. It gets one error at most, besides those for what it requires.
    #[inline(always)]
    pub(crate) fn instruction(&mut self, module: &Module, inst: Inst, body: Option<&Body>) {
        match (body, module.block_of(inst)) {
            (Some(body), Some(block)) => self.in_block(module, body, block, inst),
            _ => self.all_rules(inst, body, Lookup::SlowPath),
        }
    }

    #[inline(always)]
    fn in_block(&mut self, module: &Module, body: &Body, block: Block, inst: Inst) {
        match self.memo.lookup(module, body, block, inst) {
            Lookup::Valid => self.only_decorations(module, inst, Some(body)),
            lookup => self.all_rules(inst, Some(body), lookup),
        }
    }

    #[inline(always)]
    fn only_decorations(&mut self, module: &Module, inst: Inst, body: Option<&Body>) {
        if module.is_decorated(inst) {
            let result = rules::decorations(&self.context.check(inst, body));
            self.report(result.map_err(|problem| problem.at(inst)));
        }
        if cfg!(debug_assertions) && self.problems.is_empty() {
            self.all_rules(inst, body, Lookup::SlowPath);
            assert!(self.problems.is_empty(), "the memo let {} pass", module.op(inst));
        }
    }

    #[inline(never)]
    fn all_rules(&mut self, inst: Inst, body: Option<&Body>, lookup: Lookup) {
        let context = self.context;
        let check = &context.check(inst, body);
        let dependents = context.dependents.borrow().len();
        self.run_rules(check);
        if lookup == Lookup::Miss && self.problems.is_empty() && context.dependents.borrow().len() == dependents {
            self.memo.insert(check);
        }
    }

    /// Inlined into the walk over the globals, it sheds all that concerns functions.
    #[inline(always)]
    fn run_rules(&mut self, check: &Check) {
        let inst = check.inst;
        if self.is_full() {
            return;
        }
        if !self.context.is_as_read() {
            self.report(rules::ids::follows_grammar(self.context, inst));
        }
        if let Err(problem) = rules::instruction(check) {
            self.add(problem.at(inst));
        }
        self.requirements_of(inst);
    }

    /// What every instruction requires.
    pub(crate) fn all_requirements(&mut self) {
        if self.requirements.is_some() {
            self.context.module.all_insts().for_each(|inst| self.requirements_of(inst));
        }
    }

    /// The same, given the [witnesses](crate::Witnesses). Debug builds assert that the others add nothing.
    pub(crate) fn requirements_by(&mut self, witnesses: &[Inst]) {
        let module = self.context.module;
        let declarations = module.section(Section::Capabilities).chain(module.section(Section::Extensions));
        declarations.chain(witnesses.iter().copied()).for_each(|inst| self.requirements_of(inst));
        if cfg!(debug_assertions) {
            let unmet = self.unmet.len();
            self.all_requirements();
            assert_eq!(self.unmet.len(), unmet, "a requirement has no witness");
        }
    }

    #[inline(always)]
    pub(crate) fn requirements_of(&mut self, inst: Inst) {
        let Some(requirements) = self.requirements else { return };
        requirements.of(self.context.module, inst, &mut |needed| {
            if needed.strength > Strength::Possible && !needed.is_met(&self.declared) && !self.unmet.contains(&needed) {
                self.report_unmet(inst, needed);
            }
        });
    }

    #[cold]
    fn report_unmet(&mut self, inst: Inst, needed: Requirement) {
        self.unmet.push(needed);
        let context = self.context;
        let subject = match (context.declared_capability(inst), context.op(inst)) {
            (Some(capability), _) => format!("under {}, the capability {capability}", context.target),
            (None, Op::MemoryModel) if needed.capabilities.contains(&Capability::Linkage) => {
                "a module without an entry point".into()
            }
            _ => format!("this {}", context.check(inst, None).title()),
        };
        if needed.strength == Strength::Enforced {
            let problem = problem!("requirement", "{} needs {}", &*subject, needed.to_string()).at(inst);
            let is_legalizable = needed.versions.is_some() || needed.capabilities.len() + needed.extensions.len() > 0;
            self.report(if is_legalizable { context.unless_legalized(problem) } else { Err(problem) });
        } else {
            let subject = subject.replacen("this", "an", 1);
            let problem = problem!(
                "driver-requirement",
                "{} needs {}, which a driver may insist on",
                &*subject,
                needed.to_string()
            );
            self.warn(Err(problem));
        }
    }

    /// The errors in the order found, and then the warnings if they are wanted.
    pub(crate) fn finish(self, with_warnings: bool) -> Vec<Diagnostic> {
        let Context { module, target, .. } = *self.context;
        let warnings = if with_warnings { &self.warnings[..] } else { &[] };
        if self.problems.is_empty() && warnings.is_empty() {
            return Vec::new();
        }
        // Naming every id takes as long as checking, and most warnings name none.
        let names = LazyCell::new(|| Names::new(module));
        let errors = self.problems.iter().map(|problem| problem.describe(module, &names, target, Severity::Error));
        errors
            .chain(warnings.iter().map(|problem| problem.describe(module, &names, target, Severity::Warning)))
            .collect()
    }

    /// Whether tokens from a newer grammar are warned of instead of refused.
    pub(crate) fn tolerates_unknown(&self) -> bool {
        self.context.relaxes(Relax::UNKNOWN_TOKENS)
    }
}
