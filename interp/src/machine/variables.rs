//! Bringing variables into being.

use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{UntypedVariable, Variable};
use spv_opt_ir::{Inst, Module, Section, Type};

use super::Machine;
use super::stage::stage_endpoint;
use crate::endpoint::Endpoint;
use crate::program::linkage_name;
use crate::shape::is_block;
use crate::value::{Pointer, Value};
use crate::verdict::{Expected, Reason, Run};
use crate::world::hash;

/// Making one global may take another, which takes stack.
const MAX_UNFINISHED_GLOBALS: u32 = 32;

/// The set, binding and depth of nesting of each variable that holds several descriptors. Splitting an array of
/// arrays only once leaves a shallower one at the same binding.
pub(crate) fn descriptor_arrays(module: &Module) -> impl Iterator<Item = (u32, u32, usize)> {
    module.section(Section::Globals).filter_map(|inst| {
        let Endpoint::Descriptor { set, binding, .. } = descriptor(module, inst)? else { return None };
        let first_part = |&ty: &Type| {
            module
                .constituent_type(ty, 0)
                .filter(|&constituent| !is_block(module, ty) && module.comes_before(constituent, ty))
        };
        let depth = std::iter::successors(module.pointee_of(inst), first_part).count();
        (depth > 1).then_some((set, binding, depth))
    })
}

fn descriptor(module: &Module, variable: Inst) -> Option<Endpoint> {
    let binding = module.decoration_word(variable, Decoration::Binding)?;
    Some(Endpoint::binding(module.decoration_word(variable, Decoration::DescriptorSet).unwrap_or(0), binding))
}

/// The type that a variable holds, and its initializer.
pub(super) fn contents(module: &Module, variable: Inst) -> (Option<Type>, Option<Inst>) {
    match (module.view(variable), module.view(variable)) {
        (Some(Variable { initializer, .. }), _) => (module.pointee_of(variable), initializer),
        (_, Some(UntypedVariable { data_type, initializer, .. })) => (data_type, initializer),
        _ => (None, None),
    }
}

/// The memory outside the module that a global variable stands for.
fn place_of(module: &Module, variable: Inst, class: StorageClass) -> Option<Endpoint> {
    use StorageClass as Class;
    let by_name = |name: Option<String>| name.map(|name| Endpoint::Other(hash(name) as u32));
    match class {
        Class::PushConstant | Class::ShaderRecordBufferKHR | Class::TaskPayloadWorkgroupEXT => {
            Some(Endpoint::Class(class))
        }
        Class::IncomingRayPayloadKHR | Class::IncomingCallableDataKHR | Class::HitAttributeKHR => {
            Some(Endpoint::Class(class))
        }
        Class::UniformConstant if contents(module, variable).1.is_some() => None,
        Class::UniformConstant | Class::Uniform | Class::StorageBuffer | Class::AtomicCounter => {
            descriptor(module, variable)
                .or_else(|| stage_endpoint(module.decorations(variable)))
                .or_else(|| by_name(linkage_name(module, variable)))
                .or(Some(Endpoint::Class(if class == Class::StorageBuffer { Class::Uniform } else { class })))
        }
        _ => by_name(linkage_name(module, variable)).filter(|_| class != Class::Input),
    }
}

impl Machine<'_, '_> {
    fn initialize(&mut self, variable: Inst, pointer: Pointer) -> Run<()> {
        let module = self.globals.program.module;
        let (Some(ty), Some(initializer)) = contents(module, variable) else { return Ok(()) };
        let value = self.value(initializer)?;
        self.store(Pointer { is_volatile: false, ..pointer }, ty, &value)
    }

    pub(super) fn local_variable(&mut self, variable: Inst) -> Run<Value> {
        let module = self.globals.program.module;
        let mut pointer = match self.invocation().values.get(&variable).and_then(Value::pointer) {
            Some(earlier) => self.clear(earlier).map(|()| earlier)?,
            None => self.new_variable(contents(module, variable).0.expected()?)?,
        };
        pointer.is_volatile = module.has_decoration(variable, Decoration::Volatile);
        self.initialize(variable, pointer)?;
        Ok(Value::Pointer(pointer))
    }

    /// A global variable comes into being when an invocation first uses it, and so does a constant that is made from it.
    #[cold]
    pub(super) fn first_use_of_global(&mut self, global: Inst) -> Run<Value> {
        let module = self.globals.program.module;
        module.section_of(global).expected()?;
        if self.unfinished_globals == MAX_UNFINISHED_GLOBALS {
            return Err(Reason::Unsupported("a long chain of variables that initialize each other".into()));
        }
        self.unfinished_globals += 1;
        let value = if module.op(global).is_variable() { self.global_variable(global) } else { self.execute(global) }?;
        self.unfinished_globals -= 1;
        self.define(global, value.clone());
        Ok(value)
    }

    fn global_variable(&mut self, variable: Inst) -> Run<Value> {
        let module = self.globals.program.module;
        let mut pointer = match self.shared.get(&variable) {
            Some(&pointer) => pointer,
            None => self.new_global(variable)?,
        };
        pointer.is_volatile = module.has_decoration(variable, Decoration::Volatile);
        Ok(Value::Pointer(pointer))
    }

    fn new_global(&mut self, variable: Inst) -> Run<Pointer> {
        use StorageClass as Class;
        let module = self.globals.program.module;
        let class = module.storage_class_of(variable).expected()?;
        let ty = contents(module, variable).0;
        let place = place_of(module, variable, class);
        let is_explicit = match class {
            Class::Uniform | Class::StorageBuffer | Class::PushConstant | Class::ShaderRecordBufferKHR => true,
            Class::Workgroup => ty.is_none_or(|ty| is_block(module, ty)),
            _ => false,
        };
        // All blocks in workgroup memory overlap.
        let overlaps = class == Class::Workgroup && is_explicit;
        let pointer = match (place, self.workgroup_blocks.filter(|_| overlaps)) {
            (Some(place), _) => Pointer::new(self.region_of(place), 0, is_explicit),
            (None, Some(alias)) => alias,
            (None, None) => Pointer { is_explicit, ..self.new_variable(ty.expected()?)? },
        };
        if overlaps {
            self.workgroup_blocks = Some(pointer);
        }
        let has_shared_outputs = matches!(
            self.entry.model,
            Some(ExecutionModel::TessellationControl | ExecutionModel::MeshEXT | ExecutionModel::MeshNV)
        );
        if place.is_some()
            || matches!(class, Class::Workgroup | Class::CrossWorkgroup)
            || class == Class::Output && has_shared_outputs
        {
            self.region(pointer)?.is_shared = true;
            self.shared.insert(variable, pointer);
        }
        match class {
            Class::Input => self.receive(variable, pointer)?,
            Class::Output => self.outputs.push((if has_shared_outputs { 0 } else { self.current }, variable, pointer)),
            _ => {}
        }
        if place.is_none() {
            self.initialize(variable, pointer)?;
        }
        Ok(pointer)
    }
}
