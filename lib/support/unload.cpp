#include "support/unload.hpp"

#include <atomic>
#include <memory>

#include "platform/library.hpp"

namespace cuload::detail {
namespace {

struct Finisher {
    void (*finish)();
    Finisher* older;
};

std::atomic<Finisher*> newest = nullptr;
std::atomic<bool> exit_handler_ran = false;
std::atomic<bool> unloading = false;

// The first runs before the library's exit handlers, which destroy its statics, and the second after them.
[[gnu::destructor]] void begin_unloading() { unloading = can_be_unloaded() && !exit_handler_ran; }

[[gnu::destructor(101)]] void finish_unloading() {
    while (unloading && newest != nullptr) {
        const std::unique_ptr<const Finisher> each{newest.exchange(newest.load()->older)};
        each->finish();
    }
}

}  // namespace

void on_unload(void (*finish)()) {
    if (!can_be_unloaded()) return;
    auto* const added = new Finisher{finish, newest};
    while (!newest.compare_exchange_weak(added->older, added)) {
    }
}

void note_exit_handler() noexcept { exit_handler_ran = true; }

bool is_unloading() noexcept { return unloading; }

}  // namespace cuload::detail
