folders += {'reload': ['carry', 'carry_rules', 'event', 'heritage', 'member_moves', 'plugin', 'rebuilder', 'reloader',
                       'swap', 'watcher']}
