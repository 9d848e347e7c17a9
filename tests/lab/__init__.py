"""Tests on real servers, which they start on loopback. `make test ARGS="-m lab"` runs them."""
