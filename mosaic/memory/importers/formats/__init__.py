"""One reader for each app's export."""
