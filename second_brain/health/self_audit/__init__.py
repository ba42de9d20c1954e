"""The self-audit: claims about the installed plugin, and probes that try to break them."""
