folders += {'cuda': ['context', 'cu_link', 'driver', 'jit_settings', 'nvcc', 'nvjitlink', 'nvrtc', 'ptxas', 'toolkit']}
