#pragma once

#include <cuload/cuload.hpp>

// Each subcommand takes its parsed flags, and reports a refusal by throwing cuload::Error.

namespace cli {

enum class Style { text, json };

/// The flags of every command that reads files.
struct Inputs {
    std::vector<std::string> files;
    std::optional<cuload::Arch> arch;
    cuload::LoadOptions load;

    std::vector<cuload::Path> paths() const { return {files.begin(), files.end()}; }
};

struct InspectFlags {
    Inputs inputs;
    bool all_lto = false;
};

struct CheckFlags {
    Inputs inputs;
    std::optional<cuload::Version> driver;
    std::vector<std::string> require;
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
    std::vector<std::int64_t> grid{1};
    std::vector<std::int64_t> block{1};
    std::int64_t shared_bytes = 0;
    bool watch = false;
};

void inspect(const InspectFlags& flags, Style style);
/// Returns whether it would load.
bool check(const CheckFlags& flags, Style style);
void build(const BuildFlags& flags, Style style);
void embed(const EmbedFlags& flags, Style style);
void run(const RunFlags& flags, Style style);
void doctor(Style style);
void cache(bool clear, Style style);

}  // namespace cli
