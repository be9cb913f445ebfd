"""The PDF, the workbook and the map of an inspection."""
