"""Runs one test file. It is copied into a skill as the entry, and so runs in that skill's sandbox."""

import asyncio
import contextlib
import importlib.util
import inspect
import io
import os
import runpy
import sys
import time
import traceback
import unittest
from typing import Any
from unittest import mock

Fields = dict[str, Any]

ROOT = os.path.dirname(os.path.abspath(__file__))
MAX_MESSAGE = 4000
NO_SCRATCH = 'A test has a temporary folder only if the skill does. Add "filesystem: { scratch: true }".'
SKIPPED = "The test is skipped."


def execute(input: Fields, context: object) -> list[Fields]:
    path = os.path.join(ROOT, input["file"])
    # As when the skill runs, the modules beside its entry are imported by name.
    sys.path.insert(0, os.path.normpath(os.path.join(ROOT, input["entry_folder"])))
    sys.argv = [path]
    return _run_pytest(path) if input["pytest"] else _run_unittest(path)


def _case(name: str, status: str, message: str | None = None, seconds: float = 0) -> Fields:
    case = {"name": name[:MAX_MESSAGE], "status": status, "ms": seconds * 1000}
    if message is not None:
        if "No usable temporary directory" in message:
            message += f"\n{NO_SCRATCH}"
        case["message"] = message.replace(f"{ROOT}/", "").strip()[-MAX_MESSAGE:]
    return case


def _run_unittest(path: str) -> list[Fields]:
    sys.path.insert(0, os.path.dirname(path))
    package, name = os.path.split(os.path.relpath(path, ROOT).removesuffix(".py"))
    if package and os.path.exists(os.path.join(ROOT, package, "__init__.py")):
        name = f"{package.replace(os.sep, '.')}.{name}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    results = _UnittestResults()
    try:
        # Outside "if __name__", it would look for tests in the guest, find none, and exit.
        with mock.patch("unittest.main"):
            spec.loader.exec_module(module)
        suite = unittest.defaultTestLoader.loadTestsFromModule(module)
        if suite.countTestCases() > 0:
            suite.run(results)
        elif "__main__" in inspect.getsource(module):
            runpy.run_path(path, run_name="__main__")
    except unittest.SkipTest as skip:
        return [_case("the file", "skipped", str(skip) or SKIPPED)]
    except SystemExit as end:
        if end.code not in (None, 0):
            return [*results.cases, _case("its exit code", "failed", f"It exited with {end.code}.")]
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_authors(frame.filename)]
        lines = [*traceback.format_list(frames), *traceback.format_exception_only(error)]
        return [*results.cases, _case("the file", "failed", "".join(lines))]
    return results.cases


def _is_authors(file: str) -> bool:
    return file.startswith(f"{ROOT}/") and file != __file__


class _UnittestResults(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.cases: list[Fields] = []
        self._started_at = time.monotonic()

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self._started_at = time.monotonic()

    def addSuccess(self, test: unittest.TestCase) -> None:
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        # unittest would count it as passed, though its body never ran.
        if inspect.iscoroutinefunction(method) and not isinstance(test, unittest.IsolatedAsyncioTestCase):
            return self._add(test, "failed", "It is async, so its class must extend IsolatedAsyncioTestCase.")
        self._add(test, "passed")

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        # The base class leaves unittest's own frames out of the traceback.
        super().addError(test, err)
        self._add(test, "failed", self.errors[-1][1])

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is not None:
            self.addError(subtest, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self._add(test, "skipped", reason or SKIPPED)

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._add(test, "skipped", "It is expected to fail.")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self._add(test, "failed", "It is expected to fail, and passed.")

    def _add(self, test: unittest.TestCase, status: str, message: str | None = None) -> None:
        name = test.id()
        # What fails in setUpClass and the like is no TestCase, and has a name of another form.
        if isinstance(test, unittest.TestCase):
            module = type(getattr(test, "test_case", test)).__module__
            name = name.removeprefix(f"{module}.").replace(".", " > ", 1)
        self.cases.append(_case(name, status, message, time.monotonic() - self._started_at))


def _run_pytest(path: str) -> list[Fields]:
    plugin = _PytestPlugin()
    # The cache, the fault handler and capture by descriptor all need files that the sandbox does not give.
    options = ["-p", "no:cacheprovider", "-p", "no:faulthandler", "--capture=sys", "--tb=short", "--color=no"]
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(printed):
        pytest = importlib.import_module("pytest")
        status = pytest.main([*options, f"--rootdir={ROOT}", f"--confcutdir={ROOT}", path], [plugin])
    cases = list(plugin.cases.values())
    if status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) and cases:
        return cases
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        return [_case("the file", "skipped", "pytest found no test in it.")]
    if any(case["status"] == "failed" for case in cases):
        return cases
    return [*cases, _case("pytest", "failed", printed.getvalue() or f"It ran no test, and exited with {status}.")]


class _PytestPlugin:
    def __init__(self) -> None:
        self.cases: dict[str, Fields] = {}

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Called for the setup, the call and the teardown of each test. The first failure stands."""
        if self.cases.get(report.nodeid, {}).get("status") == "failed" or (report.passed and report.when != "call"):
            return
        message = None
        if report.failed:
            message = "\n".join(filter(None, [report.capstdout, report.capstderr, report.longreprtext]))
        elif report.skipped:
            message = "It is expected to fail." if hasattr(report, "wasxfail") else str(report.longrepr[-1])
        name = report.nodeid.partition("::")[2].replace("::", " > ") or "the file"
        self.cases[report.nodeid] = _case(name, report.outcome, message, getattr(report, "duration", 0))

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
        """Skills are often async, and pytest alone runs no async test."""
        test = pyfuncitem.obj
        if not inspect.iscoroutinefunction(test) or "anyio_backend" in pyfuncitem.funcargs:
            return None
        names = inspect.signature(test).parameters.keys() & pyfuncitem.funcargs.keys()
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in names}))
        return True
