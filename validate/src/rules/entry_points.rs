//! Entry points and their execution modes.

use rustc_hash::FxHashSet;
use spv_opt_ir::analysis::interface::{EntryPoints, Stages};
use spv_opt_ir::grammar::{ExecutionMode as M, *};
use spv_opt_ir::view::{Construct, EntryPoint, Mode};
use spv_opt_ir::{Func, Module, Operand, Section};

use super::{decorations, functions, interfaces};
use crate::Relax;
use crate::check::*;
use crate::driver::Driver;

pub(super) const RULES: &[Row] = rules! { Op:
    EntryPoint, then entry_point;
    ExecutionMode | ExecutionModeId, then mode;
};

/// Stages, whether they need one of the modes, and the modes, of which they may never have two.
#[rustfmt::skip]
const CHOICES: &[(Stages, bool, &[M])] = &[
    (Stages::FRAGMENT, true, &[M::OriginUpperLeft, M::OriginLowerLeft]),
    (Stages::FRAGMENT, false, &[M::DepthGreater, M::DepthLess, M::DepthUnchanged]),
    (Stages::FRAGMENT, false, &[M::StencilRefUnchangedFrontAMD, M::StencilRefLessFrontAMD, M::StencilRefGreaterFrontAMD]),
    (Stages::FRAGMENT, false, &[M::StencilRefUnchangedBackAMD, M::StencilRefLessBackAMD, M::StencilRefGreaterBackAMD]),
    (Stages::FRAGMENT, false, &[
        M::PixelInterlockOrderedEXT, M::PixelInterlockUnorderedEXT, M::SampleInterlockOrderedEXT,
        M::SampleInterlockUnorderedEXT, M::ShadingRateInterlockOrderedEXT, M::ShadingRateInterlockUnorderedEXT,
    ]),
    (Stages::TESSELLATION, false, &[M::SpacingEqual, M::SpacingFractionalEven, M::SpacingFractionalOdd]),
    (Stages::TESSELLATION, false, &[M::Triangles, M::Quads, M::Isolines]),
    (Stages::TESSELLATION, false, &[M::VertexOrderCw, M::VertexOrderCcw]),
    (Stages::GEOMETRY, true, &[
        M::InputPoints, M::InputLines, M::InputLinesAdjacency, M::Triangles, M::InputTrianglesAdjacency,
    ]),
    (Stages::GEOMETRY, true, &[M::OutputPoints, M::OutputLineStrip, M::OutputTriangleStrip]),
    (Stages::MESH_EXT, true, &[M::OutputPoints, M::OutputLinesEXT, M::OutputTrianglesEXT]),
    (Stages::MESH_EXT, true, &[M::OutputVertices]),
    (Stages::MESH_EXT, true, &[M::OutputPrimitivesEXT]),
    (Stages::all(), false, &[M::FPFastMathDefault, M::ContractionOff]),
    (Stages::all(), false, &[M::FPFastMathDefault, M::SignedZeroInfNanPreserve]),
    (Stages::COMPUTE, false, &[M::TileShadingRateQCOM, M::LocalSize]),
    (Stages::COMPUTE, false, &[M::TileShadingRateQCOM, M::LocalSizeId]),
];

fn entry_point(c: &Check) -> Result {
    let entry @ EntryPoint { model, function, .. } = c.view()?;
    let stage = Stages::from(model);
    let (returns, mut parameters) = functions::signature(c, function.0)?;
    ensure!(
        c.op(returns) == Op::TypeVoid,
        ("entry-point-type", 4633),
        "an entry point returns nothing, not {}",
        returns
    );
    let takes_nothing = stage == Stages::KERNEL || parameters.next().is_none();
    ensure!(takes_nothing, ("entry-point-type", 4633), "a {} entry point has no parameters", model);
    ensure!(c.linkage(function).is_none(), "linkage", "{} is an entry point, so it has no linkage", function);

    let stated = c.cache.entries.modes(function);
    let has = |mode: &&M| stated.iter().any(|each| each.0 == **mode);
    for (_, is_needed, modes) in CHOICES.iter().filter(|choice| choice.0.intersects(stage)) {
        let mut chosen = modes.iter().filter(has);
        match (chosen.next(), chosen.next()) {
            (Some(&first), Some(&second)) => fail!("exclusive-modes", "{} excludes {}", first, second),
            (None, _) => {
                ensure!(!is_needed, "missing-mode", "a {} entry point needs {}", model, alternatives(modes.iter()))
            }
            _ => {}
        }
    }
    if c.is_vulkan && !(Stages::FRAGMENT | Stages::COMPUTE).contains(stage) {
        let has_tiles = c.declares(Capability::TileShadingQCOM);
        ensure!(!has_tiles, ("stage", 10686), "TileShadingQCOM is for Fragment or GLCompute, not for {}", model);
    }
    workgroup_size(c, function, stage)?;
    interfaces::list(c, &entry)
}

