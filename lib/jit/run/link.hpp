#pragma once

#include "cuda/linkers.hpp"
#include "diagnose/link_errors.hpp"
#include "jit/run/device_runtime.hpp"
#include "jit/run/run.hpp"

namespace cuload::detail {

/// The inputs of a link, one entry each, checked for all that can be told without a linker.
class Link {
public:
    Link(std::vector<Image> codes, const Task& task);

    /// Runs the step's linker, through the cache, with the device runtime if the inputs need it.
    Image run(const Step& step) const;

private:
    Artifact invoke(const Step& step, const std::vector<Image>& codes) const;

    const Task& task_;
    std::vector<Image> codes_;
    std::string name_;
    std::vector<LinkUnit> units_;
    std::optional<DeviceRuntime> runtime_;
    std::vector<std::string> warnings_;
};

Linked run_linker(const Step& step, std::span<const LinkItem> items, Verbose verbose);

}  // namespace cuload::detail
