// libshaderd: asks the shaderd daemon for the SPIR-V of guest GPU shaders, and caches the output of
// your own translator. docs/integrating.md is the guide. This file is generated: do not edit it.
//
// Ownership
//   - What you pass is copied. It need only be valid until the call returns.
//   - What comes through `out` is yours, and has one function that closes, frees or releases it.
//     All that it points to lives as long as it does. Objects may be let go in any order.
//   - Unless the status is SHADERD_OK, `*out` is NULL. Letting go of NULL does nothing.
//
// Threads
//   - Any thread may use any object at any time, bar one that is being let go.
//   - Callbacks run on the calling thread, with no lock held. They must not throw or jump out.
//   - No panic leaves the library, and it installs no signal handler. A forked child must not use
//     its parent's objects.
//
// Compatibility
//   - Within libshaderd.so.1, functions, values and fields are only added.
//   - A struct that you fill and that starts with `struct_size` may grow. Zero it, and set that to
//     its `sizeof`. Zero is each field's default. Other structs that you fill never change.
//   - A struct that the library fills may grow at its end. That is why lists hold pointers.
//   - Text is UTF-8 and ends with a zero. A path is any bytes.

#ifndef SHADERD_H
#define SHADERD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// In `shaderd_options::flags`: use a daemon that is running, but start none.
#define SHADERD_NO_START 1

// As `wait_us`: wait until there is an outcome.
#define SHADERD_WAIT 4294967295

// In the `flags` of a program or a collection: translate nothing, and give `SHADERD_MISS`.
#define SHADERD_CACHE_ONLY 2

// In `shaderd_program_info::flags`: no draw is waiting. Its translations yield to all others, and
// have no deadline.
#define SHADERD_BACKGROUND 4

// As `shaderd_binding::count`: as many as you like.
#define SHADERD_UNBOUNDED 4294967295

// In `shaderd_records_info::flags`: stream only the sources that have no output for this version
// and host, for you to translate again.
#define SHADERD_LACKING_OUTPUT 8

// After any but `SHADERD_OK`, `shaderd_last_error` says more. Treat one that you do not know as
// `SHADERD_UNAVAILABLE`.
enum shaderd_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_OK = 0,
    // The time that you gave is up. The work goes on: call again.
    SHADERD_PENDING = 1,
    // The cache does not have it.
    SHADERD_MISS = 2,
    // The stream has no more.
    SHADERD_END = 3,
    // A stage cannot be translated.
    SHADERD_FAILED = 4,
    // A question that the translation needs got no answer.
    SHADERD_UNANSWERED = 5,
    // No daemon can be reached or started. The client keeps trying in the background.
    SHADERD_UNAVAILABLE = 6,
    // The daemon has not answered within `shaderd_options::timeout_ms`.
    SHADERD_TIMEOUT = 7,
    // Too many writes are waiting for the daemon. This one was dropped.
    SHADERD_QUEUE_FULL = 8,
    // An argument or an answer makes no sense, or is over a limit.
    SHADERD_INVALID_ARGUMENT = 9,
    // The daemon could not do it, as when its disk is full.
    SHADERD_DAEMON_ERROR = 10,
    // A fault in this library.
    SHADERD_INTERNAL_ERROR = 11,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_status shaderd_status;
#else
typedef uint32_t shaderd_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A family of shader code. Each has its own codegen version.
enum shaderd_guest
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_GUEST_UNSPECIFIED = 0,
    // Direct3D bytecode, up to Shader Model 5.1.
    SHADERD_GUEST_D3D = 1,
    // The Nintendo Switch's GPU.
    SHADERD_GUEST_MAXWELL = 2,
    // The PlayStation 5's GPU.
    SHADERD_GUEST_RDNA2 = 3,
    // Direct3D 12's Shader Model 6. Code that is sent as either Direct3D guest counts as the one that
    // its container holds. A digest must name the right one.
    SHADERD_GUEST_DXIL = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_guest shaderd_guest;
#else
typedef uint32_t shaderd_guest;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A pipeline stage.
enum shaderd_stage
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_STAGE_UNSPECIFIED = 0,
    // Maxwell's optional first half of a vertex shader.
    SHADERD_STAGE_VERTEX_A = 1,
    SHADERD_STAGE_VERTEX = 2,
    // Direct3D's hull shader.
    SHADERD_STAGE_TESS_CONTROL = 3,
    // Direct3D's domain shader.
    SHADERD_STAGE_TESS_EVAL = 4,
    SHADERD_STAGE_GEOMETRY = 5,
    // Direct3D's pixel shader.
    SHADERD_STAGE_FRAGMENT = 6,
    SHADERD_STAGE_COMPUTE = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_stage shaderd_stage;
#else
typedef uint32_t shaderd_stage;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum shaderd_failure_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_FAILURE_KIND_UNSPECIFIED = 0,
    // The code breaks its format's rules.
    SHADERD_FAILURE_KIND_MALFORMED = 1,
    // The code may be sound, but shaderd or the host cannot do what it asks.
    SHADERD_FAILURE_KIND_UNSUPPORTED = 2,
    // The shader is past one of the stated limits.
    SHADERD_FAILURE_KIND_LIMIT = 3,
    // A fault in shaderd.
    SHADERD_FAILURE_KIND_INTERNAL = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_failure_kind shaderd_failure_kind;
