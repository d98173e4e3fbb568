#pragma once

#include "jit/inputs.hpp"
#include "runtime/instance.hpp"

// What one generation of a plugin takes over from the one before. The context must be current.

namespace cuload::detail {

/// As `compile_instance`. Each variable of `base` that can stay where it is does, and the new code reaches it there.
/// `base` is null for the first build.
Handle<Instance> compile_generation(std::vector<Input> inputs, Task task, const Context& context, Instance* base);

/// Loads it, and notes the initial values that only the driver can work out, before any kernel changes them.
void load_generation(Instance& generation);

/// Notes those of the read-only variables that have been loaded on demand since.
void note_late_tables(Instance& generation);

/// Without its trailing zeros, unless it has an address in it. Null if that was not noted before kernels could run.
/// In a whole program's cubin, the addresses of functions are plain numbers, which need no note.
const std::vector<std::byte>* initial_of(const Instance& owner, const Variable& variable);
/// The same with those zeros, where it is not null.
std::vector<std::byte> whole_initial_of(const Instance& owner, const Variable& variable);

/// Makes writes to the variables that have moved reach their old places too, for as long as those last.
void link_forerunners(Instance& from, Instance& to);

/// Whether the objects that the old code made still lead to the right virtual tables.
bool keeps_virtual_tables(const Instance& from, const Instance& to);
/// Whether a pointer to a function means the same to both, and so does an object with virtual functions.
bool keeps_code_addresses(const Instance& from, const Instance& to);

}  // namespace cuload::detail
