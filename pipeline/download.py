"""Fetch a data set's files, or simulate them."""

from pipeline.stage import RAW, run_stage
from roadstate.data.sources import fetch


def download(dataset: str) -> None:
    fetch(dataset, RAW / dataset)


if __name__ == "__main__":
    run_stage(download)
