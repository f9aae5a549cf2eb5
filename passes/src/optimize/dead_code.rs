//! Aggressive dead code elimination: removes what no effect depends on: instructions, constituents of composites, stores to locals, and whole constructs.
//!
//! It marks from the effects and sweeps. Structure stands in for control dependence: whatever is live keeps the branch of
//! the construct around it, and a live construct keeps its breaks and continues.

use rustc_hash::FxHashMap;
use spv_opt_ir::analysis::pointers::{Access, AccessKind, accesses, is_block, root_of};
use spv_opt_ir::analysis::{Cfg, ConstructKind, Constructs, ModuleInfo, Node, NodeMap, is_lanewise};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Construct, CopyMemory, Extract, Insert, Load, Phi, Shuffle, Store};
use spv_opt_ir::{Block, Editor, Func, Inst, InstMap, Module, Operand, operands};

use crate::util::branches::condition_of;
use crate::util::prune::prune;
use crate::util::values::{Insts, moves_constituents};
use crate::{Context, Pass, Refusal};

pub(crate) const DEAD_CODE: Pass =
    Pass::built_in("dead-code", "Removes unused instructions, vector lanes, stores and constructs", dead_code)
        .incremental();

/// A bit for each constituent of a composite that is needed; the last stands for all the rest. Any other value is live if any
/// bit is set.
type Lanes = u32;
const ALL: Lanes = Lanes::MAX;
const LAST_LANE: u32 = Lanes::BITS - 1;

fn lane(index: u32) -> Lanes {
    1 << index.min(LAST_LANE)
}

/// The bits of a composite that has so many constituents.
fn first_lanes(count: u32) -> Lanes {
    ALL >> (Lanes::BITS - count.clamp(1, Lanes::BITS))
}

/// The number of constituents of a value in which some may be left undefined.
fn separable_constituents(module: &Module, value: Inst) -> Option<u32> {
    let ty = module.type_of(value)?;
    module.constituent_count(ty).filter(|_| module.op(ty) == Op::TypeVector || module.is_first_class(ty))
}

/// glslang stores the empty struct that an HLSL entry point returns, to an output that it leaves out of the interface.
fn stores_nothing(module: &Module, inst: Inst) -> bool {
    let Some(Store { object, .. }) = module.view(inst) else { return false };
    module.type_of(object).is_some_and(|ty| module.op(ty) == Op::TypeStruct && module.operands(ty).is_empty())
}

fn dead_code(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    let info = editor.info();
    let mut live = InstMap::default();
    let mut is_passed = InstMap::default();
    let mut pending = Vec::with_capacity(64);
    let mut doubtful = Vec::with_capacity(128);
    let mut readers = FxHashMap::default();
    for function in cx.edited_functions(editor) {
        prune(editor, function);
        let cfg = editor.cfg(function);
        let constructs = editor.constructs(function);
        let mut marker = Marker {
            module: editor,
            function,
            readers: &mut readers,
            info: &info,
            cfg: &cfg,
            constructs: &constructs,
            live: &mut live,
            is_passed: &mut is_passed,
            live_blocks: NodeMap::new(&cfg, false),
            pending: &mut pending,
        };
        marker.mark_all(&mut doubtful);
        sweep(editor, function, doubtful.drain(..).rev(), &live);
    }
    Ok(())
}

/// The functions that may read a global variable.
#[derive(Clone, Copy, PartialEq)]
enum Readers {
    None,
    Only(Func),
    Any,
}

impl Readers {
    fn of(module: &Module, variable: Inst) -> Readers {
        let is_own = matches!(module.storage_class_of(variable), Some(StorageClass::Private | StorageClass::Workgroup));
        if !is_own || module.linkage(variable).is_some() || is_block(module, variable) {
            return Readers::Any;
        }
        let may_read = |access: &Access| {
            !matches!(access.kind, AccessKind::Derive | AccessKind::Store) && module.op(access.user) != Op::EntryPoint
        };
        let mut functions = accesses(module, variable).filter(may_read).map(|access| module.function_of(access.user));
        match functions.next() {
            None => Readers::None,
            Some(Some(first)) if functions.all(|other| other == Some(first)) => Readers::Only(first),
            Some(_) => Readers::Any,
        }
    }
}