#else
typedef uint32_t shaderd_failure_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Something that a client has enabled on its device. Names in backticks are Vulkan's.
enum shaderd_feature
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_FEATURE_UNSPECIFIED = 0,
    // `shaderFloat64`
    SHADERD_FEATURE_FLOAT64 = 1,
    // `shaderSignedZeroInfNanPreserveFloat32`
    SHADERD_FEATURE_PRESERVE_NAN32 = 2,
    // `shaderSignedZeroInfNanPreserveFloat64`
    SHADERD_FEATURE_PRESERVE_NAN64 = 3,
    // `shaderDenormFlushToZeroFloat32`, with a `denormBehaviorIndependence` other than none
    SHADERD_FEATURE_FLUSH_DENORMALS32 = 4,
    // `shaderDenormPreserveFloat64`, with a `denormBehaviorIndependence` other than none
    SHADERD_FEATURE_PRESERVE_DENORMALS64 = 5,
    // `robustBufferAccess2`
    SHADERD_FEATURE_ROBUST_BUFFERS = 6,
    // `robustImageAccess2`
    SHADERD_FEATURE_ROBUST_IMAGES = 7,
    // `shaderStorageImageReadWithoutFormat`
    SHADERD_FEATURE_READ_WITHOUT_FORMAT = 8,
    // `shaderStorageImageWriteWithoutFormat`
    SHADERD_FEATURE_WRITE_WITHOUT_FORMAT = 9,
    // `shaderStorageImageExtendedFormats`
    SHADERD_FEATURE_EXTENDED_FORMATS = 10,
    // `shaderImageGatherExtended`
    SHADERD_FEATURE_GATHER_EXTENDED = 11,
    // `imageCubeArray`
    SHADERD_FEATURE_CUBE_ARRAY = 12,
    // `vertexPipelineStoresAndAtomics`
    SHADERD_FEATURE_VERTEX_STORES = 13,
    // `fragmentStoresAndAtomics`
    SHADERD_FEATURE_FRAGMENT_STORES = 14,
    // `shaderDrawParameters`
    SHADERD_FEATURE_DRAW_PARAMETERS = 15,
    // `shaderClipDistance`
    SHADERD_FEATURE_CLIP_DISTANCE = 16,
    // `shaderCullDistance`
    SHADERD_FEATURE_CULL_DISTANCE = 17,
    // `geometryShader`
    SHADERD_FEATURE_GEOMETRY = 18,
    // `tessellationShader`
    SHADERD_FEATURE_TESSELLATION = 19,
    // `multiViewport`
    SHADERD_FEATURE_MULTI_VIEWPORT = 20,
    // `VK_EXT_shader_viewport_index_layer`, or `shaderOutputLayer` and `shaderOutputViewportIndex`
    SHADERD_FEATURE_LAYER_FROM_VERTEX = 21,
    // `sampleRateShading`
    SHADERD_FEATURE_SAMPLE_SHADING = 22,
    // `shaderDemoteToHelperInvocation`
    SHADERD_FEATURE_DEMOTE = 23,
    // `VK_EXT_shader_stencil_export`
    SHADERD_FEATURE_STENCIL_EXPORT = 24,
    // `fullyCoveredFragmentShaderInputVariable`
    SHADERD_FEATURE_FULLY_COVERED = 25,
    // `fragmentShaderPixelInterlock` and `fragmentShaderSampleInterlock`
    SHADERD_FEATURE_INTERLOCK = 26,
    // `VK_SUBGROUP_FEATURE_BALLOT_BIT`, in compute and fragment stages
    SHADERD_FEATURE_SUBGROUP_BALLOT = 27,
    // `VK_SUBGROUP_FEATURE_SHUFFLE_BIT`, in compute and fragment stages
    SHADERD_FEATURE_SUBGROUP_SHUFFLE = 28,
    // `shaderSubgroupClock`
    SHADERD_FEATURE_CLOCK = 29,
    // `shaderTessellationAndGeometryPointSize`
    SHADERD_FEATURE_GEOMETRY_POINT_SIZE = 30,
    // `transformFeedback`
    SHADERD_FEATURE_TRANSFORM_FEEDBACK = 31,
    // `geometryStreams`
    SHADERD_FEATURE_GEOMETRY_STREAMS = 32,
    // `shader*ArrayDynamicIndexing`, for buffers, texel buffers and images of both kinds
    SHADERD_FEATURE_DYNAMIC_INDEXING = 33,
    // `runtimeDescriptorArray` and `descriptorBindingPartiallyBound`
    SHADERD_FEATURE_UNBOUNDED_ARRAYS = 34,
    // `shader*ArrayNonUniformIndexing`, for storage buffers, texel buffers and images
    SHADERD_FEATURE_NON_UNIFORM_INDEXING = 35,
    // `shaderUniformBufferArrayNonUniformIndexing`
    SHADERD_FEATURE_NON_UNIFORM_CONSTANTS = 36,
    // `shaderResourceResidency`
    SHADERD_FEATURE_RESIDENCY = 37,
    // `shaderResourceMinLod`
    SHADERD_FEATURE_MIN_LOD = 38,
    // `shaderFloat16`
    SHADERD_FEATURE_FLOAT16 = 39,
    // `shaderSignedZeroInfNanPreserveFloat16`
    SHADERD_FEATURE_PRESERVE_NAN16 = 40,
    // `shaderDenormPreserveFloat16`, with a `denormBehaviorIndependence` other than none
    SHADERD_FEATURE_PRESERVE_DENORMALS16 = 41,
    // `shaderDenormPreserveFloat32`, with a `denormBehaviorIndependence` other than none
    SHADERD_FEATURE_PRESERVE_DENORMALS32 = 42,
    // `shaderInt64`
    SHADERD_FEATURE_INT64 = 43,
    // `shaderBufferInt64Atomics`
    SHADERD_FEATURE_BUFFER_ATOMICS64 = 44,
    // `shaderSharedInt64Atomics`
    SHADERD_FEATURE_SHARED_ATOMICS64 = 45,
    // `shaderImageInt64Atomics`
    SHADERD_FEATURE_IMAGE_ATOMICS64 = 46,
    // `VK_SUBGROUP_FEATURE_ARITHMETIC_BIT`, in compute and fragment stages
    SHADERD_FEATURE_SUBGROUP_ARITHMETIC = 47,
    // `VK_SUBGROUP_FEATURE_QUAD_BIT`, in compute and fragment stages
    SHADERD_FEATURE_SUBGROUP_QUAD = 48,
    // `subgroupSupportedStages` has the vertex, tessellation and geometry stages too
    SHADERD_FEATURE_SUBGROUPS_IN_ALL_STAGES = 49,
    // `shaderMaximalReconvergence`
    SHADERD_FEATURE_RECONVERGENCE = 50,
    // `computeDerivativeGroupLinear`, of `VK_KHR_compute_shader_derivatives`
    SHADERD_FEATURE_COMPUTE_DERIVATIVES = 51,
    // `fragmentShaderBarycentric`
    SHADERD_FEATURE_BARYCENTRICS = 52,
    // `multiview`, `multiviewGeometryShader` and `multiviewTessellationShader`
    SHADERD_FEATURE_MULTIVIEW = 53,
    // `primitiveFragmentShadingRate`
    SHADERD_FEATURE_SHADING_RATE = 54,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_feature shaderd_feature;
