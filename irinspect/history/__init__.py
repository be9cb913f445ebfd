"""The history of a site: scenes, faults and work orders across its surveys."""
