"""The order in which the flow starts stages, and what it asks of DVC."""

from pipeline.flows.stage_order import StageOrder

UPSTREAM = {"a": set(), "b": {"a"}, "c": {"a"}, "d": {"c"}, "lone": set()}


def run_all(rewrites, changed, failing=()):
    """`rewrites` says which stages each one's new outputs change. Return the stages run, and the questions."""
    questions, ran = [], []

    def ask(stages):
        questions.append(set(stages))
        return stages & changed

    order = StageOrder(UPSTREAM, ask)
    while stage := order.next():
        ran.append(stage)
        changed |= rewrites.get(stage, set())
        if stage not in failing:
            order.done(stage)
    return ran, questions


def test_a_first_run_asks_once_and_starts_with_the_longest_chain():
    assert run_all({}, set(UPSTREAM)) == (["a", "c", "b", "d", "lone"], [set(UPSTREAM)])


def test_a_stage_runs_only_if_the_one_before_has_changed_its_input():
    assert run_all({"a": {"c"}}, {"a"}) == (["a", "c"], [set(UPSTREAM), {"b", "c"}, {"d"}])


def test_a_failure_holds_back_only_what_follows():
    assert run_all({}, set(UPSTREAM), failing={"c"})[0] == ["a", "c", "b", "lone"]
