#include "dynamic/replicas.hpp"

#include <algorithm>

#include "runtime/capture.hpp"
#include "runtime/modules/module.hpp"
#include "source/options/options.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

/// With absolute paths, since a later device may have to read them again.
Material anchored(Material material) {
    if (auto* const files = std::get_if<std::vector<Path>>(&material)) {
        for (Path& file : *files) file = absolute_path(file.str());
    }
    return material;
}

PluginOptions anchored(PluginOptions options) {
    options.load.compile = normalised(options.load.compile);
    options.detach_handles = true;  // a kernel is looked up again in each generation
    return options;
}

std::shared_ptr<const Reading> read_material(const Material& material, const Task& task, const Reloading& reloading) {
    Reading reading{task.target.arch, {}, {}};
    const auto note = [&](const std::string& path) {
        reading.files.push_back({.path = path, .stamp = Stamp::of(path)});
    };
    if (const auto* const source = std::get_if<SourceString>(&material)) {
        reading.inputs = {compile_source({source->name, source->text, Origin::string}, task)};
    } else {
        const auto& files = std::get<std::vector<Path>>(material);
        for (const Path& file : files) note(file.str());
        reading.inputs = inputs_from(files, task, reloading);
    }
    for (const Input& input : reading.inputs) std::ranges::for_each(input.image.headers(), note);
    return std::make_shared<const Reading>(std::move(reading));
}

Global<std::byte[]> bytes_in(const Handle<Slot>& slot, std::string_view name) {
    return Module{slot}.global<std::byte[]>(name);
}

/// Code for another architecture may have other types, through `__CUDA_ARCH__`.
bool is_alike(const TypeRef& a, const TypeRef& b) { return !a || !b || is_same_type(*a, *b); }

[[noreturn]] void refuse_other_type(std::string_view name, int device) {
    fail(Cause::type_mismatch, fmt::format("{} has another type on device {} than on the first", name, device),
         "give it the same type for every architecture, or load the module once for each");
}

void write_to(const Handle<Slot>& slot, const Variable& variable, std::string_view name, Bytes value, Stream stream) {
    const Global<std::byte[]> target = bytes_in(slot, name);
    if (target.size() != value.size() || !is_alike(variable.type, target.info().type))
        refuse_other_type(name, slot->context.device);
    const ContextScope scope{slot->context, name};
    const RelaxedCapture relaxed{scope.cuda};  // another device may be in a capture
    capturing_graph(scope.cuda, stream) != nullptr ? target.write_async(value, stream) : target.write(value, stream);
}

}  // namespace

Replicas::Replicas(Material material, PluginOptions options)
    : material_{anchored(std::move(material))},
      options_{anchored(std::move(options))},
      first_device_{default_device()},
      latest_device_{first_device_} {
    if (options_.watch && std::holds_alternative<SourceString>(material_))
        fail(Cause::invalid_argument, "a string cannot be watched", "save it as a file, and load that");
    const Reader reader = [this](const Task& task, const Reloading& reloading) {
        auto reading = read_material(material_, task, reloading);
        if (!options_.watch && devices().size() > 1) reading_ = reading;
        return reading;
    };
    replicas_.emplace(first_device_, load(first_device_, reader));
}

Replicas::~Replicas() {
    const DeferReleases deferred;
    replicas_.clear();
}

int Replicas::default_device() const {
    return options_.load.device ? *options_.load.device : detail::default_device().ordinal;
}

Image Replicas::image() const {
    const std::lock_guard lock{mutex_};
    return first().slot->instance()->image();
}

std::vector<int> Replicas::loaded_devices() const {
    const std::lock_guard lock{mutex_};
    std::vector<int> loaded;
    loaded.reserve(replicas_.size());
    for (const auto& [device, replica] : replicas_) loaded.push_back(device);
    return loaded;
}

Replicas::Replica Replicas::load(int device, const Reader& reader) const {
    PluginOptions options = options_;
    options.load.device = device;
    if (!options_.watch)
        return {{}, load_module([&](const Task& task) { return reader(task, {})->inputs; }, options.load)};
    options.watch = device == first_device_;  // the others follow it
    const auto reloader = make<Reloader>(std::get<std::vector<Path>>(material_), std::move(options), reader);
    return {reloader, reloader->slot};
}

std::shared_ptr<const Reading> Replicas::read_again(const Task& task) const {
    std::shared_ptr<const Reading> running = options_.watch ? first().reloader->reading : reading_;
    if (running->arch == task.target.arch) return running;
    if (const auto saved = std::ranges::find_if(running->files, &Dependency::was_touched);
        saved != running->files.end()) {
        fail(Cause::invalid_argument,
             fmt::format("{} has changed since it was loaded, so {} cannot get the code that device {} runs",
                         saved->path, task.target.describe(), first_device_),
             options_.watch ? "reload it, and try again" : "load it again");
    }
    return read_material(material_, task, {});
}

