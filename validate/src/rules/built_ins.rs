//! Built-ins in Vulkan: the type of each, and the stages that have it as an input or an output.

use spv_opt_ir::analysis::interface::{Reach, Stages};
use spv_opt_ir::grammar::{BuiltIn as B, StorageClass as Class, *};
use spv_opt_ir::{Decorated, Inst, Type};

use super::entry_points::mode_number;
use crate::cache::{Holds, Needs};
use crate::check::*;

/// What Vulkan says of a built-in.
#[derive(Clone, Copy)]
struct Definition {
    ty: TypeConstraint,
    input: Stages,
    output: Stages,
    /// Whether it passes between stages, some of which have an array of it.
    is_per_element: bool,
    /// The numbers of the rules about its stages, its storage class and its type.
    vuids: [u32; 3],
}

const NONE: Stages = Stages::empty();
const ALL: Stages = Stages::all();

const fn input(ty: TypeConstraint, stages: Stages, first_vuid: u32) -> Option<Definition> {
    let vuids = if first_vuid == 0 { [0; 3] } else { [first_vuid, first_vuid + 1, first_vuid + 2] };
    Some(Definition { ty, input: stages, output: NONE, is_per_element: false, vuids })
}

/// An input of every stage, so the first of its rules is about the storage class.
const fn everywhere(ty: TypeConstraint, first_vuid: u32) -> Option<Definition> {
    input(ty, ALL, first_vuid - 1)
}

const fn both(ty: TypeConstraint, input: Stages, output: Stages, vuids: [u32; 3]) -> Option<Definition> {
    Some(Definition { ty, input, output, is_per_element: false, vuids })
}

const fn passed(ty: TypeConstraint, input: Stages, output: Stages, vuids: [u32; 3]) -> Option<Definition> {
    Some(Definition { ty, input, output, is_per_element: true, vuids })
}

