sources += files(
  'carry.cpp', 'carry_rules.cpp', 'event.cpp', 'member_moves.cpp', 'plugin.cpp', 'rebuilder.cpp', 'swap.cpp', 'watcher.cpp',
)
