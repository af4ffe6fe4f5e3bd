/* A Vulkan 1.0 program that fills a table of function pointers and runs table.comp on it.
 *
 *     glslangValidator -V -Iapi/include examples/c-host/table.comp -o table.spv
 *     cc -Iapi/include examples/c-host/main.c -lvulkan -o table
 *     ./table table.spv
 */
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>
#include <vulkan/vulkan_vkfp.h>

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call) check(call, #call)

enum { SLOTS = 3, TWICE = 100, ARGUMENT = 20 };

typedef struct { uint32_t function, value; } Slot;

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    uint32_t family;
} Gpu;

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
    Slot *slots;
} Table;

static void fail(const char *what, const char *cause) {
    fprintf(stderr, "%s: %s\n", what, cause);
    exit(1);
}

static void check(VkResult result, const char *call) {
    if (result >= 0) return;
    fprintf(stderr, "%s: VkResult %d\n", call, result);
    exit(1);
}

/* Turns on the layer, the extension and its features. */
static Gpu open_gpu(void) {
    Gpu gpu = {0};
    const char *layer = VK_VKFP_FUNCTION_POINTERS_LAYER_NAME;
    const char *properties2 = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
    VkInstanceCreateInfo instance = {TYPE(INSTANCE_CREATE_INFO),
        .enabledLayerCount = 1, .ppEnabledLayerNames = &layer,
        .enabledExtensionCount = 1, .ppEnabledExtensionNames = &properties2};
    CHECK(vkCreateInstance(&instance, NULL, &gpu.instance));
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical));
    if (count == 0) fail("Vulkan", "there is no device");

    VkQueueFamilyProperties families[16];
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical, &count, families);
    while (gpu.family < count && !(families[gpu.family].queueFlags & VK_QUEUE_COMPUTE_BIT)) gpu.family++;
    if (gpu.family == count) fail("Vulkan", "the device has no compute queue");

    const char *extension = VK_VKFP_FUNCTION_POINTERS_EXTENSION_NAME;
    VkPhysicalDeviceFunctionPointersFeaturesVKFP features = {TYPE(PHYSICAL_DEVICE_FUNCTION_POINTERS_FEATURES_VKFP),
        .functionPointers = VK_TRUE, .nonUniformFunctionPointerCalls = VK_TRUE};
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO),
        .queueFamilyIndex = gpu.family, .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {TYPE(DEVICE_CREATE_INFO), .pNext = &features,
        .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
        .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};
    CHECK(vkCreateDevice(gpu.physical, &device, NULL, &gpu.device));
    return gpu;
}

/* Asks for the value that shaders see as a pointer to this function. */
static uint32_t pointer_to(VkDevice device, VkShaderModule module, const char *name) {
    PFN_vkGetFunctionPointerVKFP get = (PFN_vkGetFunctionPointerVKFP)vkGetDeviceProcAddr(device, "vkGetFunctionPointerVKFP");
    VkFunctionPointerInfoVKFP info = {TYPE(FUNCTION_POINTER_INFO_VKFP), .module = module, .pName = name};
    uint32_t value;
    CHECK(get(device, &info, &value));
    if (value == 0) fail(name, "the shader has no such function");
    return value;
}

/* Declares the stack: fib(n) has n calls in progress at most. */
static VkPipeline create_pipeline(VkDevice device, VkShaderModule module, VkPipelineLayout layout) {
    VkPipelineShaderStageFunctionPointersCreateInfoVKFP stack = {
        TYPE(PIPELINE_SHADER_STAGE_FUNCTION_POINTERS_CREATE_INFO_VKFP),
        .stackUnit = VK_STACK_UNIT_DEPTH_VKFP, .stackAmount = ARGUMENT};
    VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO), .layout = layout,
        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .pNext = &stack,
            .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main"}};
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

/* The rest is ordinary Vulkan. */

static VkShaderModule load_module(VkDevice device, const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint32_t *code = size > 0 ? malloc(size) : NULL;
    if (!code || fseek(file, 0, SEEK_SET) || fread(code, size, 1, file) != 1) fail(path, "cannot read it, or it is empty");
    fclose(file);
    VkShaderModuleCreateInfo info = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = size, .pCode = code};
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, &info, NULL, &module));
    free(code);
    return module;
}

