"""The names of SPIR-V's capabilities, by the numbers that its specification gives them."""

_FOR_SHADERS = """
    0:Matrix 1:Shader 2:Geometry 3:Tessellation
"""
_OTHERS = """
    4:Addresses 5:Linkage 6:Kernel 7:Vector16 8:Float16Buffer 9:Float16 10:Float64 11:Int64 12:Int64Atomics
    13:ImageBasic 14:ImageReadWrite 15:ImageMipmap 17:Pipes 18:Groups 19:DeviceEnqueue 20:LiteralSampler 22:Int16
    38:GenericPointer 39:Int8 43:Sampled1D 44:Image1D 46:SampledBuffer 47:ImageBuffer 58:SubgroupDispatch
    59:NamedBarrier 60:PipeStorage 61:GroupNonUniform 62:GroupNonUniformVote 63:GroupNonUniformArithmetic
    64:GroupNonUniformBallot 65:GroupNonUniformShuffle 66:GroupNonUniformShuffleRelative 67:GroupNonUniformClustered
    68:GroupNonUniformQuad 69:ShaderLayer 70:ShaderViewportIndex 71:UniformDecoration 4165:CoreBuiltinsARM
    4166:TileImageColorReadAccessEXT 4167:TileImageDepthReadAccessEXT 4168:TileImageStencilReadAccessEXT
    4174:TensorsARM 4175:StorageTensorArrayDynamicIndexingARM 4176:StorageTensorArrayNonUniformIndexingARM
    4191:GraphARM 4201:CooperativeMatrixLayoutsARM 4212:Float8EXT 4213:Float8CooperativeMatrixEXT 4228:Float6EXT
    4229:Float4EXT 4230:Float8UnsignedE8M0EXT 4231:MXInt8EXT 4232:BitcastExtractEXT 4423:SubgroupBallotKHR
    4431:SubgroupVoteKHR 4433:StorageBuffer16BitAccess 4434:UniformAndStorageBuffer16BitAccess
    4435:StoragePushConstant16 4436:StorageInputOutput16 4437:DeviceGroup 4447:SampleMaskPostDepthCoverage
    4448:StorageBuffer8BitAccess 4449:UniformAndStorageBuffer8BitAccess 4450:StoragePushConstant8
    4464:DenormPreserve 4465:DenormFlushToZero 4466:SignedZeroInfNanPreserve 4467:RoundingModeRTE
    4468:RoundingModeRTZ 4473:UntypedPointersKHR 4484:TextureSampleWeightedQCOM 4485:TextureBoxFilterQCOM
    4486:TextureBlockMatchQCOM 4496:CooperativeMatrixConversionQCOM 4498:TextureBlockMatch2QCOM
    4539:MultipleWaitQueuesQCOM 4543:ImageGatherLinearQCOM 4544:ImageGatherExtendedModesQCOM 5016:Int64ImageEXT
    5055:ShaderClockKHR 5087:QuadControlKHR 5112:Int4TypeINTEL 5114:Int4CooperativeMatrixINTEL 5116:BFloat16TypeKHR
    5117:BFloat16DotProductKHR 5118:BFloat16CooperativeMatrixKHR 5120:AbortKHR 5128:DescriptorHeapEXT
    5146:ConstantDataKHR 5156:PoisonFreezeKHR 5181:WeakLinkageAMD 5282:ImageFootprintNV 5284:FragmentBarycentricKHR
    5297:GroupNonUniformPartitionedEXT 5304:UniformTexelBufferArrayDynamicIndexing
    5305:StorageTexelBufferArrayDynamicIndexing 5345:VulkanMemoryModel 5346:VulkanMemoryModelDeviceScope
    5390:BindlessTextureNV 5394:CooperativeVectorNV 5404:AtomicFloat16VectorNV 5414:RawAccessChainsNV
    5418:RayTracingSpheresGeometryNV 5419:RayTracingLinearSweptSpheresGeometryNV 5425:LongVectorEXT
    5426:Shader64BitIndexingEXT 5429:CooperativeMatrixConversionsEXT 5430:CooperativeMatrixReductionsEXT
    5431:CooperativeMatrixConversionsNV 5432:CooperativeMatrixPerElementOperationsEXT
    5433:CooperativeMatrixTensorAddressingNV 5434:CooperativeMatrixBlockLoadsNV 5435:CooperativeVectorTrainingNV
    5438:CooperativeMatrixGetCoordinateEXT 5439:TensorAddressingNV 5447:CooperativeMatrixDecodeVectorNV
    5568:SubgroupShuffleINTEL 5569:SubgroupBufferBlockIOINTEL 5570:SubgroupImageBlockIOINTEL
    5579:SubgroupImageMediaBlockIOINTEL 5582:RoundToInfinityINTEL 5583:FloatingPointModeINTEL
    5584:IntegerFunctions2INTEL 5603:FunctionPointersINTEL 5604:IndirectReferencesINTEL 5606:AsmINTEL
    5612:AtomicFloat32MinMaxEXT 5613:AtomicFloat64MinMaxEXT 5616:AtomicFloat16MinMaxEXT 5617:VectorComputeINTEL
    5619:VectorAnyINTEL 5629:ExpectAssumeKHR 5696:SubgroupAvcMotionEstimationINTEL
    5697:SubgroupAvcMotionEstimationIntraINTEL 5698:SubgroupAvcMotionEstimationChromaINTEL
    5817:VariableLengthArrayINTEL 5821:FunctionFloatControlINTEL 5824:FPGAMemoryAttributesALTERA
    5837:FPFastMathModeINTEL 5844:ArbitraryPrecisionIntegersALTERA 5845:ArbitraryPrecisionFloatingPointALTERA
    5886:UnstructuredLoopControlsINTEL 5888:FPGALoopControlsALTERA 5892:KernelAttributesINTEL
    5897:FPGAKernelAttributesINTEL 5898:FPGAMemoryAccessesALTERA 5904:FPGAClusterAttributesALTERA
    5906:LoopFuseALTERA 5908:FPGADSPControlALTERA 5910:MemoryAccessAliasingINTEL
    5916:FPGAInvocationPipeliningAttributesALTERA 5920:FPGABufferLocationALTERA
    5922:ArbitraryPrecisionFixedPointALTERA 5935:USMStorageClassesALTERA 5939:RuntimeAlignedAttributeALTERA
    5943:IOPipesALTERA 5945:BlockingPipesALTERA 5948:FPGARegALTERA 6016:DotProductInputAll
    6017:DotProductInput4x8Bit 6018:DotProductInput4x8BitPacked 6019:DotProduct 6020:RayCullMaskKHR
    6022:CooperativeMatrixKHR 6024:ReplicatedCompositesEXT 6025:BitInstructions 6026:GroupNonUniformRotateKHR
    6029:FloatControls2 6030:FMAKHR 6033:AtomicFloat32AddEXT 6034:AtomicFloat64AddEXT 6089:LongCompositesINTEL
    6094:OptNoneEXT 6095:AtomicFloat16AddEXT 6114:DebugInfoModuleINTEL 6115:BFloat16ConversionINTEL
    6141:SplitBarrierEXT 6144:ArithmeticFenceEXT 6150:FPGAClusterAttributesV2ALTERA 6161:FPGAKernelAttributesv2INTEL
    6162:TaskSequenceALTERA 6169:FPMaxErrorINTEL 6171:FPGALatencyControlALTERA 6174:FPGAArgumentInterfacesALTERA
    6187:GlobalVariableHostAccessINTEL 6189:GlobalVariableFPGADecorationsALTERA 6220:SubgroupBufferPrefetchINTEL
    6228:Subgroup2DBlockIOINTEL 6229:Subgroup2DBlockTransformINTEL 6230:Subgroup2DBlockTransposeINTEL
    6236:SubgroupMatrixMultiplyAccumulateINTEL 6241:TernaryBitwiseFunctionINTEL 6243:UntypedVariableLengthArrayINTEL
    6245:SpecConditionalINTEL 6246:FunctionVariantsINTEL 6257:PredicatedIOINTEL 6265:RoundedDivideSqrtINTEL
    6400:GroupUniformArithmeticKHR 6425:TensorFloat32RoundingINTEL 6427:MaskedGatherScatterINTEL
    6441:CacheControlsINTEL 6460:RegisterLimitsINTEL 6528:BindlessImagesINTEL 6912:DotProductFloat16AccFloat32VALVE
    6913:DotProductFloat16AccFloat16VALVE 6914:DotProductBFloat16AccVALVE 6915:DotProductFloat8AccFloat32VALVE
    7041:IntrinsicSAMSUNG
"""


def _by_number(table: str) -> dict[int, str]:
    return {int(number): name for number, _, name in (entry.partition(":") for entry in table.split())}


# Every further capability that only shaders have implies one of these.
SHADER_CAPABILITIES = _by_number(_FOR_SHADERS)
CAPABILITIES = _by_number(_OTHERS)
CAPABILITY_NUMBERS = {name: number for number, name in CAPABILITIES.items()}
