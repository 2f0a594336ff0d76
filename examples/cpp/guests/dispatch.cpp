// Where Vulkan meets shaderd: the host, the layout, and from a recipe to descriptor sets.

#include "renderer.hpp"

Handle<shaderd_program> Renderer::program(shaderd_client* client,
                                          const shaderd_shader& shader) const {
    const shaderd_feature enabled[] = {SHADERD_FEATURE_EXTENDED_FORMATS};
    auto host = sized<shaderd_host>();
    host.features = enabled;
    host.feature_count = std::size(enabled);
    host.min_subgroup_size = host.max_subgroup_size = subgroup_size;

    const shaderd_binding_range ranges[] = {
        // stage, class, space, first index, count, set, first binding
        {shader.stage, SHADERD_SLOT_CLASS_CONSTANT_BUFFER, 0, 0, 32, 0, 0},
        {shader.stage, SHADERD_SLOT_CLASS_SAMPLER, 0, 0, 32, 1, 0},
        {shader.stage, SHADERD_SLOT_CLASS_READ_ONLY, 0, 0, 128, 2, 0},
        {shader.stage, SHADERD_SLOT_CLASS_READ_WRITE, 0, 0, 64, 3, 0},
        {shader.stage, SHADERD_SLOT_CLASS_COUNTER, 0, 0, 64, 3, 64},
    };
    auto layout = sized<shaderd_layout>();
    layout.ranges = ranges;
    layout.range_count = std::size(ranges);

    auto info = sized<shaderd_program_info>();
    info.shaders = &shader;
    info.shader_count = 1;
    info.host = &host;
    info.layout = &layout;
    Handle<shaderd_program> program;
    check(shaderd_program_new(client, &info, out(program)));
    return program;
}

Renderer::Sets Renderer::make_sets(const shaderd_module& module) {
    std::vector<VkDescriptorSetLayoutBinding> bindings[set_count];
    // A pool may not be empty.
    std::vector<VkDescriptorPoolSize> sizes{{VK_DESCRIPTOR_TYPE_SAMPLER, 1}};
    for (size_t index = 0; index < module.binding_count; index++) {
        const shaderd_binding& it = *module.bindings[index];
        if (it.count != 1) fail("this renderer binds no arrays");
        auto type = VkDescriptorType(it.descriptor_type);
        bindings[it.set].push_back({it.binding, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
        sizes.push_back({type, 1});
    }

    Sets sets;
    for (uint32_t set = 0; set < set_count; set++) {
        auto info = vulkan<VkDescriptorSetLayoutCreateInfo>(
            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
        info.bindingCount = bindings[set].size();
        info.pBindings = bindings[set].data();
        sets.layouts[set] = create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, info);
    }
    auto pool = vulkan<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
    pool.maxSets = set_count;
    pool.poolSizeCount = sizes.size();
    pool.pPoolSizes = sizes.data();
    auto info = vulkan<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
    info.descriptorPool = create(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool);
    info.descriptorSetCount = set_count;
    info.pSetLayouts = sets.layouts;
    check(vkAllocateDescriptorSets(device, &info, sets.sets));
    return sets;
}

void Renderer::write_sets(const shaderd_module& module, const Sets& sets, const Resolve& resolve) {
    for (size_t index = 0; index < module.binding_count; index++) {
        const shaderd_binding& binding = *module.bindings[index];
        Descriptor descriptor = resolve(binding);
        auto write = vulkan<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
        write.dstSet = sets.sets[binding.set];
        write.dstBinding = binding.binding;
        write.descriptorCount = 1;
        write.descriptorType = VkDescriptorType(binding.descriptor_type);
        write.pBufferInfo = &descriptor.buffer;
        write.pImageInfo = &descriptor.image;
        write.pTexelBufferView = &descriptor.texels;
        vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    }
}

void Renderer::dispatch(const shaderd_module& module, const Resolve& resolve, uint32_t x,
                        uint32_t y) {
    if (module.private_word_count > 0) fail("this renderer sets no push constants");
    Sets sets = make_sets(module);
    write_sets(module, sets, resolve);

    auto layout = vulkan<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
    layout.setLayoutCount = set_count;
    layout.pSetLayouts = sets.layouts;
    auto code = vulkan<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    code.codeSize = module.spirv_size;
    code.pCode = module.spirv;
    auto info = vulkan<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
    info.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
    info.stage.module = create(vkCreateShaderModule, vkDestroyShaderModule, code);
    info.stage.pName = "main";
    info.layout = create(vkCreatePipelineLayout, vkDestroyPipelineLayout, layout);
    VkPipeline pipeline;
    check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    cleanups.push_back([this, pipeline] { vkDestroyPipeline(device, pipeline, nullptr); });

    const auto compute = VK_PIPELINE_BIND_POINT_COMPUTE;
    vkCmdBindPipeline(commands, compute, pipeline);
    vkCmdBindDescriptorSets(commands, compute, info.layout, 0, set_count, sets.sets, 0, nullptr);
    vkCmdDispatch(commands, x, y, 1);
    auto barrier = vulkan<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
    barrier.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT;
    barrier.dstAccessMask = VK_ACCESS_HOST_READ_BIT;
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                         0, 1, &barrier, 0, nullptr, 0, nullptr);
    check(vkEndCommandBuffer(commands));

    auto submit = vulkan<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
    submit.commandBufferCount = 1;
    submit.pCommandBuffers = &commands;
    check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue));
}
