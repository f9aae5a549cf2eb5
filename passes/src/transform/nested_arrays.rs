//! Vulkan takes one level of array around a descriptor, so an array of arrays becomes one array, row after row.

use spv_opt_ir::analysis::pointers::accesses;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, Extract};
use spv_opt_ir::{Editor, Inst, Module, Position, Section, Type, TypeKind, operands};
use spv_opt_validate::Relax;

use crate::util::masked::split_copy;
use crate::util::resources::{is_buffer, is_resource_type};
use crate::util::retype::erase_if_unused;
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const FLATTEN_DESCRIPTOR_ARRAYS: Pass =
    Pass::built_in("flatten-descriptor-arrays", "Makes one array of each array of arrays of descriptors", flatten)
        .fixing(Relax::NESTED_DESCRIPTOR_ARRAYS);

const CODE: &str = "nested-descriptor-array";
/// The most descriptors that one load of a row becomes.
const MAX_LOADED: u32 = 65_000;
const MAX_LEVELS: usize = 255;

fn flatten(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    let variables: Vec<Inst> = editor.section(Section::Globals).filter(|&it| is_nested(editor, it)).collect();
    for variable in variables {
        let Some((old, ty)) = editor.type_of(variable).zip(editor.pointee_of(variable)) else { continue };
        let descriptor = editor.without_arrays(ty);
        let too_large = || Refusal::new(CODE, "an array of arrays has too many descriptors or levels for one array");
        let Some(flat) = flat_type(editor, ty, descriptor) else { return Err(too_large().at(editor, variable)) };
        check_uses(editor, variable, descriptor)?;

        let class = editor.storage_class(old).unwrap_or(StorageClass::UniformConstant);
        let pointer_type = editor.pointer_type(class, flat);
        editor.set_type(variable, pointer_type);
        Flattener { variable, descriptor }.rewrite_uses(editor, ty);
        for unused in [old].into_iter().chain(levels(editor, ty)).collect::<Vec<_>>() {
            erase_if_unused(editor, unused);
        }
    }
    Ok(())
}

/// The array types around a descriptor, from the outermost.
fn levels(module: &Module, ty: Type) -> impl Iterator<Item = Type> {
    let is_array = |&ty: &Type| matches!(module.op(ty), Op::TypeArray | Op::TypeRuntimeArray);
    std::iter::successors(Some(ty), |&ty| module.element_type(ty)).take_while(is_array)
}

fn is_nested(module: &Module, variable: Inst) -> bool {
    use StorageClass as Class;
    let TypeKind::Pointer { class, pointee } = module.kind_of(variable) else { return false };
    let descriptor = module.without_arrays(pointee);
    module.op(variable) == Op::Variable
        && matches!(class, Class::UniformConstant | Class::Uniform | Class::StorageBuffer)
        && (is_buffer(module, descriptor) || is_resource_type(module, descriptor))
        && levels(module, pointee).nth(1).is_some()
}

fn length_of(module: &Module, array: Type) -> Option<Inst> {
    let TypeKind::Array { length, .. } = module.kind(array) else { return None };
    Some(length)
}

/// None if its length does not fit in 32 bits, or an inner array has none.
fn flat_type(editor: &mut Editor, ty: Type, descriptor: Type) -> Option<Type> {
    let lengths: Vec<Option<Inst>> = levels(editor, ty).map(|level| length_of(editor, level)).collect();
    let (&outer, inner) = lengths.split_first().filter(|_| lengths.len() <= MAX_LEVELS)?;
    let inner: Insts = inner.iter().copied().collect::<Option<_>>()?;
    let Some(outer) = outer else { return Some(editor.intern_type(Op::TypeRuntimeArray, operands![descriptor])) };
    let uint = editor.int_type(32, false);
    let product =
        inner.into_iter().try_fold(outer, |a, b| match editor.constant_u32(a).zip(editor.constant_u32(b)) {
            Some((a, b)) => Some(editor.u32_constant(a.checked_mul(b)?)),
            None if [a, b].iter().any(|&it| editor.type_of(it).and_then(|ty| editor.width(ty)) != Some(32)) => None,
            None => Some(editor.intern(Op::SpecConstantOp, Some(uint), operands![Op::IMul, a, b])),
        })?;
    Some(editor.intern_type(Op::TypeArray, operands![descriptor, product]))
}

