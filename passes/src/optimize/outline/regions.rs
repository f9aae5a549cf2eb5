//! The regions that could become calls. A region is an instruction, its root, with some of the earlier instructions of
//! its block that nothing else needs: a part of its fanout-free cone, taken from the root backward.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use smallvec::SmallVec;
use spv_opt_ir::analysis::{Effects, ModuleInfo};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::AccessChain;
use spv_opt_ir::{Block, Inst, InstMap, Module, Operand, Type};

/// The most instructions in a region.
const MAX_MEMBERS: usize = 48;

/// What growing a region has to know of an instruction.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// It rises along a block.
    position: u32,
    /// How many instructions of the block before it may write.
    writes_before: u32,
    uses: u32,
    may_move: bool,
    may_be_passed: bool,
}

pub(super) struct Regions<'a> {
    module: &'a Module,
    facts: InstMap<Facts>,
}

/// An operand of a member, as far as it tells regions apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Token {
    /// A member starts, which makes the local value with this number.
    Member(Op, Option<Type>, u8),
    Fixed(Operand),
    /// A value of the function, by the order in which the region meets them.
    Local(u8, Type),
    /// A global value that may differ between regions.
    Constant(Type),
}

/// A value of the function that a region names.
#[derive(Clone, Copy)]
struct Local {
    value: Inst,
    /// How many of its uses are outside the region.
    other_uses: u32,
    is_member: bool,
}

#[derive(Clone, Default)]
pub(super) struct Region {
    /// From the root backward.
    pub members: SmallVec<[Inst; 16]>,
    pub tokens: Vec<Token>,
    /// The value of each [`Token::Constant`].
    pub constants: SmallVec<[Inst; 8]>,
    locals: SmallVec<[Local; 32]>,
    hasher: FxHasher,
    pub words: usize,
}

impl Region {
    pub(super) fn hash(&self) -> u64 {
        self.hasher.finish()
    }

    /// The values that it takes from the rest of its function.
    pub(super) fn inputs(&self) -> impl Iterator<Item = Inst> {
        self.locals.iter().filter(|local| !local.is_member).map(|local| local.value)
    }

    fn push(&mut self, token: Token) {
        token.hash(&mut self.hasher);
        self.tokens.push(token);
    }

    fn clear(&mut self) {
        let mut tokens = std::mem::take(&mut self.tokens);
        tokens.clear();
        *self = Region { tokens, ..Region::default() };
    }
}

/// Whether a value can be an argument or a result, for a driver and for the translators.
fn can_pass(module: &Module, ty: Type) -> bool {
    match module.op(ty) {
        Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix => module.is_first_class(ty),
        // A pointer into a physical buffer would need a word on aliasing.
        _ => module.is_physical_pointer(ty) && module.has_capability(Capability::Addresses),
    }
}

fn may_be_passed(module: &Module, value: Inst) -> bool {
    module.type_of(value).is_some_and(|ty| can_pass(module, ty))
        && !module.has_decoration(value, Decoration::NonUniform)
}

/// Whether an instruction does the same in a function of its own.
fn may_move(module: &Module, info: &ModuleInfo, inst: Inst) -> bool {
    let is_known = match module.op(inst) {
        Op::Phi | Op::Undef | Op::Variable | Op::UntypedVariableKHR => false,
        Op::Store => true,
        Op::FunctionCall => !info.is_shader,
        Op::Load => info.is_removable(module, inst),
        _ => !Effects::of(module, inst).intersects(Effects::WRITES | Effects::CONVERGENT),
    };
    // For Metal and HLSL, SPIRV-Cross finds out per function what a stage's variables have become.
    let is_at_home_anywhere = |id| {
        !module.op(id).is_variable()
            || !matches!(module.storage_class_of(id), Some(StorageClass::Input | StorageClass::Output))
    };
    is_known
        && !module.is_decorated(inst)
        && module.weak_uses(inst).all(|weak| !module.is_debug_info(weak.user))
        && module.ids(inst).all(is_at_home_anywhere)
}

/// Whether a global operand may be any value of its type.
fn may_vary(module: &Module, inst: Inst, index: usize) -> bool {
    if let Some(AccessChain { base, indices, .. }) = module.view(inst) {
        let step = |ty, index| module.constituent_type(ty, module.constant_u32(index).unwrap_or(0));
        let mut earlier = indices.iter().take(index.saturating_sub(1));
        let indexed = module.pointee_of(base).and_then(|whole| earlier.try_fold(whole, step));
        // Descriptors and push constants limit their indices, and a local array would no longer fit in registers.
        let is_memory =
            matches!(module.storage_class_of(inst), Some(StorageClass::Workgroup | StorageClass::CrossWorkgroup));
        return index > 1
            && indexed.is_some_and(|ty| {
                module.op(ty) == Op::TypeRuntimeArray || is_memory && module.op(ty) == Op::TypeArray
            });
    }
    match module.op(inst) {
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => index == 1,
        Op::Store => index == 1,
        Op::FunctionCall => true,
        Op::ExtInst => module.ext_set(inst) == Some(ExtSet::Glsl),
        op => matches!(
            op.class(),
            OpClass::Arithmetic | OpClass::Bit | OpClass::RelationalAndLogical | OpClass::Composite
        ),
    }
}

