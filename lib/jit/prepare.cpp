#include "jit/prepare.hpp"

#include <algorithm>
#include <cassert>

#include "cache/outlines.hpp"
#include "diagnose/link_errors.hpp"
#include "diagnose/ptx_errors.hpp"
#include "diagnose/types.hpp"
#include "image/reach.hpp"
#include "image/symbols/symbols.hpp"
#include "jit/machine.hpp"
#include "jit/optimiser.hpp"
#include "jit/run/assemble.hpp"
#include "platform/library.hpp"
#include "rewrite/per_kernel.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

std::optional<Digest> request_for(const Image& ptx, const Task& task) {
    // The key lacks the aliases by which `kernels` is resolved, so such a request has none.
    const bool resolves_aliases = !task.options.kernels.empty() && !ptx.data().record.aliases.empty();
    if (resolves_aliases || !request_key({}, {}, ptx.data().limits, task)) return std::nullopt;
    return request_key(ptx.data().digest(), ptx.name(), ptx.data().limits, task);
}

void require_kernels(const Image& code, const std::vector<std::string>& names) {
    for (const std::string& name : names) code.kernel(name);
}

/// Compiled code is not what these options ask for, unless it was compiled with them in this process.
void refuse_lost_options(std::span<const Input> inputs, const CompileOptions& options) {
    std::set<std::string> lost = macros_and_instances(options);
    for (const Input& input : inputs) {
        if (input.source_task) return;
        for (const std::string& option : input.image.data().record.made_with) lost.erase(option);
    }
    if (lost.empty()) return;
    fail(Cause::invalid_argument,
         fmt::format("{} is compiled already, so it cannot be given {}", inputs.front().image.name(),
                     excerpt(*lost.begin())),
         "give its source, or leave out CompileOptions::defines and instantiate (the tool's -D and --instantiate)");
}

/// What stands in for the result of a device link that has no code for the GPU.
std::vector<Image> parts_to_link(const Image& image, const Target& target) {
    const std::span<const Image> kept = inputs_to_relink(image, target.arch);
    std::vector<Image> parts{kept.begin(), kept.end()};
    // A link of PTX alone has no entries, so only its inputs can tell which GPUs it is for.
    if (image.entries().empty() && image.data().link_inputs) parts = *image.data().link_inputs;
    const auto calls_runtime = [](const Image& part) {
        return std::ranges::any_of(part.symbols().undefined,
                                   [](const Symbol& each) { return is_device_runtime(each.symbol); });
    };
    const auto is_too_new_runtime = [&](const Image& part) {
        return is_device_runtime(part) && release_of(smallest_entry(part)) > target.driver;
    };
    const auto runtime = target.driver ? std::ranges::find_if(parts, is_too_new_runtime) : parts.end();
    if (runtime == parts.end()) return parts;
    std::vector<Image> others{parts.begin(), runtime};
    others.insert(others.end(), runtime + 1, parts.end());
    return std::ranges::any_of(others, calls_runtime) ? parts : others;
}

}  // namespace

Prepared Preparation::first() {
    assert(swap_locks_held == 0);
    if (inputs_.front().is_result) return Loadable{finish(inputs_.front().image, false)};
    if (inputs_.size() == 1) {
        const std::vector<Image> parts = parts_to_link(inputs_.front().image, task_.target);
        if (!parts.empty()) inputs_ = inputs_of(parts);
    }
    adopt_options_of_sources();
    choose_entries();
    if (codes_.size() == 1 && remembers_outlines(task_)) remember_outline(codes_.front());
    warn_of_inputs();
    return prepare_entries();
}

Prepared Preparation::prepare_entries() {
    while (true) {
        Externs externs = bind_imports();
        externs.elsewhere = task_.elsewhere;
        if (!task_.elsewhere.empty()) {
            with_definitions_ = codes_;
            for (Image& code : codes_) code = without_definitions(code, task_.elsewhere);
        }
        if (std::optional<Parted> parted = part(externs)) return *std::move(parted);
        std::vector<Image> codes = codes_;
        std::vector<PointerTable> tables =
            externs.symbols().empty() ? std::vector<PointerTable>{} : redirect(codes, externs);
        const auto [code, step] = make_code(std::move(codes));
        if (code)
            return Loadable{finish(*code, step.unverified), step.driver_flags, std::move(externs.supplied),
                            std::move(tables)};
        take_ptx(step);
    }
}

