"""Reading conversations, and finding what is worth keeping in them."""
