//! Rules of Vulkan and OpenCL that `spirv-val` does not enforce. Modules in use break them, so they only warn.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::{BuiltIn as B, Decoration as D, StorageClass as Class, *};
use spv_opt_ir::view::EntryPoint;
use spv_opt_ir::{Decorated, Inst, Section, Type};

use crate::check::*;
use crate::driver::Driver;

/// For a module that is valid.
pub(crate) fn check(driver: &mut Driver) {
    let context = driver.context;
    for (inst, entry) in context.entry_points() {
        if context.is_vulkan && context.cache.entries.mode(entry.function, ExecutionMode::Xfb).is_some() {
            driver.warn(transform_feedback(context, &entry).map_err(|problem| problem.at(inst)));
        }
        let may_move = (Stages::RAY_PIPELINE - Stages::ANY_HIT).contains(entry.model.into());
        for variable in entry.interface.iter().take_while(|_| context.is_vulkan && may_move) {
            driver.warn(volatile_built_in(context, variable, entry.model).map_err(|problem| problem.at(variable)));
        }
        for parameter in context.parameters(entry.function).take_while(|_| context.is_opencl) {
            driver.warn(kernel_parameter(context, parameter).map_err(|problem| problem.at(parameter)));
        }
    }
    if context.is_opencl {
        for inst in context.section(Section::Globals) {
            driver.warn(kernel_built_in(context, inst).map_err(|problem| problem.at(inst)));
        }
        let graph = context.analyses.call_graph(context);
        for function in context.functions().filter(|&function| graph.is_recursive(function)) {
            let problem = problem!("recursion", "{} can call itself, and OpenCL has no recursion", function);
            driver.warn(Err(problem.at(function)));
        }
    }
}

/// Where transform feedback writes a variable or a member of a block.
#[derive(Clone, Copy, Default)]
struct Capture {
    offset: Option<u32>,
    buffer: Option<u32>,
    stride: Option<u32>,
    stream: u32,
}

impl Capture {
    fn absorb(&mut self, decorated: &Decorated) {
        match decorated.kind {
            D::Offset => self.offset = decorated.word(),
            D::XfbBuffer => self.buffer = decorated.word(),
            D::XfbStride => self.stride = decorated.word(),
            D::Stream => self.stream = decorated.word().unwrap_or(0),
            _ => {}
        }
    }
}

fn transform_feedback(context: &Context, entry: &EntryPoint) -> Result {
    let mut buffers = FxHashMap::default();
    let mut ranges = Vec::new();
    for variable in entry.interface.iter().filter(|&it| context.storage_class_of(it) == Some(Class::Output)) {
        let Some(ty) = context.contents(variable) else { continue };
        let mut whole = Capture::default();
        context.decorations(variable).for_each(|each| whole.absorb(&each));
        let mut parts: Vec<_> = context.members(ty).map(|ty| (ty, Capture { offset: None, ..whole })).collect();
        for each in context.member_decorations(ty) {
            if let Some((_, capture)) = each.member.and_then(|member| parts.get_mut(member as usize)) {
                capture.absorb(&each);
            }
        }
        let mut own_buffer = None;
        for (ty, capture) in parts.into_iter().chain([(ty, whole)]) {
            let Some(offset) = capture.offset else { continue };
            let (Some(buffer), Some(stride)) = (capture.buffer, capture.stride) else {
                fail!(("transform-feedback", 4716), "{} has an Offset, so it needs XfbBuffer and XfbStride", variable)
            };
            let is_together = *own_buffer.get_or_insert(buffer) == buffer;
            ensure!(is_together, ("transform-feedback", 4697), "the members of {} go to several buffers", variable);
            let (first_stride, stream) = *buffers.entry(buffer).or_insert((stride, capture.stream));
            ensure!(first_stride == stride, ("transform-feedback", 4693), "XfbBuffer {} has several strides", buffer);
            ensure!(stream == capture.stream, ("transform-feedback", 4694), "XfbBuffer {} has several streams", buffer);
            ranges.push((buffer, u64::from(offset), captured_size(context, ty, offset)?));
        }
    }
    ranges.sort_unstable();
    match ranges.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[0].1 + pair[0].2 > pair[1].1) {
        Some(&[_, (buffer, offset, _)]) => {
            fail!(("transform-feedback", 4696), "byte {} of XfbBuffer {} is written twice", offset, buffer)
        }
        _ => Ok(()),
    }
}

