folders += {'support': ['bytes', 'configuration', 'dependency', 'encoding', 'error', 'files', 'handle', 'hash', 'log',
                        'reader', 'text', 'unload']}
folders += {'support/threads': ['exit', 'parallel', 'stop', 'workers']}
