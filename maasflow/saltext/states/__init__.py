"""State modules, which Salt loads by file name."""
