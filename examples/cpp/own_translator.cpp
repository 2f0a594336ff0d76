// Uses shaderd only as the cache of a translator of its own.
//
//   own-translator VERSION [CODE[:STATE]...]
//
// Each argument is a draw. The "guest code" is a word, and its "translation" names the version and
// the state. Run it again with another VERSION, and it translates what it has seen before any draw.

#include <array>
#include <iostream>

#include "handles.hpp"

struct Draw {
    std::string code;
    // What the translation depends on, such as the types of the bound textures.
    std::string state;

    static Draw parse(const std::string& source) {
        size_t colon = source.find(':');
        return {source.substr(0, colon), colon == source.npos ? "" : source.substr(colon + 1)};
    }

    std::array<uint8_t, 32> digest() const {
        std::array<uint8_t, 32> digest;
        check(shaderd_digest(code.data(), code.size(), digest.data()));
        return digest;
    }
};

struct Cache {
    shaderd_client* client;
    shaderd_translator translator;

    // Any status but SHADERD_OK is a miss, so the emulator also runs with no daemon.
    bool find(const Draw& draw, std::string& output) const {
        auto digest = draw.digest();
        Handle<const shaderd_record> record;
        shaderd_get(client, &translator, digest.data(), digest.size(), out(record));
        for (size_t index = 0; record && index < record->variant_count; index++) {
            const shaderd_variant* variant = record->variants[index];
            if (text(variant->dependencies) == draw.state) {
                output = text(variant->blobs[0]);
                return true;
            }
        }
        return false;
    }

    // The put returns at once, so this suits a render thread.
    std::string translate(const Draw& draw, const char* collection) const {
        std::string output = draw.code + " for " + draw.state + " by " + translator.version;
        std::string source = draw.code + ":" + draw.state;
        auto digest = draw.digest();

        shaderd_bytes blob = bytes(output);
        shaderd_variant variant{bytes(draw.state), &blob, 1};
        auto put = sized<shaderd_put_info>();
        put.translator = &translator;
        put.program = {digest.data(), digest.size()};
        put.variant = &variant;
        put.source = bytes(source);
        put.collection = collection;
        check(shaderd_put(client, &put));
        return output;
    }

    // After an update of the emulator: translates again all that earlier versions have met.
    void catch_up() const {
        auto info = sized<shaderd_records_info>();
        info.flags = SHADERD_LACKING_OUTPUT;
        info.translator = &translator;
        Handle<shaderd_stream> stream;
        if (shaderd_open_records(client, &info, out(stream)) != SHADERD_OK) return;
        for (;;) {
            Handle<const shaderd_record> record;
            if (shaderd_next_record(stream.get(), SHADERD_WAIT, out(record)) != SHADERD_OK) return;
            Draw draw = Draw::parse(text(record->source));
            std::cout << "before play: " << translate(draw, record->collection) << '\n';
        }
    }
};

int main(int count, char** arguments) {
    if (count < 2) fail("usage: own-translator VERSION [CODE[:STATE]...]");
    Handle<shaderd_client> client;
    check(shaderd_open(nullptr, out(client)));

    const std::string host = "a digest of the device and its driver";
    Cache cache{client.get(), {"example-translator", arguments[1], bytes(host)}};
    cache.catch_up();
    for (int index = 2; index < count; index++) {
        Draw draw = Draw::parse(arguments[index]);
        if (std::string output; cache.find(draw, output)) {
            std::cout << "hit: " << output << '\n';
        } else {
            std::cout << "miss: " << cache.translate(draw, "example") << '\n';
        }
    }
    if (shaderd_flush(client.get()) != SHADERD_OK) {
        std::cout << "not saved: " << shaderd_last_error()->message << '\n';
    }
}
