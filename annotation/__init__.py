"""Expert review: rounds, assignments, votes, panels and agreement reports. It knows no stage and no study data."""
