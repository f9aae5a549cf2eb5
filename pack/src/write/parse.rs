//! Finds the shape of each instruction by the grammar, and numbers the ids in the order in which they are coded.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::{Category, Op, OperandKind};
use spv_opt_ir::stream::{self, Binary};

use crate::hash::{hash, mix};
use crate::model::{BOUND, HEADER_WORDS};
use crate::shape::{Definition, Operand, Shape};

/// The shapes so far, with their numbers.
#[derive(Default)]
pub(super) struct Shapes(FxHashMap<Shape, u32>);

impl Shapes {
    fn number(&mut self, shape: Shape) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(shape).or_insert(next)
    }

    pub(super) fn into_list(self) -> Vec<Shape> {
        let mut list = vec![Shape::default(); self.0.len()];
        self.0.into_iter().for_each(|(shape, number)| list[number as usize] = shape);
        list
    }
}

/// A module as it will come back.
pub(super) struct Parsed {
    pub words: Vec<u32>,
    /// Of each instruction.
    pub shapes: Vec<u32>,
    /// The hashes of its short runs of instructions, in order and each once. Similar modules share many.
    pub features: Vec<u32>,
}

impl Parsed {
    pub(super) fn new(words: Vec<u32>, is_opaque: bool, shapes: &mut Shapes) -> Parsed {
        let renumbered = if is_opaque { None } else { renumbered(&words) };
        let (words, instructions) = renumbered.unwrap_or_else(|| verbatim(words));
        let runs = instructions.windows(3).map(|run| hash!(run[0].print, run[1].print, run[2].print));
        let mut features: Vec<u32> = runs.chain(instructions.iter().map(|each| each.print)).collect();
        features.sort_unstable();
        features.dedup();
        Parsed { words, shapes: instructions.into_iter().map(|each| shapes.number(each.shape)).collect(), features }
    }
}

struct Instruction {
    shape: Shape,
    /// A hash that does not depend on the numbering of ids.
    print: u32,
}

/// Takes every word for a literal, since any may be an id.
fn verbatim(words: Vec<u32>) -> (Vec<u32>, Vec<Instruction>) {
    let mut instructions = Vec::new();
    let mut start = HEADER_WORDS;
    while let Some(&first) = words.get(start) {
        let count = (first >> 16) as usize;
        let shape = Shape { opcode: first as u16, operands: vec![Operand::Literal; count - 1], ..Shape::default() };
        instructions.push(Instruction { shape, print: mix(0, first) });
        start += count;
    }
    (words, instructions)
}

/// None if the grammar does not explain every word.
fn renumbered(original: &[u32]) -> Option<(Vec<u32>, Vec<Instruction>)> {
    let binary = Binary::new(original).ok()?;
    let mut words = original.to_vec();
    let mut instructions = Vec::new();
    let mut numbers = FxHashMap::default();
    let mut prints_of_ids = FxHashMap::default();
    let mut is_in_function = false;
    for parsed in binary.instructions(false) {
        let parsed = parsed.ok()?;
        let shape = shape_of(&parsed, is_in_function);
        is_in_function = parsed.op == Op::Function || is_in_function && parsed.op != Op::FunctionEnd;
        let mut print = mix(0, shape.opcode.into());
        let (head, operands) = parsed.operands.split_at(shape.head_words() - 1);
        let (before, after) = head.split_at(shape.codes_type_first().into());
        for &operand in before.iter().chain(operands).chain(after) {
            if operand.kind.category() != Category::Id {
                print = parsed.words_of(operand).iter().fold(print, |print, &word| mix(print, word));
                continue;
            }
            let word = &mut words[parsed.offset + usize::from(operand.offset)];
            print = mix(print, prints_of_ids.get(word).copied().unwrap_or(0));
            let next = numbers.len() as u32 + 1;
            *word = *numbers.entry(*word).or_insert(next);
        }
        let is_global = shape.result == Some(Definition::Global);
        prints_of_ids.insert(parsed.result_id, if is_global { print } else { shape.opcode.into() });
        instructions.push(Instruction { shape, print });
    }
    words[BOUND] = numbers.len() as u32 + 1;
    Some((words, instructions))
}

fn shape_of(parsed: &stream::Parsed, is_in_function: bool) -> Shape {
    let definition = match parsed.op {
        Op::Label => Definition::Label,
        _ if is_in_function => Definition::Value,
        _ => Definition::Global,
    };
    let result = (parsed.result_id != 0).then_some(definition);
    let mut shape = Shape { opcode: parsed.op.0, has_type: parsed.type_id != 0, result, operands: Vec::new() };
    for &operand in &parsed.operands[shape.head_words() - 1..] {
        let words = parsed.words_of(operand);
        match operand.kind {
            kind if kind.category() == Category::Id => shape.operands.push(Operand::Id),
            OperandKind::LiteralString if is_padded_string(words) => shape.operands.push(Operand::Text),
            _ => shape.operands.extend(words.iter().map(|_| Operand::Literal)),
        }
    }
    shape
}

/// Whether the first NUL is in the last word, and only NULs follow it.
fn is_padded_string(words: &[u32]) -> bool {
    let mut padding = words.iter().flat_map(|word| word.to_le_bytes()).skip_while(|&byte| byte != 0);
    (1..=4).contains(&padding.clone().count()) && padding.all(|byte| byte == 0)
}
