#include "jit/link.hpp"

#include <algorithm>

#include "cuda/context.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/link_errors.hpp"
#include "diagnose/ptx_errors.hpp"
#include "diagnose/selection.hpp"
#include "image/releases.hpp"
#include "image/statics.hpp"
#include "jit/cache.hpp"
#include "jit/device_runtime.hpp"
#include "jit/lto_symbols.hpp"
#include "jit/prepare.hpp"
#include "jit/ptx_route.hpp"
#include "jit/split.hpp"
#include "jit/targets.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

bool is_lto(const Image& code) { return code.entries().front().kind == Format::lto; }

void refuse_stripping(const std::vector<std::string>& flags) {
    for (const std::string& flag : flags) {
        if (!contains(flag, "optimize-unused-variables") && !contains(flag, "variables-used") &&
            !contains(flag, "kernels-used"))
            continue;
        fail(Cause::invalid_argument,
             fmt::format("the link option {} is refused: it removes variables that the host may ask for, even ones "
                         "that kernels read",
                         flag),
             "leave it out");
    }
}

class Link {
public:
    Link(std::span<const Image> inputs, const Job& job) : inputs_{inputs}, job_{job} {
        refuse_stripping(job.link_flags);
        std::vector<std::string> names;
        for (const Image& input : inputs) {
            codes_.push_back(select_code(input, job.target, job.prefer_lto ? Purpose::link_lto : Purpose::link));
            if (job.options.strict) refuse_repairs(codes_.back());
            if (names.size() < 4) names.push_back(names.size() < 3 ? input.name() : "...");
        }
        name_ = join(names, " + ");
        part_statics(codes_);
        lto_ = std::ranges::any_of(codes_, is_lto);
        arch_ = link_arch(codes_, job.target.arch);
    }

    Image run() {
        if (job_.goal == Goal::check && lto_ && toolkit().nvjitlink.empty()) return unverified("the LTO-IR");
        check_symbols();
        choose_linker();
        if (!by_driver_ && !toolkit_can_link()) return unverified("the code and its link");

        // The driver may be tried with a later release's cubin. nvJitLink may not: it does not survive refusing one.
        const bool has_newer = has_newer_cubin();
        if (has_newer && !by_driver_) return link_without_newer_cubins();
        Artifact artifact;
        try {
            artifact = cached(key(), job_.options.jit.cache, [&] { return invoke(); });
        } catch (const Error& error) {
            if (!has_newer || error.cause() == Cause::context_lost) throw;
            return link_without_newer_cubins();
        }
        const Image linked =
            to_image(std::move(artifact), name_, codes_.front().data().producer, job_.options.limits, codes_);
        // A toolkit of a later major release makes cubins that this driver cannot load.
        return job_.goal == Goal::load || (job_.goal == Goal::check && lto_)
                   ? select_code(linked, job_.target, Purpose::load)
                   : linked;
    }

private:
    void check_symbols() {
        for (const Image& code : codes_) {
            units_.push_back({code, is_lto(code) ? lto_listing(code) : code});
            if (code.format() == Format::ptx) check_ptx_limits(code, job_.target);
        }
        if (needs_device_runtime(units_)) runtime_ = device_runtime(job_.target, name_);
        check_link_symbols(units_, runtime_ ? runtime_->symbols : Symbols{});
        check_constant_limit(codes_, name_);
    }

    /// `cuLink*` where there is a driver, and nvJitLink where the job needs it.
    void choose_linker() {
        const Backend backend = job_.options.jit.backend;
        if (backend == Backend::driver && (lto_ || !job_.link_flags.empty())) {
            fail(Cause::invalid_argument,
                 fmt::format("{}: the driver's linker takes neither LTO-IR nor raw options", name_),
                 "leave the backend automatic");
        }
        const Driver* const cuda =
            job_.goal == Goal::check || backend == Backend::toolkit || lto_ || !job_.link_flags.empty() ? nullptr
                                                                                                        : try_driver();
        const bool no_choice = backend == Backend::driver || toolkit().nvjitlink.empty();
        by_driver_ = backend == Backend::driver ||
                     (cuda != nullptr && (no_choice || default_device().arch.sm() == job_.target.arch.sm()));

        Job for_linker = job_;
        if (by_driver_) for_linker.target.driver = driver().version;
        bool needs_toolkit = !no_choice && by_driver_ && has_newer_cubin();
        for (Image& code : codes_) {
            if (code.format() != Format::ptx || !for_linker.target.driver) continue;
            const std::optional<Version> readable = newest_ptx(*for_linker.target.driver);
            if (!readable || code.entries().front().ptx_version <= *readable) continue;
            const Fitted fitted = fit_to_driver(code, for_linker, no_choice ? std::nullopt : nvjitlink_version());
            code = fitted.ptx;
            needs_toolkit |= fitted.needs_toolkit;
        }
        by_driver_ &= !needs_toolkit;
    }