fn definition(built_in: B) -> Option<Definition> {
    use Stages as S;
    let vec2 = FLOAT32.vec(2);
    let vec3 = FLOAT32.vec(3);
    let ivec3 = INT32.vec(3);
    let middle = S::TESSELLATION | S::GEOMETRY;
    let before_raster = S::VERTEX | middle | S::MESH;
    let last_before_raster = before_raster - S::CONTROL;
    let tiles = S::FRAGMENT | S::COMPUTE;
    match built_in {
        B::Position => passed(FLOAT32.vec(4), middle, before_raster, [4318, 4320, 4321]),
        B::PointSize => passed(FLOAT32, middle | S::MESH, before_raster, [4314, 4316, 4317]),
        B::ClipDistance => passed(FLOAT32.array(0), middle | S::FRAGMENT, before_raster, [4187, 4190, 4191]),
        B::CullDistance => passed(FLOAT32.array(0), middle | S::FRAGMENT, before_raster, [4196, 4199, 4200]),
        B::PrimitiveId => {
            passed(INT32, middle | S::FRAGMENT | S::OBJECT | S::MESH, S::GEOMETRY | S::MESH, [4330, 4334, 4337])
        }
        B::Layer => passed(INT32, S::FRAGMENT, last_before_raster, [4272, 4274, 4276]),
        B::ViewportIndex => passed(INT32, S::FRAGMENT, last_before_raster, [4404, 4406, 4408]),
        B::PrimitiveShadingRateKHR => passed(INT32, NONE, S::VERTEX | S::GEOMETRY | S::MESH, [4484, 4485, 4486]),
        B::CullPrimitiveEXT => passed(BOOL, NONE, S::MESH_EXT, [7034, 7035, 7036]),
        B::PrimitivePointIndicesEXT => both(INT32.array(0), NONE, S::MESH_EXT, [7041, 7043, 7044]),
        B::PrimitiveLineIndicesEXT => both(INT32.vec(2).array(0), NONE, S::MESH_EXT, [7047, 7049, 7050]),
        B::PrimitiveTriangleIndicesEXT => both(ivec3.array(0), NONE, S::MESH_EXT, [7053, 7055, 7056]),
        B::TessLevelOuter => both(FLOAT32.array(4), S::EVALUATION, S::CONTROL, [4390, 4391, 4393]),
        B::TessLevelInner => both(FLOAT32.array(2), S::EVALUATION, S::CONTROL, [4394, 4395, 4397]),
        B::SampleMask => both(INT32.array(0), S::FRAGMENT, S::FRAGMENT, [4357, 4358, 4359]),
        B::FragDepth => both(FLOAT32, NONE, S::FRAGMENT, [4213, 4214, 4215]),
        B::FragStencilRefEXT => both(INT, NONE, S::FRAGMENT, [4223, 4224, 4225]),

        B::VertexIndex => input(INT32, S::VERTEX, 4398),
        B::InstanceIndex => input(INT32, S::VERTEX, 4263),
        B::BaseInstance => input(INT32, S::VERTEX, 4181),
        B::BaseVertex => input(INT32, S::VERTEX, 4184),
        B::DrawIndex => input(INT32, S::VERTEX | S::MESH | S::TASK, 4207),
        B::ViewIndex => input(INT32, !S::COMPUTE, 4401),
        B::InvocationId => input(INT32, S::CONTROL | S::GEOMETRY, 4257),
        B::PatchVertices => input(INT32, S::TESSELLATION, 4308),
        B::TessCoord => input(vec3, S::EVALUATION, 4387),

        B::FragCoord => input(FLOAT32.vec(4), S::FRAGMENT, 4210),
        B::PointCoord => input(vec2, S::FRAGMENT, 4311),
        B::FrontFacing => input(BOOL, S::FRAGMENT, 4229),
        B::HelperInvocation => input(BOOL, S::FRAGMENT, 4239),
        B::FullyCoveredEXT => input(BOOL, S::FRAGMENT, 4232),
        B::SampleId => input(INT32, S::FRAGMENT, 4354),
        B::SamplePosition => input(vec2, S::FRAGMENT, 4360),
        B::ShadingRateKHR => input(INT32, S::FRAGMENT, 4490),
        B::FragSizeEXT => input(INT32.vec(2), S::FRAGMENT, 4220),
        B::FragInvocationCountEXT => input(INT32, S::FRAGMENT, 4217),
        B::BaryCoordKHR => input(vec3, S::FRAGMENT, 4154),
        B::BaryCoordNoPerspKHR => input(vec3, S::FRAGMENT, 4160),
        B::TileOffsetQCOM => input(UINT32.vec(2), tiles, 10626),
        B::TileDimensionQCOM => input(UINT32.vec(3), tiles, 10629),
        B::TileApronSizeQCOM => input(UINT32.vec(2), tiles, 10632),

        B::GlobalInvocationId => input(ivec3, S::WORKGROUPS, 4236),
        B::LocalInvocationId => input(ivec3, S::WORKGROUPS, 4281),
        B::LocalInvocationIndex => input(INT32, S::WORKGROUPS, 4284),
        B::NumWorkgroups => input(ivec3, S::WORKGROUPS, 4296),
        B::WorkgroupId => input(ivec3, S::WORKGROUPS, 4422),
        B::WorkgroupSize => input(ivec3, S::WORKGROUPS, 4425),
        B::NumSubgroups => input(INT32, S::WORKGROUPS, 4293),
        B::SubgroupId => input(INT32, S::WORKGROUPS, 4367),
        B::DeviceIndex => everywhere(INT32, 4205),
        B::SubgroupEqMask => everywhere(INT32.vec(4), 4370),
        B::SubgroupGeMask => everywhere(INT32.vec(4), 4372),
        B::SubgroupGtMask => everywhere(INT32.vec(4), 4374),
        B::SubgroupLeMask => everywhere(INT32.vec(4), 4376),
        B::SubgroupLtMask => everywhere(INT32.vec(4), 4378),
        B::SubgroupLocalInvocationId => everywhere(INT32, 4380),
        B::SubgroupSize => everywhere(INT32, 4382),
        B::CoreIDARM | B::CoreCountARM | B::CoreMaxIDARM | B::WarpIDARM | B::WarpMaxIDARM => input(INT32, ALL, 0),
        B::WarpsPerSMNV | B::SMCountNV | B::WarpIDNV | B::SMIDNV => input(INT32, ALL, 0),

        B::LaunchIdKHR => input(ivec3, S::RAY_PIPELINE, 4266),
        B::LaunchSizeKHR => input(ivec3, S::RAY_PIPELINE, 4269),
        B::IncomingRayFlagsKHR => input(INT32, S::RAY, 4248),
        B::CullMaskKHR => input(INT32, S::RAY, 6735),
        B::RayTmaxKHR => input(FLOAT32, S::RAY, 4348),
        B::RayTminKHR => input(FLOAT32, S::RAY, 4351),
        B::WorldRayDirectionKHR => input(vec3, S::RAY, 4428),
        B::WorldRayOriginKHR => input(vec3, S::RAY, 4431),
        B::InstanceCustomIndexKHR => input(INT32, S::OBJECT, 4251),
        B::InstanceId => input(INT32, S::OBJECT, 4254),
        B::RayGeometryIndexKHR => input(INT32, S::OBJECT, 4345),
        B::ObjectRayDirectionKHR => input(vec3, S::OBJECT, 4299),
        B::ObjectRayOriginKHR => input(vec3, S::OBJECT, 4302),
        B::ObjectToWorldKHR => input(vec3.matrix(4), S::OBJECT, 4305),
        B::WorldToObjectKHR => input(vec3.matrix(4), S::OBJECT, 4434),
        B::HitKindKHR => input(INT32, S::HIT, 4242),
        B::HitTNV => input(FLOAT32, S::HIT, 4245),
        B::HitTriangleVertexPositionsKHR => input(vec3.array(3), S::HIT, 8747),
        _ => None,
    }
}

