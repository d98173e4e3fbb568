sources += files(
  'demangle.cpp', 'manglings.cpp', 'name_index.cpp', 'spelling.cpp',
)
