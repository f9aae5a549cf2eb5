//! The graphs of `SPV_ARM_graph`. They follow the functions, and their bodies stand in no block.

use rustc_hash::FxHashSet;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Inst, Section, Type, decode_string};

use super::module_layout;
use crate::check::*;

pub(super) const RULES: &[Row] = rules! { Op:
    TypeGraphARM, then graph_type;
    GraphConstantARM -> declared_by(Op::TypeTensorARM);
    GraphARM -> declared_by(Op::TypeGraphARM);
    GraphEntryPointARM, then entry_point;
    GraphInputARM (INT32, INT32);
    GraphSetOutputARM (VALUE, INT32, INT32);
};

fn is_tensor(context: &Context, ty: Type) -> bool {
    context.op(ty) == Op::TypeTensorARM
}

fn graph_type(c: &Check) -> Result {
    ensure!(c.operands.len() - 1 > c.word(0)? as usize, "graph-type", "a graph has its inputs and at least one output");
    for index in 1..c.operands.len() {
        let ty = c.type_operand(index)?;
        ensure!(
            is_tensor(c, c.without_array(ty)),
            "graph-type",
            "a graph takes and gives tensors or arrays of them, not {}",
            ty
        );
    }
    Ok(())
}

fn entry_point(c: &Check) -> Result {
    let graph = c.id(0)?;
    let Some(ty) = c.type_of(graph).filter(|_| c.op(graph) == Op::GraphARM) else {
        fail!("graph", "{} is no graph", graph)
    };
    let held = |variable| {
        let is_uniform =
            c.op(variable) == Op::Variable && c.storage_class_of(variable) == Some(StorageClass::UniformConstant);
        c.pointee_of(variable).filter(|_| is_uniform)
    };
    let fits = c.module.ids(c.inst).skip(1).map(held).eq(c.module.ids(ty).map(|each| Some(Type(each))));
    ensure!(
        fits,
        "interface",
        "the interface must be a UniformConstant variable for each input and output of {}",
        graph
    );
    Ok(())
}

/// How far the definition of a graph has come.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Part {
    Inputs,
    Body,
    Outputs,
}

/// The order of what follows the functions, and each graph's inputs and outputs.
pub(super) fn definitions(context: &Context) -> Result {
    let mut open = None::<(Inst, Part)>;
    let mut has_begun = false;
    let mut ports = FxHashSet::default();
    let mut names = FxHashSet::default();
    for inst in context.section(Section::Functions) {
        let c = &context.check(inst, None);
        let constituent = match c.op {
            Op::GraphInputARM => Some(Part::Inputs),
            Op::GraphSetOutputARM => Some(Part::Outputs),
            Op::CompositeExtract => Some(Part::Body),
            Op::ExtInst if c.is_non_semantic(inst) => continue,
            Op::ExtInst => Some(Part::Body),
            _ => None,
        };
        let is_in_order = match (open, constituent) {
            (Some((graph, reached)), Some(constituent)) => {
                port(c, graph, &mut ports).map_err(|problem| problem.at(inst))?;
                open = Some((graph, constituent));
                constituent >= reached
            }
            (Some((_, reached)), None) => open.take().is_some() && c.op == Op::GraphEndARM && reached == Part::Outputs,
            (None, None) if c.op == Op::GraphARM => open.replace((inst, Part::Inputs)).is_none(),
            (None, None) if c.op == Op::GraphEntryPointARM => {
                let name = decode_string(c.inner(c.op, 1).operands);
                ensure!(
                    names.insert(name.clone()),
                    "duplicate-entry-point",
                    "two graphs are entered as \"{}\"",
                    &*name
                );
                true
            }
            (None, _) => constituent.is_none() && c.op != Op::GraphEndARM && !has_begun,
        };
        if !is_in_order {
            return Err(problem!(
                "placement",
                "{} is out of order: a graph has inputs, a body, outputs and an end",
                c.op
            )
            .at(inst));
        }
        has_begun |= matches!(c.op, Op::GraphARM | Op::GraphEntryPointARM);
    }
    ensure!(open.is_none(), "placement", "the last graph lacks OpGraphEndARM");
    ensure!(!names.is_empty() || !context.has_capability(Capability::GraphARM), "graph", "no graph has an entry point");
    let mut numbers = FxHashSet::default();
    for inst in context.section(Section::Globals).filter(|&inst| has_begun && context.op(inst) == Op::GraphConstantARM)
    {
        ensure!(numbers.insert(context.word_at(inst, 0)), "graph", "{} has the number of another graph constant", inst);
    }
    Ok(())
}

