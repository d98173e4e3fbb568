"""A plugin for pytest, which ends its output with the skipped tests and the count that tools/test.sh adds up."""
import pytest


def pytest_unconfigure(config: pytest.Config) -> None:
    reports = config.pluginmanager.get_plugin("terminalreporter").stats

    def tests(*outcomes: str) -> set[str]:
        return {report.nodeid for outcome in outcomes for report in reports.get(outcome, [])}

    # A test counts once, also if it passes and then its fixture fails.
    failed = tests("failed", "error")
    for report in reports.get("skipped", []):
        print(f"skipped: {report.nodeid} ({report.longrepr[2].removeprefix('Skipped: ')})")
    print(f"{len(tests('passed') - failed)} passed, {len(failed)} failed, {len(tests('skipped') - failed)} skipped")
