#include <algorithm>
#include <cstring>

#include "cuda/toolkit.hpp"
#include "harness/harness.hpp"
#include "image/image_data.hpp"
#include "target/compatibility.hpp"

namespace {

std::string summary(const Symbols& symbols) {
    std::string text;
    for (const Variable& variable : symbols.variables) {
        text +=
            variable.name + ' ' + std::string{to_string(variable.space)} + ' ' + std::to_string(variable.size) + ' ';
        text += variable.initialised_with_address ? "address" : std::string{detail::as_text(variable.initial)};
        text += variable.layout ? std::to_string(variable.layout->fields.size()) + '\n' : "\n";
    }
    for (const KernelInfo& kernel : symbols.kernels) {
        text += kernel.name;
        for (const Parameter& parameter : kernel.params) text += ' ' + std::to_string(parameter.size);
        text += '\n';
    }
    return text;
}

template <class T>
void put(std::string& bytes, std::size_t offset, T value) {
    std::memcpy(&bytes[offset], &value, sizeof value);
}

std::string curand_path() {
    const std::string& nvrtc = detail::toolkit().nvrtc;
    return nvrtc.substr(0, nvrtc.rfind('/') + 1) + "libcurand.so.10";
}

}  // namespace

TEST_CASE("a cubin has the symbols of the PTX that it came from, finished or relocatable") {
    CHECK(summary(built_image("variables.cubin").symbols()) == summary(built_image("variables.ptx").symbols()));
    CHECK(summary(built_image("names.cubin").symbols()) == summary(built_image("names.ptx").symbols()));
    CHECK(summary(built_image("names_rdc.cubin").symbols()) == summary(built_image("names.ptx").symbols()));
    CHECK(built_image("names.cubin").kernel("scale").params.at(1).scalar == Scalar::f32);
    CHECK(built_image("caller.cubin").undefined().at(1).name == "store_value");
    const Image launches = built_image("launches.fatbin");
    for (std::size_t i = 0; i < launches.entries().size(); ++i)
        CHECK(launches.extract(i).kernel("large").params.at(0).size ==
              (toolkit_release() < Version{12, 1} ? 4000 : 8000));
}

TEST_CASE("the lists of a temporary image outlive it") {
    std::string names;
    for (const Variable& variable : built_image("basic.ptx").variables()) names += variable.name + ' ';
    for (const Entry& entry : built_image("basic.cubin").entries()) names += entry.arch.str();
    CHECK(names == "bias gain launches sm_90");
}

TEST_CASE("a cubin tells its architecture under both ELF ABIs") {
    CHECK(built_image("basic.cubin").entries().at(0).arch == Arch{"sm_90"});
    CHECK(built_image("basic_sm90a.cubin").entries().at(0).arch == Arch{"sm_90a"});
    CHECK(compile("__global__ void k() {}", "k.cu", {.arch = "sm_80"}).entries().at(0).arch == Arch{"sm_80"});

    // The header that CUDA 12.2 writes for sm_90a.
    std::string old = contents(built("basic.cubin"));
    put<std::uint16_t>(old, 7, 0x0733);
    put<std::uint32_t>(old, 20, 122);
    put<std::uint32_t>(old, 48, 0x5a0d5a);
    old = old.find(".note.nv.tkinfo") == std::string::npos ? old : replaced(old, ".note.nv.tkinfo", ".note.nv.absent");
    CHECK(image_of(old).entries().at(0).arch == Arch{"sm_90a"});
    CHECK(image_of(old).data().toolkit == Version{12, 2});
}

TEST_CASE("fatbins and host files give the code that is in them, whatever they are called") {
    const std::string expected = summary(built_image("basic.ptx").symbols());
    for (const char* const file :
         {"basic.fatbin", "basic_lz4.fatbin", "basic_zstd.fatbin", "basic.o", "basic.a", "basic.so"}) {
        CAPTURE(std::string{file});
        const std::string unaligned = ' ' + contents(built(file));
        const Image image = image_of(std::string_view{unaligned}.substr(1), "misnamed.ptx");
        CHECK(image.format() == Format::fatbin);
        REQUIRE(image.entries().size() == 2);
        for (const std::size_t entry : {0U, 1U}) CHECK(summary(image.extract(entry).symbols()) == expected);
        CHECK(image.variable("bias").scalar == Scalar::f32);
    }
    CHECK(built_image("basic_lz4.fatbin").entries().at(0).compression == Compression::lz4);
    CHECK(built_image("basic_zstd.fatbin").entries().at(0).compression ==
          (toolkit_release() < Version{12, 8} ? Compression::lz4 : Compression::zstd));
    CHECK(built_image("basic_lto.fatbin").entries().at(0).kind == Format::lto);
    CHECK_REFUSED(built_image("basic.fatbin").extract(2), out_of_range, "entry 2");
}

