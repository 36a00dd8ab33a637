"""What is fitted on top of any model of a task, once that model is calibrated."""
