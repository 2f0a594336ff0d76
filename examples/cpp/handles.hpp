// What the examples share: owning handles for libshaderd's objects, and a few conveniences.
#pragma once

#include <shaderd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <string>

struct Release {
    void operator()(shaderd_client* it) const { shaderd_close(it); }
    void operator()(shaderd_program* it) const { shaderd_program_free(it); }
    void operator()(shaderd_stream* it) const { shaderd_stream_close(it); }
    void operator()(const shaderd_translation* it) const { shaderd_translation_release(it); }
    void operator()(const shaderd_record* it) const { shaderd_record_release(it); }
    void operator()(const shaderd_collection_program* it) const {
        shaderd_collection_program_release(it);
    }
};

template <class T>
using Handle = std::unique_ptr<T, Release>;

// Fills a handle through an `out` parameter, as C++23's std::out_ptr does.
template <class T>
class out {
public:
    explicit out(Handle<T>& handle) : handle(handle) {}
    ~out() { handle.reset(pointer); }
    operator T**() { return &pointer; }

private:
    Handle<T>& handle;
    T* pointer = nullptr;
};

// A struct that may grow, with every field at its default.
template <class T>
T sized() {
    T value{};
    value.struct_size = sizeof value;
    return value;
}

[[noreturn]] inline void fail(const std::string& message) {
    std::fprintf(stderr, "%s\n", message.c_str());
    std::exit(1);
}

// An emulator would carry on with its own translator instead.
inline void check(shaderd_status status) {
    if (status != SHADERD_OK) fail(shaderd_last_error()->message);
}

inline std::string read_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string contents;
    for (char chunk[4096]; file.read(chunk, sizeof chunk) || file.gcount() > 0;) {
        contents.append(chunk, file.gcount());
    }
    if (!file.eof()) fail("cannot read " + path);
    return contents;
}

inline shaderd_bytes bytes(const std::string& text) { return {text.data(), text.size()}; }

inline std::string text(shaderd_bytes bytes) {
    const char* first = static_cast<const char*>(bytes.data);
    return {first, first + bytes.size};
}
