//! Explicit layout in Vulkan: offsets, strides and alignments under the standard, extended, relaxed and scalar rules.
//!
//! Each type is laid out once for each set of rules, from the layouts of its parts.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_opt_ir::grammar::{Decoration as D, StorageClass as Class, *};
use spv_opt_ir::{Decorated, Section, Type, TypeKind};

use super::{types, variables};
use crate::check::{Check, Context, Verdict};
use crate::facts::Holds;
use crate::{DescriptorLayout, Relax, Target};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rules {
    Scalar,
    /// std430
    Standard,
    /// std140
    Extended,
}

/// A type as it is laid out somewhere. The last two fields come from the member that holds a matrix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Placed {
    ty: Type,
    rules: Rules,
    is_row_major: bool,
    matrix_stride: u32,
}

#[derive(Clone, Copy, Default)]
struct Layout {
    alignment: u64,
    size: u64,
    /// A bit for each offset modulo 16 at which a vector inside would straddle a 16-byte boundary.
    straddles_at: u16,
    /// A struct and a member that accounts for one of those bits, the lowest if it is set.
    straddler: Option<(Type, u32)>,
}

impl Layout {
    fn include(&mut self, part: &Layout, offset: u64) {
        let straddles_at = part.straddles_at.rotate_right((offset % 16) as u32);
        if straddles_at & 1 != 0 && self.straddles_at & 1 == 0 || self.straddler.is_none() {
            self.straddler = part.straddler;
        }
        self.straddles_at |= straddles_at;
    }
}

/// The layouts that have been found valid.
#[derive(Default)]
pub(crate) struct Layouts(FxHashMap<Placed, Layout>);

#[derive(Clone, Copy)]
struct Member {
    index: u32,
    /// None if it is a specialization constant.
    offset: Option<u64>,
    has_offset: bool,
    has_order: bool,
    placed: Placed,
}

#[inline]
pub(super) fn variable(c: &Check, class: Class, contents: Type) -> Verdict {
    let is_handle = class == Class::UniformConstant;
    let element = c.without_array(contents);
    if element != contents && (is_handle || matches!(class, Class::Uniform | Class::StorageBuffer)) {
        let problem = || problem!(("needless-layout", 10684), "an array of descriptors has no ArrayStride");
        if types::has_stride(c, contents) {
            if is_handle { c.mendable(problem())? } else { return Err(problem()) }
        }
    }
    let is_forbidden = match class {
        Class::Uniform | Class::StorageBuffer => return required(c, class, element),
        Class::PushConstant => return required(c, class, contents),
        Class::Workgroup if c.is_block(contents) => return required(c, class, contents),
        Class::UniformConstant if variables::is_heap(c, c.inst) => return required(c, class, element),
        _ if !c.holds(contents, Holds::LAYOUT) => false,
        Class::Function | Class::Private => c.is_at_least(Version::V1_5),
        _ => is_handle || class == Class::Workgroup,
    };
    if is_forbidden {
        c.mendable(problem!(
            ("needless-layout", 10684),
            "{} has an explicit layout, so it cannot lie in {}",
            contents,
            class
        ))?;
    }
    Ok(())
}

/// An instruction whose result is a physical pointer.
pub(super) fn physical_pointer(c: &Check) -> Verdict {
    let pointee = c.pointee(c.result()?).filter(|_| c.is_vulkan);
    pointee.map_or(Ok(()), |pointee| required(c, Class::PhysicalStorageBuffer, pointee))
}

/// Memory behind an untyped pointer is taken to be a `ty`.
pub(super) fn untyped_access(c: &Check, class: Class, ty: Type) -> Verdict {
    let element = Some(c.without_array(ty)).filter(|&element| c.is_block(element));
    if c.is_vulkan { required(c, class, element.unwrap_or(ty)) } else { Ok(()) }
}

