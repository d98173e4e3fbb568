folders += {'offline': ['build', 'check', 'check_options', 'driver_cache', 'folder', 'folder_verdict', 'library',
                        'library_verdict', 'standing', 'system', 'tally']}
