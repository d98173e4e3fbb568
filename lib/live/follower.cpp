#include "live/follower.hpp"

#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "reload/watcher.hpp"
#include "runtime/unit.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {
namespace {

bool shares_a_kernel(const Image& code, const Part& part) {
    return std::ranges::any_of(named_symbols(part.unit).kernels, [&](const KernelInfo& each) {
        return !is_nvidias(each.name) && std::ranges::binary_search(code.kernels(), each.name, {}, &Symbol::name);
    });
}

}  // namespace

Follower::Follower(BuildStep& its_step, std::vector<Part> parts, bool is_sure, const Context& context)
    : step{its_step}, parts_{std::move(parts)}, is_sure_{is_sure}, context_{context} {
    try {
        step.read_start();
    } catch (const Error& error) {
        trouble_ = error.message();
    }
    inputs_ = accepted_ = step.inputs_at_start();
}

void Follower::check() {
    std::call_once(checked_, [&] {
        const std::stop_token only_by_the_exit;
        const StopScope scope{&only_by_the_exit};
        std::map<std::string, Input> compiled;
        const bool is_readable = trouble_.empty();
        for (std::size_t i = 0; is_readable && i < parts_.size(); ++i) check_part(parts_[i], compiled);
    });
}

void Follower::check_part(const Part& part, std::map<std::string, Input>& compiled) {
    const UnitInUse in_use{part.unit, nullptr};
    if (!in_use) return;
    try {
        const Arch arch = LiveFile::arch_of(part, context_);
        if (!compiled.contains(arch.str()))
            compiled.emplace(arch.str(), LiveFile::compile(step.at_start(), arch, context_));
        if (!is_sure_ && !shares_a_kernel(compiled.at(arch.str()).image, part)) return;
        is_sure_ = true;
        step.expect_built_from_start(Stamp::of(part.unit.binary.path()));
        files.emplace_back(LiveFile{step, compiled.at(arch.str()), part, context_});
    } catch (const Error& error) {
        trouble_ = error.message();
    }
}

bool Follower::is_edited() const { return std::ranges::any_of(accepted_, has_changed); }

void Follower::build(const std::list<BuildStep>& others, const std::set<std::string>& binaries) {
    check();
    if (may_be_unbuilt()) {
        const Stamp newest = Stamp::of(
            *std::ranges::max_element(binaries, {}, [](const std::string& each) { return Stamp::of(each).modified; }));
        if (step.newer_than(newest) != nullptr && may_be_in_program(step.command, binaries))
            step.expect_built_from_start(newest);
        is_compared_ = true;
    }
    if (!has_parts() && !is_edited() && !std::ranges::any_of(inputs_, has_changed)) return;

    DependencyList read;
    try {
        const Edition saved = step.now(read);
        read.add(saved.scan().own_dependencies());
        if (has_parts() ? is_sure_ : may_be_in_program(step.command, binaries)) look_at(saved, others, read);
        inputs_ = std::move(read).take();
    } catch (const Error&) {
        inputs_ = std::move(read).take();
        throw;
    }
}

void Follower::look_at(const Edition& saved, const std::list<BuildStep>& others, DependencyList& read) {
    if (files.empty() && !trouble_.empty()) {
        if (is_edited()) fail(Cause::invalid_argument, "it cannot be edited: " + trouble_, {});
        return;
    }
    // The device's errors come first, since they are the more exact.
    parallel_for(2, thread_count(0), [&](std::size_t job) {
        const DeferReleases deferred;  // unloading would wait for the GPU
        const ContextScope scope{context_, "the context of the first launch"};
        if (job == 1) return expect_same_host_code(saved, others);
        for (Followed& each : files) {
            const Input code = LiveFile::compile(saved, each.file.arch(), context_, &read);
            each.next = each.file.build(code, each.ready);
        }
    });
}

void Follower::accept() {
    accepted_ = inputs_;
    is_pending = false;
}

void Follower::expect_same_host_code(const Edition& saved, const std::list<BuildStep>& others) {
    if (!host_code_) host_code_.emplace(step, files.empty() ? target_in(context_).arch : files.front().file.arch());
    std::set<std::string> changed;
    for (const auto& [way_in, symbols] : host_code_->changes_in(saved, others)) {
        if (is_only_for_device(way_in, others)) continue;
        for (const std::string& each : symbols)
            changed.insert(each.empty() ? "the constructors of statics" : excerpt(source_name(each)));
    }
    if (changed.empty()) return;
    // The user's own names are the short ones.
    std::vector<std::string> names{changed.begin(), changed.end()};
    std::ranges::sort(names, {}, [](std::string_view each) { return std::pair{each.size(), each}; });
    names.resize(std::min<std::size_t>(names.size(), 3));
    refuse_until_restart(
        fmt::format("the host sees this edit too, in {}, and host code is not reloaded", join(names, ", ")));
}

/// Whether it is a device function or variable, of which the host's version is there only in case another file wants
/// it.
bool Follower::is_only_for_device(const std::string& symbol, const std::list<BuildStep>& others) {
    const auto may_use = [&](const BuildStep& other) {
        if (other.command.file == step.command.file) return false;
        const std::string& output = other.command.output;
        return output.empty() || output == step.command.output ||
               contains(try_read_file(output).value_or(Blob{}).text(), symbol + '\0');
    };
    if (files.empty() || symbol.empty() || symbol == "main") return false;
    const Image& device = relocatable_.get([&] {
        Edition edition = step.at_start();
        edition.flags.emplace_back("-rdc=true");
        return LiveFile::compile(edition, files.front().file.arch(), context_).image;
    });
    const bool is_on_device = std::ranges::count(device.functions(), symbol, &Symbol::symbol) != 0 ||
                              std::ranges::count(device.variables(), symbol, &Symbol::symbol) != 0;
    return is_on_device && std::ranges::none_of(others, may_use);
}

}  // namespace cuload::detail
