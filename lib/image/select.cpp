#include "image/select.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "image/formats/fatbin.hpp"
#include "image/producer.hpp"
#include "image/reach.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

std::string_view label(Format kind) {
    if (kind == Format::ptx) return "PTX";
    return kind == Format::lto ? "LTO" : to_string(kind);
}

/// An architecture that the reader does not know is left for the driver to judge.
bool suits(const Entry& entry, Arch gpu) {
    return entry.kind == Format::unknown || entry.arch.sm() == 0 || runs_on(entry.kind, entry.arch, gpu);
}

/// Higher is better.
auto rank(const Entry& entry, const Target& target, Purpose purpose) {
    int kind = 0;
    if (entry.kind == Format::cubin) kind = 3;
    if (entry.kind == Format::ptx) kind = 2;
    if (entry.kind == Format::lto) kind = purpose == Purpose::link_lto ? 4 : 1;
    const std::optional<Version> readable = target.driver ? newest_ptx(*target.driver) : std::nullopt;
    // What only the driver can read may well be better than a cubin that is not promised to run.
    return std::tuple{is_promised(entry.kind, entry.arch, target.arch), kind,
                      !readable || entry.ptx_version <= *readable, entry.arch.sm(), entry.arch.variant()};
}

std::string row(const Entry& entry, std::string_view reason) {
    return fmt::format("\n  {:<5} {:<8} {}", label(entry.kind), entry.arch.str(), reason);
}

[[noreturn]] void refuse_architecture(const Image& image, const Target& target) {
    constexpr std::size_t most_listed = 40;
    std::string message = fmt::format("{}: no code in it runs on {}", image.name(), target.describe());
    for (const Entry& entry : std::span{image.entries()}.first(std::min(image.entries().size(), most_listed))) {
        message += row(entry, describe_reach(entry.kind, entry.arch));
    }
    if (image.entries().empty()) message += "\n  the fatbin has no entries at all";
    if (const Reach reach = reach_of(image); !reach.empty()) message += '\n' + describe(reach);
    const std::optional<Producer> compiler = compiler_at_hand(image);
    std::string hint = hint_for_gpu(target.arch, compiler);
    if (compiler == Producer::nvcc) hint += fmt::format(", or add PTX for compute_{} or older", target.arch.sm());
    fail(Cause::wrong_architecture, message, hint);
}

void refuse_32_bits(const Image& code) {
    if (code.data().address_bits == 64) return;
    fail(Cause::wrong_architecture,
         fmt::format("{} is 32-bit code (it does not say .address_size 64), and the driver runs only 64-bit code",
                     code.name()),
         hint_for_64_bits(code.data().producer));
}

Image open_entry(const Image& image, std::size_t index) {
    const Entry& entry = image.entries()[index];
    // An entry of an unknown kind may hold code for any GPU, so the driver must have them all to choose from.
    if (image.format() != Format::fatbin || entry.kind == Format::unknown) return image;
    ImageContent code = extract_entry(image.data(), index);
    const std::vector<Entry>& entries = image.entries();
    for (std::size_t i = 0; i < entries.size() && code.format == Format::cubin; ++i) {
        if (entries[i].kind != Format::ptx) continue;
        if (!code.typed_twin || entries[i].arch == entries[index].arch) code.typed_twin.emplace(image, i);
    }
    return make_image(std::move(code));
}

}  // namespace

std::vector<std::size_t> best_first(const std::vector<Entry>& entries, const Target& target, Purpose purpose) {
    std::vector<std::size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::size_t i) { return !suits(entries[i], target.arch); });
    std::ranges::sort(order, std::greater{}, [&](std::size_t i) { return rank(entries[i], target, purpose); });
    return order;
}

std::span<const Image> inputs_to_relink(const Image& image, Arch gpu) {
    const auto has_code = [&](const Image& each) {
        return std::ranges::any_of(each.entries(),
                                   [&](const Entry& entry) { return entry.kind != Format::lto && suits(entry, gpu); });
    };
    const std::vector<Image>* const inputs = image.data().link_inputs.get();
    if (inputs == nullptr || has_code(image) || !std::ranges::all_of(*inputs, has_code)) return {};
    return *inputs;
}

