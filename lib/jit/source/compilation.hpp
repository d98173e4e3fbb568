#pragma once

#include "cache/entry.hpp"
#include "jit/plan/plan.hpp"
#include "jit/source/includes.hpp"

namespace cuload::detail {

/// One step of compiling one source, by NVRTC or by nvcc.
class Compilation {
public:
    /// The options are normalised, and `scan` is of the source under them. All must outlive it.
    Compilation(const std::string& source, const std::string& name, const Task& task, const Step& step,
                IncludeScan& scan);

    Digest key() const;
    Artifact run();

private:
    struct Output {
        /// Empty on failure.
        std::optional<Blob> code{};
        Blob ptx{};
        std::string log{};
        std::vector<std::string> symbols{};
        /// Empty if the compiler does not list them.
        std::optional<std::vector<std::string>> opened{};
    };

    Digest flags_key() const;
    Output invoke(const std::string& source, const std::string& precompiled_folder, bool relocatable) const;
    Output by_nvrtc(const std::string& source, const std::string& precompiled_folder,
                    std::vector<std::string> flags) const;
    Output by_nvcc(const std::vector<std::string>& flags) const;
    [[noreturn]] void refuse(const std::string& log);
    void note_symbols(BuildRecord& record, const Blob& ptx) const;
    void note_headers(Artifact& artifact, const Output& output, std::int64_t started);

    const std::string& source_;
    const std::string& name_;
    const Task& task_;
    const CompileOptions& options_;
    const Step& step_;
    IncludeScan& scan_;
    /// How many of the scan's dependencies the key covers.
    std::size_t foreseen_;
    std::vector<Header> headers_;
};

}  // namespace cuload::detail
