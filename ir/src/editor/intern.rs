//! Types and constants on demand: asking twice for the same one gives the same instruction.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{Editor, Position};
use crate::grammar::*;
use crate::{Inst, Module, Operand, Operands, Section, Type, TypeKind, operands};

type Key<'a> = (Op, Option<Type>, &'a [Operand]);

/// The globals by content, built on first use. An entry is checked when it is found, so stale ones do no harm.
#[derive(Default)]
pub(super) struct Interned(Option<HashTable<(u64, Inst)>>);

fn key(module: &Module, inst: Inst) -> Key<'_> {
    (module.op(inst), module.type_of(inst), module.operands(inst))
}

/// Whether only its content matters, as long as it is not decorated. Structs and specialization constants have identity.
fn is_internable(module: &Module, inst: Inst) -> bool {
    match module.op(inst) {
        Op::TypeStruct => false,
        Op::Undef | Op::SpecConstantComposite | Op::SpecConstantOp => true,
        Op::ExtInst => matches!(module.debug_op(inst), Some((DebugOp::InfoNone | DebugOp::Expression, _))),
        op => op.is_type() || op.is_constant() && !op.is_spec_constant(),
    }
}

impl Interned {
    pub(super) fn remember(&mut self, module: &Module, inst: Inst) {
        if let Some(table) = &mut self.0
            && is_internable(module, inst)
        {
            let hash = FxBuildHasher.hash_one(key(module, inst));
            // Keeping only the first of equals stops a module full of duplicates from making long chains.
            if table.find(hash, |&(_, other)| other == inst || matches(module, other, key(module, inst))).is_none() {
                table.insert_unique(hash, (hash, inst), |&(hash, _)| hash);
            }
        }
    }

    fn find(&mut self, module: &Module, wanted: Key) -> Option<Inst> {
        if self.0.is_none() {
            self.0 = Some(HashTable::with_capacity(128));
            module.section(Section::Globals).for_each(|inst| self.remember(module, inst));
        }
        let found = self.0.as_ref()?.find(FxBuildHasher.hash_one(wanted), |&(_, inst)| matches(module, inst, wanted));
        found.map(|&(_, inst)| inst)
    }
}

fn matches(module: &Module, inst: Inst, wanted: Key) -> bool {
    // The other types may be declared only once, so they serve however they are decorated.
    let may_repeat = || {
        let op = module.op(inst);
        !op.is_type()
            || matches!(op, Op::TypeArray | Op::TypeRuntimeArray | Op::TypePointer | Op::TypeUntypedPointerKHR)
    };
    key(module, inst) == wanted && !module.is_erased(inst) && !(module.is_decorated(inst) && may_repeat())
}

impl Editor {
    /// The undecorated global with this content, made if need be. Not for structs or variables, which have identity.
    pub fn intern(&mut self, op: Op, ty: Option<Type>, operands: &[Operand]) -> Inst {
        let found = self.interned.find(&self.module, (op, ty, operands));
        found.unwrap_or_else(|| self.insert(Position::EndOfSection(Section::Globals), op, ty, operands))
    }

    /// The undecorated global with this content, if the module has it.
    pub fn find_global(&mut self, op: Op, ty: Option<Type>, operands: &[Operand]) -> Option<Inst> {
        self.interned.find(&self.module, (op, ty, operands))
    }

    /// [`intern`](Self::intern) for a type.
    pub fn intern_type(&mut self, op: Op, operands: &[Operand]) -> Type {
        Type(self.intern(op, None, operands))
    }

    /// `OpTypeBool`
    pub fn bool_type(&mut self) -> Type {
        self.intern_type(Op::TypeBool, &[])
    }

    /// `OpTypeInt`
    pub fn int_type(&mut self, width: u32, signed: bool) -> Type {
        self.intern_type(Op::TypeInt, operands![width, u32::from(signed)])
    }

    /// A vector of `lanes` components, or `scalar` itself for one.
    pub fn vector_type(&mut self, scalar: Type, lanes: u32) -> Type {
        if lanes == 1 { scalar } else { self.intern_type(Op::TypeVector, operands![scalar, lanes]) }
    }

    /// `OpTypePointer`
    pub fn pointer_type(&mut self, class: StorageClass, pointee: Type) -> Type {
        self.intern_type(Op::TypePointer, operands![class, pointee])
    }

    /// `OpUndef`
    pub fn undef(&mut self, ty: Type) -> Inst {
        self.intern(Op::Undef, Some(ty), &[])
    }

    /// The boolean, integer or float constant with the low bits of `bits`. For a vector type, every component is that.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Inst {
        match self.kind(ty) {
            TypeKind::Bool => {
                self.intern(if bits & 1 == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, Some(ty), &[])
            }
            TypeKind::Vector { element, count } => {
                let lanes = Operands::from_elem(self.constant(element, bits).into(), count as usize);
                self.intern(Op::ConstantComposite, Some(ty), &lanes)
            }
            _ => self.intern(Op::Constant, Some(ty), &self.literal(ty, bits)),
        }
    }

    /// The float constant that is nearest to `value`. For a vector type, every component is that. None if the type
    /// holds no floats, or none as large as `value`.
    pub fn float_constant(&mut self, ty: Type, value: f64) -> Option<Inst> {
        let bits = self.nearest_float(self.scalar_type(ty), value)?;
        Some(self.constant(ty, bits))
    }

    /// A 32-bit unsigned constant.
    pub fn u32_constant(&mut self, value: u32) -> Inst {
        let ty = self.int_type(32, false);
        self.constant(ty, value.into())
    }
}

impl Module {
    /// The words that hold the low bits of `bits` as a literal of a scalar type: a narrow signed one is sign-extended.
    pub fn literal(&self, ty: Type, bits: u64) -> Operands {
        let width = self.width(ty).unwrap_or(32).clamp(1, 64);
        let aligned = bits << (64 - width);
        let bits = match self.kind(ty) {
            TypeKind::Int { signed: true, .. } => (aligned as i64 >> (64 - width)) as u64,
            _ => aligned >> (64 - width),
        };
        [bits as u32, (bits >> 32) as u32].into_iter().take(width.div_ceil(32) as usize).map(Operand::Word).collect()
    }
}
