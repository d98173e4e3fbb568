#pragma once

#include <variant>

#include "image/select.hpp"
#include "jit/inputs.hpp"
#include "jit/run/run.hpp"
#include "rewrite/imports.hpp"
#include "rewrite/partition.hpp"

namespace cuload::detail {

/// Code that is ready for the driver: a cubin or, with the flags to compile it by, PTX.
struct Loadable {
    Image code;
    DriverFlags flags{};
    /// What the code imports, and the tables that must point there.
    std::vector<Extern> externs{};
    std::vector<PointerTable> tables{};
};

/// PTX whose pieces are each to be prepared when they are wanted. Only a load on demand gives it.
struct Parted {
    Image code;
    std::shared_ptr<const Partition> partition;
    std::vector<Extern> externs;
    /// How the whole would have been compiled.
    Task task;
    /// Makes the PTX of the partition's `late_kernels`; null if it can have none.
    std::shared_ptr<const Optimiser> optimiser;
};

using Prepared = std::variant<Loadable, Parted>;

/// The one way from images to loadable code, which `load`, `build`, `check` and `Linker` all take.
class Preparation {
public:
    /// There must be at least one input.
    Preparation(std::vector<Input> inputs, Task task) : inputs_{std::move(inputs)}, task_{std::move(task)} {}

    /// Warnings, logs and the route are in the code's record.
    Prepared first();
    /// After the driver has refused the last result: what the fatbin's next entry gives, if it has one that may run.
    std::optional<Loadable> instead_of(const Error& refusal);

    bool is_of_host_file() const noexcept { return inputs_.front().image.data().in_host_file; }
    /// The entries that the last result was made from.
    const std::vector<Image>& codes() const noexcept { return codes_; }

private:
    /// What a source's raw options ask of the assembler must hold where its compiler stopped short of machine code.
    void adopt_options_of_sources();
    void choose_entries();
    void warn_of_inputs();
    Prepared prepare_entries();
    Externs bind_imports();
    std::optional<Parted> part(const Externs& externs);
    Outcome make_code(std::vector<Image> codes);
    void take_ptx(const Step& step);
    Image finish(const Image& code, bool unverified) const;
    void warn(std::string warning, Cause cause) { warn_or_refuse(warnings_, std::move(warning), cause, task_.options); }

    std::vector<Input> inputs_;
    Task task_;
    std::optional<Candidates> candidates_;
    std::vector<Image> codes_;
    /// The same as they were, where some of their variables lie elsewhere.
    std::vector<Image> with_definitions_;
    std::vector<std::string> warnings_;
    std::string why_whole_;
};

}  // namespace cuload::detail
