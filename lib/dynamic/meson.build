folders += {'dynamic': ['elements', 'launches', 'numbers', 'overloads', 'replicas']}
