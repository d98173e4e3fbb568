#include "measure.hpp"

namespace bench {
namespace {

void finished_cubin(const std::string& name) {
    const cuload::Image cubin = cuload::build({workload(name + ".ptx")});
    const auto raw = [&] {
        CUmodule module = nullptr;
        const double time = seconds([&] { module = load_raw(cubin.bytes().data()); });
        check(cuModuleUnload(module));
        return time;
    };
    const auto ours = [&](const std::function<cuload::Image()>& image) {
        std::optional<cuload::Module> module;
        return seconds([&] { module = cuload::Module::load(image()); });
    };
    const cuload::Image plain = cuload::Image::from_bytes(cubin.bytes());
    compare("The finished cubin of " + name, 201, Report::times_the_cost,
            {{"cuModuleLoadDataEx", raw},
             {"from an Image", [&] { return ours([&] { return cuload::Image{plain}; }); }},
             {"from bytes, copied and validated",
              [&] { return ours([&] { return cuload::Image::from_bytes(cubin.bytes()); }); }}});
}

}  // namespace

/// Both sides start from a path, with the context made and one module loaded, as in a program under way.
std::optional<double> load_once(std::string_view job, const std::string& path) {
    if (job != "raw-load" && job != "load") return std::nullopt;
    load_raw(read_file(workload("small.ptx")).c_str());
    if (job == "raw-load") return seconds([&] { load_raw(read_file(path).c_str()); });
    std::optional<cuload::Module> module;
    return seconds([&] { module = cuload::Module::load(path); });
}

void warm_loads(const Settings& settings) {
    const auto warm = [&](std::string_view environment, std::string_view job) {
        return [=] { return in_new_process(settings, DriverCache::on, environment, job, workload("many.ptx")); };
    };
    const std::vector<Contender> contenders{{"read, cuModuleLoadDataEx, driver's cache", warm("", "raw-load")},
                                            {"default", warm("", "load")},
                                            {"no toolkit", warm("CULOAD_TOOLKIT=none", "load")}};
    for (const Contender& contender : contenders) contender.run();
    compare("Warm load of many, in a new process", 2 * settings.rounds + 1, Report::times_faster, contenders);
    for (const char* const name : {"many", "small"}) finished_cubin(name);
}

}  // namespace bench
