//! The global variables that each entry point refers to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{EntryPoints, EntrySet};
use crate::{Func, Inst, Module};

/// The global variables that the call tree of each entry point refers to, directly or through other globals. Debug
/// information counts.
#[derive(Debug)]
pub struct UsedGlobals(FxHashMap<Func, Vec<Inst>>);

impl UsedGlobals {
    /// Follows the variables' use lists, so without reading the functions' bodies or walking a call tree.
    pub fn new(module: &Module, entries: &EntryPoints) -> UsedGlobals {
        let mut lists = vec![Vec::new(); entries.all().len()];
        let mut pending = Vec::new();
        let mut seen = FxHashSet::default();
        for variable in module.global_variables() {
            let mut reaching = EntrySet::default();
            pending.push(variable);
            seen.clear();
            while let Some(global) = pending.pop() {
                let mut latest = None;
                for user in module.users(global).chain(module.weak_uses(global).map(|weak| weak.user)) {
                    match module.function_of(user) {
                        Some(function) if latest != Some(function) => {
                            latest = Some(function);
                            reaching.absorb(&entries.reach(function).entries);
                        }
                        None if module.has_result(user) && seen.insert(user) => pending.push(user),
                        _ => {}
                    }
                }
            }
            reaching.iter().for_each(|entry| lists[entry].push(variable));
        }
        lists.iter_mut().for_each(|list| list.sort_unstable());
        let roots =
            lists.into_iter().enumerate().filter_map(|(at, list)| Some((entries.get(module, at)?.function, list)));
        UsedGlobals(roots.collect())
    }

    /// Those that the function of an entry point or its callees refer to, once each and sorted by handle.
    pub fn of_call_tree(&self, root: Func) -> Vec<Inst> {
        self.0.get(&root).cloned().unwrap_or_default()
    }
}