std::optional<Loadable> Preparation::instead_of(const Error& refusal) {
    // Another entry does no better in a lost context or on a full device.
    const bool of_this_entry = refusal.cause() != Cause::context_lost && refusal.cause() != Cause::resource_limit;
    const std::optional<Image> next = candidates_ && of_this_entry ? candidates_->next() : std::nullopt;
    if (!next) return std::nullopt;
    const bool was_on_demand = task_.is_on_demand();
    task_.options.on_demand = task_.options.on_demand_source = false;
    warnings_.push_back(fmt::format("another entry of the fatbin is used{}, after: {}",
                                    was_on_demand ? ", whole and not on demand" : "", refusal.message()));
    codes_ = {*next};
    return std::get<Loadable>(prepare_entries());
}

void Preparation::adopt_options_of_sources() {
    const auto for_assembler = [](const Task& task) {
        const JitOptions& jit = task.options.jit;
        return std::tuple{jit.optimization, jit.max_registers, jit.line_info, jit.debug, task.ptxas_flags};
    };
    const auto for_results = [&](const Task& task) {
        std::vector<std::string> flags = changing_results(task.ptxas_flags);
        if (task_.prefer_lto) flags.insert(flags.end(), task.lto_flags.begin(), task.lto_flags.end());
        return flags;
    };
    const Input* first = nullptr;
    for (const Input& input : inputs_) {
        if (!input.source_task || input.image.format() == Format::cubin) continue;
        if (first == nullptr) {
            first = &input;
            task_.options.jit = input.source_task->options.jit;
            task_.ptxas_flags = input.source_task->ptxas_flags;
            if (task_.prefer_lto) task_.lto_flags = input.source_task->lto_flags;
        } else if (for_results(*input.source_task) != for_results(task_)) {
            const auto spelled = [&](const Task& task) {
                return for_results(task).empty() ? "none" : join(for_results(task), " ");
            };
            fail(Cause::invalid_argument,
                 fmt::format(
                     "{} and {} differ in options that change results, and one link takes one set: {} against {}",
                     first->image.name(), input.image.name(), spelled(task_), spelled(*input.source_task)),
                 "give both the same options; or compile each to a relocatable cubin, with no link-time optimisation, "
                 "and link those");
        } else if (for_assembler(*input.source_task) != for_assembler(task_)) {
            warnings_.push_back(fmt::format("{} is assembled with the options of {}, since one link takes one set",
                                            input.image.name(), first->image.name()));
        }
    }
}

void Preparation::choose_entries() {
    check_target(task_.target, inputs_.front().image.name());
    for (const Input& input : inputs_) {
        const Image& image = input.image;
        if (takes_imports(task_)) {
            codes_.push_back(select_code(select_ptx(image, task_.target).value_or(image), task_.target, Purpose::link));
        } else if (inputs_.size() == 1 && !task_.always_link && !task_.prefer_lto) {
            codes_.push_back(candidates_.emplace(image, task_.target, Purpose::load).first());
        } else {
            codes_.push_back(select_code(image, task_.target, task_.prefer_lto ? Purpose::link_lto : Purpose::link));
        }
    }
}

void Preparation::warn_of_inputs() {
    const Image& first = inputs_.front().image;
    if (first.data().in_host_file && task_.goal != Goal::build && !task_.for_its_owner && is_running(first.name()) &&
        !std::ranges::all_of(codes_.front().variables(), &Variable::internal)) {
        fail(Cause::invalid_argument,
             fmt::format(
                 "{} is part of the running program, and a load would make a second copy of its variables, which "
                 "the program's own kernels never see",
                 first.name()),
             "cuload::this_program() reaches the real ones; for a separate copy, load the file's bytes with "
             "Image::from_bytes");
    }
    std::vector<InputFacts> facts;
    for (std::size_t i = 0; i < codes_.size(); ++i) {
        InputFacts& each = facts.emplace_back(facts_of(codes_[i]));
        each.name = inputs_[i].image.name();
        each.chosen_by_name = inputs_[i].image.data().chosen_by_name;
        if (inputs_[i].source_task) each.kind = InputFacts::Kind::source;
    }
    refuse_lost_options(inputs_, task_.options.compile);
    for (std::string& warning : idle_options(facts, task_)) warn(std::move(warning), Cause::invalid_argument);
}

Externs Preparation::bind_imports() {
    for (const Image& code : codes_) {
        if (code.data().repairs.empty()) continue;
        // Text as an editor saves it is no cause for alarm.
        const std::string repaired =
            fmt::format("{} has {}, which was put right", code.name(), join(code.data().repairs, " and "));
        warn_or_refuse(warnings_, code.format() == Format::cubin ? repaired : "", explain_repairs(code), task_.options);
    }
    if (!takes_imports(task_)) return {};
    Externs externs = match_imports(codes_, task_.options.imports);
    for (std::string& warning : externs.warnings) warn(std::move(warning), Cause::not_found);
    if (task_.goal != Goal::check) return externs;  // a load compares them with the owners as they are by then
    for (const Extern& each : externs.supplied) check_import(each.declared, each.import.owned, codes_.front().name());
    return externs;
}

