#include <elf.h>

#include <random>

#include "harness/harness.hpp"

using namespace std::string_literals;

namespace {

constexpr const char* binary_files[] = {"basic.cubin",      "caller.cubin",      "basic.fatbin",
                                        "basic_lz4.fatbin", "basic_zstd.fatbin", "basic_lto.fatbin",
                                        "basic.o",          "basic.a",           "basic.so"};

void read_everything(std::string_view bytes) {
    for (const Image& image : Image::all_from_bytes(std::as_bytes(std::span{bytes}), "test", {.entry_bytes = 1 << 22}))
        image.symbols();
}

}  // namespace

TEST_CASE("every truncation of a binary image is refused as damage") {
    for (const char* const file : binary_files) {
        const std::string whole = contents(built(file));
        read_everything(whole);
        for (std::size_t size = 1; size < whole.size(); ++size) {
            const std::optional<Error> error =
                thrown_by([&] { read_everything(std::string_view{whole}.substr(0, size)); });
            // An archive's signature alone is an archive, with nothing in it.
            const bool refused = error && (error->cause() == Cause::damaged || whole.substr(0, size) == "!<arch>\n");
            const bool repaired = std::string_view{file}.ends_with(".cubin") && size + 1 == whole.size();
            if (!refused && !repaired)
                FAIL(std::string{file}, " cut to ", size, ": ", error ? error->message() : "accepted");
        }
    }
}

TEST_CASE("random damage gives an image or an Error, and nothing else") {
    std::mt19937 random{20240229};  // NOLINT(cert-msc51-cpp): the same damage on every run
    std::vector<std::string> files{std::begin(binary_files), std::end(binary_files)};
    files.insert(files.end(), {"sharing.ptx", "variables.ptx", "basic_debug.ptx", "variables.cubin"});
    int refused = 0;
    for (const std::string& file : files) {
        const std::string whole = contents(built(file));
        for (int round = 0; round < 400; ++round) {
            std::string bytes = whole;
            for (auto edits = 1 + random() % 6; edits > 0; --edits) {
                const std::size_t at = random() % (round % 2 == 0 ? bytes.size() : 256);
                if (round % 7 == 0) {
                    bytes.erase(at, random() % 9);
                } else {
                    bytes[at] = static_cast<char>(round % 3 == 0 ? 0xff : random());
                }
            }
            refused += thrown_by([&] { read_everything(bytes); }) ? 1 : 0;
        }
    }
    CHECK(refused > 1000);
    CHECK(refused < 400 * std::ssize(files));
}

TEST_CASE("binary files written in text mode, or joined, are damaged") {
    for (const char* const file : {"names.cubin", "variables.fatbin", "basic.o", "basic.a", "basic.so"}) {
        CAPTURE(std::string{file});
        CHECK_REFUSED(image_of(replaced(contents(built(file)), "\n", "\r\n")), damaged, "text mode");
    }
    const std::string cubin = contents(built("basic.cubin"));
    const std::string fatbin = contents(built("basic.fatbin"));
    CHECK_REFUSED(image_of(utf16(cubin)), damaged, "text mode");
    CHECK_REFUSED(image_of(cubin + cubin), damaged, "joined");
    CHECK_REFUSED(image_of(fatbin + cubin), damaged, "joined");
    CHECK(text_of(image_of(cubin + "\0\0\0"s)) == cubin);
    CHECK(text_of(image_of(fatbin + "\0\0\0"s)) == fatbin);
}

TEST_CASE("a file that is something else is called what it is") {
    const std::pair<std::string, std::string_view> impostors[] = {
        {"", "empty"},
        {std::string(100, '\0'), "zeros"},
        {contents(built("basic.cu")), "source code"},
        {utf16(contents(built("basic.cu"))), "source code"},
        {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4392\n", "git-lfs"},
        {"BC\xc0\xde\x35\x14", "LLVM bitcode"},
        {"; ModuleID = 'k.cu'\ntarget triple = \"nvptx64-nvidia-cuda\"\n", "LLVM IR"},
        {"\x1f\x8b\x08\x08name", "gzip"},
        {"build/kernel.cubin", "the path 'build/kernel.cubin'"},
        {"unsigned char image[] = {\n0x7f,0x45,0x4c,0x46};\n", "generated C"},
        {"const char* ptx = R\"(\n" + ptx_module("") + ")\";", "PTX quoted inside"},
        {"\xb1\x43\x62\x46\1\0\0\0"s + std::string(16, '\1'), "wrapper struct"},
        {"<!DOCTYPE html><html>", "web page"},
        {replaced(
             replaced(replaced(contents(built("basic.o")), ".nv_fatbin", ".elsewhere"), "\x50\xed\x55\xba", "none"),
             contents(built("basic.cubin")).substr(EI_CLASS, 4), "none"),
         "no CUDA device code"},
        {"\x01\x02 what", "starts with '\\x01\\x02 what'"},
    };
    for (const auto& impostor : impostors) CHECK_REFUSED(image_of(impostor.first), not_an_image, impostor.second);
}
