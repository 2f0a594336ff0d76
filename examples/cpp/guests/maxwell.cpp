// One dispatch of a Switch shader that reads a buffer through a pointer, and writes an image
// through a handle. Its driver has put both in constant buffer 0.
//
//   maxwell SHADER INPUT OUTPUT

#include "renderer.hpp"

struct Gpu {
    // Guest memory from the shader's address on. Nothing says where the shader ends.
    std::string code;
    GuestMemory memory;
    std::map<uint32_t, Buffer> constant_buffers;
    std::map<uint32_t, Image> image_pool;
    uint32_t workgroup_size[3];
    uint32_t texture_buffer_slot;
};

uint32_t constant_word(void* user, uint32_t slot, uint64_t offset) {
    const auto& buffers = static_cast<const Gpu*>(user)->constant_buffers;
    auto found = buffers.find(slot);
    bool is_there = found != buffers.end() && offset < found->second.size;
    return is_there ? found->second.words[offset / 4] : 0;
}

// A handle is one word, and a pointer two.
uint64_t evaluate(Gpu& gpu, const shaderd_source* source) {
    auto state = sized<shaderd_guest_state>();
    state.user = &gpu;
    state.constant_word = constant_word;
    uint32_t words[2] = {};
    check(shaderd_evaluate(source, &state, words, 2));
    return uint64_t(words[1]) << 32 | words[0];
}

const Image* image(Gpu& gpu, const shaderd_source* source) {
    auto found = gpu.image_pool.find(evaluate(gpu, source) & 0xfffff);
    return found == gpu.image_pool.end() ? nullptr : &found->second;
}

void answer_setting(const Gpu& gpu, shaderd_setting setting, shaderd_answer* answer) {
    switch (setting) {
    case SHADERD_SETTING_WORKGROUP_SIZE:
        return shaderd_answer_words(answer, gpu.workgroup_size, 3);
    case SHADERD_SETTING_TEXTURE_BUFFER_SLOT:
        return shaderd_answer_word(answer, gpu.texture_buffer_slot);
    case SHADERD_SETTING_SHARED_MEMORY_SIZE:
    case SHADERD_SETTING_LOCAL_MEMORY_SIZE:
        return shaderd_answer_word(answer, 0);
    default:
        return;
    }
}

void answer(void* user, const shaderd_question* question, shaderd_answer* answer) {
    Gpu& gpu = *static_cast<Gpu*>(user);
    switch (question->kind) {
    case SHADERD_QUESTION_CODE: {
        size_t window = std::min<size_t>(4 * question->count, gpu.code.size());
        return shaderd_answer_code(answer, gpu.code.data(), window);
    }
    case SHADERD_QUESTION_CONSTANT_WORDS: {
        std::vector<uint32_t> words;
        for (uint32_t index = 0; index < question->count; index++) {
            words.push_back(constant_word(user, question->index, question->offset + 4 * index));
        }
        return shaderd_answer_words(answer, words.data(), words.size());
    }
    case SHADERD_QUESTION_SETTING:
        return answer_setting(gpu, question->setting, answer);
    // An emulator reads these two from the pool's entry. Here all images are alike.
    case SHADERD_QUESTION_IMAGE:
        if (!image(gpu, question->source)) return;
        return shaderd_answer_image(answer, SHADERD_DIMENSION_D2, false, false, SHADERD_SCALAR_UINT);
    case SHADERD_QUESTION_FORMAT:
        if (!image(gpu, question->source)) return;
        return shaderd_answer_word(answer, SHADERD_TEXEL_FORMAT_R32UI);
    default:
        return;
    }
}

Descriptor resolve(Gpu& gpu, const shaderd_binding& binding, const Buffer& zeros) {
    const shaderd_source* source = binding.source;
    if (binding.descriptor_type == SHADERD_DESCRIPTOR_UNIFORM_BUFFER) {
        auto found = gpu.constant_buffers.find(source->index);
        return (found == gpu.constant_buffers.end() ? zeros : found->second).whole();
    }
    if (source->kind == SHADERD_SOURCE_SLOT) fail("this emulator has no arena");
    if (binding.descriptor_type == SHADERD_DESCRIPTOR_STORAGE_BUFFER) {
        return gpu.memory.range(evaluate(gpu, source) / 256 * 256, UINT32_MAX, zeros);
    }
    if (binding.descriptor_type == SHADERD_DESCRIPTOR_SAMPLER) fail("this emulator has no samplers");
    const Image* found = image(gpu, source);
    if (!found) fail("the handle names no image");
    return found->descriptor();
}

int main(int count, char** arguments) {
    if (count != 4) fail("usage: maxwell SHADER INPUT OUTPUT");
    Handle<shaderd_client> client;
    check(shaderd_open(nullptr, out(client)));
    Renderer renderer;

    const uint64_t input_address = 0x500123400;
    Buffer input = renderer.buffer(bytes(read_file(arguments[2])));
    Image output = renderer.image(32);
    Buffer driver = renderer.buffer({}, 65536), zeros = renderer.buffer({}, 65536);
    driver.words[0x12c / 4] = 9;
    driver.words[0x150 / 4] = uint32_t(input_address);
    driver.words[0x154 / 4] = input_address >> 32;
    driver.words[0x158 / 4] = input.size;
    Gpu gpu{read_file(arguments[1]), {{{input_address, input}}}, {{0, driver}}, {{9, output}},
            {8, 8, 1}, 0};

    // Far too short a window, to show the question for more. Some 4 KiB suits most shaders.
    shaderd_bytes window{gpu.code.data(), std::min<size_t>(gpu.code.size(), 64)};
    auto program = renderer.program(client.get(), {SHADERD_GUEST_MAXWELL, SHADERD_STAGE_COMPUTE, window});
    Handle<const shaderd_translation> translation;
    check(shaderd_lookup(program.get(), answer, &gpu, SHADERD_WAIT, out(translation)));
    auto from_guest = [&](const shaderd_binding& binding) { return resolve(gpu, binding, zeros); };
    renderer.dispatch(*translation->modules[0], from_guest, 4, 4);
    output.save(arguments[3]);
}
