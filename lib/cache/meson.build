folders += {'cache': ['build_lock', 'cache', 'entry', 'folder', 'outlines', 'pieces']}
