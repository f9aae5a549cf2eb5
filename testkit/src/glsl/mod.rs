//! Short random GLSL compute shaders for the translators, which have to take the shader before it is optimized too.

mod flow;
mod places;
mod types;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::random::Rng;

/// A symbol and its alternatives. In those, a name in backquotes is a symbol, and `#` the counter of the loop.
type Production<'a> = (&'static str, &'a [&'static str]);

const MAX_NESTING: usize = 2;
const MAX_OPERATION_DEPTH: usize = 3;

/// What a shader computes with. It defines the symbols that [`flow::GRAMMAR`] leaves open.
struct Vocabulary {
    declarations: String,
    locals: String,
    alternatives: HashMap<&'static str, Vec<&'static str>>,
}

impl Vocabulary {
    fn new(declarations: String, locals: String, grammar: &[Production]) -> Self {
        let productions = flow::GRAMMAR.iter().chain(grammar);
        let alternatives = productions.map(|&(symbol, alternatives)| (symbol, alternatives.to_vec())).collect();
        Vocabulary { declarations, locals, alternatives }
    }

    /// Gives a symbol only some of its alternatives, so that those meet often.
    fn sample(&mut self, rng: &mut Rng, (symbol, alternatives): Production, count: RangeInclusive<usize>) {
        let count = count.start() + rng.below(count.end() - count.start() + 1);
        self.alternatives.insert(symbol, (0..count).filter_map(|_| rng.choose(alternatives)).collect());
    }
}

struct Writer<'v> {
    rng: Rng,
    vocabulary: &'v Vocabulary,
    in_main: bool,
    nesting: usize,
    loops: usize,
    operations_left: usize,
}

/// The shader of a seed.
pub fn shader(seed: u64) -> String {
    let mut rng = Rng(seed);
    let vocabulary = if rng.one_in(2) { places::vocabulary(&mut rng) } else { types::vocabulary(&mut rng) };
    let operations_left = 1 + rng.below(MAX_OPERATION_DEPTH);
    let mut writer = Writer { rng, vocabulary: &vocabulary, in_main: false, nesting: 1, loops: 0, operations_left };
    let callee = writer.expand("`block`\nreturn `value`;");
    (writer.in_main, writer.nesting) = (true, 0);
    let main = writer.expand("`block`\n`statement`\ndata.hash = data.hash * 31u + `result`;");
    let Vocabulary { declarations, locals, .. } = &vocabulary;
    format!(
        "#version 450{declarations}uint callee(uint a) {{\n{locals}\n{callee}\n}}\n\
         void main() {{\ndata.hash = 1u;\nuint a = data.array[0];\n{locals}\n{main}\n}}\n"
    )
}

impl Writer<'_> {
    fn expand(&mut self, template: &str) -> String {
        let counter = if self.loops > 1 { "i2" } else { "i1" };
        let template = template.replace('#', counter);
        let pieces = template.split('`').enumerate();
        pieces.map(|(index, piece)| if index % 2 == 0 { piece.into() } else { self.symbol(piece) }).collect()
    }

    fn symbol(&mut self, name: &str) -> String {
        let template = match name {
            "statement" => return self.statement(),
            "call" if self.in_main => "callee(`variable`)",
            "call" => "a",
            "break" if self.loops > 0 => "break;",
            "break" => "",
            "return" if self.in_main => "return;",
            "return" => "return b;",
            _ if self.vocabulary.alternatives.contains_key(name) => {
                self.rng.choose(&self.vocabulary.alternatives[name]).expect("a symbol has alternatives")
            }
            _ => return self.expression(name),
        };
        self.expand(template)
    }

    /// An operation, a place or a leaf of the type `ty`.
    fn expression(&mut self, ty: &str) -> String {
        assert!(!ty.contains(' '), "the grammar has no symbol {ty}");
        if self.operations_left == 0 || self.rng.one_in(3) {
            let kind = if self.rng.one_in(3) { "leaf" } else { "place" };
            return self.symbol(&format!("{ty} {kind}"));
        }
        self.operations_left -= 1;
        let text = self.symbol(&format!("{ty} operation"));
        self.operations_left += 1;
        text
    }

    fn statement(&mut self) -> String {
        let kind = match self.rng.below(10) {
            0..3 if self.nesting < MAX_NESTING => "loop",
            3 if self.nesting < MAX_NESTING => "branch",
            _ => return self.symbol("simple"),
        };
        let outer = (self.nesting, self.loops);
        (self.nesting, self.loops) = (self.nesting + 1, self.loops + usize::from(kind == "loop"));
        let text = self.symbol(kind);
        (self.nesting, self.loops) = outer;
        text
    }
}
