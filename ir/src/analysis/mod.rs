//! Analyses, computed on demand and cached until an edit makes them stale.

mod call_graph;
mod cfg;
mod constructs;
mod declarations;
mod dependence;
mod dominators;
mod effects;
mod evaluate;
mod induction;
pub mod interface;
mod known_bits;
pub mod layout;
mod loops;
mod memory;
mod module_info;
pub mod pointers;
mod ranges;
mod roles;
mod type_memo;
mod uniformity;

use std::cell::RefCell;
use std::rc::Rc;

pub use call_graph::CallGraph;
pub use cfg::{Cfg, Node, NodeMap, Terminator};
pub use constructs::{Construct, ConstructKind, Constructs};
pub use dependence::{Dependence, Dependences, Reference};
pub use dominators::Dominators;
pub use effects::Effects;
pub use evaluate::{Number, Operation, Scalar, Value, evaluate, evaluate_inst, is_lanewise};
pub use induction::{InductionVariable, Trip, TripCount, TripCounter};
pub use known_bits::{Bounds, Comparison, Direction, KnownBits, Order, Outcome, Word};
pub use loops::{Exit, Loop, LoopId, Loops};
pub use memory::{AddressSpaces, MemoryEffect, MemoryVersion, MemoryVersions};
pub use module_info::{FastMathFlags, ModuleInfo};
pub use ranges::Ranges;
use rustc_hash::FxHashMap;
pub use uniformity::Uniformity;

use crate::{Epoch, Func, Module};

/// The cached analyses of one module. Each is handed out as a snapshot that later edits leave alone.
#[derive(Default)]
#[doc(hidden)]
pub struct Analyses {
    functions: RefCell<FxHashMap<Func, FunctionAnalyses>>,
    call_graph: RefCell<Option<(Epoch, Rc<CallGraph>)>>,
    info: RefCell<Option<(Epoch, Rc<ModuleInfo>)>>,
    declarations: declarations::Cache,
    roles: roles::Roles,
    keeps_one_function: bool,
}

struct FunctionAnalyses {
    made: Epoch,
    cfg: Rc<Cfg>,
    dominators: Option<Rc<Dominators>>,
    constructs: Option<Rc<Constructs>>,
    loops: Option<Rc<Loops>>,
    /// Unlike the others, it goes stale with any edit of the body.
    memory: Option<(Epoch, Rc<MemoryVersions>)>,
}

impl Analyses {
    /// For a single walk through the functions, in which each can have the memory of the one before.
    pub fn for_one_walk() -> Analyses {
        Analyses { keeps_one_function: true, ..Analyses::default() }
    }

    fn with_current<T>(&self, module: &Module, function: Func, get: impl FnOnce(&mut FunctionAnalyses) -> T) -> T {
        let made = module.cfg_edited(function);
        let fresh = || FunctionAnalyses {
            made,
            cfg: Rc::new(Cfg::new(module, function)),
            dominators: None,
            constructs: None,
            loops: None,
            memory: None,
        };
        let mut functions = self.functions.borrow_mut();
        if self.keeps_one_function {
            functions.retain(|&kept, _| kept == function);
        }
        let cached = functions.entry(function).or_insert_with(fresh);
        if cached.made != made {
            *cached = fresh();
        }
        get(cached)
    }

    /// The control flow graph of a function.
    pub fn cfg(&self, module: &Module, function: Func) -> Rc<Cfg> {
        self.with_current(module, function, |cached| cached.cfg.clone())
    }

    /// The dominator tree over [`cfg`](Self::cfg).
    pub fn dominators(&self, module: &Module, function: Func) -> Rc<Dominators> {
        self.with_current(module, function, |cached| {
            cached.dominators.get_or_insert_with(|| Rc::new(Dominators::new(&cached.cfg))).clone()
        })
    }

    /// The structured constructs over [`cfg`](Self::cfg).
    pub fn constructs(&self, module: &Module, function: Func) -> Rc<Constructs> {
        self.with_current(module, function, |cached| {
            cached.constructs.get_or_insert_with(|| Rc::new(Constructs::new(&cached.cfg))).clone()
        })
    }

    /// The natural loops over [`cfg`](Self::cfg).
    pub fn loops(&self, module: &Module, function: Func) -> Rc<Loops> {
        let dominators = self.dominators(module, function);
        self.with_current(module, function, |cached| {
            cached.loops.get_or_insert_with(|| Rc::new(Loops::new(&cached.cfg, &dominators))).clone()
        })
    }

    /// The versions of memory in a function.
    pub fn memory_versions(&self, module: &Module, function: Func) -> Rc<MemoryVersions> {
        let dominators = self.dominators(module, function);
        let loops = self.loops(module, function);
        let info = self.info(module);
        let edited = module.body_edited(function).max(module.info_edited);
        self.with_current(module, function, |cached| {
            cached.memory.take_if(|(made, _)| *made != edited);
            let fresh = || (edited, Rc::new(MemoryVersions::new(module, &info, cached.cfg.clone(), dominators, loops)));
            cached.memory.get_or_insert_with(fresh).1.clone()
        })
    }

    /// What the decorations and execution modes say about all code.
    pub fn info(&self, module: &Module) -> Rc<ModuleInfo> {
        let mut cached = self.info.borrow_mut();
        cached.take_if(|(made, _)| *made != module.info_edited);
        cached.get_or_insert_with(|| (module.info_edited, Rc::new(ModuleInfo::of(module)))).1.clone()
    }

    /// Which functions refer to which.
    pub fn call_graph(&self, module: &Module) -> Rc<CallGraph> {
        let mut cached = self.call_graph.borrow_mut();
        cached.take_if(|(made, _)| *made != module.calls_edited());
        cached.get_or_insert_with(|| (module.calls_edited(), Rc::new(CallGraph::new(module)))).1.clone()
    }
}
