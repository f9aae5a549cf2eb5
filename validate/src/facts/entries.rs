//! Which entry points reach each function, so that a rule about stages is a test of one instruction.

use std::fmt;

use bitflags::bitflags;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_opt_ir::analysis::Analyses;
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{EntryPoint, Mode, View};
use spv_opt_ir::{Func, Inst, Module, Section};

use crate::check::alternatives;

macro_rules! stages {
    ($($stage:ident = $bit:literal $model:ident,)* ; $($group:ident = $($member:ident)|+,)*) => {
        bitflags! {
            /// A set of execution models.
            #[derive(Clone, Copy, Default, PartialEq)]
            pub(crate) struct Stages: u32 {
                $(const $stage = 1 << $bit;)*
                $(const $group = $(Self::$member.bits())|+;)*
            }
        }

        const MODELS: &[(Stages, ExecutionModel)] = &[$((Stages::$stage, ExecutionModel::$model)),*];
    };
}

stages! {
    VERTEX = 0 Vertex,
    CONTROL = 1 TessellationControl,
    EVALUATION = 2 TessellationEvaluation,
    GEOMETRY = 3 Geometry,
    FRAGMENT = 4 Fragment,
    COMPUTE = 5 GLCompute,
    KERNEL = 6 Kernel,
    TASK_NV = 7 TaskNV,
    MESH_NV = 8 MeshNV,
    TASK_EXT = 9 TaskEXT,
    MESH_EXT = 10 MeshEXT,
    RAY_GENERATION = 11 RayGenerationKHR,
    INTERSECTION = 12 IntersectionKHR,
    ANY_HIT = 13 AnyHitKHR,
    CLOSEST_HIT = 14 ClosestHitKHR,
    MISS = 15 MissKHR,
    CALLABLE = 16 CallableKHR,
    ;
    TESSELLATION = CONTROL | EVALUATION,
    MESH = MESH_NV | MESH_EXT,
    TASK = TASK_NV | TASK_EXT,
    WORKGROUPS = COMPUTE | TASK | MESH,
    DERIVATIVES = FRAGMENT | COMPUTE | TASK_EXT | MESH_EXT,
    HIT = ANY_HIT | CLOSEST_HIT,
    OBJECT = INTERSECTION | HIT,
    RAY = OBJECT | MISS,
    TRACING = RAY_GENERATION | CLOSEST_HIT | MISS,
    CALLING = TRACING | CALLABLE,
    RAY_PIPELINE = CALLING | OBJECT,
}

impl From<ExecutionModel> for Stages {
    fn from(model: ExecutionModel) -> Stages {
        MODELS.iter().find(|row| row.1 == model).map_or(Stages::empty(), |row| row.0)
    }
}

impl fmt::Display for Stages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&alternatives(MODELS.iter().filter(|row| self.contains(row.0)).map(|row| row.1)))
    }
}

bitflags! {
    /// What an entry point's execution modes, or their absence, demand of the code that it reaches.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(crate) struct Needs: u8 {
        const NO_DERIVATIVES = 1;
        const NO_INTERLOCK = 1 << 1;
        const NO_DEPTH_WRITE = 1 << 2;
        const RECONVERGENCE = 1 << 3;
        const NO_OLD_FLOAT_CONTROLS = 1 << 4;
    }
}

/// A set of entry points by their position: the nonzero words of a bit set, in order.
#[derive(Clone, Default)]
pub(crate) struct EntrySet(SmallVec<[(u32, u64); 1]>);

impl EntrySet {
    /// Returns whether it is new.
    pub(crate) fn insert(&mut self, entry: usize) -> bool {
        self.add((entry / 64) as u32, 1 << (entry % 64))
    }

    fn add(&mut self, index: u32, bits: u64) -> bool {
        let place = self.0.binary_search_by_key(&index, |word| word.0);
        let place = place.inspect_err(|&place| self.0.insert(place, (index, 0))).unwrap_or_else(|place| place);
        let word = &mut self.0[place].1;
        std::mem::replace(word, *word | bits) & bits != bits
    }

