"""The pipeline's report: the papers' experiments, over many data sets, models and seeds."""
