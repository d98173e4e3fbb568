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
};

// Each prints its rows.
void cold_loads(const Settings& settings);
void parallel_loads(const Settings& settings);
void warm_loads(const Settings& settings);
void hot_path(const Settings& settings);
void reloads(const Settings& settings);
void reading(const Settings& settings);

/// The child process of `warm_loads`: loads one file, and prints the seconds that it took.
void load_once(const std::string& how, const std::string& path);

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

std::string workload(const std::string& name);
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view text);
cuload::Image image_of(std::string_view text);

}  // namespace bench
