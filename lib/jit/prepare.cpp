#include "jit/prepare.hpp"

#include <algorithm>

#include "cache/cache.hpp"
#include "diagnose/ptx_errors.hpp"
#include "diagnose/types.hpp"
#include "jit/machine.hpp"
#include "jit/run/assemble.hpp"
#include "rewrite/per_kernel.hpp"
#include "support/loaded_binary.hpp"
#include "support/log.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using Action = Step::Action;

std::optional<Image> find_assembled(const Path& file, const Task& task) {
    constexpr std::size_t large = std::size_t{256} << 10;
    const LoadOptions& options = task.options;
    const std::string name = printable_line(file.str());
    const bool may_hit = file.str().ends_with(".ptx") && task.read == nullptr && !options.on_demand &&
                         options.imports.empty() && assembly_key({}, name, options.limits, task) &&
                         idle_options({{{.name = name, .kind = InputFacts::Kind::ptx}}}, task).empty();
    // Keys are made from cleaned text, so a file that needs any cleaning simply misses.
    const std::optional<Digest> text =
        may_hit ? hash_file(file.str(), large, options.limits.file_bytes, thread_count(options.jit.threads))
                : std::nullopt;
    std::optional<Artifact> hit = text ? find_cached(*assembly_key(*text, name, options.limits, task)) : std::nullopt;
    return hit ? std::optional{to_image(*std::move(hit), name, Producer::nvcc, options.limits)} : std::nullopt;
}

/// For a step that makes nothing.
Prepared as_it_is(const Step& step, std::span<const Image> codes) {
    BuildRecord record = record_of(step);
    const bool made_here = codes.front().format() == Format::cubin && !codes.front().data().record.route.empty();
    if (made_here && step.warnings.empty()) record.route.clear();
    for (const Image& code : codes) record.inherit(code.data().record);
    record.from_cache = codes.front().from_cache();
    if (codes.size() == 1) record.indirect_calls = codes.front().data().record.indirect_calls;
    return {with_record(readable_for(step, codes.front()), std::move(record)), step.driver_flags};
}

}  // namespace

Preparation::Preparation(Inputs inputs, const Task& task) : task_{task}, inputs_{std::move(inputs)} {}

Preparation::Preparation(const std::vector<Path>& files, const Task& task) : task_{task}, unread_{files} {}

Prepared Preparation::first() {
    if (inputs_.images.empty()) {
        if (const auto hit = unread_.size() == 1 ? find_assembled(unread_.front(), task_) : std::nullopt)
            return finish({*hit});
        inputs_ = Inputs::read(unread_, task_);
    }
    const std::vector<Image>& images = inputs_.images;
    check_target(task_.target, images.front().name());

    std::vector<Image> codes;
    if (takes_imports(task_)) {
        for (const Image& image : images) {
            const std::optional<Image> ptx = select_ptx(image, task_.target);
            codes.push_back(select_code(ptx.value_or(image), task_.target, Purpose::link));
        }
    } else if (images.size() == 1 && !task_.always_link && !task_.prefer_lto) {
        codes.push_back(candidates_.emplace(images.front(), task_.target, Purpose::load).first());
    } else {
        for (const Image& image : images)
            codes.push_back(select_code(image, task_.target, task_.prefer_lto ? Purpose::link_lto : Purpose::link));
    }
    if (images.front().data().in_host_file && task_.goal != Goal::build && is_running(images.front().name()) &&
        !codes.front().variables().empty()) {
        warn_or_refuse(
            warnings_,
            fmt::format(
                "{} is part of the running program, and a load makes a separate copy of its variables, which the "
                "program's own kernels never see; cuload::this_program() reaches the real ones",
                images.front().name()),
            Cause::invalid_argument, task_.options);
    }
    for (std::string& warning : idle_options(inputs_.facts, task_))
        warn_or_refuse(warnings_, std::move(warning), Cause::invalid_argument, task_.options);
    return finish(prepare(std::move(codes)));
}