/// Demands that a type has a valid layout for this storage class.
fn required(context: &Context, class: Class, ty: Type) -> Verdict {
    if context.relaxes(Relax::SKIP_BLOCK_LAYOUT) || !is_aggregate(context, ty) {
        return Ok(());
    }
    let scalar =
        if class == Class::Workgroup { Relax::WORKGROUP_SCALAR_BLOCK_LAYOUT } else { Relax::SCALAR_BLOCK_LAYOUT };
    let is_uniform = class == Class::Uniform && !context.has_decoration(ty, D::BufferBlock);
    let (rules, hint) = match () {
        _ if context.relaxes(scalar) => (Rules::Scalar, "these are the rules of scalar block layout"),
        _ if is_uniform && !context.relaxes(Relax::UNIFORM_BUFFER_STANDARD_LAYOUT) => (
            Rules::Extended,
            "these are the rules of std140; `--uniform-buffer-standard-layout` and `--scalar-block-layout` ease them",
        ),
        _ if class == Class::Workgroup => {
            (Rules::Standard, "these are the rules of std430; `--workgroup-scalar-block-layout` eases them")
        }
        _ => (Rules::Standard, "these are the rules of std430; `--scalar-block-layout` eases them"),
    };
    let whole = Placed { ty, rules, is_row_major: false, matrix_stride: 0 };
    let layout = context.layouts.borrow_mut().of(context, whole).map_err(|problem| problem.hint(hint))?;
    match layout.straddler.filter(|_| layout.straddles_at & 1 != 0) {
        Some((holder, member)) => {
            let problem =
                problem!("straddle", "in {}, member {} of {} straddles a 16-byte boundary", ty, member, holder);
            Err(problem.at(holder).hint(hint))
        }
        None => Ok(()),
    }
}

fn is_aggregate(context: &Context, ty: Type) -> bool {
    matches!(context.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray)
}

fn is_relaxed(context: &Context) -> bool {
    context.target != Target::Vulkan1_0 || context.relaxes(Relax::BLOCK_LAYOUT)
}

/// The number that a decoration gives, as a literal or a constant.
fn number(context: &Context, decorated: &Decorated) -> Option<u64> {
    let argument = decorated.arguments.first()?;
    match argument.id() {
        Some(size) if context.op(size) == Op::ConstantSizeOfEXT => {
            Some(descriptor(context, Type(context.id_at(size, 0)?)).size.into()).filter(|&size| size > 0)
        }
        Some(constant) => context.constant_bits(constant),
        None => argument.word().map(u64::from),
    }
}

/// A bindless handle is as wide as the module says, and a descriptor in a heap as the options say.
fn descriptor(context: &Context, ty: Type) -> DescriptorLayout {
    let mode = context.section(Section::MemoryModel).find(|&inst| context.op(inst) == Op::SamplerImageAddressingModeNV);
    let handle = mode.and_then(|mode| context.word_at(mode, 0));
    match (context.op(ty), handle) {
        (Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage, Some(bits)) => {
            DescriptorLayout { size: bits / 8, alignment: bits / 8 }
        }
        (Op::TypeImage | Op::TypeSampledImage, None) => context.descriptors.image,
        (Op::TypeSampler, None) => context.descriptors.sampler,
        (Op::TypeTensorARM, _) => context.descriptors.tensor,
        _ => context.descriptors.buffer,
    }
}

fn members(context: &Context, whole: Placed) -> SmallVec<[Member; 8]> {
    let member = |(ty, index)| {
        let placed = Placed { ty, is_row_major: false, matrix_stride: 0, ..whole };
        Member { index, offset: None, has_offset: false, has_order: false, placed }
    };
    let mut members: SmallVec<_> = context.members(whole.ty).zip(0..).map(member).collect();
    for decorated in context.member_decorations(whole.ty) {
        let Some(member): Option<&mut Member> = decorated.member.and_then(|index| members.get_mut(index as usize))
        else {
            continue;
        };
        match decorated.kind {
            D::Offset | D::OffsetIdEXT => (member.has_offset, member.offset) = (true, number(context, &decorated)),
            D::RowMajor | D::ColMajor => {
                (member.has_order, member.placed.is_row_major) = (true, decorated.kind == D::RowMajor)
            }
            D::MatrixStride => member.placed.matrix_stride = decorated.word().unwrap_or(0),
            _ => {}
        }
    }
    members
}

