#include <fmt/core.h>

#include "measure.hpp"

namespace bench {
namespace {

/// The module with its kernels repeated under new names.
std::string repeated(const std::string& ptx, int times) {
    const std::size_t first_kernel = ptx.find(".visible .entry");
    std::string text = ptx;
    for (int copy = 1; copy < times; ++copy) {
        std::string kernels = ptx.substr(first_kernel);
        constexpr std::string_view mark = ".entry k";
        for (std::size_t at = kernels.find(mark); at != std::string::npos; at = kernels.find(mark, at + 1)) {
            kernels[at + mark.size() - 1] = static_cast<char>('A' + copy);
        }
        text += kernels;
    }
    return text;
}

}  // namespace

void reading(const Settings& /*settings*/) {
    const std::string ptx = read_file(workload("many.ptx"));
    for (const int times : {1, 10}) {
        const std::string text = repeated(ptx, times);
        std::vector<double> samples(11);
        std::size_t kernels = 0;
        for (double& time : samples) time = seconds([&] { kernels = image_of(text).symbols().kernels.size(); });
        print_times(fmt::format("Listing {} kernels in {} MB of PTX", kernels, text.size() / 1'000'000), samples);
    }
}

}  // namespace bench
