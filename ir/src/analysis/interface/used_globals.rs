//! The global variables that each function and each call tree refers to.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::CallGraph;
use crate::{Func, Inst, Module, Section};

/// The global variables that each function refers to, directly or through other globals. Debug information counts.
#[derive(Debug)]
pub struct UsedGlobals {
    by_function: FxHashMap<Func, Vec<Inst>>,
    calls: Rc<CallGraph>,
}

impl UsedGlobals {
    /// Follows the variables' use lists, so without reading the functions' bodies.
    pub fn new(module: &Module, calls: Rc<CallGraph>) -> UsedGlobals {
        let mut by_function = FxHashMap::<Func, Vec<Inst>>::default();
        let mut pending = Vec::new();
        let mut seen = FxHashSet::default();
        for variable in module.section(Section::Globals).filter(|&inst| module.op(inst).is_variable()) {
            pending.push(variable);
            seen.clear();
            while let Some(global) = pending.pop() {
                let mut latest = None;
                for user in module.users(global).chain(module.weak_uses(global).map(|weak| weak.user)) {
                    match module.function_of(user) {
                        Some(function) if latest != Some(function) => {
                            latest = Some(function);
                            by_function.entry(function).or_default().push(variable);
                        }
                        None if module.has_result(user) && seen.insert(user) => pending.push(user),
                        _ => {}
                    }
                }
            }
        }
        UsedGlobals { by_function, calls }
    }

    /// Those that a function or its callees refer to, once each and sorted by handle.
    pub fn of_call_tree(&self, root: Func) -> Vec<Inst> {
        let functions = self.calls.reachable_from([root]);
        let lists = functions.iter().filter_map(|function| self.by_function.get(function));
        let mut variables: Vec<Inst> = lists.flatten().copied().collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }
}
