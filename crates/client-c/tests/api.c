// The header's promises, as a C program meets them. tests/daemon/library.rs builds and runs it,
// with sanitizers, in a directory of its own. Its argument is the corpus's guests.

#include <pthread.h>
#include <shaderd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == SHADERD_OK)
#define SAYS(call, status, text) \
    EXPECT((call) == (status) && strstr(shaderd_last_error()->message, text))
#define INVALID(call, text) SAYS(call, SHADERD_INVALID_ARGUMENT, text)

static const char *guests;
static shaderd_client *client;

static void expect(bool holds, const char *condition, int line) {
    if (holds) return;
    printf("line %d: %s\nlast error: %s\n", line, condition, shaderd_last_error()->message);
    exit(1);
}

// Valid until the call after next.
static shaderd_shader load(shaderd_guest guest, shaderd_stage stage, const char *name) {
    static char buffers[2][1 << 16];
    static int turn;
    char path[4096], *code = buffers[turn ^= 1];
    snprintf(path, sizeof path, "%s/%s.bin", guests, name);
    FILE *file = fopen(path, "rb");
    EXPECT(file);
    shaderd_shader shader = {guest, stage, {code, fread(code, 1, sizeof buffers[0], file)}};
    fclose(file);
    return shader;
}

static shaderd_program_info about(const shaderd_shader *shaders, size_t count) {
    shaderd_program_info info = {.struct_size = sizeof info, .shaders = shaders, .shader_count = count};
    return info;
}

static shaderd_program *make(shaderd_program_info info) {
    shaderd_program *program;
    OK(shaderd_program_new(client, &info, &program));
    return program;
}

static void null_is_refused_or_ignored(void) {
    const shaderd_translation *translation = (const void *)"not null";
    const shaderd_record *record;
    shaderd_program *program;
    shaderd_stream *stream;
    INVALID(shaderd_open(NULL, NULL), "out is NULL");
    INVALID(shaderd_lookup(NULL, NULL, NULL, 0, &translation), "program is NULL");
    EXPECT(!translation);
    INVALID(shaderd_program_new(client, NULL, &program), "info is NULL");
    INVALID(shaderd_flush(NULL), "client is NULL");
    INVALID(shaderd_put(client, NULL), "info is NULL");
    INVALID(shaderd_get(client, NULL, "p", 1, &record), "translator is NULL");
    INVALID(shaderd_open_collection(client, NULL, &stream), "info is NULL");
    INVALID(shaderd_next_record(NULL, 0, &record), "stream is NULL");
    INVALID(shaderd_evaluate(NULL, NULL, NULL, 0), "source is NULL");
    INVALID(shaderd_digest("", 0, NULL), "out is NULL");
    shaderd_answer_word(NULL, 0);
    shaderd_close(NULL);
    shaderd_program_free(NULL);
    shaderd_translation_release(NULL);
    shaderd_stream_close(NULL);
    shaderd_record_release(NULL);
}

static void structs_may_be_older_or_newer_and_nonsense_is_named(void) {
    shaderd_shader shaders[2] = {{SHADERD_GUEST_D3D, SHADERD_STAGE_VERTEX, {"code", 4}}};
    struct {
        shaderd_program_info known;
        size_t later;
    } info = {about(shaders, 1), 0};
    shaderd_program *program;
#define REFUSED(change, text)                                          \
    info.known = about(shaders, 1);                                    \
    change;                                                            \
    INVALID(shaderd_program_new(client, &info.known, &program), text); \
    EXPECT(!program)

    info.known.struct_size = sizeof info;
    OK(shaderd_program_new(client, &info.known, &program));
    shaderd_program_free(program);
    info.known.struct_size = offsetof(shaderd_program_info, host);
    info.known.collection = "\xff is past the end";
    shaderd_program_free(make(info.known));

    shaderd_host host = {.struct_size = sizeof host};
    info.later = 1;
    REFUSED(info.known.struct_size = sizeof info, "newer libshaderd");
    REFUSED(info.known.struct_size = 0, "struct_size of 0");
    REFUSED(info.known.flags = SHADERD_NO_START, "unknown bits 0x1");
    REFUSED(info.known.collection = "\xff", "not UTF-8");
    REFUSED(info.known.shader_count = 0, "no stage");
    REFUSED(info.known.shader_count = 2, "0 is not a shaderd_guest");
    REFUSED(info.known.host = &host, "subgroup sizes");
    REFUSED(shaders[0].code.size = SIZE_MAX, "code has more than");
}

