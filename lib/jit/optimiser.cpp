#include "jit/optimiser.hpp"

#include <algorithm>

#include "cache/cache.hpp"
#include "diagnose/logs.hpp"
#include "image/ptx/lexer.hpp"
#include "image/symbols/symbols.hpp"
#include "jit/run/lto_symbols.hpp"
#include "jit/run/run.hpp"
#include "names/demangle.hpp"
#include "platform/memory.hpp"
#include "rewrite/partition.hpp"
#include "rewrite/ties.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

[[noreturn]] void refuse(std::string_view reason) { fail(Cause::link_failed, reason, {}); }

/// Gives statics the symbols that they have in a whole build.
Blob without_static_prefixes(const Blob& ptx) {
    const std::string_view text = ptx.text();
    const std::size_t at = find_bytes(text, " __nv_static_");
    if (at == std::string_view::npos) return ptx;
    const std::string_view symbol = ptx::Lexer{text.substr(at)}.peek().text;
    const std::string_view prefix = symbol.substr(0, symbol.size() - without_static_prefix(symbol).size());
    return prefix.empty() ? ptx : Blob::copy_of(replace_all(text, prefix, ""));
}

/// Whether the address of a constant may pass between the joint piece and a kernel that is not in this module.
bool may_share_constants(const Image& core, const Ties& ties) {
    const Partition partition{core, {}};
    const auto is_in_joint_piece = [&](const Variable& each) {
        return each.space == Space::constant && partition.readers_of(each.symbol).contains(Partition::joint);
    };
    const auto may_receive = [&](const std::string& kernel) {
        return ties.with_constants.contains(kernel) && partition.home_of(kernel) == Partition::joint;
    };
    return std::ranges::any_of(core.data().outline().symbols.variables, is_in_joint_piece) ||
           std::ranges::any_of(ties.tied, may_receive);
}

}  // namespace

Optimiser::Optimiser(const Image& lto, Step linker, const Task& task)
    : lto_{lto}, linker_{std::move(linker)}, cache_{task.options.compile.cache}, listing_{lto}, core_{lto} {
    parallel_for(2, task.threads, [&](std::size_t job) {
        if (job == 0) listing_ = link({"-O0"}, "listing the kernels of " + lto.name());
        if (job == 1) core_ = optimise({});
    });
    BuildRecord record = lto.data().record;
    record.route.push_back(linker_.taken());
    for (auto& [expression, symbol] : record.aliases) symbol = std::string{without_static_prefix(symbol)};
    listing_ = with_record(listing_, record);
    check_listing(core_, task);

    const Image core = make_core(core_, task);
    const Image completed = with_text(core, std::string{core.data().blob.text()} + needs_of_late_kernels(core));
    ImageContent content = static_cast<const ImageContent&>(completed.data());
    content.record = std::move(record);
    for (const KernelInfo& kernel : listing_.data().outline().symbols.kernels) {
        if (task.options.kernels.empty() && !core.data().outline().by_name.contains(kernel.symbol))
            content.late_kernels.push_back(kernel);
    }
    core_ = make_image(std::move(content));
}

Image Optimiser::link(const std::vector<std::string>& flags, std::string_view doing) const {
    Step step = linker_;
    step.flags.insert(step.flags.end(), flags.begin(), flags.end());
    Artifact artifact = cached(key_of(step, lto_.data().digest()), cache_, [&] {
        log(LogLevel::debug, "{}", doing);
        const Linked linked = link_with_nvjitlink({{link_item(lto_)}}, step.flags);
        if (!linked.ptx) refuse(fmt::format("nvJitLink failed ({})", first_complaint(linked.log).text));
        return Artifact{.code = without_static_prefixes(*linked.ptx)};
    });
    artifact.record.from_source = true;
    return to_image(std::move(artifact), lto_.name(), lto_.data().producer, lto_.data().limits);
}

Image Optimiser::optimise(const std::set<std::string>& kernels) const {
    // Without the first, constants are removed in silence. Without a second, every kernel is kept.
    std::vector<std::string> flags{"-variables-used=*", "-kernels-used=cuload$none"};
    for (const std::string& kernel : kernels) flags.push_back("-kernels-used=" + kernel);
    Image ptx =
        link(flags, fmt::format("optimising {} for: {}", lto_.name(), join({kernels.begin(), kernels.end()}, " ")));
    for (const std::string& kernel : kernels) {
        if (!ptx.data().outline().by_name.contains(kernel)) refuse("nvJitLink dropped " + source_name(kernel));
    }
    return ptx;
}

