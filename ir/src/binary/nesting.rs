//! The second sweep of reading: which section, function or block each instruction falls into.
//!
//! Each record starts out linked to its neighbours in the binary, so only the ends of a run need fixing.

use crate::grammar::Op;
use crate::order::FIRST_RECORD;
use crate::{Inst, Module, Section};

/// For each low opcode, whether it always goes where the instruction before it went.
type Followers = [bool; 256];

const fn followers(mut ranges: &[(Op, Op)]) -> Followers {
    let mut table = [false; 256];
    while let [(Op(first), Op(last)), rest @ ..] = ranges {
        let mut op = *first;
        while op <= *last {
            table[op as usize] = true;
            op = op + 1;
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

/// Sorts the records into their lists. `function_ends` has the number of records before each `OpFunctionEnd`.
///
/// A fault comes with the number of instructions before it.
#[inline(never)]
pub(super) fn nest(module: &mut Module, function_ends: &[usize]) -> Result<(), (usize, String)> {
    module.link_in_order();
    let mut nesting = Nesting { at: FIRST_RECORD, end: 0, section: Section::Capabilities, module };
    for (passed, &end) in function_ends.iter().enumerate() {
        nesting.end = end;
        nesting.through_function().map_err(|why| (nesting.at - FIRST_RECORD + passed, why))?;
    }
    nesting.end = nesting.module.handle_bound();
    nesting.through_rest().map_err(|why| (nesting.at - FIRST_RECORD + function_ends.len(), why))
}

struct Nesting<'m> {
    module: &'m mut Module,
    /// The next record, and the one before which a function or the input ends.
    at: usize,
    end: usize,
    section: Section,
}

impl Nesting<'_> {
    fn through_function(&mut self) -> Result<(), String> {
        let function = self.sections()?.ok_or("OpFunctionEnd stands outside a function")?;
        self.function(function)?.map_or(Ok(()), |_| Err(unended(Op::FunctionEnd)))
    }

    fn through_rest(&mut self) -> Result<(), String> {
        let Some(function) = self.sections()? else { return Ok(()) };
        self.function(function)?;
        Err("the input ends inside a function, before OpFunctionEnd".into())
    }

    #[inline(always)]
    fn peek(&self) -> Option<Op> {
        (self.at < self.end).then(|| self.module.records[self.at].op)
    }

    /// Puts the next record into `parent`, and those after it that are `followers`.
    #[inline(always)]
    fn take(&mut self, parent: Inst, followers: &Followers) {
        let records = &mut self.module.records[..self.end];
        let mut at = self.at;
        loop {
            records[at].parent = Some(parent);
            at += 1;
            if records.get(at).is_none_or(|next| followers.get(usize::from(next.op.0)) != Some(&true)) {
                break self.at = at;
            }
        }
    }

    /// The same, as the end of `parent`'s list. Returns the first.
    #[inline(always)]
    fn append(&mut self, parent: Inst, followers: &Followers) -> Inst {
        let first = Inst::from_index(self.at);
        self.take(parent, followers);
        self.module.append_run(parent, first, Inst::from_index(self.at - 1));
        first
    }

    /// Goes on through the next `OpFunction`, if there is one.
    fn sections(&mut self) -> Result<Option<Inst>, String> {
        while let Some(op) = self.peek() {
            self.section = self.section_for(op)?;
            let followers = match self.section {
                Section::Names => &NAMES,
                Section::Annotations => &ANNOTATIONS,
                Section::Globals => &GLOBALS,
                _ => &NOTHING,
            };
            let inst = self.append(self.section.container(), followers);
            if op == Op::Function {
                self.module.record_mut(inst).list = self.module.new_list();
                return Ok(Some(inst));
            }
        }
        Ok(None)
    }

    fn section_for(&self, op: Op) -> Result<Section, String> {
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
        Ok(section)
    }

    /// Takes all up to the end. Returns the last block if that lacks its terminator.
    fn function(&mut self, function: Inst) -> Result<Option<Inst>, String> {
        let mut has_blocks = false;
        while let Some(op) = self.peek() {
            if op == Op::Label {
                has_blocks = true;
                let label = self.append(function, &NOTHING);
                if !self.block(function, label)? {
                    return self.peek().map_or(Ok(Some(label)), |next| Err(unended(next)));
                }
                continue;
            }
            fits_function(op, has_blocks)?;
            let is_marker = matches!(op, Op::Line | Op::NoLine) || op.is_ext_inst();
            if op != Op::FunctionParameter && !is_marker && op.info().is_some() {
                return Err(format!("{op} must stand in a block, after an OpLabel"));
            }
            self.append(function, &NOTHING);
        }
        Ok(None)
    }

    /// Takes all up to a terminator, a label or the end. Returns whether that ends the block.
    #[inline(always)]
    fn block(&mut self, function: Inst, label: Inst) -> Result<bool, String> {
        let first = self.at;
        let is_ended = loop {
            match self.peek() {
                Some(op) if CODE.get(usize::from(op.0)) == Some(&true) => self.take(label, &CODE),
                // An unknown opcode may be a terminator.
                None | Some(Op::Label) => break self.module.records[self.at - 1].op.info().is_none(),
                Some(op) => {
                    if !op.is_branch() {
                        fits_function(op, true)?;
                    }
                    self.take(label, &NOTHING);
                    if op.is_terminator() {
                        break true;
                    }
                }
            }
        };
        if is_ended {
            self.module.add_block(function, label, Inst::from_index(first), Inst::from_index(self.at - 1));
        }
        Ok(is_ended)
    }
}

fn fits_function(op: Op, has_blocks: bool) -> Result<(), String> {
    match op {
        Op::Function => Err("OpFunction stands inside another function, which lacks OpFunctionEnd".into()),
        Op::FunctionParameter if has_blocks => {
            Err("OpFunctionParameter must come before the function's first block".into())
        }
        _ if Section::of(op).is_some() => Err(format!("{op} may not stand inside a function")),
        _ => Ok(()),
    }
}

#[cold]
fn unended(next: Op) -> String {
    format!("the block before this {next} does not end with a branch or another terminator")
}
