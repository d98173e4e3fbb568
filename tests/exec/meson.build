# In a folder to itself, so that it is found only by the tests that ask for it.
exec_driver = shared_library('cuda', 'driver.cpp', name_suffix: 'so.1', dependencies: [cuda_headers, dependency('dl')],
                             link_args: '-Wl,-Bsymbolic', override_options: ['optimization=0', 'b_sanitize=none'])
