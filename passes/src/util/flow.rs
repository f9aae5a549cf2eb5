//! The analyses of a function's control flow, as one snapshot.

use std::rc::Rc;

use spv_opt_ir::analysis::{Cfg, Constructs, Dominators, Loops, ModuleInfo, TripCounter};
use spv_opt_ir::{Editor, Func, Module};

pub(crate) struct Flow {
    pub info: Rc<ModuleInfo>,
    pub cfg: Rc<Cfg>,
    pub dominators: Rc<Dominators>,
    pub constructs: Rc<Constructs>,
    pub loops: Rc<Loops>,
}

impl Flow {
    pub(crate) fn of(editor: &Editor, function: Func) -> Flow {
        Flow {
            info: editor.info(),
            cfg: editor.cfg(function),
            dominators: editor.dominators(function),
            constructs: editor.constructs(function),
            loops: editor.loops(function),
        }
    }

    pub(crate) fn trip_counter<'a>(&'a self, module: &'a Module) -> TripCounter<'a> {
        TripCounter { module, info: &self.info, cfg: &self.cfg, dominators: &self.dominators, loops: &self.loops }
    }
}
