#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>

#include "arguments.hpp"
#include "commands.hpp"
#include "output.hpp"

namespace cli {
namespace {

using cuload::Scalar;
using namespace std::chrono_literals;

constexpr std::size_t most_shown = 256;

volatile std::sig_atomic_t interrupted = 0;

struct Named {
    std::string name;
    Scalar type;
};

/// NAME or NAME:TYPE, where the name may have :: in it, or start with FILE:.
Named split_type(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string::npos || colon == 0 || text[colon - 1] == ':') return {text, Scalar::unknown};
    if (const auto type = scalar_named(text.substr(colon + 1))) return {text.substr(0, colon), *type};
    if (text.find(':') == colon && text.find('.') < colon) return {text, Scalar::unknown};
    throw cuload::Error{cuload::Cause::invalid_argument,
                        fmt::format("'{}' is not a type", text.substr(colon + 1)),
                        {.hint = "use u8 to u64, s8 to s64, f32 or f64"}};
}

cuload::Dim to_dim(std::vector<std::int64_t> sizes, const std::optional<cuload::Dim>& otherwise) {
    if (sizes.empty() && otherwise) return *otherwise;
    sizes.resize(3, 1);
    return {sizes[0], sizes[1], sizes[2]};
}

/// What the flags leave open, the kernel decides.
cuload::Launch launch_of(const cuload::AnyKernel& kernel, const RunFlags& flags, std::vector<std::string>& warnings) {
    const cuload::KernelInfo info = kernel.info();
    const cuload::Dim cluster = to_dim(flags.cluster, {});
    const cuload::Dim one_cluster = info.grid_counts_clusters ? cuload::Dim{} : info.required_cluster.value_or(cluster);
    cuload::Launch launch{.grid = to_dim(flags.grid, one_cluster),
                          .block = to_dim(flags.block, info.required_block),
                          .cluster = cluster,
                          .shared_bytes = flags.shared_bytes.value_or(0)};
    if (info.dynamic_shared && !flags.shared_bytes) {
        launch.shared_bytes = kernel.attributes().max_dynamic_shared_bytes;
        warnings.push_back(fmt::format("{} may use dynamic shared memory and there is no --shared, so it gets {} bytes",
                                       info.name, launch.shared_bytes.value));
    }
    return launch;
}

Json to_json(const Bytes& bytes, Scalar type) {
    Json values = Json::array();
    for (const std::string& text : format_values(bytes, type)) {
        const Json number = Json::parse(text, nullptr, false);
        values.push_back(number.is_number() ? number : Json(text));
    }
    return values;
}

class Runner {
public:
    Runner(const cuload::Scope& code, const RunFlags& flags, Style style)
        : code_{code},
          flags_{flags},
          style_{style},
          kernel_{code.any_kernel(flags.kernel)},
          warnings_{code.warnings()},
          arguments_{make_arguments(kernel_.info(), flags.arguments, {.context = code.context()}, warnings_)} {
        for (const std::string& setting : flags.sets) set(setting);
        for (const std::string& name : flags.gets) code.global<std::byte[]>(split_type(name).name);
    }

    void launch_and_print() {
        std::vector<const void*> pointers;
        pointers.reserve(arguments_.size());
        for (const Argument& argument : arguments_) pointers.push_back(argument.value.data());
        kernel_.launch(launch_of(kernel_, flags_, warnings_), pointers);
        cuload::Buffer<std::byte>{1, {.context = code_.context()}}
            .read();  // waits, and reports a fault even if nothing is printed

        Json report{
            {"ok", true}, {"variables", Json::object()}, {"arguments", Json::object()}, {"warnings", warnings_}};
        if (style_ == Style::text) print_warnings(warnings_);
        warnings_.clear();
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (arguments_[i].shown)
                show(report["arguments"], fmt::format("arg{}", i + 1), arguments_[i].buffer.read(), arguments_[i].type);
        }
        for (const std::string& get : flags_.gets) {
            const auto [name, type] = split_type(get);
            const auto variable = code_.global<std::byte[]>(name);
            const cuload::Variable info = variable.info();
            const Bytes value = variable.read();
            const bool by_members = type == Scalar::unknown && info.layout && !info.layout->fields.empty();
            if (by_members) show_members(report["members"], name, value, *info.layout);
            if (!by_members || style_ == Style::json)
                show(report["variables"], name, value, type != Scalar::unknown ? type : type_of(info));
        }
        if (style_ == Style::json) print_json(report);
        std::fflush(stdout);
    }

private:
    Scalar type_of(const cuload::Variable& variable) const {
        const auto given = given_types_.find(variable.name);
        return given != given_types_.end() ? given->second : element_type(variable);
    }

