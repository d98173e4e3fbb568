#include "live/live_file.hpp"

#include "image/ptx/function_pointers.hpp"
#include "image/select.hpp"
#include "image/symbols/symbols.hpp"
#include "jit/machine.hpp"
#include "names/demangle.hpp"
#include "reload/carry_rules.hpp"
#include "runtime/kernels/attributes.hpp"
#include "runtime/modules/whole.hpp"
#include "runtime/unit.hpp"
#include "source/compile.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// The entry that runs on this GPU, or that went into the link which does.
Image code_in(const Image& fatbin, const Context& context) {
    return select_code(fatbin, target_in(context), Purpose::load);
}

/// Kernels of other files would go on calling the old code of its functions.
void expect_no_shared_code(const Image& own, std::span<const Image> others, const Context& context) {
    if (!own.undefined().empty()) {
        const Symbol& first = own.undefined().front();
        refuse_until_restart(is_device_runtime(first.symbol)
                                 ? "its kernels use the device runtime, as for launching kernels"
                                 : fmt::format("it uses {} from another file, through -rdc", first.name));
    }
    for (const Image& other : others) {
        const Image code = code_in(other, context);
        for (const Symbol& used : code.undefined()) {
            if (std::ranges::count(own.functions(), used.symbol, &Symbol::symbol) != 0 ||
                std::ranges::count(own.kernels(), used.symbol, &Symbol::symbol) != 0)
                refuse_until_restart(fmt::format("another file calls its {}, through -rdc", used.name));
        }
    }
}

/// A kernel can work on its own copies of the constants only if their addresses go nowhere else.
bool can_copy_constants(const Image& ptx, std::span<const KernelInfo* const> changed) {
    const Partition partition{ptx, {}};
    const auto is_joint = [&](const Symbol* each) { return partition.home_of(each->symbol) == Partition::joint; };
    const auto is_tied = [&](const Variable& each) {
        return each.space == Space::constant && (each.initialised_with_address || is_joint(&each) ||
                                                 (partition.readers_of(each.symbol).contains(Partition::joint) &&
                                                  std::ranges::any_of(changed, is_joint)));
    };
    return !partition.obstacle() && std::ranges::none_of(ptx.variables(), is_tied);
}

}  // namespace

Input LiveFile::compile(const Edition& edition, Arch arch, const Context& context, DependencyList* read) {
    LoadOptions options{.compile = edition.options()};
    options.compile.arch = arch;
    Task task = load_task(context, options);
    task.background = true;
    return compile_source({edition.path, edition.text, Origin::file}, task, {.dependencies = read});
}

Arch LiveFile::arch_of(const Part& part, const Context& context) {
    const Image code = code_in(fatbins_of(part.unit).at(part.index), context);
    const Arch arch = code.entries().front().arch;
    const int written_for = code.data().written_for;
    return written_for == 0 || written_for == arch.sm() ? arch : Arch{written_for};
}

LiveFile::LiveFile(const BuildStep& step, const Input& start, Part part, const Context& context)
    : part_{std::move(part)}, context_{context}, arch_{arch_of(part_, context)}, at_start_{start.image} {
    std::vector<Image> fatbins = fatbins_of(part_.unit);
    const Image fatbin = fatbins.at(part_.index);
    const Image code = code_in(fatbin, context);
    is_linked_ = fatbins.size() > 1;
    fatbins.pop_back();
    built_ = code.symbols();
    expect_built_from(step, start, fatbin, code);
    expect_no_shared_code(start.image, fatbins, context);
}

