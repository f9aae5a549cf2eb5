//! The one table of what an instruction requires of its module: capabilities, extensions and versions.
//!
//! The validator checks each [`Requirement`]; inference adds what is unmet; trimming drops a declaration if all still
//! hold without it; retargeting changes the version and does both. So every rule that a declaration can satisfy
//! belongs here and in no chapter of the validator, or trimming would not know of it.

mod declarations;
mod descriptors;
mod grammar;
mod images;
mod interface;
mod operations;
mod pointers;
mod rays;
mod requirement;
mod small_types;
mod variables;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Decorated, Inst, Module, Operand, TypeKind};

pub use self::declarations::{is_trimmable, of_capability, of_extension, of_shader_capability, prerequisites};
use self::pointers::HeldPointers;
pub use self::pointers::accesses_variable_address;
use self::requirement::any_of;
pub use self::requirement::{Declared, Requirement, Strength};
use self::small_types::SmallTypes;
use crate::{Options, Relax, Target};

/// What the rules need to know of a module as a whole. It holds until the module's types or models change.
pub struct Requirements {
    target: Target,
    is_shader: bool,
    is_kernel: bool,
    has_vulkan_model: bool,
    has_logical_addressing: bool,
    restricts_pointers: bool,
    small_types: SmallTypes,
    held_pointers: HeldPointers,
    /// Whether it may leave out what `Shader` meets, and what `Kernel` does.
    takes_shader_for_granted: bool,
    takes_kernel_for_granted: bool,
}

/// One instruction being asked what it requires.
struct Query<'a> {
    module: &'a Module,
    table: &'a Requirements,
    inst: Inst,
    op: Op,
    report: &'a mut dyn FnMut(Requirement),
}

impl Query<'_> {
    #[inline(never)]
    fn by_opcode(&mut self) {
        grammar::require(self);
        operations::require(self);
    }

    #[inline]
    fn require(&mut self, requirement: Requirement) {
        (self.report)(requirement);
    }

    #[inline]
    fn require_if(&mut self, condition: bool, requirement: Requirement) {
        if condition {
            self.require(requirement);
        }
    }

    /// The instruction may depend on each of these capabilities.
    fn keep(&mut self, capabilities: &'static [Capability]) {
        capabilities.chunks(1).for_each(|each| self.require(Requirement::capability(each).possible()));
    }
}

impl Requirements {
    /// Prepares to ask about a module. Linear in its globals.
    pub fn new(module: &Module, options: &Options) -> Requirements {
        let models = module.models();
        let is_physical = models.is_some_and(|models| {
            matches!(models.addressing, AddressingModel::Physical32 | AddressingModel::Physical64)
        });
        // A module that lacks its declarations still tells by its memory model what it is.
        let has_opencl_model = models.is_some_and(|models| models.memory == MemoryModel::OpenCL);
        Requirements {
            target: options.target,
            is_shader: module.is_shader(),
            is_kernel: module.has_capability(Capability::Kernel) || has_opencl_model,
            has_vulkan_model: models.is_some_and(|models| models.memory == MemoryModel::Vulkan),
            has_logical_addressing: models.is_some_and(|models| models.addressing == AddressingModel::Logical),
            restricts_pointers: !is_physical
                && !options.relax.intersects(Relax::LOGICAL_POINTER | Relax::BEFORE_HLSL_LEGALIZATION),
            small_types: SmallTypes::new(module),
            held_pointers: HeldPointers::new(module),
            takes_shader_for_granted: false,
            takes_kernel_for_granted: false,
        }
    }

    /// For a caller with no interest in what these capabilities meet, which then need not be reported.
    #[doc(hidden)]
    pub fn given(self, capabilities: &CapabilitySet) -> Requirements {
        Requirements {
            takes_shader_for_granted: capabilities.contains(Capability::Shader),
            takes_kernel_for_granted: capabilities.contains(Capability::Kernel),
            ..self
        }
    }

    /// Reports what an instruction requires, possibly with repeats.
    #[inline(always)]
    pub fn of(&self, module: &Module, inst: Inst, report: &mut dyn FnMut(Requirement)) {
        let op = module.op(inst);
        if self.needs_nothing_fast(module, inst, op) {
            debug_assert!(self.needs_nothing(module, inst), "{op} needs something after all");
        } else {
            Query { module, table: self, inst, op, report }.by_opcode();
        }
        if self.small_types.concern(module, inst) {
            small_types::require(&mut Query { module, table: self, inst, op, report });
        }
    }

