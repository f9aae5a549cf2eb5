//! Memoizes validation by opcode, literals and operand types. Debug builds run the rules anyway, and assert that they
//! find nothing.
//!
//! Most code repeats itself: two instructions with the same key are both valid or both invalid, once their operands are
//! ordinary values that are defined in time. A row of rules opts in with `#[memo]`.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Block, Inst, Module, Operand, Section};

use crate::cache::Forms;
use crate::check::{Body, Check};
use crate::rules::{OPCODES, ids};

/// The opcode, whether there is a result, which operands are ids and the result type; then a field for each operand.
#[derive(Clone, Copy, Default)]
struct Key([u64; 3]);

/// An operand that needs more keeps its instruction out of the memo.
const FIELD_BITS: u32 = 21;
const MAX_FIELDS: usize = (u128::BITS / FIELD_BITS) as usize;

/// What the memo tells of an instruction, leaving its decorations aside.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lookup {
    Valid,
    /// If it is valid, it can become an entry.
    Miss,
    /// It has no key.
    SlowPath,
}

/// The keys of valid instructions, in a direct-mapped cache.
#[derive(Default)]
pub(crate) struct Memo {
    entries: Vec<Key>,
    /// The key and the slot of the latest lookup, if that was [`Lookup::Miss`].
    pending: (Key, usize),
}

impl Memo {
    pub(crate) fn new(module: &Module) -> Memo {
        let count = (module.handle_bound() / 4).clamp(32, 1024).next_power_of_two();
        Memo { entries: vec![Key::default(); count], ..Memo::default() }
    }

    /// An instruction of a block.
    #[inline(always)]
    pub(crate) fn lookup(&mut self, module: &Module, body: &Body, block: Block, inst: Inst) -> Lookup {
        let op = module.op(inst);
        let operands = module.operands(inst);
        let is_own_block = |at: usize| {
            let target = operands.get(at).and_then(|target| target.id());
            target.is_some_and(|it| module.op(it) == Op::Label && !module.is_erased(it) && body.holds(module, it))
        };
        let ty = module.type_of(inst);
        let has_result = module.has_result(inst);
        let ends_block = |count| operands.len() == count && module.next(inst).is_none();
        let is_eligible = match op {
            Op::Branch | Op::Return | Op::Line | Op::SelectionMerge if has_result || ty.is_some() => false,
            Op::Branch if ends_block(1) && is_own_block(0) => return Lookup::Valid,
            Op::Return if ends_block(0) && returns_nothing(module, body) => return Lookup::Valid,
            Op::Line if let &[Operand::Id(file), Operand::Word(_), Operand::Word(_)] = operands => {
                let is_string = module.op(file) == Op::String && !module.is_erased(file);
                return if is_string { Lookup::Valid } else { Lookup::SlowPath };
            }
            Op::SelectionMerge => {
                let is_placed = module.next(inst).is_some_and(|next| module.op(next) == Op::BranchConditional);
                let is_simple = matches!(operands, &[Operand::Id(merge), Operand::Word(0..=2)] if merge != block.0);
                return if is_placed && is_simple && is_own_block(0) { Lookup::Valid } else { Lookup::SlowPath };
            }
            Op::Load | Op::Store => module.id_at(inst, 0).is_some_and(|pointer| {
                matches!(module.op(pointer), Op::Variable | Op::FunctionParameter)
                    || module.op(pointer).is_typed_chain()
            }),
            Op::Variable => {
                let follows_variables = module.prev(inst).is_none_or(|prev| module.op(prev) == Op::Variable);
                follows_variables && operands.len() == 1 && body.entry == Some(block)
            }
            Op::ExtInst => matches!(module.ext_set(inst), Some(ExtSet::Glsl | ExtSet::OpenCl)),
            Op::BranchConditional => {
                module.next(inst).is_none() && is_own_block(1) && is_own_block(2) && operands[1] != operands[2]
            }
            _ => OPCODES.has_memo(op.0.into()),
        };
        if !is_eligible || operands.len() > MAX_FIELDS || ty.is_some_and(|ty| module.is_erased(ty)) {
            return Lookup::SlowPath;
        }
        let mut fields = 0u128;
        let mut all_bits = 0;
        // The leading one tells how many there are.
        let mut id_mask = 1;
        for operand in operands {
            id_mask = id_mask << 1 | u64::from(operand.id().is_some());
            let field = match *operand {
                Operand::Word(literal) => literal,
                Operand::Id(def) => match operand_key(module, body, block, inst, def) {
                    Some(operand_key) => operand_key,
                    None => return Lookup::SlowPath,
                },
            };
            fields = fields << FIELD_BITS | u128::from(field);
            all_bits |= field;
        }
        if all_bits >> FIELD_BITS != 0 {
            return Lookup::SlowPath;
        }
        let form = u64::from(op.0) | u64::from(has_result) << 16 | id_mask << 17;
        let head = form | ty.map_or(0, |ty| ty.0.index() as u64) << 32;
        let key = Key([head, fields as u64, (fields >> 64) as u64]);
        let slot = key.hash() & self.entries.len().wrapping_sub(1);
        if self.entries.get(slot).is_some_and(|known| known.is_same(key)) {
            return Lookup::Valid;
        }
        self.pending = (key, slot);
        Lookup::Miss
    }