/// A database can be stale, and may have options that cuload leaves out.
void LiveFile::expect_built_from(const BuildStep& step, const Input& start, const Image& fatbin,
                                 const Image& code) const {
    if (code.format() == Format::lto) refuse_until_restart("it is optimised at link time, with -dlto");
    const auto ptx = std::ranges::find_if(
        fatbin.entries(), [&](const Entry& each) { return each.kind == Format::ptx && each.arch == arch_; });
    std::optional<std::string> difference;
    if (ptx != fatbin.entries().end()) {
        difference =
            first_difference(start.image, fatbin.extract(static_cast<std::size_t>(ptx - fatbin.entries().begin())));
    } else {
        Task task = start.source_task.value();
        task.goal = Goal::compile;
        task.target = {code.entries().front().arch};
        task.options.compile.arch.reset();
        task.quiet = true;
        difference = first_difference(std::get<Loadable>(Preparation{{start}, task}.first()).code, code);
    }
    if (!difference) return;

    std::string cause = "write the database again, and build";
    const std::optional<Version> theirs = code.data().toolkit;
    if (const std::optional<Version> ours = local_tools().nvcc(); theirs && ours && theirs != ours) {
        cause = fmt::format("it was built with CUDA {}, and saves are compiled with CUDA {}, so set CULOAD_TOOLKIT",
                            theirs->str(), ours->str());
    } else if (const Dependency* const newer = step.newer_than(Stamp::of(part_.unit.binary.path()))) {
        cause = fmt::format("{} was edited after the program was built", file_name(newer->path));
    } else if (!step.unknown_options().empty()) {
        cause = "cuload does not know the options " + printable_line(join(step.unknown_options(), " "));
    }
    fail(Cause::type_mismatch,
         fmt::format("its command in the database does not give the code that the program has for {}; {}",
                     excerpt(*difference), cause),
         "then restart the program");
}

void LiveFile::carry_attributes(const std::string& symbol, const Generation::Kernel& successor) const {
    const KernelInfo& kernel = program_->image().kernel(symbol);
    copy_attributes({&kernel, program_->function_of(kernel)}, {successor.info, successor.function}, context_.device);
}

/// Empty where the link has dropped it, since no kernel used it.
std::optional<CUdeviceptr> LiveFile::address_of(const Variable& built) {
    const Image& registered = program_->image();
    const auto known = std::ranges::find(registered.variables(), built.symbol, &Variable::symbol);
    std::optional<CUdeviceptr> address;
    const bool asks_runtime = built.space == Space::managed || !is_linked_ || registered.kernels().empty();
    if (known != registered.variables().end() && asks_runtime) return program_->storage_of(*known).address;
    if (!registered.kernels().empty()) address = find_address(program_->module_of(built.symbol), built.symbol);
    if (!address && !is_linked_) refuse_until_restart(fmt::format("the driver does not tell where {} is", built.name));
    return address;
}

Addresses LiveFile::find_variables(const Image& saved, const Generation* ready) {
    Addresses addresses;
    for (const Variable& each : saved.variables()) {
        if (is_literal(each.symbol) || each.size == 0) continue;
        const Variable* const built = successor(each, saved.variables(), built_.variables);
        if (const std::optional<CUdeviceptr> address = built != nullptr ? address_of(*built) : std::nullopt) {
            if (each.space != Space::constant && *address % each.alignment != 0)
                refuse_until_restart(fmt::format("new code wants {} aligned to {} bytes", each.name, each.alignment));
            addresses[each.symbol] = *address;
        } else if (ready != nullptr && ready->added.contains(each.name)) {
            const auto& [old, kept] = ready->added.at(each.name);
            if (can_stay(old, each) && old.initial == each.initial && !each.initialised_with_address &&
                kept % each.alignment == 0)
                addresses[each.symbol] = kept;
        }
    }
    return addresses;
}

void LiveFile::note_tables(const Image& saved, const Addresses& addresses, Tables& tables) const {
    for (const Variable& each : saved.variables()) {
        const Variable* const built = successor(each, saved.variables(), built_.variables);
        if (built == nullptr || !addresses.contains(each.symbol) || each.initialised_with_address) continue;
        const CUdeviceptr address = addresses.at(each.symbol);
        if (built->initial == each.initial && !tables.contains(address)) continue;
        // A write of zeros leaves no trace, and is how a program clears its state.
        if (built->initial.empty() && each.space != Space::constant && !each.read_only)
            refuse_until_restart(
                fmt::format("{} has gained an initial value, and the program may have cleared it", each.name));
        const auto host = std::ranges::find(part_.unit.symbols, built->symbol,
                                            [](const Registration& one) { return std::string_view{one.symbol}; });
        tables[address] = {each.name, host != part_.unit.symbols.end() ? host->host : nullptr, built->initial_value(),
                           each.initial_value()};
    }
}

