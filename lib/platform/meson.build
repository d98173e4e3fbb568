folders += {'platform/posix': ['files', 'folder_events', 'library', 'memory', 'process']}