    /// The fast path, for most of a module: whether an instruction needs nothing, without a look at the tables.
    #[inline(always)]
    fn needs_nothing_fast(&self, module: &Module, inst: Inst, op: Op) -> bool {
        let is_data = |value| module.storage_class_of(value).is_none();
        let is_at_most = |index, most| module.word_at(inst, index).is_none_or(|word| word <= most);
        let ordinary_access = (MemoryAccess::Volatile | MemoryAccess::Aligned).0;
        let is_in = |first, last| (first..=last).contains(&op);
        match op {
            Op::Load | Op::Store
                if self.has_logical_addressing && pointers::accesses_variable_address(module, inst) =>
            {
                false
            }
            Op::Load => is_data(inst) && is_at_most(1, ordinary_access),
            Op::Store => module.id_at(inst, 1).is_some_and(is_data) && is_at_most(2, ordinary_access),
            Op::Phi => is_data(inst),
            Op::Function => is_data(inst) && is_at_most(0, 15),
            Op::FunctionCall => is_data(inst) && module.ids(inst).all(is_data),
            Op::TypeVector => match *module.operands(inst) {
                [Operand::Id(component), Operand::Word(2..=4)] => module.op(component) <= Op::TypeFloat,
                _ => false,
            },
            Op::AccessChain | Op::InBoundsAccessChain => {
                module.id_at(inst, 0).is_some_and(|base| !descriptors::may_be_several(module, base))
            }
            Op::Variable => {
                module.word_at(inst, 0) == Some(StorageClass::Function.0)
                    && module.storage_class_of(inst) == Some(StorageClass::Function)
                    && module.pointee_of(inst).is_some_and(|held| self.held_pointers.class_in(module, held).is_none())
            }
            Op::Decorate | Op::MemberDecorate => module.as_decoration(inst).is_some_and(|it| {
                self.takes_shader_for_granted && is_in_any_shader(it)
                    || self.takes_kernel_for_granted && is_in_any_kernel(it)
            }),
            Op::TypePointer => match *module.operands(inst) {
                [Operand::Word(class), Operand::Id(pointee)]
                    if module.op(pointee) <= Op::TypeMatrix || module.op(pointee) == Op::TypeStruct =>
                {
                    use StorageClass as S;
                    match StorageClass(class) {
                        S::Function | S::Input | S::Workgroup | S::CrossWorkgroup | S::UniformConstant => true,
                        S::Output | S::Private | S::Uniform | S::PushConstant => self.takes_shader_for_granted,
                        _ => false,
                    }
                }
                _ => false,
            },
            Op::CompositeConstruct => module.operands(inst).len() > 1,
            Op::BranchConditional => module.id_at(inst, 1) != module.id_at(inst, 2),
            Op::SelectionMerge => is_at_most(1, SelectionControl::DontFlatten.0),
            Op::LoopMerge => is_at_most(2, LoopControl::DontUnroll.0),
            Op::ExtInst => match module.ext_inst(inst) {
                Some((ExtSet::Glsl, number, _)) => {
                    number < Glsl::Frexp.0 || (Glsl::Length.0..=Glsl::FindUMsb.0).contains(&number)
                }
                Some((ExtSet::OpenCl, number, _)) => number < OpenCl::Vloadn.0,
                Some((set, ..)) => set == ExtSet::ShaderDebugInfo,
                None => false,
            },
            Op::Name | Op::MemberName | Op::String | Op::Line | Op::NoLine | Op::Undef | Op::FunctionParameter => true,
            Op::Source => is_at_most(0, SourceLanguage::HLSL.0),
            Op::SourceExtension => true,
            Op::TypeInt => module.word_at(inst, 0) == Some(32),
            Op::TypeFloat => module.operands(inst) == [Operand::Word(32)],
            Op::TypeVoid | Op::TypeBool | Op::TypeArray | Op::TypeStruct | Op::TypeFunction => true,
            Op::TypeMatrix | Op::TypeRuntimeArray => self.takes_shader_for_granted,
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite => true,
            Op::SpecConstant | Op::SpecConstantComposite | Op::VectorTimesScalar => true,
            Op::Bitcast => is_data(inst) && module.ids(inst).all(is_data) && module.kind_of(inst) != TypeKind::Other,
            Op::VectorShuffle | Op::CompositeExtract | Op::CompositeInsert | Op::CopyObject => true,
            Op::Label | Op::Branch | Op::Switch | Op::Return | Op::ReturnValue => true,
            _ => {
                is_in(Op::SNegate, Op::FMod)
                    || is_in(Op::IEqual, Op::Not)
                    || is_in(Op::LogicalEqual, Op::LogicalNot)
                    || is_in(Op::ConvertFToU, Op::FConvert) && module.kind_of(inst) != TypeKind::Other
            }
        }
    }

    /// What the tables say, against which debug builds check the fast path.
    fn needs_nothing(&self, module: &Module, inst: Inst) -> bool {
        let is_granted = |needed: Requirement| {
            let is_in_shader = |each: &Capability| matches!(*each, Capability::Shader | Capability::Matrix);
            self.takes_shader_for_granted && needed.capabilities.iter().any(is_in_shader)
                || self.takes_kernel_for_granted && needed.capabilities.contains(&Capability::Kernel)
        };
        let mut count = 0;
        let report = &mut |needed| count += usize::from(!is_granted(needed));
        Query { module, table: self, inst, op: module.op(inst), report }.by_opcode();
        count == 0 || !module.follows_grammar(inst)
    }
}

#[inline]
fn is_in_any_kernel(decorated: Decorated) -> bool {
    match decorated.kind {
        Decoration::FuncParamAttr => decorated.word() <= Some(FunctionParameterAttribute::NoReadWrite.0),
        kind => kind == Decoration::Alignment,
    }
}

#[inline]
fn is_in_any_shader(Decorated { kind, member, .. }: Decorated) -> bool {
    use Decoration as D;
    matches!(kind, D::Block | D::Offset | D::ArrayStride | D::MatrixStride | D::RowMajor | D::ColMajor)
        || matches!(kind, D::Location | D::Binding | D::DescriptorSet | D::SpecId | D::Flat)
        || matches!(kind, D::RelaxedPrecision | D::NoContraction | D::NonReadable | D::Restrict)
        || kind == D::NonWritable && member.is_some()
}