/// In bytes. For a struct, that of its largest scalar stands in.
fn captured_size(context: &Context, ty: Type, offset: u32) -> Result<u64> {
    let element = context.shape(context.innermost(ty));
    let bytes = context.layouts().largest_scalar(context, ty);
    ensure!(bytes >= 4, ("transform-feedback", 4692), "only 32- and 64-bit scalars are captured, not {}", ty);
    let rule = ("transform-feedback", if bytes == 8 { 4687 } else { 4691 });
    ensure!(offset.is_multiple_of(bytes), rule, "{} is captured at {}, no multiple of {}", ty, offset, bytes);
    let locations = context.analyses.locations(context).count(context, ty);
    let vectors = locations / if bytes == 8 && element.lanes > 2 { 2 } else { 1 };
    Ok((u64::from(vectors) * u64::from(element.lanes)).clamp(1, u32::MAX.into()) * u64::from(bytes))
}

/// A ray tracing invocation may go on in another subgroup after a call.
fn volatile_built_in(context: &Context, variable: Inst, model: ExecutionModel) -> Result {
    let Some(built_in) = context.built_in(variable) else { return Ok(()) };
    let varies = matches!(built_in, B::SMIDNV | B::WarpIDNV | B::SubgroupSize | B::SubgroupLocalInvocationId)
        || (B::SubgroupEqMask..=B::SubgroupLtMask).contains(&built_in)
        || built_in == B::RayTmaxKHR && model == ExecutionModel::IntersectionKHR;
    let is_marked = context.memory == MemoryModel::Vulkan || context.has_decoration(variable, D::Volatile);
    ensure!(!varies || is_marked, ("volatile-built-in", 4678), "in {}, {} must be Volatile", model, built_in);
    Ok(())
}

fn kernel_parameter(context: &Context, parameter: Inst) -> Result {
    let is_allowed = match context.storage_class_of(parameter) {
        Some(class) => {
            matches!(class, Class::CrossWorkgroup | Class::Workgroup | Class::UniformConstant | Class::Function)
        }
        None => {
            context.type_of(parameter).is_none_or(|ty| !BOOLS.admits(context, ty) && context.op(ty) != Op::TypeEvent)
        }
    };
    ensure!(is_allowed, "kernel-parameter", "the host cannot pass {} to a kernel", context.type_of(parameter));
    Ok(())
}

fn kernel_built_in(context: &Context, variable: Inst) -> Result {
    let (Some(built_in), Some(ty)) = (context.built_in(variable), context.type_of(variable)) else { return Ok(()) };
    let size = context.size_type();
    let constraint = match built_in {
        B::GlobalSize | B::GlobalInvocationId | B::GlobalOffset | B::NumWorkgroups | B::WorkgroupId => size.vec(3),
        B::WorkgroupSize | B::EnqueuedWorkgroupSize | B::LocalInvocationId => size.vec(3),
        B::GlobalLinearId | B::LocalInvocationIndex => size,
        B::WorkDim => INT32,
        _ if (B::SubgroupSize..=B::SubgroupLocalInvocationId).contains(&built_in) => INT32,
        _ => return Ok(()),
    };
    let constraint = constraint.behind(&[Class::Input]);
    ensure!(
        constraint.admits(context, ty),
        "built-in-type",
        "in OpenCL {} is {}, not {}",
        built_in,
        constraint.describe(),
        ty
    );
    Ok(())
}
