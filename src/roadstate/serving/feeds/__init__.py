"""Where readings come from: requests, a watched folder, or a record that is replayed."""
