sources += files(
  'build.cpp', 'check.cpp', 'check_options.cpp', 'library.cpp', 'library_verdict.cpp', 'system.cpp',
)
