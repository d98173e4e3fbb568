sources += files(
  'edits.cpp', 'imports.cpp', 'keep_kernels.cpp', 'partition.cpp', 'per_kernel.cpp', 'piece_writer.cpp', 'pointer_table.cpp',
  'statics.cpp', 'ties.cpp',
)
