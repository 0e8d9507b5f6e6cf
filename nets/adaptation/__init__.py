"""Fitting a trained model to one site, from what its operator has judged."""
