// The rows for a file that is named on the command line. Its kernels cannot be launched without their arguments, so
// each row ends when the kernel in the middle of its list is on the device.
#include <fmt/core.h>

#include <filesystem>
#include <regex>
#include <sstream>

#include "measure.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

std::string middle_kernel(const cuload::Image& image) { return image.kernels().at(image.kernels().size() / 2).symbol; }

/// Changes the code wherever a statement starts by reading the thread's index.
std::string edited(const std::string& source) {
    static int edits = 0;
    static const std::regex reads_index{R"(^\s*(const )?(int|unsigned|unsigned int|size_t) \w+ = [^;]*threadIdx)"};
    const std::string statement = fmt::format("if (clock64() == {}) __trap(); ", ++edits);
    std::istringstream lines{source};
    std::string text;
    for (std::string line; std::getline(lines, line);) {
        const bool is_place = line.find("threadIdx") != std::string::npos && std::regex_search(line, reads_index);
        text += (is_place ? statement : "") + line + '\n';
    }
    if (text.find(statement) == std::string::npos)
        throw std::runtime_error{"no line starts as in: int i = threadIdx.x"};
    return text;
}

/// A plugin of a copy of the source, with one kernel in use.
class Edited {
public:
    Edited(const Settings& settings, const std::string& file, std::string_view folder, cuload::LoadOptions options)
        : source_{read_file(file)}, path_{fs::path{settings.scratch} / folder / fs::path{file}.filename()} {
        fs::create_directories(path_.parent_path());
        write_file(path_, edited(source_));
        options.compile.include_paths = {fs::absolute(file).parent_path()};
        plugin_.emplace(path_, cuload::PluginOptions{.load = options});
        kernel_ = plugin_->any_kernel(middle_kernel(plugin_->image()));
        for (const std::string& warning : plugin_->warnings()) fmt::print("  warning: {}\n", warning);
    }

    double save() {
        return time_reload(plugin_.value(), [&, text = edited(source_)] { write_file(path_, text); });
    }

private:
    std::string source_;
    fs::path path_;
    std::optional<cuload::Plugin> plugin_;
    cuload::AnyKernel kernel_;
};

}  // namespace

/// The job is `raw-lookup=SYMBOL` or `lookup=SYMBOL`.
std::optional<double> look_up_once(std::string_view job, const std::string& path) {
    const std::string symbol{job.substr(job.find('=') + 1)};
    CUfunction function = nullptr;
    if (job.starts_with("raw-lookup="))
        return seconds(
            [&] { check(cuModuleGetFunction(&function, load_raw(read_file(path).c_str()), symbol.c_str())); });
    if (!job.starts_with("lookup=")) return std::nullopt;
    cuload::AnyKernel kernel;
    return seconds([&] { kernel = cuload::Module::load(path, {.on_demand = true}).any_kernel(symbol); });
}

void first_kernel_of(const Settings& settings, const std::string& ptx) {
    const cuload::Image image = cuload::Image::from_file(ptx);
    const auto in_process = [&](std::string_view environment, std::string_view job) {
        return [=, full = fmt::format("'{}={}'", job, middle_kernel(image))] {
            return in_new_process(settings, DriverCache::on, environment, full, ptx);
        };
    };
    const std::vector<Contender> ways{{"read, cuModuleLoadDataEx", in_process("", "raw-lookup")},
                                      {"on demand, no toolkit", in_process("CULOAD_TOOLKIT=none", "lookup")},
                                      {"on demand", in_process("", "lookup")}};
    cuload::clear_cache();
    compare(fmt::format("To one of the {} kernels of {}, cold, in a new process", image.kernels().size(), ptx), 1,
            Report::times_faster, ways);
    compare("The same, warm", 2 * settings.rounds + 3, Report::times_faster, ways);
}

void saves_to(const Settings& settings, const std::string& source) {
    for (const cuload::Compiler compiler : {cuload::Compiler::nvcc, cuload::Compiler::nvrtc}) {
        const std::string_view name = compiler == cuload::Compiler::nvcc ? "nvcc" : "NVRTC";
        const bool whole = settings.whole;
        const cuload::CompileOptions compile{.compiler = compiler};
        try {
            Edited before{settings,
                          source,
                          "old",
                          {.jit = {.threads = whole ? 1U : 0U}, .compile = compile, .on_demand = !whole}};
            Edited after{settings, source, "new", {.compile = compile, .on_demand_source = !whole}};
            compare(fmt::format("From a save to new code under {}, one kernel of {} in use", name, source),
                    settings.rounds, Report::times_faster,
                    {{whole ? "whole, on one thread" : "on_demand", [&] { return before.save(); }},
                     {whole ? "whole" : "on_demand_source", [&] { return after.save(); }}});
        } catch (const cuload::Error& error) {
            if (error.cause() != cuload::Cause::compile_failed) throw;
            fmt::print("{} does not compile {}: {}\n", name, source, error.message());
        }
    }
}

}  // namespace bench
