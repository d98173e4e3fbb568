#pragma once

#include <cuload/image.hpp>

#include "image/build_record.hpp"
#include "image/ptx/graph.hpp"
#include "image/symbols/symbol_index.hpp"
#include "support/bytes.hpp"
#include "support/hash.hpp"
#include "support/lazy.hpp"

namespace cuload::detail {

/// Whose flags a hint should speak in.
enum class Producer { nvcc, nvrtc, clang, openmp, triton, person };

/// Where an entry lies in its fatbin.
struct EntryPlace {
    /// With its header.
    Bytes whole;
    Bytes payload;
};

/// What is known of an image as soon as it is read.
struct ImageContent {
    std::string name{};
    Format format = Format::unknown;
    /// PTX has a NUL after it; binary images are 8-aligned.
    Blob blob{};
    std::vector<Entry> entries{};
    std::vector<EntryPlace> places{};
    Limits limits{};
    Producer producer = Producer::nvcc;
    /// The release that built a cubin, where it tells.
    std::optional<Version> toolkit{};
    /// The architecture that a cubin's PTX was written for, which is what `__CUDA_ARCH__` was. 0 if it does not tell.
    int written_for = 0;
    int address_bits = 64;
    /// A cubin that still needs linking.
    bool relocatable = false;
    /// A cubin with `constructors_kernel`.
    bool has_constructors = false;
    /// A cubin that was made for the imports of some load.
    bool has_pointer_table = false;
    /// From an object, a library or an executable.
    bool in_host_file = false;
    /// PTX or a cubin that lies among a host file's data, outside any fatbin.
    bool loose = false;
    /// Among a file's images, by a symbol that it has.
    bool chosen_by_name = false;
    /// From a host object that was built with -rdc=true.
    bool link_input = false;
    /// An input of a device link, which stays in the host file beside the link's result.
    bool already_linked = false;
    /// The result of a device link, and the inputs that the file keeps for the driver to link again.
    bool link_result = false;
    std::shared_ptr<const std::vector<Image>> link_inputs{};
    /// What was changed to make it loadable: "a byte order mark".
    std::vector<std::string> repairs{};
    /// PTX that was relabelled for an older reader keeps the `.version` that it came with here.
    std::optional<Version> written_as{};
    /// PTX from the same fatbin as this cubin, which knows the types that the cubin does not.
    std::optional<std::pair<Image, std::size_t>> typed_twin{};
    BuildRecord record{};
    /// For what has no bytes to read them from.
    std::optional<Symbols> given_symbols{};
    /// Kernels of its source that this PTX lacks, since they are optimised later. `symbols` lists them with its own.
    std::vector<KernelInfo> late_kernels{};
    /// What a fatbin tells the driver to compile this PTX with, such as " -maxrregcount=32 ".
    std::string ptxas_options{};
};

struct ImageData : Counted, ImageContent {
    explicit ImageData(ImageContent content) : ImageContent{std::move(content)} {}
    /// The code of `other`, whose graph it shares.
    ImageData(const ImageData& other, BuildRecord new_record);

    /// Only for PTX.
    const ptx::Graph& graph() const;
    const ptx::Outline& outline() const { return graph().outline(); }
    const Symbols& symbols() const;
    const Digest& digest() const;
    const SymbolIndex& index() const;

    /// These spare the work of `digest` and `graph`, unless that is done already.
    void know(const Digest& of_content) const;
    void know(ptx::Outline finished) const;
    bool is_outlined() const noexcept { return graph_->has_value(); }

private:
    std::shared_ptr<const Lazy<ptx::Graph>> graph_ = std::make_shared<Lazy<ptx::Graph>>();
    Lazy<Symbols> symbols_;
    Lazy<Digest> digest_;
    Lazy<SymbolIndex> index_;
};

/// Of PTX or a cubin, as they stand in it: unsorted, without source names, and with the records of layouts.
Symbols mangled_symbols(const ImageData& image);

Image make_image(ImageContent content);

/// An image with no bytes, which only lists these finished symbols, in the usual order.
Image image_with(std::string_view name, Symbols symbols, std::vector<std::string> warnings = {});

/// The image's code with another record.
Image with_record(const Image& image, BuildRecord record);

/// Other PTX under the same name and header.
Image with_text(const Image& ptx, std::string_view text);

/// The image with more warnings.
Image with_warnings(const Image& image, const std::vector<std::string>& warnings);

/// Whether the code may put the address of a function or a virtual table in memory, and use it later.
bool may_keep_code_addresses(const Image& image);

/// Whether it defines nothing at all, like the stub that nvcc's device link leaves in an executable.
bool is_hollow(const Image& image);

}  // namespace cuload::detail