#else
typedef uint32_t shaderd_feature;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A family of resources that are numbered together.
enum shaderd_slot_class
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_SLOT_CLASS_UNSPECIFIED = 0,
    // Direct3D's `b` registers.
    SHADERD_SLOT_CLASS_CONSTANT_BUFFER = 1,
    // Direct3D's `s` registers.
    SHADERD_SLOT_CLASS_SAMPLER = 2,
    // Textures and buffers that cannot be written: Direct3D's `t` registers.
    SHADERD_SLOT_CLASS_READ_ONLY = 3,
    // Images and buffers that can: Direct3D's `u` registers.
    SHADERD_SLOT_CLASS_READ_WRITE = 4,
    // The hidden counter of the read-write slot with the same index.
    SHADERD_SLOT_CLASS_COUNTER = 5,
    // A slot of Direct3D 12's descriptor heaps. The space says what it is seen as: 0 a sampler, 1 a
    // uniform buffer, 2 a storage buffer, 3 a uniform texel buffer, 4 a storage texel buffer, 5 a
    // sampled image, 6 a storage image, 7 the counter of a storage buffer.
    SHADERD_SLOT_CLASS_HEAP = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_slot_class shaderd_slot_class;
#else
typedef uint32_t shaderd_slot_class;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Each says which words answer it. Give no answer to one that you do not know.
enum shaderd_question_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The shader runs past the code that you gave. Call `shaderd_answer_code` with at least `count`
    // bytes.
    SHADERD_QUESTION_CODE = 1,
    // `count` words from byte `offset` of constant buffer `index`, such as a jump table.
    SHADERD_QUESTION_CONSTANT_WORDS = 2,
    // The shape of the image at `source`: the four arguments of `shaderd_answer_image`.
    SHADERD_QUESTION_IMAGE = 3,
    // The `shaderd_texel_format` of the storage image or texel buffer at `source`.
    SHADERD_QUESTION_FORMAT = 4,
    // The stride of the RDNA2 buffer at `source`, and its mode: bits 29:28 and 23:21 of the
    // descriptor's last word and bit 31 of its second, each in its place.
    SHADERD_QUESTION_BUFFER = 5,
    // 1 if the texture at `source` is sampled with coordinates from 0 to 1, and 0 if in texels.
    SHADERD_QUESTION_NORMALIZED = 6,
    // The `count` words of `setting`.
    SHADERD_QUESTION_SETTING = 7,
    // The `shaderd_scalar` that the format of vertex attribute `index` gives.
    SHADERD_QUESTION_ATTRIBUTE_TYPE = 8,
    // The `shaderd_scalar` that the format of render target `index` takes: a float if there is none.
    SHADERD_QUESTION_TARGET_TYPE = 9,
    // Five words for each word that transform feedback records, and so none if it is off: the
    // attribute, the stream, the buffer, the byte offset in the vertex, and the buffer's stride.
    SHADERD_QUESTION_CAPTURES = 10,
    // The number of the format of the RDNA2 buffer at `source`.
    SHADERD_QUESTION_BUFFER_FORMAT = 11,
    // The twelve `DST_SEL` bits of the RDNA2 buffer or storage image at `source`.
    SHADERD_QUESTION_SWIZZLE = 12,
    // RDNA2's `SPI_PS_INPUT_CNTL` number `index`.
    SHADERD_QUESTION_INTERPOLATOR = 13,
    // 1 if the Direct3D 9 texture at `source` has a depth format, so that sampling it compares.
    SHADERD_QUESTION_SHADOW = 14,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_question_kind shaderd_question_kind;
