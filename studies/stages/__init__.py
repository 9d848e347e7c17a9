"""Each module here declares one stage, and is found at start-up."""
