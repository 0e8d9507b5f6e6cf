"""Labelled audio on disk: a manifest, annotated recordings, or folders named by label."""
