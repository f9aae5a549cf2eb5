//! Editing blocks and the edges between them.

use smallvec::SmallVec;

use super::{Change, Editor, Position};
use crate::grammar::{Op, StorageClass};
use crate::{Block, Func, Inst, Operand, Type, Use, operands};

impl Editor {
    /// Adds an empty block. It needs a terminator before the pass ends.
    ///
    /// # Panics
    ///
    /// Where [`insert`](Self::insert) does.
    pub fn add_block(&mut self, at: Position) -> Block {
        Block(self.insert(at, Op::Label, None, &[]))
    }

    /// Ends a block with a branch to `target`.
    pub fn branch(&mut self, from: Block, target: Block) -> Inst {
        self.insert(Position::End(from), Op::Branch, None, operands![target])
    }

    /// The first place in a block for ordinary code: after its phis or variables.
    pub fn start_of_code(&self, block: Block) -> Position {
        self.insts(block).find(|&inst| !self.is_prologue(inst)).map_or(Position::End(block), Position::Before)
    }

    /// The last place in a block for ordinary code: before its merge instruction and terminator.
    #[inline]
    pub fn end_of_code(&self, block: Block) -> Position {
        self.merge_inst(block).or(self.terminator(block)).map_or(Position::End(block), Position::Before)
    }

    /// Adds a variable to a function.
    ///
    /// # Panics
    ///
    /// If the function has no body.
    pub fn add_local(&mut self, function: Func, pointee: Type) -> Inst {
        let entry = self.entry_block(function).expect("a local variable in a function without a body");
        let ty = self.pointer_type(StorageClass::Function, pointee);
        self.value(Position::Start(entry), Op::Variable, ty, operands![StorageClass::Function])
    }

    /// Moves `first` and all after it into a new block right after their own, which is left without a terminator.
    /// The phis of its successors follow. Linear in what is moved.
    ///
    /// # Panics
    ///
    /// If `first` is in no block, or in one that has been erased.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let old = self.block_of(first).expect("a split outside a block");
        let new = self.add_block(Position::After(old.0));
        self.move_rest(first, new);
        self.rename_in_phis(old, new);
        new
    }

    /// Moves `first` and all after it to the end of another block.
    ///
    /// # Panics
    ///
    /// If the block of `first` has been erased.
    pub fn move_rest(&mut self, first: Inst, to: Block) {
        let (_, mut next) = self.resolve(Position::Before(first));
        let stays_in_function = self.function_of(first) == self.function_of(to);
        while let Some(inst) = next {
            next = self.next(inst);
            // Moving the last one stamps the function for all of them.
            if stays_in_function && next.is_some() {
                self.module.detach(inst);
                self.module.attach(inst, to.0, None);
                self.enter(inst, Change::MOVED);
            } else {
                self.move_to(inst, Position::End(to));
            }
        }
    }

    /// Makes every phi that names `old` as a predecessor name `new`.
    pub fn rename_in_phis(&mut self, old: Block, new: Block) {
        let in_phis: SmallVec<[Use; 8]> = self.uses(old).filter(|at| self.op(at.user) == Op::Phi).collect();
        for at in in_phis {
            self.set_use(at, new.0);
        }
    }

    /// Makes a block's terminator go to `new` wherever it went to `old`. Phis are left to the caller.
    pub fn redirect(&mut self, from: Block, old: Block, new: Block) {
        let Some(terminator) = self.terminator(from) else { return };
        for index in 0..self.operands(terminator).len() {
            if self.operands(terminator)[index] == Operand::from(old) {
                self.set_operand(terminator, index, new);
            }
        }
    }
}
