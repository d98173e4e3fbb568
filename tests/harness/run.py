"""run.py FILE [PATTERN]: runs the Python tests in tests/FILE, and ends with the count that tools/test.sh adds up."""
import sys
import unittest
from pathlib import Path


def main() -> int:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in sys.argv[2:]] or None
    file = Path(__file__).parents[1] / sys.argv[1]
    suite = loader.discover(str(file.parent), file.name)
    result = unittest.TextTestRunner(stream=sys.stdout).run(suite)

    # A test counts once, however many of its subtests fail.
    failed = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    for test, reason in result.skipped:
        print(f"skipped: {test.id()} ({reason})")
    passed = max(result.testsRun - len(failed) - len(result.skipped), 0)
    print(f"{passed} passed, {len(failed)} failed, {len(result.skipped)} skipped")
    return 1 if failed or result.testsRun == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
