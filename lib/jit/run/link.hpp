#pragma once

#include "cuda/linkers.hpp"
#include "diagnose/link_errors.hpp"
#include "jit/run/device_runtime.hpp"
#include "jit/run/run.hpp"

namespace cuload::detail {

/// The inputs of a link, one entry each, checked for all that can be told without a linker.
class Link {
public:
    Link(std::span<const Image> codes, const Task& task);
    static void check(std::span<const Image> codes, const Task& task) { const Link checked{codes, task}; }

    /// Covers all that the result is made from.
    Digest input() const;
    /// Runs the step's linker, with the device runtime if the inputs need it.
    Artifact run(const Step& step) const;
    Image finish(Artifact artifact) const;

private:
    const Task& task_;
    std::vector<Image> codes_;
    std::string name_;
    std::vector<LinkUnit> units_;
    std::optional<DeviceRuntime> runtime_;
    /// One more input, for a result that is kept.
    std::string types_;
    std::vector<std::string> warnings_;
};

Linked run_linker(const Step& step, std::span<const LinkItem> items, Verbose verbose);

}  // namespace cuload::detail
