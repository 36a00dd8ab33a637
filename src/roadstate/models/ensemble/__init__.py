"""`A+B`: any models of one task as one model."""