TEST_CASE("a bundle's PTX entry has the header that nvcc writes" *
          doctest::skip(toolkit_release() < Version{12, 6})) {  // an older one adds an empty file name
    const auto header_of = [](const Image& fatbin, std::size_t entry) {
        std::string header{detail::as_text(fatbin.data().places.at(entry).whole.first(80))};
        // The sizes and the flags tell of compression.
        return header.replace(8, 12, 12, '-').replace(40, 24, 24, '-');
    };
    CHECK(header_of(bundle({built_image("basic.ptx")}), 0) == header_of(built_image("basic.fatbin"), 1));
}

TEST_CASE("an OpenMP offload package gives its cubin, and hints in clang's flags") {
    const std::string cubin = contents(built("basic_sm80.cubin"));
    std::string package(72, '\0');
    put<std::uint64_t>(package, 0, 0x1'ad10ff10);
    put<std::uint64_t>(package, 8, package.size() + cubin.size());
    put<std::uint64_t>(package, 16, 32);
    put<std::uint64_t>(package, 56, package.size());
    put<std::uint64_t>(package, 64, cubin.size());
    const Image image = image_of(package + cubin);
    CHECK(text_of(image) == cubin);
    expect_error(check(image, {.arch = "sm_90"}).error, Cause::wrong_architecture, {"sm_80", "--offload-arch=sm_90"});
}

TEST_CASE("a file with several images lists them all, and never gives the first unasked") {
    const Folder folder;
    const std::string joined =
        folder.write("joined", contents(built("basic.fatbin")) + contents(built("variables.fatbin")));
    CHECK(Image::all_from_file(joined).size() == 2);
    CHECK_REFUSED(Image::from_file(joined), ambiguous, "image 0: run", "image 1: accumulate");
    CHECK(Image::from_file(joined, {.image = 1}).variable("table").size == 144);
    CHECK_REFUSED(Image::from_file(joined, {.image = 2}), out_of_range, "2 images");
    CHECK_REFUSED(built_image("two_units.so"), ambiguous, "several images", "host_only");
    // The inputs of a device link stay in the file, but only its result is a candidate.
    CHECK(Image::all_from_file(built("linked.so")).size() == 3);
    CHECK(built_image("linked.so").undefined().empty());
    CHECK(built_image("linked.so").kernels().size() == 1);
}

TEST_CASE("every entry of cuRAND is found and read" * doctest::skip(!detail::is_file(curand_path()))) {
    std::size_t cubins = 0;
    std::size_t modules = 0;
    for (const Image& image : Image::all_from_file(curand_path())) {
        cubins += static_cast<std::size_t>(std::ranges::count(image.entries(), Format::cubin, &Entry::kind));
        modules += static_cast<std::size_t>(std::ranges::count(image.entries(), Format::ptx, &Entry::kind));
        for (const KernelInfo& kernel : image.kernels()) REQUIRE(!kernel.name.empty());
    }
    CHECK(modules > 0);
    if (system_info().toolkit == Version{13, 0}) {
        CHECK(cubins == 99);
        CHECK(modules == 10);
    }
}

TEST_CASE("fatbins are held to the limits before anything is decompressed") {
    std::string bomb = contents(built("basic_zstd.fatbin"));
    put<std::uint64_t>(bomb, 16 + 56, std::uint64_t{1} << 40);
    CHECK_REFUSED(image_of(bomb), too_large, "entry_bytes", "1099511627776");
    CHECK_REFUSED(Image::from_file(built("basic.fatbin"), {.limits = {.entries = 1}}), too_large, "entries");
    CHECK_REFUSED(Image::from_file(built("basic_zstd.fatbin"), {.limits = {.expanded_bytes = 4000}}), too_large,
                  "expanded_bytes");
    CHECK_REFUSED(Image::from_file(built("names.cubin"), {.limits = {.name_bytes = 20}}).symbols(), too_large,
                  "name_bytes");
    CHECK_REFUSED(Image::from_file(built("basic.a"), {.limits = {.nesting = 0}}), too_large, "nesting");
    CHECK_REFUSED(image_of(replaced(contents(built("basic.cubin")), "launches", "\x1b[2Jches")).symbols(), damaged,
                  "\\x1b[2J");
}

TEST_CASE("what runs where follows the a and f rules") {
    const auto runs = [](Format kind, const char* code, const char* gpu) { return detail::runs_on(kind, code, gpu); };
    CHECK(runs(Format::cubin, "80", "86"));
    CHECK(!runs(Format::cubin, "86", "80"));
    CHECK(!runs(Format::cubin, "89", "90"));
    CHECK(runs(Format::ptx, "75", "120"));
    CHECK(!runs(Format::ptx, "100", "90"));
    CHECK(runs(Format::ptx, "90a", "90"));
    CHECK(!runs(Format::ptx, "90a", "100"));
    CHECK(!runs(Format::cubin, "100a", "103"));
    CHECK(runs(Format::ptx, "100f", "103"));
    CHECK(!runs(Format::ptx, "103f", "100"));
    CHECK(!runs(Format::ptx, "100f", "120"));
    CHECK(runs(Format::ptx, "101f", "110"));
    CHECK(!runs(Format::ptx, "100f", "101"));
}
