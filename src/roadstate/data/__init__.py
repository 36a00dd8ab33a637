"""Sources, readers, expectations and simulators: from files to the types in `types`."""
