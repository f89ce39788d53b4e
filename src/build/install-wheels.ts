import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Python } from '../sandbox/python/find-python.js';
import { BuildFailure } from './build-failure.js';
import { checkSize, cutOff, type InstallOptions } from './install-limits.js';
import { REQUIREMENTS } from './requirements.js';
import { type InstallerError, runInstaller } from './run-installer.js';

const NO_PIP = 97;

/** On musl, pip learns which wheels fit by running the system's loader. With no arguments, that only prints its version. */
export const NO_PROCESSES = `import re, sys
def guard(event, arguments):
    if event in ("subprocess.Popen", "os.posix_spawn") and list(arguments[1]) == [arguments[0]]:
        if re.fullmatch(r"(/usr)?/lib/ld-musl-[a-z0-9_]+[.]so[.]1", str(arguments[0])):
            return
    if event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"):
        raise PermissionError("only wheels are installed, and nothing is built")
sys.addaudithook(guard)`;

/**
 * `--only-binary` does not bind a dependency that a wheel names by URL, and pip would build that by running its code.
 * Every build needs a new process, so pip may start none. Nor does it get to fetch such a dependency.
 */
const GUARDED_PIP = `import importlib.util, runpy, sys
if not importlib.util.find_spec("pip"):
    sys.exit(${NO_PIP})
${NO_PROCESSES}
from pip._internal.exceptions import InstallationError
from pip._internal.req.req_install import InstallRequirement
create = InstallRequirement.__init__
def from_index_only(self, req, *arguments, **options):
    if getattr(req, "url", None):
        raise InstallationError("a package asks for %s by URL, not from the index" % req.name)
    create(self, req, *arguments, **options)
InstallRequirement.__init__ = from_index_only
runpy.run_module("pip", run_name="__main__", alter_sys=True)`;

const FLAGS = [
  '--only-binary=:all:',
  '--no-input',
  '--no-user',
  '--no-color',
  '--disable-pip-version-check',
  '--quiet',
];

/** Unpacks the wheels into `target`, a new folder inside the empty `folder`. None of their code runs. */
export async function installWheels(
  python: Python,
  requirements: string[],
  { folder, target }: { folder: string; target: string },
  options: InstallOptions,
): Promise<void> {
  await writeFile(join(folder, REQUIREMENTS), requirements.join('\n'));
  await mkdir(target);
  const args = ['-I', '-c', GUARDED_PIP, 'install', ...FLAGS, '--target', target, '--requirement', REQUIREMENTS];
  const { limits, signal } = options;
  const env = { ...process.env, PIP_REQUIRE_VIRTUALENV: '0' };
  const allowance = { leftMs: limits.install_ms };
  const run = (command: string): Promise<string> =>
    runInstaller(command, args, { cwd: folder, env, allowance, signal });
  await run(python.launcher)
    // A virtualenv may lack the pip that the Python behind it has.
    .catch((error: InstallerError) => (error.code === NO_PIP ? run(python.executable) : Promise.reject(error)))
    .catch((error: InstallerError) => Promise.reject(explain(error, python, options)));
  await checkSize(target, REQUIREMENTS, options);
}

function explain({ code, killed, stderr }: InstallerError, python: Python, options: InstallOptions): BuildFailure {
  const failure = (message: string, fix: string): BuildFailure => BuildFailure.of(REQUIREMENTS, message, fix, true);
  if (killed || options.signal.aborted) return cutOff(REQUIREMENTS, options);
  if (code === NO_PIP)
    return failure(`${python.launcher} has no pip.`, 'Install it, as with "apt install python3-pip".');
  const said = stderr
    .slice(Math.max(stderr.indexOf('ERROR: '), 0))
    .replace(/Traceback \(most recent call last\):\n(?: .*\n)*/g, '')
    .replace(/ERROR: |\(from versions: [^)]*\)/g, '')
    .replace(/\/\/[^/\s]*@/g, '//')
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, 500);
  const fix = /hash/i.test(said)
    ? 'Give every package, indirect ones too, an exact version and the hashes of its wheels.'
    : `Check the names and versions. Each needs a wheel for Python ${python.version} on this system: nothing is built.`;
  return failure(`pip could not install the dependencies: ${said.replace(/\.$/, '')}.`, fix);
}