fn workgroup_size(c: &Check, function: Func, stage: Stages) -> Result {
    let entries = &c.cache.entries;
    let stated = entries.mode(function, M::LocalSize).or(entries.mode(function, M::LocalSizeId));
    let extents = match (entries.workgroup_sizes.first(), stated) {
        (Some(&constant), _) => {
            c.module.view(constant).map_or(&[][..], |Construct { constituents, .. }| constituents.0)
        }
        (None, Some(mode)) => c.module.view(mode).map_or(&[][..], |Mode { arguments, .. }| arguments),
        (None, None) => {
            let has_tiles = entries.mode(function, M::TileShadingRateQCOM).is_some();
            let needs_size = c.is_vulkan && Stages::WORKGROUPS.contains(stage) && !has_tiles;
            ensure!(
                !needs_size,
                ("missing-mode", 10685),
                "the entry point needs LocalSize, LocalSizeId or a WorkgroupSize"
            );
            return Ok(());
        }
    };
    let extent = |index: usize| match *extents.get(index)? {
        Operand::Word(extent) => Some(u64::from(extent)),
        Operand::Id(extent) => c.constant_bits(extent),
    };
    let (Some(x), Some(y), Some(z)) = (extent(0), extent(1), extent(2)) else { return Ok(()) };
    ensure!(x.min(y).min(z) > 0, "workgroup-size", "a workgroup of {} by {} by {} is empty", x, y, z);
    let has_quads = entries.mode(function, M::DerivativeGroupQuadsKHR).is_none() || (x | y) % 2 == 0;
    ensure!(has_quads, ("workgroup-size", 10151), "a workgroup of {} by {} does not divide into quads", x, y);
    let has_fours =
        entries.mode(function, M::DerivativeGroupLinearKHR).is_none() || (x % 4) * (y % 4) * (z % 4) % 4 == 0;
    ensure!(has_fours, ("workgroup-size", 10152), "a workgroup of {} by {} by {} does not divide into fours", x, y, z);
    Ok(())
}

/// The number that an execution mode of an entry point gives, like the 3 of `OutputVertices 3`.
pub(super) fn mode_number(module: &Module, entries: &EntryPoints, function: Func, mode: M) -> Option<u32> {
    module.view::<Mode>(entries.mode(function, mode)?)?.arguments.first()?.word()
}

fn stages_of(mode: M) -> Stages {
    let is_in = |first, last| (first..=last).contains(&mode);
    match mode {
        M::Invocations | M::InputPoints | M::InputLines | M::InputLinesAdjacency => Stages::GEOMETRY,
        M::InputTrianglesAdjacency | M::OutputLineStrip | M::OutputTriangleStrip => Stages::GEOMETRY,
        M::OutputPoints => Stages::GEOMETRY | Stages::MESH,
        M::PointMode | M::Quads | M::Isolines => Stages::TESSELLATION,
        M::Triangles => Stages::GEOMETRY | Stages::TESSELLATION,
        M::OutputVertices => Stages::GEOMETRY | Stages::TESSELLATION | Stages::MESH,
        M::OutputLinesEXT | M::OutputTrianglesEXT | M::OutputPrimitivesEXT => Stages::MESH,
        M::QuadDerivativesKHR => Stages::FRAGMENT | Stages::COMPUTE,
        M::LocalSizeHint | M::LocalSizeHintId | M::VecTypeHint | M::ContractionOff => Stages::KERNEL,
        M::LocalSize | M::LocalSizeId => Stages::KERNEL | Stages::WORKGROUPS,
        M::TileShadingRateQCOM => Stages::COMPUTE,
        M::StencilRefReplacingEXT | M::PostDepthCoverage | M::EarlyAndLateFragmentTestsAMD => Stages::FRAGMENT,
        M::RequireFullQuadsKHR | M::NonCoherentTileAttachmentReadQCOM => Stages::FRAGMENT,
        _ if is_in(M::SpacingEqual, M::VertexOrderCcw) => Stages::TESSELLATION,
        _ if is_in(M::PixelCenterInteger, M::EarlyFragmentTests)
            || is_in(M::DepthReplacing, M::DepthUnchanged)
            || is_in(M::NonCoherentColorAttachmentReadEXT, M::NonCoherentStencilAttachmentReadEXT)
            || is_in(M::PixelInterlockOrderedEXT, M::ShadingRateInterlockUnorderedEXT)
            || is_in(M::StencilRefUnchangedFrontAMD, M::StencilRefLessBackAMD) =>
        {
            Stages::FRAGMENT
        }
        _ => Stages::all(),
    }
}

