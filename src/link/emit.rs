//! Writes the leaders of the classes as one binary, section by section.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::stream::Binary;
use spv_opt_ir::view::Call;
use spv_opt_ir::{Inst, InstMap, Operand, Section};

use super::classes::{Classes, Def};
use super::error;
use super::symbols::{Symbols, parameter_types};
use crate::Diagnostic;
use crate::input::Unit;

/// Where the header has the bound on ids.
const BOUND_AT: usize = 3;

struct Writer<'a> {
    classes: &'a Classes<'a>,
    symbols: &'a Symbols,
    /// Zero until a result is first mentioned.
    ids: Vec<InstMap<u32>>,
    words: Vec<u32>,
}

pub(super) fn write(classes: &Classes, symbols: &Symbols, version: Version) -> Result<Vec<u32>, Vec<Diagnostic>> {
    let ids = classes.units.iter().map(|unit| InstMap::new(&unit.module)).collect();
    let header = vec![Binary::MAGIC, version.to_word(), classes.units[0].module.generator(), 1, 0];
    let mut writer = Writer { classes, symbols, ids, words: header };
    for &section in Section::ALL {
        let units = classes.units.iter().enumerate();
        let all = units.flat_map(|(unit, input)| input.module.section(section).map(move |inst| Def { unit, inst }));
        let defs: Vec<Def> = all.filter(|&def| classes.leads(def)).collect();
        match section {
            Section::Capabilities | Section::Extensions | Section::MemoryModel => writer.declarations(defs),
            Section::Names | Section::Annotations => writer.annotations(defs),
            Section::Globals => writer.globals(defs)?,
            Section::Functions => writer.functions(defs),
            _ => defs.into_iter().for_each(|def| writer.instruction(def)),
        }
    }
    Ok(writer.words)
}