#else
typedef uint32_t shaderd_question_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// State that the guest keeps in registers. One word answers each, unless it says otherwise.
enum shaderd_setting
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_SETTING_UNSPECIFIED = 0,
    // Three words: threads in x, y and z.
    SHADERD_SETTING_WORKGROUP_SIZE = 1,
    // Bytes for each work group.
    SHADERD_SETTING_SHARED_MEMORY_SIZE = 2,
    // Bytes for each thread of a compute shader.
    SHADERD_SETTING_LOCAL_MEMORY_SIZE = 3,
    // The constant buffer that holds the handles of bound textures and images.
    SHADERD_SETTING_TEXTURE_BUFFER_SLOT = 4,
    // What reaches a geometry stage: 0 points, 1 lines, 2 lines with adjacency, 3 triangles,
    // 4 triangles with adjacency.
    SHADERD_SETTING_INPUT_TOPOLOGY = 5,
    // Three words. The domain: 0 isolines, 1 triangles, 2 quads. The spacing: 0 equal, 1 fractional
    // odd, 2 fractional even. The output: 0 points, 1 lines, 2 clockwise triangles, 3 anticlockwise
    // ones, as Vulkan means it with an upper-left domain origin.
    SHADERD_SETTING_TESSELLATION = 6,
    // The `VkCompareOp` that alpha must pass against the reference: 7 (always) if the test is off.
    SHADERD_SETTING_ALPHA_TEST = 7,
    // 1 if points are drawn, with a size that the shader does not decide. Otherwise 0.
    SHADERD_SETTING_FIXED_POINT_SIZE = 8,
    // 1 if the clip volume's depth runs from -w to w, and 0 if from 0 to w.
    SHADERD_SETTING_DEPTH_MINUS_ONE_TO_ONE = 9,
    // A bit for each of the eight clip distances that is enabled.
    SHADERD_SETTING_CLIP_DISTANCES = 10,
    // 1 if the window's origin is its lower left corner, and 0 if the upper left.
    SHADERD_SETTING_LOWER_LEFT_ORIGIN = 11,
    // 1 if depth and stencil are tested before the fragment stage, whatever it does. Otherwise 0.
    SHADERD_SETTING_EARLY_FRAGMENT_TESTS = 12,
    // 1 if the fragment stage runs once a sample. Otherwise 0.
    SHADERD_SETTING_PER_SAMPLE_SHADING = 13,
    // 1 if blending takes a second source colour. Otherwise 0.
    SHADERD_SETTING_DUAL_SOURCE_BLEND = 14,
    // Which of a geometry stage's four streams is rasterised.
    SHADERD_SETTING_RASTERISED_STREAM = 27,
    // Lanes in a wave: 32 or 64.
    SHADERD_SETTING_WAVE_SIZE = 15,
    // Bits 9:0 of RDNA2's `MODE` at the start: rounding, denormals, `DX10_CLAMP` and `IEEE`.
    SHADERD_SETTING_FLOAT_MODE = 16,
    // How many user registers are loaded: up to 32.
    SHADERD_SETTING_USER_REGISTER_COUNT = 17,
    // Two words: the first vector register that a wave's halves share, and how many they do.
    SHADERD_SETTING_SHARED_VECTOR_REGISTERS = 18,
    // What follows the user registers. Bits 0 to 2: the group's x, y and z. Bit 3: its size.
    SHADERD_SETTING_COMPUTE_INPUTS = 19,
    // 1 if the vertex stage has the NGG form, and 0 if the legacy one.
    SHADERD_SETTING_PRIMITIVE_SHADER = 20,
    // `PA_CL_VS_OUT_CNTL`.
    SHADERD_SETTING_VERTEX_OUTPUTS = 21,
    // `SPI_PS_INPUT_ADDR`.
    SHADERD_SETTING_PIXEL_INPUTS = 22,
    // `SPI_BARYC_CNTL`.
    SHADERD_SETTING_PIXEL_INPUT_MODES = 23,
    // `DB_SHADER_CONTROL`.
    SHADERD_SETTING_PIXEL_OUTPUTS = 24,
    // `SPI_SHADER_COL_FORMAT`.
    SHADERD_SETTING_COLOR_EXPORT_FORMATS = 25,
    // `SPI_SHADER_Z_FORMAT`.
    SHADERD_SETTING_DEPTH_EXPORT_FORMAT = 26,
    // 1 if Direct3D 9's fog is enabled, in any mode. Otherwise 0.
    SHADERD_SETTING_FOG = 28,
    // 1 if any of Direct3D 9's clip planes is enabled. Otherwise 0.
    SHADERD_SETTING_CLIP_PLANES = 29,
    // 1 if a primitive takes its colours from its first vertex. Otherwise 0.
    SHADERD_SETTING_FLAT_SHADING = 30,
    // 1 if points are drawn as sprites, whose texture coordinates run across them. Otherwise 0.
    SHADERD_SETTING_POINT_SPRITES = 31,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_setting shaderd_setting;
#else
typedef uint32_t shaderd_setting;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum shaderd_source_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Whatever the guest has bound at `slot_class`, `space` and `index`.
    SHADERD_SOURCE_SLOT = 1,
    // The words are a descriptor, a handle or a pointer.
    SHADERD_SOURCE_EXPRESSION = 2,
    // Guest memory. The four words are the halves of an address, and the least and the most bytes
    // that may be bound from there.
    SHADERD_SOURCE_MEMORY = 3,
    // No resource of the guest's: a buffer that you fill with the words.
    SHADERD_SOURCE_WORDS = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_source_kind shaderd_source_kind;
#else
typedef uint32_t shaderd_source_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The numbers are those of `VkDescriptorType`.
enum shaderd_descriptor_type
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_DESCRIPTOR_SAMPLER = 0,
    SHADERD_DESCRIPTOR_SAMPLED_IMAGE = 2,
    SHADERD_DESCRIPTOR_STORAGE_IMAGE = 3,
    SHADERD_DESCRIPTOR_UNIFORM_TEXEL_BUFFER = 4,
    SHADERD_DESCRIPTOR_STORAGE_TEXEL_BUFFER = 5,
    SHADERD_DESCRIPTOR_UNIFORM_BUFFER = 6,
    SHADERD_DESCRIPTOR_STORAGE_BUFFER = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_descriptor_type shaderd_descriptor_type;
#else
typedef uint32_t shaderd_descriptor_type;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum shaderd_dimension
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_DIMENSION_UNSPECIFIED = 0,
    // A texel buffer.
    SHADERD_DIMENSION_BUFFER = 1,
    SHADERD_DIMENSION_D1 = 2,
    SHADERD_DIMENSION_D2 = 3,
    SHADERD_DIMENSION_D3 = 4,
    SHADERD_DIMENSION_CUBE = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_dimension shaderd_dimension;
#else
typedef uint32_t shaderd_dimension;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a shader reads a 32-bit component.
enum shaderd_scalar
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_SCALAR_UNSPECIFIED = 0,
    // Also for normalised formats.
    SHADERD_SCALAR_FLOAT = 1,
    SHADERD_SCALAR_SINT = 2,
    SHADERD_SCALAR_UINT = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_scalar shaderd_scalar;