/// One built-in of a variable, a constant or a struct.
#[derive(Clone, Copy)]
struct Declared {
    built_in: B,
    definition: Definition,
    ty: Type,
    is_member: bool,
}

impl Declared {
    fn of(context: &Context, target: Inst, decorated: &Decorated) -> Option<Declared> {
        let built_in = B(decorated.word().filter(|_| decorated.kind == Decoration::BuiltIn)?);
        let ty = match decorated.member {
            Some(member) => context.constituent_type(Type(target), member)?,
            None => context.contents(target).or(context.type_of(target))?,
        };
        Some(Declared { built_in, definition: definition(built_in)?, ty, is_member: decorated.member.is_some() })
    }

    fn has_type(&self, context: &Context, may_be_arrayed: bool) -> Result {
        let Declared { built_in, ty, .. } = *self;
        let constraint = &self.definition.ty;
        let is_arrayed = may_be_arrayed && !self.is_member && context.op(ty) == Op::TypeArray;
        let fits =
            constraint.admits(context, ty) || is_arrayed && constraint.admits(context, context.without_array(ty));
        ensure!(
            fits,
            ("built-in-type", built_in, self.definition.vuids[2]),
            "{} must be {}, not {}",
            built_in,
            constraint.describe(),
            ty
        );
        Ok(())
    }
}

