"""The read-only scenarios of the openCypher TCK: most pass, the others are refused, and none is wrong."""

import pytest

from tests.cypher.tck import play, scenarios


@pytest.mark.filterwarnings("ignore:.*(read as null|never equal)")
def test_scenarios(shared_data):
    outcomes, wrong = [], []
    for scenario in scenarios(shared_data / "cypher" / "tck"):
        try:
            outcome = play(scenario)
        except Exception as error:
            wrong.append(f"{scenario.name}: {error!r:.400}{scenario.query}")
            continue
        if "should be raised" not in scenario.outcome:
            outcomes.append(outcome)
            if outcome != "passed":
                print(scenario.name, outcome)
    passed = outcomes.count("passed")
    print(f"{passed} of {len(outcomes)} scenarios that expect a result pass")
    assert not wrong, "\n".join(wrong)
    assert passed >= 0.9 * len(outcomes) > 300