    fn word(&self, index: u32) -> u64 {
        self.0.binary_search_by_key(&index, |word| word.0).map_or(0, |place| self.0[place].1)
    }

    /// The first member that `other` lacks.
    pub(crate) fn first_outside(&self, other: &EntrySet) -> Option<usize> {
        let mut outside = self.0.iter().map(|&(index, bits)| (index, bits & !other.word(index)));
        outside.find(|word| word.1 != 0).map(|(index, bits)| index as usize * 64 + bits.trailing_zeros() as usize)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|&(index, mut bits)| {
            std::iter::from_fn(move || {
                let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
                bits &= bits - 1;
                Some(index as usize * 64 + lowest)
            })
        })
    }
}

/// The entry points that reach a function.
#[derive(Clone, Default)]
pub(crate) struct Reach {
    pub stages: Stages,
    pub needs: Needs,
    pub entries: EntrySet,
}

impl Reach {
    /// Returns whether it grew.
    fn absorb(&mut self, other: &Reach) -> bool {
        (self.stages, self.needs) = (self.stages | other.stages, self.needs | other.needs);
        other.entries.0.iter().fold(false, |grew, &(index, bits)| self.entries.add(index, bits) | grew)
    }
}

/// A function that is an entry point.
#[derive(Default)]
struct Root {
    stages: Stages,
    modes: SmallVec<[(ExecutionMode, Inst); 4]>,
}

/// A module's entry points, and what follows from them.
#[derive(Default)]
pub(crate) struct Entries {
    pub all: SmallVec<[Inst; 2]>,
    /// The constants and variables decorated `WorkgroupSize`.
    pub workgroup_sizes: SmallVec<[Inst; 2]>,
    roots: FxHashMap<Func, Root>,
    reaches: FxHashMap<Func, Reach>,
    listings: FxHashMap<Inst, EntrySet>,
    unreached: Reach,
}

/// The operands of an `OpEntryPoint` or its conditional twin.
fn entry_point(module: &Module, inst: Inst) -> Option<EntryPoint<'_>> {
    let condition = usize::from(module.op(inst) == Op::ConditionalEntryPointINTEL);
    EntryPoint::of(Op::EntryPoint, module.operands(inst).get(condition..)?).filter(|_| !module.is_unknown(inst))
}

impl Entries {
    pub(crate) fn new(module: &Module, analyses: &Analyses) -> Entries {
        let mut entries = Entries::default();
        for inst in module.section(Section::EntryPoints) {
            let Some(EntryPoint { model, function, .. }) = entry_point(module, inst) else { continue };
            entries.all.push(inst);
            entries.roots.entry(function).or_default().stages |= model.into();
        }
        for inst in module.section(Section::ExecutionModes) {
            if let Some(Mode { function, mode, .. }) = module.view(inst)
                && let Some(root) = entries.roots.get_mut(&function)
                && mode.info().is_some()
                && root.modes.iter().all(|earlier| earlier.0 != mode)
            {
                root.modes.push((mode, inst));
            }
        }
        for index in 0..entries.all.len() {
            let Some(EntryPoint { model, function, interface, .. }) = entries.get(module, index) else { continue };
            entries.listings.reserve(interface.len());
            interface.iter().for_each(|variable| _ = entries.listings.entry(variable).or_default().insert(index));
            let mut own = Reach { stages: model.into(), needs: entries.needs(function, model), ..Reach::default() };
            own.entries.insert(index);
            entries.reaches.entry(function).or_default().absorb(&own);
        }
        if module.functions().any(|function| module.users(function).any(|user| module.block_of(user).is_some())) {
            entries.follow_calls(module, analyses);
        }
        entries
    }

