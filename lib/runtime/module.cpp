#include <algorithm>
#include <cuload/module.hpp>

#include "runtime/slot.hpp"
#include "support/log.hpp"
#include "support/parallel.hpp"
#include "support/stopwatch.hpp"

namespace cuload {

using namespace detail;

namespace {

Handle<Code> compile_one(const Image& image, const Context& context, const LoadOptions& options) {
    return make<Code>(image, context, options, Code::Reloading{});
}

Handle<Code> compile_one(const Path& file, const Context& context, const LoadOptions& options) {
    return make<Code>(std::vector{file}, context, options, Code::Reloading{});
}

Module finish(const Handle<Code>& code) {
    const Stopwatch loading;
    code->load();
    log(LogLevel::debug, "the driver loaded {} in {:.2f} ms", code->image().name(), loading.milliseconds());
    return Module{make<Slot>(*code, Swappable::no)};
}

template <class Input>
Module load_one(const Input& input, const LoadOptions& options) {
    const Context context = resolve_context({options.device, options.context});
    const ContextScope scope{context, "the context"};
    collect();
    const Stopwatch preparing;
    const Handle<Code> code = compile_one(input, context, options);
    log(LogLevel::debug, "prepared {} in {:.2f} ms", code->image().name(), preparing.milliseconds());
    return finish(code);
}

template <class Input>
std::vector<Module> load_many(const std::vector<Input>& inputs, const LoadOptions& options) {
    if (inputs.empty()) return {};
    const Context context = resolve_context({options.device, options.context});
    const unsigned threads = thread_count(options.jit.threads);
    LoadOptions each = options;
    each.jit.threads = static_cast<unsigned>((threads + inputs.size() - 1) / inputs.size());

    std::vector<Handle<Code>> codes(inputs.size());
    parallel_for(inputs.size(), threads, [&](std::size_t i) {
        const ContextScope scope{context, "the context"};
        codes[i] = compile_one(inputs[i], context, each);
    });

    const ContextScope scope{context, "the context"};
    collect();
    std::vector<Module> modules;
    modules.reserve(codes.size());
    for (const Handle<Code>& code : codes) modules.push_back(finish(code));
    return modules;
}

}  // namespace

Module::Module(Handle<Slot> slot) noexcept : Scope{std::move(slot)} {}

Module Module::load(const Image& image, const LoadOptions& options) { return load_one(image, options); }

Module Module::load(const Path& file, const LoadOptions& options) { return load_one(file, options); }

std::vector<Module> Module::load_all(const std::vector<Image>& images, const LoadOptions& options) {
    return load_many(images, options);
}

std::vector<Module> Module::load_all(const std::vector<Path>& files, const LoadOptions& options) {
    return load_many(files, options);
}

const Image& Module::image() const& { return slot().code().image(); }

CUmod_st* Module::native() const { return slot().code().resource.module; }

}  // namespace cuload
