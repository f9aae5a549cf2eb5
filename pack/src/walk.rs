//! Goes through the modules after the trunk so that each is coded once: depth first, with the models of its ancestors.

use crate::directory::Directory;
use crate::model::Model;

pub(crate) struct Walk {
    children: Vec<Vec<usize>>,
    /// The modules whose parents have been visited, the next one last.
    waiting: Vec<usize>,
    /// For each ancestor with children that still wait, the model after it and how many they are.
    models: Vec<(Model, usize)>,
    /// Models that are no longer needed, for their memory.
    spares: Vec<Model>,
}

impl Walk {
    pub(crate) fn new(directory: &Directory) -> Walk {
        let count = directory.modules.len();
        let mut is_in_trunk = vec![false; count];
        directory.trunk.iter().for_each(|&module| is_in_trunk[module] = true);
        let mut walk =
            Walk { children: vec![Vec::new(); count], waiting: Vec::new(), models: Vec::new(), spares: Vec::new() };
        for module in (0..count).rev().filter(|&module| !is_in_trunk[module]) {
            match directory.modules[module].parent {
                Some(parent) => walk.children[parent].push(module),
                None => walk.waiting.push(module),
            }
        }
        walk
    }

    /// The module that is to be visited next.
    pub(crate) fn next_module(&mut self) -> Option<usize> {
        self.waiting.pop()
    }

    /// Calls `code` with the model that the module starts from.
    pub(crate) fn visit<T>(&mut self, module: usize, trunk: &Model, code: impl FnOnce(&mut Model) -> T) -> T {
        let mut model = match self.models.pop() {
            None => self.copy(trunk),
            Some((model, 1)) => model,
            Some((model, waiting)) => {
                let copy = self.copy(&model);
                self.models.push((model, waiting - 1));
                copy
            }
        };
        let result = code(&mut model);
        let children = &self.children[module];
        if children.is_empty() {
            self.spares.push(model);
        } else {
            self.waiting.extend(children);
            self.models.push((model, children.len()));
        }
        result
    }

    fn copy(&mut self, model: &Model) -> Model {
        let Some(mut spare) = self.spares.pop() else { return model.clone() };
        spare.clone_from(model);
        spare
    }
}