static void a_failure_says_where(void) {
    // Bits that are no instruction follow the scheduling word.
    const uint64_t code[64] = {0x001f8000fc0007e0, UINT64_MAX};
    shaderd_shader shader = {SHADERD_GUEST_MAXWELL, SHADERD_STAGE_COMPUTE, {code, sizeof code}};
    shaderd_program *program = make(about(&shader, 1));
    const shaderd_translation *translation;
    SAYS(shaderd_lookup(program, NULL, NULL, SHADERD_WAIT, &translation), SHADERD_FAILED, "0x8");
    const shaderd_error *error = shaderd_last_error();
    EXPECT(error->stage == SHADERD_STAGE_COMPUTE && error->has_offset && error->offset == 8);
    EXPECT(error->failure_kind == SHADERD_FAILURE_KIND_MALFORMED);
    EXPECT(shaderd_lookup(program, NULL, NULL, 0, &translation) == SHADERD_FAILED);
    shaderd_program_free(program);
}

static void answer_format(void *format, const shaderd_question *question, shaderd_answer *answer) {
    EXPECT(question->kind == SHADERD_QUESTION_FORMAT && question->stage == SHADERD_STAGE_COMPUTE);
    EXPECT(question->source->slot_class == SHADERD_SLOT_CLASS_READ_WRITE);
    shaderd_answer_word(answer, *(const uint32_t *)format);
    shaderd_answer_mark_guessed(answer);
}

static shaderd_program *typed_program;

static void *draw_often(void *format) {
    const shaderd_translation *first = NULL, *translation;
    for (int draws = 0; draws < 1000;) {
        shaderd_status status = shaderd_lookup(typed_program, answer_format, format, 50, &translation);
        if (status == SHADERD_PENDING) continue;
        OK(status);
        if (draws++ == 0) shaderd_translation_retain(first = translation);
        EXPECT(translation == first);
        shaderd_translation_release(translation);
    }
    return (void *)first;
}

static void answers_choose_the_variant_on_any_thread(void) {
    shaderd_shader shader = load(SHADERD_GUEST_D3D, SHADERD_STAGE_COMPUTE, "fxc5/image_store/compute");
    const shaderd_feature of_a_later_release = 9999;
    shaderd_host host = {sizeof host, &of_a_later_release, 1, 0x10500, 32, 64, 0};
    shaderd_program_info info = about(&shader, 1);
    info.host = &host;
    typed_program = make(info);

    const shaderd_translation *translation;
    uint32_t formats[] = {SHADERD_TEXEL_FORMAT_R32UI, SHADERD_TEXEL_FORMAT_RGBA8UI, 9999};
    SAYS(shaderd_lookup(typed_program, NULL, NULL, SHADERD_WAIT, &translation), SHADERD_UNANSWERED,
         "the format of u2");
    INVALID(shaderd_lookup(typed_program, answer_format, &formats[2], SHADERD_WAIT, &translation),
            "[9999] does not fit");

    pthread_t threads[4];
    void *results[4];
    for (int n = 0; n < 4; n++) EXPECT(!pthread_create(&threads[n], NULL, draw_often, &formats[n % 2]));
    for (int n = 0; n < 4; n++) pthread_join(threads[n], &results[n]);
    shaderd_program_free(typed_program);
    EXPECT(results[0] == results[2] && results[1] == results[3]);
    for (int n = 0; n < 4; n++) {
        translation = results[n];
        const shaderd_module *module = translation->modules[0];
        const shaderd_fact *fact = translation->stages[0]->facts[0];
        EXPECT(fact->guessed && fact->question->source->index == 2 && fact->words[0] == formats[n % 2]);
        for (size_t index = 0; index < module->binding_count; index++) {
            const shaderd_binding *it = module->bindings[index];
            bool is_image = it->descriptor_type == SHADERD_DESCRIPTOR_STORAGE_IMAGE;
            EXPECT(it->format == (is_image ? formats[n % 2] : 0) && it->written == is_image);
        }
        EXPECT(module->binding_count == 2 && module->workgroup_size[1] == 8);
        shaderd_translation_release(translation);
    }
}