fn mode(c: &Check) -> Result {
    let Mode { function, mode, arguments, .. } = c.view()?;
    let Some(stages) = c.cache.entries.own_stages(function) else {
        fail!("not-an-entry-point", "{} is no entry point", function)
    };
    let has_ids = matches!(arguments.first(), Some(Operand::Id(_)));
    ensure!(has_ids == (c.op == Op::ExecutionModeId), "mode-form", "{} does not go with {}", mode, c.op);
    let allowed = stages_of(mode);
    ensure!(allowed.contains(stages), "stage", "{} is for {}, not for {}", mode, allowed, stages - allowed);
    match mode {
        M::FPFastMathDefault => return fast_math_default(c),
        M::OpacityMicromapIdKHR => return c.expect(2, &BOOL.constant()),
        M::SharesInputWithAMDX => {
            let name = c.id(2)?;
            ensure!(c.op(name).is_constant(), "not-a-constant", "{} is no constant string", name);
            return c.expect(3, &VALUE.constant());
        }
        M::LocalSizeId if !c.target.allows_local_size_id() && !c.relaxes(Relax::LOCAL_SIZE_ID) => {
            c.legalizable(problem!("local-size-id", "{} takes LocalSizeId only with `--allow-localsizeid`", c.target))?;
        }
        _ if !c.is_vulkan => {}
        M::OriginLowerLeft => fail!(("vulkan-mode", 4653), "Vulkan has no {}", mode),
        M::PixelCenterInteger => fail!(("vulkan-mode", 4654), "Vulkan has no {}", mode),
        M::OutputVertices | M::OutputPrimitivesEXT if stages.intersects(Stages::MESH_EXT) => {
            let vuid = if mode == M::OutputVertices { 7330 } else { 7331 };
            ensure!(c.word(2)? > 0, ("vulkan-mode", vuid), "{} must be above zero", mode);
        }
        M::TileShadingRateQCOM => {
            ensure!(
                c.word(2)?.count_ones().max(c.word(3)?.count_ones()) <= 1,
                "vulkan-mode",
                "a rate is a power of two"
            );
        }
        _ => {}
    }
    (2..c.operands.len()).filter(|_| has_ids).try_for_each(|index| c.expect(index, &VALUE.constant()))
}

fn fast_math_default(c: &Check) -> Result {
    c.expect_type_operand(2, &ANY_FLOAT)?;
    c.expect(3, &INT32)?;
    let Some(mode) = c.known(3).map(FPFastMathMode) else { fail!("not-a-constant", "the mode must be an OpConstant") };
    let is_known = mode.0 >> 19 == 0 && !mode.contains(FPFastMathMode::Fast);
    ensure!(is_known, "fast-math", "{} is no default mode of fast math", mode.to_string());
    decorations::fast_math(mode)
}

/// What no two entry points, and no two modes of one, may have in common.
pub(super) fn together(driver: &mut Driver) {
    let context = driver.context;
    let mut names = FxHashSet::default();
    let mut stages = Stages::empty();
    for (inst, EntryPoint { model, name, .. }) in
        context.entry_points().filter(|_| context.cache.entries.all().len() > 1)
    {
        stages |= model.into();
        if !names.insert((model, name.0)) {
            let problem =
                problem!("duplicate-entry-point", "two {} entry points are named \"{}\"", model, name.to_string());
            driver.report(Err(problem.at(inst)));
        }
    }
    if stages.intersects(Stages::MESH_NV | Stages::TASK_NV) && stages.intersects(Stages::MESH_EXT | Stages::TASK_EXT) {
        driver.report(Err(problem!(("stage", 7102), "a module has the mesh stages of NV or those of EXT, not both")));
    }
    let mut seen = FxHashSet::default();
    let modes = context.section(Section::ExecutionModes);
    for inst in modes.clone().filter(|_| modes.clone().nth(1).is_some()) {
        let Some(Mode { function, mode, arguments, .. }) = context.view(inst) else { continue };
        let is_per_type = (M::DenormPreserve..=M::RoundingModeRTZ).contains(&mode)
            || (M::RoundingModeRTPINTEL..=M::FloatingPointModeIEEEINTEL).contains(&mode)
            || mode == M::FPFastMathDefault;
        if !seen.insert((function, mode, arguments.first().filter(|_| is_per_type))) {
            driver.report(Err(problem!("duplicate-mode", "{} has the mode {} twice", function, mode).at(inst)));
        }
    }
}
