//! `spv_operand_type_t`

use std::ffi::c_int;
use std::ops::RangeInclusive;

use spv_opt::ir::grammar::Category;
use spv_opt::ir::grammar::OperandKind::{self, *};

/// The number of each kind that an operand in a binary can have. Those between are for optional and repeated operands.
#[rustfmt::skip]
const TYPES: &[(c_int, OperandKind)] = &[
    (1, IdRef), (2, IdResultType), (3, IdResult), (4, IdMemorySemantics), (5, IdScope), (6, LiteralInteger),
    (7, LiteralExtInstInteger), (8, LiteralSpecConstantOpInteger), (9, LiteralContextDependentNumber),
    (10, LiteralFloat), (11, LiteralString), (12, SourceLanguage), (13, ExecutionModel), (14, AddressingModel),
    (15, MemoryModel), (16, ExecutionMode), (17, StorageClass), (18, Dim), (19, SamplerAddressingMode),
    (20, SamplerFilterMode), (21, ImageFormat), (22, ImageChannelOrder), (23, ImageChannelDataType),
    (24, FPRoundingMode), (25, LinkageType), (26, AccessQualifier), (27, FunctionParameterAttribute), (28, Decoration),
    (29, BuiltIn), (30, GroupOperation), (31, KernelEnqueueFlags), (32, KernelProfilingInfo), (33, Capability),
    (34, FPEncoding), (35, ImageOperands), (36, FPFastMathMode), (37, SelectionControl), (38, LoopControl),
    (39, FunctionControl), (40, MemoryAccess), (41, FragmentShadingRate), (56, DebugInfoFlags),
    (57, DebugInfoBaseTypeAttributeEncoding), (58, DebugInfoCompositeType), (59, DebugInfoTypeQualifier),
    (60, DebugInfoOperation), (61, OpenClDebugInfoFlags), (62, OpenClDebugInfoBaseTypeAttributeEncoding),
    (63, OpenClDebugInfoCompositeType), (64, OpenClDebugInfoTypeQualifier), (65, OpenClDebugInfoOperation),
    (66, OpenClDebugInfoImportedEntity), (67, FPDenormMode), (68, FPOperationMode), (69, QuantizationModes),
    (70, OverflowModes), (71, RayFlags), (72, RayQueryIntersection), (73, RayQueryCommittedIntersectionType),
    (74, RayQueryCandidateIntersectionType), (75, PackedVectorFormat), (77, CooperativeMatrixOperands),
    (79, CooperativeMatrixLayout), (80, CooperativeMatrixUse), (81, InitializationModeQualifier),
    (82, HostAccessQualifier), (83, LoadCacheControl), (84, StoreCacheControl), (85, NamedMaximumNumberOfRegisters),
    (86, RawAccessChainOperands), (88, TensorClampMode), (89, CooperativeMatrixReduce), (90, TensorAddressingOperands),
    (91, MatrixMultiplyAccumulateOperands), (93, CooperativeVectorMatrixLayout), (94, ComponentType),
    (103, TensorOperands), (107, GatherModes),
];

/// The values of non-semantic sets, which a binary holds in constants.
const NON_SEMANTIC_TYPES: RangeInclusive<c_int> = 95..=102;

pub(crate) fn operand_type(kind: OperandKind) -> c_int {
    TYPES.iter().find(|&&(_, each)| each == kind).map_or(0, |&(number, _)| number)
}

fn kind_of(number: c_int) -> Option<OperandKind> {
    TYPES.iter().find(|&&(each, _)| each == number).map(|&(_, kind)| kind)
}

#[unsafe(no_mangle)]
extern "C" fn spvOperandIsConcrete(number: c_int) -> bool {
    hand_on!(spvOperandIsConcrete(number));
    kind_of(number).is_some() || NON_SEMANTIC_TYPES.contains(&number)
}

/// SPIRV-Tools counts two masks among the enumerations.
#[unsafe(no_mangle)]
extern "C" fn spvOperandIsConcreteMask(number: c_int) -> bool {
    hand_on!(spvOperandIsConcreteMask(number));
    kind_of(number)
        .is_some_and(|kind| kind.category() == Category::Mask && !matches!(kind, KernelProfilingInfo | RayFlags))
}
