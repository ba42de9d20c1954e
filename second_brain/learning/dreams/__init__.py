"""Dreams: proposing changes to the notes as a whole, showing them, and reviewing them."""
