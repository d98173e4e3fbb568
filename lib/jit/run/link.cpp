#include "jit/run/link.hpp"

#include <algorithm>

#include "diagnose/ptx_errors.hpp"
#include "image/select.hpp"
#include "image/types/types_record.hpp"
#include "jit/run/lto_symbols.hpp"
#include "jit/run/shared_alignment.hpp"
#include "rewrite/edits.hpp"
#include "rewrite/statics.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

bool is_lto(const Image& code) { return code.entries().front().kind == Format::lto; }

std::optional<Image> listing_of(const Image& code, bool alone, bool cache) {
    if (!is_lto(code)) return code;
    return can_list_lto(alone) ? lto_listing(code, cache) : std::nullopt;
}

/// PTX that stores the types which the inputs have only beside their code, as LTO-IR does. Empty if there are none.
std::string types_beside(std::span<const Image> codes) {
    std::string text;
    for (const Image& code : codes) {
        for (Variable record : code.data().record.type_records) {
            record.symbol.insert(0, fmt::format("beside{}_", text.size()));
            text += declare_record(record);
        }
    }
    return text.empty() ? text : ".version 7.0\n.target sm_50\n.address_size 64\n" + text;
}

}  // namespace

Linked run_linker(const Step& step, std::span<const LinkItem> items, Verbose verbose) {
    return step.action == Step::Action::driver_link ? link_with_driver(items, step.arch, step.driver_flags, verbose)
                                                    : link_with_nvjitlink(items, all_flags(step));
}

Link::Link(std::span<const Image> codes, const Task& task) : task_{task}, codes_{codes.begin(), codes.end()} {
    std::vector<std::string> names;
    for (const Image& code : codes_) {
        if (names.size() < 4) names.push_back(names.size() < 3 ? code.name() : "...");
    }
    name_ = join(names, " + ");
    part_statics(codes_);
    for (const Image& code : codes_) {
        units_.push_back({code, listing_of(code, codes_.size() == 1, task.options.jit.cache)});
        if (code.format() == Format::ptx) check_ptx_limits(code, task.target);
    }
    if (needs_device_runtime(units_)) {
        if (task.driver_only) refuse_for_driver_only(name_, "must be linked with the device runtime");
        runtime_ = device_runtime(task.target, name_);
    }
    warnings_ = check_link_symbols(units_, runtime_ ? runtime_->code.symbols() : Symbols{});
    check_constant_limit(codes_, name_);
    if (task.is_kept()) types_ = types_beside(codes_);
}

Digest Link::input() const {
    Hasher key;
    for (const Image& code : codes_) key.add(code.name()).add(code.data().digest());
    key.add(types_);
    if (runtime_) key.add(hash(runtime_->archive.data.bytes()));
    return key.digest();
}

Image Link::finish(Artifact artifact) const {
    const Image linked =
        to_image(std::move(artifact), name_, codes_.front().data().producer, task_.options.limits, codes_);
    // A toolkit of a later major release makes cubins that this driver cannot load.
    const bool as_loaded =
        task_.goal == Goal::load || (task_.goal == Goal::check && std::ranges::any_of(codes_, is_lto));
    return as_loaded ? select_code(linked, task_.target, Purpose::load) : linked;
}

Artifact Link::run(const Step& step) const {
    log(LogLevel::info, "linking {} with {}", name_, step.action == Step::Action::driver_link ? "cuLink" : "nvJitLink");
    std::vector<LinkItem> items;
    std::vector<Image> codes;
    items.reserve(codes_.size() + 1);
    for (const Image& code : codes_)
        items.push_back(link_item(codes.emplace_back(ptx::relabelled(code, step.reads_ptx))));
    const bool takes_archive = step.action == Step::Action::driver_link || abilities_of(step.release).links_archives;
    if (runtime_) items.push_back(takes_archive ? runtime_->archive : link_item(runtime_->code));
    if (!types_.empty()) items.push_back({LinkItem::Type::ptx, Blob::copy_of(types_), "types"});

    const Linked linked = run_linker(step, items, Verbose::yes);
    if (!linked.cubin) {
        if (!linked.culprit || *linked.culprit >= codes.size())
            throw explain_link_failure(name_, linked.log, linked.result);
        const Image& code = codes[*linked.culprit];
        if (const std::optional<Version> built_by = code.data().toolkit; built_by > step.release)
            throw cubin_too_new(code.name(), *built_by, step.release, task_.target);
        if (code.format() != Format::ptx) throw explain_link_failure(code.name(), linked.log, linked.result);
        throw explain_ptx_failure(code, task_.target, {linked.log, linked.result, newest_ptx(step.release)});
    }

    if (step.output == Format::cubin) check_shared_alignment(units_, *linked.cubin);
    Artifact artifact{.code = *linked.cubin, .record = record_of(step)};
    artifact.record.log = printable(linked.log);
    artifact.record.warnings.insert(artifact.record.warnings.end(), warnings_.begin(), warnings_.end());
    for (const LinkUnit& unit : units_) {
        if (unit.listing) artifact.record.note_link_input(*unit.listing, units_.size() > 1);
    }
    if (!std::ranges::all_of(units_, [](const LinkUnit& unit) { return unit.listing.has_value(); }))
        artifact.record.indirect_calls = IndirectCalls::unknown;
    return artifact;
}

}  // namespace cuload::detail
