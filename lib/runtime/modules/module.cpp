#include "runtime/modules/module.hpp"

#include <algorithm>
#include <cuload/build.hpp>
#include <cuload/module.hpp>

#include "runtime/modules/whole.hpp"
#include "source/compile.hpp"
#include "support/log.hpp"
#include "support/stopwatch.hpp"
#include "support/threads/parallel.hpp"

namespace cuload {

using namespace detail;

namespace {

std::vector<Input> read_inputs(const Image& image, const Task& /*task*/) { return {{image}}; }
std::vector<Input> read_inputs(const Path& file, const Task& task) { return inputs_from({&file, 1}, task); }
std::vector<Input> read_inputs(const std::vector<Path>& files, const Task& task) { return inputs_from(files, task); }

bool is_source(const Image& /*image*/) { return false; }
bool is_source(const Path& file) { return is_source_file(file); }

Handle<Slot> finish(const Handle<Lease>& lease, const Handle<Instance>& instance) {
    const Stopwatch loading;
    instance->load();
    log(LogLevel::debug, "the driver loaded {} in {:.2f} ms", instance->image().name(), loading.milliseconds());
    return make<Slot>(lease, instance, Swappable::no);
}

Handle<Instance> compile_read(const ReadInputs& read, const Context& context, const LoadOptions& options) {
    const Task task = load_task(context, options);
    return compile_instance(read(task), task, context);
}

/// A template, so that only a program which gives paths is linked with what reads them.
template <class Given>
ReadInputs reader_of(const Given& given) {
    return [&given](const Task& task) { return read_inputs(given, task); };
}

template <class Given>
std::vector<Module> load_many(const std::vector<Given>& inputs, const LoadOptions& options) {
    if (inputs.empty()) return {};
    const auto lease = make<Lease>(Placement{options.device, options.context});
    const Context& context = lease->context;
    const unsigned threads = thread_count(options.jit.threads);
    LoadOptions each = options;
    if (!options.on_demand && !options.on_demand_source)
        each.jit.threads = static_cast<unsigned>((threads + inputs.size() - 1) / inputs.size());

    LoadOptions for_compiled = each;
    if (std::ranges::any_of(inputs, [](const Given& given) { return is_source(given); }))
        for_compiled.compile = {.output = each.compile.output};

    std::vector<Handle<Instance>> instances(inputs.size());
    parallel_for(inputs.size(), threads, [&](std::size_t i) {
        const ContextScope scope{context, "the context"};
        instances[i] = compile_read(reader_of(inputs[i]), context, is_source(inputs[i]) ? each : for_compiled);
    });

    const ContextScope scope{context, "the context"};
    std::vector<Module> modules;
    modules.reserve(instances.size());
    for (const Handle<Instance>& instance : instances) modules.emplace_back(finish(lease, instance));
    return modules;
}

}  // namespace

Handle<Slot> detail::load_module(const ReadInputs& read, const LoadOptions& options) {
    const auto lease = make<Lease>(Placement{options.device, options.context});
    const Context& context = lease->context;
    const ContextScope scope{context, "the context"};
    const Stopwatch preparing;
    const Handle<Instance> instance = compile_read(read, context, options);
    log(LogLevel::debug, "prepared {} in {:.2f} ms", instance->image().name(), preparing.milliseconds());
    return finish(lease, instance);
}

Module::Module(Handle<Slot> slot) noexcept : Scope{std::move(slot)} {}

Module Module::load(const Image& image, const LoadOptions& options) {
    return Module{load_module(reader_of(image), options)};
}

Module Module::load(const Path& file, const LoadOptions& options) {
    return Module{load_module(reader_of(file), options)};
}

Module Module::load(const std::vector<Path>& files, const LoadOptions& options) {
    return Module{load_module(reader_of(files), options)};
}

std::vector<Module> Module::load_all(const std::vector<Image>& images, const LoadOptions& options) {
    return load_many(images, options);
}

std::vector<Module> Module::load_all(const std::vector<Path>& files, const LoadOptions& options) {
    return load_many(files, options);
}

CUmod_st* Module::native() const { return slot()->instance()->native(); }

}  // namespace cuload
