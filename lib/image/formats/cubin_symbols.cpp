#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "image/formats/cubin.hpp"
#include "image/symbols/symbols.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

// Attributes of a kernel.
constexpr std::uint8_t max_threads = 0x05;
constexpr std::uint8_t required_threads = 0x10;
constexpr std::uint8_t small_parameter = 0x17;
constexpr std::uint8_t cluster_shape = 0x3d;
constexpr std::uint8_t explicit_cluster = 0x3e;
constexpr std::uint8_t large_parameter = 0x45;
constexpr std::uint8_t blocks_are_clusters = 0x5b;
constexpr std::uint8_t language = 0x66;
constexpr std::uint32_t tile_ir = 7;

Dim extent_of(const Attribute& attribute) {
    const auto sizes = attribute.data.at<std::array<std::uint32_t, 3>>(0, "a kernel's attribute");
    return {sizes[0], sizes[1], sizes[2]};
}

bool is_bookkeeping(std::string_view name) {
    return name.empty() || name == "_param" || name == "_SREG" || name.starts_with(".nv.") ||
           name.starts_with("__nv_reservedSMEM") || name.starts_with("__UDT") || name.starts_with("__UFT");
}

Linkage linkage_of(const Elf64_Sym& symbol) {
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return Linkage::local;
    return ELF64_ST_BIND(symbol.st_info) == STB_WEAK ? Linkage::weak : Linkage::external;
}

class SymbolReader {
public:
    explicit SymbolReader(const ImageContent& cubin)
        : limits_{cubin.limits},
          arch_{cubin.entries.front().arch},
          file_{cubin.blob.bytes(), cubin.name},
          elf_{file_},
          budget_{16 * file_.size()} {
        for (const Section& section : elf_.sections()) {
            if (section.name.starts_with(".nv.info.")) kernel_info_.emplace(section.name.substr(9), &section);
            if (section.name.starts_with(".nv.shared.")) shared_.emplace(section.name.substr(11), &section);
            if (section.header.sh_type == SHT_RELA) note_relocations(section, sizeof(Elf64_Rela));
            if (section.header.sh_type == SHT_REL) note_relocations(section, sizeof(Elf64_Rel));
        }
        for (auto& [section, offsets] : relocated_) std::ranges::sort(offsets);
    }

    Symbols read() {
        const SymbolTable all = elf_.symbols();
        const Section* const long_indices = elf_.find(".symtab_shndx");
        for (std::size_t i = 0; i < all.size(); ++i) {
            const Elf64_Sym symbol = all.at(i);
            std::size_t section = symbol.st_shndx;
            if (section == SHN_XINDEX && long_indices != nullptr) {
                section = elf_.contents(*long_indices).at<std::uint32_t>(i * 4);
            } else if (section >= SHN_LORESERVE && section != SHN_COMMON) {
                continue;
            }
            if (ELF64_ST_TYPE(symbol.st_info) != STT_SECTION) add(symbol, all.names.string_at(symbol.st_name), section);
        }
        mark_dynamic_shared();
        return std::move(symbols_);
    }

private:
    /// Symbols can all point at the same bytes, so the file's size alone does not bound the work.
    void spend(std::size_t bytes) {
        if (bytes > budget_) file_.damaged("its symbols overlap");
        budget_ -= bytes;
    }

    void note_relocations(const Section& section, std::size_t stride) {
        if (!space_of(elf_.section(section.header.sh_info))) return;
        const Reader table = elf_.contents(section);
        spend(table.size());
        for (std::size_t offset = 0; offset + stride <= table.size(); offset += stride) {
            relocated_[section.header.sh_info].push_back(table.at<std::uint64_t>(offset));
        }
    }

    static std::optional<Space> space_of(const Section& section) {
        if (section.name == ".nv.constant3") return Space::constant;
        if (section.name == ".nv.global" || section.name == ".nv.global.init") return Space::global;
        return std::nullopt;
    }

    void add(const Elf64_Sym& raw, std::string_view name, std::size_t section) {
        enforce_limit(name.size(), limits_.name_bytes, file_.name(), "the length of a name", "name_bytes");
        spend(name.size());
        if (is_bookkeeping(name)) return;
        if (!std::ranges::all_of(name, [](char c) { return c > ' ' && c < 0x7f; })) {
            file_.damaged(fmt::format("a symbol has the impossible name '{}'", excerpt(name)));
        }

        Symbol symbol{.symbol = std::string{name}, .linkage = linkage_of(raw)};
        const unsigned type = ELF64_ST_TYPE(raw.st_info);
        if (section == SHN_UNDEF) {
            // An unsized extern __shared__ array is dynamic shared memory, and a weak reference may stay empty.
            const bool dynamic_shared = (raw.st_other & st_other::space_mask) == st_other::shared;
            const bool reference = type >= st_type::texture && type <= st_type::surface;
            has_dynamic_shared_ |= dynamic_shared;
            if (!dynamic_shared && !reference && symbol.linkage != Linkage::weak && !is_provided_by_driver(name))
                symbols_.undefined.push_back(std::move(symbol));
        } else if (raw.st_shndx == SHN_COMMON) {
            symbol.linkage = Linkage::weak;
            symbols_.variables.push_back({std::move(symbol), Space::global, raw.st_size});
        } else if (type == STT_FUNC && (raw.st_other & st_other::kernel) != 0) {
            read_kernel(symbols_.kernels.emplace_back(KernelInfo{std::move(symbol)}));
        } else if (type == STT_FUNC) {
            add_function(name, symbol.linkage);
        } else if (type == STT_OBJECT || type == st_type::object) {
            add_variable(std::move(symbol), raw, section);
        }
    }

