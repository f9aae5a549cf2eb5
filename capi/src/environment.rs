//! Target environments, and the version of the library.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use spv_opt::{Target, khronos};

use crate::boundary::{c_string, text};

/// One of the `SPV_ENV_` constants.
pub(crate) type spv_target_env = c_int;

/// Each environment by its number. Those of one API go from the oldest to the newest.
static TARGETS: &[(spv_target_env, Target)] = &[
    (0, Target::Spv1_0),
    (1, Target::Vulkan1_0),
    (2, Target::Spv1_1),
    (3, Target::OpenCl2_1),
    (4, Target::OpenCl2_2),
    (5, Target::OpenGl4_0),
    (6, Target::OpenGl4_1),
    (7, Target::OpenGl4_2),
    (8, Target::OpenGl4_3),
    (9, Target::OpenGl4_5),
    (10, Target::Spv1_2),
    (11, Target::OpenCl1_2),
    (12, Target::OpenCl1_2Embedded),
    (13, Target::OpenCl2_0),
    (14, Target::OpenCl2_0Embedded),
    (15, Target::OpenCl2_1Embedded),
    (16, Target::OpenCl2_2Embedded),
    (17, Target::Spv1_3),
    (18, Target::Vulkan1_1),
    (20, Target::Spv1_4),
    (21, Target::Vulkan1_1Spv1_4),
    (22, Target::Spv1_5),
    (23, Target::Vulkan1_2),
    (24, Target::Spv1_6),
    (25, Target::Vulkan1_3),
    (26, Target::Vulkan1_4),
];

pub(crate) fn target_of(env: spv_target_env) -> Option<Target> {
    TARGETS.iter().find(|&&(number, _)| number == env).map(|&(_, target)| target)
}

/// As in SPIRV-Tools, more may follow the name, and an unknown name gives the first environment.
#[unsafe(no_mangle)]
unsafe extern "C" fn spvParseTargetEnv(name: *const c_char, env: Option<&mut spv_target_env>) -> bool {
    hand_on!(spvParseTargetEnv(name, env));
    let name = unsafe { text(name) }.unwrap_or_default();
    let fitting = TARGETS.iter().filter(|(_, target)| name.starts_with(target.name()));
    let found = fitting.max_by_key(|(_, target)| target.name().len());
    if let Some(env) = env {
        *env = found.unwrap_or(&TARGETS[0]).0;
    }
    found.is_some()
}

#[unsafe(no_mangle)]
extern "C" fn spvParseVulkanEnv(vulkan_version: u32, spirv_version: u32, env: Option<&mut spv_target_env>) -> bool {
    hand_on!(spvParseVulkanEnv(vulkan_version, spirv_version, env));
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
    let found = TARGETS.iter().find(|&&(_, target)| versions(target).is_some_and(suffices));
    if let Some((&(number, _), env)) = found.zip(env) {
        *env = number;
    }
    found.is_some()
}

#[unsafe(no_mangle)]
extern "C" fn spvTargetEnvDescription(env: spv_target_env) -> *const c_char {
    hand_on!(spvTargetEnvDescription(env));
    static NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| TARGETS.iter().map(|&(_, target)| c_string(&khronos::describe(target))).collect());
    TARGETS.iter().position(|&(number, _)| number == env).map_or(c"", |index| &NAMES[index]).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn spvSoftwareVersionString() -> *const c_char {
    hand_on!(spvSoftwareVersionString());
    concat!("v", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn spvSoftwareVersionDetailsString() -> *const c_char {
    hand_on!(spvSoftwareVersionDetailsString());
    concat!("spv-opt v", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
