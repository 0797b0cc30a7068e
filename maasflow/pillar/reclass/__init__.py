"""reclass's classes, references and inventories."""
