sources += files(
  'carry.cpp', 'carry_rules.cpp', 'event.cpp', 'plugin.cpp', 'rebuilder.cpp', 'swap.cpp', 'watcher.cpp',
)
