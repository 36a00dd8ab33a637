"""New data against what a model was fitted on: its clock, its fields, its units and its sensors' health."""
