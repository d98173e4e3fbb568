sources += files('agreement.cpp', 'host_code.cpp', 'launches.cpp', 'live_file.cpp', 'session.cpp')
