//! Sets of execution models.

use bitflags::bitflags;

use crate::Module;
use crate::grammar::ExecutionModel;

macro_rules! stages {
    ($($stage:ident = $bit:literal $model:ident,)* ; $($group:ident = $($member:ident)|+,)*) => {
        bitflags! {
            /// A set of execution models.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Stages: u32 {
                $(
                    #[doc = concat!("`", stringify!($model), "`")]
                    const $stage = 1 << $bit;
                )*
                $(
                    #[doc = concat!("All of" $(, " `", stringify!($member), "`")+, ".")]
                    const $group = $(Self::$member.bits())|+;
                )*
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
        MODELS.iter().find(|&&(_, each)| each == model).map_or(Stages::empty(), |&(stage, _)| stage)
    }
}

impl Stages {
    /// The stages of a module's entry points.
    pub fn of(module: &Module) -> Stages {
        module.entry_points().map(|(_, entry)| Stages::from(entry.model)).collect()
    }

    /// The members of the set.
    pub fn models(self) -> impl Iterator<Item = ExecutionModel> {
        MODELS.iter().filter(move |&&(stage, _)| self.contains(stage)).map(|&(_, model)| model)
    }
}
