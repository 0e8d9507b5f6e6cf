"""Recordings on disk: reading them, and scanning them with the detector."""