#else
typedef uint32_t shaderd_scalar;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The format of a storage image, named as in SPIR-V.
enum shaderd_texel_format
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_TEXEL_FORMAT_UNSPECIFIED = 0,
    SHADERD_TEXEL_FORMAT_RGBA32F = 1,
    SHADERD_TEXEL_FORMAT_RG32F = 2,
    SHADERD_TEXEL_FORMAT_R32F = 3,
    SHADERD_TEXEL_FORMAT_RGBA16F = 4,
    SHADERD_TEXEL_FORMAT_RG16F = 5,
    SHADERD_TEXEL_FORMAT_R16F = 6,
    SHADERD_TEXEL_FORMAT_R11F_G11F_B10F = 7,
    SHADERD_TEXEL_FORMAT_RGBA16 = 8,
    SHADERD_TEXEL_FORMAT_RG16 = 9,
    SHADERD_TEXEL_FORMAT_R16 = 10,
    SHADERD_TEXEL_FORMAT_RGBA8 = 11,
    SHADERD_TEXEL_FORMAT_RG8 = 12,
    SHADERD_TEXEL_FORMAT_R8 = 13,
    SHADERD_TEXEL_FORMAT_RGB10_A2 = 14,
    SHADERD_TEXEL_FORMAT_RGBA16_SNORM = 15,
    SHADERD_TEXEL_FORMAT_RG16_SNORM = 16,
    SHADERD_TEXEL_FORMAT_R16_SNORM = 17,
    SHADERD_TEXEL_FORMAT_RGBA8_SNORM = 18,
    SHADERD_TEXEL_FORMAT_RG8_SNORM = 19,
    SHADERD_TEXEL_FORMAT_R8_SNORM = 20,
    SHADERD_TEXEL_FORMAT_RGBA32I = 21,
    SHADERD_TEXEL_FORMAT_RG32I = 22,
    SHADERD_TEXEL_FORMAT_R32I = 23,
    SHADERD_TEXEL_FORMAT_RGBA16I = 24,
    SHADERD_TEXEL_FORMAT_RG16I = 25,
    SHADERD_TEXEL_FORMAT_R16I = 26,
    SHADERD_TEXEL_FORMAT_RGBA8I = 27,
    SHADERD_TEXEL_FORMAT_RG8I = 28,
    SHADERD_TEXEL_FORMAT_R8I = 29,
    SHADERD_TEXEL_FORMAT_RGBA32UI = 30,
    SHADERD_TEXEL_FORMAT_RG32UI = 31,
    SHADERD_TEXEL_FORMAT_R32UI = 32,
    SHADERD_TEXEL_FORMAT_RGBA16UI = 33,
    SHADERD_TEXEL_FORMAT_RG16UI = 34,
    SHADERD_TEXEL_FORMAT_R16UI = 35,
    SHADERD_TEXEL_FORMAT_RGBA8UI = 36,
    SHADERD_TEXEL_FORMAT_RG8UI = 37,
    SHADERD_TEXEL_FORMAT_R8UI = 38,
    SHADERD_TEXEL_FORMAT_RGB10_A2UI = 39,
    SHADERD_TEXEL_FORMAT_R64UI = 40,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_texel_format shaderd_texel_format;
#else
typedef uint32_t shaderd_texel_format;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// State that varies too freely to be a fact.
enum shaderd_runtime_value
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    SHADERD_RUNTIME_VALUE_UNSPECIFIED = 0,
    // The draw's `firstVertex`, or its `vertexOffset` if it is indexed.
    SHADERD_RUNTIME_VALUE_BASE_VERTEX = 1,
    // The draw's `firstInstance`.
    SHADERD_RUNTIME_VALUE_BASE_INSTANCE = 2,
    // The pipeline's `rasterizationSamples`.
    SHADERD_RUNTIME_VALUE_SAMPLE_COUNT = 3,
    // A float: what the alpha test compares with.
    SHADERD_RUNTIME_VALUE_ALPHA_REFERENCE = 4,
    // A float: the render targets' pixels for each of the guest's, along an axis. 1.0 if unscaled.
    SHADERD_RUNTIME_VALUE_RENDER_SCALE = 5,
    // A float: the size of points that the shader does not size, in the render targets' pixels.
    SHADERD_RUNTIME_VALUE_POINT_SIZE = 6,
    // A float: the height that a lower-left window origin counts from, in the guest's pixels.
    SHADERD_RUNTIME_VALUE_WINDOW_HEIGHT = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum shaderd_runtime_value shaderd_runtime_value;
#else
typedef uint32_t shaderd_runtime_value;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Takes the answer to one question. If you give several, the last counts. One that does not fit
// the question makes the lookup return `SHADERD_INVALID_ARGUMENT`.
typedef struct shaderd_answer shaderd_answer;

// A connection to the daemon that looks after itself, with one thread. One is enough for a process.
typedef struct shaderd_client shaderd_client;

// A small program that leads from the guest's registers through its memory to some words.
// Addresses change from draw to draw, so the daemon never sees them.
typedef struct shaderd_expression shaderd_expression;

// Linked stages for one host and layout, with a table of the translations that draws have needed.
// Make one where you first meet the code, and free it when the guest overwrites that.
typedef struct shaderd_program shaderd_program;

// Programs or records, in order of first use. Several threads may take from one at once. If the
// daemon goes it gives `SHADERD_UNAVAILABLE`: open it again.
typedef struct shaderd_stream shaderd_stream;

// What is set here wins over the environment. An empty string counts as `NULL`.
typedef struct shaderd_options {
    size_t struct_size;
    uint64_t flags;
    // The daemon's socket. By default the one that the `shaderd` command uses.
    const char *socket;
    // A private store, for a daemon that this client starts. Without `socket` it gets a socket of
    // its own.
    const char *store;
    // A bundled `shaderd` program. By default it is sought beside yours, on `PATH`, and in
    // `~/.local/bin`.
    const char *daemon;
    // A loopback address such as `127.0.0.1:7477`, in place of a socket. No daemon is started for
    // it. By default `$SHADERD_TCP`, unless `socket` or `store` is set.
    const char *tcp;
    // What the daemon demands over TCP. By default `$SHADERD_TOKEN`.
    const char *token;
    // How long the daemon may take to start, or to answer one call. By default 10 seconds.
    uint64_t timeout_ms;
} shaderd_options;

// Fields that do not apply are zero.
typedef struct shaderd_error {
    shaderd_status status;
    // For `SHADERD_FAILED` and `SHADERD_UNANSWERED`.
    shaderd_stage stage;
    // All of it in one line, for people. Never `NULL`.
    const char *message;
    shaderd_failure_kind failure_kind;
    // The feature for want of which the shader is unsupported.
    shaderd_feature missing_feature;
    // The mnemonic of the instruction at fault.
    const char *instruction;
    // Bytes from the start of the shader's code to the fault, if `has_offset`.
    uint32_t offset;
    bool has_offset;
} shaderd_error;

// `data` may be `NULL` if `size` is 0. In what the library gives, it is aligned to 8 bytes.
typedef struct shaderd_bytes {
    const void *data;
    size_t size;
} shaderd_bytes;

