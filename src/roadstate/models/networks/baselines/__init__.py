"""The models that MTP and MMTransformer are measured against, one a file."""