    /// Looks through the annotations for `WorkgroupSize`.
    pub(crate) fn find_workgroup_sizes(&mut self, module: &Module) {
        let is_size = |&inst: &Inst| {
            module.op(inst) == Op::Decorate
                && module.word_at(inst, 1) == Some(Decoration::BuiltIn.0)
                && module.word_at(inst, 2) == Some(BuiltIn::WorkgroupSize.0)
        };
        let sizes = module.section(Section::Annotations).filter(is_size);
        self.workgroup_sizes = sizes.filter_map(|inst| module.id_at(inst, 0)).collect();
    }

    /// Callers come first, so without recursion each function is visited once.
    fn follow_calls(&mut self, module: &Module, analyses: &Analyses) {
        let graph = analyses.call_graph(module);
        let mut pending = graph.bottom_up().to_vec();
        while let Some(caller) = pending.pop() {
            let Some(reach) = self.reaches.get(&caller).cloned() else { continue };
            for callee in graph.callees(caller) {
                if self.reaches.entry(callee).or_default().absorb(&reach) && graph.is_recursive(callee) {
                    pending.push(callee);
                }
            }
        }
    }

    fn needs(&self, function: Func, model: ExecutionModel) -> Needs {
        use ExecutionMode as Mode;
        let has_workgroups = (Stages::DERIVATIVES - Stages::FRAGMENT).contains(model.into());
        let mut needs = Needs::NO_INTERLOCK | Needs::NO_DEPTH_WRITE;
        needs.set(Needs::NO_DERIVATIVES, has_workgroups);
        for &(mode, _) in self.modes(function) {
            match mode {
                Mode::DerivativeGroupLinearKHR | Mode::DerivativeGroupQuadsKHR => needs -= Needs::NO_DERIVATIVES,
                Mode::DepthReplacing => needs -= Needs::NO_DEPTH_WRITE,
                Mode::MaximallyReconvergesKHR => needs |= Needs::RECONVERGENCE,
                Mode::FPFastMathDefault => needs |= Needs::NO_OLD_FLOAT_CONTROLS,
                _ if (Mode::PixelInterlockOrderedEXT..=Mode::ShadingRateInterlockUnorderedEXT).contains(&mode) => {
                    needs -= Needs::NO_INTERLOCK;
                }
                _ => {}
            }
        }
        needs
    }

    /// The entry point at a position.
    pub(crate) fn get<'m>(&self, module: &'m Module, index: usize) -> Option<EntryPoint<'m>> {
        entry_point(module, *self.all.get(index)?)
    }

    #[inline]
    pub(crate) fn reach(&self, function: Func) -> &Reach {
        self.reaches.get(&function).unwrap_or(&self.unreached)
    }

    #[inline]
    pub(crate) fn unreached(&self) -> &Reach {
        &self.unreached
    }

    /// The entry points that list a variable.
    pub(crate) fn listing(&self, variable: Inst) -> &EntrySet {
        self.listings.get(&variable).unwrap_or(&self.unreached.entries)
    }

    /// The stages that a function is itself the entry point of.
    pub(crate) fn own_stages(&self, function: Func) -> Option<Stages> {
        self.roots.get(&function).map(|root| root.stages)
    }

    /// The execution modes of an entry point's function, each with its first instruction.
    pub(crate) fn modes(&self, function: Func) -> &[(ExecutionMode, Inst)] {
        self.roots.get(&function).map_or(&[], |root| &root.modes)
    }

    /// The instruction that gives a function this mode.
    pub(crate) fn mode(&self, function: Func, mode: ExecutionMode) -> Option<Inst> {
        self.modes(function).iter().find(|each| each.0 == mode).map(|each| each.1)
    }

    /// The functions that more is demanded of than before.
    pub(crate) fn grown_since<'a>(&'a self, earlier: &'a Entries) -> impl Iterator<Item = Func> + 'a {
        let grown = self.reaches.iter().filter(|&(&function, now)| {
            let then = earlier.reach(function);
            !then.stages.contains(now.stages)
                || !then.needs.contains(now.needs)
                || now.entries.first_outside(&then.entries).is_some()
        });
        grown.map(|(&function, _)| function)
    }
}
