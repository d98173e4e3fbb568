folders += {'rewrite': ['edits', 'elsewhere', 'imports', 'keep_kernels', 'partition', 'per_kernel', 'piece_writer',
                        'pointer_table', 'statics', 'ties']}
