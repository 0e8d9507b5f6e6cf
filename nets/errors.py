class UserError(ValueError):
    """A mistake that the user can mend. Its text names the cause and the remedy."""