Generation LiveFile::build(const Input& saved, const Generation* ready) {
    const UnitInUse in_use{part_.unit, nullptr};
    if (!in_use) return {at_start_};
    if (!program_) program_ = instance_of(part_.unit, context_, nullptr);
    Generation next{DeviceCode{saved.image}};
    const Image& image = next.saved.ptx;
    const Image& last = ready != nullptr ? ready->saved.ptx : at_start_.ptx;
    const std::vector<const KernelInfo*> changed = expect_agreement(at_start_, next.saved);
    expect_none_renamed(last, image);
    if (is_linked_ && next.saved.prints.addressed != at_start_.prints.addressed)
        refuse_until_restart(
            "with -rdc, the function pointers and virtual tables that the program holds lead to the built code");
    const Addresses addresses = find_variables(image, ready);
    if (ready != nullptr) std::tie(next.added, next.tables) = std::tie(ready->added, ready->tables);
    note_tables(image, addresses, next.tables);
    if (!changed.empty()) load(next, saved, changed, addresses);
    return next;
}

void LiveFile::load(Generation& next, Input saved, std::span<const KernelInfo* const> changed,
                    const Addresses& addresses) {
    const Image& ptx = next.saved.ptx;
    // Only the whole file gives its functions the addresses that the build gave them.
    const bool has_pointers = std::ranges::any_of(
        changed, [&](const KernelInfo* each) { return next.saved.prints.with_pointers.contains(each->name); });
    if (has_pointers || !can_copy_constants(ptx, changed)) saved.image = with_global_constants(ptx);
    // The pieces are whole programs, even of a file that is built with -rdc.
    Task& task = saved.source_task.value();
    task.options.compile = {};
    task.options.on_demand = !has_pointers && !ptx.data().graph().is_for_debugger();
    task.quiet = true;
    for (const Variable& each : saved.image.variables()) {
        if (each.space != Space::constant && addresses.contains(each.symbol))
            task.elsewhere[each.symbol] = addresses.at(each.symbol);
    }
    Instance& code = *(next.code = compile_instance({saved}, task, context_));
    code.compile(std::vector<const Symbol*>{changed.begin(), changed.end()}, Wait::yes);
    code.load();
    if (has_pointers) expect_same_function_addresses(next, addresses);

    for (const KernelInfo* const each : changed) {
        const KernelInfo* const built = successor(*each, ptx.kernels(), built_.kernels);
        if (built == nullptr)
            refuse_until_restart(fmt::format("which kernel is {} cannot be told", excerpt(each->name)));
        Generation::Kernel& kernel = next.kernels[built->symbol] = {each, code.function_of(*each)};
        for (const auto& [symbol, copy] : code.copies_in(*each)) {
            if (addresses.contains(symbol))
                kernel.constants.push_back({copy, addresses.at(symbol), ptx.variable(symbol).size});
        }
    }
    for (const Variable& each : ptx.variables()) {
        if (!is_compiler_made(each) && each.space != Space::constant && !addresses.contains(each.symbol))
            next.added[each.name] = {each, code.storage_of(each).address};
    }
}

/// In a module that is not linked, a function's address is a small number, which only the driver's tables show.
void LiveFile::expect_same_function_addresses(const Generation& next, const Addresses& addresses) const {
    const Image& ptx = next.saved.ptx;
    std::set<std::string> compared;
    std::map<std::string_view, bool> is_same;
    for (const auto& [function, taker] : ptx::taken_addresses(ptx.data().graph())) {
        if (taker->is_code() || !addresses.contains(taker->name)) continue;
        const auto [same, is_new] = is_same.try_emplace(taker->name);
        if (is_new) {
            const Variable& table = ptx.variable(taker->name);
            same->second = read_initial_value(*next.code, table) ==
                           SideStream{"read a table"}.read(addresses.at(table.symbol), table.size);
        }
        if (same->second) compared.insert(source_name(function->name));
    }
    for (const auto& [name, digest] : next.saved.prints.addressed) {
        if (!compared.contains(name))
            refuse_until_restart(fmt::format(
                "an edited kernel uses function pointers or virtual calls, and {} may have another address in new code",
                excerpt(name)));
    }
    if (is_linked_ && next.saved.prints.addressed.empty())
        refuse_until_restart("an edited kernel calls functions of another file through pointers");
}

}  // namespace cuload::detail
