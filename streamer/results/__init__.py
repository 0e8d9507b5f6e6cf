"""What a record says: tables of events, presence with effort, a report, and plots."""
