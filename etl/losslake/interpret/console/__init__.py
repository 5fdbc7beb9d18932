"""Find the roles of the numbers in console output, from how its kinds of line lie among each other."""
