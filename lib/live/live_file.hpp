#pragma once

#include "live/agreement.hpp"
#include "live/host_code.hpp"
#include "runtime/modules/on_demand.hpp"
#include "runtime/modules/program_unit.hpp"

namespace cuload::detail {

/// A source file as it was at one moment.
struct Snapshot {
    explicit Snapshot(const std::string& path) : file{Dependency::of(path, Limits{}.file_bytes, &text)} {}

    Blob text;
    Dependency file;
};

/// The file's own headers, as they are now. It takes no compiler.
std::vector<Dependency> headers_of(const Snapshot& source, const std::string& database);

/// The code of one save. It holds no state of the program's, and is never unloaded, so that graphs and kernels in
/// flight need no care.
struct Generation {
    Handle<Pieces> code;
    /// By the symbols that the program has for them.
    std::map<std::string, const KernelInfo*> kernels{};
    /// The variables that saves have added, by name, each with its storage.
    std::map<std::string, std::pair<Variable, CUdeviceptr>> added{};
    std::vector<std::string> warnings{};
    /// What may well be harmless, and so is among the warnings only of the first save that it holds for.
    std::set<std::string> standing_warnings{};
};

/// One unit of the running program, and the file that it was compiled from. The context must be current for every call.
class LiveFile {
public:
    /// Compiles the file as it was at the start, to know what the host expects. Throws if the unit was not made from
    /// that, or cannot be reloaded. `built` has the times of the unit's build.
    LiveFile(const Snapshot& start, const std::string& database, RegisteredUnit unit, const Stamp& built,
             const Context& context);

    const std::string& path() const noexcept { return path_; }
    const RegisteredUnit& unit() const noexcept { return unit_; }
    /// Whether the file had no kernel that the unit lacks.
    bool has_same_kernels() const { return as_built_.value().kernels().size() == program_->image().kernels().size(); }
    /// Gives the new code of a kernel what the program has set on the built one.
    void carry_attributes(const std::string& symbol, const KernelInfo& successor, CUfunction function) const;

    const std::vector<Dependency>& inputs_as_built() const noexcept { return inputs_as_built_; }
    /// What the last build read, whether or not it succeeded.
    const std::vector<Dependency>& inputs() const noexcept { return inputs_; }
    /// Compiles the file as it is now, and loads the kernels of these symbols. `last` is null before the first save.
    Generation build(const Generation* last, const std::set<std::string>& launched);

private:
    bool is_debug_build() const;
    Handle<Instance> compile(const Snapshot& source);
    HostCode host_code_of(const Snapshot& source) const;
    void share_variables(Generation& next, const Generation* last) const;

    std::string path_;
    RegisteredUnit unit_;
    Context context_;
    Handle<Instance> program_;
    LoadOptions options_;
    std::vector<Dependency> inputs_;
    std::vector<Dependency> inputs_as_built_;
    std::optional<Image> as_built_;
    InitialAddresses addresses_;
    HostCode host_code_;
    /// A warning, if another release built the unit.
    std::optional<std::string> other_toolkit_;
};

}  // namespace cuload::detail
