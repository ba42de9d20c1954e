"""`sb import host`: the instructions and notes that coding tools already have, as a dream."""
