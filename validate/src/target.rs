//! Target environments, and the capabilities that each allows.

use std::fmt;
use std::str::FromStr;

use spv_opt_ir::grammar::{Capability, Version};

/// The API that consumes a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Client {
    /// None: only the rules of SPIR-V itself hold.
    Universal,
    /// Vulkan
    Vulkan,
    /// OpenCL
    OpenCl,
    /// OpenGL
    OpenGl,
}

macro_rules! targets {
    ($($variant:ident $name:literal $client:ident $release:literal $version:ident,)*) => {
        /// An environment that a module is checked against or made right for. It parses from and displays as its
        /// name on the command line.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Target {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Target {
            /// Every target; those of one client from the oldest to the newest.
            pub const ALL: &[Target] = &[$(Target::$variant),*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Target::$variant => $name,)* }
            }

            /// Its API.
            #[inline]
            pub fn client(self) -> Client {
                match self { $(Target::$variant => Client::$client,)* }
            }

            /// The highest version of SPIR-V that it takes.
            pub fn version(self) -> Version {
                match self { $(Target::$variant => Version::$version,)* }
            }

            /// The API's version, as 12 for 1.2.
            #[doc(hidden)]
            pub fn release(self) -> u8 {
                match self { $(Target::$variant => $release,)* }
            }
        }
    };
}

targets! {
    Spv1_0 "spv1.0" Universal 10 V1_0,
    Spv1_1 "spv1.1" Universal 11 V1_1,
    Spv1_2 "spv1.2" Universal 12 V1_2,
    Spv1_3 "spv1.3" Universal 13 V1_3,
    Spv1_4 "spv1.4" Universal 14 V1_4,
    Spv1_5 "spv1.5" Universal 15 V1_5,
    Spv1_6 "spv1.6" Universal 16 V1_6,
    Vulkan1_0 "vulkan1.0" Vulkan 10 V1_0,
    Vulkan1_1 "vulkan1.1" Vulkan 11 V1_3,
    Vulkan1_1Spv1_4 "vulkan1.1spv1.4" Vulkan 11 V1_4,
    Vulkan1_2 "vulkan1.2" Vulkan 12 V1_5,
    Vulkan1_3 "vulkan1.3" Vulkan 13 V1_6,
    Vulkan1_4 "vulkan1.4" Vulkan 14 V1_6,
    OpenCl1_2Embedded "opencl1.2embedded" OpenCl 12 V1_0,
    OpenCl1_2 "opencl1.2" OpenCl 12 V1_0,
    OpenCl2_0Embedded "opencl2.0embedded" OpenCl 20 V1_0,
    OpenCl2_0 "opencl2.0" OpenCl 20 V1_0,
    OpenCl2_1Embedded "opencl2.1embedded" OpenCl 21 V1_0,
    OpenCl2_1 "opencl2.1" OpenCl 21 V1_0,
    OpenCl2_2Embedded "opencl2.2embedded" OpenCl 22 V1_2,
    OpenCl2_2 "opencl2.2" OpenCl 22 V1_2,
    OpenGl4_0 "opengl4.0" OpenGl 40 V1_0,
    OpenGl4_1 "opengl4.1" OpenGl 41 V1_0,
    OpenGl4_2 "opengl4.2" OpenGl 42 V1_0,
    OpenGl4_3 "opengl4.3" OpenGl 43 V1_0,
    OpenGl4_5 "opengl4.5" OpenGl 45 V1_0,
}

/// On what terms an environment allows a capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Support {
    /// Guaranteed, or an optional feature of the core API.
    Core,
    WithImageBasic,
    /// Only through an extension of its own, if it has one.
    ByExtension,
}

impl Target {
    /// Whether it is a Vulkan environment.
    #[inline]
    pub fn is_vulkan(self) -> bool {
        self.client() == Client::Vulkan
    }

    /// Whether it is an embedded profile of OpenCL.
    pub fn is_embedded(self) -> bool {
        self.name().ends_with("embedded")
    }

