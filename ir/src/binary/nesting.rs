//! Which section, function or block each instruction of a binary falls into.

use crate::grammar::Op;
use crate::module::Record;
use crate::{Inst, Module, Section};

/// For each low opcode, whether it plainly goes where the instruction before it went.
type Followers = [bool; 256];

const fn followers(mut ranges: &[(Op, Op)]) -> Followers {
    let mut table = [false; 256];
    while let [(Op(first), Op(last)), rest @ ..] = ranges {
        let mut op = *first;
        while op <= *last {
            (table[op as usize], op) = (true, op + 1);
        }
        ranges = rest;
    }
    table
}

static NOTHING: Followers = followers(&[]);
static NAMES: Followers = followers(&[(Op::Name, Op::MemberName)]);
static ANNOTATIONS: Followers = followers(&[(Op::Decorate, Op::GroupMemberDecorate)]);
static GLOBALS: Followers =
    followers(&[(Op::ExtInst, Op::ExtInst), (Op::TypeVoid, Op::SpecConstantOp), (Op::Variable, Op::Variable)]);
static CODE: Followers = followers(&[
    (Op::Line, Op::Line),
    (Op::ExtInst, Op::ExtInst),
    (Op::FunctionCall, Op::InBoundsPtrAccessChain),
    (Op::VectorExtractDynamic, Op::SelectionMerge),
]);

pub(super) struct Nesting {
    section: Section,
    function: Option<Inst>,
    /// The block that still lacks its terminator.
    block: Option<Inst>,
    has_blocks: bool,
    /// The list that is being filled. It learns where it ends only when another list's turn comes.
    parent: Inst,
    followers: &'static Followers,
}

impl Nesting {
    pub(super) fn new() -> Nesting {
        let (section, parent) = (Section::Capabilities, Section::Markers.container());
        Nesting { section, function: None, block: None, has_blocks: false, parent, followers: &NOTHING }
    }

    /// Adds a record to the module, at the end of the list that it belongs in.
    #[inline(always)]
    pub(super) fn append(&mut self, module: &mut Module, record: Record) -> Result<(), String> {
        let (op, prev) = (record.op, Inst::new(module.records.len() as u32 - 1));
        module.records.push(Record { parent: Some(self.parent), prev, ..record });
        if self.followers.get(usize::from(op.0)) == Some(&true) { Ok(()) } else { self.turn(module, op) }
    }

    /// Goes on to the list that the latest record belongs in.
    #[inline(never)]
    fn turn(&mut self, module: &mut Module, op: Op) -> Result<(), String> {
        let inst = latest(module);
        let parent = self.place(module, op, inst)?;
        if parent != self.parent {
            self.end_list(module, module.prev(inst));
            let list = module.list_mut(parent);
            list.first.get_or_insert(inst);
            let prev = list.last.replace(inst);
            let record = module.record_mut(inst);
            (record.parent, record.prev, self.parent) = (Some(parent), prev, parent);
        }
        if op == Op::Label {
            // No block is empty, so its turn comes at once.
            module.list_mut(parent).last = Some(inst);
            (module.record_mut(inst).list, self.parent) = (module.new_block_list(parent, inst.following()), inst);
        } else if op == Op::Function {
            module.record_mut(inst).list = module.new_list();
        }
        self.followers = match self.section {
            _ if self.block.is_some() => &CODE,
            Section::Names => &NAMES,
            Section::Annotations => &ANNOTATIONS,
            Section::Globals => &GLOBALS,
            _ => &NOTHING,
        };
        Ok(())
    }

    #[inline]
    fn end_list(&self, module: &mut Module, last: Option<Inst>) {
        let list = module.list_mut(self.parent);
        if let Some(first) = list.first {
            list.last = last;
            module.record_mut(first).prev = None;
        }
    }

    /// Completes the lists at the end of the input.
    pub(super) fn finish(self, module: &mut Module) -> Result<(), String> {
        if self.function.is_some() {
            return Err("the input ends inside a function, before OpFunctionEnd".into());
        }
        self.end_list(module, Some(latest(module)));
        module.link_forwards();
        Ok(())
    }

    /// The list that `inst` goes into.
    #[inline]
    fn place(&mut self, module: &Module, op: Op, inst: Inst) -> Result<Inst, String> {
        let Some(function) = self.function else { return self.place_in_module(op, inst) };
        if op == Op::Label {
            self.close_block(module, module.prev(inst), op)?;
            (self.block, self.has_blocks) = (Some(inst), true);
            return Ok(function);
        }
        match self.block {
            Some(block) if op.is_branch() => {
                self.block = None;
                Ok(block)
            }
            _ if op == Op::Function => {
                Err("OpFunction stands inside another function, which lacks OpFunctionEnd".into())
            }
            _ if Section::of(op).is_some() => Err(format!("{op} may not stand inside a function")),
            _ if op == Op::FunctionParameter && self.has_blocks => {
                Err("OpFunctionParameter must come before the function's first block".into())
            }
            Some(block) => {
                self.block = self.block.filter(|_| !op.is_terminator());
                Ok(block)
            }
            None if matches!(op, Op::FunctionParameter | Op::Line | Op::NoLine) || op.is_ext_inst() => Ok(function),
            None if op.info().is_none() => Ok(function),
            None => Err(format!("{op} must stand in a block, after an OpLabel")),
        }
    }

    fn place_in_module(&mut self, op: Op, inst: Inst) -> Result<Inst, String> {
        let section = match Section::of(op) {
            Some(section) => section,
            None if op.info().is_none() => self.section,
            None if matches!(op, Op::Line | Op::NoLine) || op.is_ext_inst() => self.section.max(Section::Globals),
            None if op.is_variable() || matches!(op, Op::Undef | Op::PoisonKHR) => Section::Globals,
            None if matches!(op, Op::AsmTargetINTEL | Op::AsmINTEL) => Section::Globals,
            // The body of a graph is not in a block.
            None if op == Op::CompositeExtract && self.section == Section::Functions => Section::Functions,
            None => return Err(format!("{op} must stand inside a function")),
        };
        if section < self.section {
            return Err(format!("{op} is out of order: {section:?} must come before {:?}", self.section));
        }
        self.section = section;
        if op == Op::Function {
            (self.function, self.has_blocks) = (Some(inst), false);
        }
        Ok(section.container())
    }

    #[inline]
    fn close_block(&mut self, module: &Module, last: Option<Inst>, next: Op) -> Result<(), String> {
        // An unknown opcode may be a terminator.
        if self.block.take().is_some() && last.is_none_or(|last| module.op(last).info().is_some()) {
            return Err(format!("the block before this {next} does not end with a branch or another terminator"));
        }
        Ok(())
    }

    pub(super) fn end_function(&mut self, module: &Module) -> Result<(), String> {
        self.close_block(module, Some(latest(module)), Op::FunctionEnd)?;
        self.followers = &NOTHING;
        self.function.take().map(drop).ok_or_else(|| "OpFunctionEnd stands outside a function".into())
    }
}

#[inline]
fn latest(module: &Module) -> Inst {
    Inst::from_index(module.records.len() - 1)
}
