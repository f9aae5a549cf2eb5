//! Target environments, and the version of the library.
#![allow(missing_docs, reason = "each constant is named after its environment")]

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use spv_opt::Target;

use crate::boundary::{c_string, text};

/// One of the `SPV_ENV_` constants.
pub type spv_target_env = c_int;

pub const SPV_ENV_UNIVERSAL_1_0: spv_target_env = 0;
pub const SPV_ENV_VULKAN_1_0: spv_target_env = 1;
pub const SPV_ENV_UNIVERSAL_1_1: spv_target_env = 2;
pub const SPV_ENV_OPENCL_2_1: spv_target_env = 3;
pub const SPV_ENV_OPENCL_2_2: spv_target_env = 4;
pub const SPV_ENV_OPENGL_4_0: spv_target_env = 5;
pub const SPV_ENV_OPENGL_4_1: spv_target_env = 6;
pub const SPV_ENV_OPENGL_4_2: spv_target_env = 7;
pub const SPV_ENV_OPENGL_4_3: spv_target_env = 8;
pub const SPV_ENV_OPENGL_4_5: spv_target_env = 9;
pub const SPV_ENV_UNIVERSAL_1_2: spv_target_env = 10;
pub const SPV_ENV_OPENCL_1_2: spv_target_env = 11;
pub const SPV_ENV_OPENCL_EMBEDDED_1_2: spv_target_env = 12;
pub const SPV_ENV_OPENCL_2_0: spv_target_env = 13;
pub const SPV_ENV_OPENCL_EMBEDDED_2_0: spv_target_env = 14;
pub const SPV_ENV_OPENCL_EMBEDDED_2_1: spv_target_env = 15;
pub const SPV_ENV_OPENCL_EMBEDDED_2_2: spv_target_env = 16;
pub const SPV_ENV_UNIVERSAL_1_3: spv_target_env = 17;
pub const SPV_ENV_VULKAN_1_1: spv_target_env = 18;
pub const SPV_ENV_UNIVERSAL_1_4: spv_target_env = 20;
pub const SPV_ENV_VULKAN_1_1_SPIRV_1_4: spv_target_env = 21;
pub const SPV_ENV_UNIVERSAL_1_5: spv_target_env = 22;
pub const SPV_ENV_VULKAN_1_2: spv_target_env = 23;
pub const SPV_ENV_UNIVERSAL_1_6: spv_target_env = 24;
pub const SPV_ENV_VULKAN_1_3: spv_target_env = 25;
pub const SPV_ENV_VULKAN_1_4: spv_target_env = 26;

/// The environments of one API go from the oldest to the newest.
static TARGETS: &[(spv_target_env, Target)] = &[
    (SPV_ENV_UNIVERSAL_1_0, Target::Spv1_0),
    (SPV_ENV_VULKAN_1_0, Target::Vulkan1_0),
    (SPV_ENV_UNIVERSAL_1_1, Target::Spv1_1),
    (SPV_ENV_OPENCL_2_1, Target::OpenCl2_1),
    (SPV_ENV_OPENCL_2_2, Target::OpenCl2_2),
    (SPV_ENV_OPENGL_4_0, Target::OpenGl4_0),
    (SPV_ENV_OPENGL_4_1, Target::OpenGl4_1),
    (SPV_ENV_OPENGL_4_2, Target::OpenGl4_2),
    (SPV_ENV_OPENGL_4_3, Target::OpenGl4_3),
    (SPV_ENV_OPENGL_4_5, Target::OpenGl4_5),
    (SPV_ENV_UNIVERSAL_1_2, Target::Spv1_2),
    (SPV_ENV_OPENCL_1_2, Target::OpenCl1_2),
    (SPV_ENV_OPENCL_EMBEDDED_1_2, Target::OpenCl1_2Embedded),
    (SPV_ENV_OPENCL_2_0, Target::OpenCl2_0),
    (SPV_ENV_OPENCL_EMBEDDED_2_0, Target::OpenCl2_0Embedded),
    (SPV_ENV_OPENCL_EMBEDDED_2_1, Target::OpenCl2_1Embedded),
    (SPV_ENV_OPENCL_EMBEDDED_2_2, Target::OpenCl2_2Embedded),
    (SPV_ENV_UNIVERSAL_1_3, Target::Spv1_3),
    (SPV_ENV_VULKAN_1_1, Target::Vulkan1_1),
    (SPV_ENV_UNIVERSAL_1_4, Target::Spv1_4),
    (SPV_ENV_VULKAN_1_1_SPIRV_1_4, Target::Vulkan1_1Spv1_4),
    (SPV_ENV_UNIVERSAL_1_5, Target::Spv1_5),
    (SPV_ENV_VULKAN_1_2, Target::Vulkan1_2),
    (SPV_ENV_UNIVERSAL_1_6, Target::Spv1_6),
    (SPV_ENV_VULKAN_1_3, Target::Vulkan1_3),
    (SPV_ENV_VULKAN_1_4, Target::Vulkan1_4),
];

pub(crate) fn target_of(env: spv_target_env) -> Option<Target> {
    TARGETS.iter().find(|&&(number, _)| number == env).map(|&(_, target)| target)
}

fn first_where(fits: impl Fn(Target) -> bool, env: Option<&mut spv_target_env>) -> bool {
    let found = TARGETS.iter().find(|&&(_, target)| fits(target));
    if let Some((&(number, _), env)) = found.zip(env) {
        *env = number;
    }
    found.is_some()
}

/// Finds the environment with a name like `vulkan1.2`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvParseTargetEnv(name: *const c_char, env: Option<&mut spv_target_env>) -> bool {
    let wanted = unsafe { text(name) }.and_then(|name| name.parse().ok());
    first_where(|target| Some(target) == wanted, env)
}

/// Finds the oldest Vulkan environment that has both versions, which are encoded as in Vulkan and in a module's header.
#[unsafe(no_mangle)]
pub extern "C" fn spvParseVulkanEnv(vulkan_version: u32, spirv_version: u32, env: Option<&mut spv_target_env>) -> bool {
    let versions = |target| match target {
        Target::Vulkan1_0 => Some((0, 0)),
        Target::Vulkan1_1 => Some((1, 3)),
        Target::Vulkan1_1Spv1_4 => Some((1, 4)),
        Target::Vulkan1_2 => Some((2, 5)),
        Target::Vulkan1_3 => Some((3, 6)),
        Target::Vulkan1_4 => Some((4, 6)),
        _ => None,
    };
    let suffices =
        |(vulkan, spirv): (u32, u32)| 1 << 22 | vulkan << 12 >= vulkan_version && 1 << 16 | spirv << 8 >= spirv_version;
    first_where(|target| versions(target).is_some_and(suffices), env)
}

/// The name of an environment, or an empty string. It lives as long as the library.
#[unsafe(no_mangle)]
pub extern "C" fn spvTargetEnvDescription(env: spv_target_env) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| TARGETS.iter().map(|it| c_string(it.1.name())).collect());
    TARGETS.iter().position(|&(number, _)| number == env).map_or(c"", |index| &NAMES[index]).as_ptr()
}

/// The version of this library.
#[unsafe(no_mangle)]
pub extern "C" fn spvSoftwareVersionString() -> *const c_char {
    concat!("v", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The name and version of this library.
#[unsafe(no_mangle)]
pub extern "C" fn spvSoftwareVersionDetailsString() -> *const c_char {
    concat!("spv-opt v", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