impl Layouts {
    fn of(&mut self, context: &Context, whole: Placed) -> Verdict<Layout> {
        if let Some(&known) = self.0.get(&whole) {
            return Ok(known);
        }
        // Room for the types of a usual shader, so that the table need not grow.
        self.0.reserve(14);
        let mut pending = SmallVec::<[Placed; 8]>::from_slice(&[whole]);
        while let Some(&placed) = pending.last() {
            if self.0.contains_key(&placed) {
                pending.pop();
                continue;
            }
            let (depth, mut members) = (pending.len(), members(context, placed));
            let element = context.element_type(placed.ty).map(|ty| Placed { ty, ..placed });
            // An invalid module may hold a cycle, which has to step to a later type somewhere.
            pending.extend(
                members
                    .iter()
                    .filter(|member| member.offset.is_some())
                    .map(|member| member.placed)
                    .chain(element)
                    .filter(|part| {
                        is_aggregate(context, part.ty)
                            && context.comes_before(part.ty, placed.ty)
                            && !self.0.contains_key(part)
                    }),
            );
            if pending.len() == depth {
                let layout = match element {
                    Some(element) => self.array(context, placed.ty, element),
                    None => self.structure(context, placed, &mut members),
                };
                self.0.insert(placed, layout.map_err(|problem| problem.at(placed.ty))?);
            }
        }
        self.part(context, whole)
    }

    /// An aggregate that has been laid out, or any other type.
    fn part(&self, context: &Context, placed: Placed) -> Verdict<Layout> {
        let shape = context.shape(placed.ty);
        let (bytes, lanes) = (u64::from(shape.width / 8), u64::from(shape.lanes));
        let vector_alignment = |lanes: u64| match placed.rules {
            Rules::Scalar => bytes,
            _ => bytes * if lanes > 2 { 4 } else { lanes },
        };
        let (alignment, size) = match context.kind(placed.ty) {
            TypeKind::Struct | TypeKind::Array { .. } | TypeKind::RuntimeArray { .. } => {
                return Ok(self.0.get(&placed).copied().unwrap_or(Layout { alignment: 1, ..Layout::default() }));
            }
            TypeKind::Matrix { count, .. } => {
                let (count, stride) = (u64::from(count), u64::from(placed.matrix_stride));
                let (vectors, length) = if placed.is_row_major { (lanes, count) } else { (count, lanes) };
                let alignment = extend(placed.rules, vector_alignment(length).max(1));
                let ty = placed.ty;
                ensure!(
                    stride % alignment == 0,
                    "matrix-stride",
                    "the MatrixStride {} of {} is no multiple of {}",
                    stride,
                    ty,
                    alignment
                );
                let is_apart = stride == 0 || stride >= length * bytes;
                ensure!(is_apart, "matrix-stride", "the MatrixStride {} of {} makes its vectors overlap", stride, ty);
                let last = if placed.is_row_major { length * bytes } else { stride };
                (alignment, (vectors.saturating_sub(1) * stride).saturating_add(last))
            }
            TypeKind::Pointer { .. } | TypeKind::UntypedPointer { .. } => (8, 8),
            _ if shape.holds.contains(Holds::DESCRIPTOR) => {
                let DescriptorLayout { size, alignment } = descriptor(context, placed.ty);
                (alignment.into(), size.into())
            }
            _ => (vector_alignment(lanes), bytes * lanes),
        };
        Ok(Layout { alignment: alignment.max(1), size, ..Layout::default() })
    }

