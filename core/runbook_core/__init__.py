"""Every item is delivered once, or named with the reason why not."""