/// A row has no counterpart in the flat array. It can be indexed further, or loaded element by element.
fn check_uses(module: &Module, variable: Inst, descriptor: Type) -> Result<(), Refusal> {
    for access in accesses(module, variable) {
        let is_row = |&ty: &Type| ty != descriptor && module.without_arrays(ty) == descriptor;
        let Some(row) = module.pointee_of(access.pointer).filter(is_row) else { continue };
        let count =
            levels(module, row).try_fold(1u32, |count, level| count.checked_mul(module.constituent_count(level)?));
        let fits = match module.op(access.user) {
            Op::EntryPoint | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => true,
            Op::Load | Op::CopyMemory => count.is_some_and(|count| count <= MAX_LOADED),
            _ => false,
        };
        if !fits {
            let message = "a row of an array of arrays of descriptors is used as a whole; inline the functions first";
            return Err(Refusal::new(CODE, message).at(module, access.user));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Flattener {
    variable: Inst,
    descriptor: Type,
}

/// A row or an element, by its number among all of its type. The whole has none.
#[derive(Clone, Copy)]
struct Place {
    ty: Type,
    number: Option<Inst>,
}

impl Flattener {
    fn rewrite_uses(self, editor: &mut Editor, ty: Type) {
        let mut rows = vec![(self.variable, Place { ty, number: None })];
        let mut next = 0;
        while let Some(&(row, place)) = rows.get(next) {
            next += 1;
            for user in editor.users(row).collect::<Insts>() {
                let user = split_copy(editor, user).map_or(user, |(load, _)| load);
                rows.extend(self.rewrite(editor, user, place).map(|inner| (user, inner)));
            }
        }
        rows.into_iter().skip(1).rev().for_each(|(row, _)| editor.erase(row));
    }

    /// Returns where `user` leads, if it is a pointer to a row.
    fn rewrite(self, editor: &mut Editor, user: Inst, mut place: Place) -> Option<Place> {
        let at = Position::Before(user);
        match editor.op(user) {
            Op::EntryPoint => return None,
            Op::Load => {
                self.replace_load(editor, user, place);
                return None;
            }
            _ => {}
        }
        let indices: Insts = editor.view(user).map_or_else(Insts::new, |it: AccessChain| it.indices.iter().collect());
        let mut indices = indices.into_iter();
        while place.ty != self.descriptor {
            let Some(index) = indices.next() else { return Some(place) };
            place = place.step(editor, at, index);
        }
        let mut operands = spv_opt_ir::Operands::from_slice(operands![self.variable]);
        operands.extend(place.number.into_iter().chain(indices).map(Into::into));
        editor.set_operands(user, &operands);
        None
    }

    /// Loads only what is extracted, as far as possible.
    fn replace_load(self, editor: &mut Editor, load: Inst, place: Place) {
        let at = Position::Before(load);
        for user in editor.users(load).collect::<Insts>() {
            let Some(Extract { indices, .. }) = editor.view(user) else { continue };
            if indices.len() <= levels(editor, place.ty).count() {
                let indices: Vec<u32> = indices.iter().collect();
                let part = indices.into_iter().fold(place, |place, index| place.constituent(editor, at, index));
                let value = self.load(editor, at, part);
                editor.replace(user, value);
            }
        }
        if editor.is_used(load) {
            let value = self.load(editor, at, place);
            editor.replace(load, value);
        }
        editor.erase(load);
    }

    fn load(self, editor: &mut Editor, at: Position, place: Place) -> Inst {
        if let Some(number) = place.number.filter(|_| place.ty == self.descriptor) {
            let pointer = editor.at(at).access_chain(self.variable, &[number]);
            let value = editor.at(at).load(pointer);
            [pointer, value].into_iter().for_each(|it| editor.inherit_non_uniform(number, it));
            return value;
        }
        let count = editor.constituent_count(place.ty).unwrap_or(0);
        let load = |index| {
            let constituent = place.constituent(editor, at, index);
            self.load(editor, at, constituent)
        };
        let constituents: Insts = (0..count).map(load).collect();
        editor.at(at).construct(place.ty, constituents)
    }
}

impl Place {
    fn constituent(self, editor: &mut Editor, at: Position, index: u32) -> Place {
        let index = editor.u32_constant(index);
        self.step(editor, at, index)
    }

    fn step(self, editor: &mut Editor, at: Position, index: Inst) -> Place {
        let ty = editor.element_type(self.ty).unwrap_or(self.ty);
        let Some((row, length)) = self.number.zip(length_of(editor, self.ty)) else {
            return Place { ty, number: Some(index) };
        };
        let start = arithmetic(editor, at, Op::IMul, row, length);
        Place { ty, number: Some(arithmetic(editor, at, Op::IAdd, start, index)) }
    }
}

/// At 32 bits, and folded if it can be.
fn arithmetic(editor: &mut Editor, at: Position, op: Op, left: Inst, right: Inst) -> Inst {
    let uint = editor.int_type(32, false);
    let [a, b] = [left, right].map(|value| match editor.constant_u32(value) {
        Some(constant) => editor.u32_constant(constant),
        None if editor.type_of(value).and_then(|ty| editor.width(ty)) == Some(32) => value,
        None => editor.at(at).convert(Op::UConvert, uint, value),
    });
    let result = editor.at(at).typed(uint).binary(op, a, b);
    if let Some(constant) = editor.fold(result) {
        editor.erase(result);
        return constant;
    }
    [left, right].into_iter().for_each(|operand| editor.inherit_non_uniform(operand, result));
    result
}
