#include <cuload/scope.hpp>

#include "diagnose/types.hpp"
#include "runtime/imports.hpp"
#include "runtime/memory/transfer.hpp"
#include "runtime/modules/program.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload {

using namespace detail;

namespace {

template <class Names>
void prefetch_named(const Slot& slot, const Names& names) {
    const Handle<Instance> instance = slot.instance();
    std::vector<const Symbol*> kernels;
    kernels.reserve(names.size());
    for (const std::string_view name : names) kernels.push_back(&instance->image().kernel(name));
    instance->compile(kernels, Wait::no);
}

/// What has a name of its own comes first, since some compilers put dots in symbols.
MemberName meaning_of(std::string_view name, Instance& instance) {
    const MemberName split = split_member_name(name);
    const bool is_whole = split.path.empty() || instance.find_variable(name, Miss::empty).symbol != nullptr;
    return is_whole ? MemberName{name, {}} : split;
}

/// Where the member lies, once its type has been checked. Empty after a miss that is not to throw.
std::optional<VariablePart> checked_member(const Variable& whole, std::string_view path, const HostVariable& type,
                                           const Image& image, Miss miss) try {
    VariablePart part = part_of(whole, path, image.name());
    check_variable_type(part.variable, type, image.name());
    return part;
} catch (const Error& error) {
    if (miss == Miss::throws || error.cause() != Cause::not_found) throw;
    return std::nullopt;
}

/// These two count in bytes.
std::optional<Region> bind_import(const Imports::Bound& import, std::string_view path, const HostVariable& type,
                                  const Image& importer, Miss miss) {
    if (path.empty()) {
        Variable whole = import.region.described();
        if (!whole.type) whole.type = import.declared.type;
        check_variable_type(whole, type, importer.name());
        return import.region.in_units(1);
    }
    const auto part = checked_member(import.declared, path, type, importer, miss);
    if (!part) return std::nullopt;
    return import.region.in_units(1).slice(part->offset, part->variable.size);
}

std::optional<Region> variable_in(Slot& owner, std::string_view name, const HostVariable& type, Miss miss) {
    const ContextScope scope{owner.context, name};
    const Handle<Instance> now = owner.instance();
    const MemberName meant = meaning_of(name, *now);
    if (const Imports::Bound* const import = now->imports() != nullptr ? now->imports()->find(meant.variable) : nullptr)
        return bind_import(*import, meant.path, type, now->image(), miss);
    const Handle<DataBinding> binding = owner.bind([&](Instance& instance) {
        const std::string_view path = meant.path;
        const Found<Variable> found = instance.find_variable(meant.variable, miss);
        if (found.symbol == nullptr) return Handle<DataBinding>{};
        const Image& image = found.instance->image();
        if (path.empty()) check_variable_type(*found.symbol, type, image.name());
        if (!path.empty() && !checked_member(*found.symbol, path, type, image, miss)) return Handle<DataBinding>{};
        return make<DataBinding>(owner, found, type, path);
    });
    return binding ? std::optional{Region{binding, 0, Region::whole, 1}} : std::nullopt;
}

/// `types` are null for a lookup that checks none.
Handle<KernelBinding> kernel_in(Slot& owner, std::string_view name, const HostSignature* types, Miss miss) {
    const ContextScope scope{owner.context, name};
    return owner.bind([&](Instance& instance) {
        const Found<KernelInfo> found = instance.find_kernel(name, miss, types);
        if (found.symbol == nullptr) return Handle<KernelBinding>{};
        if (types != nullptr) check_signature(*found.symbol, *types, found.instance->image().name());
        return make<KernelBinding>(owner, found, types != nullptr ? *types : HostSignature{});
    });
}

}  // namespace

Scope::Scope(Handle<Slot> slot) noexcept : slot_{std::move(slot)} {}

Scope::Scope(const void* caller) noexcept : caller_{caller} {}

Handle<Slot> Scope::slot() const {
    if (caller_ != nullptr) return program_slot(caller_);
    if (!slot_)
        fail(Cause::invalid_argument, "this Module or Plugin was moved from", "use the one that it was moved to");
    return slot_;
}

std::optional<Region> Scope::bind_variable(std::string_view name, const VariableType& type, Miss miss) const {
    const std::optional<Region> bytes = variable_in(*slot(), name, type, miss);
    return bytes ? std::optional{bytes->in_units(type.element.size)} : std::nullopt;
}

Handle<KernelBinding> Scope::bind_kernel(std::string_view name, std::span<const TypeInfo> types, Miss miss) const {
    const HostSignature signature(types.begin(), types.end());
    return kernel_in(*slot(), name, &signature, miss);
}

