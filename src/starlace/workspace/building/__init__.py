"""From the user's table and links to a generation."""
