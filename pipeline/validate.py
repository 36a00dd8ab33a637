"""Read a data set, mask its dirty readings and run its Great Expectations suite."""

from dataclasses import asdict

from pipeline.stage import RAW, VALID, VALIDATION, run_stage, write_json
from roadstate.data import expectations
from roadstate.data.reading import ReadOptions, read_known
from roadstate.records import save_record


def validate(dataset: str) -> None:
    data = read_known(dataset, RAW / dataset, ReadOptions())
    findings = expectations.validate(data, VALIDATION / dataset)
    print(findings)
    save_record(data, VALID / dataset / "data")
    write_json(VALID / dataset / "findings.json", asdict(findings))
    counts = {"checks_failed": findings.failed, "readings_masked": sum(findings.masked.values())}
    write_json(VALIDATION / f"{dataset}.json", counts)


if __name__ == "__main__":
    run_stage(validate)
