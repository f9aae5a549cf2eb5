//! Numbers results by their content, so that related modules share bytes and compress well together.
//!
//! An id comes from a hash: of the result's name if it has one, of all that a global is made of, and for code of its
//! opcode and its neighbours'. Types of code and decorations are left out, since variants of a shader differ in those.
//! So equal code gets equal ids wherever it stands, and an edit renumbers little.

use spv_opt_ir::{Editor, Inst, InstMap, Module, Operand, Section};

use crate::{Context, Pass, Refusal};

pub(super) const CANONICALIZE_IDS: Pass = Pass::built_in(
    "canonicalize-ids",
    "Numbers results by content, so that related modules compress well",
    canonicalize_ids,
);

/// How many ids the hashes of globals and of code are spread over. A collision shifts ids in one module and not in the
/// next, so fewer compress worse; more raise the bound, which drivers allocate by.
const GLOBAL_IDS: u32 = 2000;
const CODE_IDS: u32 = 14_000;

/// The same on every host and in every release, unlike the standard hashers.
fn mix(hash: u32, word: u32) -> u32 {
    let mixed = (hash.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b1);
    mixed ^ mixed >> 15
}

fn hash_of_name(module: &Module, inst: Inst) -> Option<u32> {
    module.name(inst).filter(|name| !name.is_empty()).map(|name| name.bytes().map(u32::from).fold(0, mix))
}

fn hash_of_global(module: &Module, hashes: &InstMap<u32>, inst: Inst) -> u32 {
    let operands = module.operands(inst).iter().map(|&operand| match operand {
        Operand::Word(word) => word,
        Operand::Id(id) => hashes[id],
    });
    operands.chain(module.type_of(inst).map(|ty| hashes[ty])).fold(mix(1, module.op(inst).0.into()), mix)
}

/// Hands out the first free id at or after a wanted one, in nearly constant time.
struct FreeIds(Vec<u32>);

impl FreeIds {
    fn take(&mut self, wanted: u32) -> u32 {
        let mut id = wanted;
        loop {
            self.0.extend(self.0.len() as u32..id + 2);
            let next = self.0[id as usize];
            if next == id {
                self.0[id as usize] = id + 1;
                return id;
            }
            self.0[id as usize] = self.0[next as usize];
            id = next;
        }
    }
}

fn canonicalize_ids(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let is_global = |&inst: &Inst| editor.section_of(inst).is_some_and(|section| section < Section::Functions);
    let (globals, code): (Vec<Inst>, Vec<Inst>) = editor.all_insts().partition(is_global);
    let mut hashes = InstMap::<u32>::new(editor);
    let mut free = FreeIds(Vec::new());
    let mut ids = Vec::new();
    for inst in globals.into_iter().filter(|&inst| editor.has_result(inst)) {
        hashes[inst] = hash_of_name(editor, inst).unwrap_or_else(|| hash_of_global(editor, &hashes, inst));
        ids.push((inst, free.take(1 + hashes[inst] % GLOBAL_IDS)));
    }
    for (index, &inst) in code.iter().enumerate().filter(|&(_, &inst)| editor.has_result(inst)) {
        let around = code[index.saturating_sub(1)..].iter().take(3).map(|&each| editor.op(each).0.into());
        let hash = hash_of_name(editor, inst).unwrap_or_else(|| around.fold(0, mix));
        ids.push((inst, free.take(1 + GLOBAL_IDS + hash % CODE_IDS)));
    }
    editor.renumber(ids);
    Ok(())
}
