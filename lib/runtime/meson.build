folders += {'runtime': ['binding', 'capture', 'copies', 'imports', 'instance', 'resource', 'scope', 'slot', 'unit']}
folders += {'runtime/kernels': ['attributes', 'graph_node', 'kernel', 'launch', 'node_records']}
folders += {'runtime/memory': ['batch', 'buffer', 'region', 'scatter', 'transfer']}
folders += {'runtime/modules': ['borrowed', 'by_name', 'constructors', 'module', 'on_demand', 'piece_compiler', 'program',
                                'program_registry', 'program_unit', 'whole']}
