"""The web console: a process of its own, over a record and a station's messages."""
