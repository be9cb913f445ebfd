"""The `watch` job: personnel rules on photos, recordings and cameras, with its tables and page."""
