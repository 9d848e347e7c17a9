class TriadError(Exception):
    """A failure that the user can mend. The message names the cause and what to do, and is shown as it is."""
