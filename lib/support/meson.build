folders += {'support': ['bytes', 'dependency', 'encoding', 'error', 'exit', 'files', 'handle', 'hash', 'log',
                        'parallel', 'process', 'reader', 'text', 'workers']}
