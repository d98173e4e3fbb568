#pragma once

#include <cuda.h>

#include <cuload/cuload.hpp>
#include <functional>

namespace bench {

struct Settings {
    /// For jobs that take seconds. Quick jobs are repeated far more often.
    int rounds = 3;
    /// A scratch folder, removed at the end.
    std::string scratch;
    /// A source is reloaded whole, and not on demand.
    bool whole = false;
};

// Each prints its rows.
void cold_loads(const Settings& settings);
void parallel_loads(const Settings& settings);
void warm_loads(const Settings& settings);
void loads_with_types(const Settings& settings);
void first_launches(const Settings& settings);
void on_demand(const Settings& settings);
void hot_path(const Settings& settings);
void reloads(const Settings& settings);
void saves(const Settings& settings);
void live(const Settings& settings);
void reading(const Settings& settings);
void whole_programs(const Settings& settings);
void whole_program(const Settings& settings, const std::vector<std::string>& command);
void first_kernel_of(const Settings& settings, const std::string& ptx);
void saves_to(const Settings& settings, const std::string& source);

enum class DriverCache : bool { off, on };

/// Runs `bench --once JOB PATH` with these variables set, and returns the seconds that it prints last.
double in_new_process(const Settings& settings, DriverCache cache, std::string_view environment, std::string_view job,
                      const std::string& path);
/// The jobs of such a process; empty for one that is not theirs.
std::optional<double> load_once(std::string_view job, const std::string& path);
std::optional<double> load_source_once(std::string_view job, const std::string& path);
std::optional<double> launch_once(std::string_view job, const std::string& path);
std::optional<double> edit_once(std::string_view job, const std::string& path);
std::optional<double> look_up_once(std::string_view job, const std::string& path);

/// How often this thread has called operator new.
std::size_t allocations() noexcept;

double seconds(const std::function<void()>& job);
double median(std::vector<double> values);
std::string describe(double seconds);

struct Contender {
    std::string name;
    /// Does the job once, and returns the seconds that count.
    std::function<double()> run;
};

enum class Report { times_faster, times_the_cost };

/// Runs the contenders in turn, round after round, and prints each against the first: the median of the
/// ratios within a round, and their spread (all of it for a few rounds, or else the 10th to 90th percentile).
void compare(std::string_view job, int rounds, Report report, const std::vector<Contender>& contenders);

/// Prints one measurement that has no baseline.
void print_times(std::string_view job, std::vector<double> times);

void check(CUresult result);
/// Makes device 0's primary context current.
CUcontext start_context();
/// The baseline of every load.
CUmodule load_raw(const void* image);

/// Prints in how many kernels the registers and the stack are those of the driver's own whole module.
void compare_code(std::string_view name, const cuload::Module& ours, CUmodule reference);
/// The source of a kernel `sum` that includes CUB, with this number in its body.
std::string cub_kernel(int edit);
/// Changes one constant in one kernel of many.ptx, differently each time.
std::string with_one_edit(std::string ptx);
/// From just before `save` until the plugin runs the new code.
double time_reload(cuload::Plugin& plugin, const std::function<void()>& save);

std::string workload(const std::string& name);
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view text);
cuload::Image image_of(std::string_view text);

}  // namespace bench
