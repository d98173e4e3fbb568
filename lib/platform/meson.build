folders += {'platform/posix': ['files', 'flag', 'folder_events', 'library', 'memory', 'process']}
