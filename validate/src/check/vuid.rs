//! The full names of the Vulkan specification's rules, which the chapters cite by number.

use spv_opt_ir::grammar::BuiltIn;

/// Each anchor on the page `StandaloneSpirv`, with its numbers.
const STANDALONE: &str = "
    Base:7650,12469 BuiltIn:4668 CallableDataKHR:4704 Component:4920,4921,4922,4923,7703,10583
    DerivativeGroupLinearKHR:10152 DerivativeGroupQuadsKHR:10151 DescriptorHeapEXT:11482 DescriptorSet:6491
    ExecutionModel:7320 FPRoundingMode:4675 Flat:4670,4744,6201,6202 Function:12294 GLSLShared:4669
    HitAttributeKHR:4701,4702,4703 Image:4965 IncomingCallableDataKHR:4705,4706 IncomingRayPayloadKHR:4699,4700
    Input:6778,7290,9557 InputAttachmentIndex:6678 Invariant:4677 Location:4915,4916,4917,4918,4919,6672
    MemorySemantics:10865,10866,10867,10868,10869,10870,10871,10872,10873,13551,13556,13557
    MaximallyReconvergesKHR:9565 MeshEXT:7102,7107,7330,7331
    None:4633,4634,4635,4636,4637,4638,4640,4641,4642,4643,4644,4645,4667,4686,7321,8720,8724,10684,10685,12295
    OpArrayLength:11805 OpConvertFToU:12465 OpEntryPoint:6674,8721,8722,9658,9659 OpFConvert:12466
    OpGraphInputARM:9931 OpGraphSetOutputARM:9932 OpGroupNonUniformBallotBitCount:4685 OpImage:4777
    OpImageGather:4664 OpImageQuerySizeLod:4659 OpImageTexelPointer:4658 OpReadClockKHR:4652
    OpTypeFloat:10370,10823 OpTypeForwardPointer:4711 OpTypeImage:4656,4657,6214,6924,9638,10693,10694
    OpTypeRuntimeArray:4680 OpTypeUntypedPointerKHR:11417 OpUntypedImageTexelPointerEXT:11416
    OpUntypedVariableKHR:11167,11347 OpVariable:4651,4734,6673 OriginLowerLeft:4653 PerVertexKHR:6777
    PhysicalStorageBuffer64:4708,4710,6314 PixelCenterInteger:4654 Pointer:8973 PushConstant:6675,6808
    RayPayloadKHR:4698 Result:4780,11336,11337,11339,12468 Scope:12243 ShaderRecordBufferKHR:7119 SubpassData:4660
    TessLevelInner:10880 TileAttachmentQCOM:10695,10697 TileImageEXT:8723 TileShadingQCOM:10686 Type:12297
    UnequalMemorySemantics:10875,10876,10877,10878,10879 Uniform:6676,6807,6925 UniformConstant:4655,6677
    Offset:4687,4691,4692,4716,12509 Stream:4694 VulkanMemoryModel:4678 XfbBuffer:4693,4696,4697";

/// The same for the page `RuntimeSpirv`.
const RUNTIME: &str = "None:10824 Offset:10213";

/// The name of a rule, like `VUID-StandaloneSpirv-None-04633`. Each built-in has a page of its own.
pub(super) fn name(number: u32, built_in: Option<BuiltIn>) -> Option<String> {
    let on_page = |(page, table): (&str, &str)| {
        let mut rows = table.split_whitespace().filter_map(|row| row.split_once(':'));
        let (anchor, _) = rows.find(|(_, numbers)| numbers.split(',').any(|each| each.parse() == Ok(number)))?;
        Some(format!("VUID-{page}-{anchor}-{number:05}"))
    };
    match built_in {
        _ if number == 0 => None,
        Some(page) => Some(format!("VUID-{page}-{page}-{number:05}")),
        None => [("StandaloneSpirv", STANDALONE), ("RuntimeSpirv", RUNTIME)].into_iter().find_map(on_page),
    }
}
