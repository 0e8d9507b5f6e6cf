"""The station's record: a SQLite database and clips, under one locked folder."""