/// What holds wherever a built-in is used, and even if it is not.
pub(super) fn declaration(c: &Check, decorated: &Decorated) -> Result {
    let built_in = B(decorated.word().unwrap_or(0));
    if decorated.member.is_some() {
        let is_own_variable =
            matches!(built_in, B::SamplerHeapEXT | B::ResourceHeapEXT | B::SubgroupId | B::NumSubgroups)
                || matches!(built_in, B::SubgroupSize | B::SubgroupLocalInvocationId | B::WorkgroupSize)
                || (B::SubgroupEqMask..=B::SubgroupLtMask).contains(&built_in);
        ensure!(!(c.is_vulkan && is_own_variable), "decoration-target", "{} cannot be a member", built_in);
    } else if built_in == B::WorkgroupSize && c.is_shader {
        ensure!(
            c.op.is_constant(),
            ("decoration-target", built_in, 4426),
            "WorkgroupSize is a constant, not an {}",
            c.op
        );
    } else {
        ensure!(c.op.is_variable(), "decoration-target", "{} is a variable or a member, not an {}", built_in, c.op);
    }
    if !c.is_vulkan {
        return Ok(());
    }
    ensure!(built_in != B::VertexId, ("built-in-stage", 4668), "Vulkan has VertexIndex instead of VertexId");
    if matches!(built_in, B::SamplerHeapEXT | B::ResourceHeapEXT) {
        let rule = ("built-in-class", built_in, if built_in == B::SamplerHeapEXT { 11239 } else { 11241 });
        ensure!(
            c.storage_class_of(c.inst) == Some(Class::UniformConstant),
            rule,
            "{} lies in UniformConstant",
            built_in
        );
    }
    let Some(declared) = Declared::of(c, c.inst, decorated) else { return Ok(()) };
    if !declared.definition.is_per_element {
        declared.has_type(c, false)?;
    }
    if matches!(built_in, B::TessLevelOuter | B::TessLevelInner) {
        let mut decorations = c.decorations(c.inst).chain(c.member_decorations(Type(c.inst)));
        let is_patch = decorations.any(|each| each.kind == Decoration::Patch);
        ensure!(is_patch, ("built-in-patch", 10880), "{} must be decorated Patch", built_in);
    }
    c.storage_class_of(c.inst).map_or(Ok(()), |class| in_class(&declared, class))
}

/// The members of the block that a variable holds.
pub(super) fn members_in_class(context: &Context, contents: Type, class: Class) -> Result {
    let block = context.innermost(contents);
    let mut members = context.member_decorations(block).filter_map(|each| Declared::of(context, block.0, &each));
    members.try_for_each(|declared| in_class(&declared, class))
}

fn in_class(declared: &Declared, class: Class) -> Result {
    let Definition { input, output, vuids, .. } = declared.definition;
    let is_allowed = class == Class::Input && !input.is_empty() || class == Class::Output && !output.is_empty();
    ensure!(
        is_allowed,
        ("built-in-class", declared.built_in, vuids[1]),
        "{} cannot lie in {}",
        declared.built_in,
        class
    );
    Ok(())
}

/// Whether a variable is a built-in or holds some.
pub(super) fn is_declared_by(context: &Context, variable: Inst) -> bool {
    context.contents(variable).is_some_and(|ty| context.holds(ty, Holds::BUILT_IN))
        || context.built_in(variable).is_some()
}

/// A variable or constant in a function that these entry points reach. A use of a block is one of all its members.
pub(super) fn used(context: &Context, def: Inst, reach: &Reach) -> Result {
    if !context.is_vulkan {
        return Ok(());
    }
    let block = context.contents(def).filter(|&ty| context.holds(ty, Holds::BUILT_IN));
    let block = block.map(|ty| context.innermost(ty));
    let own = context.decorations(def).filter_map(|each| Declared::of(context, def, &each));
    let members = block.into_iter().flat_map(|block| {
        context.member_decorations(block).filter_map(move |each| Declared::of(context, block.0, &each))
    });
    for declared in own.chain(members) {
        in_stages(context, def, &declared, reach)?;
        if reach.stages.contains(Stages::MESH_EXT) {
            per_primitive(context, def, block, &declared, reach)?;
        }
    }
    Ok(())
}

fn in_stages(context: &Context, def: Inst, declared: &Declared, reach: &Reach) -> Result {
    let built_in = declared.built_in;
    let Definition { input, output, is_per_element, vuids, .. } = declared.definition;
    let strangers = reach.stages - input - output;
    ensure!(
        strangers.is_empty(),
        ("built-in-stage", built_in, vuids[0]),
        "{} is for {}, not for {}",
        built_in,
        input | output,
        strangers
    );
    let class = context.storage_class_of(def).unwrap_or(Class::Input);
    let others = reach.stages - if class == Class::Input { input } else { output };
    let vuid = direction_vuid(built_in, class).unwrap_or(vuids[1]);
    ensure!(others.is_empty(), ("built-in-class", built_in, vuid), "{} is no {} of {}", built_in, class, others);
    let lacks_mode = built_in == B::FragDepth && context.cache.entries.needs(reach).contains(Needs::NO_DEPTH_WRITE);
    ensure!(!lacks_mode, ("missing-mode", built_in, 4216), "an entry point that uses FragDepth needs DepthReplacing");
    if is_per_element && !reach.stages.is_empty() {
        let may_be_arrayed = matches!(built_in, B::PrimitiveId | B::Layer | B::ViewportIndex)
            || !reach.stages.intersects(Stages::VERTEX | Stages::FRAGMENT);
        declared.has_type(context, may_be_arrayed)?;
    }
    Ok(())
}

