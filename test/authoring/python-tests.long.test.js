import { expect, onTestFinished, test, vi } from 'vitest';
import { runCli } from '../support/cli.js';
import { makeProject } from '../support/project.js';
import { hasPip, PYTHON, pythonSkill } from '../support/python.js';

vi.setConfig({ testTimeout: 180_000 });

const CODE = 'def execute(input, context):\n    return {"n": input.get("n", 1) * 2}\n';
const OUTSIDE = JSON.stringify(import.meta.filename);

/** Gives the exit status, and each test file's cases by name. */
async function runTests(files, manifest) {
  const placed = Object.entries(files).map(([name, text]) => [`skills/twice/${name}`, text]);
  const dir = makeProject(pythonSkill('twice', CODE, manifest), Object.fromEntries(placed));
  const { status, stdout } = await runCli(dir, ['test', '--json']);
  const cases = JSON.parse(stdout).skills[0].cases.filter(({ kind }) => kind === 'file');
  const verdicts = cases.map(({ name, ok, skipped, message }) => [name, skipped ? 'skipped' : ok || message]);
  return { status, verdicts: Object.fromEntries(verdicts) };
}

test.runIf(PYTHON)('unittest files and plain scripts run confined, with nothing installed', async () => {
  vi.stubEnv('PIP_NO_INDEX', '1');
  onTestFinished(() => vi.unstubAllEnvs());
  const passing = `\ufeffimport unittest\r\nfrom main import execute\r\nclass TestTwice(unittest.TestCase):\r\n    def test_doubles(self): self.assertEqual(execute({"n": 2}, None), {"n": 4})\r\nunittest.main()\r\n`;
  expect(await runTests({ 'test_main.py': passing })).toEqual({
    status: 0,
    verdicts: { 'test_main.py: TestTwice > test_doubles': true },
  });
  const { status, verdicts } = await runTests({
    'tests/__init__.py': '',
    'tests/helper.py': 'TWO = 2',
    'tests/all_test.py': `import subprocess, unittest
from .helper import TWO
class A(unittest.TestCase):
    def test_confined(self):
        self.assertRaises(PermissionError, open, ${OUTSIDE})
        self.assertRaises(OSError, open, "new.txt", "w")
        self.assertRaises(OSError, subprocess.run, ["true"])
    def test_fails(self): self.assertEqual(1, TWO)
    def test_each(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 1)
    @unittest.skip("later")
    def test_waits(self): pass
    async def test_unawaited(self): assert False
class B(unittest.IsolatedAsyncioTestCase):
    async def test_async(self): pass
class C(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise ValueError("no setup")
    def test_never(self): pass
`,
    'test_broken.py': '\nimport absent',
    'test_exit.py': 'import sys\nif __name__ == "__main__": sys.exit(3)',
    'test_plain.py': 'import main\nassert main.execute({}, None)',
  });
  expect(status).toBe(1);
  expect(verdicts).toEqual({
    'test_broken.py: the file': expect.stringMatching(/"test_broken.py", line 2.*absent/s),
    'test_exit.py: its exit code': 'It exited with 3.',
    'test_plain.py': true,
    'tests/all_test.py: A > test_confined': true,
    'tests/all_test.py: A > test_each (n=2)': expect.stringContaining('2 != 1'),
    'tests/all_test.py: A > test_fails': expect.stringMatching(/"tests\/all_test.py", line 8.*1 != 2/s),
    'tests/all_test.py: A > test_unawaited': expect.stringContaining('IsolatedAsyncioTestCase'),
    'tests/all_test.py: A > test_waits': 'skipped',
    'tests/all_test.py: B > test_async': true,
    'tests/all_test.py: setUpClass (tests.all_test.C)': expect.stringContaining('no setup'),
  });
});

test.runIf(process.env.SKILLYARD_TEST_REGISTRIES && hasPip())('pytest files run confined, under pytest', async () => {
  const files = {
    '../../numbers_of_project.py': 'TWO = 2',
    'tests/conftest.py': 'import pytest, numbers_of_project\n@pytest.fixture\ndef two(): return numbers_of_project.TWO',
    'tests/test_all.py': `import pytest, unittest
from main import execute
@pytest.mark.parametrize("n", [1, 2])
def test_doubles(n, two): assert execute({"n": n}, None)["n"] == two
def test_confined():
    with pytest.raises(PermissionError): open(${OUTSIDE})
def test_prints(capsys, monkeypatch, caplog):
    print("hello")
    assert capsys.readouterr().out == "hello\\n"
def test_writes(tmp_path): (tmp_path / "a").write_text("a")
async def test_async(two): assert two == 3
@pytest.mark.skip
def test_waits(): pass
@pytest.mark.xfail
def test_known(): assert False
@pytest.fixture
def messy():
    yield
    raise ValueError("no teardown")
class TestGroup:
    def test_messy(self, messy): pass
class Old(unittest.TestCase):
    def test_old(self): pass
`,
    'test_broken.py': 'def test_a(:',
  };
  const { status, verdicts } = await runTests(files, { filesystem: { scratch: true } });
  expect(status).toBe(1);
  expect(verdicts).toEqual({
    'test_broken.py: the file': expect.stringContaining('SyntaxError'),
    'tests/test_all.py: test_doubles[1]': true,
    'tests/test_all.py: test_doubles[2]': expect.stringMatching(/test_all.py:4.*assert 4 == 2/s),
    'tests/test_all.py: test_confined': true,
    'tests/test_all.py: test_prints': true,
    'tests/test_all.py: test_writes': true,
    'tests/test_all.py: test_async': expect.stringContaining('assert 2 == 3'),
    'tests/test_all.py: test_waits': 'skipped',
    'tests/test_all.py: test_known': 'skipped',
    'tests/test_all.py: TestGroup > test_messy': expect.stringContaining('no teardown'),
    'tests/test_all.py: Old > test_old': true,
  });
  expect(await runTests({ 'test_bare.py': 'import main\ndef test_runs(): assert main.execute({}, None)' })).toEqual({
    status: 0,
    verdicts: { 'test_bare.py: test_runs': true },
  });
});
