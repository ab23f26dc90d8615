"""A report as text, JSON, a View or one HTML file."""
