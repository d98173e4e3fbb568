folders += {'names': ['demangle', 'manglings', 'name_index', 'spelling']}
