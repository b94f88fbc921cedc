"""A graph as a structure: its order, its faults and its drawing."""
