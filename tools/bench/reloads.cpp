#include <fmt/core.h>

#include <thread>

#include "measure.hpp"

namespace bench {

void reloads(const Settings& settings) {
    const std::string source = read_file(workload("small.cu"));
    const std::string path = settings.scratch + "/small.cu";
    write_file(path, source);
    cuload::Plugin plugin{path};
    const auto touch = plugin.kernel<void(float*, int)>("touch");
    const auto counter = plugin.global<unsigned>("counter");

    constexpr int polls = 1'000'000;
    std::vector<double> idle(21);
    for (double& time : idle) {
        time = seconds([&] {
                   for (int i = 0; i < polls; ++i) plugin.poll();
               }) /
               polls;
    }

    std::vector<double> swaps;
    std::vector<double> compiles;
    std::vector<double> overheads;
    for (int edit = 0; edit < 31; ++edit) {
        std::optional<cuload::ReloadEvent> event;
        double swap = 0;
        const double total = seconds([&] {
            write_file(path, source + fmt::format("__device__ int edit = {};\n", edit));
            while (!event) {
                std::this_thread::sleep_for(std::chrono::microseconds{100});
                swap = seconds([&] { event = plugin.poll(); });
            }
        });
        if (!event.value().ok()) throw std::runtime_error{event->message()};
        swaps.push_back(swap);
        compiles.push_back(event->compile_ms / 1000);
        overheads.push_back(total - compiles.back());
        touch({}, nullptr, -1);
        counter.read();
    }
    print_times("An idle poll()", idle);
    print_times("A swapping poll(), small module", swaps);
    print_times("Its compile", compiles);
    print_times("From save to new code, less the compile", overheads);
}

}  // namespace bench
