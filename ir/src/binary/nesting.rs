//! Which section, function or block each instruction of a binary falls into.

use crate::grammar::{Op, OpClass};
use crate::{Inst, Module, Section};

pub(super) struct Nesting {
    section: Section,
    function: Option<Inst>,
    /// The block that still lacks its terminator.
    block: Option<Inst>,
    has_blocks: bool,
}

impl Nesting {
    pub(super) fn new() -> Nesting {
        Nesting { section: Section::Capabilities, function: None, block: None, has_blocks: false }
    }

    /// The list that `inst` goes into.
    #[inline(always)]
    pub(super) fn place(&mut self, module: &Module, op: Op, class: OpClass, inst: Inst) -> Result<Inst, String> {
        use OpClass::*;
        match (self.block, class) {
            (Some(block), Memory | Arithmetic | Composite | Conversion | RelationalAndLogical | Bit) => Ok(block),
            (Some(block), _) if op.is_branch() => {
                self.block = None;
                Ok(block)
            }
            (Some(block), _) if op.is_merge() || matches!(op, Op::Phi | Op::ExtInst | Op::FunctionCall) => Ok(block),
            (None, Debug) if self.section == Section::Names && matches!(op, Op::Name | Op::MemberName) => {
                Ok(self.section.container())
            }
            (None, Annotation) if self.section == Section::Annotations => Ok(self.section.container()),
            (None, TypeDeclaration | ConstantCreation) if self.section == Section::Globals => {
                Ok(self.section.container())
            }
            _ => self.place_any(module, op, inst),
        }
    }

    #[inline]
    fn place_any(&mut self, module: &Module, op: Op, inst: Inst) -> Result<Inst, String> {
        let Some(function) = self.function else { return self.place_in_module(op, inst) };
        if op == Op::Label {
            self.close_block(module, op)?;
            (self.block, self.has_blocks) = (Some(inst), true);
            return Ok(function);
        }
        match self.block {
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

    fn close_block(&mut self, module: &Module, next: Op) -> Result<(), String> {
        let Some(block) = self.block.take() else { return Ok(()) };
        // An unknown opcode may be a terminator.
        match module.list(block).last {
            Some(last) if module.op(last).info().is_none() => Ok(()),
            _ => Err(format!("the block before this {next} does not end with a branch or another terminator")),
        }
    }

    pub(super) fn end_function(&mut self, module: &Module) -> Result<(), String> {
        self.close_block(module, Op::FunctionEnd)?;
        self.function.take().map(drop).ok_or_else(|| "OpFunctionEnd stands outside a function".into())
    }

    pub(super) fn is_in_function(&self) -> bool {
        self.function.is_some()
    }
}
