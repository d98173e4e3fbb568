folders += {'diagnose': ['compile_errors', 'compile_warnings', 'launch_errors', 'layout', 'link_errors', 'load_errors',
                         'logs', 'ptx_errors', 'ptx_limits', 'reload_errors', 'types']}
