folders += {'jit': ['inputs', 'machine', 'optimiser', 'prepare']}
folders += {'jit/plan': ['flags', 'link', 'plan', 'ptx', 'strict']}
folders += {'jit/run': ['assemble', 'device_runtime', 'link', 'lto_symbols', 'run', 'shared_alignment']}