    /// False only for a check, which can do without.
    bool toolkit_can_link() {
        const std::optional<Version> version = nvjitlink_version();
        const bool able = version && can_serve(*version, {job_.target.arch});
        if (!able && job_.goal == Goal::check) return false;
        if (!version) fail_without("nvJitLink or a driver", "linking " + name_);
        if (!able) {
            fail(Cause::no_toolkit,
                 fmt::format("{}: nvJitLink {} cannot link for {}", name_, version->str(), job_.target.describe()),
                 "point CULOAD_TOOLKIT at a toolkit that knows this GPU");
        }
        for (Image& code : codes_) {
            if (code.format() == Format::ptx) code = fit_to_toolkit(code, job_, *version);
        }
        return true;
    }

    Version linker_version() const { return by_driver_ ? driver().version : nvjitlink_version().value(); }

    bool is_too_new(const Image& code) const {
        return code.format() == Format::cubin && code.data().toolkit > linker_version();
    }

    bool has_newer_cubin() const {
        return std::ranges::any_of(codes_, [&](const Image& code) { return is_too_new(code); });
    }

    /// Takes the PTX beside each cubin that is of a later release than the linker.
    Image link_without_newer_cubins() const {
        std::vector<Image> inputs{inputs_.begin(), inputs_.end()};
        for (std::size_t i = 0; i < codes_.size(); ++i) {
            if (!is_too_new(codes_[i])) continue;
            if (job_.goal == Goal::check && codes_[i].data().toolkit <= job_.target.driver)
                return unverified("the link");
            const std::optional<Image> ptx = select_ptx(inputs[i], job_.target);
            const Error too_new = cubin_too_new(codes_[i], linker_version(), job_.target);
            if (!ptx || job_.options.strict) throw Error{too_new};
            inputs[i] = with_warning(*ptx, too_new.message() + ", so its PTX is compiled instead");
        }
        return link(inputs, job_);
    }

    Image unverified(std::string_view what) const {
        BuildRecord record;
        for (const Image& code : codes_) record.inherit(code.data().record);
        return with_warning(with_record(codes_.front(), std::move(record)),
                            fmt::format("not verified: {} in {}, as there is no nvJitLink here that takes it for {}",
                                        what, name_, job_.target.arch.str()));
    }

    Digest key() const {
        Hasher key = cache_key("link");
        key.add(identity_of(by_driver_ ? driver().path : toolkit().nvjitlink)).add(arch_.str());
        add_to_key(key, job_.options.jit);
        for (const std::string& flag : job_.link_flags) key.add("flag").add(flag);
        for (const Image& code : codes_) key.add(code.name()).add(code.data().digest());
        if (runtime_) key.add(hash(runtime_->archive.data.bytes()));
        return key.digest();
    }

    Artifact invoke() const {
        log(LogLevel::info, "linking {} with {}", name_, by_driver_ ? "cuLink" : "nvJitLink");
        std::vector<LinkItem> items;
        items.reserve(codes_.size() + 1);
        for (const Image& code : codes_) items.push_back(link_item(code));
        if (runtime_) items.push_back(runtime_->archive);
        std::vector<std::string> flags = job_.link_flags;
        if (lto_) flags.emplace_back("-lto");

        const JitOptions& options = job_.options.jit;
        const Linked linked = by_driver_ ? link_with_driver(items, arch_, options, Verbose::yes)
                                         : link_with_nvjitlink(items, arch_, options, flags);
        if (!linked.cubin) throw explain(linked);

        Artifact artifact{.code = *linked.cubin, .record = {.log = printable(linked.log)}};
        for (const LinkUnit& unit : units_) {
            if (!unit.listing) continue;
            artifact.record.note_link_input(*unit.listing, units_.size() > 1);
            if (unit.code.format() == Format::ptx && loses_alignment_in_link(unit.code.data().outline()))
                artifact.record.warnings.push_back(alignment_warning(unit.code.name()));
        }
        return artifact;
    }

    Error explain(const Linked& linked) const {
        if (!linked.culprit || *linked.culprit >= codes_.size())
            return explain_link_failure(name_, linked.log, linked.result);
        const Image& code = codes_[*linked.culprit];
        if (code.format() != Format::ptx) return explain_link_failure(code.name(), linked.log, linked.result);
        return explain_ptx_failure(code, job_.target, {linked.log, linked.result, newest_ptx(linker_version())});
    }

    std::span<const Image> inputs_;
    const Job& job_;
    std::string name_;
    Arch arch_;
    std::vector<Image> codes_;
    std::vector<LinkUnit> units_;
    std::optional<DeviceRuntime> runtime_;
    bool lto_ = false;
    bool by_driver_ = false;
};

}  // namespace

Image link(std::span<const Image> inputs, const Job& job) { return Link{inputs, job}.run(); }

}  // namespace cuload::detail
