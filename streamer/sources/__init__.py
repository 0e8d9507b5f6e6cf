"""Where live audio comes from. Each source runs in a thread of its own, and hands on blocks."""
