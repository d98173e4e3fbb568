#include "handles.hpp"

namespace cuload::c {
namespace {

void copy_extent(const std::optional<Dim>& extent, std::span<std::uint32_t, 3> target) {
    if (!extent) return;
    std::ranges::transform(std::array{extent->x, extent->y, extent->z}, target.begin(),
                           [](std::int64_t size) { return static_cast<std::uint32_t>(size); });
}

}  // namespace

Described::Described(std::string_view kind, const Symbol& symbol) {
    symbol_.kind = keep(kind);
    symbol_.name = keep(symbol.name);
    symbol_.symbol = keep(symbol.symbol);
    symbol_.space = symbol_.type = "";
}

Described::Described(const Variable& variable) : Described{"variable", variable} {
    symbol_.space = keep(to_string(variable.space));
    symbol_.type = keep(to_string(variable.scalar));
    symbol_.size = variable.size;
    symbol_.internal = variable.internal;
    symbol_.layout = keep(variable.layout);
}

Described::Described(const KernelInfo& kernel) : Described{"kernel", kernel} {
    for (std::size_t i = 0; i < kernel.params.size(); ++i) {
        param_sizes_.push_back(kernel.params[i].size);
        param_types_.push_back(keep(to_string(kernel.params[i].scalar)));
        param_layouts_.push_back(kernel.param_layouts.empty() ? nullptr : keep(kernel.param_layouts[i]));
    }
    param_offsets_ = kernel.param_offsets;
    symbol_.param_count = kernel.params.size();
    symbol_.param_sizes = param_sizes_.data();
    symbol_.param_types = param_types_.data();
    symbol_.param_offsets = param_offsets_.data();
    symbol_.param_layouts = param_layouts_.data();
    copy_extent(kernel.required_block, symbol_.required_block);
    copy_extent(kernel.required_cluster, symbol_.required_cluster);
    copy_extent(kernel.max_block, symbol_.max_block);
    symbol_.dynamic_shared = kernel.dynamic_shared;
    symbol_.needs_cluster = kernel.needs_cluster;
    symbol_.grid_sync = kernel.grid_sync;
}

const cuload_layout* Described::keep(const std::optional<Layout>& layout) {
    if (!layout) return nullptr;
    std::vector<cuload_field>& fields = fields_.emplace_back();
    for (const Field& each : layout->scalars)
        fields.push_back({keep(each.name), each.offset, each.size, keep(to_string(each.kind)), each.element_size});
    return &layouts_.emplace_back(
        cuload_layout{layout->size, layout->alignment, keep(to_string(layout->kind)), fields.size(), fields.data()});
}

void Described::copy_to(cuload_symbol* target) const {
    copy_out(symbol_, target, offsetof(cuload_symbol, space), "symbol", "CULOAD_SYMBOL_INIT");
}

}  // namespace cuload::c
