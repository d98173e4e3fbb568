#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cuload/limits.hpp>

#include "support/error.hpp"
#include "support/files.hpp"

namespace cuload::detail {
namespace {

constexpr int input_descriptor = 3;
constexpr int output_descriptor = 4;

[[noreturn]] void fail_to_run(const std::string& program, int number) {
    fail(Cause::io, fmt::format("cannot run {}: {}", program, describe_errno(number)),
         "check that it is executable, and the limits on processes and open files");
}

Descriptor memory_file(const std::string& program) {
    const Descriptor file{::memfd_create("cuload", MFD_CLOEXEC)};
    // Moved above the numbers that the child's copies get, so that no copy overwrites another's source.
    Descriptor moved{file ? ::fcntl(file.get(), F_DUPFD_CLOEXEC, output_descriptor + 1) : -1};
    if (!moved) fail_to_run(program, errno);
    return moved;
}

Blob contents(const Descriptor& file, const std::string& program) {
    ::lseek(file.get(), 0, SEEK_SET);
    return read_all(file, program, Limits{}.file_bytes);
}

/// This process's, and a larger heap in huge pages, which spares a compiler most of its page faults.
std::vector<char*> child_environment(const std::string& setting) {
    static char tunables[] = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216";
    std::vector<char*> variables;
    const std::string_view replaced = std::string_view{setting}.substr(0, setting.find('=') + 1);
    for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
        if (setting.empty() || !std::string_view{*each}.starts_with(replaced)) variables.push_back(*each);
    }
    if (!setting.empty()) variables.push_back(const_cast<char*>(setting.c_str()));
    if (environment("GLIBC_TUNABLES").empty()) variables.push_back(tunables);
    variables.push_back(nullptr);
    return variables;
}

}  // namespace

FilterResult run_filter(const std::vector<std::string>& command, Bytes input, const std::string& setting) {
    const std::string& program = command.front();
    const Descriptor source = memory_file(program);
    const Descriptor output = memory_file(program);
    const Descriptor messages = memory_file(program);
    if (!write_all(source, input)) fail_to_run(program, errno);

    std::vector<char*> arguments(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());

    const std::vector<char*> variables = child_environment(setting);

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, messages.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, messages.get(), STDERR_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, source.get(), input_descriptor);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), output_descriptor);
    pid_t child = 0;
    const int refused = ::posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), variables.data());
    ::posix_spawn_file_actions_destroy(&actions);
    if (refused != 0) fail_to_run(program, refused);

    int status = 0;
    pid_t reaped = ::waitpid(child, &status, 0);
    while (reaped < 0 && errno == EINTR) reaped = ::waitpid(child, &status, 0);

    FilterResult result;
    if (reaped == child && WIFEXITED(status)) result.exit_status = WEXITSTATUS(status);
    if (reaped == child && WIFSIGNALED(status)) result.signal = WTERMSIG(status);
    result.messages = contents(messages, program).text();
    result.output = contents(output, program);
    return result;
}

}  // namespace cuload::detail
