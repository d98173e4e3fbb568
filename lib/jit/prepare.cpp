#include "jit/prepare.hpp"

#include <algorithm>
#include <cuload/build.hpp>

#include "cuda/toolkit.hpp"
#include "diagnose/selection.hpp"
#include "image/lookup.hpp"
#include "image/read.hpp"
#include "jit/compile.hpp"
#include "jit/includes.hpp"
#include "jit/link.hpp"
#include "jit/ptx_route.hpp"
#include "jit/source_options.hpp"
#include "jit/targets.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cuload {
namespace detail {
namespace {

/// Whether a source, or a header of its own, has the name of the template that `expression` instantiates.
bool mentions_template(std::string_view source, const Path& file, const CompileOptions& options,
                       std::string_view expression) {
    std::string_view name = trim(expression.substr(0, expression.find('<')));
    name.remove_prefix(name.find_last_of(":& ") + 1);
    const auto in_memory = [&](const Header& header) { return contains(header.text, name); };
    const auto on_disk = [&](const Dependency& header) {
        return contains(try_read_file(header.path).value_or(Blob{}).text(), name);
    };
    return contains(source, name) || std::ranges::any_of(options.headers, in_memory) ||
           std::ranges::any_of(IncludeScan{source, file.str(), normalised(options), {}}.dependencies(), on_disk);
}

/// Source goes straight to a cubin, unless something is to be done to its PTX.
void choose_output(CompileOptions& options, const Job& job) {
    const LoadOptions& load = job.options;
    if (!options.arch) options.arch = job.target.arch;
    if (job.prefer_lto) options.output = Format::lto;
    if (options.output != Format::cubin || toolkit().nvrtc.empty()) return;

    // Opening NVRTC to ask its version would cost a cache hit most of its gain, and the name tells enough.
    const std::string_view library = toolkit().nvrtc;
    const int major = leading_number<int>(library.substr(library.rfind('.') + 1)).value_or(0);
    const bool too_new = job.target.driver && major > job.target.driver->major;
    if (too_new || load.per_kernel || !load.kernels.empty() || load.jit.optimization ||
        load.jit.backend == Backend::driver) {
        options.output = Format::ptx;
    }
}

}  // namespace

bool has_source_ending(std::string_view path) noexcept {
    constexpr std::string_view endings[] = {".cu", ".cuh", ".cpp", ".cc", ".cxx", ".CU"};
    return std::ranges::any_of(endings, [&](std::string_view ending) { return path.ends_with(ending); });
}

Image compile_input(const Path& file, const Job& job, bool alone) {
    const JitOptions& jit = job.options.jit;
    CompileOptions options = job.options.compile;
    choose_output(options, job);
    options.relocatable |= !alone;
    options.cache &= jit.cache;
    options.limits = job.options.limits;
    if (jit.debug) options.options.emplace_back("-G");
    if (jit.line_info && !jit.debug) options.options.emplace_back("-lineinfo");
    if (jit.max_registers) options.options.push_back(fmt::format("--maxrregcount={}", *jit.max_registers));

    const Blob source = read_file(file.str(), job.options.limits.file_bytes);
    // Of several sources, each instantiates the templates that it declares.
    if (!alone)
        std::erase_if(options.instantiate,
                      [&](const std::string& name) { return !mentions_template(source.text(), file, options, name); });
    return compile_source(source.text(), file.str(), options, job.read);
}

std::vector<Image> read_inputs(const std::vector<Path>& files, const Job& job) {
    if (files.empty()) fail(Cause::invalid_argument, "no file was given", "name at least one");
    validate(job.options.jit);
    const LoadOptions& options = job.options;
    if (files.size() == 1) {
        if (is_source_file(files[0])) return {compile_input(files[0], job, true)};
        return {Image::from_file(files[0], {options.image, options.limits})};
    }

    std::vector<std::vector<Image>> found(files.size());
    parallel_for(files.size(), thread_count(options.jit.threads), [&](std::size_t i) {
        if (is_source_file(files[i])) {
            found[i] = {compile_input(files[i], job, false)};
        } else {
            found[i] = significant_images(Image::all_from_file(files[i], options.limits));
        }
    });
    std::vector<Image> inputs;
    for (const std::vector<Image>& images : found) inputs.insert(inputs.end(), images.begin(), images.end());
    return inputs;
}

Image with_warning(const Image& image, std::string warning) {
    log(LogLevel::warning, "{}", warning);
    BuildRecord record = image.data().record;
    record.warnings.push_back(std::move(warning));
    return with_record(image, std::move(record));
}

Image prepare(std::span<const Image> inputs, const Job& job) {
    validate(job.options.jit);
    check_target(job.target, inputs.front().name());
    if (inputs.size() > 1 || job.prefer_lto) return link(inputs, job);

    const Image code = select_code(inputs.front(), job.target, Purpose::load);
    if (job.options.strict) refuse_repairs(code);
    if (code.format() == Format::ptx) return prepare_ptx(code, job);

    const Entry& entry = code.entries().front();
    const Image result = entry.kind == Format::lto || code.data().relocatable ? link(inputs, job) : code;
    if (result.format() == Format::cubin) {
        for (const std::string& name : job.options.kernels) result.kernel(name);
    }
    if (job.goal != Goal::load && entry.kind != Format::lto &&
        (entry.kind == Format::unknown || entry.arch.sm() == 0)) {
        return with_warning(
            result, fmt::format("not verified: {} is in a format newer than cuload, which only the driver can judge",
                                code.name()));
    }
    return result;
}

Image prepare(const std::vector<Path>& files, const Job& job) {
    for (const Path& file : job.read == nullptr ? std::span<const Path>{} : files) {
        // One that is too large is refused below, and must be watched all the same.
        const Stamp stamp = Stamp::of(file.str());
        const bool fits = std::cmp_less_equal(stamp.size, job.options.limits.file_bytes);
        job.read->add({{fits ? Dependency::of(file.str(), SIZE_MAX) : Dependency{file.str(), {}, stamp}}});
    }
    if (const std::optional<Image> hit = files.size() == 1 ? find_prepared_ptx(files[0], job) : std::nullopt)
        return *hit;
    return prepare(read_inputs(files, job), job);
}

}  // namespace detail

using namespace detail;

namespace {

Job build_job(std::optional<Arch> arch, const LoadOptions& options) {
    return {Goal::build, arch ? Target{*arch} : local_target(), options, options.compile.output == Format::lto};
}

}  // namespace

bool is_source_file(const Path& path) {
    if (!has_source_ending(path.str())) return false;
    constexpr std::size_t enough = std::size_t{64} << 10;
    const std::optional<Blob> start = read_start(path.str(), enough);
    return !start || !starts_like_image(*start);
}

Image build(const std::vector<Path>& files, std::optional<Arch> arch, const LoadOptions& options) {
    return prepare(files, build_job(arch, options));
}

Image build(const Image& image, std::optional<Arch> arch, const LoadOptions& options) {
    return prepare({&image, 1}, build_job(arch, options));
}

}  // namespace cuload
