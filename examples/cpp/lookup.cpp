// Looks up Direct3D shaders as an emulator would, and says where each result came from.
//
//   lookup STAGE [FILE...]
//
// STAGE is vertex, pixel or compute. With no file it reads paths from standard input, so that you
// can kill the daemon between two.

#include <chrono>
#include <iostream>
#include <map>

#include "handles.hpp"

const char* const title = "example";

// Before play: everything that the title has used, so that its pipelines can be built now.
void load_collection(shaderd_client* client) {
    auto info = sized<shaderd_collection_info>();
    info.name = title;
    Handle<shaderd_stream> stream;
    shaderd_status status = shaderd_open_collection(client, &info, out(stream));

    size_t pipelines = 0;
    while (status == SHADERD_OK) {
        Handle<const shaderd_collection_program> program;
        status = shaderd_next_program(stream.get(), SHADERD_WAIT, out(program));
        // Build a pipeline for each attachment here, and keep it under the translation's digest.
        if (program && program->translation) pipelines += program->attachment_count;
    }
    if (status != SHADERD_END) {
        std::cout << "collection: " << shaderd_last_error()->message << std::endl;
        return;
    }
    uint64_t programs = 0;
    shaderd_stream_progress(stream.get(), &programs, nullptr);
    std::cout << "collection: programs " << programs << ", pipelines " << pipelines << std::endl;
}

// When the guest makes a shader. Nothing is sent yet.
Handle<shaderd_program> make_program(shaderd_client* client, shaderd_stage stage,
                                     const std::string& code) {
    shaderd_shader shader{SHADERD_GUEST_D3D, stage, {code.data(), code.size()}};
    auto info = sized<shaderd_program_info>();
    info.shaders = &shader;
    info.shader_count = 1;
    info.collection = title;
    Handle<shaderd_program> program;
    check(shaderd_program_new(client, &info, out(program)));
    return program;
}

// At each draw. If the translation takes more than 2 ms, the draw is skipped and the next tries again.
Handle<const shaderd_translation> translation_for_draw(shaderd_program* program) {
    Handle<const shaderd_translation> translation;
    shaderd_status status;
    do {
        status = shaderd_lookup(program, nullptr, nullptr, 2000, out(translation));
    } while (status == SHADERD_PENDING);
    if (status != SHADERD_OK) {
        std::cout << "  use your own translator: " << shaderd_last_error()->message << std::endl;
    }
    return translation;
}

bool play(shaderd_client* client, shaderd_stage stage, const std::string& path) {
    std::cout << path << std::endl;
    auto program = make_program(client, stage, read_file(path));
    Handle<const shaderd_translation> last;
    for (int draw = 1; draw <= 2; draw++) {
        auto start = std::chrono::steady_clock::now();
        auto translation = translation_for_draw(program.get());
        std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
        if (!translation) return false;

        const char* origin = translation == last            ? "hit in the client's table"
                             : translation->stages[0]->hit ? "hit in the daemon's cache"
                                                           : "miss, translated";
        const shaderd_module* module = translation->modules[0];
        std::printf("  draw %d: %s; %zu bytes of SPIR-V, bindings %zu, %.1f us\n", draw, origin,
                    module->spirv_size, module->binding_count, time.count());
        if (translation != last) {
            const std::string blend_and_depth_state = "opaque";
            shaderd_attachment attachment{"example-pipeline-1", bytes(blend_and_depth_state)};
            check(shaderd_attach(client, translation.get(), &attachment));
        }
        last = std::move(translation);
    }
    return std::fflush(stdout) == 0;
}

int main(int count, char** arguments) {
    const std::map<std::string, shaderd_stage> stages{{"vertex", SHADERD_STAGE_VERTEX},
                                                      {"pixel", SHADERD_STAGE_FRAGMENT},
                                                      {"compute", SHADERD_STAGE_COMPUTE}};
    auto stage = stages.find(count > 1 ? arguments[1] : "");
    if (stage == stages.end()) fail("usage: lookup vertex|pixel|compute [FILE...]");

    Handle<shaderd_client> client;
    check(shaderd_open(nullptr, out(client)));
    load_collection(client.get());

    bool all_played = true;
    for (int index = 2; index < count; index++) {
        all_played &= play(client.get(), stage->second, arguments[index]);
    }
    for (std::string path; count == 2 && std::getline(std::cin, path);) {
        all_played &= play(client.get(), stage->second, path);
    }
    return all_played ? 0 : 1;
}