typedef struct shaderd_shader {
    shaderd_guest guest;
    shaderd_stage stage;
    // It may run past the shader's end. If it stops short, you are asked for more.
    struct shaderd_bytes code;
} shaderd_shader;

// The Vulkan device that will run the output.
typedef struct shaderd_host {
    size_t struct_size;
    // Those that you have enabled on it. One that only a newer library knows is ignored.
    const shaderd_feature *features;
    size_t feature_count;
    // The newest version of SPIR-V that it takes, as in a module's header: `0x10600` is 1.6. By
    // default 1.3, as in Vulkan 1.1.
    uint32_t spirv_version;
    // The subgroup sizes that you can make a pipeline with: equal, if you have no choice.
    uint32_t min_subgroup_size;
    uint32_t max_subgroup_size;
    uint32_t reserved;
} shaderd_host;

// Sends `count` consecutive slots of one stage to consecutive bindings.
typedef struct shaderd_binding_range {
    shaderd_stage stage;
    shaderd_slot_class slot_class;
    // Direct3D 12's register space. Otherwise 0.
    uint32_t space;
    uint32_t first_index;
    uint32_t count;
    uint32_t set;
    uint32_t first_binding;
} shaderd_binding_range;

// Where you want resources among your descriptor sets.
typedef struct shaderd_layout {
    size_t struct_size;
    // The first that holds a slot decides. With none, everything is in set 0, where the recipe says.
    const struct shaderd_binding_range *ranges;
    size_t range_count;
    // Where shaderd's private data starts among the push constants, in bytes.
    uint32_t private_data_offset;
    uint32_t reserved;
} shaderd_layout;

typedef struct shaderd_program_info {
    size_t struct_size;
    uint64_t flags;
    // Of one guest, in any order, each stage at most once. A compute stage stands alone.
    const struct shaderd_shader *shaders;
    size_t shader_count;
    // `NULL` is a desktop Vulkan 1.3 device with nearly every feature. To run the output, give yours.
    const struct shaderd_host *host;
    // `NULL` is the default layout.
    const struct shaderd_layout *layout;
    // The collection that it joins, such as the title's id. `NULL` is the default one.
    const char *collection;
} shaderd_program_info;

typedef struct shaderd_source {
    shaderd_source_kind kind;
    shaderd_slot_class slot_class;
    uint32_t space;
    uint32_t index;
    // For `shaderd_evaluate`. `NULL` for a slot.
    const struct shaderd_expression *expression;
    // How many words that gives.
    size_t word_count;
} shaderd_source;

// Something that a shader's code does not say. Fields that its kind does not name are zero.
typedef struct shaderd_question {
    shaderd_question_kind kind;
    // Whose state it concerns.
    shaderd_stage stage;
    shaderd_setting setting;
    uint32_t index;
    uint32_t offset;
    uint32_t count;
    const struct shaderd_source *source;
} shaderd_question;

// Answers a question by calling one `shaderd_answer_` function, or none if it does not know. Both
// pointers are valid only until it returns. It may call any function of the library.
typedef void (*shaderd_answer_fn)(void *user,
                                  const struct shaderd_question *question,
                                  struct shaderd_answer *answer);

// A guest resource, and where the module expects it. Fields that do not apply are zero.
typedef struct shaderd_binding {
    uint32_t set;
    uint32_t binding;
    shaderd_descriptor_type descriptor_type;
    // More than 1 makes an array, whose element `n` is the slot `n` after the source's.
    uint32_t count;
    // The module reads up to this many bytes of a uniform buffer. Without
    // `SHADERD_FEATURE_ROBUST_BUFFERS`, pad a shorter one with zeros.
    uint32_t size;
    // Which of the guest's resources it is.
    const struct shaderd_source *source;
    // The view that the module expects of an image or texel buffer.
    shaderd_dimension dimension;
    shaderd_scalar scalar;
    // If it is not zero, the view must have exactly this format.
    shaderd_texel_format format;
    bool arrayed;
    bool multisampled;
    bool read;
    bool written;
} shaderd_binding;

typedef struct shaderd_vertex_input {
    uint32_t location;
    // The attribute's format must give this.
    shaderd_scalar scalar;
    // How a Direct3D input layout names the attribute, in any letter case. `NULL` for a console,
    // whose attribute has the number of its location.
    const char *semantic_name;
    uint32_t semantic_index;
} shaderd_vertex_input;

typedef struct shaderd_color_output {
    uint32_t location;
    // The attachment's format must take this.
    shaderd_scalar scalar;
} shaderd_color_output;

// A 32-bit push constant that you set for each draw.
typedef struct shaderd_private_word {
    // Bytes from the start of the push constants.
    uint32_t offset;
    shaderd_runtime_value value;
} shaderd_private_word;

// SPIR-V whose entry point is `main`, and its recipe, which lists only what it uses.
typedef struct shaderd_module {
    // What to run it as.
    shaderd_stage stage;
    // If it is not zero, make the pipeline with this subgroup size.
    uint32_t subgroup_size;
    const uint32_t *spirv;
    // In bytes, as `VkShaderModuleCreateInfo` wants it.
    size_t spirv_size;
    // Of the SPIR-V: a key for your shader modules.
    uint8_t digest[32];
    const struct shaderd_binding *const *bindings;
    size_t binding_count;
    const struct shaderd_vertex_input *const *vertex_inputs;
    size_t vertex_input_count;
    const struct shaderd_color_output *const *color_outputs;
    size_t color_output_count;
    const struct shaderd_private_word *const *private_words;
    size_t private_word_count;
    // Those of your host's features that it uses.
    const shaderd_feature *features;
    size_t feature_count;
    // Zero but for compute.
    uint32_t workgroup_size[3];
    // It writes a position whose y points up: draw with a viewport of negative height.
    bool y_up;
    // It reads lanes of the guest's wave that the host may not run, so its results may differ from
    // the guest's.
    bool inexact;
} shaderd_module;

// A question that a translation asked, and the words of its answer.
typedef struct shaderd_fact {
    const struct shaderd_question *question;
    const uint32_t *words;
    size_t word_count;
    bool guessed;
    // The answer is a default, which also holds if you give none.
    bool assumed;
} shaderd_fact;

