sources += files(
  'posix/files.cpp', 'posix/folder_events.cpp', 'posix/library.cpp', 'posix/memory.cpp', 'posix/process.cpp',
)
