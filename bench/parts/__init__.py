"""Each part has measure(size), which gives rows of: what, result, target."""