Replicas::Replica& Replicas::on(int device) {
    if (const auto found = replicas_.find(device); found != replicas_.end()) {
        if (found->second.behind) throw Error{*found->second.behind};
        return found->second;
    }
    Replica replica = load(device, [this](const Task& task, const Reloading&) { return read_again(task); });
    std::map<std::uint64_t, std::string> in_turn;
    for (const auto& [name, written] : written_) in_turn[written.turn] = name;
    for (const auto& [turn, name] : in_turn)
        write_to(replica.slot, bytes_in(first().slot, name).info(), name, written_.at(name).value, nullptr);
    if (replicas_.size() + 1 == devices().size()) {
        reading_.reset();
        written_.clear();
    }
    return replicas_.emplace(device, std::move(replica)).first->second;
}

std::optional<Launcher> Replicas::launcher(const KernelInfo& kernel, int device, std::uint64_t generation) {
    std::unique_lock lock{mutex_};
    if (generation != generation_) return std::nullopt;
    const Handle<Slot> slot = on(device).slot;
    const Handle<Instance> instance = slot->instance();
    const KernelInfo& there = instance->image().kernel(kernel.symbol);
    const auto is_same = [](const Parameter& a, const Parameter& b) {
        return a.size == b.size && is_alike(a.type, b.type);
    };
    if (!std::ranges::equal(kernel.params, there.params, is_same)) refuse_other_type(kernel.name, device);

    lock.unlock();
    instance->compile(std::array<const Symbol*, 1>{&there}, Wait::yes);
    lock.lock();
    if (generation != generation_) return std::nullopt;
    const AnyKernel bound = Module{slot}.any_kernel(kernel.symbol);
    return Launcher{bound, slot->context, bound.attributes().max_threads_per_block, generation};
}

bool Replicas::launch(const Launcher& launcher, const Launch& launch, std::span<const void* const> arguments,
                      const Ordering& ordering) try {
    latest_device_.store(launcher.context.device, std::memory_order_relaxed);
    launch_in_order(launcher, launch, arguments, ordering);
    return true;
} catch (const Error& error) {
    if (launcher.kernel.valid()) throw;
    const std::lock_guard lock{mutex_};  // until the reload has ended, and the generation shows it
    if (launcher.generation == generation_) throw;
    return false;
}

Variable Replicas::variable(std::string_view name) const {
    const std::lock_guard lock{mutex_};
    return bytes_in(first().slot, name).info();
}

bool Replicas::write(std::string_view name, const Variable& variable, std::vector<std::byte> value,
                     const std::map<int, Stream>& streams, std::uint64_t generation) {
    const std::lock_guard lock{mutex_};
    if (generation != generation_) return false;
    for (const auto& [device, replica] : replicas_) on(device);  // so that none is written if one is behind
    for (const auto& [device, replica] : replicas_) {
        const auto stream = streams.find(device);
        write_to(replica.slot, variable, name, value, stream != streams.end() ? stream->second : nullptr);
    }
    if (replicas_.size() < devices().size()) {
        const Image code = first().slot->instance()->image();
        const std::string whole = distinct_name(code.variable(variable.symbol), code.variables());
        written_[std::string{name}] = {whole, ++writes_, std::move(value)};
    }
    return true;
}

std::pair<Variable, std::vector<std::byte>> Replicas::read(std::string_view name, int device, Stream stream) {
    const std::lock_guard lock{mutex_};
    const Global<std::byte[]> source = bytes_in(on(device).slot, name);
    return {source.info(), source.read(stream)};
}

void Replicas::expect_watched() const {
    if (!options_.watch)
        fail(Cause::invalid_argument, "this module is not watched, so it cannot be reloaded",
             "load it with watch=True");
}

std::optional<ReloadEvent> Replicas::poll() {
    expect_watched();
    const std::unique_lock lock{mutex_, std::try_to_lock};
    std::optional<ReloadEvent> event = lock ? first().reloader->poll() : std::nullopt;
    return event ? std::optional{spread(*std::move(event))} : std::nullopt;
}

ReloadEvent Replicas::reload() {
    expect_watched();
    const std::lock_guard lock{mutex_};
    return spread(first().reloader->reload());
}

ReloadEvent Replicas::spread(ReloadEvent event) {
    if (!event.ok()) return event;
    ++generation_;
    for (auto& [device, replica] : replicas_) {
        if (device == first_device_) continue;
        replica.behind.reset();
        if (const std::optional<Error> error = replica.reloader->reload().error) {
            replica.behind =
                Error{error->cause(),
                      fmt::format("device {} did not follow the last reload: {}", device, error->message()),
                      {.hint = error->hint(), .log = error->log()}};
            event.warnings.emplace_back(replica.behind->what());
        }
    }
    carry_written(event);
    return event;
}

/// A later device is to get what a reload has made of each write on the first.
void Replicas::carry_written(const ReloadEvent& event) {
    for (auto each = written_.begin(); each != written_.end();) {
        auto& [name, written] = *each;
        const std::optional<Global<std::byte[]>> migrated = std::ranges::count(event.migrated, written.variable) != 0
                                                                ? Module{first().slot}.find_global<std::byte[]>(name)
                                                                : std::nullopt;
        if (migrated) written.value = migrated->read();
        each = migrated || std::ranges::count(event.carried, written.variable) != 0 ? std::next(each)
                                                                                    : written_.erase(each);
    }
}

}  // namespace cuload::detail
