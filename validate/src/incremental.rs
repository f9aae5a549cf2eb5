//! Works out from an editor's journal which rules could have another result than before.
//!
//! | What was edited | What is checked again |
//! |---|---|
//! | an instruction | it, and the neighbours whose place depends on it |
//! | its opcode, type or place; a constant's value | also its users |
//! | where an image or sampler is loaded from | also what samples it |
//! | only its place, in a function whose graph is checked | its neighbours |
//! | a decoration | its target; for a global, also the interfaces |
//! | a branch, merge or block | the function's graph, phis and dominance |
//! | calls or entry points | the functions that new entry points reach |
//! | version, capabilities, extensions | what the module requires, and the instructions whose rules asked about them |
//! | the constituents of an aggregate | the types made of it, their values, and the users of those |
//! | another type that existed, a constant that other globals use, an import, the memory model | everything |

use std::iter::successors;

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Change, Changes, Epoch, Func, Inst, Module, Section};

use crate::cache::{Dialect, Entries, ValidationCache};
use crate::driver::Driver;
use crate::rules;

/// What is to be checked.
#[derive(Default)]
pub(crate) struct Plan {
    /// The moment of the last check.
    since: Epoch,
    /// Those that were written. They are checked first, so that a cause is reported before what follows from it.
    written: Vec<Inst>,
    /// Those that something else concerns. It may hold repeats.
    concerned: Vec<Inst>,
    whole_functions: Vec<Func>,
    graphs: Vec<Func>,
    /// Those whose summary has to be made, or made again.
    new_types: Vec<Inst>,
    /// The structs and arrays whose constituents, or the decorations of whose members, have changed.
    reshaped: Vec<Inst>,
    requirements: bool,
    declarations: bool,
    calls: bool,
    has_rewritten_globals: bool,
    variables: Vec<Inst>,
}

/// An edit reaches so far that the whole module has to be checked.
struct CheckAll;

impl Plan {
    /// After a change to what the module declares, or to what is demanded of that.
    pub(crate) fn for_declarations() -> Plan {
        Plan { requirements: true, declarations: true, ..Plan::default() }
    }

    /// When requirements start to count, and all other rules are known to hold.
    pub(crate) fn for_requirements() -> Plan {
        Plan { requirements: true, ..Plan::default() }
    }

    /// Brings the cache up to date. There is no plan if everything has to be checked.
    pub(crate) fn after(
        module: &Module,
        analyses: &Analyses,
        changes: &Changes,
        cache: &mut ValidationCache,
    ) -> Option<Plan> {
        let was_edited = |section| module.section_edited(section) > changes.since;
        let redeclared = changes.version || was_edited(Section::Capabilities) || was_edited(Section::Extensions);
        if was_edited(Section::MemoryModel) || redeclared && Dialect::of(module) != cache.dialect {
            return None;
        }
        let mut plan = if redeclared { Plan::for_declarations() } else { Plan::default() };
        plan.since = changes.since;
        let mut decorated_types = Vec::new();
        plan.written.reserve(changes.insts.len());
        for &(inst, change) in &changes.insts {
            plan.add(module, inst, change, &mut decorated_types).ok()?;
        }
        if was_edited(Section::Sources) {
            plan.concerned.extend(module.section(Section::Sources));
        }
        plan.new_types.sort_unstable();
        if !decorated_types.iter().all(|ty| plan.new_types.binary_search(ty).is_ok()) {
            return None;
        }
        plan.spread_reshaped(module);
        plan.learn_types(module, cache);
        plan.variables.iter().for_each(|&variable| cache.learn(module, variable));

        let has_new_entries = was_edited(Section::EntryPoints) || was_edited(Section::ExecutionModes);
        plan.declarations |= has_new_entries;
        plan.calls = has_new_entries || module.calls_edited() > changes.since;
        if plan.calls {
            let mut entries = Entries::new(module, analyses);
            plan.whole_functions.extend(entries.grown_since(&cache.entries));
            entries.workgroup_sizes = std::mem::take(&mut cache.entries.workgroup_sizes);
            cache.entries = entries;
        }
        if plan.declarations {
            cache.entries.find_workgroup_sizes(module);
        }
        plan.graphs.extend(module.functions().filter(|&function| module.cfg_edited(function) > changes.since));
        Some(plan)
    }

    /// Whether the types or the capabilities are not those that the table of requirements was made for.
    pub(crate) fn invalidates_requirements(&self) -> bool {
        self.requirements || !self.new_types.is_empty()
    }

    /// Whether an instruction may now be invalid although one just like it was valid.
    pub(crate) fn invalidates_memo(&self) -> bool {
        self.requirements || self.has_rewritten_globals
    }