    void set(const std::string& setting) {
        const std::size_t equals = setting.rfind('=');
        if (equals == std::string::npos) {
            throw cuload::Error{cuload::Cause::invalid_argument,
                                fmt::format("--set {} has no value", setting),
                                {.hint = "write NAME=V, or NAME=V,V,... for an array"}};
        }
        auto [name, type] = split_type(setting.substr(0, equals));
        const std::string list = setting.substr(equals + 1);
        const auto variable = code_.global<std::byte[]>(name);
        if (type == Scalar::unknown) type = type_of(variable.info());

        // Images keep no type for arrays. Values with a point that fill the variable exactly are plain enough.
        const auto count = static_cast<std::size_t>(std::ranges::count(list, ',')) + 1;
        if (type == Scalar::unknown && variable.info().layout_inferred) {
            throw cuload::Error{
                cuload::Cause::invalid_argument,
                fmt::format("{} is not made of numbers of one type", name),
                {.hint = fmt::format("set a member at a time, or name a type: --set {}:u32={}", name, list)}};
        }
        for (const Scalar real : {Scalar::f32, Scalar::f64}) {
            if (type == Scalar::unknown && list.find('.') != std::string::npos &&
                count * size_of(real) == variable.size())
                type = real;
        }
        if (type == Scalar::unknown) {
            throw cuload::Error{
                cuload::Cause::invalid_argument,
                fmt::format("the image does not tell whether {} holds floats or integers", name),
                {.hint = fmt::format("name the type: --set {0}:f32={1} or --set {0}:s32={1}", name, list)}};
        }
        const Bytes bytes = parse_values(list, type);
        if (bytes.size() > variable.size()) {
            throw cuload::Error{
                cuload::Cause::out_of_range,
                fmt::format("{} is {} bytes, and the values take {}", name, variable.size(), bytes.size()),
                {.hint = "give fewer values, or a narrower type"}};
        }
        variable.slice(0, bytes.size()).write(bytes);
        given_types_[variable.info().name] = type;
    }

    void show_members(Json& group, const std::string& name, const Bytes& bytes, const cuload::Layout& layout) const {
        const std::size_t count = bytes.size() / layout.size;
        std::size_t shown = 0;
        for (std::size_t i = 0; i < count; ++i) {
            for (const cuload::Field& field : layout.scalars) {
                if (style_ == Style::text && shown++ == most_shown) return fmt::print("...\n");
                const std::span part = std::span{bytes}.subspan(i * layout.size + field.offset, field.size);
                show(group, fmt::format("{}{}.{}", name, count > 1 ? fmt::format("[{}]", i) : "", field.name),
                     {part.begin(), part.end()}, element_type(field));
            }
        }
    }

    void show(Json& group, const std::string& name, const Bytes& bytes, Scalar type) const {
        if (style_ == Style::json) {
            group[name] = to_json(bytes, type);
        } else {
            fmt::print("{} = {}\n", name, preview(bytes, type, most_shown));
        }
    }

    const cuload::Scope& code_;
    const RunFlags& flags_;
    Style style_;
    cuload::AnyKernel kernel_;
    std::vector<std::string> warnings_;
    std::vector<Argument> arguments_;
    std::map<std::string, Scalar> given_types_;
};

cuload::Module load(const RunFlags& flags) {
    const std::string& file = flags.inputs.files.front();
    cuload::LoadOptions options = flags.inputs.load;
    try {
        return cuload::Module::load(file, options);
    } catch (const cuload::Error& error) {
        if (error.cause() != cuload::Cause::ambiguous) throw;
        options.kernels = {flags.kernel};  // in a library, the kernel's name chooses the image
        return cuload::Module::load(file, options);
    }
}

void watch(const RunFlags& flags, Style style) {
    cuload::Plugin plugin{flags.inputs.paths(), {.load = flags.inputs.load}};
    Runner runner{plugin, flags, style};
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
    runner.launch_and_print();

    while (interrupted == 0) {
        const std::optional<cuload::ReloadEvent> event = plugin.poll();
        if (!event) {
            std::this_thread::sleep_for(5ms);
            continue;
        }
        try {
            if (event->error) throw cuload::Error{*event->error};
            if (style == Style::text) fmt::print(stderr, "{}\n", event->message());
            runner.launch_and_print();
        } catch (const cuload::Error& error) {
            if (error.cause() == cuload::Cause::context_lost) throw;
            print_failure(error, {}, style);
        }
    }
}

}  // namespace

void run(const RunFlags& flags, Style style) {
    if (flags.watch) return watch(flags, style);
    const auto module = load(flags);
    Runner{module, flags, style}.launch_and_print();
}

}  // namespace cli
