//! Spares most instructions the rules. Debug builds run them anyway, and assert that they find nothing.
//!
//! Most code repeats itself: two instructions with the same opcode, literals and types have the same verdict, once
//! their operands are ordinary values that are defined in time. So a valid one is kept as a precedent for the others.

use spv_opt_ir::grammar::{StorageClass as Class, *};
use spv_opt_ir::{Block, Inst, Module, Operand, Section, Type};

use crate::check::{Body, Context};
use crate::facts::{Forms, Shape};
use crate::rules::ids;

/// The opcode, the number of operands and the result type; then a field for each operand.
#[derive(Clone, Copy, Default)]
struct Key([u64; 3]);

/// An operand that needs more makes its instruction unusual.
const FIELD_BITS: u32 = 21;
const MAX_FIELDS: usize = (u128::BITS / FIELD_BITS) as usize;

/// What a first look at an instruction tells, leaving its decorations aside.
pub(crate) enum Glance {
    Valid,
    /// If it is valid, it can be a precedent.
    First,
    Unusual,
}

/// Valid instructions. Each has one place by its hash, and displaces what was there.
#[derive(Default)]
pub(crate) struct Precedents {
    keys: Vec<Key>,
    /// The key and the place of the latest glance, if that was [`Glance::First`].
    pending: (Key, usize),
}

impl Precedents {
    pub(crate) fn new(module: &Module) -> Precedents {
        let count = (module.handle_bound() / 4).clamp(64, 1024).next_power_of_two();
        Precedents { keys: vec![Key::default(); count], ..Precedents::default() }
    }

    /// An instruction of a block.
    #[inline(always)]
    pub(crate) fn glance(&mut self, module: &Module, body: &Body, block: Block, inst: Inst) -> Glance {
        let (op, operands) = (module.op(inst), module.operands(inst));
        let is_own_block = |at: usize| {
            let target = operands.get(at).and_then(|target| target.id());
            target.is_some_and(|it| module.op(it) == Op::Label && !module.is_erased(it) && body.holds(module, it))
        };
        let is_eligible = match op {
            Op::Branch if module.next(inst).is_none() && is_own_block(0) => return Glance::Valid,
            Op::Return if module.next(inst).is_none() && returns_nothing(module, body) => return Glance::Valid,
            Op::Line
                if module.id_at(inst, 0).is_some_and(|it| module.op(it) == Op::String && !module.is_erased(it)) =>
            {
                return Glance::Valid;
            }
            Op::SelectionMerge => {
                let is_placed = module.next(inst).is_some_and(|next| module.op(next) == Op::BranchConditional);
                let is_plain = matches!(operands, &[Operand::Id(merge), Operand::Word(0..=2)] if merge != block.0);
                return if is_placed && is_plain && is_own_block(0) { Glance::Valid } else { Glance::Unusual };
            }
            Op::Load | Op::Store => module.id_at(inst, 0).is_some_and(|pointer| {
                matches!(module.op(pointer), Op::Variable | Op::FunctionParameter) || is_chain(module.op(pointer))
            }),
            Op::Variable => {
                let follows_variables = module.prev(inst).is_none_or(|prev| module.op(prev) == Op::Variable);
                follows_variables && operands.len() == 1 && body.entry == Some(block)
            }
            Op::ExtInst => matches!(module.ext_set(inst), Some(ExtSet::Glsl | ExtSet::OpenCl)),
            Op::BranchConditional => {
                module.next(inst).is_none() && is_own_block(1) && is_own_block(2) && operands[1] != operands[2]
            }
            _ => is_chain(op) || is_computation(op),
        };
        let ty = module.type_of(inst);
        if !is_eligible || operands.len() > MAX_FIELDS || ty.is_some_and(|ty| module.is_erased(ty)) {
            return Glance::Unusual;
        }
        let (mut fields, mut all_bits) = (0u128, 0);
        for operand in operands {
            let field = match *operand {
                Operand::Word(literal) => literal,
                Operand::Id(def) => match likeness(module, body, block, inst, def) {
                    Some(likeness) => likeness,
                    None => return Glance::Unusual,
                },
            };
            (fields, all_bits) = (fields << FIELD_BITS | u128::from(field), all_bits | field);
        }
        if all_bits >> FIELD_BITS != 0 {
            return Glance::Unusual;
        }
        let head = u64::from(op.0) | (operands.len() as u64) << 16 | ty.map_or(0, |ty| ty.0.index() as u64) << 32;
        let key = Key([head, fields as u64, (fields >> 64) as u64]);
        let place = key.hash() & self.keys.len().wrapping_sub(1);
        if self.keys.get(place).is_some_and(|known| known.is_same(key)) {
            return Glance::Valid;
        }
        self.pending = (key, place);
        Glance::First
    }

