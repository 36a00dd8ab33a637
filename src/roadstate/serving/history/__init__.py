"""The readings that the service has been given: on disk in full, and in memory as far back as the model looks."""