static Table create_table(const Gpu *gpu) {
    Table table;
    VkBufferCreateInfo buffer = {TYPE(BUFFER_CREATE_INFO),
        .size = SLOTS * sizeof(Slot), .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    CHECK(vkCreateBuffer(gpu->device, &buffer, NULL, &table.buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, table.buffer, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);

    /* Vulkan promises such a type for every buffer. */
    const VkFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & mappable) != mappable) type++;
    VkMemoryAllocateInfo allocation = {TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size, .memoryTypeIndex = type};
    CHECK(vkAllocateMemory(gpu->device, &allocation, NULL, &table.memory));
    CHECK(vkBindBufferMemory(gpu->device, table.buffer, table.memory, 0));
    void *mapped;
    CHECK(vkMapMemory(gpu->device, table.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    table.slots = mapped;
    return table;
}

static void dispatch(const Gpu *gpu, VkPipeline pipeline, VkPipelineLayout layout, VkDescriptorSet set) {
    VkCommandPool pool;
    VkCommandPoolCreateInfo pool_info = {TYPE(COMMAND_POOL_CREATE_INFO), .queueFamilyIndex = gpu->family};
    CHECK(vkCreateCommandPool(gpu->device, &pool_info, NULL, &pool));
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = pool, .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(gpu->device, &info, &commands));
    CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdDispatch(commands, 1, 1, 1);
    VkMemoryBarrier to_host = {TYPE(MEMORY_BARRIER),
        .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT, .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
                         1, &to_host, 0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(commands));

    VkQueue queue;
    vkGetDeviceQueue(gpu->device, gpu->family, 0, &queue);
    VkSubmitInfo submit = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
    CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue)); /* A bad pointer or an overflow would give VK_ERROR_DEVICE_LOST here. */
    vkDestroyCommandPool(gpu->device, pool, NULL);
}

static void run(const Gpu *gpu, VkShaderModule module, VkBuffer buffer) {
    const VkDevice device = gpu->device;
    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayout set_layout;
    VkDescriptorSetLayoutCreateInfo set_layout_info = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = 1,
        .pBindings = &(VkDescriptorSetLayoutBinding){0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    CHECK(vkCreateDescriptorSetLayout(device, &set_layout_info, NULL, &set_layout));
    VkPipelineLayout layout;
    VkPipelineLayoutCreateInfo layout_info = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkCreatePipelineLayout(device, &layout_info, NULL, &layout));
    VkDescriptorPool pool;
    VkDescriptorPoolCreateInfo pool_info = {TYPE(DESCRIPTOR_POOL_CREATE_INFO),
        .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &(VkDescriptorPoolSize){storage, 1}};
    CHECK(vkCreateDescriptorPool(device, &pool_info, NULL, &pool));
    VkDescriptorSet set;
    VkDescriptorSetAllocateInfo set_info = {TYPE(DESCRIPTOR_SET_ALLOCATE_INFO),
        .descriptorPool = pool, .descriptorSetCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkAllocateDescriptorSets(device, &set_info, &set));
    VkWriteDescriptorSet write = {TYPE(WRITE_DESCRIPTOR_SET), .dstSet = set, .descriptorCount = 1,
        .descriptorType = storage, .pBufferInfo = &(VkDescriptorBufferInfo){buffer, 0, VK_WHOLE_SIZE}};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);

    VkPipeline pipeline = create_pipeline(device, module, layout);
    dispatch(gpu, pipeline, layout, set);

    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyDescriptorPool(device, pool, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorSetLayout(device, set_layout, NULL);
}

int main(int argc, char **argv) {
    if (argc != 2) fail("usage", "table table.spv");
    Gpu gpu = open_gpu();
    VkShaderModule module = load_module(gpu.device, argv[1]);
    Table table = create_table(&gpu);

    const char *names[SLOTS] = {"square", "fib", "twice"};
    table.slots[0] = (Slot){pointer_to(gpu.device, module, "square"), ARGUMENT};
    table.slots[1] = (Slot){pointer_to(gpu.device, module, "fib"), ARGUMENT};
    table.slots[2] = (Slot){TWICE, ARGUMENT};
    run(&gpu, module, table.buffer);
    for (int i = 0; i < SLOTS; i++) printf("%s(%d) = %u\n", names[i], ARGUMENT, table.slots[i].value);

    vkDestroyBuffer(gpu.device, table.buffer, NULL);
    vkFreeMemory(gpu.device, table.memory, NULL);
    vkDestroyShaderModule(gpu.device, module, NULL);
    vkDestroyDevice(gpu.device, NULL);
    vkDestroyInstance(gpu.instance, NULL);
    return 0;
}
