"""The Prefect flows, and the servers that `roadstate up` starts for them."""
