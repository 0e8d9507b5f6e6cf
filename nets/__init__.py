"""Networks, the model file, scoring, training and evaluation, and the shipped weights."""