// About one of the program's shaders.
typedef struct shaderd_stage_result {
    shaderd_stage stage;
    // How many bytes of its code count. Free the program if the guest writes to them.
    uint32_t code_size;
    // Names the shader, as `shaderd inspect` does.
    uint8_t digest[32];
    // The output is right wherever these hold. `shaderd_lookup` checks them for you.
    const struct shaderd_fact *const *facts;
    size_t fact_count;
    // The daemon had it already, and translated nothing.
    bool hit;
} shaderd_stage_result;

// A program's output for one state of the guest. It never changes.
typedef struct shaderd_translation {
    // Of all its SPIR-V: a key for your pipelines, the same in a collection and in any process.
    uint8_t digest[32];
    // In pipeline order. A shader may give none, or more than one.
    const struct shaderd_module *const *modules;
    size_t module_count;
    // In the order of the program's shaders.
    const struct shaderd_stage_result *const *stages;
    size_t stage_count;
} shaderd_translation;

// Each has the value of the hardware register of its name. Leave those of other stages zero.
typedef struct shaderd_rdna2_registers {
    size_t struct_size;
    // 32 or 64.
    uint32_t wave_size;
    uint32_t pgm_rsrc1;
    uint32_t pgm_rsrc2;
    // How many vector registers the halves of a wave of 64 share.
    uint32_t shared_vgprs;
    uint32_t scratch_bytes_per_lane;
    uint32_t workgroup_size[3];
    // 1 if the vertex stage runs as a primitive shader, as it does on the PlayStation 5.
    uint32_t is_ngg;
    uint32_t pa_cl_vs_out_cntl;
    uint32_t spi_ps_input_addr;
    uint32_t spi_ps_input_cntl[32];
    uint32_t spi_baryc_cntl;
    uint32_t spi_shader_col_format;
    uint32_t spi_shader_z_format;
    uint32_t db_shader_control;
    uint32_t reserved;
} shaderd_rdna2_registers;

// One stage's state at a draw. Leave out what your guest does not have. The callbacks give 0 for
// what is not there, since an expression also follows branches that this draw does not take.
typedef struct shaderd_guest_state {
    size_t struct_size;
    // Passed to the callbacks.
    void *user;
    // The word at a byte offset of a constant buffer.
    uint32_t (*constant_word)(void *user, uint32_t slot, uint64_t offset);
    // The word at a guest address.
    uint32_t (*load)(void *user, uint64_t address);
    // RDNA2's user data, from the first word, whichever scalar register that is loaded into.
    const uint32_t *user_registers;
    size_t user_register_count;
    // The guest address of the shader's first byte.
    uint64_t code_address;
} shaderd_guest_state;

// Your own data, such as the rest of a pipeline's state: up to 1 MiB.
typedef struct shaderd_attachment {
    // Says how to read it. Skip formats that are not yours: imported caches bring their own.
    const char *format;
    struct shaderd_bytes data;
} shaderd_attachment;

typedef struct shaderd_collection_info {
    size_t struct_size;
    uint64_t flags;
    // `NULL` is the default collection.
    const char *name;
    // As in `shaderd_program_info`.
    const struct shaderd_host *host;
    const struct shaderd_layout *layout;
} shaderd_collection_info;

// One program of a collection, in one state of the guest.
typedef struct shaderd_collection_program {
    shaderd_guest guest;
    // Retain it to keep it beyond this struct. If it is `NULL`, `error` says why.
    const struct shaderd_translation *translation;
    const struct shaderd_error *error;
    // In order of first use.
    const struct shaderd_attachment *const *attachments;
    size_t attachment_count;
} shaderd_collection_program;

// Your own translator. You choose all three. Each has up to 255 bytes, and is compared exactly.
typedef struct shaderd_translator {
    // A namespace of its own, such as "myemu-spirv". Not empty.
    const char *name;
    // Output is found only under the version that it was put with. Sources belong to none.
    const char *version;
    // A digest of all that the output depends on in the device, the driver and your settings.
    struct shaderd_bytes host;
} shaderd_translator;

// One translation of a program: up to 16 MiB, which the daemon never reads.
typedef struct shaderd_variant {
    // What you compare with the guest's state to choose a variant. A put replaces the variant that
    // has the same bytes here.
    struct shaderd_bytes dependencies;
    // Such as a module for each stage and its reflection, or a driver's binary.
    const struct shaderd_bytes *blobs;
    size_t blob_count;
} shaderd_variant;

typedef struct shaderd_put_info {
    size_t struct_size;
    const struct shaderd_translator *translator;
    // A digest of the guest's code: 1 to 255 bytes.
    struct shaderd_bytes program;
    // The output, which may be evicted. `NULL` to store only the rest.
    const struct shaderd_variant *variant;
    // All that you need to make the output again, such as the code and the state that it read: up
    // to 16 MiB, or none. It is never evicted.
    struct shaderd_bytes source;
    // The collection that the program joins. `NULL` is the default one.
    const char *collection;
    // May be `NULL`.
    const struct shaderd_attachment *attachment;
} shaderd_put_info;

// What is stored for one of your programs.
typedef struct shaderd_record {
    struct shaderd_bytes program;
    // The latest first.
    const struct shaderd_variant *const *variants;
    size_t variant_count;
    // In a stream: the source, if there is one and it has no variant. Put its output with these
    // bytes, and in `collection`.
    struct shaderd_bytes source;
    const char *collection;
    // In a stream: in order of first use.
    const struct shaderd_attachment *const *attachments;
    size_t attachment_count;
} shaderd_record;

typedef struct shaderd_records_info {
    size_t struct_size;
    uint64_t flags;
    const struct shaderd_translator *translator;
    // `NULL` is every collection, and "" the default one.
    const char *collection;
} shaderd_records_info;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's release, such as "1.2.0".
const char *shaderd_version(void);

// Returns at once, whether or not there is a daemon. The client connects in the background, and
// starts one if need be. `options` may be `NULL`.
shaderd_status shaderd_open(const struct shaderd_options *options, struct shaderd_client **out);

