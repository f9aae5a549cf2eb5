//! The full names of the Vulkan specification's rules, which the chapters cite by number.

/// Each anchor on the page `StandaloneSpirv`, with its numbers.
const STANDALONE: &str = "
    Base:7650,12469 BuiltIn:4668 CallableDataKHR:4704 Component:4920,4921,4922,4923,7703,10583
    DerivativeGroupLinearKHR:10152 DerivativeGroupQuadsKHR:10151 DescriptorHeapEXT:11482 DescriptorSet:6491
    ExecutionModel:7320 FPRoundingMode:4675 Flat:4670,4744,6201,6202 Function:12294 GLSLShared:4669
    HitAttributeKHR:4701,4702,4703 Image:4965 IncomingCallableDataKHR:4705,4706 IncomingRayPayloadKHR:4699,4700
    Input:6778,7290,9557 InputAttachmentIndex:6678 Invariant:4677 Location:4915,4916,4917,4918,4919,6672
    MemorySemantics:10865,10866,10867,10868,10869,10870,10871,10872,10873,13551,13556,13557
    MeshEXT:7102,7107,7330,7331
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
    UnequalMemorySemantics:10875,10876,10877,10878,10879 Uniform:6676,6807,6925 UniformConstant:4655,6677";

/// Each other page, with its anchor where that differs from the page's name.
const OTHERS: &str = "
    BaryCoordKHR:4154 BaryCoordNoPerspKHR:4160 BaseInstance:4181 BaseVertex:4184 ClipDistance:4187,4190,4191
    CullDistance:4196,4199,4200 CullMaskKHR:6735 CullPrimitiveEXT:7034,7035,7036,7038,10589 DeviceIndex:4205
    DrawIndex:4207 FragCoord:4210 FragDepth:4213,4214,4215,4216 FragInvocationCountEXT:4217 FragSizeEXT:4220
    FragStencilRefEXT:4223,4224,4225 FrontFacing:4229 FullyCoveredEXT:4232 GlobalInvocationId:4236
    HelperInvocation:4239 HitKindKHR:4242 HitTNV:4245 HitTriangleVertexPositionsKHR:8747 IncomingRayFlagsKHR:4248
    InstanceCustomIndexKHR:4251 InstanceId:4254 InstanceIndex:4263 InvocationId:4257 LaunchIdKHR:4266
    LaunchSizeKHR:4269 Layer:4272,4274,4276,7039,10593 LocalInvocationId:4281 LocalInvocationIndex:4284
    NumSubgroups:4293 NumWorkgroups:4296 ObjectRayDirectionKHR:4299 ObjectRayOriginKHR:4302 ObjectToWorldKHR:4305
    PatchVertices:4308 PointCoord:4311 PointSize:4314,4316,4317 Position:4318,4320,4321
    PrimitiveId:4330,4334,4337,7040,10596 PrimitiveLineIndicesEXT:7047,7048,7049,7050,7052
    PrimitivePointIndicesEXT:7041,7042,7043,7044,7046 PrimitiveShadingRateKHR:4484,4485,4486,7059,10599
    PrimitiveTriangleIndicesEXT:7053,7054,7055,7056,7058 RayGeometryIndexKHR:4345 RayTmaxKHR:4348 RayTminKHR:4351
    RuntimeSpirv-None:10824 RuntimeSpirv-Offset:10213 SampleId:4354 SampleMask:4357,4358,4359 SamplePosition:4360
    ShadingRateKHR:4490 SubgroupEqMask:4370 SubgroupGeMask:4372 SubgroupGtMask:4374 SubgroupId:4367
    SubgroupLeMask:4376 SubgroupLocalInvocationId:4380 SubgroupLtMask:4378 SubgroupSize:4382 TessCoord:4387
    TessLevelInner:4394,4395,4397 TessLevelOuter:4390,4391,4393 TileApronSizeQCOM:10632 TileDimensionQCOM:10629
    TileOffsetQCOM:10626 VertexIndex:4398 ViewIndex:4401 ViewportIndex:4404,4406,4408,7060,10602 WorkgroupId:4422
    WorkgroupSize:4425,4426 WorldRayDirectionKHR:4428 WorldRayOriginKHR:4431 WorldToObjectKHR:4434";

/// The name of a rule, like `VUID-StandaloneSpirv-None-04633`.
pub(super) fn name(number: u32) -> Option<String> {
    let find = |table: &'static str| {
        let mut rows = table.split_whitespace().filter_map(|row| row.split_once(':'));
        rows.find(|(_, numbers)| numbers.split(',').any(|each| each.parse() == Ok(number))).map(|(name, _)| name)
    };
    Some(match (find(STANDALONE), find(OTHERS)) {
        (Some(anchor), _) => format!("VUID-StandaloneSpirv-{anchor}-{number:05}"),
        (None, Some(both)) if both.contains('-') => format!("VUID-{both}-{number:05}"),
        (None, page) => format!("VUID-{0}-{0}-{number:05}", page?),
    })
}
