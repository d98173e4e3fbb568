#include "reload/carry.hpp"

#include <algorithm>

#include "reload/carry_rules.hpp"

namespace cuload::detail {
namespace {

class Carrier {
public:
    Carrier(const Code& from, const Code& to) : from_{from}, to_{to} {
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

    bool points_into_old_variables(const Variable& variable) const {
        return may_hold_address(variable) && points_into(read(variable), old_variables_);
    }

    void copy(const CarryStep& step) const {
        expect_success(
            cuda_.copy_on_device(to_.address_of(*step.to), from_.address_of(*step.from), step.to->size, nullptr),
            "carry over", step.to->name);
    }

    bool migrate(const CarryStep& step, const Callback<bool(const Migration&)>& callback) const {
        if (!callback) return false;
        const std::vector<std::byte> old_value = read(*step.from);
        std::vector<std::byte> new_value = step.to->initial_value();
        if (!callback({*step.from, *step.to, old_value, new_value})) return false;
        expect_success(cuda_.copy_to_device(to_.address_of(*step.to), new_value.data(), new_value.size(), nullptr),
                       "migrate", step.to->name);
        return true;
    }

private:
    std::vector<std::byte> read(const Variable& old) const {
        std::vector<std::byte> value(old.size);
        expect_success(cuda_.copy_to_host_now(value.data(), from_.address_of(old), value.size()), "read", old.name);
        return value;
    }

    const Driver& cuda_ = driver();
    const Code& from_;
    const Code& to_;
    std::vector<AddressRange> old_variables_;
};

}  // namespace

void carry_state(const Code& from, const Code& to, const PluginOptions& options, ReloadEvent& event) {
    using Action = CarryStep::Action;
    const Carrier carrier{from, to};
    for (const CarryStep& step : plan_carry(from.image(), to.image(), options.reset)) {
        if (step.action == Action::add) {
            event.added.push_back(step.to->name);
        } else if (step.action == Action::drop) {
            event.dropped.push_back(step.from->name);
        } else if (step.action == Action::migrate && carrier.migrate(step, options.migrate)) {
            event.migrated.push_back(step.to->name);
        } else if (step.action != Action::carry) {
            event.reset.push_back({step.to->name, std::string{step.reason}});
        } else if (carrier.points_into_old_variables(*step.from)) {
            event.reset.push_back({step.to->name, "it points into the old variables"});
        } else {
            carrier.copy(step);
            event.carried.push_back(step.to->name);
        }
    }
    expect_success(driver().stream_synchronize(nullptr), "carry the variables over");
}

}  // namespace cuload::detail
