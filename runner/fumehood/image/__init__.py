"""Makes the image that sandboxes run."""
