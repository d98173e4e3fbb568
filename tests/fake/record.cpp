// What the stand-in driver has seen, for tests in Python.
#include <nlohmann/json.hpp>
#include <utility>

#include "fake/driver.hpp"

namespace {

nlohmann::json& launches() {
    static nlohmann::json all = nlohmann::json::array();
    return all;
}

void note(const fake::Launched& launch) {
    const CUlaunchConfig& config = launch.config;
    launches().push_back({{"symbol", launch.symbol},
                          {"code", launch.code},
                          {"arguments", launch.arguments},
                          {"device", launch.device},
                          {"grid", {config.gridDimX, config.gridDimY, config.gridDimZ}},
                          {"block", {config.blockDimX, config.blockDimY, config.blockDimZ}},
                          {"shared_bytes", config.sharedMemBytes},
                          {"stream", reinterpret_cast<std::uintptr_t>(config.hStream)}});
}

}  // namespace

/// JSON of the counts, and of the launches since the last call. It lasts until the next.
extern "C" const char* fake_record() {
    static std::string text;
    fake::change([](fake::State& state) {
        state.on_launch = note;
        text = nlohmann::json{{"launches", std::exchange(launches(), nlohmann::json::array())},
                              {"loaded", state.modules + state.libraries},
                              {"event_waits", state.event_waits},
                              {"stream_waits", state.stream_waits},
                              {"input_seen", state.input_seen}}
                   .dump();
    });
    return text.c_str();
}