    /// The instruction of the latest [`Lookup::Miss`] has been found valid.
    pub(crate) fn insert(&mut self, c: &Check) {
        // The rules of cooperative types look at constants and entry points, whatever the operation.
        let is_cooperative = c.ty.is_some_and(|ty| c.shape(ty).forms.intersects(Forms::COOPERATIVE));
        let (key, slot) = self.pending;
        if !is_cooperative
            && OPCODES.can_memoize(c.op.0.into(), c)
            && let Some(entry) = self.entries.get_mut(slot)
        {
            *entry = key;
        }
    }
}

impl Key {
    #[inline(always)]
    fn hash(self) -> usize {
        // The products do not wait for each other.
        const FACTORS: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];
        let products = self.0.iter().zip(FACTORS).map(|(word, factor)| word.wrapping_mul(factor));
        (products.fold(0, u64::wrapping_add) >> 52) as usize
    }

    /// With one branch.
    #[inline(always)]
    fn is_same(self, other: Key) -> bool {
        self.0.iter().zip(other.0).fold(0, |differing, (own, other)| differing | own ^ other) == 0
    }
}

fn returns_nothing(module: &Module, body: &Body) -> bool {
    module.type_of(body.function).is_some_and(|ty| module.op(ty) == Op::TypeVoid)
}

/// All that the rules ask of an operand: mostly its type. None unless it is ordinary and defined in time.
#[inline(always)]
fn operand_key(module: &Module, body: &Body, block: Block, user: Inst, def: Inst) -> Option<u32> {
    let op = module.op(def);
    if module.is_erased(def) || matches!(op, Op::Function | Op::SampledImage) || module.is_non_semantic(def) {
        return None;
    }
    let Some(ty) = module.type_of(def) else {
        return match (op, module.op(user)) {
            (Op::ExtInstImport, Op::ExtInst) => Some(def.index() as u32),
            (Op::Label, Op::BranchConditional) => Some(0),
            _ => None,
        };
    };
    if module.lies_in(def, block) {
        return module.comes_before(def, user).then_some(ty.0.index() as u32);
    }
    if module.section_of(def) == Some(Section::Globals) {
        let is_index = op != Op::Variable && module.op(user).is_typed_chain();
        return Some(if is_index { def.index() } else { ty.0.index() } as u32);
    }
    let is_there = body.entry.is_some_and(|entry| module.lies_in(def, entry))
        || match module.block_of(def) {
            Some(home) => ids::reaches(body, def, home, user, block).is_ok(),
            None => body.holds(module, def),
        };
    is_there.then_some(ty.0.index() as u32)
}