    fn add(
        &mut self,
        module: &Module,
        inst: Inst,
        change: Change,
        decorated_types: &mut Vec<Inst>,
    ) -> Result<(), CheckAll> {
        let op = module.op(inst);
        let is_new = change.contains(Change::INSERTED);
        let is_erased = module.is_erased(inst);
        if is_erased {
            self.concerned.extend(module.users(inst));
        }
        if let Some(function) = module.function_of(inst) {
            self.add_local(module, inst, change, function);
            return Ok(());
        }
        if !is_erased {
            self.written.push(inst);
        }
        let is_rewritten = !is_new && !is_erased && change.intersects(Change::EDITED | Change::REDEFINED);
        self.declarations |= op.class() == OpClass::Graph || module.has_capability(Capability::GraphARM);
        match module.section_of(inst) {
            // An edited decoration may have had another target.
            Some(Section::Imports | Section::Sources | Section::Annotations) if is_rewritten => return Err(CheckAll),
            Some(Section::Annotations) if op == Op::GroupDecorate || op == Op::GroupMemberDecorate => {
                return Err(CheckAll);
            }
            Some(Section::Annotations) => {
                if let Some(target) = module.id_at(inst, 0).filter(|&target| !module.is_erased(target)) {
                    self.add_decorated(module, inst, target, decorated_types)?;
                }
            }
            Some(Section::Globals) if matches!(op, Op::TypeStruct | Op::TypeArray) && change == Change::EDITED => {
                self.reshaped.push(inst);
            }
            Some(Section::Globals) if op.is_type() && is_rewritten => return Err(CheckAll),
            Some(Section::Globals) if op == Op::TypeForwardPointer && is_rewritten => return Err(CheckAll),
            Some(Section::Globals) if op == Op::TypeForwardPointer && !is_new => {
                self.concerned.extend(module.ids(inst).flat_map(|pointer| module.users(pointer)));
            }
            Some(Section::Globals) if op.is_type() && is_new && !is_erased => {
                self.new_types.push(inst);
                self.concerned.extend(module.ids(inst).filter(|&constituent| module.op(constituent) == Op::TypeImage));
            }
            Some(Section::Globals | Section::Functions) if !is_erased => {
                if is_rewritten && op.is_constant() && module.users(inst).any(|user| module.block_of(user).is_none()) {
                    return Err(CheckAll);
                }
                if op.is_variable() {
                    self.variables.push(inst);
                }
                if is_rewritten || change.contains(Change::MOVED) {
                    self.add_users(module, inst);
                }
                if is_rewritten {
                    self.has_rewritten_globals = true;
                    self.declarations |= op.is_variable() || module.is_decorated(inst);
                    self.whole_functions.extend(module.as_function(inst));
                }
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn add_local(&mut self, module: &Module, inst: Inst, change: Change, function: Func) {
        let op = module.op(inst);
        if op == Op::FunctionParameter {
            self.concerned.push(function.0);
        }
        if module.is_erased(inst) {
            return;
        }
        // The check of the graph sees to the reach of what has moved within it.
        let keeps_users = change & (Change::REDEFINED | Change::TRANSFERRED) == Change::empty()
            && (!change.contains(Change::MOVED) || module.cfg_edited(function) > self.since);
        if !keeps_users {
            self.add_users(module, inst);
        }
        if !keeps_users || change != Change::MOVED || has_its_place(module, inst) {
            self.written.push(inst);
        }
        if change.contains(Change::EDITED) && is_image_or_sampler(module, inst) {
            let users = module.users(inst);
            let combined = users.clone().filter(|&user| module.op(user) == Op::SampledImage);
            self.concerned.extend(users.chain(combined.flat_map(|combined| module.users(combined))));
        }
        if op == Op::Label && change.contains(Change::MOVED) {
            self.concerned.extend(module.children(inst).filter(|&child| !keeps_users || has_its_place(module, child)));
        }
        if op.is_merge() || op.is_terminator() {
            self.concerned.extend(module.prev(inst));
        }
        if change != Change::EDITED {
            let ends_block = |&prev: &Inst| module.op(prev).is_merge() || module.op(prev).is_terminator();
            self.concerned.extend(module.prev(inst).filter(ends_block));
            if !rules::module_layout::is_transparent(module, inst) {
                let mut later = successors(module.next(inst), |&next| module.next(next));
                let next = later.find(|&next| !rules::module_layout::is_transparent(module, next));
                self.concerned.extend(next.filter(|&next| module.op(next) == Op::Phi || module.op(next).is_variable()));
            }
        }
    }

    fn add_users(&mut self, module: &Module, def: Inst) {
        self.concerned.extend(module.users(def).chain(module.weak_uses(def).map(|weak| weak.user)));
    }

    fn add_decorated(
        &mut self,
        module: &Module,
        inst: Inst,
        target: Inst,
        decorated_types: &mut Vec<Inst>,
    ) -> Result<(), CheckAll> {
        self.concerned.push(target);
        if module.op(target) == Op::TypeStruct && module.op(inst).is_member_decorate() {
            self.reshaped.push(target);
        } else if module.op(target).is_type() {
            decorated_types.push(target);
        } else if module.function_of(target).is_none() {
            self.declarations = true;
            // These bind what is derived from a variable, however far from it.
            let kind = module.as_decoration(inst).map_or(Decoration::BuiltIn, |decorated| decorated.kind);
            let is_heap = kind == Decoration::BuiltIn && module.op(target) == Op::UntypedVariableKHR;
            if is_heap || (Decoration::WeightTextureQCOM..=Decoration::BlockMatchSamplerQCOM).contains(&kind) {
                return Err(CheckAll);
            }
        }
        Ok(())
    }

    /// Adds the types that are made of reshaped ones, the values of all those, and their users.
    fn spread_reshaped(&mut self, module: &Module) {
        let mut seen = FxHashSet::default();
        while let Some(ty) = self.reshaped.pop() {
            if module.is_erased(ty) || !seen.insert(ty) {
                continue;
            }
            self.declarations = true;
            self.has_rewritten_globals = true;
            self.new_types.push(ty);
            self.concerned.push(ty);
            self.concerned.extend(module.member_weak_uses(ty).chain(module.weak_uses(ty)).map(|weak| weak.user));
            for user in module.users(ty) {
                if module.op(user).is_type() {
                    self.reshaped.push(user);
                } else {
                    self.concerned.push(user);
                    self.add_users(module, user);
                }
            }
        }
    }

    fn learn_types(&mut self, module: &Module, cache: &mut ValidationCache) {
        let order = |a: &Inst, b: &Inst| module.comes_before(*b, *a).cmp(&module.comes_before(*a, *b));
        self.new_types.sort_unstable_by(order);
        let announced = self.new_types.iter().filter(|&&ty| module.is_forward_declared(spv_opt_ir::Type(ty)));
        announced.chain(&self.new_types).for_each(|&ty| cache.types.learn(module, ty));
    }

    /// Takes over the instructions that depend on the declarations, if those have changed.
    pub(crate) fn take_dependents(&mut self, module: &Module, dependents: &mut Vec<Inst>) {
        if self.declarations {
            self.concerned.append(dependents);
            // The memory model stands for the module, which needs `Linkage` once it has no entry point.
            for section in [Section::MemoryModel, Section::EntryPoints, Section::ExecutionModes] {
                self.concerned.extend(module.section(section));
            }
        }
    }

    pub(crate) fn run(mut self, driver: &mut Driver, witnesses: Option<&[Inst]>) {
        let context = driver.context;
        for functions in [&mut self.whole_functions, &mut self.graphs] {
            functions.retain(|&function| !context.is_erased(function) && context.op(function) == Op::Function);
            functions.sort_unstable();
            functions.dedup();
        }
        if self.requirements {
            rules::module_layout::header(driver);
            match witnesses {
                Some(witnesses) => driver.requirements_by(witnesses),
                None => driver.all_requirements(),
            }
        }
        self.check_instructions(driver, context.module);
        for &function in &self.whole_functions {
            driver.function(function);
            let body = context.body(function);
            context.descendants(function).for_each(|inst| rules::as_user(driver, context.module, inst, &body));
        }
        for &function in self.graphs.iter().filter(|function| self.whole_functions.binary_search(function).is_err()) {
            let body = context.body(function);
            driver.control_flow(&body);
            driver.report(rules::ids::dominance(context.module, &body));
        }
        if self.declarations {
            rules::declarations(driver);
        } else if !self.variables.is_empty() {
            driver.report(rules::module_layout::global_variable_count(context));
        }
        if self.calls || context.handle_bound() > context.limits.local_variables as usize {
            rules::calls(driver);
        }
        rules::pointer_flow(driver);
    }

    /// The module comes as an argument so that its tables stay in registers.
    #[inline(never)]
    fn check_instructions(&self, driver: &mut Driver, module: &Module) {
        let mut is_done = vec![0u64; module.handle_bound().div_ceil(64)];
        let mut latest = None;
        let mut body = None;
        for &inst in [&self.written, &self.concerned].into_iter().flatten() {
            let word = &mut is_done[inst.index() / 64];
            let bit = 1 << (inst.index() % 64);
            if std::mem::replace(word, *word | bit) & bit != 0 || module.is_erased(inst) {
                continue;
            }
            let Some(function) = module.function_of(inst).or(module.as_function(inst)) else {
                driver.instruction(module, inst, None);
                continue;
            };
            if latest.replace(function) != Some(function) {
                body = self.whole_functions.binary_search(&function).is_err().then(|| driver.context.body(function));
            }
            if let Some(body) = &body {
                driver.instruction(module, inst, Some(body));
                rules::as_user(driver, module, inst, body);
            }
        }
    }
}

/// Whether an instruction of a function may not stand in just any block where its operands are defined.
#[inline]
fn has_its_place(module: &Module, inst: Inst) -> bool {
    let op = module.op(inst);
    op.is_variable()
        || op.is_merge()
        || op.is_terminator()
        || matches!(op, Op::Label | Op::FunctionParameter)
        || module.is_debug_info(inst)
        || module.block_of(inst).is_none()
}

/// Some rules ask which variable such a value comes from.
#[inline]
fn is_image_or_sampler(module: &Module, value: Inst) -> bool {
    module.type_of(value).is_some_and(|ty| (Op::TypeImage..=Op::TypeSampledImage).contains(&module.op(ty)))
}
