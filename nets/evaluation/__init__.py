"""Judging models through the real detector, on audio that they have not heard."""
