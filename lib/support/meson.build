folders += {'support': ['bytes', 'configuration', 'dependency', 'encoding', 'error', 'files', 'handle', 'hash', 'log',
                        'process', 'reader', 'text']}
folders += {'support/threads': ['exit', 'parallel', 'stop', 'workers']}
