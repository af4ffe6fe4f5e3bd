/* VK_VKFP_function_pointers: function pointers and recursion for shaders.
 *
 * The extension is not registered, so its numbers are provisional.
 * Load the commands with vkGetDeviceProcAddr.
 */
#ifndef VULKAN_VKFP_H_
#define VULKAN_VKFP_H_ 1

#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VK_VKFP_function_pointers 1
#define VK_VKFP_FUNCTION_POINTERS_SPEC_VERSION 1
#define VK_VKFP_FUNCTION_POINTERS_EXTENSION_NAME "VK_VKFP_function_pointers"
#define VK_VKFP_FUNCTION_POINTERS_LAYER_NAME "VK_LAYER_VKFP_function_pointers"

#define VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FUNCTION_POINTERS_FEATURES_VKFP ((VkStructureType)1009000000)
#define VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FUNCTION_POINTERS_PROPERTIES_VKFP ((VkStructureType)1009000001)
#define VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_FUNCTION_POINTERS_CREATE_INFO_VKFP ((VkStructureType)1009000002)
#define VK_STRUCTURE_TYPE_FUNCTION_POINTER_INFO_VKFP ((VkStructureType)1009000003)
#define VK_STRUCTURE_TYPE_SHADER_STACK_INFO_VKFP ((VkStructureType)1009000004)
#define VK_STRUCTURE_TYPE_SHADER_STACK_FRAME_PROPERTIES_VKFP ((VkStructureType)1009000005)
#define VK_STRUCTURE_TYPE_SHADER_FAULT_INFO_VKFP ((VkStructureType)1009000006)

typedef enum VkStackUnitVKFP {
    VK_STACK_UNIT_UNDECLARED_VKFP = 0, /* the shader's declaration or the setting applies */
    VK_STACK_UNIT_DEPTH_VKFP = 1,      /* calls in progress that are indirect or lie on a cycle */
    VK_STACK_UNIT_BYTES_VKFP = 2,      /* bytes per invocation; 0 allows tail calls only */
    VK_STACK_UNIT_MAX_ENUM_VKFP = 0x7FFFFFFF
} VkStackUnitVKFP;

typedef enum VkShaderFaultKindVKFP {
    VK_SHADER_FAULT_KIND_NONE_VKFP = 0,
    VK_SHADER_FAULT_KIND_STACK_OVERFLOW_VKFP = 1,
    VK_SHADER_FAULT_KIND_NULL_CALL_VKFP = 2,
    VK_SHADER_FAULT_KIND_WRONG_SIGNATURE_VKFP = 3,
    VK_SHADER_FAULT_KIND_LOOP_CUT_SHORT_VKFP = 4,
    VK_SHADER_FAULT_KIND_NON_UNIFORM_CALL_VKFP = 5,
    VK_SHADER_FAULT_KIND_MAX_ENUM_VKFP = 0x7FFFFFFF
} VkShaderFaultKindVKFP;

/* Extends VkPhysicalDeviceFeatures2 and VkDeviceCreateInfo. */
typedef struct VkPhysicalDeviceFunctionPointersFeaturesVKFP {
    VkStructureType sType;
    void* pNext;
    VkBool32 functionPointers;
    VkBool32 nonUniformFunctionPointerCalls;
    VkBool32 faultQuery;
} VkPhysicalDeviceFunctionPointersFeaturesVKFP;

/* Extends VkPhysicalDeviceProperties2. */
typedef struct VkPhysicalDeviceFunctionPointersPropertiesVKFP {
    VkStructureType sType;
    void* pNext;
    uint32_t maxStackSize;
    uint32_t returnAddressSize;
    VkBool32 nonUniformFunctionPointerCallNative;
    VkShaderStageFlags supportedStages;
    VkBool32 imageAccess;
    VkBool32 shaderObjects;
} VkPhysicalDeviceFunctionPointersPropertiesVKFP;

/* Extends VkPipelineShaderStageCreateInfo and VkShaderCreateInfoEXT. */
typedef struct VkPipelineShaderStageFunctionPointersCreateInfoVKFP {
    VkStructureType sType;
    const void* pNext;
    VkStackUnitVKFP stackUnit;
    uint32_t stackAmount;
    uint32_t libraryCount;
    const VkShaderModule* pLibraries;
} VkPipelineShaderStageFunctionPointersCreateInfoVKFP;

typedef struct VkFunctionPointerInfoVKFP {
    VkStructureType sType;
    const void* pNext;
    VkShaderModule module;
    uint32_t libraryCount;
    const VkShaderModule* pLibraries;
    const char* pName;
} VkFunctionPointerInfoVKFP;

/* Names some stages of a VkPipeline or a VkShaderEXT. */
typedef struct VkShaderStackInfoVKFP {
    VkStructureType sType;
    const void* pNext;
    VkObjectType objectType;
    uint64_t objectHandle;
    VkShaderStageFlags stages;
} VkShaderStackInfoVKFP;

typedef struct VkShaderStackFramePropertiesVKFP {
    VkStructureType sType;
    void* pNext;
    VkShaderStageFlagBits stage;
    uint32_t size;
    char functionName[VK_MAX_DESCRIPTION_SIZE];
    char description[VK_MAX_DESCRIPTION_SIZE];
} VkShaderStackFramePropertiesVKFP;

typedef struct VkShaderFaultInfoVKFP {
    VkStructureType sType;
    void* pNext;
    VkShaderFaultKindVKFP kind;
    char description[VK_MAX_DESCRIPTION_SIZE];
} VkShaderFaultInfoVKFP;

/* Writes 0 if no function of that name has a pointer value. */
typedef VkResult (VKAPI_PTR *PFN_vkGetFunctionPointerVKFP)(
    VkDevice device, const VkFunctionPointerInfoVKFP* pInfo, uint32_t* pValue);

/* The largest stack among the named stages, in bytes per invocation. */
typedef VkResult (VKAPI_PTR *PFN_vkGetShaderStackSizeVKFP)(
    VkDevice device, const VkShaderStackInfoVKFP* pInfo, uint32_t* pSize);

typedef VkResult (VKAPI_PTR *PFN_vkGetShaderStackFramesVKFP)(
    VkDevice device, const VkShaderStackInfoVKFP* pInfo, uint32_t* pFrameCount,
    VkShaderStackFramePropertiesVKFP* pFrames);

/* Takes the fault, if a shader has had one since the last call. Needs the faultQuery feature. */
typedef VkResult (VKAPI_PTR *PFN_vkGetShaderFaultVKFP)(
    VkDevice device, VkShaderFaultInfoVKFP* pFault);

#ifdef __cplusplus
}
#endif

#endif
