#pragma once

#include "cache/entry.hpp"
#include "diagnose/compile_warnings.hpp"
#include "source/compilers/attempts.hpp"
#include "source/compilers/invoke.hpp"
#include "source/compilers/precompiled.hpp"

namespace cuload::detail {

/// A source, with all that a compile of it goes by. A compile adds to its scan, so each thread needs a copy.
struct Source {
    SourceFacts facts;
    std::string text;
    /// Its compile options are `normalised`.
    Task task;
    IncludeScan scan;
    /// Null unless the source is a plugin's.
    PrecompiledHeaders* precompiled = nullptr;
    /// How many of the scan's dependencies the text tells of, before any compiler has added its own.
    std::size_t foreseen = scan.dependencies().size();
};

/// What a compile is for. One for types is not judged, since its code is never run.
enum class Wanted { code, types };

/// One attempt at compiling a source.
class Compilation {
public:
    /// The first two must outlive it.
    Compilation(Source& source, const Attempt& attempt, Wanted wanted);

    /// Covers all that the result is made from, but for what only the compiler finds.
    Digest key() const;
    /// Throws if the compiler refuses the source, or says that its code is not what the source means.
    Artifact run();
    /// Gives an artifact what the compilers have read so far, and why it must not be cached, if so.
    void note_inputs(Artifact& artifact) const;
    /// These two take what `run` made, now or in an earlier process. The second does what the first does too.
    void note_precompilable(const Artifact& artifact) const;
    Image finish(Artifact artifact) const;

private:
    bool may_precompile() const;
    Digest key_without_text() const;
    Invocation invocation() const;
    /// Runs the compiler again for as long as a run shows that the source needs another flag, or header.
    CompilerOutput invoke_until_settled(Invocation& call);
    /// Refuses a host call that a kernel reaches, unless an option mends it. True if it has added that option.
    bool mend_host_calls(Invocation& call, const std::string& log, std::vector<std::string>& flaws) const;
    std::vector<PointerCall> pointer_calls_in(Invocation call) const;
    void note_ignored(const std::string& log, std::vector<std::string>& warnings) const;
    void resolve_instances(Invocation call, Artifact& artifact);
    void note_symbols(BuildRecord& record, const Blob& ptx) const;
    void refuse_undefined_externs(const ptx::Graph& module, const std::string& log) const;
    std::vector<std::string> headers_read(const CompilerOutput& output) const;
    Image image_of(const Blob& code) const;
    Error failure(const std::string& log) const;

    Source& source_;
    const std::string& name_;
    const CompileOptions& options_;
    IncludeScan& scan_;
    const Attempt& attempt_;
    Wanted wanted_;
    std::vector<Header> headers_;
    std::int64_t started_ = file_clock_now();
    std::string why_uncached_;
};

}  // namespace cuload::detail