std::optional<Prepared> Preparation::instead_of(const Error& refusal) {
    // Another entry does no better in a lost context or on a full device.
    const bool of_this_entry = refusal.cause() != Cause::context_lost && refusal.cause() != Cause::resource_limit;
    const std::optional<Image> next = candidates_ && of_this_entry ? candidates_->next() : std::nullopt;
    if (!next) return std::nullopt;
    warnings_.push_back("another entry of the fatbin is used, after: " + refusal.message());
    return finish(prepare({*next}));
}

Prepared Preparation::prepare(std::vector<Image> codes) {
    codes_ = std::move(codes);
    for (const Image& code : codes_) {
        if (task_.options.strict) refuse_repairs(code);
        if (code.format() == Format::cubin && !code.data().repairs.empty())
            warnings_.push_back(
                fmt::format("{} has {}, which was put right", code.name(), join(code.data().repairs, " and ")));
    }
    Externs externs = takes_imports(task_) ? match_imports(codes_, task_.options.imports) : Externs{};
    for (std::string& warning : externs.warnings)
        warn_or_refuse(warnings_, std::move(warning), Cause::not_found, task_.options);
    // A load compares them with the owners as they are by then.
    for (const Extern& each : task_.goal == Goal::check ? externs.supplied : std::vector<Extern>{})
        check_import(each.declared, each.import.owned, codes_.front().name());

    std::optional<Prepared> prepared = defer(codes_.front(), externs);
    if (!prepared) {
        std::vector<PointerTable> tables =
            externs.supplied.empty() ? std::vector<PointerTable>{} : redirect(codes_, externs);
        prepared = prepare_now();
        prepared->tables = std::move(tables);
    }
    prepared->externs = std::move(externs.supplied);
    return *std::move(prepared);
}

/// A check goes on to compile it all, which covers every lookup.
std::optional<Prepared> Preparation::defer(const Image& whole, const Externs& externs) {
    const LoadOptions& options = task_.options;
    const InputFacts facts = facts_of(whole);
    const std::optional<Step> step = codes_.size() == 1 ? plan_on_demand(facts, task_) : std::nullopt;
    if (!step) return std::nullopt;
    const Image ptx = options.kernels.empty() ? whole : keep_kernels(whole, options.kernels);
    auto partition = std::make_shared<const Partition>(ptx, externs.symbols());
    if (const std::optional<std::string> obstacle = partition->obstacle()) {
        warn_or_refuse(warnings_, fmt::format("{} is compiled whole and not on demand, as {}", ptx.name(), *obstacle),
                       Cause::invalid_argument, options);
        return std::nullopt;
    }
    if (task_.goal == Goal::check) return std::nullopt;
    check_ptx_limits(ptx, task_.target);
    Prepared prepared = RouteWalk{{{*step}}}.next([&](const Step& only) { return as_it_is(only, {&ptx, 1}); });
    prepared.partition = std::move(partition);
    return prepared;
}

Prepared Preparation::prepare_now() {
    if (codes_.size() == 1 && codes_.front().format() == Format::ptx) return prepare_ptx(codes_.front());

    std::vector<InputFacts> facts;
    for (std::size_t i = 0; i < codes_.size(); ++i) {
        facts.push_back(facts_of(codes_[i]));
        if (facts.back().has_ptx_beside && facts.back().needs_link)
            facts.back().has_ptx_beside = select_ptx(inputs_.images[i], task_.target).has_value();
    }
    const Route route = plan(facts, task_, local_tools());
    const bool finished = facts.size() == 1 && !facts[0].needs_link && facts[0].kind != InputFacts::Kind::lto;
    if (!finished || route.steps.front().action != Action::use_as_is) return link(route);
    return RouteWalk{route}.next([&](const Step& step) { return as_it_is(step, codes_); });
}

