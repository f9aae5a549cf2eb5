//! The requirements that the grammar states.

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Field, Operand};

use super::{Query, Requirement, any_of, of_capability, of_extension, of_shader_capability, operations};

#[inline]
pub(super) fn require(query: &mut Query) {
    let Some(info) = query.op.info() else { return };
    if !info.availability().is_universal() {
        opcode(query, info.availability());
    }
    let module = query.module;
    if matches!(query.op, Op::Capability | Op::ConditionalCapabilityINTEL) {
        if let Some(declared) = module.declared_capability(query.inst) {
            capability(query, declared);
        }
    } else if matches!(query.op, Op::Extension | Op::ConditionalExtensionINTEL) {
        if let Some(requirement) = module.declared_extension(query.inst).and_then(of_extension) {
            query.require(requirement);
        }
    } else if query.op.has_scope() || !simple_operands(query, info) {
        module.fields(query.inst).for_each(|field| operand(query, field));
    }
}

fn capability(query: &mut Query, declared: Capability) {
    let in_shader = of_shader_capability(declared).filter(|_| query.table.is_shader);
    for requirement in of_capability(declared, query.table.target).chain(in_shader) {
        query.require(requirement);
    }
}

/// The fast path, for an instruction whose words stand where the grammar lists them. Returns whether that was all.
#[inline]
fn simple_operands(query: &mut Query, info: &InstInfo) -> bool {
    let words = query.module.operands(query.inst);
    let specs = &info.operands()[info.leading_ids()..];
    let rest = words.get(info.leading_ids()..).unwrap_or_default();
    for (spec, &word) in specs.iter().zip(rest) {
        match (spec.kind, word) {
            (OperandKind::LiteralInteger, _) | (_, Operand::Id(_)) => {}
            // No opcode has an enumerant after one of these.
            (OperandKind::LiteralString | OperandKind::LiteralContextDependentNumber, _) => break,
            (OperandKind::LiteralExtInstInteger, Operand::Word(number)) => {
                extended(query, number);
                return words[2..].iter().all(|argument| argument.id().is_some());
            }
            (kind, Operand::Word(value)) if kind.category() == Category::Enumeration => {
                let parameters = enumerant(query, kind, value);
                if !parameters.is_empty() {
                    return parameters.iter().all(|parameter| parameter.kind == OperandKind::LiteralInteger);
                }
            }
            (_, Operand::Word(0)) => {}
            (OperandKind::FunctionControl, Operand::Word(0..16)) => {}
            _ => return false,
        }
    }
    true
}

/// The version that has a token, or else an extension that does. Without either, the token defers to its capability.
pub(super) fn version_or_extension(availability: &Availability) -> Option<Requirement> {
    match (availability.since(), availability.extensions()) {
        (Some(Version::V1_0), _) | (None, []) => None,
        (Some(first), extensions) => Some(Requirement::since(first).or_extension(extensions)),
        (None, extensions) => Some(Requirement::extension(extensions)),
    }
}

fn opcode(query: &mut Query, availability: &Availability) {
    let capabilities = availability.capabilities();
    if let Some(last) = availability.until() {
        query.require(Requirement::until(last));
    }
    let is_amd_group = (Op::GroupIAddNonUniformAMD..=Op::GroupSMaxNonUniformAMD).contains(&query.op);
    let or_extension: &[_] = if is_amd_group { &[Extension::AMD_shader_ballot] } else { &[] };
    query.require_if(!capabilities.is_empty(), Requirement::capability(capabilities).or_extension(or_extension));
    if needs_all(capabilities) {
        for each in capabilities.chunks(1) {
            query.require(Requirement::capability(each).overlooked());
        }
    }

    let Some(provided) = version_or_extension(availability) else { return };
    let came_together = |capability: &Capability| {
        capability.info().is_some_and(|info| info.availability().since() == availability.since())
    };
    match query.op {
        _ if capabilities.is_empty() => query.require(provided),
        Op::TerminateInvocation => query.require(provided),
        // The capability sees to the version or extension, and its list is the fuller one.
        _ if capabilities.iter().any(came_together) => query.require(provided.possible()),
        _ => query.require(provided.overlooked()),
    }
}

/// Where two features meet, the grammar lists both capabilities as if they were alternatives.
fn needs_all(capabilities: &[Capability]) -> bool {
    use Capability as C;
    matches!(capabilities, [_, C::RayTracingMotionBlurNV] | [C::SubgroupAvcMotionEstimationINTEL, _])
}

#[inline]
fn operand(query: &mut Query, field: Field) {
    let Some(spec) = field.spec else { return };
    match (field.words[0], spec.kind.category()) {
        (Operand::Id(id), _) => operations::scope_or_semantics(query, spec, id),
        (Operand::Word(value), Category::Enumeration) => _ = enumerant(query, spec.kind, value),
        (Operand::Word(bits), Category::Mask) => set_bits(bits).for_each(|bit| _ = enumerant(query, spec.kind, bit)),
        (Operand::Word(number), _) if spec.kind == OperandKind::LiteralExtInstInteger => extended(query, number),
        _ => {}
    }
}

/// Returns its parameters.
#[inline(always)]
fn enumerant(query: &mut Query, kind: OperandKind, value: u32) -> &'static [OperandSpec] {
    let Some(info) = kind.enumerant(value) else { return &[] };
    let availability = info.availability();
    if !availability.is_universal() {
        restricted_enumerant(query, kind, value, availability);
    }
    info.parameters()
}

fn restricted_enumerant(query: &mut Query, kind: OperandKind, value: u32, availability: &Availability) {
    let mut enabled = Requirement::capability(availability.capabilities());
    match kind {
        // Only using these needs their capability; `interface` sees to that.
        OperandKind::BuiltIn
            if matches!(BuiltIn(value), BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance) =>
        {
            return;
        }
        OperandKind::GroupOperation if value <= GroupOperation::ExclusiveScan.0 => {
            enabled = enabled.or_extension(&[Extension::AMD_shader_ballot]);
        }
        _ => {}
    }
    query.require_if(!enabled.capabilities.is_empty(), enabled);
    if let Some(last) = availability.until() {
        query.require(Requirement::until(last));
    }
    if let Some(provided) = version_or_extension(availability) {
        query.require(provided);
    }
}

fn extended(query: &mut Query, number: u32) {
    let Some(info) = query.module.ext_set(query.inst).and_then(|set| set.instruction(number)) else { return };
    let capabilities = info.availability().capabilities();
    let extensions = info.availability().extensions();
    let is_interpolation = capabilities == any_of!(InterpolationFunction).capabilities;
    query.require_if(!capabilities.is_empty(), Requirement::capability(capabilities).enforced_if(is_interpolation));
    query.require_if(!extensions.is_empty(), Requirement::extension(extensions).overlooked());
}
