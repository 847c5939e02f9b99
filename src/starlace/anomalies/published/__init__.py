"""The published negative selection methods: V-detector, PT-RNSA and PTS-RNSA."""
