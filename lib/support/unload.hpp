#pragma once

// libcuload.so is never unloaded. A library that has cuload in it statically may be, and must then leave nothing
// behind. At the process's exit nothing is freed, since other threads may still be running.

namespace cuload::detail {

/// Has `finish` called if cuload is unloaded, after the destructors of that library's statics. The newest goes first.
void on_unload(void (*finish)());

/// For an exit handler to call. Those run before a library's own end at an exit, and during it in `dlclose`.
void note_exit_handler() noexcept;
bool is_unloading() noexcept;

}  // namespace cuload::detail
