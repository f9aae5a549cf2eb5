//! What is known of a module before any input is chosen.

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::{Cfg, Constructs};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::Switch;
use spv_opt_ir::{Func, Inst, InstMap, Module, Section, TypeKind, decode_string};

use crate::float::Float;
use crate::value::{Format, Scalar};
use crate::world::Dictionary;

/// An entry point, or an exported function.
pub(crate) struct Entry {
    pub name: String,
    /// None for an exported function.
    pub model: Option<ExecutionModel>,
    pub function: Func,
    pub interface: Vec<Inst>,
}

pub(crate) struct Program<'m> {
    pub module: &'m Module,
    pub entries: Vec<Entry>,
    /// Rises along the structured order of each function.
    pub order: InstMap<u32>,
    pub is_kernel: bool,
    pub address: Format,
    /// Whether what an invocation computes may depend on the rest of its workgroup.
    pub cooperates: bool,
    /// Whether invocations wait for each other at something that is no barrier, and which an optimizer may delete.
    pub interleaves: bool,
}

impl<'m> Program<'m> {
    pub(crate) fn new(module: &'m Module) -> Program<'m> {
        let is_narrow = module.models().is_some_and(|models| models.addressing == AddressingModel::Physical32);
        let entries = entries(module);
        let may_be_kernel = |entry: &Entry| entry.model.is_none_or(|model| model == ExecutionModel::Kernel);
        let mut program = Program {
            module,
            // A shader may declare the capability for nothing.
            is_kernel: module.has_capability(Capability::Kernel) && entries.iter().any(may_be_kernel),
            entries,
            order: InstMap::new(module),
            address: Format::Address(if is_narrow { 32 } else { 64 }),
            cooperates: false,
            interleaves: false,
        };
        for inst in module.functions().flat_map(|function| module.descendants(function)) {
            let op = module.op(inst);
            program.cooperates |= is_collective(op);
            program.interleaves |= is_collective(op) && op != Op::ControlBarrier;
        }
        let mut next = 0;
        for function in module.functions().filter(|&function| module.entry_block(function).is_some()) {
            let cfg = Cfg::new(module, function);
            for block in Constructs::new(&cfg).order().iter().map(|&node| cfg.block(node)) {
                for inst in std::iter::once(block.0).chain(module.insts(block)) {
                    program.order[inst] = next;
                    next += 1;
                }
            }
        }
        program
    }

    pub(crate) fn dictionary(&self) -> Dictionary {
        let module = self.module;
        let mut dictionary = Dictionary::default();
        for inst in module.section(Section::Globals) {
            match self.scalar_format(inst).zip(module.constant_bits(inst)) {
                Some((Format::Float(float), bits)) => dictionary.floats.push(float.decode(bits)),
                Some((format, bits)) => dictionary.integers.push(Scalar::new(format, bits).signed()),
                None => {}
            }
        }
        let switches = module.all_insts().filter_map(|inst| module.view::<Switch>(inst));
        dictionary.integers.extend(switches.flat_map(|switch| switch.cases()).map(|(literal, _)| literal as i64));
        dictionary
    }

    /// The format of a scalar value.
    pub(crate) fn scalar_format(&self, inst: Inst) -> Option<Format> {
        match self.module.kind_of(inst) {
            TypeKind::Bool => Some(Format::Bool),
            TypeKind::Int { width: width @ 1..=64, .. } => Some(Format::Int(width as u8)),
            TypeKind::Float { width, encoding } => Float::new(width, encoding).map(Format::Float),
            _ => None,
        }
    }

    /// Each specialization constant that has a `SpecId`, after that id.
    pub(crate) fn specializations(&self) -> impl Iterator<Item = (u32, Inst)> {
        let constants = self.module.section(Section::Globals).filter(|&inst| self.module.op(inst).is_spec_constant());
        constants.filter_map(|inst| Some((self.module.decoration_word(inst, Decoration::SpecId)?, inst)))
    }
}

pub(crate) fn is_collective(op: Op) -> bool {
    match op.class() {
        OpClass::Derivative | OpClass::NonUniform | OpClass::Group => true,
        _ => op == Op::ControlBarrier || has_implicit_lod(op),
    }
}

pub(crate) fn has_implicit_lod(op: Op) -> bool {
    matches!(
        op,
        Op::ImageQueryLod
            | Op::ImageSampleImplicitLod
            | Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSparseSampleImplicitLod
            | Op::ImageSparseSampleDrefImplicitLod
    )
}

pub(crate) fn linkage_name(module: &Module, target: Inst) -> Option<String> {
    Some(decode_string(module.decoration(target, Decoration::LinkageAttributes)?.arguments))
}

/// The entry points; in a library, which has none, the exported functions.
fn entries(module: &Module) -> Vec<Entry> {
    let entry_points = module.entry_points().map(|(_, entry)| Entry {
        name: entry.name.to_string(),
        model: Some(entry.model),
        function: entry.function,
        interface: entry.interface.iter().collect(),
    });
    let entries: Vec<_> = entry_points.collect();
    if !entries.is_empty() {
        return entries;
    }
    let exported = module.functions().filter(|&function| module.linkage(function) == Some(LinkageType::Export));
    let entry = |function: Func| {
        Some(Entry { name: linkage_name(module, function.0)?, model: None, function, interface: Vec::new() })
    };
    // Of two with one name, a linker can take only one.
    let mut names = FxHashSet::default();
    exported.filter_map(entry).filter(|entry| names.insert(entry.name.clone())).collect()
}
