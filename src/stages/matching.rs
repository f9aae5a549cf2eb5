//! Vulkan's rules for matching the outputs of a stage with the inputs of the next.

use std::collections::BTreeMap;

use spv_opt_ir::analysis::interface::{Assignment, Locations, Varying};
use spv_opt_ir::grammar::{BuiltIn, Capability, Decoration, ExecutionModel, Op, StorageClass};
use spv_opt_ir::{Inst, Module, Names, Type, TypeKind};
use spv_opt_passes::stages::Stage;

use super::order::Member;
use crate::input::Unit;
use crate::{Diagnostic, Severity};

/// The built-in inputs before the rasterizer that the stage before has to write.
const HANDED_ON: [BuiltIn; 4] = [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

/// Mismatches that are no errors.
#[derive(Clone, Copy)]
pub(super) struct Leniency {
    /// As with the feature `maintenance4`.
    pub takes_longer_vectors: bool,
    /// For a job whose optimization removes them.
    pub takes_unread_inputs: bool,
}

/// A variable, or a member of a struct that a variable holds.
struct Item {
    variable: Inst,
    member: Option<(Type, u32)>,
    ty: Type,
    location: u32,
    component: u32,
    rate: Rate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rate {
    Vertex,
    Patch,
    Primitive,
}

/// The built-in and the type of each member of a block.
type BuiltInMembers = BTreeMap<u32, (BuiltIn, String)>;

/// The inputs or the outputs of a stage.
struct Side<'m> {
    unit: &'m Unit,
    stage: Stage<'m>,
    varyings: Vec<Varying>,
}

pub(super) fn check(units: &[Unit], producer: Member, consumer: Member, leniency: Leniency) -> Vec<Diagnostic> {
    let outputs = Side::new(units, producer, StorageClass::Output);
    let inputs = Side::new(units, consumer, StorageClass::Input);
    match producer.model {
        ExecutionModel::TaskEXT => return check_payload(&outputs, &inputs).into_iter().collect(),
        ExecutionModel::TaskNV => return Vec::new(),
        // It hands on its inputs without declaring them as outputs.
        ExecutionModel::Geometry if outputs.unit.module.has_capability(Capability::GeometryShaderPassthroughNV) => {
            return Vec::new();
        }
        _ => {}
    }

    let written = outputs.items();
    let mut findings = Vec::new();
    for input in inputs.items() {
        if let Some((code, message)) = mismatch(&outputs, &written, &inputs, &input, leniency) {
            let module = &inputs.unit.module;
            let is_read = module.users(input.variable).any(|user| module.op(user) != Op::EntryPoint);
            let severity = if is_read || !leniency.takes_unread_inputs { Severity::Error } else { Severity::Warning };
            findings.push(inputs.unit.place(input.variable, Diagnostic::new(severity, code, message)));
        }
    }
    if consumer.model != ExecutionModel::Fragment {
        findings.extend(check_built_ins(&outputs, &inputs));
    }
    findings
}

fn mismatch(
    outputs: &Side,
    written: &[Item],
    inputs: &Side,
    input: &Item,
    leniency: Leniency,
) -> Option<(&'static str, String)> {
    let starts_alike = |output: &&Item| (output.location, output.component) == (input.location, input.component);
    let Some(output) = written.iter().filter(starts_alike).max_by_key(|output| output.rate == input.rate) else {
        let counts = Locations::default();
        let covers = |output: &&Item| {
            let offset = input.location.checked_sub(output.location);
            offset.is_some_and(|offset| offset < counts.count(&outputs.unit.module, output.ty))
        };
        let instead = match written.iter().find(covers) {
            Some(output) => format!("; there is only {}", outputs.describe(output)),
            None => String::new(),
        };
        let producer = format!("the {} stage of {}", outputs.stage.entry.model, outputs.unit.name);
        return Some(("unmatched-input", format!("{producer} has no output for {}{instead}", inputs.describe(input))));
    };

    let [from, to] = [&outputs.unit.module, &inputs.unit.module];
    let is_longer = match (from.kind(output.ty), to.kind(input.ty)) {
        (TypeKind::Vector { element: a, count: sent }, TypeKind::Vector { element: b, count: taken }) => {
            sent > taken && from.describe_type(a) == to.describe_type(b)
        }
        _ => false,
    };
    let problem = match from.describe_type(output.ty) == to.describe_type(input.ty) {
        _ if output.rate != input.rate => "only one is for each patch or primitive",
        true => return None,
        false if is_longer && leniency.takes_longer_vectors => return None,
        false if is_longer => "a longer output needs the feature maintenance4",
        false => "the types differ",
    };
    let [input, output] = [inputs.describe(input), outputs.describe(output)];
    Some(("interface-mismatch", format!("the input {input} does not match the output {output}: {problem}")))
}

impl<'m> Side<'m> {
    fn new(units: &'m [Unit], member: Member, class: StorageClass) -> Side<'m> {
        let stage = member.stage(units);
        let all = stage.entry.interface.iter().filter_map(|each| Varying::of(stage.module, member.model.into(), each));
        Side { unit: &units[member.unit], stage, varyings: all.filter(|varying| varying.class == class).collect() }
    }

    fn items(&self) -> Vec<Item> {
        let module = self.stage.module;
        let counts = Locations::default();
        let mut items = Vec::new();
        for &Varying { variable, stages, .. } in &self.varyings {
            let Some(Assignment { ty, .. }) = Assignment::of(module, stages, variable) else { continue };
            let mut next = module.decoration_word(variable, Decoration::Location);
            let members: Vec<_> = module.members(ty).zip(0..).map(|(part, index)| (part, Some((ty, index)))).collect();
            for (ty, member) in if members.is_empty() { vec![(ty, None)] } else { members } {
                let of_member = |kind| member.and_then(|(block, index)| module.member_decoration(block, index, kind));
                let find = |kind| of_member(kind).or(module.decoration(variable, kind));
                let Some(location) = of_member(Decoration::Location).and_then(|it| it.word()).or(next) else {
                    continue;
                };
                let rate = match (find(Decoration::Patch), find(Decoration::PerPrimitiveEXT)) {
                    (Some(_), _) => Rate::Patch,
                    (_, Some(_)) => Rate::Primitive,
                    _ => Rate::Vertex,
                };
                let component = find(Decoration::Component).and_then(|it| it.word()).unwrap_or(0);
                items.push(Item { variable, member, ty, location, component, rate });
                next = location.checked_add(counts.count(module, ty));
            }
        }
        items
    }

    fn describe(&self, item: &Item) -> String {
        let module = self.stage.module;
        let member = item.member.map(|(block, index)| {
            let name = module.member_name(block, index).unwrap_or(index.to_string());
            format!(".{}", spv_opt_ir::escape_controls(&name))
        });
        let component = if item.component == 0 { String::new() } else { format!(" component {}", item.component) };
        let name = variable_name(module, item.variable) + &member.unwrap_or_default();
        format!(
            "{name} ({} at location {}{component} in {})",
            module.describe_type(item.ty),
            item.location,
            self.unit.name
        )
    }

    /// The variable that holds a block of built-ins, if there is one.
    fn built_in_block(&self) -> Option<(Inst, BuiltInMembers)> {
        let module = self.stage.module;
        self.varyings.iter().find_map(|varying| {
            let built_ins = module.member_decorations(varying.ty).filter(|each| each.kind == Decoration::BuiltIn);
            let members = built_ins.filter_map(|each| {
                let ty = module.constituent_type(varying.ty, each.member?)?;
                Some((each.member?, (BuiltIn(each.word()?), module.describe_type(ty))))
            });
            Some((varying.variable, BTreeMap::from_iter(members))).filter(|(_, members)| !members.is_empty())
        })
    }

    /// Each built-in with its variable, in a block or not.
    fn built_ins(&self) -> Vec<(BuiltIn, Inst)> {
        let loose = self.varyings.iter().filter_map(|it| Some((self.stage.module.built_in(it.variable)?, it.variable)));
        let block = self.built_in_block().into_iter();
        loose.chain(block.flat_map(|(block, members)| members.into_values().map(move |(it, _)| (it, block)))).collect()
    }
}

/// Two blocks have the same members. Otherwise each built-in that is handed on has to be there in some form.
fn check_built_ins(outputs: &Side, inputs: &Side) -> Option<Diagnostic> {
    let error = |at, message| inputs.unit.place(at, Diagnostic::new(Severity::Error, "built-in-mismatch", message));
    if let Some(((output, written), (input, read))) = outputs.built_in_block().zip(inputs.built_in_block()) {
        let [here, there] = [(inputs, input, &read), (outputs, output, &written)].map(|(side, block, members)| {
            let members: Vec<String> = members.values().map(|(built_in, ty)| format!("{built_in}: {ty}")).collect();
            format!("{} in {} has {{{}}}", variable_name(side.stage.module, block), side.unit.name, members.join(", "))
        });
        return (written != read).then(|| error(input, format!("the built-in block {here}, but {there}")));
    }
    let written = outputs.built_ins();
    let is_missing = |built_in| HANDED_ON.contains(&built_in) && written.iter().all(|&(other, _)| other != built_in);
    let in_block = inputs.built_in_block().map(|(block, _)| block);
    // A block declares members that nothing reads.
    let matters = |built_in, input| Some(input) != in_block || built_in == BuiltIn::Position;
    let (built_in, input) = inputs.built_ins().into_iter().find(|&(it, input)| is_missing(it) && matters(it, input))?;
    let name = variable_name(inputs.stage.module, input);
    Some(error(input, format!("{} has no output for the built-in {built_in} of {name}", outputs.unit.name)))
}

fn check_payload(task: &Side, mesh: &Side) -> Option<Diagnostic> {
    let payload = |Side { stage, unit, .. }: &Side| {
        let is_payload = |&it: &Inst| stage.module.storage_class_of(it) == Some(StorageClass::TaskPayloadWorkgroupEXT);
        let variable = stage.entry.interface.iter().find(is_payload)?;
        let ty = stage.module.describe_type(stage.module.pointee_of(variable)?);
        let text = format!("{} ({ty} in {})", variable_name(stage.module, variable), unit.name);
        Some((variable, ty, text))
    };
    let (variable, ty, read) = payload(mesh)?;
    let message = match payload(task) {
        Some((_, sent, _)) if sent == ty => return None,
        Some((.., written)) => format!("the payload {read} does not match {written}"),
        None => format!("{} has no payload for {read}", task.unit.name),
    };
    Some(mesh.unit.place(variable, Diagnostic::new(Severity::Error, "payload-mismatch", message)))
}

pub(super) fn variable_name(module: &Module, variable: Inst) -> String {
    format!("%{}", Names::around(module, variable).get(variable))
}
