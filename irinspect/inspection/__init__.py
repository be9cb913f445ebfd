"""The thermal survey job, with its database, reviews, page and exports."""
