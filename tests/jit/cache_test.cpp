#include "jit/cache.hpp"

#include <algorithm>
#include <filesystem>

#include "harness/harness.hpp"
#include "support/files.hpp"

namespace fs = std::filesystem;

namespace {

struct OwnCache {
    Folder cache;
    Folder sources;
    Setting location{"CULOAD_CACHE_DIR", cache / "made/here"};

    std::vector<fs::path> files() const { return {fs::directory_iterator{cache / "made/here/v1"}, {}}; }

    /// The value of `value`, negated if it came from the cache.
    int value_of(const CompileOptions& options) const {
        const Image image = compile_file(sources / "k.cu", options);
        return std::to_integer<int>(image.variable("value").initial.at(0)) * (image.from_cache() ? -1 : 1);
    }
};

detail::Digest key(int number) { return detail::cache_key("test").add(number).digest(); }

/// Stores an entry of about this size unless it is there. Says whether it was.
bool hit(int number, std::size_t bytes = 1000) {
    return detail::cached(key(number), true,
                          [&] { return detail::Artifact{.code = detail::Blob::copy_of(std::string(bytes, 'x'))}; })
        .record.from_cache;
}

}  // namespace

TEST_CASE_FIXTURE(OwnCache, "a hit gives the same code, log, names, types and headers as a miss") {
    sources.write("h.h", "__device__ float gain;");
    const std::string file = sources.write(
        "k.cu", "#include \"h.h\"\nusing real = int; template <class T> __global__ void k() { int unused; }");
    const CompileOptions options{.arch = "sm_90", .instantiate = {"k<real>"}};
    const Image miss = compile_file(file, options);
    const Image again = compile_file(file, options);
    CHECK((!miss.from_cache() && again.from_cache()));
    CHECK(text_of(again) == text_of(miss));
    CHECK((again.log() == miss.log() && !again.log().empty()));
    CHECK(again.headers() == std::vector{sources / "h.h"});
    CHECK(again.kernel("k<real>").name == "k<int>()");
    CHECK(again.variable("gain").scalar == Scalar::f32);

    const Image ptx = image_of(ptx_module("", "", ".version 99.0\n.target sm_80"));
    const Image first = build(ptx, "sm_90");
    const Image second = build(ptx, "sm_90");
    CHECK((second.from_cache() && second.log() == first.log() && second.warnings() == first.warnings() &&
           second.warnings().size() == 1));
    CHECK(!build(ptx, "sm_80").from_cache());
    CHECK(!build(ptx, "sm_90", {.jit = {.max_registers = 32}}).from_cache());
}

TEST_CASE_FIXTURE(OwnCache, "a file hashes as its bytes do, or a warm load would silently take the slow way") {
    constexpr std::size_t block = detail::hash_block_bytes;
    for (const std::size_t size : {std::size_t{0}, block, block + 1, 50 * block - 1}) {
        std::string bytes(size, '\0');
        for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
        CHECK(detail::hash_file(sources.write("data", bytes), 0, size, 3) == detail::hash(detail::to_bytes(bytes)));
    }
}

