// One dispatch of a Direct3D 11 shader that reads a raw buffer at t15 and writes an image at u2.
//
//   direct3d SHADER INPUT OUTPUT

#include "renderer.hpp"

struct View {
    Descriptor descriptor;
    shaderd_texel_format format;
};

// What the game has bound, by the kind of register and its number.
using Registers = std::map<std::pair<shaderd_slot_class, uint32_t>, View>;

const View* bound(const Registers& registers, const shaderd_source& source) {
    auto found = registers.find({source.slot_class, source.index});
    return found == registers.end() ? nullptr : &found->second;
}

void answer(void* user, const shaderd_question* question, shaderd_answer* answer) {
    const auto& registers = *static_cast<const Registers*>(user);
    if (question->kind == SHADERD_QUESTION_FORMAT) {
        if (const View* view = bound(registers, *question->source)) {
            shaderd_answer_word(answer, view->format);
        }
    }
}

int main(int count, char** arguments) {
    if (count != 4) fail("usage: direct3d SHADER INPUT OUTPUT");
    const std::string code = read_file(arguments[1]);
    Handle<shaderd_client> client;
    check(shaderd_open(nullptr, out(client)));
    Renderer renderer;

    Buffer input = renderer.buffer(bytes(read_file(arguments[2])));
    Image output = renderer.image(32);
    Registers registers{
        {{SHADERD_SLOT_CLASS_READ_ONLY, 15}, {input.whole(), SHADERD_TEXEL_FORMAT_UNSPECIFIED}},
        {{SHADERD_SLOT_CLASS_READ_WRITE, 2}, {output.descriptor(), SHADERD_TEXEL_FORMAT_R32UI}},
    };

    shaderd_shader shader{SHADERD_GUEST_D3D, SHADERD_STAGE_COMPUTE, bytes(code)};
    auto program = renderer.program(client.get(), shader);
    Handle<const shaderd_translation> translation;
    check(shaderd_lookup(program.get(), answer, &registers, SHADERD_WAIT, out(translation)));
    auto resolve = [&](const shaderd_binding& binding) {
        const View* view = bound(registers, *binding.source);
        if (!view) fail("the shader uses a register with nothing bound");
        return view->descriptor;
    };
    renderer.dispatch(*translation->modules[0], resolve, 4, 4);
    output.save(arguments[3]);
}