struct Marker<'a> {
    module: &'a Module,
    function: Func,
    /// Those of each global variable that a store has led to.
    readers: &'a mut FxHashMap<Inst, Readers>,
    info: &'a ModuleInfo,
    cfg: &'a Cfg,
    constructs: &'a Constructs,
    live: &'a mut InstMap<Lanes>,
    is_passed: &'a mut InstMap<bool>,
    live_blocks: NodeMap<bool>,
    /// What was marked after the walk had passed it.
    pending: &'a mut Vec<Inst>,
}

impl Marker<'_> {
    /// Walks backward, so that nearly every value has been marked by the time it is reached. `doubtful` gets what may
    /// be dead, in whole or in part.
    fn mark_all(&mut self, doubtful: &mut Vec<Inst>) {
        let module = self.module;
        for node in self.cfg.nodes().rev() {
            let block = self.cfg.block(node);
            let mut is_block_live = false;
            for inst in std::iter::successors(module.last(block), |&inst| module.prev(inst)) {
                if self.live[inst] != ALL && self.is_root(inst, node) {
                    self.live[inst] = ALL;
                }
                let lanes = self.live[inst];
                self.is_passed[inst] = true;
                if lanes == 0 || moves_constituents(module.op(inst)) {
                    doubtful.push(inst);
                }
                if lanes != 0 {
                    is_block_live = true;
                    self.mark_operands(inst, block);
                }
            }
            if is_block_live {
                self.mark_block(block);
            }
            // Now, while they are in the cache.
            while let Some(inst) = self.pending.pop() {
                if let Some(block) = module.block_of(inst) {
                    self.mark_block(block);
                    self.mark_operands(inst, block);
                } else {
                    self.mark_stores(inst);
                }
            }
        }
    }

    fn is_root(&mut self, inst: Inst, node: Node) -> bool {
        let module = self.module;
        match module.op(inst) {
            Op::Store | Op::CopyMemory => !self.is_local_store(inst) && !stores_nothing(module, inst),
            Op::SelectionMerge | Op::LoopMerge => false,
            // A construct that never ends must not be skipped: what follows it is unreachable.
            op if op.is_branch() => match self.constructs.merge(node) {
                Some(merge) => self.info.may_be_kernel || !self.cfg.is_reachable(merge) && !self.ends_in_jumps(node),
                None => {
                    self.info.may_be_kernel
                        || self.constructs.innermost(node).is_none()
                        || op != Op::Branch && !self.can_exit(node)
                }
            },
            Op::Unreachable => false,
            Op::Load | Op::ImageRead | Op::ImageSparseRead if self.may_be_a_wait(inst, node) => true,
            _ => !self.info.is_removable(module, inst) && !module.is_debug_info(inst),
        }
    }

    /// Whether a construct that never ends is a selection in a loop's body, whose arms then break or continue.
    fn ends_in_jumps(&self, header: Node) -> bool {
        self.constructs.continue_target(header).is_none()
            && self.constructs.innermost(header).is_some_and(|around| around.kind == ConstructKind::Loop)
    }

    /// A loop that has no effect may still wait for another invocation's store, and what follows counts on that.
    fn may_be_a_wait(&self, read: Inst, node: Node) -> bool {
        let module = self.module;
        let is_in_loop =
            self.constructs.innermost_loop(node).is_some() || self.constructs.continue_target(node).is_some();
        let sees_other_stores = || match module.view(read) {
            // Memory that a workgroup shares is coherent without saying so.
            Some(Load { pointer, .. }) => {
                let class = module.storage_class_of(pointer);
                matches!(class, Some(StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT))
                    || class != Some(StorageClass::Function) && self.info.is_volatile_or_coherent(module, pointer)
            }
            None => self.info.has_volatile_or_coherent(),
        };
        is_in_loop && sees_other_stores() && may_steer_a_branch(module, read)
    }

    /// Whether a block's branch is a break or continue, and so is marked with its construct.
    fn can_exit(&self, node: Node) -> bool {
        let is_exit = |&next: &Node| self.constructs.merge_of(next).or(self.constructs.continue_of(next)).is_some();
        self.cfg.successors(node).iter().any(is_exit)
    }

    /// Whether a store or copy matters only if this function reads the variable that it writes.
    fn is_local_store(&mut self, store: Inst) -> bool {
        let module = self.module;
        let (pointer, memory_operands) = match (module.view(store), module.view(store)) {
            (Some(Store { pointer, memory_operands, .. }), _) => (pointer, memory_operands),
            // Reading other memory may be a wait.
            (_, Some(CopyMemory { target, source, memory_operands, .. }))
                if !self.info.is_volatile_or_coherent(module, source)
                    && !matches!(
                        module.storage_class_of(source),
                        Some(StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT)
                    ) =>
            {
                (target, memory_operands)
            }
            _ => return false,
        };
        let root = root_of(module, pointer);
        module.op(root) == Op::Variable
            && memory_operands.is_ordinary()
            && !self.info.is_volatile(module, root)
            && (module.block_of(root).is_some() || self.waits_for_a_reader(root))
    }

    /// Whether no other function reads a global variable, and this one is not yet known to.
    fn waits_for_a_reader(&mut self, variable: Inst) -> bool {
        if self.live[variable] != 0 {
            return false;
        }
        let readers = *self.readers.entry(variable).or_insert_with(|| Readers::of(self.module, variable));
        if readers == Readers::Only(self.function) {
            self.is_passed[variable] = true;
        }
        readers == Readers::None || readers == Readers::Only(self.function)
    }

    #[inline]
    fn mark(&mut self, inst: Inst, lanes: Lanes) {
        let known = &mut self.live[inst];
        if lanes & !*known != 0 {
            *known |= lanes;
            if self.is_passed[inst] {
                self.pending.push(inst);
            }
        }
    }

    fn mark_terminator(&mut self, block: Block) {
        if let Some(last) = self.module.last(block) {
            self.mark(last, ALL);
        }
    }

    /// Whether a block runs matters, so the branch of the construct around it does. A loop's header is in the loop.
    fn mark_block(&mut self, block: Block) {
        let Some(node) = self.cfg.node(self.module, block) else { return };
        if !std::mem::replace(&mut self.live_blocks[node], true) {
            if self.constructs.continue_target(node).is_some() {
                self.mark_terminator(block);
            }
            if let Some(construct) = self.constructs.innermost(node) {
                self.mark_terminator(self.cfg.block(construct.header));
            }
        }
    }

    #[inline(always)]
    fn mark_operands(&mut self, inst: Inst, block: Block) {
        let module = self.module;
        match (module.op(inst), self.live[inst]) {
            (Op::Variable, _) => self.mark_stores(inst),
            (op, _) if op.is_branch() => self.mark_branch(inst, block),
            (op, ALL) if !moves_constituents(op) && !matches!(op, Op::Phi | Op::CompositeExtract) => {
                module.ids(inst).for_each(|operand| self.mark(operand, ALL));
            }
            (_, lanes) => self.mark_lanes_of_operands(inst, lanes),
        }
    }

    /// Marks what these lanes of a value are computed from.
    fn mark_lanes_of_operands(&mut self, inst: Inst, lanes: Lanes) {
        let module = self.module;
        let is_vector = |value| module.type_of(value).is_some_and(|ty| module.op(ty) == Op::TypeVector);
        let lanes_of = |value| module.lane_count(value).unwrap_or(1);
        match module.op(inst) {
            Op::Phi => {
                for (value, from) in module.view(inst).into_iter().flat_map(Phi::incoming) {
                    self.mark(value, lanes);
                    self.mark_terminator(from);
                }
            }
            Op::CompositeExtract if let Some(Extract { composite, indices, .. }) = module.view(inst) => {
                self.mark(composite, indices.get(0).map_or(ALL, lane));
            }
            Op::CompositeInsert
                if let Some(Insert { object, composite, indices, .. }) = module.view(inst)
                    && let Some((index, count)) = indices.get(0).zip(separable_constituents(module, inst)) =>
            {
                let overwritten = if indices.len() == 1 && index < LAST_LANE { lane(index) } else { 0 };
                self.mark(object, if lanes & lane(index) == 0 { 0 } else { ALL });
                self.mark(composite, lanes & first_lanes(count) & !overwritten);
            }
            Op::VectorShuffle
                if let Some(Shuffle { first, second, lanes: picks, .. }) = module.view(inst)
                    && let Some(offset) = module.lane_count(first) =>
            {
                for (_, pick) in
                    (0..).zip(picks.iter()).filter(|&(at, pick)| lanes & lane(at) != 0 && pick != Shuffle::UNDEFINED)
                {
                    match pick.checked_sub(offset) {
                        Some(pick) => self.mark(second, lane(pick)),
                        None => self.mark(first, lane(pick)),
                    }
                }
            }
            Op::CompositeConstruct
                if let Some(Construct { constituents, .. }) = module.view(inst)
                    && is_vector(inst)
                    && lanes_of(inst) <= LAST_LANE
                    && constituents.iter().all(|constituent| module.lane_count(constituent).is_some()) =>
            {
                let mut rest = lanes;
                for constituent in constituents.iter() {
                    let own = rest & first_lanes(lanes_of(constituent));
                    self.mark(constituent, if own != 0 && !is_vector(constituent) { ALL } else { own });
                    rest >>= lanes_of(constituent);
                }
            }
            Op::CompositeConstruct
                if lanes != ALL && !is_vector(inst) && separable_constituents(module, inst).is_some() =>
            {
                let needed = (0..).zip(module.ids(inst)).filter(|&(index, _)| lanes & lane(index) != 0);
                needed.for_each(|(_, constituent)| self.mark(constituent, ALL));
            }
            _ if lanes != ALL && is_vector(inst) && is_lanewise(module, inst) => {
                module.ids(inst).for_each(|operand| self.mark(operand, if is_vector(operand) { lanes } else { ALL }));
            }
            _ => module.ids(inst).for_each(|operand| self.mark(operand, ALL)),
        }
    }

    fn mark_stores(&mut self, variable: Inst) {
        let module = self.module;
        for Access { user, pointer, kind, .. } in accesses(module, variable) {
            let writes =
                kind == AccessKind::Store || module.view(user).is_some_and(|it: CopyMemory| it.target == pointer);
            if writes && module.function_of(user) == Some(self.function) {
                self.mark(user, ALL);
            }
        }
    }

    fn mark_branch(&mut self, branch: Inst, block: Block) {
        let module = self.module;
        if let Some(condition) = condition_of(module, branch) {
            self.mark(condition, ALL);
        }
        let Some(header) = self.cfg.node(module, block) else { return };
        for exit in [self.constructs.merge(header), self.constructs.continue_target(header)].into_iter().flatten() {
            self.cfg.predecessors(exit).iter().for_each(|&from| self.mark_terminator(self.cfg.block(from)));
        }
        if self.constructs.continue_target(header).is_some() {
            self.cfg.predecessors(header).iter().for_each(|&from| self.mark_terminator(self.cfg.block(from)));
        }
    }
}

