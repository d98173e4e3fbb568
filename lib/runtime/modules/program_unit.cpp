#include "runtime/modules/program_unit.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "image/formats/read.hpp"
#include "image/select.hpp"
#include "image/symbols/layout_record.hpp"
#include "image/symbols/symbols.hpp"
#include "runtime/unit.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view program_name = "this program";

/// As in the toolkit's fatbinary_section.h.
struct Wrapper {
    int magic;
    int version;
    const std::byte* fatbin;
    /// In version 2, the inputs of the device link, up to a null.
    const std::byte* const* inputs;
};

Image image_at(const std::byte* fatbin) {
    struct Header {
        std::uint32_t magic;
        std::uint16_t version;
        std::uint16_t size;
        std::uint64_t entries_size;
    } header{};
    std::memcpy(&header, fatbin, sizeof header);
    return read_image(Blob::unowned({fatbin, header.size + header.entries_size}), program_name, {});
}

/// The inputs of a link come first, since they may have PTX, which knows the types.
std::vector<const std::byte*> fatbins_in(const RegisteredUnit& unit) {
    const auto* const wrapper = static_cast<const Wrapper*>(unit.wrapper);
    std::vector<const std::byte*> fatbins;
    for (const auto* input = wrapper->version == 2 ? wrapper->inputs : nullptr; input != nullptr && *input != nullptr;
         ++input)
        fatbins.push_back(*input);
    fatbins.push_back(wrapper->fatbin);
    return fatbins;
}

std::vector<Image> codes_of(const RegisteredUnit& unit, const Target& target) {
    const std::vector<const std::byte*> fatbins = fatbins_in(unit);
    std::vector<Image> codes;
    for (const std::byte* const& fatbin : fatbins) {
        try {
            codes.push_back(select_code(image_at(fatbin), target, Purpose::load));
        } catch (const Error&) {
            if (codes.empty() && &fatbin == &fatbins.back()) throw;
        }
    }
    return codes;
}

template <class T>
void take_details(std::vector<T>& named, const std::vector<Image>& codes, std::vector<T> Symbols::* list) {
    std::unordered_map<std::string_view, const T*> detailed;
    for (const Image& code : codes) {
        for (const T& each : code.symbols().*list) detailed.emplace(each.symbol, &each);
    }
    for (T& each : named) {
        if (const auto found = detailed.find(each.symbol); found != detailed.end()) each = *found->second;
    }
    // Its parameters are not known, and it may well have been linked away.
    if constexpr (std::is_same_v<T, KernelInfo>)
        std::erase_if(named, [&](const T& each) { return !detailed.contains(each.symbol); });
}

Image describe(const RegisteredUnit& unit, const Context& context) {
    Symbols symbols = named_symbols(unit);
    const std::vector<Image> codes = codes_of(unit, target_in(context));
    take_details(symbols.kernels, codes, &Symbols::kernels);
    take_details(symbols.variables, codes, &Symbols::variables);
    // clang registers no static that host code does not use. A kernel beside it leads to its module.
    if (codes.size() == 1 && !symbols.kernels.empty()) {
        std::unordered_set<std::string_view> registered;
        for (const Registration& each : unit.symbols) registered.insert(each.symbol);
        std::ranges::copy_if(
            codes.front().variables(), std::back_inserter(symbols.variables), [&](const Variable& each) {
                return each.linkage == Linkage::local && !is_compiler_made(each) && !registered.contains(each.symbol);
            });
    }
    return image_with(program_name, std::move(symbols));
}

class ProgramUnit final : public Instance {
public:
    ProgramUnit(const RegisteredUnit& unit, const Context& its_context, const void* caller)
        : Instance{its_context, describe(unit, its_context)}, unit_{unit}, caller_{caller} {
        lifelines.push_back(unit.alive);
        // The runtime does not give the address of an extern's copy. A kernel beside it leads to its module.
        for (const Registration& each : unit.symbols) {
            if (!each.is_extern || image_.kernels().empty()) hosts_.emplace(each.symbol, each.host);
        }
    }

    Storage own_storage_of(const Variable& variable) override {
        const UnitInUse in_use = use(variable);
        if (!hosts_.contains(variable.symbol)) return Instance::own_storage_of(variable);
        const void* const host = hosts_.at(variable.symbol);
        const RelaxedCapture relaxed{driver()};
        void* address = nullptr;
        if (variable.space == Space::managed) {
            unit_.runtime.load_unit(unit_.handle);
            address = *static_cast<void* const*>(host);
            check(address == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS, variable);
        } else {
            check(unit_.runtime.symbol_address(&address, host), variable);
        }
        return {reinterpret_cast<CUdeviceptr>(address)};
    }

    CUfunction function_of(const KernelInfo& kernel) override {
        const UnitInUse in_use = use(kernel);
        const RelaxedCapture relaxed{driver()};
        CUfunction function = nullptr;
        check(unit_.runtime.function_of(&function, hosts_.at(kernel.symbol)), kernel);
        return function;
    }

    CUmodule native() const override { return nullptr; }

    CUmodule module_of(const std::string& symbol) override {
        CUmodule module = nullptr;
        expect_success(driver().func_get_module(&module, function_of(image_.kernels().front())), "find the module of",
                       symbol);
        return module;
    }

private:
    UnitInUse use(const Symbol& symbol) const {
        if (UnitInUse in_use{unit_, caller_}) return in_use;
        fail(Cause::context_lost, fmt::format("{} cannot be used: its library has been unloaded", symbol.name),
             "look it up before dlclose");
    }

    /// Where the two have a result in common, the runtime's numbers are the driver's.
    void check(int result, const Symbol& symbol) const {
        if (result == 0) return;
        unit_.runtime.take_error();  // or the application would take it for its own
        fail_in_driver(static_cast<CUresult>(result), "get from the CUDA runtime", symbol.name);
    }

    RegisteredUnit unit_;
    const void* caller_;
    std::unordered_map<std::string, const void*> hosts_;
};

}  // namespace

Symbols named_symbols(const RegisteredUnit& unit) {
    using Kind = Registration::Kind;
    Symbols symbols;
    std::unordered_set<std::string_view> seen;
    for (const Registration& each : unit.symbols) {
        const std::string_view symbol = each.symbol;
        if (!seen.insert(symbol).second || is_layout_record(symbol)) continue;
        if (each.kind == Kind::kernel) {
            symbols.kernels.push_back({{.symbol = each.symbol}});
            continue;
        }
        const Space space = each.kind == Kind::managed ? Space::managed : Space::global;
        symbols.variables.push_back(
            {{.symbol = each.symbol}, each.kind == Kind::constant ? Space::constant : space, each.size});
    }
    finish_symbols(symbols);
    return symbols;
}

std::vector<Image> fatbins_of(const RegisteredUnit& unit) {
    std::vector<Image> images;
    std::ranges::transform(fatbins_in(unit), std::back_inserter(images), image_at);
    return images;
}

Handle<Instance> instance_of(const RegisteredUnit& unit, const Context& context, const void* caller) {
    return make<ProgramUnit>(unit, context, caller);
}

}  // namespace cuload::detail
