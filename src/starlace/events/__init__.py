"""Event logs: their time and entities, each event's history, and how unusual that history is."""
