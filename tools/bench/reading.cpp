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

void lookups() {
    constexpr int kernels = 4000;
    std::string ptx = ".version 8.0\n.target sm_75\n.address_size 64\n";
    for (int i = 0; i < kernels; ++i) ptx += fmt::format(".visible .entry _ZN2ns4fillILi{}EEEvv() {{ ret; }}\n", i);
    const cuload::Module module = cuload::Module::load(image_of(ptx));
    print_times("100,000 lookups among 4,000 kernels", {seconds([&] {
                    for (int i = 0; i < 100'000; ++i) module.kernel<void()>(fmt::format("fill<{}>", i % kernels));
                })});
}

}  // namespace

void reading(const Settings& /*settings*/) {
    lookups();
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
