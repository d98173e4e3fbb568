#include "jit/run/shared_alignment.hpp"

#include <set>

#include "image/formats/elf.hpp"
#include "image/symbols/interfaces.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

/// The functions and kernels that name the symbol, or call one that does.
std::set<std::string_view> users_of(std::string_view symbol, const References& references) {
    std::set<std::string_view> users{symbol};
    for (std::size_t known = 0; known != users.size();) {
        known = users.size();
        for (const auto& [user, used] : references) {
            if (!user.empty() && users.contains(used)) users.insert(user);
        }
    }
    return users;
}

}  // namespace

void check_shared_alignment(std::span<const LinkUnit> units, const Blob& linked) {
    BuildRecord notes;
    for (const LinkUnit& unit : units) {
        if (unit.code.format() == Format::ptx) notes.note_aligned_shared(unit.code.data().outline());
        notes.types.insert(unit.code.data().record.types.begin(), unit.code.data().record.types.end());
    }
    std::erase_if(notes.types,
                  [](const auto& each) { return !each.second.dynamic_shared || each.second.alignment == 0; });
    if (notes.types.empty()) return;

    References references;
    for (const LinkUnit& unit : units) {
        if (unit.listing) references.merge(references_of(*unit.listing, Kernels::named));
    }
    const Elf cubin{Reader{linked.bytes(), "the linker's output"}};
    for (const auto& [array, note] : notes.types) {
        for (const std::string_view user : users_of(array, references)) {
            const Section* const fixed = cubin.find(fmt::format(".nv.shared.{}", user));
            if (fixed == nullptr || fixed->header.sh_size % note.alignment == 0) continue;
            fail(Cause::link_failed,
                 fmt::format(
                     "the extern __shared__ array {} must be aligned to {} bytes, but in {} the link puts it {} bytes "
                     "past that, after the static shared memory",
                     source_name(array), note.alignment, source_name(user), fixed->header.sh_size % note.alignment),
                 fmt::format(
                     "load the file by itself, pad the kernel's static shared memory to a multiple of {} bytes, or "
                     "drop the attribute and align the address in the kernel",
                     note.alignment));
        }
    }
}

}  // namespace cuload::detail
