//! Whether the entry points that reach a function may use the global variables that it names.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::interface::Stages;
use spv_opt_ir::grammar::{StorageClass as Class, *};
use spv_opt_ir::{Func, Inst};

use super::built_ins;
use crate::check::{Body, Context, Result};
use crate::driver::Driver;

/// Every global variable, once for each function that uses it.
pub(super) fn all(driver: &mut Driver) {
    let context = driver.context;
    let variables = context.global_variables();
    for def in variables.chain(context.cache.entries.workgroup_sizes.iter().copied()) {
        for (function, user) in context.using_functions(def) {
            driver.report(used(context, def, function).map_err(|problem| problem.at(user)));
        }
    }
    driver.report(push_constants(context));
}

/// One use of a global variable or of a composite constant.
pub(super) fn one(driver: &mut Driver, def: Inst, user: Inst, body: &Body) {
    let context = driver.context;
    if context.is_debug_info(user) || !driver.is_first_use(def, body.function) {
        return;
    }
    if context.op(def).is_variable() || context.cache.entries.workgroup_sizes.contains(&def) {
        driver.report(used(context, def, body.function).map_err(|problem| problem.at(user)));
    }
    match context.storage_class_of(def) {
        Some(Class::PushConstant) => driver.report(push_constants(context)),
        Some(Class::Input | Class::Output) if built_ins::is_declared_by(context, def) => {
            let entries = body.reach.entries.iter().map(|index| context.cache.entries.all()[index]);
            entries.for_each(|entry| driver.requirements_of(entry));
        }
        _ => {}
    }
}

/// The stages that have a storage class, and the number of the rule that says so.
fn stages_with(class: Class, is_vulkan: bool) -> (Stages, u32) {
    match class {
        Class::Output if is_vulkan => (!(Stages::COMPUTE | Stages::RAY_PIPELINE), 4644),
        Class::Workgroup if is_vulkan => (Stages::WORKGROUPS, 4645),
        Class::TileImageEXT if is_vulkan => (Stages::FRAGMENT, 8720),
        Class::CallableDataKHR => (Stages::CALLING, 4704),
        Class::IncomingCallableDataKHR => (Stages::CALLABLE, 4705),
        Class::RayPayloadKHR => (Stages::TRACING, 4698),
        Class::IncomingRayPayloadKHR => (Stages::HIT | Stages::MISS, 4699),
        Class::HitAttributeKHR => (Stages::OBJECT, 4701),
        Class::ShaderRecordBufferKHR => (Stages::RAY_PIPELINE, 7119),
        Class::TaskPayloadWorkgroupEXT => (Stages::TASK_EXT | Stages::MESH_EXT, 0),
        Class::HitObjectAttributeNV | Class::HitObjectAttributeEXT => (Stages::TRACING, 0),
        _ => (Stages::all(), 0),
    }
}

fn used(context: &Context, def: Inst, function: Func) -> Result {
    let entries = &context.cache.entries;
    let reach = entries.reach(function);
    let Some(class) = context.storage_class_of(def) else { return built_ins::used(context, def, reach) };
    let (allowed, vuid) = stages_with(class, context.is_vulkan);
    let others = reach.stages - allowed;
    ensure!(others.is_empty(), ("stage", vuid), "{} lies in {}, which {} does not have", def, class, others);
    let is_staged = matches!(class, Class::Input | Class::Output);
    if is_staged {
        built_ins::used(context, def, reach)?;
    }
    if (is_staged || context.version() >= Version::V1_4)
        && let Some(entry) = reach.entries.first_outside(entries.listing(def))
    {
        let name = entries.get(context, entry).map_or(String::new(), |entry| entry.name.to_string());
        context.unless_legalized(problem!(
            "interface",
            "the entry point \"{}\" uses {} but does not list it",
            &*name,
            def
        ))?;
    }
    Ok(())
}

fn push_constants(context: &Context) -> Result {
    let variables = &context.cache.push_constants;
    if variables.len() < 2 || !context.is_vulkan || context.has_capability(Capability::PushConstantBanksNV) {
        return Ok(());
    }
    let mut owners = FxHashMap::default();
    for &variable in variables {
        let functions = context.using_functions(variable).map(|(function, _)| function);
        for entry in functions.flat_map(|function| context.cache.entries.reach(function).entries.iter()) {
            if let Some(other) = owners.insert(entry, variable).filter(|&other| other != variable) {
                let problem =
                    problem!(("interface", 6674), "an entry point uses the push constants {} and {}", other, variable);
                return Err(problem.at(variable));
            }
        }
    }
    Ok(())
}
