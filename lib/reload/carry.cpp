#include "reload/carry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "image/lookup.hpp"
#include "reload/carry_rules.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Searching for addresses means reading to the host, with every launch held up meanwhile.
constexpr std::size_t largest_searched = std::size_t{64} << 20;

class Carrier {
public:
    Carrier(const Code& from, const Code& to, const PluginOptions& options, ReloadEvent& event)
        : from_{from},
          to_{to},
          options_{options},
          event_{event},
          keeps_code_addresses_{may_keep_code_addresses(from.image()) || may_keep_code_addresses(to.image())} {
        for (const Variable& variable : from.image().variables()) {
            // Some of the compiler's own variables have no address that the host can ask for.
            CUdeviceptr address = 0;
            if (cuda_.module_get_global(&address, nullptr, from.resource.module, variable.symbol.c_str()) ==
                CUDA_SUCCESS) {
                old_variables_.push_back({address, variable.size});
            }
        }
        std::ranges::sort(old_variables_, {}, &AddressRange::start);
    }

    void take(const CarryStep& step) {
        using Action = CarryStep::Action;
        const std::string name = step.to != nullptr ? distinct_name(*step.to, to_.image().variables())
                                                    : distinct_name(*step.from, from_.image().variables());
        if (step.action == Action::add) {
            event_.added.push_back(name);
        } else if (step.action == Action::drop) {
            event_.dropped.push_back(name);
        } else if (step.action == Action::migrate && migrate(step)) {
            event_.migrated.push_back(name);
        } else if (step.action != Action::carry) {
            event_.reset.push_back({name, std::string{step.reason}});
        } else if (is_stale(*step.from, name)) {
            event_.reset.push_back({name, "it points into the old variables"});
        } else {
            expect_success(
                cuda_.copy_on_device(to_.address_of(*step.to), from_.address_of(*step.from), step.to->size, nullptr),
                "carry over", name);
            event_.carried.push_back(name);
        }
    }

    void finish() {
        expect_success(cuda_.stream_synchronize(nullptr), "carry the variables over");
        for (const auto& [doubt, names] : doubts_) {
            event_.warnings.push_back(fmt::format("carried, but {}: {}; list in PluginOptions::reset any that does",
                                                  doubt, join(names, ", ")));
        }
        if (!from_.lists_every_variable()) {
            event_.warnings.emplace_back(
                "the old code may have variables that cuload cannot list, and those start afresh");
        }
    }

private:
    /// Notes a doubt where it cannot tell.
    bool is_stale(const Variable& variable, const std::string& name) {
        if (!may_hold_address(variable)) return false;
        if (variable.size > largest_searched) {
            doubts_["too large to search, so it may point into the old code or variables"].push_back(name);
            return false;
        }
        const std::vector<std::byte> value = read(variable);
        const Aim aim = aim_of(value, old_variables_);
        if (aim == Aim::just_past) doubts_["may point at the end of an old variable"].push_back(name);
        // A function pointer looks like any small number, and what a pointer leads to cannot be searched.
        if (aim == Aim::elsewhere && keeps_code_addresses_ && value != variable.initial_value())
            doubts_["may hold or lead to a function pointer or a virtual table of the old code"].push_back(name);
        return aim == Aim::inside;
    }

    bool migrate(const CarryStep& step) const {
        if (!options_.migrate) return false;
        const std::vector<std::byte> old_value = read(*step.from);
        std::vector<std::byte> new_value = step.to->initial_value();
        if (!options_.migrate({*step.from, *step.to, old_value, new_value})) return false;
        expect_success(cuda_.copy_to_device(to_.address_of(*step.to), new_value.data(), new_value.size(), nullptr),
                       "migrate", step.to->name);
        return true;
    }

    std::vector<std::byte> read(const Variable& old) const {
        std::vector<std::byte> value(old.size);
        expect_success(cuda_.copy_to_host_now(value.data(), from_.address_of(old), value.size()), "read", old.name);
        return value;
    }

    const Driver& cuda_ = driver();
    const Code& from_;
    const Code& to_;
    const PluginOptions& options_;
    ReloadEvent& event_;
    bool keeps_code_addresses_;
    std::vector<AddressRange> old_variables_;
    std::map<std::string_view, std::vector<std::string>> doubts_;
};

}  // namespace

void carry_state(const Code& from, const Code& to, const PluginOptions& options, ReloadEvent& event) {
    Carrier carrier{from, to, options, event};
    for (const CarryStep& step : plan_carry(from.image(), to.image(), options.reset)) carrier.take(step);
    carrier.finish();
}

}  // namespace cuload::detail
