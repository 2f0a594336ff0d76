// One dispatch of a PlayStation 5 shader that reads a buffer and writes an image. A user register
// points to a table with the descriptors of both.
//
//   rdna2 SHADER INPUT OUTPUT

#include <algorithm>

#include "renderer.hpp"

struct Gpu {
    GuestMemory memory;
    // The texture cache, by guest address.
    std::map<uint64_t, Image> images;
    shaderd_rdna2_registers registers;
    std::vector<uint32_t> user_data;
    uint64_t code_address;
};

shaderd_guest_state guest_state(Gpu& gpu) {
    auto state = sized<shaderd_guest_state>();
    state.user = &gpu.memory;
    state.load = [](void* memory, uint64_t address) {
        return static_cast<const GuestMemory*>(memory)->word(address & 0xffff'ffff'ffff);
    };
    state.user_registers = gpu.user_data.data();
    state.user_register_count = gpu.user_data.size();
    state.code_address = gpu.code_address;
    return state;
}

void answer(void* user, const shaderd_question*, shaderd_answer* answer) {
    Gpu& gpu = *static_cast<Gpu*>(user);
    shaderd_guest_state state = guest_state(gpu);
    shaderd_answer_rdna2(answer, &gpu.registers, &state);
}

Descriptor resolve(Gpu& gpu, Renderer& renderer, const shaderd_binding& binding) {
    const shaderd_source* source = binding.source;
    if (source->kind == SHADERD_SOURCE_SLOT) fail("this emulator has no global data share");
    shaderd_guest_state state = guest_state(gpu);
    std::vector<uint32_t> words(source->word_count);
    check(shaderd_evaluate(source, &state, words.data(), words.size()));

    if (source->kind == SHADERD_SOURCE_WORDS) {
        return renderer.buffer({words.data(), 4 * words.size()}, binding.size).whole();
    }
    if (source->kind == SHADERD_SOURCE_MEMORY) {
        uint64_t address = uint64_t(words[1]) << 32 | words[0];
        return gpu.memory.range(address, words[3], renderer.buffer({}));
    }
    if (binding.descriptor_type == SHADERD_DESCRIPTOR_SAMPLER) fail("this emulator has no samplers");
    auto found = gpu.images.find((uint64_t(words[1] & 0xff) << 32 | words[0]) << 8);
    if (found == gpu.images.end()) fail("the descriptor names no image");
    return found->second.descriptor();
}

int main(int count, char** arguments) {
    if (count != 4) fail("usage: rdna2 SHADER INPUT OUTPUT");
    const std::string code = read_file(arguments[1]);
    Handle<shaderd_client> client;
    check(shaderd_open(nullptr, out(client)));
    Renderer renderer;

    // 4,096 bytes at 0x6'5826'a000, and a 2D image of 32 by 32 words at 0xc'2b2e'5d00.
    const uint32_t buffer_descriptor[4] = {0x5826a000, 0x00000006, 0x00001000, 0x31016fac};
    const uint32_t image_descriptor[8] = {0x0c2b2e5d, 0xc1400000, 0x8007c007, 0x90000204, 0, 0x400000};
    Buffer table = renderer.buffer({}, 160);
    std::copy_n(buffer_descriptor, 4, table.words + 4);
    std::copy_n(image_descriptor, 8, table.words + 32);
    Image output = renderer.image(32);

    Gpu gpu{{}, {{0xc'2b2e'5d00, output}}, sized<shaderd_rdna2_registers>(), {0, 0, 0xc5293a00},
            0x8'2675'6300};
    gpu.memory.buffers = {{0x6'5826'a000, renderer.buffer(bytes(read_file(arguments[2])))},
                          {0x8000'c529'3a00, table},
                          {gpu.code_address, renderer.buffer(bytes(code))}};
    gpu.registers.wave_size = 32;
    gpu.registers.pgm_rsrc1 = 0x602c0001;
    gpu.registers.pgm_rsrc2 = 0x00000986;
    const uint32_t threads[] = {8, 8, 1};
    std::copy_n(threads, 3, gpu.registers.workgroup_size);

    shaderd_shader shader{SHADERD_GUEST_RDNA2, SHADERD_STAGE_COMPUTE, bytes(code)};
    auto program = renderer.program(client.get(), shader);
    Handle<const shaderd_translation> translation;
    check(shaderd_lookup(program.get(), answer, &gpu, SHADERD_WAIT, out(translation)));
    auto from_guest = [&](const shaderd_binding& it) { return resolve(gpu, renderer, it); };
    renderer.dispatch(*translation->modules[0], from_guest, 4, 4);
    output.save(arguments[3]);
}