/// An input or an output of `graph`. Each is named once: as a whole, or element by element.
fn port(c: &Check, graph: Inst, seen: &mut FxHashSet<(Inst, u32, Option<u32>)>) -> Result {
    let (first, found, vuid) = match c.op {
        Op::GraphInputARM => (0, c.result()?, 9931),
        Op::GraphSetOutputARM => (1, c.type_at(0)?, 9932),
        _ => return Ok(()),
    };
    for index in (first..c.operands.len()).filter(|_| c.is_vulkan) {
        c.expect(index, &INT32.constant()).map_err(|problem| problem.vuid(vuid))?;
    }
    let (Some(number), Some(ty)) = (c.known(first), c.type_of(graph)) else { return Ok(()) };
    // The graph's type lists its inputs, and then its outputs.
    let inputs = c.word_at(ty, 0).unwrap_or(0);
    let place = match c.op {
        Op::GraphInputARM => Some(number).filter(|&number| number < inputs),
        _ => inputs.checked_add(number),
    };
    let type_at = |place: u32| c.module.operands(ty).get(1..)?.get(place as usize)?.id().map(Type);
    let Some((place, mut expected)) = place.zip(place.and_then(type_at)) else {
        fail!("index-range", "{} has no such input or output as {}", graph, number)
    };
    let element = c.known(first + 1);
    if c.operands.len() > first + 1 {
        let has_element = c.without_array(expected) != expected
            && element.zip(c.constituent_count(expected)).is_none_or(|(at, count)| at < count);
        ensure!(has_element, "index-range", "{} has no such element", expected);
        expected = c.without_array(expected);
    }
    ensure!(found == expected, "graph", "the graph's type has {} here, not {}", expected, found);
    let is_known = c.operands.len() == first + 1 || element.is_some();
    let is_new = !is_known || !seen.contains(&(graph, place, None)) && seen.insert((graph, place, element));
    ensure!(is_new, "graph", "this input or output is named twice");
    Ok(())
}

/// `NonSemantic.Graph.DebugInfo`: a graph, an operation or a tensor, and then its name.
pub(super) fn debug_info(c: &Check, number: u32) -> Result {
    const GRAPH: u32 = 1;
    const OPERATION: u32 = 2;
    c.expect_result(&VOID)?;
    let subject = c.id(0)?;
    let fits = match number {
        GRAPH => c.op(subject) == Op::GraphARM,
        OPERATION => {
            let is_in_body = |inst: Inst| c.section_of(inst) == Some(Section::Functions) && c.op(inst) != Op::Function;
            let mut described = c.operands.iter().skip(2).filter_map(|operand| operand.id()).peekable();
            c.ext_inst(subject).is_some_and(|(set, number, _)| (set, number) == (ExtSet::GraphDebugInfo, GRAPH))
                && described.peek().is_some()
                && described.all(is_in_body)
        }
        _ => match (c.type_at(0)?, c.optional_id(2)) {
            (ty, None) => is_tensor(c, ty),
            (ty, Some(_)) => {
                c.expect(2, &UINT32.constant())?;
                c.constituent_type(ty, 0).is_some_and(|constituent| is_tensor(c, constituent))
                    && c.members(ty).all(|it| is_tensor(c, it))
            }
        },
    };
    ensure!(fits, "debug-operand", "{} cannot describe {} with these operands", c.title(), subject);
    module_layout::is_string(c, c.id(1)?)
}