Prepared Preparation::prepare_ptx(Image whole) {
    const LoadOptions& options = task_.options;
    const Limits& limits = whole.data().limits;
    std::optional<Digest> key = assembly_key({}, {}, limits, task_);
    if (key) key = assembly_key(whole.data().digest(), whole.name(), limits, task_);
    // The same name may mean another instantiation.
    if (!options.kernels.empty() && !whole.data().record.aliases.empty()) key.reset();
    const auto assembled = [&](Artifact artifact) {
        return Prepared{to_image(std::move(artifact), whole.name(), whole.data().producer, limits, {&whole, 1})};
    };
    if (std::optional<Artifact> hit = key ? find_cached(*key) : std::nullopt) return assembled(*std::move(hit));

    const Image ptx = options.kernels.empty() || task_.always_link ? whole : keep_kernels(whole, options.kernels);
    const ptx::Outline& outline = ptx.data().outline();
    InputFacts facts = facts_of(ptx);
    // The link either refuses what is undefined, or adds the device runtime for it.
    facts.needs_link = !outline.symbols.undefined.empty();
    facts.harmed_by_link = task_.background && loses_alignment_in_link(outline);
    codes_ = {ptx};
    const Route route = plan({&facts, 1}, task_, local_tools());
    if (facts.needs_link || task_.always_link || task_.prefer_lto) return link(route);

    check_ptx_limits(ptx, task_.target);
    return RouteWalk{route}.next([&](Step step) {
        if (const std::optional<std::string> doubt = task_.goal == Goal::check ? doubt_about_ptx(ptx) : std::nullopt)
            step.warnings.push_back(std::string{not_verified} + *doubt);
        if (step.action == Action::driver_link) return Prepared{Link{codes_, task_}.run(step)};
        if (step.action != Action::ptxas && step.action != Action::ptxas_per_kernel) return as_it_is(step, codes_);
        step.warnings.insert(step.warnings.begin(), ptx.warnings().begin() + std::ssize(whole.warnings()),
                             ptx.warnings().end());
        return assembled(cached(key.value_or(Digest{}), key.has_value(), [&] { return assemble(step, ptx, task_); }));
    });
}

Prepared Preparation::link(const Route& route) {
    return RouteWalk{route}.next([&](const Step& step) {
        if (step.action == Action::take_ptx) {
            std::vector<Image> codes = codes_;
            for (std::size_t i = 0; i < codes.size(); ++i) {
                if (codes[i].data().toolkit > step.release)
                    codes[i] = select_ptx(inputs_.images[i], task_.target).value();
            }
            warnings_.insert(warnings_.end(), step.warnings.begin(), step.warnings.end());
            return prepare(std::move(codes));
        }
        const Link checked{codes_, task_};
        return step.action == Action::use_as_is ? as_it_is(step, codes_) : Prepared{checked.run(step)};
    });
}

Prepared Preparation::finish(Prepared prepared) const {
    std::vector<std::string> warnings = warnings_;
    if (std::optional<std::string> doubt = doubt_about(prepared.code, task_.target))
        warn_or_refuse(warnings, *std::move(doubt), Cause::wrong_architecture, task_.options);
    // It is no fault of the image's, and the application may well launch that kernel, so strict lets it pass.
    if (std::optional<std::string> note = note_on_constructors(prepared.code)) warnings.push_back(*std::move(note));
    prepared.code = with_warnings(prepared.code, warnings);
    const auto is_unverified = [](const std::string& warning) { return warning.starts_with(not_verified); };
    if (prepared.code.format() == Format::cubin && std::ranges::none_of(prepared.code.warnings(), is_unverified)) {
        for (const std::string& name : task_.options.kernels) prepared.code.kernel(name);
    }
    for (const std::string& warning : prepared.code.warnings())
        log(task_.piece ? LogLevel::debug : LogLevel::warning, "{}", warning);
    return prepared;
}

}  // namespace cuload::detail
