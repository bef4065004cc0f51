"""Pictures of fits and of tables, drawn with matplotlib. No statistics happen here."""