/// Whether a value may reach the condition of a branch, as far as a short search along its uses shows.
fn may_steer_a_branch(module: &Module, value: Inst) -> bool {
    const MAX_VISITED: usize = 32;
    let mut reached = Insts::from_elem(value, 1);
    let mut next = 0;
    while let Some(&value) = reached.get(next) {
        for user in module.users(value) {
            if !module.has_result(user) || reached.len() == MAX_VISITED {
                return true;
            }
            if !reached.contains(&user) {
                reached.push(user);
            }
        }
        next += 1;
    }
    false
}

fn sweep(editor: &mut Editor, function: Func, doubtful: impl Iterator<Item = Inst>, live: &InstMap<Lanes>) {
    let before = editor.cfg_edited(function);
    for inst in doubtful {
        let op = editor.op(inst);
        if live[inst] != 0 {
            if moves_constituents(op) {
                drop_dead_lanes(editor, inst, live);
            }
        } else if op.is_terminator() {
            if let Some(header) = editor.block_of(inst)
                && let Some((declaration, merge)) = editor.merge_inst(header).zip(editor.merge_block(header))
            {
                editor.erase(declaration);
                editor.rewrite(inst, Op::Branch, operands![merge]);
            }
        } else if !op.is_merge() && !editor.is_debug_info(inst) {
            editor.erase(inst);
        }
    }
    if editor.cfg_edited(function) != before {
        prune(editor, function);
    }
}

/// Takes out the operands of which no lane is needed.
fn drop_dead_lanes(editor: &mut Editor, inst: Inst, live: &InstMap<Lanes>) {
    let is_dead = |module: &Module, value: Inst| live[value] == 0 && module.block_of(value).is_some();
    for index in 0..editor.operands(inst).len() {
        let Operand::Id(value) = editor.operands(inst)[index] else { break };
        if let Some(ty) = editor.type_of(value).filter(|_| is_dead(editor, value)) {
            let nothing = editor.undef(ty);
            editor.set_operand(inst, index, nothing);
        }
    }
    if let Some(Insert { composite, indices, .. }) = editor.view(inst)
        && separable_constituents(editor, inst).is_some()
        && indices.get(0).is_some_and(|index| live[inst] & lane(index) == 0)
    {
        editor.replace(inst, composite);
    }
}