void check_target(const Target& target, std::string_view image_name, Loader loader) {
    if (!target.driver) return;
    const Release* const first = first_release_with(Arch{target.arch.sm()});
    const Version oldest = loader == Loader::cuload ? oldest_driver : Version{};
    const Version needed = std::max(oldest, first == nullptr ? oldest : first->cuda);
    if (*target.driver >= needed) return;
    const std::optional<Version> last = last_driver_for(target.arch);
    fail(Cause::driver_too_old,
         fmt::format("{}: {} is too old for {}, which needs {} or later", image_name, describe_driver(*target.driver),
                     needed == oldest ? "cuload" : target.describe(), describe_driver(needed)),
         last && needed > last
             ? "no driver for this GPU is new enough; check --all judges a program that loads its own code"
             : fmt::format("upgrade to {} or later", describe_driver(needed)));
}

Candidates::Candidates(const Image& image, const Target& target, Purpose purpose)
    : image_{image}, target_{target}, waiting_{best_first(image.entries(), target, purpose)} {
    if (image.format() == Format::ptx) refuse_32_bits(image);
    if (waiting_.empty()) refuse_architecture(image, target);
    std::ranges::reverse(waiting_);
}

std::optional<Image> Candidates::next() {
    while (!waiting_.empty()) {
        const std::size_t index = waiting_.back();
        const Entry& entry = image_.entries()[index];
        std::erase_if(waiting_, [&](std::size_t other) {
            return other == index || (entry.kind == Format::unknown && image_.entries()[other].kind == Format::unknown);
        });
        Image code = open_entry(image_, index);
        refuse_32_bits(code);
        const std::optional<Version> built_by = code.data().toolkit;
        if (!built_by || !target_.driver || built_by->major <= target_.driver->major) return code;
        const Version needed{built_by->major, 0};
        obstacles_ +=
            row(entry, fmt::format("was built by CUDA {}, which needs {}", built_by->str(), describe_driver(needed)));
        needed_ = std::min(needed_.value_or(needed), needed);
    }
    return std::nullopt;
}

Image Candidates::first() {
    if (std::optional<Image> best = next()) return *best;
    fail(Cause::driver_too_old,
         fmt::format("{}: {} is too old for it{}", image_.name(), describe_driver(target_.driver.value()), obstacles_),
         hint_for_driver(needed_, fmt::format("{}.x", target_.driver->major), target_.arch, compiler_at_hand(image_)));
}

Image select_code(const Image& image, const Target& target, Purpose purpose) {
    Candidates candidates{image, target, purpose};
    const Image best = candidates.first();
    for (std::optional<Image> code = best; code && purpose != Purpose::load; code = candidates.next()) {
        if (code->format() != Format::cubin || code->data().relocatable) return *code;
    }
    return best;
}

std::optional<std::string> architecture_warning(const Image& code, const Target& target) {
    const Entry& entry = code.entries().front();
    if (code.format() != Format::cubin || is_promised(entry.kind, entry.arch, target.arch)) return std::nullopt;
    return fmt::format(
        "{} is for {}, and NVIDIA does not promise that it runs on {}: a Tegra GPU shares its cubins with no other; {}",
        code.name(), entry.arch.str(), target.describe(), hint_to_target(code.data().producer, target.arch));
}

std::optional<Image> select_ptx(const Image& image, const Target& target) {
    for (const std::size_t index : best_first(image.entries(), target, Purpose::link)) {
        if (image.entries()[index].kind == Format::ptx) return open_entry(image, index);
    }
    return std::nullopt;
}

Error explain_repairs(const Image& image) {
    const std::string repairs = join(image.data().repairs, " and ");
    if (image.format() == Format::cubin) {
        return {Cause::damaged,
                fmt::format("{} has {}, and strict mode makes no repairs", image.name(), repairs),
                {.hint = "write it out whole with cuload extract, or turn strict off"}};
    }
    return {Cause::invalid_ptx,
            fmt::format("{} has {}, which the driver refuses, and strict mode makes no repairs", image.name(), repairs),
            {.hint = "save it as plain ASCII with no byte order mark, or turn strict off"}};
}

Error ptx_too_new(std::string_view name, Version version, std::string_view reader, Version readable,
                  std::string_view why, ErrorDetails details, Arch gpu, std::optional<Producer> compiler) {
    const Release* const needed = first_release_with_ptx(version);
    details.hint = hint_for_driver(needed == nullptr ? std::nullopt : std::optional{needed->cuda},
                                   first_to_read(readable).str(), gpu, compiler);
    return {Cause::driver_too_old,
            fmt::format("{} is PTX {}, but {} reads only up to PTX {}, and {}", name, version.str(), reader,
                        readable.str(), why),
            details};
}

}  // namespace cuload::detail
