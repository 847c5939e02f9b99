"""Files as tables. No other package guesses about a file."""
