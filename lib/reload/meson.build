folders += {'reload': ['carry', 'carry_rules', 'event', 'member_moves', 'plugin', 'rebuilder', 'swap', 'watcher']}