TEST_CASE_FIXTURE(OwnCache, "a large PTX file hits by its whole content, and strict still sees its repairs") {
    const std::string padding = "//" + std::string(300'000, '-') + '\n';
    const std::string text = padding + ptx_module(".global .u8 value = 1;");
    const auto value = [&](const std::string& contents, bool strict) {
        const Image image = build({sources.write("large.ptx", contents)}, "sm_90", {.strict = strict});
        return std::to_integer<int>(image.variable("value").initial.at(0)) * (image.from_cache() ? -1 : 1);
    };
    CHECK(value(text, true) == 1);
    CHECK(value(text, true) == -1);
    CHECK(value(replaced(text, "= 1", "= 2"), true) == 2);
    CHECK_REFUSED(value("\xef\xbb\xbf" + text, true), invalid_ptx, "byte order mark");
}

TEST_CASE_FIXTURE(OwnCache, "an edit to a nested header, a shadowing header and each option all miss") {
    sources.write("k.cu", "#include <outer.h>\n__device__ char value = VALUE + EXTRA;");
    sources.write(
        "second/outer.h",
        "#include <inner.h>\n#if __has_include(<optional.h>)\n#define VALUE 9\n#else\n#define VALUE INNER\n#endif");
    const std::string inner = sources.write("second/inner.h", "#define INNER 1");
    CompileOptions options{
        .include_paths = {sources / "first", sources / "second"}, .defines = {"EXTRA=0"}, .arch = "sm_90"};
    CHECK(value_of(options) == 1);
    CHECK(value_of(options) == -1);

    const auto written = fs::last_write_time(inner);
    fs::last_write_time(sources.write("second/inner.h", "#define INNER 2"), written);
    CHECK(value_of(options) == 2);
    sources.write("first/inner.h", "#define INNER 3");
    CHECK(value_of(options) == 3);
    fs::remove(sources / "first/inner.h");
    CHECK(value_of(options) == -2);
    sources.write("first/optional.h", "");
    CHECK(value_of(options) == 9);

    options.defines = {"EXTRA=1"};
    CHECK(value_of(options) == 10);
    options.arch = "sm_80";
    CHECK(value_of(options) == 10);
    options.headers = {{"outer.h", "#define VALUE 20"}};
    CHECK(value_of(options) == 21);
}

TEST_CASE_FIXTURE(OwnCache, "a header that a macro or a raw option names cannot go stale either") {
    sources.write("k.cu", "#define NAME <named.h>\n#include NAME\n__device__ char value = VALUE + EXTRA;");
    sources.write("second/named.h", "#define VALUE 1");
    const CompileOptions options{
        .include_paths = {sources / "first"},
        .arch = "sm_90",
        .options = {"-I" + sources / "second", "--pre-include=" + sources.write("extra.h", "#define EXTRA 0")}};
    CHECK(value_of(options) == 1);
    CHECK(std::abs(value_of(options)) == 1);
    sources.write("second/named.h", "#define VALUE 2");
    CHECK(value_of(options) == 2);
    sources.write("first/named.h", "#define VALUE 3");
    CHECK(value_of(options) == 3);
    sources.write("extra.h", "#define EXTRA 10");
    CHECK(value_of(options) == 13);
}

TEST_CASE_FIXTURE(OwnCache, "an entry that is damaged in any byte, cut short or another's is dropped and rebuilt") {
    hit(1, 16);
    const std::string path = files().at(0);
    const std::string entry = contents(path);
    const auto survives = [&](const std::string& bytes) {
        cache.write(path.substr(cache.path().size() + 1), bytes);
        return hit(1, 16);
    };
    for (std::size_t at = 0; at < entry.size(); ++at) {
        std::string flipped = entry;
        flipped[at] ^= 1;
        REQUIRE(!survives(flipped));
        REQUIRE(!survives(entry.substr(0, at)));
    }
    CHECK(!survives(detail::encode_entry({}, key(2))));
    CHECK(contents(path) == entry);
    CHECK(survives(entry));
}

TEST_CASE_FIXTURE(OwnCache, "the folder is private, and bounded with the oldest use out first") {
    const Setting bound{"CULOAD_CACHE_SIZE", "5K"};
    for (int number = 0; number < 4; ++number) {
        hit(number);
        for (const fs::path& file : files())
            fs::last_write_time(file, fs::last_write_time(file) - std::chrono::minutes{1});
    }
    CHECK(hit(0));
    hit(4);
    CHECK(cache_info().bytes <= 5 << 10);
    CHECK((hit(0) && hit(4) && hit(3) && !hit(1)));
    CHECK((!hit(9, 6000) && !hit(9, 6000)));

    CHECK(fs::status(cache / "made/here").permissions() == fs::perms::owner_all);
    fs::permissions(cache / "made/here/v1", fs::perms::all);
    hit(5);
    CHECK(fs::status(cache / "made/here/v1").permissions() == fs::perms::owner_all);
    for (const fs::path& file : files())
        CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));

    const std::string foreign = cache.write("made/here/v1/notes.txt", "mine");
    clear_cache();
    CHECK(files() == std::vector<fs::path>{foreign});
}

TEST_CASE_FIXTURE(OwnCache, "a cache that is off, or has nowhere to live, costs only speed") {
    {
        const Setting off{"CULOAD_CACHE", "0"};
        CHECK((!hit(1) && !hit(1) && !cache_info().enabled));
        CHECK(!fs::exists(cache / "made"));
    }
    const Setting unusable{"CULOAD_CACHE_DIR", cache.write("file", "") + "/below"};
    CHECK((!hit(1) && !hit(1)));

    const Setting unset{"CULOAD_CACHE_DIR", ""};
    const Setting xdg{"XDG_CACHE_HOME", cache.path()};
    CHECK(cache_info().directory == cache / "cuload");
}
