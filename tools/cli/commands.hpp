#pragma once

#include <algorithm>
#include <cuload/cuload.hpp>

// Each subcommand takes its parsed flags, and reports a refusal by throwing cuload::Error.

namespace cli {

enum class Style { text, json };

struct ArchFlag {
    cuload::Arch arch;
    /// It was written compute_NN or NN-virtual, which asks a fatbin for PTX.
    bool is_virtual;
};

/// The flags of every command that reads files.
struct Inputs {
    std::vector<std::string> files;
    std::vector<ArchFlag> archs;
    cuload::LoadOptions load;

    /// Each that was given, or else one that stands for this machine's.
    std::vector<std::optional<cuload::Arch>> each_arch() const {
        std::vector<std::optional<cuload::Arch>> all(std::max<std::size_t>(archs.size(), 1));
        for (std::size_t i = 0; i < archs.size(); ++i) all[i] = archs[i].arch;
        return all;
    }
    std::optional<cuload::Arch> only_arch() const {
        if (archs.size() < 2) return each_arch().front();
        throw cuload::Error{
            cuload::Cause::invalid_argument, "this command takes one --arch", {.hint = "run it for each"}};
    }
    std::vector<cuload::Path> paths() const { return {files.begin(), files.end()}; }
};

struct InspectFlags {
    Inputs inputs;
    bool all_lto = false;
    bool internal = false;
    bool summary = false;
    std::string find;
};

struct CheckFlags {
    Inputs inputs;
    std::optional<cuload::Version> driver;
    std::vector<std::string> require;
    bool all = false;
    bool driver_only = false;
};

struct ExtractFlags {
    Inputs inputs;
    std::string output;
    std::string find;
};

struct BuildFlags {
    Inputs inputs;
    std::string output;
    bool lto = false;
};

struct EmbedFlags {
    Inputs inputs;
    std::string output;
    std::string name_space;
    std::string depfile;
    bool cubin = false;
};

struct RunFlags {
    Inputs inputs;
    std::string kernel;
    std::vector<std::string> arguments;
    std::vector<std::string> sets;
    std::vector<std::string> gets;
    /// Empty where the kernel is to decide.
    std::vector<std::int64_t> grid;
    std::vector<std::int64_t> block;
    std::vector<std::int64_t> cluster;
    std::optional<std::int64_t> shared_bytes;
    bool watch = false;
};

struct ExecFlags {
    /// The end of `argv`, from the program or the `--` before it.
    std::span<char*> program;
    bool explain_only = false;
};

void inspect(const InspectFlags& flags, Style style);
/// For `inspect --summary` and `--find`.
void survey(const InspectFlags& flags, const std::vector<cuload::Image>& images, Style style);
/// `inspect` of a folder or a zip, which is always a summary.
void survey_package(const InspectFlags& flags, Style style);
/// Returns whether it would load.
bool check(const CheckFlags& flags, Style style);
/// A cubin, PTX or LTO-IR; for `Format::fatbin`, a cubin for each sm_NN and PTX for each compute_NN.
/// With several architectures the result is one fatbin.
cuload::Image build_image(const Inputs& inputs, cuload::Format output);
void build(const BuildFlags& flags, Style style);
void extract(const ExtractFlags& flags, Style style);
void embed(const EmbedFlags& flags, Style style);
void run(const RunFlags& flags, Style style);
/// Returns only if the program cannot be started, with the status that a shell gives for that.
int exec(const ExecFlags& flags, Style style);
void doctor(Style style);
void cache(bool clear, Style style);

}  // namespace cli
