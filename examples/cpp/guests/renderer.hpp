// The half of an emulator that knows Vulkan and no guest. It runs one compute shader.
#pragma once

#include <vulkan/vulkan.h>

#include <functional>
#include <map>
#include <vector>

#include "../handles.hpp"

inline void check(VkResult result) {
    if (result != VK_SUCCESS) fail("Vulkan has failed with " + std::to_string(result));
}

template <class T>
T vulkan(VkStructureType type) {
    T value{};
    value.sType = type;
    return value;
}

// What goes into one binding. Its descriptor type says which field counts.
struct Descriptor {
    VkDescriptorBufferInfo buffer{};
    VkDescriptorImageInfo image{};
    VkBufferView texels{};
};

struct Buffer {
    VkBuffer handle;
    uint32_t* words;
    size_t size;

    Descriptor range(VkDeviceSize offset, VkDeviceSize length) const {
        return {{handle, offset, length}};
    }
    Descriptor whole() const { return range(0, size); }
};

// 2D, with one unsigned word for each texel.
struct Image {
    VkImageView view;
    uint32_t side;
    const char* rows;
    size_t row_pitch;

    Descriptor descriptor() const { return {{}, {VK_NULL_HANDLE, view, VK_IMAGE_LAYOUT_GENERAL}}; }
    void save(const char* path) const;
};

// A console's address space. Each buffer is mapped somewhere in it.
struct GuestMemory {
    std::map<uint64_t, Buffer> buffers;

    uint32_t word(uint64_t address) const;
    // Up to `length` bytes from there, or `fallback` if nothing is mapped.
    Descriptor range(uint64_t address, uint64_t length, const Buffer& fallback) const;
};

// Gives the guest's resource for one of a recipe's bindings.
using Resolve = std::function<Descriptor(const shaderd_binding&)>;

class Renderer {
public:
    Renderer();
    Renderer(const Renderer&) = delete;
    ~Renderer();

    // Padded with zeros to at least `size` bytes.
    Buffer buffer(shaderd_bytes contents, size_t size = 16);
    // Filled with zeros.
    Image image(uint32_t side);

    Handle<shaderd_program> program(shaderd_client* client, const shaderd_shader& shader) const;
    // Returns once the results can be read.
    void dispatch(const shaderd_module& module, const Resolve& resolve, uint32_t x, uint32_t y);

private:
    static constexpr uint32_t set_count = 4;
    struct Sets {
        VkDescriptorSetLayout layouts[set_count];
        VkDescriptorSet sets[set_count];
    };

    Sets make_sets(const shaderd_module& module);
    void write_sets(const shaderd_module& module, const Sets& sets, const Resolve& resolve);
    void* allocate(VkMemoryRequirements requirements, VkDeviceMemory& memory);

    // Creates an object that lasts as long as the renderer.
    template <class Info, class Object, class Destroy>
    Object create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Object*),
                  Destroy destroy, const Info& info) {
        Object object;
        check(make(device, &info, nullptr, &object));
        cleanups.push_back([=] { destroy(device, object, nullptr); });
        return object;
    }

    VkInstance instance;
    VkPhysicalDevice gpu;
    VkDevice device;
    VkQueue queue;
    VkCommandBuffer commands;
    uint32_t subgroup_size;
    std::vector<std::function<void()>> cleanups;
};
