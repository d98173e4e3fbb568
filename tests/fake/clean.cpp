#include "fake/clean.hpp"

#include <thread>

fake::Clean::~Clean() {
    CHECK(current_context() == nullptr);
    const auto still_held = [] {
        collect();
        const State now = state();
        return now.modules + now.libraries + now.allocations + now.retains;
    };
    // A background compile lets go of its code a moment after the module has died.
    for (int i = 0; i < 1000 && still_held() != 0; ++i) std::this_thread::sleep_for(std::chrono::milliseconds{10});
    CHECK(still_held() == 0);
    change([](State& state) { state = {.context_id = state.context_id}; });
}