// Programs keep the connection until they are freed too. Whichever goes last gives queued writes
// up to `timeout_ms` to become durable. The daemon stays.
void shaderd_close(struct shaderd_client *client);

// Waits for the connection, and tries afresh if the last attempt failed. No other call needs this
// first: it is for telling the user whether the daemon can be had.
shaderd_status shaderd_connect(const struct shaderd_client *client);

// Waits until all earlier lookups, puts and attachments are durable. It fails if the daemon has
// refused one of those since the last flush.
shaderd_status shaderd_flush(const struct shaderd_client *client);

// Rises when the guest's translator changes, by an upgrade or `shaderd bump`. Programs then forget
// their translations by themselves. Those that you hold stay usable. It makes no call.
uint64_t shaderd_generation(const struct shaderd_client *client, shaderd_guest guest);

// About this thread's last status other than `SHADERD_OK`, and valid until its next. Never `NULL`.
const struct shaderd_error *shaderd_last_error(void);

// It makes no call, and so succeeds without a daemon.
shaderd_status shaderd_program_new(const struct shaderd_client *client,
                                   const struct shaderd_program_info *info,
                                   struct shaderd_program **out);

// Its translations stay valid until they are released.
void shaderd_program_free(struct shaderd_program *program);

// Gives the translation for the guest's present state. Call it at each draw, and release the result.
//
// `answer` is called for each fact that matters, on this thread and before this returns. It may be
// `NULL`, which answers nothing. If the program has met these answers before, it makes no call and
// gives the same pointer, or the same `SHADERD_FAILED` or `SHADERD_UNANSWERED`.
//
// Otherwise it asks the daemon and waits up to `wait_us` microseconds, which may be 0 or
// `SHADERD_WAIT`. After `SHADERD_PENDING` the work goes on, and a later lookup with the same state
// takes it up.
shaderd_status shaderd_lookup(const struct shaderd_program *program,
                              shaderd_answer_fn answer,
                              void *user,
                              uint32_t wait_us,
                              const struct shaderd_translation **out);

// Takes one more count, which needs one more release.
void shaderd_translation_retain(const struct shaderd_translation *translation);

void shaderd_translation_release(const struct shaderd_translation *translation);

void shaderd_answer_words(struct shaderd_answer *answer, const uint32_t *words, size_t count);

void shaderd_answer_word(struct shaderd_answer *answer, uint32_t word);

void shaderd_answer_image(struct shaderd_answer *answer,
                          shaderd_dimension dimension,
                          bool arrayed,
                          bool multisampled,
                          shaderd_scalar scalar);

// The shader's code, from its first byte. Give well more than was asked for, to save rounds.
void shaderd_answer_code(struct shaderd_answer *answer, const void *data, size_t size);

// Marks the answer as assumed, not seen in a running game. It is matched like any other, so a
// wrong guess misses and never renders wrongly.
void shaderd_answer_mark_guessed(struct shaderd_answer *answer);

// Answers a question about an RDNA2 stage from its registers and descriptors, without the bits
// that change no translation. It leaves `SHADERD_QUESTION_TARGET_TYPE` and `SHADERD_QUESTION_CODE`
// to you.
void shaderd_answer_rdna2(struct shaderd_answer *answer,
                          const struct shaderd_rdna2_registers *registers,
                          const struct shaderd_guest_state *state);

// Writes the `word_count` words of a source to `words`, which has room for `capacity`. It makes no
// call. It fails if the expression needs a callback or a register that `state` lacks.
shaderd_status shaderd_evaluate(const struct shaderd_source *source,
                                const struct shaderd_guest_state *state,
                                uint32_t *words,
                                size_t capacity);

// Keeps `attachment` with a translation from `shaderd_lookup`, in its program's collection. Call it
// once for each pipeline that you make. It queues a copy, and never waits.
shaderd_status shaderd_attach(const struct shaderd_client *client,
                              const struct shaderd_translation *translation,
                              const struct shaderd_attachment *attachment);

// Streams a collection. The daemon translates what it lacks for this host and layout, behind any
// live lookups. A collection that does not exist is empty.
shaderd_status shaderd_open_collection(const struct shaderd_client *client,
                                       const struct shaderd_collection_info *info,
                                       struct shaderd_stream **out);

// Waits up to `wait_us` for the next program of a collection. Release it.
shaderd_status shaderd_next_program(const struct shaderd_stream *stream,
                                    uint32_t wait_us,
                                    const struct shaderd_collection_program **out);

void shaderd_collection_program_release(const struct shaderd_collection_program *program);

// How many items have been taken, and how many the whole stream has. It never waits.
void shaderd_stream_progress(const struct shaderd_stream *stream, uint64_t *done, uint64_t *total);

// Cancels what is left of it. Its items stay valid until they are released.
void shaderd_stream_close(struct shaderd_stream *stream);

// Writes the 32 bytes of the BLAKE3 hash of `data` to `out`: a good digest of a program or a host.
shaderd_status shaderd_digest(const void *data, size_t size, uint8_t *out);

// Stores output, a source or both. It queues a copy and never waits, even with no daemon. The
// client holds the copy until a daemon has made it durable, which takes about a second, or until
// `shaderd_flush` returns. Beyond 128 MiB of those it gives `SHADERD_QUEUE_FULL`.
shaderd_status shaderd_put(const struct shaderd_client *client,
                           const struct shaderd_put_info *info);

// Gives every variant of a program, those that this client has just put included, or else
// `SHADERD_MISS`. It waits for the daemon, so keep what it gives. Release the record.
shaderd_status shaderd_get(const struct shaderd_client *client,
                           const struct shaderd_translator *translator,
                           const void *program,
                           size_t program_size,
                           const struct shaderd_record **out);

// Streams your translator's programs, once for each of their sources.
shaderd_status shaderd_open_records(const struct shaderd_client *client,
                                    const struct shaderd_records_info *info,
                                    struct shaderd_stream **out);

// Waits up to `wait_us` for the next record. Release it.
shaderd_status shaderd_next_record(const struct shaderd_stream *stream,
                                   uint32_t wait_us,
                                   const struct shaderd_record **out);

void shaderd_record_release(const struct shaderd_record *record);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SHADERD_H */