    /// A whole-program build gives each kernel a copy, named `$kernel$function`.
    void add_function(std::string_view name, Linkage linkage) {
        if (name.starts_with('$')) name.remove_prefix(name.rfind('$') + 1);
        if (name.empty() || name.starts_with("__cuda_")) return;  // ptxas's own helpers
        if (functions_.insert(name).second)
            symbols_.functions.push_back({.symbol = std::string{name}, .linkage = linkage});
    }

    void add_variable(Symbol symbol, const Elf64_Sym& raw, std::size_t index) {
        const Section& section = elf_.section(index);
        const std::optional<Space> space = space_of(section);
        if (!space) return;
        Variable variable{std::move(symbol), (raw.st_other & st_other::managed) != 0 ? Space::managed : *space,
                          raw.st_size};
        if (const Reader contents = elf_.contents(section); contents.size() != 0) {
            const Bytes initial = contents.part(raw.st_value, raw.st_size, "an initial value").bytes();
            spend(initial.size());
            set_initial(variable, {initial.begin(), initial.end()});
        }
        const std::vector<std::uint64_t>& offsets = relocated_[index];
        const auto next = std::ranges::lower_bound(offsets, raw.st_value);
        variable.initialised_with_address = next != offsets.end() && *next - raw.st_value < raw.st_size;
        symbols_.variables.push_back(std::move(variable));
    }

    void read_kernel(KernelInfo& kernel) {
        const auto info = kernel_info_.find(kernel.symbol);
        if (info == kernel_info_.end()) return;
        const Reader records = elf_.contents(*info->second);
        spend(records.size());

        std::map<std::uint16_t, std::pair<std::size_t, std::size_t>> places;
        for (const Attribute& attribute : read_attributes(records)) {
            if (attribute.id == max_threads) kernel.max_block = extent_of(attribute);
            if (attribute.id == required_threads) kernel.required_block = extent_of(attribute);
            if (attribute.id == cluster_shape) kernel.required_cluster = extent_of(attribute);
            kernel.needs_cluster |= attribute.id == explicit_cluster;
            kernel.grid_counts_clusters |= attribute.id == blocks_are_clusters;
            if (attribute.id == language) kernel.tile = attribute.data.at<std::uint32_t>(0, "a language") == tile_ir;
            if (attribute.id != small_parameter && attribute.id != large_parameter) continue;
            const auto packed = attribute.data.at<std::uint32_t>(8, "a parameter");
            places[attribute.data.at<std::uint16_t>(4)] = {
                attribute.data.at<std::uint16_t>(6), attribute.id == small_parameter ? packed >> 18 : packed & 0xffff};
        }
        // What a tile kernel requires is the threads that the driver gives it, and not the block of a launch.
        if (kernel.tile) kernel.required_block = Dim{};
        std::size_t end = 0;
        for (const auto& [ordinal, place] : places) {
            const auto [offset, size] = place;
            kernel.params.push_back({.size = size});
            kernel.param_offsets.push_back(size == 0 ? end : offset);  // a reference has no place
            end = kernel.param_offsets.back() + size;
        }
    }

    /// A cubin tells only that some kernel has it: ptxas then gives every kernel a section for shared memory, even
    /// those that have nothing in it but the 1 KiB which the hardware takes from sm_90 on.
    void mark_dynamic_shared() {
        const std::size_t reserved = arch_.sm() >= 90 ? 1024 : 0;
        const auto has_section = [&](const KernelInfo& kernel) { return shared_.contains(kernel.symbol); };
        const auto is_empty = [&](const KernelInfo& kernel) {
            const Elf64_Shdr& header = shared_.at(kernel.symbol)->header;
            return header.sh_addralign >= 16 && (header.sh_size == 0 || header.sh_size == reserved);
        };
        has_dynamic_shared_ |=
            std::ranges::all_of(symbols_.kernels, has_section) && std::ranges::any_of(symbols_.kernels, is_empty);
        for (KernelInfo& kernel : symbols_.kernels) kernel.dynamic_shared = has_dynamic_shared_;
    }

    const Limits& limits_;
    Arch arch_;
    Reader file_;
    Elf elf_;
    std::size_t budget_;
    std::unordered_map<std::string_view, const Section*> kernel_info_;
    std::unordered_map<std::size_t, std::vector<std::uint64_t>> relocated_;
    std::unordered_map<std::string_view, const Section*> shared_;
    bool has_dynamic_shared_ = false;
    std::unordered_set<std::string_view> functions_;
    Symbols symbols_;
};

}  // namespace

Symbols read_cubin_symbols(const ImageContent& cubin) { return SymbolReader{cubin}.read(); }

}  // namespace cuload::detail
