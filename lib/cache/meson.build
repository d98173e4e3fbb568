sources += files(
  'build_lock.cpp', 'cache.cpp', 'entry.cpp', 'folder.cpp', 'outlines.cpp', 'pieces.cpp',
)
