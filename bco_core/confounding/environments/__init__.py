"""Tasks with a hidden confounder, and their simulation."""
