#pragma once

#include "cache/entry.hpp"
#include "diagnose/compile_warnings.hpp"
#include "jit/plan/plan.hpp"
#include "jit/source/host_constants.hpp"
#include "jit/source/includes.hpp"
#include "jit/source/invoke.hpp"

namespace cuload::detail {

/// A source that is being compiled, whichever step does it.
struct SourceFile {
    /// The options must be `normalised`.
    SourceFile(std::string its_text, std::string its_name, const CompileOptions& options);

    std::string text;
    std::string name;
    IncludeScan scan;
    /// How many of the scan's dependencies the text tells of, before any compiler has added its own.
    std::size_t foreseen = scan.dependencies().size();
    /// How NVRTC failed, if it would fail again even where it need not mean what nvcc means.
    std::optional<Error> beyond_nvrtc{};
};

/// One step of compiling one source, by NVRTC or by nvcc.
class Compilation {
public:
    /// All three must outlive it.
    Compilation(SourceFile& source, const Task& task, const Step& step);

    /// Covers all that the result is made from, but for the step.
    Digest input() const;
    Artifact run();
    /// Takes what `run` made, now or in an earlier process.
    Image finish(Artifact artifact) const;

private:
    bool may_precompile() const;
    Digest headers_digest() const;
    Invocation invocation() const;
    /// Tries again as relocatable code, if the source turns out to need that.
    CompilerOutput invoke(Invocation call) const;
    /// Adds to `doubts` each place where the result may not be nvcc's.
    CompilerOutput by_nvrtc(const Invocation& call, std::vector<Remark>& doubts);
    CompilerOutput without_constants(const Invocation& call, const ConstantNames& constants) const;
    void give_way_to_nvcc(std::span<const Remark> doubts) const;
    void resolve_instances(Artifact& artifact);
    Error failure(const std::string& log);
    /// As warnings, or as a refusal under `strict`.
    void note_remarks(BuildRecord& record, std::span<const Remark> remarks) const;
    void note_symbols(BuildRecord& record, const Blob& ptx) const;
    void note_headers(Artifact& artifact, const CompilerOutput& output, std::int64_t started);

    const std::string& source_;
    const std::string& name_;
    const Task& task_;
    const CompileOptions& options_;
    const Step& step_;
    IncludeScan& scan_;
    std::size_t foreseen_;
    std::optional<Error>& beyond_nvrtc_;
    std::vector<Header> headers_;
};

}  // namespace cuload::detail
