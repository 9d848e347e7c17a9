"""Brings files into a study, all or nothing."""