static void a_collection_gives_back_a_linked_program_and_its_attachment(void) {
    shaderd_shader shaders[] = {
        load(SHADERD_GUEST_D3D, SHADERD_STAGE_FRAGMENT, "fxc5/basic_triangles/fragment"),
        load(SHADERD_GUEST_D3D, SHADERD_STAGE_VERTEX, "fxc5/basic_triangles/vertex"),
    };
    shaderd_program_info info = about(shaders, 2);
    info.collection = "a title";
    shaderd_program *program = make(info);
    info.flags = SHADERD_CACHE_ONLY;
    shaderd_program *cached = make(info);
    const shaderd_translation *live, *again;
    EXPECT(shaderd_lookup(cached, NULL, NULL, SHADERD_WAIT, &again) == SHADERD_MISS);
    OK(shaderd_lookup(program, NULL, NULL, SHADERD_WAIT, &live));
    OK(shaderd_lookup(cached, NULL, NULL, SHADERD_WAIT, &again));
    EXPECT(!live->stages[0]->hit && again->stages[0]->hit && !memcmp(live->digest, again->digest, 32));
    EXPECT(live->stages[0]->code_size == shaders[0].code.size);

    const shaderd_module *vertex = live->modules[0], *fragment = live->modules[1];
    EXPECT(vertex->stage == SHADERD_STAGE_VERTEX && vertex->y_up && vertex->spirv[0] == 0x07230203);
    EXPECT(vertex->vertex_input_count > 0 && strlen(vertex->vertex_inputs[0]->semantic_name) > 0);
    EXPECT(fragment->color_outputs[0]->scalar == SHADERD_SCALAR_FLOAT);
    uint8_t digest[32];
    OK(shaderd_digest(fragment->spirv, fragment->spirv_size, digest));
    EXPECT(!memcmp(digest, fragment->digest, 32));

    shaderd_attachment attachment = {"state", {"blend", 5}};
    OK(shaderd_attach(client, live, &attachment));
    shaderd_collection_info collection = {.struct_size = sizeof collection, .name = "a title"};
    shaderd_stream *stream;
    const shaderd_collection_program *first, *none;
    const shaderd_record *record;
    uint64_t done, total;
    OK(shaderd_open_collection(client, &collection, &stream));
    INVALID(shaderd_next_record(stream, 0, &record), "other kind");
    OK(shaderd_next_program(stream, SHADERD_WAIT, &first));
    EXPECT(shaderd_next_program(stream, SHADERD_WAIT, &none) == SHADERD_END && !none);
    shaderd_stream_progress(stream, &done, &total);
    shaderd_stream_close(stream);
    EXPECT(done == 1 && total == 1 && !memcmp(first->translation->digest, live->digest, 32));
    EXPECT(first->attachment_count == 1 && !memcmp(first->attachments[0]->data.data, "blend", 5));
    INVALID(shaderd_attach(client, first->translation, &attachment), "from a collection");

    shaderd_collection_program_release(first);
    shaderd_translation_release(live);
    shaderd_translation_release(again);
    shaderd_program_free(program);
    shaderd_program_free(cached);
}

static void a_private_store_is_apart_and_closing_saves_its_puts(void) {
    shaderd_options options = {.struct_size = sizeof options, .store = "private store"};
    shaderd_translator translator = {"own", "1", {NULL, 0}};
    shaderd_bytes blobs[] = {{"odd", 3}, {NULL, 0}, {"last", 4}};
    shaderd_variant variant = {{"state", 5}, blobs, 3};
    shaderd_put_info put = {sizeof put, &translator, {"p", 1}, &variant, {NULL, 0}, NULL, NULL};
    shaderd_client *own;
    const shaderd_record *record;

    options.flags = SHADERD_NO_START;
    OK(shaderd_open(&options, &own));
    SAYS(shaderd_connect(own), SHADERD_UNAVAILABLE, "/private-");
    shaderd_close(own);
    options.flags = 0;
    OK(shaderd_open(&options, &own));
    OK(shaderd_put(own, &put));
    shaderd_close(own);
    int stopped = system("for socket in run/shaderd/private-????????????????; do "
                         "SHADERD_SOCKET=$socket shaderd stop --json | grep -q true; done");
    EXPECT(stopped == 0);

    EXPECT(shaderd_get(client, &translator, "p", 1, &record) == SHADERD_MISS);
    options.socket = "run/shaderd/named";
    OK(shaderd_open(&options, &own));
    shaderd_status status = shaderd_get(own, &translator, "p", 1, &record);
    shaderd_close(own);
    EXPECT(system("SHADERD_SOCKET=run/shaderd/named shaderd stop >/dev/null") == 0);
    OK(status);
    const shaderd_bytes *got = record->variants[0]->blobs;
    EXPECT(record->variant_count == 1 && record->variants[0]->blob_count == 3 && got[1].size == 0);
    EXPECT(got[2].size == 4 && !memcmp(got[2].data, "last", 4) && (uintptr_t)got[2].data % 8 == 0);
    shaderd_record_release(record);
}

// As the destructor of a C++ global would, after those of the thread's own variables.
static void close_at_exit(void) {
    OK(shaderd_flush(client));
    EXPECT(shaderd_flush(NULL) == SHADERD_INVALID_ARGUMENT && shaderd_last_error()->message);
    shaderd_close(client);
    puts("all passed");
}

int main(int count, char **arguments) {
    EXPECT(count == 2 && strchr(shaderd_version(), '.'));
    guests = arguments[1];
    OK(shaderd_open(NULL, &client));
    OK(shaderd_connect(client));
    null_is_refused_or_ignored();
    structs_may_be_older_or_newer_and_nonsense_is_named();
    a_failure_says_where();
    answers_choose_the_variant_on_any_thread();
    a_collection_gives_back_a_linked_program_and_its_attachment();
    a_private_store_is_apart_and_closing_saves_its_puts();
    return atexit(close_at_exit);
}