    /// Whether it takes the execution mode `LocalSizeId` without a feature being turned on.
    pub fn allows_local_size_id(self) -> bool {
        !self.is_vulkan() || self.release() >= 13
    }

    pub(crate) fn support(self, capability: Capability) -> Support {
        let lists = |table: &[(u8, &[Capability])]| {
            table.iter().any(|(release, capabilities)| *release <= self.release() && capabilities.contains(&capability))
        };
        match self.client() {
            Client::Universal | Client::OpenGl => Support::Core,
            Client::Vulkan if lists(VULKAN) => Support::Core,
            Client::OpenCl if lists(OPENCL) && !(self.is_embedded() && capability == Capability::Int64) => {
                Support::Core
            }
            Client::OpenCl if lists(OPENCL_WITH_IMAGE_BASIC) => Support::WithImageBasic,
            _ => Support::ByExtension,
        }
    }
}

/// The capabilities that each release adds, whether guaranteed or optional.
macro_rules! added_by_release {
    ($($release:literal: $($capability:ident)*;)*) => {
        &[$(($release, &[$(Capability::$capability),*])),*]
    };
}

const VULKAN: &[(u8, &[Capability])] = added_by_release! {
    10: Matrix Shader InputAttachment Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery DerivativeControl
        Geometry Tessellation Float64 Int64 Int16 TessellationPointSize GeometryPointSize ImageGatherExtended
        StorageImageMultisample UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing
        StorageBufferArrayDynamicIndexing StorageImageArrayDynamicIndexing ClipDistance CullDistance ImageCubeArray
        SampleRateShading SparseResidency MinLod SampledCubeArray ImageMSArray StorageImageExtendedFormats
        InterpolationFunction StorageImageReadWithoutFormat StorageImageWriteWithoutFormat MultiViewport Int64Atomics
        TransformFeedback GeometryStreams Float16 Int8;
    11: DeviceGroup MultiView DrawParameters VariablePointers VariablePointersStorageBuffer GroupNonUniform
        GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
        GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformQuad StorageBuffer16BitAccess
        UniformAndStorageBuffer16BitAccess StoragePushConstant16 StorageInputOutput16;
    12: ShaderNonUniform DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE RoundingModeRTZ
        VulkanMemoryModel VulkanMemoryModelDeviceScope StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess
        StoragePushConstant8 ShaderViewportIndex ShaderLayer PhysicalStorageBufferAddresses RuntimeDescriptorArray
        InputAttachmentArrayDynamicIndexing UniformTexelBufferArrayDynamicIndexing
        StorageTexelBufferArrayDynamicIndexing UniformBufferArrayNonUniformIndexing SampledImageArrayNonUniformIndexing
        StorageBufferArrayNonUniformIndexing StorageImageArrayNonUniformIndexing InputAttachmentArrayNonUniformIndexing
        UniformTexelBufferArrayNonUniformIndexing StorageTexelBufferArrayNonUniformIndexing;
    13: DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked DemoteToHelperInvocation;
    14: FloatControls2;
};

const OPENCL: &[(u8, &[Capability])] = added_by_release! {
    12: Addresses Float16Buffer Int8 Int16 Int64 Kernel Linkage Vector16 ImageBasic Float16 Float64;
    20: DeviceEnqueue GenericPointer Groups Pipes;
    22: SubgroupDispatch PipeStorage;
};

const OPENCL_WITH_IMAGE_BASIC: &[(u8, &[Capability])] = added_by_release! {
    12: LiteralSampler Sampled1D Image1D SampledBuffer ImageBuffer;
    20: ImageReadWrite;
};

/// The rules of the latest SPIR-V, and of no API.
impl Default for Target {
    fn default() -> Target {
        Target::Spv1_6
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is no [`Target`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target {0:?}; known are {names}", names = Target::ALL.iter().map(|each| each.name()).collect::<Vec<_>>().join(", "))]
pub struct UnknownTarget(String);

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Target, UnknownTarget> {
        Target::ALL.iter().copied().find(|target| target.name() == name).ok_or_else(|| UnknownTarget(name.into()))
    }
}
