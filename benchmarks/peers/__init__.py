"""The peers' side of each benchmark. These run in the peers' own environments, and import nothing of Triad."""