void Optimiser::check_listing(const Image& bare, const Task& task) const {
    const ptx::Outline& outline = listing_.data().outline();
    if (!outline.understood) refuse("it has a statement that cuload does not know");
    if (outline.symbols.kernels.empty()) refuse("it has no kernels");
    for (const Symbol& each : outline.symbols.undefined) {
        if (!takes_imports(task) || listing_.data().graph()[outline.by_name.at(each.symbol)].is_code())
            refuse(fmt::format("it uses {} and does not define it", excerpt(source_name(each.symbol))));
    }
    for (const Variable& each : outline.symbols.variables) {
        if (each.linkage == Linkage::external && !bare.data().outline().by_name.contains(each.symbol))
            refuse(fmt::format("nvJitLink dropped {}", excerpt(source_name(each.symbol))));
    }
}

Image Optimiser::make_core(const Image& bare, const Task& task) const {
    const Ties ties{listing_, bare, task.threads};
    std::set<std::string> kernels = ties.tied;
    for (const std::string& name : task.options.kernels) kernels.insert(listing_.kernel(name).symbol);
    Image core = kernels.empty() ? bare : optimise(kernels);
    const bool lacks_some = !std::ranges::includes(kernels, ties.with_constants);
    if (!lacks_some || !task.options.kernels.empty() || !may_share_constants(core, ties)) return core;
    kernels.insert(ties.with_constants.begin(), ties.with_constants.end());
    return optimise(kernels);
}

/// The core keeps the late kernels' string literals, so that each has one address, and their dynamic shared memory, so
/// that all of it has one alignment. It also gets a function that uses their imports, so that those are bound.
std::string Optimiser::needs_of_late_kernels(const Image& core) const {
    const ptx::Graph& all = listing_.data().graph();
    const ptx::Outline& present = core.data().outline();
    std::string text;
    std::size_t literals = 0;
    for (const Variable& each : all.outline().symbols.variables) {
        const auto is_twin = [&](const Variable& own) {
            return is_literal(own.symbol) && has_same_contents(own, each);
        };
        if (!is_literal(each.symbol) || each.initialised_with_address ||
            std::ranges::any_of(present.symbols.variables, is_twin))
            continue;
        text += replace_all(all[all.outline().by_name.at(each.symbol)].text, each.symbol,
                            fmt::format("$str$late${}", ++literals)) +
                '\n';
    }
    for (const ptx::Statement& each : all.outline().statements) {
        if (each.role == ptx::Role::shared_variable && !each.defined && !present.by_name.contains(each.name))
            text += fmt::format("{}\n", each.text);
    }
    std::string uses;
    for (const Symbol& each : all.outline().symbols.undefined) {
        if (!present.by_name.contains(each.symbol))
            text += fmt::format("{}\n", all[all.outline().by_name.at(each.symbol)].text);
        uses += fmt::format(" mov.u64 %address, {};", each.symbol);
    }
    return uses.empty() ? text : text + fmt::format(".func cuload$imports() {{ .reg .u64 %address;{} ret; }}\n", uses);
}

std::set<std::string> Optimiser::readers_of(std::string_view symbol) const {
    const ptx::Graph& all = listing_.data().graph();
    const auto found = all.outline().by_name.find(symbol);
    return found == all.outline().by_name.end() ? std::set<std::string>{} : kernels_using(all, {found->second});
}

Image Optimiser::whole(const Image& core) const {
    ImageContent content = static_cast<const ImageContent&>(lto_.data());
    content.record = core.data().record;
    content.record.indirect_calls = core.data().outline().calls_indirectly ? IndirectCalls::some : IndirectCalls::none;
    content.given_symbols = core.symbols();
    std::erase_if(content.given_symbols->functions, [](const Symbol& each) { return each.symbol == "cuload$imports"; });
    return make_image(std::move(content));
}

}  // namespace cuload::detail