    /// The instruction of the latest [`Glance::First`] has been found valid.
    pub(crate) fn admit(&mut self, context: &Context, inst: Inst) {
        if let Some(place) = self.keys.get_mut(self.pending.1).filter(|_| rests_on_key_alone(context, inst)) {
            *place = self.pending.0;
        }
    }
}

impl Key {
    #[inline(always)]
    fn hash(self) -> usize {
        let mix = |hash: u64, word: &u64| (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (self.0.iter().fold(0, mix) >> 52) as usize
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

#[inline(always)]
fn is_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
}

/// Composite, conversion, arithmetic, relational, logical and bit instructions of the core.
#[inline(always)]
fn is_computation(op: Op) -> bool {
    (Op::VectorExtractDynamic..=Op::Transpose).contains(&op) || (Op::ConvertFToU..=Op::BitCount).contains(&op)
}

/// All that the rules ask of an operand: mostly its type. None unless it is ordinary and defined in time.
#[inline(always)]
fn likeness(module: &Module, body: &Body, block: Block, user: Inst, def: Inst) -> Option<u32> {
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
        let is_index = op != Op::Variable && is_chain(module.op(user));
        return Some(if is_index { def.index() } else { ty.0.index() } as u32);
    }
    let is_there = body.entry.is_some_and(|entry| module.lies_in(def, entry))
        || match module.block_of(def) {
            Some(home) => ids::reaches(body, def, home, user, block).is_ok(),
            None => body.holds(module, def),
        };
    is_there.then_some(ty.0.index() as u32)
}

/// Whether no rule has looked at the stage, at decorations, or at where an operand comes from.
fn rests_on_key_alone(context: &Context, inst: Inst) -> bool {
    let (op, first) = (context.op(inst), context.id_at(inst, 0));
    let forms = |ty: Option<Type>| ty.map_or(Forms::empty(), |ty| context.shape(ty).forms);
    let (class, pointee) = (|| context.storage_class_of(first?), || context.pointee_of(first?));
    let is_plain = match op {
        Op::Load | Op::Store => {
            let is_guarded = matches!(
                (op, class()),
                (Op::Load, Some(Class::Output)) | (Op::Store, Some(Class::Uniform | Class::HitAttributeKHR))
            );
            let has_scope = context.ids(inst).count() > 1 + usize::from(op == Op::Store);
            pointee().is_some() && !is_guarded && !has_scope
        }
        Op::ExtInst => context
            .glsl(inst)
            .is_none_or(|(which, _)| !(Glsl::InterpolateAtCentroid..=Glsl::InterpolateAtOffset).contains(&which)),
        Op::Select => forms(context.type_of(inst)) != Forms::LOGICAL_POINTER,
        _ if is_chain(op) => {
            let is_bound = matches!(class(), Some(Class::UniformConstant | Class::Uniform | Class::StorageBuffer));
            !is_bound || pointee().is_some_and(|ty| context.without_array(ty) == ty)
        }
        _ => true,
    };
    is_plain && !forms(context.type_of(inst)).intersects(Forms::COOPERATIVE)
}

/// Whether an instruction outside the blocks is plainly valid, leaving its decorations aside.
#[inline(always)]
pub(crate) fn is_plain_global(context: &Context, module: &Module, inst: Inst) -> bool {
    use Decoration as D;
    let is_member = |target: Inst, member: u32| {
        module.op(target) == Op::TypeStruct
            && !module.is_erased(target)
            && (member as usize) < module.operands(target).len()
    };
    // What needs no more than the capability Shader.
    let is_usual = |kind: u32| {
        let is_layout =
            matches!(D(kind), D::Offset | D::ArrayStride | D::MatrixStride | D::ColMajor | D::RowMajor | D::Block);
        let is_interface = matches!(D(kind), D::Location | D::Binding | D::DescriptorSet | D::SpecId | D::Flat);
        let is_qualifier = matches!(D(kind), D::RelaxedPrecision | D::NoContraction | D::NonReadable | D::Restrict);
        (is_layout || is_interface || is_qualifier) && context.declares_shader
    };
    let is_earlier = |def: Inst| !module.is_erased(def) && module.comes_before(def, inst);
    let is_wide = |ty: Option<Type>| {
        ty.is_none_or(|ty| context.shape(ty).forms.intersects(Forms::LOGICAL_POINTER) || context.shape(ty).width >= 32)
    };
    match (module.op(inst), module.operands(inst)) {
        (Op::Label | Op::String | Op::SourceExtension, _) => true,
        (Op::Name, &[Operand::Id(target), ..]) => !module.is_erased(target) && is_wide(module.type_of(target)),
        (Op::MemberName, &[Operand::Id(target), Operand::Word(member), ..]) => is_member(target, member),
        (Op::Decorate, &[Operand::Id(target), Operand::Word(kind), Operand::Word(value)])
            if matches!((D(kind), value), (D::FuncParamAttr, 0..=7) | (D::Alignment, _)) =>
        {
            module.has_capability(Capability::Kernel) && !module.is_erased(target)
        }
        (Op::Decorate, &[Operand::Id(target), Operand::Word(kind), ..]) => is_usual(kind) && !module.is_erased(target),
        (Op::MemberDecorate, &[Operand::Id(target), Operand::Word(member), Operand::Word(kind), ..]) => {
            is_usual(kind) && is_member(target, member)
        }
        (Op::FunctionParameter, _) => {
            let ty = module.type_of(inst).filter(|&ty| !module.is_erased(ty));
            ty.is_some() && is_wide(ty) && module.prev(inst).is_none_or(|prev| module.op(prev) != Op::Label)
        }
        (Op::Source, &[Operand::Word(language), Operand::Word(_)]) => language <= SourceLanguage::HLSL.0,
        (Op::TypePointer, &[Operand::Word(class), Operand::Id(pointee)]) => {
            let is_usual = class <= Class::Function.0 && class != Class::CrossWorkgroup.0 && context.declares_shader;
            let is_data = module.op(pointee).is_type() && module.op(pointee) != Op::TypeFunction;
            is_usual && is_data && is_earlier(pointee)
        }
        (Op::ConstantComposite, parts) => module.type_of(inst).is_some_and(|ty| {
            let Shape { forms, width, lanes, scalar, .. } = *context.shape(ty);
            let is_lane =
                |part: Inst| module.op(part) == Op::Constant && module.type_of(part) == scalar && is_earlier(part);
            let is_vector = forms == Forms::VECTOR && module.op(ty) == Op::TypeVector && width == 32;
            is_vector && lanes as usize == parts.len() && is_earlier(ty.0) && module.ids(inst).all(is_lane)
        }),
        (Op::Constant | Op::SpecConstant, [Operand::Word(_)]) => module.type_of(inst).is_some_and(|ty| {
            let shape = context.shape(ty);
            shape.width == 32 && shape.scalar == Some(ty) && is_earlier(ty.0)
        }),
        _ => false,
    }
}
