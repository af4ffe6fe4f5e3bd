<?xml version="1.0" encoding="UTF-8"?>
<!-- What VK_VKFP_function_pointers adds to vk.xml. The tag and the number are provisional. -->
<registry>
    <tags>
        <tag name="VKFP" author="The vkfp project" contact="The vkfp project"/>
    </tags>

    <types>
        <type name="VkStackUnitVKFP" category="enum"/>
        <type name="VkShaderFaultKindVKFP" category="enum"/>
        <type category="struct" name="VkPhysicalDeviceFunctionPointersFeaturesVKFP" structextends="VkPhysicalDeviceFeatures2,VkDeviceCreateInfo">
            <member values="VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FUNCTION_POINTERS_FEATURES_VKFP"><type>VkStructureType</type> <name>sType</name></member>
            <member optional="true"><type>void</type>* <name>pNext</name></member>
            <member><type>VkBool32</type> <name>functionPointers</name></member>
            <member><type>VkBool32</type> <name>nonUniformFunctionPointerCalls</name></member>
            <member><type>VkBool32</type> <name>faultQuery</name></member>
        </type>
        <type category="struct" name="VkPhysicalDeviceFunctionPointersPropertiesVKFP" structextends="VkPhysicalDeviceProperties2" returnedonly="true">
            <member values="VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FUNCTION_POINTERS_PROPERTIES_VKFP"><type>VkStructureType</type> <name>sType</name></member>
            <member optional="true"><type>void</type>* <name>pNext</name></member>
            <member limittype="max"><type>uint32_t</type> <name>maxStackSize</name></member>
            <member limittype="min"><type>uint32_t</type> <name>returnAddressSize</name></member>
            <member limittype="max"><type>VkBool32</type> <name>nonUniformFunctionPointerCallNative</name></member>
            <member limittype="bitmask"><type>VkShaderStageFlags</type> <name>supportedStages</name></member>
            <member limittype="max"><type>VkBool32</type> <name>imageAccess</name></member>
            <member limittype="max"><type>VkBool32</type> <name>shaderObjects</name></member>
        </type>
        <type category="struct" name="VkPipelineShaderStageFunctionPointersCreateInfoVKFP" structextends="VkPipelineShaderStageCreateInfo,VkShaderCreateInfoEXT">
            <member values="VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_FUNCTION_POINTERS_CREATE_INFO_VKFP"><type>VkStructureType</type> <name>sType</name></member>
            <member optional="true">const <type>void</type>* <name>pNext</name></member>
            <member><type>VkStackUnitVKFP</type> <name>stackUnit</name></member>
            <member><type>uint32_t</type> <name>stackAmount</name></member>
            <member optional="true"><type>uint32_t</type> <name>libraryCount</name></member>
            <member len="libraryCount">const <type>VkShaderModule</type>* <name>pLibraries</name></member>
        </type>
        <type category="struct" name="VkFunctionPointerInfoVKFP">
            <member values="VK_STRUCTURE_TYPE_FUNCTION_POINTER_INFO_VKFP"><type>VkStructureType</type> <name>sType</name></member>
            <member optional="true">const <type>void</type>* <name>pNext</name></member>
            <member><type>VkShaderModule</type> <name>module</name></member>
            <member optional="true"><type>uint32_t</type> <name>libraryCount</name></member>
            <member len="libraryCount">const <type>VkShaderModule</type>* <name>pLibraries</name></member>
            <member len="null-terminated">const <type>char</type>* <name>pName</name></member>
        </type>
        <type category="struct" name="VkShaderStackInfoVKFP">
            <member values="VK_STRUCTURE_TYPE_SHADER_STACK_INFO_VKFP"><type>VkStructureType</type> <name>sType</name></member>
            <member optional="true">const <type>void</type>* <name>pNext</name></member>
            <member><type>VkObjectType</type> <name>objectType</name></member>
            <member objecttype="objectType"><type>uint64_t</type> <name>objectHandle</name></member>
            <member><type>VkShaderStageFlags</type> <name>stages</name></member>
        </type>
        <type category="struct" name="VkShaderStackFramePropertiesVKFP" returnedonly="true">
            <member values="VK_STRUCTURE_TYPE_SHADER_STACK_FRAME_PROPERTIES_VKFP"><type>VkStructureType</type> <name>sType</name></member>
            <member optional="true"><type>void</type>* <name>pNext</name></member>
            <member><type>VkShaderStageFlagBits</type> <name>stage</name></member>
            <member><type>uint32_t</type> <name>size</name></member>
            <member len="null-terminated"><type>char</type> <name>functionName</name>[<enum>VK_MAX_DESCRIPTION_SIZE</enum>]</member>
            <member len="null-terminated"><type>char</type> <name>description</name>[<enum>VK_MAX_DESCRIPTION_SIZE</enum>]</member>
        </type>
        <type category="struct" name="VkShaderFaultInfoVKFP" returnedonly="true">
            <member values="VK_STRUCTURE_TYPE_SHADER_FAULT_INFO_VKFP"><type>VkStructureType</type> <name>sType</name></member>
            <member optional="true"><type>void</type>* <name>pNext</name></member>
            <member><type>VkShaderFaultKindVKFP</type> <name>kind</name></member>
            <member len="null-terminated"><type>char</type> <name>description</name>[<enum>VK_MAX_DESCRIPTION_SIZE</enum>]</member>
        </type>
    </types>

    <enums name="VkStackUnitVKFP" type="enum">
        <enum value="0" name="VK_STACK_UNIT_UNDECLARED_VKFP"/>
        <enum value="1" name="VK_STACK_UNIT_DEPTH_VKFP"/>
        <enum value="2" name="VK_STACK_UNIT_BYTES_VKFP"/>
    </enums>
    <enums name="VkShaderFaultKindVKFP" type="enum">
        <enum value="0" name="VK_SHADER_FAULT_KIND_NONE_VKFP"/>
        <enum value="1" name="VK_SHADER_FAULT_KIND_STACK_OVERFLOW_VKFP"/>
        <enum value="2" name="VK_SHADER_FAULT_KIND_NULL_CALL_VKFP"/>
        <enum value="3" name="VK_SHADER_FAULT_KIND_WRONG_SIGNATURE_VKFP"/>
        <enum value="4" name="VK_SHADER_FAULT_KIND_LOOP_CUT_SHORT_VKFP"/>
        <enum value="5" name="VK_SHADER_FAULT_KIND_NON_UNIFORM_CALL_VKFP"/>
    </enums>

    <commands>
        <command successcodes="VK_SUCCESS" errorcodes="VK_ERROR_OUT_OF_HOST_MEMORY,VK_ERROR_INVALID_SHADER_NV">
            <proto><type>VkResult</type> <name>vkGetFunctionPointerVKFP</name></proto>
            <param><type>VkDevice</type> <name>device</name></param>
            <param>const <type>VkFunctionPointerInfoVKFP</type>* <name>pInfo</name></param>
            <param><type>uint32_t</type>* <name>pValue</name></param>
        </command>
        <command successcodes="VK_SUCCESS" errorcodes="VK_ERROR_OUT_OF_HOST_MEMORY">
            <proto><type>VkResult</type> <name>vkGetShaderStackSizeVKFP</name></proto>
            <param><type>VkDevice</type> <name>device</name></param>
            <param>const <type>VkShaderStackInfoVKFP</type>* <name>pInfo</name></param>
            <param><type>uint32_t</type>* <name>pSize</name></param>
        </command>
        <command successcodes="VK_SUCCESS,VK_INCOMPLETE" errorcodes="VK_ERROR_OUT_OF_HOST_MEMORY">
            <proto><type>VkResult</type> <name>vkGetShaderStackFramesVKFP</name></proto>
            <param><type>VkDevice</type> <name>device</name></param>
            <param>const <type>VkShaderStackInfoVKFP</type>* <name>pInfo</name></param>
            <param optional="false,true"><type>uint32_t</type>* <name>pFrameCount</name></param>
            <param optional="true" len="pFrameCount"><type>VkShaderStackFramePropertiesVKFP</type>* <name>pFrames</name></param>
        </command>
        <command successcodes="VK_SUCCESS" errorcodes="VK_ERROR_FEATURE_NOT_PRESENT">
            <proto><type>VkResult</type> <name>vkGetShaderFaultVKFP</name></proto>
            <param><type>VkDevice</type> <name>device</name></param>
            <param><type>VkShaderFaultInfoVKFP</type>* <name>pFault</name></param>
        </command>
    </commands>

    <extensions>
        <extension name="VK_VKFP_function_pointers" number="9001" type="device" author="VKFP" contact="The vkfp project" supported="vulkan" depends="VK_KHR_get_physical_device_properties2,VK_VERSION_1_1">
            <require>
                <enum value="1" name="VK_VKFP_FUNCTION_POINTERS_SPEC_VERSION"/>
                <enum value="&quot;VK_VKFP_function_pointers&quot;" name="VK_VKFP_FUNCTION_POINTERS_EXTENSION_NAME"/>
                <enum offset="0" extends="VkStructureType" name="VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FUNCTION_POINTERS_FEATURES_VKFP"/>
                <enum offset="1" extends="VkStructureType" name="VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FUNCTION_POINTERS_PROPERTIES_VKFP"/>
                <enum offset="2" extends="VkStructureType" name="VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_FUNCTION_POINTERS_CREATE_INFO_VKFP"/>
                <enum offset="3" extends="VkStructureType" name="VK_STRUCTURE_TYPE_FUNCTION_POINTER_INFO_VKFP"/>
                <enum offset="4" extends="VkStructureType" name="VK_STRUCTURE_TYPE_SHADER_STACK_INFO_VKFP"/>
                <enum offset="5" extends="VkStructureType" name="VK_STRUCTURE_TYPE_SHADER_STACK_FRAME_PROPERTIES_VKFP"/>
                <enum offset="6" extends="VkStructureType" name="VK_STRUCTURE_TYPE_SHADER_FAULT_INFO_VKFP"/>
                <type name="VkStackUnitVKFP"/>
                <type name="VkShaderFaultKindVKFP"/>
                <type name="VkPhysicalDeviceFunctionPointersFeaturesVKFP"/>
                <type name="VkPhysicalDeviceFunctionPointersPropertiesVKFP"/>
                <type name="VkPipelineShaderStageFunctionPointersCreateInfoVKFP"/>
                <type name="VkFunctionPointerInfoVKFP"/>
                <type name="VkShaderStackInfoVKFP"/>
                <type name="VkShaderStackFramePropertiesVKFP"/>
                <type name="VkShaderFaultInfoVKFP"/>
                <command name="vkGetFunctionPointerVKFP"/>
                <command name="vkGetShaderStackSizeVKFP"/>
                <command name="vkGetShaderStackFramesVKFP"/>
                <command name="vkGetShaderFaultVKFP"/>
                <feature name="functionPointers" struct="VkPhysicalDeviceFunctionPointersFeaturesVKFP"/>
            </require>
        </extension>
    </extensions>

    <spirvextensions>
        <spirvextension name="SPV_INTEL_function_pointers">
            <enable extension="VK_VKFP_function_pointers"/>
        </spirvextension>
    </spirvextensions>
    <spirvcapabilities>
        <spirvcapability name="FunctionPointersINTEL">
            <enable struct="VkPhysicalDeviceFunctionPointersFeaturesVKFP" feature="functionPointers" requires="VK_VKFP_function_pointers"/>
        </spirvcapability>
        <spirvcapability name="Linkage">
            <enable struct="VkPhysicalDeviceFunctionPointersFeaturesVKFP" feature="functionPointers" requires="VK_VKFP_function_pointers"/>
        </spirvcapability>
    </spirvcapabilities>
</registry>