std::optional<Parted> Preparation::part(const Externs& externs) {
    const Image& whole = codes_.front();
    const std::optional<Step> step = codes_.size() == 1 ? plan_on_demand(facts_of(whole), task_) : std::nullopt;
    if (!step) return std::nullopt;
    const Image ptx = task_.options.kernels.empty() ? whole : keep_kernels(whole, task_.options.kernels);
    auto partition = std::make_shared<const Partition>(ptx, externs.symbols());
    if (const std::optional<std::string> obstacle = partition->obstacle()) {
        why_whole_ = fmt::format("{} is compiled whole and not on demand, as {}", ptx.name(), *obstacle);
        warn(why_whole_, Cause::invalid_argument);
        return std::nullopt;
    }
    if (task_.goal == Goal::check) return std::nullopt;  // it goes on to compile it all, which covers every lookup
    check_ptx_limits(ptx, task_.target);
    const Image code = finish(*follow({{*step}}, {task_, {&ptx, 1}}).code, false);
    const std::shared_ptr<const Optimiser>& optimiser = inputs_.front().optimiser;
    return Parted{optimiser ? optimiser->whole(code) : code, std::move(partition), externs.supplied, task_, optimiser};
}

Outcome Preparation::make_code(std::vector<Image> codes) {
    std::vector<InputFacts> facts;
    for (std::size_t i = 0; i < codes.size(); ++i) {
        InputFacts& each = facts.emplace_back(facts_of(codes[i]));
        if (each.has_ptx_beside && each.needs_link)
            each.has_ptx_beside = select_ptx(inputs_[i].image, task_.target).has_value();
    }
    if (codes.size() > 1 || codes.front().format() != Format::ptx)
        return follow(plan(facts, task_, local_tools()), {task_, codes});

    Image& ptx = codes.front();
    const std::optional<Digest> request = request_for(ptx, task_);
    if (auto hit = find_requested(request, ptx.name(), ptx.data().limits, codes)) return {std::move(hit), {}};
    const std::ptrdiff_t earlier_warnings = std::ssize(ptx.warnings());
    const Image cut =
        task_.options.kernels.empty() || task_.always_link ? ptx : keep_kernels(ptx, task_.options.kernels);
    ptx = with_record(cut, ptx.data().record);
    codes_ = codes;
    facts = {facts_of(ptx)};
    // The link either refuses what is undefined, or adds the device runtime for it.
    facts.front().needs_link = task_.goal != Goal::compile && !ptx.data().outline().symbols.undefined.empty();
    facts.front().harmed_by_link = task_.background && loses_alignment_in_link(ptx.data().graph());
    Route route = plan(facts, task_, local_tools());
    if (!route.links) check_ptx_limits(ptx, task_.target);
    const std::optional<std::string> unverifiable =
        task_.goal == Goal::check ? unverifiable_part_of(ptx) : std::nullopt;
    for (Step& step : route.steps) {
        // As the step's own, these are cached with its result, which a later load takes without cutting anything.
        step.warnings.insert(step.warnings.begin(), cut.warnings().begin() + earlier_warnings, cut.warnings().end());
        if (unverifiable) step.leave_unverified(*unverifiable);
    }
    return follow(route, {task_, codes, request});
}

void Preparation::take_ptx(const Step& step) {
    for (std::size_t i = 0; i < codes_.size(); ++i) {
        const std::optional<Version> built_by = codes_[i].data().toolkit;
        if (built_by <= step.release) continue;
        const Error too_new = cubin_too_new(codes_[i].name(), built_by.value(), step.release, task_.target);
        warn_or_refuse(warnings_, too_new.message() + ", so its PTX is compiled instead", too_new, task_.options);
        codes_[i] = select_ptx(inputs_[i].image, task_.target).value();
    }
    warnings_.insert(warnings_.end(), step.warnings.begin(), step.warnings.end());
}

Image Preparation::finish(const Image& code, bool unverified) const {
    std::vector<std::string> warnings = warnings_;
    if (std::optional<std::string> warning = architecture_warning(code, task_.target))
        warnings.push_back(*std::move(warning));
    Image result = with_warnings(code, warnings);
    if (!with_definitions_.empty()) result = with_variables_of(with_definitions_, result, task_.elsewhere);
    if (unverified || !why_whole_.empty()) {
        BuildRecord record = result.data().record;
        record.unverified = unverified;
        record.why_whole = why_whole_;
        result = with_record(result, std::move(record));
    }
    if (!unverified && result.format() == Format::cubin) require_kernels(result, task_.options.kernels);
    for (const std::string& warning : result.warnings())
        log(task_.quiet ? LogLevel::debug : LogLevel::warning, "{}", warning);
    return result;
}

}  // namespace cuload::detail
