"""Images as data: their files, their faults, and the folders and tables that list them."""