    fn array(&self, context: &Context, ty: Type, element: Placed) -> Verdict<Layout> {
        let part = self.part(context, element)?;
        let mut layout =
            Layout { alignment: extend(element.rules, part.alignment), size: part.size, ..Layout::default() };
        let decorated = context.decorations(ty).find(|each| matches!(each.kind, D::ArrayStride | D::ArrayStrideIdEXT));
        let Some(decorated) = decorated else { fail!("array-stride", "{} needs an ArrayStride", ty) };
        let Some(stride) = number(context, &decorated) else { return Ok(layout) };
        let (alignment, size) = (layout.alignment, part.size);
        ensure!(
            stride % alignment == 0,
            "array-stride",
            "the stride {} of {} is no multiple of {}",
            stride,
            ty,
            alignment
        );
        ensure!(
            stride >= size.max(1),
            "array-stride",
            "the stride {} of {} leaves no room for {} bytes",
            stride,
            ty,
            size
        );
        let length = context.constituent_count(ty).map(u64::from);
        layout.size = length.map_or(0, |length| length.saturating_sub(1).saturating_mul(stride).saturating_add(size));
        (0..length.unwrap_or(1).min(16)).for_each(|index| layout.include(&part, index * (stride % 16)));
        Ok(layout)
    }

    fn structure(&self, context: &Context, whole: Placed, members: &mut [Member]) -> Verdict<Layout> {
        let (ty, count) = (whole.ty, members.len());
        members.sort_by_key(|member| member.offset.unwrap_or(u64::MAX));
        let (mut layout, mut free) = (Layout { alignment: 1, ..Layout::default() }, 0);
        for (position, &Member { index, offset, has_offset, has_order, placed }) in members.iter().enumerate() {
            ensure!(has_offset, "offset", "member {} of {} needs an Offset", index, ty);
            if context.op(context.innermost(placed.ty)) == Op::TypeMatrix {
                ensure!(has_order, "matrix-order", "member {} of {} needs RowMajor or ColMajor", index, ty);
                ensure!(placed.matrix_stride > 0, "matrix-stride", "member {} of {} needs a MatrixStride", index, ty);
            }
            let mut part = self.part(context, placed)?;
            let op = context.op(placed.ty);
            if matches!(op, Op::TypeVector | Op::TypeVectorIdEXT) && whole.rules != Rules::Scalar && is_relaxed(context)
            {
                let fitting = if part.size <= 16 { 17 - part.size.max(1) } else { 1 };
                let straddles_at = (u32::MAX << fitting) as u16;
                let alignment = u64::from(context.shape(placed.ty).width / 8).max(1);
                part = Layout { alignment, straddles_at, straddler: Some((ty, index)), ..part };
            }
            let alignment = part.alignment;
            layout.alignment = extend(whole.rules, layout.alignment.max(alignment));
            let Some(offset) = offset else { continue };
            let is_last = op != Op::TypeRuntimeArray || position + 1 == count;
            ensure!(is_last, ("runtime-array", 4680), "the runtime array in {} must have the highest Offset", ty);
            ensure!(
                offset % alignment == 0,
                "offset",
                "member {} of {} is at {}, no multiple of {}",
                index,
                ty,
                offset,
                alignment
            );
            ensure!(
                offset >= free,
                "offset",
                "member {} of {} is at {}, but the one before takes up to {}",
                index,
                ty,
                offset,
                free
            );
            layout.include(&part, offset);
            layout.size = offset.saturating_add(part.size);
            let is_padded = whole.rules != Rules::Scalar && matches!(op, Op::TypeArray | Op::TypeStruct);
            free = layout.size.checked_next_multiple_of(if is_padded { alignment } else { 1 }).unwrap_or(u64::MAX);
        }
        Ok(layout)
    }
}

/// std140 rounds the alignment of aggregates and matrices up to that of a `vec4`.
fn extend(rules: Rules, alignment: u64) -> u64 {
    if rules == Rules::Extended { alignment.next_multiple_of(16) } else { alignment }
}
