// libFuzzer targets, one for each reader. Any input must give a result or an Error.
#include <cstring>
#include <cuload/cuload.hpp>

#include "cache/entry.hpp"
#include "diagnose/compile_errors.hpp"
#include "diagnose/ptx_errors.hpp"
#include "image/formats/containers.hpp"
#include "image/symbols/interfaces.hpp"
#include "image/types/debug_types.hpp"
#include "image/types/members.hpp"
#include "image/types/types_record.hpp"
#include "names/demangle.hpp"
#include "names/name_index.hpp"
#include "offline/library_verdict.hpp"
#include "rewrite/partition.hpp"
#include "rewrite/per_kernel.hpp"
#include "source/scan/directives.hpp"
#include "source/scan/includes.hpp"
#include "source/types/skeleton.hpp"

namespace {

using namespace cuload;
using namespace cuload::detail;

constexpr Limits limits{.entry_bytes = 1 << 22, .expanded_bytes = 1 << 24};

/// Reads all that there is to read, and judges it. tools/fuzz.sh hides the toolkit, so no compiler runs.
void exercise(std::string_view bytes) {
    const std::vector<Image> images = Image::all_from_bytes(to_bytes(bytes), "input", limits);
    judge_file(images, {Arch{100}, Version{12, 8}}, {}, {});
    for (const Image& image : images) {
        std::ignore = check(image, {.arch = Arch{90}, .driver = Version{12, 2}, .limits = limits});
        image.symbols();
        if (image.format() == Format::ptx || image.format() == Format::cubin) interfaces_of(image);
    }
}

/// Keeps a target on its own format, whatever mutation does to the signature.
void read_as(std::string_view signature, std::string_view bytes) {
    exercise(std::string{signature}.append(bytes.substr(std::min(signature.size(), bytes.size()))));
}

[[maybe_unused]] void fuzz_cubin(std::string_view bytes) { read_as("\177ELF", bytes); }
[[maybe_unused]] void fuzz_fatbin(std::string_view bytes) { read_as("\x50\xed\x55\xba", bytes); }
[[maybe_unused]] void fuzz_host(std::string_view bytes) { exercise(bytes); }

[[maybe_unused]] void fuzz_windows(std::string_view bytes) {
    if (is_windows_file(to_bytes(bytes)) || bytes.starts_with(archive_magic)) exercise(bytes);
}

[[maybe_unused]] void fuzz_ptx(std::string_view bytes) {
    exercise(bytes);
    const Image image = Image::from_bytes(to_bytes(bytes), "input", {.limits = limits});
    if (image.format() != Format::ptx) return;
    split_by_kernel(image, 1);
    if (image.kernels().empty()) return;
    const std::string& kernel = image.kernels().front().symbol;
    if (const Partition partition{image, {}}; !partition.obstacle()) {
        for (const Partition::Id id : {Partition::storage, Partition::joint, partition.home_of(kernel)})
            partition.piece(id);
    }
    keep_kernels(image, {kernel});
}

/// The input is PTX with debug information, or else the body of a record of types. What is read must survive being
/// stored.
[[maybe_unused]] void fuzz_types(std::string_view bytes) {
    const Bytes stored = to_bytes(bytes);
    std::optional<ModuleTypes> types = decode_types({.size = stored.size(), .initial = {stored.begin(), stored.end()}});
    if (!types) {
        const Image image = Image::from_bytes(stored, "input", {.limits = limits});
        if (image.format() != Format::ptx) return;
        types = read_debug_types(image);
    }
    if (!decode_types(encode_types(*types))) std::abort();
    for (const auto& [name, told] : types->variables) {
        if (!is_same_type(*told.type, *told.type)) std::abort();
        const Layout layout = layout_of(*told.type);
        if (!layout.scalars.empty())
            part_of({.size = told.type->size, .type = told.type}, '.' + layout.scalars.back().name, "input");
    }
}

/// The input is an entry's body. It gets a sound header, or no mutation would pass the checksum.
[[maybe_unused]] void fuzz_cache(std::string_view body) {
    constexpr std::size_t header_bytes = 48;
    std::string entry = encode_entry({}, {}).substr(0, header_bytes).append(body);
    const Digest checksum = hash(to_bytes(body));
    std::memcpy(&entry[header_bytes - sizeof checksum], &checksum, sizeof checksum);
    decode_entry(Blob::copy_of(to_bytes(entry)), {});
}

/// Compiler logs, symbol names, lookups, versions and the includes of a source.
[[maybe_unused]] void fuzz_text(std::string_view bytes) {
    const std::string log{bytes};
    static const Image module = Image::from_bytes(to_bytes(".version 8.0\n.target sm_75\n.entry run()\n{\nret;\n}\n"));
    explain_ptx_failure(module, {.arch = Arch{90}}, {.log = log});
    explain_compile_failure("input.cu", log, [&](std::string_view) { return std::string{bytes}; });
    IncludeScan{bytes, "/nonexistent/input.cu", {}, {}}.dependencies();

    const std::string name = source_name(bytes);
    const std::string_view names[] = {name, "cfg::gain", "fill<float, 4>(float*)"};
    const std::string_view query = bytes.substr(0, bytes.find('\n'));
    parameters_of(name);
    NameIndex{names}.match(query);
    read_directives(query);
    skeleton_of(bytes);
    nearest_names(query, names);
    Arch::parse(query);
    parse_driver_version(query);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    try {
        CULOAD_READER({data, size});
    } catch (const cuload::Error& error) {
        if (std::string_view{error.what()}.find('\033') != std::string_view::npos) std::abort();
    }
    return 0;
}