impl<'a> Regions<'a> {
    pub(super) fn new(module: &'a Module, info: &ModuleInfo, blocks: &[Block]) -> Regions<'a> {
        let mut facts = InstMap::<Facts>::new(module);
        for &block in blocks {
            let mut writes_before = 0;
            for (inst, position) in module.insts(block).zip(0..) {
                let may_move = may_move(module, info, inst);
                let uses = if may_move { module.users(inst).count() as u32 } else { 0 };
                facts[inst] =
                    Facts { position, writes_before, uses, may_move, may_be_passed: may_be_passed(module, inst) };
                writes_before += u32::from(!info.is_removable(module, inst) && !module.is_debug_info(inst));
            }
        }
        for parameter in module.functions().flat_map(|function| module.parameters(function)) {
            facts[parameter].may_be_passed = may_be_passed(module, parameter);
        }
        Regions { module, facts }
    }

    /// Grows a region from `root`, and shows each stage that could be a function to `visit`, until that returns false.
    pub(super) fn grow(&self, root: Inst, region: &mut Region, mut visit: impl FnMut(&Region) -> bool) {
        let module = self.module;
        region.clear();
        let result = module.type_of(root).filter(|&ty| module.op(ty) != Op::TypeVoid);
        if !self.facts[root].may_move || result.is_some_and(|ty| !can_pass(module, ty)) {
            return;
        }
        region.locals.push(Local { value: root, other_uses: 0, is_member: false });
        while let Some(next) = self.next_member(root, region) {
            if self.add(region, next).is_none() {
                return;
            }
            if region.inputs().all(|input| self.facts[input].may_be_passed) && !visit(region) {
                return;
            }
        }
    }

    /// The latest input that only the region uses, and that can move down to the root.
    fn next_member(&self, root: Inst, region: &Region) -> Option<usize> {
        let module = self.module;
        let can_join = |local: &Local| {
            let facts = self.facts[local.value];
            let passes_no_write = || facts.writes_before == self.facts[root].writes_before;
            let is_pure = || !Effects::of(module, local.value).intersects(Effects::READS | Effects::WRITES);
            let is_adjacent = || facts.position as usize + region.members.len() == self.facts[root].position as usize;
            !local.is_member
                && local.other_uses == 0
                && facts.may_move
                && module.block_of(local.value) == module.block_of(root)
                && (is_adjacent() || passes_no_write() || is_pure())
        };
        let candidates = region.locals.iter().enumerate().filter(|(_, local)| can_join(local));
        let latest = candidates.max_by_key(|(_, local)| self.facts[local.value].position);
        latest.map(|(number, _)| number).filter(|_| region.members.len() < MAX_MEMBERS)
    }

    /// None if the region names too many values.
    fn add(&self, region: &mut Region, number: usize) -> Option<()> {
        let module = self.module;
        let member = region.locals[number].value;
        region.locals[number].is_member = true;
        region.members.push(member);
        region.words += module.word_count(member);
        region.push(Token::Member(module.op(member), module.type_of(member), u8::try_from(number).ok()?));
        for (index, &operand) in module.operands(member).iter().enumerate() {
            let token = match operand.id().and_then(|id| Some((id, module.type_of(id)?))) {
                Some((value, ty)) if module.op(value) != Op::Function && module.function_of(value).is_some() => {
                    Token::Local(self.meet(region, value)?, ty)
                }
                Some((value, ty))
                    if module.op(value).is_constant() && can_pass(module, ty) && may_vary(module, member, index) =>
                {
                    region.constants.push(value);
                    Token::Constant(ty)
                }
                _ => Token::Fixed(operand),
            };
            region.push(token);
        }
        Some(())
    }

    fn meet(&self, region: &mut Region, value: Inst) -> Option<u8> {
        let number = region.locals.iter().position(|local| local.value == value).unwrap_or_else(|| {
            region.locals.push(Local { value, other_uses: self.facts[value].uses, is_member: false });
            region.locals.len() - 1
        });
        region.locals[number].other_uses = region.locals[number].other_uses.saturating_sub(1);
        u8::try_from(number).ok()
    }
}
