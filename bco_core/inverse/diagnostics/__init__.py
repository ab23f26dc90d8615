"""Pure functions from numbers to coded findings. `messages` holds all their English."""
