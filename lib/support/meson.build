sources += files(
  'bytes.cpp', 'dependency.cpp', 'encoding.cpp', 'error.cpp', 'exit.cpp', 'files.cpp', 'handle.cpp', 'hash.cpp',
  'log.cpp', 'parallel.cpp', 'process.cpp', 'reader.cpp', 'text.cpp', 'workers.cpp',
)