AnyKernel Scope::any_kernel(std::string_view name) const {
    return AnyKernel{kernel_in(*slot(), name, nullptr, Miss::throws)};
}

Global<std::byte[]> Scope::global_as(std::string_view name, std::string_view type) const {
    return Global<std::byte[]>{variable_in(*slot(), name, HostVariable{type}, Miss::throws).value()};
}

AnyKernel Scope::kernel_as(std::string_view name, std::string_view parameters) const {
    const HostSignature signature = signature_spelled(parameters);
    return AnyKernel{kernel_in(*slot(), name, &signature, Miss::throws)};
}

Region Scope::bytes_of(std::string_view name, std::size_t offset, std::size_t bytes) const {
    const Handle<Slot> owner = slot();
    const Region all = owner->bytes_of(name, [&] { return variable_in(*owner, name, {}, Miss::throws).value(); });
    if (offset <= all.bytes() && bytes <= all.bytes() - offset) return all.slice(offset, bytes);
    fail(Cause::out_of_range,
         fmt::format("{} has {}, so {} at offset {} do not fit", all.binding().name, counted(all.bytes(), "byte"),
                     bytes, offset),
         "the size and the offset are both in bytes, and the size comes first");
}

void Scope::write(std::string_view name, const void* source, std::size_t bytes, std::size_t offset,
                  StreamArgument stream) const {
    constexpr std::size_t small = 4096;
    const Region region = bytes_of(name, offset, bytes);
    const DataBinding& binding = region.binding();
    // A plugin's handles must not be held over a wait, and a constant with copies would wait once for each.
    const bool plain = binding.lock == nullptr && binding.storage.copies == nullptr;
    if (Stream{stream} != nullptr || source == nullptr || bytes > small || !plain)
        return region.write_any(source, stream, Wait::yes);
    // The very call that cudaMemcpyToSymbol makes. A copy and a wait take a fifth longer.
    const Access access{binding};
    binding.check_writable();
    expect_success(access.cuda.copy_any_now(binding.storage.address + region.offset(),
                                            reinterpret_cast<CUdeviceptr>(source), bytes),
                   "write", binding.name);
}

void Scope::read(std::string_view name, void* target, std::size_t bytes, std::size_t offset,
                 StreamArgument stream) const {
    bytes_of(name, offset, bytes).read_any(target, stream, Wait::yes);
}

void Scope::write_async(std::string_view name, const void* source, std::size_t bytes, std::size_t offset,
                        StreamArgument stream) const {
    const Region region = bytes_of(name, offset, bytes);
    const unsigned memory = memory_type_of(source);
    if (memory == CU_MEMORYTYPE_DEVICE) return region.copy_from(source, stream, Wait::no);
    if (memory == CU_MEMORYTYPE_HOST && Transfer{region.binding(), "write", stream, Wait::no}.is_captured()) {
        fail(Cause::invalid_argument,
             fmt::format(
                 "cannot capture a write to {} from pinned memory: every replay would write the value that it has now",
                 region.binding().name),
             "for the value at each replay, use cuload_memcpy_to_symbol_async from <cuload/by_name.h>, or "
             "cudaMemcpyAsync to the variable's address(); for a snapshot, use write_async of a Global");
    }
    region.write(source, bytes, stream, Wait::no);
}

void Scope::read_async(std::string_view name, void* target, std::size_t bytes, std::size_t offset,
                       StreamArgument stream) const {
    bytes_of(name, offset, bytes).read_any(target, stream, Wait::no);
}

void Scope::prefetch() const {
    const Handle<Instance> instance = slot()->instance();
    std::vector<const Symbol*> kernels;
    for (const KernelInfo& kernel : instance->image().kernels()) kernels.push_back(&kernel);
    instance->compile(kernels, Wait::no);
}

void Scope::prefetch(const std::vector<std::string>& kernels) const { prefetch_named(*slot(), kernels); }

void Scope::prefetch(std::initializer_list<std::string_view> kernels) const { prefetch_named(*slot(), kernels); }

const Image& Scope::image() const& {
    // The program's slot is replaced whenever a library is loaded or unloaded.
    if (caller_ != nullptr) return immortal<KeptImages>().keep(slot()->instance()->image(), SIZE_MAX);
    constexpr std::size_t generations = 4;  // another thread may be reading one while the plugin is reloaded
    return slot()->kept_images.keep(slot()->instance()->image(), generations);
}

Image Scope::image() const&& { return slot()->instance()->image(); }

std::string Scope::log() const { return slot()->instance()->log(); }

std::vector<std::string> Scope::warnings() const { return slot()->instance()->image().warnings(); }

CUctx_st* Scope::context() const { return slot()->context.handle; }

}  // namespace cuload