impl Writer<'_> {
    fn new_id(&mut self) -> u32 {
        self.words[BOUND_AT] += 1;
        self.words[BOUND_AT] - 1
    }

    fn id(&mut self, def: Def) -> u32 {
        if self.ids[def.unit][def.inst] == 0 {
            let leader = self.classes.leader(def);
            self.ids[def.unit][def.inst] = if leader == def { self.new_id() } else { self.id(leader) };
        }
        self.ids[def.unit][def.inst]
    }

    fn head(&mut self, op: Op, word_count: usize) {
        self.words.push((word_count as u32) << 16 | u32::from(op.0));
    }

    fn instruction(&mut self, def: Def) {
        self.instruction_as(self.classes.module(def).op(def.inst), def);
    }

    fn instruction_as(&mut self, op: Op, def: Def) {
        let module = self.classes.module(def);
        self.head(op, module.word_count(def.inst));
        let ty = module.type_of(def.inst).map(Operand::from);
        let result = module.has_result(def.inst).then_some(Operand::Id(def.inst));
        for operand in ty.iter().chain(&result).chain(module.operands(def.inst)) {
            let word = match *operand {
                Operand::Id(inst) => self.id(def.with(inst)),
                Operand::Word(word) => word,
            };
            self.words.push(word);
        }
    }

    /// Each once. A module without entry points is valid only with `Linkage`.
    fn declarations(&mut self, defs: Vec<Def>) {
        let has_entry_points = self.classes.units.iter().any(|unit| unit.module.entry_points().next().is_some());
        let is_complete = has_entry_points && self.symbols.visible.is_empty();
        let mut seen = FxHashSet::default();
        for def in defs {
            let module = self.classes.module(def);
            let is_for_linking = module.declared_capability(def.inst) == Some(Capability::Linkage)
                || module.declared_extension(def.inst) == Some(Extension::KHR_linkonce_odr);
            if !(is_complete && is_for_linking) && seen.insert((module.op(def.inst), module.operands(def.inst))) {
                self.instruction(def);
            }
        }
    }

    fn annotations(&mut self, defs: Vec<Def>) {
        for def in defs {
            let module = self.classes.module(def);
            let Some(target) = module.id_at(def.inst, 0).map(|target| def.with(target)) else { continue };
            let owner = module.function_of(target.inst).map_or(target, |function| def.with(function));
            let is_linkage = module.as_decoration(def.inst).is_some_and(|it| it.kind == Decoration::LinkageAttributes);
            if self.classes.leads(owner) && (!is_linkage || self.symbols.visible.contains(&target)) {
                self.instruction(def);
            }
        }
    }

    /// What refers to an imported variable waits for the export, which may come from a later input.
    fn globals(&mut self, mut pending: Vec<Def>) -> Result<(), Vec<Diagnostic>> {
        let classes = self.classes;
        let mut unwritten: FxHashSet<Def> = pending.iter().copied().collect();
        while let Some(&first) = pending.first() {
            let count = pending.len();
            pending.retain(|&def| {
                let module = classes.module(def);
                let mut references = module.ids(def.inst).map(|inst| classes.leader(def.with(inst)));
                match module.op(def.inst) {
                    Op::TypeForwardPointer if !references.any(|pointer| unwritten.remove(&pointer)) => return false,
                    op if op.is_type() || op == Op::TypeForwardPointer || op == Op::ExtInstWithForwardRefsKHR => {}
                    _ if references.any(|each| unwritten.contains(&each) && waits_for(classes, def, each)) => {
                        return true;
                    }
                    _ => {}
                }
                unwritten.remove(&def);
                self.instruction(def);
                false
            });
            if pending.len() == count {
                let cycle = error("initializer-cycle", "the variables of several modules initialize each other");
                return Err(vec![classes.units[first.unit].place(first.inst, cycle)]);
            }
        }
        Ok(())
    }

    /// Those without a body come first, and graphs last.
    fn functions(&mut self, mut defs: Vec<Def>) {
        let classes = self.classes;
        let first_graph = |unit: &Unit| {
            let is_graph = |&inst: &Inst| matches!(unit.module.op(inst), Op::GraphARM | Op::GraphEntryPointARM);
            unit.module.section(Section::Functions).find(is_graph)
        };
        let first_graphs: Vec<Option<Inst>> = classes.units.iter().map(first_graph).collect();
        defs.sort_by_key(|&def| {
            let module = classes.module(def);
            let is_among_graphs = first_graphs[def.unit].is_some_and(|first| !module.comes_before(def.inst, first));
            let has_body = |function| module.entry_block(function).is_some();
            (is_among_graphs, module.as_function(def.inst).is_none_or(has_body))
        });
        for def in defs {
            let module = classes.module(def);
            self.instruction(def);
            if let Some(function) = module.as_function(def.inst) {
                module.descendants(function).for_each(|inst| self.code(def.with(inst)));
                self.head(Op::FunctionEnd, 1);
            }
        }
    }

    fn code(&mut self, def: Def) {
        let module = self.classes.module(def);
        let type_of = |value: Inst| module.type_of(value).map(|ty| self.classes.leader(def.with(ty)));
        match module.op(def.inst) {
            // It is only for two different types.
            Op::CopyLogical if module.ids(def.inst).all(|source| type_of(source) == type_of(def.inst)) => {
                self.instruction_as(Op::CopyObject, def)
            }
            Op::FunctionCall => match module.view::<Call>(def.inst) {
                Some(call) if self.symbols.mismatched.contains(&def.with(call.callee)) => self.casting_call(def, call),
                _ => self.instruction(def),
            },
            _ => self.instruction(def),
        }
    }

    fn casting_call(&mut self, def: Def, Call { callee, arguments, .. }: Call) {
        let classes = self.classes;
        let expected = parameter_types(classes, classes.leader(def.with(callee)));
        let mut passed = Vec::new();
        for (argument, expected) in arguments.iter().zip(expected) {
            let found = classes.module(def).type_of(argument).map(|ty| classes.leader(def.with(ty)));
            let mut value = self.id(def.with(argument));
            if found != Some(classes.leader(expected)) {
                let cast = [self.id(expected), self.new_id(), value];
                self.head(Op::Bitcast, 1 + cast.len());
                self.words.extend(cast);
                value = cast[1];
            }
            passed.push(value);
        }
        self.instruction(def);
        let start = self.words.len() - passed.len();
        self.words[start..].copy_from_slice(&passed);
    }
}

/// Some debug information may refer forward to more of its kind.
fn waits_for(classes: &Classes, user: Def, used: Def) -> bool {
    user.unit != used.unit || classes.module(user).comes_before(used.inst, user.inst)
}
