//! How a resource is reached from the variables, in a form that can be compared and built anywhere.

use spv_opt_ir::analysis::pointers::{PointerPath, is_read_only, root_of};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Load};
use spv_opt_ir::{Editor, Inst, Module, Operand, Operands, Position, Type, TypeKind};

use crate::util::resources::{is_resource, leads_to_struct};
use crate::util::values::Insts;

/// How many instructions may stand between a variable and a resource.
pub(super) const MAX_DERIVATIONS: u32 = 32;

/// Whether an instruction makes one resource of others, and gives the same wherever it stands.
pub(super) fn is_derivation(module: &Module, inst: Inst) -> bool {
    let derives = match module.view(inst) {
        Some(Load { pointer, .. }) => {
            module.storage_class_of(pointer) == Some(StorageClass::UniformConstant)
                || is_read_only(module, root_of(module, pointer))
        }
        None => matches!(
            module.op(inst),
            Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::UntypedAccessChainKHR
                | Op::UntypedInBoundsAccessChainKHR
                | Op::CopyObject
                | Op::SampledImage
                | Op::Image
                | Op::ImageTexelPointer
                | Op::BufferPointerEXT
                | Op::ConvertUToAccelerationStructureKHR
        ),
    };
    derives && is_resource(module, inst)
}

/// An expression for a resource, with holes for its indices. All elements of an array have one origin.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// A variable, a parameter or a type.
    Named(Inst),
    Literal(u32),
    /// A constant index that cannot vary, such as that of a member.
    Member(u32),
    /// A value of this type.
    Hole(HoleType),
    Derived(Op, Type, Vec<Origin>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum HoleType {
    /// An integer of 32 bits, with or without a sign.
    Index,
    Other(Type),
}

/// Takes a resource apart into its origin and what fills the holes.
pub(super) struct Tracer<'a> {
    module: &'a Module,
    /// Whether a constant index into an array is a hole too.
    merges_elements: bool,
    pub holes: Vec<(Inst, HoleType)>,
    pub is_non_uniform: bool,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(module: &'a Module, merges_elements: bool) -> Tracer<'a> {
        Tracer { module, merges_elements, holes: Vec::new(), is_non_uniform: false }
    }

    /// None if the resource comes from anything but a variable or a parameter, such as another choice.
    pub(super) fn origin(&mut self, value: Inst, depth: u32) -> Option<Origin> {
        let module = self.module;
        self.is_non_uniform |= module.has_decoration(value, Decoration::NonUniform);
        let op = module.op(value);
        if op.is_variable() || op.is_type() || op == Op::FunctionParameter && is_resource(module, value) {
            return Some(Origin::Named(value));
        }
        if !is_resource(module, value) {
            return self.hole(value);
        }
        if !is_derivation(module, value) || depth >= MAX_DERIVATIONS {
            return None;
        }
        if op == Op::CopyObject {
            return self.origin(module.ids(value).next()?, depth + 1);
        }
        if module.view::<AccessChain>(value).is_some() {
            return self.chain(value, depth);
        }
        let is_untyped = matches!(op, Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR);
        let operands = module.operands(value).iter().map(|&operand| match operand {
            Operand::Word(word) => Some(Origin::Literal(word)),
            Operand::Id(index) if is_untyped && module.is_constant(index) => Some(Origin::Named(index)),
            Operand::Id(id) => self.origin(id, depth + 1),
        });
        let operands = operands.collect::<Option<_>>()?;
        Some(Origin::Derived(op, module.type_of(value)?, operands))
    }

    fn chain(&mut self, chain: Inst, depth: u32) -> Option<Origin> {
        let module = self.module;
        let path = PointerPath::of(module, chain);
        let mut operands = vec![self.origin(path.root, depth + 1)?];
        let is_descriptor = module.storage_class_of(chain) == Some(StorageClass::UniformConstant);
        for (composite, index) in path.steps(module) {
            let can_vary =
                module.op(composite) != Op::TypeStruct && !(is_descriptor && leads_to_struct(module, composite));
            operands.push(match module.constant_u32(index) {
                Some(constant) if !(can_vary && self.merges_elements) => Origin::Member(constant),
                _ => self.origin(index, depth + 1)?,
            });
        }
        let is_whole = operands.len() == 1 + path.indices.len();
        is_whole.then_some(Origin::Derived(Op::AccessChain, module.type_of(chain)?, operands))
    }

    fn hole(&mut self, value: Inst) -> Option<Origin> {
        let ty = self.module.type_of(value).filter(|&ty| self.module.is_first_class(ty))?;
        let is_index = matches!(self.module.kind(ty), TypeKind::Int { width: 32, .. });
        let hole = if is_index { HoleType::Index } else { HoleType::Other(ty) };
        self.holes.push((value, hole));
        Some(Origin::Hole(hole))
    }
}

impl Origin {
    /// Makes the resource at `at`, and adds what it made to `made`.
    pub(super) fn build(
        &self,
        editor: &mut Editor,
        at: Position,
        holes: &mut impl Iterator<Item = Inst>,
        made: &mut Insts,
    ) -> Operand {
        match *self {
            Origin::Named(inst) => inst.into(),
            Origin::Literal(word) => word.into(),
            Origin::Member(index) => editor.u32_constant(index).into(),
            Origin::Hole(_) => holes.next().expect("each hole has a value").into(),
            Origin::Derived(op, ty, ref operands) => {
                let operands: Operands = operands.iter().map(|it| it.build(editor, at, holes, made)).collect();
                let derived = editor.value(at, op, ty, &operands);
                made.push(derived);
                derived.into()
            }
        }
    }
}
