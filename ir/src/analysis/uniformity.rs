//! Which values are dynamically uniform: the same for all invocations of a draw or workgroup that compute them together.

use rustc_hash::FxHashSet;

use super::pointers::{is_read_only, root_of};
use super::{Cfg, Dominators, Effects, ModuleInfo, Node};
use crate::grammar::*;
use crate::view::{Load, Phi};
use crate::{Inst, Module};

/// How many values and blocks one question looks at. Beyond that the answer is no.
const MAX_VISITED: usize = 1024;

/// Proves values of one function uniform, by a walk through all that they depend on.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Uniformity<'a> {
    pub module: &'a Module,
    pub info: &'a ModuleInfo,
    pub cfg: &'a Cfg,
    pub dominators: &'a Dominators,
}

impl Uniformity<'_> {
    /// Whether a value comes from constants, uniform buffers and push constants alone, under branches that do too.
    pub fn is_uniform(&self, value: Inst) -> bool {
        let module = self.module;
        let mut visited = FxHashSet::default();
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            if module.function_of(value).is_none() || !visited.insert(value) {
                continue;
            }
            if visited.len() > MAX_VISITED || !self.keeps_uniformity(value) {
                return false;
            }
            let Some(phi) = module.view::<Phi>(value) else {
                pending.extend(module.ids(value));
                continue;
            };
            pending.extend(phi.incoming().map(|(incoming, _)| incoming));
            let join = module.block_of(value).and_then(|block| self.cfg.node(module, block));
            if !join.is_some_and(|join| self.add_conditions(join, &mut visited, &mut pending)) {
                return false;
            }
        }
        true
    }

    /// Whether an instruction gives a uniform result for uniform operands.
    fn keeps_uniformity(&self, inst: Inst) -> bool {
        let module = self.module;
        match module.view(inst) {
            _ if module.has_decoration(inst, Decoration::NonUniform) => false,
            Some(Load { pointer, .. }) => self.is_uniform_memory(pointer),
            None => (Effects::of(module, inst) - Effects::NOT_SPECULATABLE).is_empty(),
        }
    }

    fn is_uniform_memory(&self, pointer: Inst) -> bool {
        let module = self.module;
        let root = root_of(module, pointer);
        if !module.op(root).is_variable() || self.info.is_volatile(module, pointer) {
            return false;
        }
        match module.storage_class_of(root) {
            Some(StorageClass::Input) => {
                matches!(
                    module.built_in(root),
                    Some(BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups | BuiltIn::DrawIndex)
                )
            }
            _ => is_read_only(module, root),
        }
    }

    /// Adds the conditions that decide by which edge `join` is entered: those of the blocks from its immediate
    /// dominator on. For a loop's header that is the whole loop, so a divergent exit makes its phis divergent too.
    fn add_conditions(&self, join: Node, visited: &mut FxHashSet<Inst>, pending: &mut Vec<Inst>) -> bool {
        let top = self.dominators.idom(join);
        let mut between = FxHashSet::default();
        let mut nodes = self.cfg.predecessors(join).to_vec();
        while let Some(node) = nodes.pop() {
            if !between.insert(node) {
                continue;
            }
            let block = self.cfg.block(node);
            visited.insert(block.0);
            if visited.len() > MAX_VISITED {
                return false;
            }
            let branch = self.module.last(block).filter(|_| self.cfg.successors(node).len() > 1);
            pending.extend(branch.and_then(|branch| self.module.ids(branch).next()));
            if Some(node) != top {
                nodes.extend(self.cfg.predecessors(node));
            }
        }
        true
    }
}
