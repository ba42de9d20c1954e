"""What the code does when it runs: entry points, jobs, environment variables and data stores."""
