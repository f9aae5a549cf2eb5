//! Functions, their parameters, and calls.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Call, Function};
use spv_opt_ir::{Func, Inst, Type, TypeKind};

use super::{alike, logical_pointers};
use crate::Relax;
use crate::check::*;
use crate::driver::Driver;

pub(super) const RULES: &[Row] = rules! { Op:
    Function, then function;
    FunctionParameter, then parameter;
    FunctionCall, then call;
};

fn function(c: &Check) -> Result {
    let Function { signature, .. } = c.view()?;
    let function = Func(c.inst);
    let TypeKind::Function { returns } = c.kind(signature) else {
        fail!("function-type", "{} is no function type", signature)
    };
    c.expect_result_exactly(returns)?;
    let expected = c.parameter_types(signature).count();
    let found = c.parameters(function).count();
    ensure!(expected == found, "parameters", "the function's type has {} parameters, but it has {}", expected, found);
    for (parameter, expected) in c.parameters(function).zip(c.parameter_types(signature)) {
        let found = c.type_of(parameter);
        if found != Some(expected) {
            let problem =
                problem!("parameters", "{} is {}, but the function's type has {}", parameter, found, expected);
            return Err(problem.at(parameter));
        }
    }
    linkage(c, function)
}

pub(super) fn linkage(context: &Context, function: Func) -> Result {
    let is_imported = context.linkage(function) == Some(LinkageType::Import);
    let has_body = context.entry_block(function).is_some();
    ensure!(has_body || is_imported, "linkage", "{} has no body, so it needs the linkage Import", function);
    ensure!(!(has_body && is_imported), "linkage", "{} is imported, so it cannot have a body", function);
    Ok(())
}

fn parameter(c: &Check) -> Result {
    let follows_block = c.prev(c.inst).is_some_and(|prev| c.op(prev) == Op::Label);
    ensure!(!follows_block, "placement", "parameters come before the first block");
    Ok(())
}

/// The return type and the parameter types of something that has to be a function.
pub(super) fn signature(c: &Check, function: Inst) -> Result<(Type, impl Iterator<Item = Type> + Clone)> {
    let signature = c.module.view(function).map(|Function { signature, .. }| (signature, c.kind(signature)));
    match signature {
        Some((signature, TypeKind::Function { returns })) => Ok((returns, c.module.parameter_types(signature))),
        _ => fail!("not-a-function", "expected a function, but {} is an {}", function, c.op(function)),
    }
}

fn call(c: &Check) -> Result {
    let Call { callee, arguments, .. } = c.view()?;
    let (returns, parameters) = signature(c, callee.0)?;
    c.expect_result_exactly(returns)?;
    let expected = parameters.clone().count();
    let given = arguments.len();
    ensure!(expected == given, "arguments", "{} takes {} arguments, but {} are given", callee, expected, given);
    for (argument, expected) in arguments.iter().zip(parameters) {
        ensure!(c.op(argument) != Op::Function, "not-a-value", "the argument {} is a function", argument);
        let found = c.type_of_value(argument)?;
        let fits = c.is_taken_for(found, expected)
            || c.relaxes(Relax::BEFORE_HLSL_LEGALIZATION) && alike::point_alike(c, found, expected);
        ensure!(fits, "arguments", "{} takes {}, but the argument {} is {}", callee, expected, argument, found);
        if let Some(class) = c.storage_class(expected).filter(|_| c.restricts_pointers) {
            logical_pointers::argument(c, argument, class)?;
        }
    }
    Ok(())
}

/// The order of the functions, and who may call whom.
pub(crate) fn calls(driver: &mut Driver) {
    let context = driver.context;
    let mut has_seen_body = false;
    let mut locals = 0;
    let may_exceed_limit = context.handle_bound() > context.limits.local_variables as usize;
    for function in context.functions() {
        let has_body = context.entry_block(function).is_some();
        if std::mem::replace(&mut has_seen_body, has_body) && !has_body {
            driver.report(Err(problem!("placement", "functions without a body come before the others").at(function)));
        }
        driver.report(callers(context, function).map_err(|problem| problem.at(function)));
        if may_exceed_limit {
            locals += context.local_variables(function).count();
        }
    }
    let limit = context.limits.local_variables;
    if locals > limit as usize {
        driver.report(Err(problem!("limit", "{} local variables exceed the limit of {}", locals, limit)));
    }
}

fn callers(context: &Context, function: Func) -> Result {
    let Some(call) = context.users(function).find(|&user| context.op(user) == Op::FunctionCall) else { return Ok(()) };
    let entries = &context.cache.entries;
    if entries.own_stages(function).is_some() {
        return Err(problem!("entry-point-called", "{} is an entry point, so nothing may call it", function).at(call));
    }
    if context.is_vulkan && !entries.reach(function).stages.is_empty() {
        let is_recursive = context.analyses.call_graph(context).is_recursive(function);
        ensure!(!is_recursive, ("recursion", 4634), "{} can call itself, and Vulkan has no recursion", function);
    }
    Ok(())
}
