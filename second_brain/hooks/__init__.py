"""The client's hook events. Nothing here may import a heavy module at load time."""
