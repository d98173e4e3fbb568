sources += files(
  'build.cpp', 'check.cpp', 'check_options.cpp', 'driver_cache.cpp', 'folder.cpp', 'folder_verdict.cpp',
  'library.cpp', 'library_verdict.cpp', 'standing.cpp', 'system.cpp',
)
