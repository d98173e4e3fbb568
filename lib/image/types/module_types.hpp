#pragma once

#include "image/types/type.hpp"

namespace cuload::detail {

/// What the compiler says of one source file. It goes by source names, since the symbols of statics differ from one
/// compile to the next.
struct ModuleTypes {
    struct OfVariable {
        TypeRef type{};
        std::size_t alignment = 0;
        /// It is only declared here.
        bool is_extern = false;
        bool read_only = false;
    };
    struct OfParameter {
        TypeRef type{};
        std::string name{};
    };

    std::map<std::string, OfVariable> variables{};
    std::map<std::string, std::vector<OfParameter>> kernels{};
    std::vector<Namespace> namespaces{};
};

/// Whether the types have the sizes that the real image gives.
bool fits(const ModuleTypes::OfVariable& told, const Variable& variable) noexcept;
bool fits(const std::vector<ModuleTypes::OfParameter>& told, const KernelInfo& kernel) noexcept;

/// Gives each symbol its type where that fits, and a layout unless an annotation has given one. `file` is the link
/// input that the types came from, if there were several.
void give_types(Symbols& symbols, const ModuleTypes& types, std::string_view file);

/// Drops what `other` tells differently under the same name.
void forget_disputed(ModuleTypes& types, const ModuleTypes& other);

}  // namespace cuload::detail
