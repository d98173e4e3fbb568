#include "support/threads/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "platform/process.hpp"
#include "support/text.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {

unsigned thread_count(unsigned requested) {
    if (requested == 0) requested = whole_number<unsigned>(environment("CULOAD_THREADS")).value_or(0);
    return requested != 0 ? requested : usable_cpus();
}

void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& job) {
    std::atomic<std::size_t> next = 0;
    std::vector<std::exception_ptr> failures(count);
    const auto work = [&, stop = StopScope::current()] {
        const StopScope scope{stop};
        for (std::size_t index = next++; index < count; index = next++) {
            try {
                job(index);
            } catch (...) {
                failures[index] = std::current_exception();
                next = count;
            }
        }
    };

    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min<std::size_t>(threads, count)) {
        try {
            helpers.emplace_back(work);
        } catch (const std::system_error&) {
            break;  // at the process's thread limit; those that started do all the work
        }
    }
    work();
    helpers.clear();

    for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
    }
}

}  // namespace cuload::detail
