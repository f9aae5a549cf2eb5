//! Extended instruction sets.

use crate::generated::tables::{INSTRUCTIONS, set_row};
use crate::{InstInfo, table};

/// The set that an `OpExtInstImport` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExtSet {
    /// `GLSL.std.450`
    Glsl,
    /// `OpenCL.std`
    OpenCl,
    /// `DebugInfo`
    DebugInfo,
    /// `OpenCL.DebugInfo.100`
    OpenClDebugInfo,
    /// `NonSemantic.Shader.DebugInfo`, in any version
    ShaderDebugInfo,
    /// `NonSemantic.DebugPrintf`
    DebugPrintf,
    /// `NonSemantic.DebugBreak`
    DebugBreak,
    /// `NonSemantic.ClspvReflection`, in any version
    ClspvReflection,
    /// `NonSemantic.VkspReflection`, in any version
    VkspReflection,
    /// `NonSemantic.Graph.DebugInfo`, in any version
    GraphDebugInfo,
    /// `SPV_AMD_gcn_shader`
    AmdGcnShader,
    /// `SPV_AMD_shader_ballot`
    AmdShaderBallot,
    /// `SPV_AMD_shader_explicit_vertex_parameter`
    AmdExplicitVertexParameter,
    /// `SPV_AMD_shader_trinary_minmax`
    AmdTrinaryMinMax,
    /// `TOSA.001000.1`
    Tosa,
    /// `Arm.MotionEngine.100`
    ArmMotionEngine,
    /// `Arm.ExperimentalMLOperations`, in any version
    ArmMlOperations,
    /// Another `NonSemantic` set. Its operands are all ids.
    OtherNonSemantic,
    /// A set that this release knows nothing of.
    Unknown,
}

/// A name that ends in a dot is a prefix.
const NAMES: [(&str, ExtSet); 18] = [
    ("GLSL.std.450", ExtSet::Glsl),
    ("OpenCL.std", ExtSet::OpenCl),
    ("DebugInfo", ExtSet::DebugInfo),
    ("OpenCL.DebugInfo.100", ExtSet::OpenClDebugInfo),
    ("NonSemantic.Shader.DebugInfo.", ExtSet::ShaderDebugInfo),
    ("NonSemantic.DebugPrintf", ExtSet::DebugPrintf),
    ("NonSemantic.DebugBreak", ExtSet::DebugBreak),
    ("NonSemantic.ClspvReflection.", ExtSet::ClspvReflection),
    ("NonSemantic.VkspReflection.", ExtSet::VkspReflection),
    ("NonSemantic.Graph.DebugInfo.", ExtSet::GraphDebugInfo),
    ("SPV_AMD_gcn_shader", ExtSet::AmdGcnShader),
    ("SPV_AMD_shader_ballot", ExtSet::AmdShaderBallot),
    ("SPV_AMD_shader_explicit_vertex_parameter", ExtSet::AmdExplicitVertexParameter),
    ("SPV_AMD_shader_trinary_minmax", ExtSet::AmdTrinaryMinMax),
    ("TOSA.001000.1", ExtSet::Tosa),
    ("Arm.MotionEngine.100", ExtSet::ArmMotionEngine),
    ("Arm.ExperimentalMLOperations.", ExtSet::ArmMlOperations),
    ("NonSemantic.", ExtSet::OtherNonSemantic),
];

impl ExtSet {
    /// The set that is imported under this name.
    pub fn from_name(name: &str) -> ExtSet {
        let matches = |known: &str| if known.ends_with('.') { name.starts_with(known) } else { name == known };
        NAMES.iter().find(|(known, _)| matches(known)).map_or(ExtSet::Unknown, |&(_, set)| set)
    }

    /// Its known instructions, by number.
    #[inline]
    pub fn instructions(self) -> &'static [InstInfo] {
        set_row(self).map_or(&[], |row| row.instructions.of(&INSTRUCTIONS))
    }

    /// What the grammar says of the instruction with this number.
    #[inline]
    pub fn instruction(self, number: u32) -> Option<&'static InstInfo> {
        table::find(self.instructions(), number, InstInfo::number)
    }

    /// The number of the instruction with this name.
    pub fn number_named(self, name: &str) -> Option<u32> {
        set_row(self)?.spellings.value_named(name)
    }

    /// Whether its name starts with `NonSemantic.`, so that a driver may ignore it.
    #[inline]
    pub fn is_non_semantic(self) -> bool {
        use ExtSet::*;
        matches!(
            self,
            ShaderDebugInfo
                | DebugPrintf
                | DebugBreak
                | ClspvReflection
                | VkspReflection
                | GraphDebugInfo
                | OtherNonSemantic
        )
    }

    /// Whether it describes source code for debuggers, with the instructions of [`DebugOp`](crate::DebugOp).
    #[inline]
    pub fn is_debug_info(self) -> bool {
        matches!(self, ExtSet::DebugInfo | ExtSet::OpenClDebugInfo | ExtSet::ShaderDebugInfo)
    }
}
