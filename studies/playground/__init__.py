"""Steering by hand, with replies that stream from a worker."""
