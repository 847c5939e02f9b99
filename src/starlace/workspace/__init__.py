"""The four engines joined over one table."""
