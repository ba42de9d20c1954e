"""Reading and writing records: what commands and tools both call."""
