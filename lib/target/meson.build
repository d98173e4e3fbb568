sources += files(
  'abilities.cpp', 'compatibility.cpp', 'releases.cpp', 'results.cpp', 'target.cpp',
)
