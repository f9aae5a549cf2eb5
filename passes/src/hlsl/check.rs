//! The end of HLSL legalization. What is still illegal is named in the user's terms, before some rule of the validator
//! does so in its own.

use spv_opt_ir::analysis::pointers::{PointerPath, accesses, root_of};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{AccessChain, ImageTexelPointer, Store};
use spv_opt_ir::{Editor, Inst, Module, Names, escape_controls};
use spv_opt_validate::Relax;

use super::indices::MAX_ELEMENTS;
use super::offsets::MAX_UNROLLED;
use super::web::is_choice;
use crate::util::resources::{ResourceTypes, computed_from, computed_offset_of, interpolant_of};
use crate::{Context, Pass, Refusal};

pub(crate) const CHECK_RESOURCES: Pass =
    Pass::built_in("check-resources", "Refuses what HLSL legalization could not make legal", check_resources)
        .fixing(Relax::BEFORE_HLSL_LEGALIZATION.union(Relax::HLSL_TYPES));

fn check_resources(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    cx.note(|| "inlined and optimized, so that each resource is named where it is used".into());
    let relaxed = cx.settings.validation.relax;
    let needs_constant_offsets =
        cx.target().is_vulkan() && !relaxed.intersects(Relax::OFFSET_TEXTURE_OPERAND | Relax::BEFORE_HLSL_LEGALIZATION);
    let checker = Checker { module: editor, types: ResourceTypes::new(editor), needs_constant_offsets };
    let mut code = editor.functions().flat_map(|function| editor.descendants(function));
    code.find_map(|inst| checker.fault(inst)).map_or(Ok(()), Err)
}

struct Checker<'a> {
    module: &'a Module,
    types: ResourceTypes,
    needs_constant_offsets: bool,
}

impl Checker<'_> {
    fn fault(&self, inst: Inst) -> Option<Refusal> {
        let module = self.module;
        let holds_resource = |value| self.types.contains_type_of(module, value);
        if is_choice(module, inst) && holds_resource(inst) {
            return Some(self.stuck_choice(inst));
        }
        if let Some(Store { pointer, object, .. }) = module.view(inst)
            && holds_resource(object)
        {
            return Some(self.stuck_variable(root_of(module, pointer), inst));
        }
        if let Some(offset) = computed_offset_of(module, inst).filter(|_| self.needs_constant_offsets) {
            let message = format!("a texel offset has to be a constant, but {}", self.why_unknown(offset));
            return Some(self.refuse("offset-not-constant", &message, inst));
        }
        if interpolant_of(module, inst).is_some_and(|it| module.storage_class_of(it) != Some(StorageClass::Input)) {
            let message = "only an input of the shader can be interpolated, and this value is not just a copy of one";
            return Some(self.refuse("interpolant-not-an-input", message, inst));
        }
        let accessed = module.view(inst).map(|it: AccessChain| it.base);
        let accessed = accessed.or_else(|| module.view(inst).map(|it: ImageTexelPointer| it.image))?;
        let is_unset = module.op(accessed) == Op::Undef && holds_resource(accessed);
        is_unset.then(|| self.refuse("resource-not-set", "a resource is used, but no path sets it", inst))
    }

    fn stuck_choice(&self, choice: Inst) -> Refusal {
        let module = self.module;
        let is_behind = |op| op != Op::FunctionCall;
        let values = computed_from(module, [choice], is_behind);
        let operands = values.iter().filter(|&&it| self.is_on_the_way(it)).flat_map(|&value| module.ids(value));
        let mut variables: Vec<Inst> = operands.filter(|&it| module.op(it).is_variable()).collect();
        variables.sort_unstable();
        variables.dedup();
        let variables: Vec<String> = variables.into_iter().take(MAX_NAMED).map(|it| self.name(it)).collect();

        let subject = module.name(choice).map_or("a resource".into(), |name| format!("`{name}`"));
        let sources = if variables.is_empty() { String::new() } else { format!(", from {}", variables.join(" and ")) };
        let cause = match values.iter().any(|&value| module.op(value) == Op::FunctionCall && self.is_on_the_way(value))
        {
            true => "one option is the result of a function that cannot be inlined",
            false => "one of its uses cannot be repeated for each",
        };
        self.refuse(CHOSEN, &format!("{subject} is chosen at run time{sources}, and {cause}"), choice)
    }

    fn is_on_the_way(&self, value: Inst) -> bool {
        self.types.contains_type_of(self.module, value)
    }

    fn stuck_variable(&self, variable: Inst, store: Inst) -> Refusal {
        let module = self.module;
        let users = || accesses(module, variable).map(|access| access.user);
        let is_open = |&user: &Inst| {
            module.view::<AccessChain>(user).is_some()
                && PointerPath::of(module, user).constant_indices(module).is_none()
        };
        let (cause, place): (String, Inst) = if module.op(variable) == Op::FunctionParameter {
            ("it is a parameter of a function that stays".into(), store)
        } else if let Some(call) = users().find(|&user| module.op(user) == Op::FunctionCall) {
            ("it is passed to a function that cannot be inlined".into(), call)
        } else if module.storage_class_of(variable) != Some(StorageClass::Function) {
            ("it is no local variable of one entry point".into(), store)
        } else if let Some(chain) = users().find(is_open) {
            (format!("an index into it is out of range, or chooses among more than {MAX_ELEMENTS} elements"), chain)
        } else {
            ("it is volatile or too large to be taken apart".into(), store)
        };
        self.refuse(
            CHOSEN,
            &format!("{} holds a resource and has to stay in memory: {cause}", self.name(variable)),
            place,
        )
    }

    /// What keeps a value from being known.
    fn why_unknown(&self, value: Inst) -> String {
        let module = self.module;
        let values = computed_from(module, [value], |_| true);
        let is_global = |&inst: &Inst| module.op(inst).is_variable() && module.function_of(inst).is_none();
        let is_counter = |&inst: &Inst| {
            module.op(inst) == Op::Phi && module.block_of(inst).is_some_and(|block| module.loop_merge(block).is_some())
        };
        match values.iter().flat_map(|&value| module.ids(value)).find(is_global) {
            Some(variable) => format!("this one depends on {}", self.name(variable)),
            None if values.iter().any(is_counter) => {
                format!(
                    "this one changes in a loop that has no constant bound, or runs over {MAX_UNROLLED} instructions"
                )
            }
            None => "this one is chosen at run time".into(),
        }
    }

    fn name(&self, inst: Inst) -> String {
        let module = self.module;
        // A block without a name goes by that of its type.
        let name = module.name(inst).filter(|name| !name.is_empty()).or_else(|| module.name(module.pointee_of(inst)?));
        name.map_or_else(|| format!("%{}", Names::new(module).get(inst)), |name| format!("`{name}`"))
    }

    /// At the instruction, or at a user of it if only that has a line of source.
    fn refuse(&self, code: &'static str, message: &str, inst: Inst) -> Refusal {
        let module = self.module;
        let has_line = |&inst: &Inst| module.source_line(inst).is_some();
        let shown = std::iter::once(inst).chain(module.users(inst)).find(has_line).unwrap_or(inst);
        Refusal::new(code, escape_controls(message)).at(module, shown)
    }
}

const CHOSEN: &str = "resource-chosen-at-run-time";
/// How many variables a message names.
const MAX_NAMED: usize = 8;
