//! Writes a module, or one instruction, as assembly.

use std::fmt::{self, Write};

use super::{Names, escape_controls, number, quote};
use crate::grammar::*;
use crate::{Field, Inst, Module, Operand, Section, TypeKind};

/// The column in which opcodes start.
pub(super) const OPCODE_COLUMN: usize = 15;
const LONGEST_MESSAGE_LINE: usize = 200;

impl Module {
    /// The module as assembly that [`assemble`](Self::assemble) and `spirv-as` read.
    pub fn disassemble(&self) -> String {
        let module = self.finished();
        let version = module.version();
        let generator = module.generator();
        let bound = module.id_bound();
        let mut out = format!("; SPIR-V\n; Version: {version}\n; Generator: {generator:#010x}\n; Bound: {bound}\n");
        let names = Names::new(&module);
        for section in Section::ALL {
            names.write_children(section.container(), &mut out).expect("a String takes any text");
        }
        out
    }
}

impl Names<'_> {
    /// One instruction on one line, for a message: a long one is cut short, and control characters are escaped.
    pub fn show(&self, inst: Inst) -> String {
        let mut text = if self.module.has_result(inst) { format!("%{} = ", self.get(inst)) } else { String::new() };
        self.write_after_result(inst, &mut text).expect("a String takes any text");
        if let Some((cut, _)) = text.char_indices().nth(LONGEST_MESSAGE_LINE) {
            text.replace_range(cut.., " ...");
        }
        escape_controls(&text).into_owned()
    }

    /// [`show`](Self::show), with the function and the source line that the instruction stands in.
    pub fn locate(&self, inst: Inst) -> String {
        let function = self.module.function_of(inst).map(|function| format!(" in {}", self.get(function)));
        let source = self.module.source_line(inst).map(|at| format!(" ({}:{})", escape_controls(&at.file), at.line));
        [Some(self.show(inst)), function, source].into_iter().flatten().collect()
    }

    fn write_children(&self, container: Inst, out: &mut String) -> fmt::Result {
        for inst in self.module.children(container) {
            let result = if self.module.has_result(inst) { format!("%{} = ", self.get(inst)) } else { String::new() };
            write!(out, "{result:>OPCODE_COLUMN$}")?;
            self.write_after_result(inst, out)?;
            out.push('\n');
            self.write_children(inst, out)?;
            if self.module.op(inst) == Op::Function {
                writeln!(out, "{:OPCODE_COLUMN$}OpFunctionEnd", "")?;
            }
        }
        Ok(())
    }

    fn write_after_result(&self, inst: Inst, out: &mut String) -> fmt::Result {
        let module = self.module;
        let op = self.module.op(inst);
        match op.info() {
            Some(info) => out.push_str(info.name()),
            None => write!(out, "OpUnknown({}, {})", op.0, module.word_count(inst))?,
        }
        if let Some(ty) = module.type_of(inst) {
            write!(out, " %{}", self.get(ty))?;
        }
        // After one raw word an assembler no longer follows the grammar, so the rest is raw too.
        let mut is_raw = false;
        for field in module.fields(inst) {
            if let [Operand::Id(def)] = field.words {
                write!(out, " %{}", self.get(*def))?;
            } else if let Some(text) = self.literal(inst, field).filter(|_| !is_raw) {
                write!(out, " {text}")?;
            } else {
                is_raw = true;
                field.words.iter().filter_map(|word| word.word()).try_for_each(|word| write!(out, " !{word}"))?;
            }
        }
        Ok(())
    }

    /// A literal as text, unless no text gives the same words back.
    fn literal(&self, inst: Inst, field: Field) -> Option<String> {
        let module = self.module;
        let kind = field.spec?.kind;
        let word = field.words[0].word()?;
        match kind {
            OperandKind::LiteralString => quoted(field.words),
            OperandKind::LiteralFloat => number::format(word.into(), TypeKind::Float { width: 32, encoding: None }),
            OperandKind::LiteralContextDependentNumber => {
                let typed = if module.op(inst) == Op::Switch { module.id_at(inst, 0)? } else { inst };
                number::format(raw_bits(field.words)?, module.kind_of(typed))
            }
            // Older releases of spirv-as know the instructions of this set only by number.
            OperandKind::LiteralExtInstInteger if module.ext_set(inst) == Some(ExtSet::DebugPrintf) => {
                Some(word.to_string())
            }
            _ => literal_name(kind, word, module.ext_set(inst)),
        }
    }
}

/// The text of a word that is neither a string nor a typed number, if the grammar knows its value.
pub(super) fn literal_name(kind: OperandKind, word: u32, set: Option<ExtSet>) -> Option<String> {
    match kind {
        OperandKind::LiteralSpecConstantOpInteger => Some(Op::from(word).info()?.name()[2..].to_owned()),
        OperandKind::LiteralExtInstInteger => match set? {
            // spirv-as knows the instructions of this set only by number.
            ExtSet::DebugBreak => Some(word.to_string()),
            set => set
                .instruction(word)
                .map(|info| info.name().to_owned())
                .or(set.is_non_semantic().then(|| word.to_string())),
        },
        _ if kind.category() == Category::Literal => Some(word.to_string()),
        _ => {
            let mut text = String::new();
            kind.format(word, &mut text).ok()?;
            Expected::new(&[]).found(kind, word).then_some(text)
        }
    }
}

/// The one or two words of a number.
pub(super) fn raw_bits(words: &[Operand]) -> Option<u64> {
    match *words {
        [Operand::Word(low)] => Some(low.into()),
        [Operand::Word(low), Operand::Word(high)] => Some(u64::from(high) << 32 | u64::from(low)),
        _ => None,
    }
}

fn quoted(operands: &[Operand]) -> Option<String> {
    let words: Vec<u32> = operands.iter().filter_map(|operand| operand.word()).collect();
    let text = String::from_utf8(quote::escaped(&words)?).ok()?;
    Some(format!("\"{text}\""))
}
