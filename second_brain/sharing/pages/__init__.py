"""`sb share`: project pages that travel through the repository, one file each."""
