"""What only the page needs of the server. These routes change with it, and are in no schema."""
