// Plain Vulkan: a device, and buffers and images that the processor can see.

#include <algorithm>
#include <cstring>

#include "renderer.hpp"

Renderer::Renderer() {
    auto application = vulkan<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.apiVersion = VK_API_VERSION_1_1;
    auto instance_info = vulkan<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    instance_info.pApplicationInfo = &application;
    check(vkCreateInstance(&instance_info, nullptr, &instance));
    uint32_t count = 1;
    if (vkEnumeratePhysicalDevices(instance, &count, &gpu) < 0 || count == 0) fail("no GPU");

    auto subgroups = vulkan<VkPhysicalDeviceSubgroupProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
    auto properties =
        vulkan<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
    properties.pNext = &subgroups;
    vkGetPhysicalDeviceProperties2(gpu, &properties);
    subgroup_size = subgroups.subgroupSize;

    // On desktop drivers the first family of queues can do everything.
    const float priority = 1;
    auto queue_info = vulkan<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
    queue_info.queueCount = 1;
    queue_info.pQueuePriorities = &priority;
    VkPhysicalDeviceFeatures features{};
    features.shaderStorageImageExtendedFormats = VK_TRUE;
    auto device_info = vulkan<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    device_info.queueCreateInfoCount = 1;
    device_info.pQueueCreateInfos = &queue_info;
    device_info.pEnabledFeatures = &features;
    check(vkCreateDevice(gpu, &device_info, nullptr, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);

    auto pool = vulkan<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
    auto allocation =
        vulkan<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
    allocation.commandPool = create(vkCreateCommandPool, vkDestroyCommandPool, pool);
    allocation.commandBufferCount = 1;
    check(vkAllocateCommandBuffers(device, &allocation, &commands));
    auto begin = vulkan<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    check(vkBeginCommandBuffer(commands, &begin));
}

Renderer::~Renderer() {
    std::for_each(cleanups.rbegin(), cleanups.rend(), [](auto& cleanup) { cleanup(); });
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
}

void* Renderer::allocate(VkMemoryRequirements requirements, VkDeviceMemory& memory) {
    VkPhysicalDeviceMemoryProperties properties;
    vkGetPhysicalDeviceMemoryProperties(gpu, &properties);
    const VkFlags wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    for (uint32_t type = 0; type < properties.memoryTypeCount; type++) {
        bool is_allowed = requirements.memoryTypeBits >> type & 1;
        if (!is_allowed || (properties.memoryTypes[type].propertyFlags & wanted) != wanted) continue;
        auto info = vulkan<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
        info.allocationSize = requirements.size;
        info.memoryTypeIndex = type;
        memory = create(vkAllocateMemory, vkFreeMemory, info);
        void* mapped;
        check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
        return std::memset(mapped, 0, requirements.size);
    }
    fail("the GPU has no memory for this that the processor can see");
}

Buffer Renderer::buffer(shaderd_bytes contents, size_t size) {
    auto info = vulkan<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    info.size = size = std::max(size, contents.size);
    info.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    VkBuffer buffer = create(vkCreateBuffer, vkDestroyBuffer, info);
    VkMemoryRequirements requirements;
    vkGetBufferMemoryRequirements(device, buffer, &requirements);
    VkDeviceMemory memory;
    void* mapped = allocate(requirements, memory);
    check(vkBindBufferMemory(device, buffer, memory, 0));
    if (contents.size > 0) std::memcpy(mapped, contents.data, contents.size);
    return {buffer, static_cast<uint32_t*>(mapped), size};
}

Image Renderer::image(uint32_t side) {
    auto info = vulkan<VkImageCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO);
    info.imageType = VK_IMAGE_TYPE_2D;
    info.format = VK_FORMAT_R32_UINT;
    info.extent = {side, side, 1};
    info.mipLevels = info.arrayLayers = 1;
    info.samples = VK_SAMPLE_COUNT_1_BIT;
    info.tiling = VK_IMAGE_TILING_LINEAR;
    info.usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;
    info.initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED;
    VkImage image = create(vkCreateImage, vkDestroyImage, info);
    VkMemoryRequirements requirements;
    vkGetImageMemoryRequirements(device, image, &requirements);
    VkDeviceMemory memory;
    void* mapped = allocate(requirements, memory);
    check(vkBindImageMemory(device, image, memory, 0));

    auto view = vulkan<VkImageViewCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO);
    view.image = image;
    view.viewType = VK_IMAGE_VIEW_TYPE_2D;
    view.format = info.format;
    view.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

    auto barrier = vulkan<VkImageMemoryBarrier>(VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER);
    barrier.dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    barrier.oldLayout = info.initialLayout;
    barrier.newLayout = VK_IMAGE_LAYOUT_GENERAL;
    barrier.image = image;
    barrier.subresourceRange = view.subresourceRange;
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         0, 0, nullptr, 0, nullptr, 1, &barrier);

    VkImageSubresource level{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0};
    VkSubresourceLayout layout;
    vkGetImageSubresourceLayout(device, image, &level, &layout);
    const char* rows = static_cast<const char*>(mapped) + layout.offset;
    return {create(vkCreateImageView, vkDestroyImageView, view), side, rows, layout.rowPitch};
}

void Image::save(const char* path) const {
    std::ofstream file(path, std::ios::binary);
    for (uint32_t row = 0; row < side; row++) file.write(rows + row * row_pitch, 4 * side);
    if (!file.flush()) fail(std::string("cannot write ") + path);
}

uint32_t GuestMemory::word(uint64_t address) const {
    for (const auto& [start, buffer] : buffers) {
        if (address - start < buffer.size) return buffer.words[(address - start) / 4];
    }
    return 0;
}

Descriptor GuestMemory::range(uint64_t address, uint64_t length, const Buffer& fallback) const {
    for (const auto& [start, buffer] : buffers) {
        uint64_t offset = address - start;
        if (offset < buffer.size && length > 0) {
            return buffer.range(offset, std::min(length, buffer.size - offset));
        }
    }
    return fallback.whole();
}
