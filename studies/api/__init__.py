"""The REST routes over a study's records."""