/// Some built-ins have a further rule about the stages that have them only as an input, or only as an output.
fn direction_vuid(built_in: B, class: Class) -> Option<u32> {
    Some(match (built_in, class) {
        (B::Position, Class::Input) => 4319,
        (B::PointSize, Class::Input) => 4315,
        (B::ClipDistance, _) => 4188 + u32::from(class == Class::Output),
        (B::CullDistance, _) => 4197 + u32::from(class == Class::Output),
        (B::Layer, Class::Output) => 4275,
        (B::ViewportIndex, Class::Output) => 4407,
        (B::TessLevelOuter, Class::Output) => 4392,
        (B::TessLevelInner, Class::Output) => 4396,
        _ => return None,
    })
}

/// An output of a mesh shader has one element for each primitive.
fn per_primitive(context: &Context, variable: Inst, block: Option<Type>, declared: &Declared, reach: &Reach) -> Result {
    use ExecutionMode as M;
    let built_in = declared.built_in;
    let (topology, first_vuid, size_vuid) = match built_in {
        B::PrimitivePointIndicesEXT => (Some(M::OutputPoints), 7042, 7046),
        B::PrimitiveLineIndicesEXT => (Some(M::OutputLinesEXT), 7048, 7052),
        B::PrimitiveTriangleIndicesEXT => (Some(M::OutputTrianglesEXT), 7054, 7058),
        B::CullPrimitiveEXT => (None, 7038, 10589),
        B::PrimitiveId => (None, 7040, 10596),
        B::Layer => (None, 7039, 10593),
        B::ViewportIndex => (None, 7060, 10602),
        B::PrimitiveShadingRateKHR => (None, 7059, 10599),
        _ => return Ok(()),
    };
    let block = block.filter(|_| declared.is_member);
    if topology.is_none() {
        let is_marked = match block {
            Some(block) => context.member_decorations(block).any(|each| each.kind == Decoration::PerPrimitiveEXT),
            None => context.has_decoration(variable, Decoration::PerPrimitiveEXT),
        };
        ensure!(
            is_marked,
            ("per-primitive", built_in, first_vuid),
            "in a mesh shader {} must be PerPrimitiveEXT",
            built_in
        );
        ensure!(
            block.is_none_or(|block| context.is_block(block)),
            "per-primitive",
            "what holds {} must be a Block",
            built_in
        );
    }
    let entries = &context.cache.entries;
    let array = if topology.is_some() { Some(declared.ty) } else { context.contents(variable) };
    let length = array.filter(|&ty| context.op(ty) == Op::TypeArray).and_then(|ty| context.constituent_count(ty));
    for entry in reach.entries.iter().filter_map(|index| entries.get(context, index)) {
        let Some(count) = mode_number(context, entries, entry.function, M::OutputPrimitivesEXT) else {
            continue;
        };
        if let Some(mode) = topology.filter(|&mode| entries.mode(entry.function, mode).is_none()) {
            fail!(("missing-mode", built_in, first_vuid), "an entry point that uses {} needs {}", built_in, mode);
        }
        let vuid = size_vuid + u32::from(block.is_some() && topology.is_none());
        let fits = length == Some(count) || length.is_none() && topology.is_some();
        ensure!(
            fits,
            ("per-primitive", built_in, vuid),
            "{} must be an array of {}, as OutputPrimitivesEXT says",
            variable,
            count
        );
    }
    Ok(())
}
