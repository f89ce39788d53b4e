import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { PACKAGE, parsePackageFile } from '../../build/package-file.js';
import { isObject, type JsonObject } from '../../core/json.js';
import type { Installed } from './packages.js';
import type { ShellPython } from './shell-python.js';

/** Last on the `PATH`, so that each gives way to the real program. */
const FALLBACKS = {
  uv: 'python -m pip install --quiet uv >&2 && exec "$VIRTUAL_ENV/bin/uv" "$@"',
  uvx: 'exec uv tool run "$@"',
};
/** Without a sign of a project, npm would look for one above the workspace. */
const NPM = `[ -e "$WORKSPACE/package.json" ] || case $1 in i | install | add) mkdir -p "$WORKSPACE/node_modules" ;; esac
PATH=\${PATH#*"\${0%/*}:"} exec npm "$@"`;
/** A skill's folder is a link or holds links. `cp -r` would copy just those, which lead nowhere after the command. */
const CP = `PATH=\${PATH#*"\${0%/*}:"}
follow= ended= left=$#
for each; do
  left=$((left - 1))
  [ "$each" = -- ] && ended=1
  if [ -L "$each" ]; then
    case $(readlink -- "$each") in "$SKILL_DIR" | "$SKILL_DIR"/*) follow=\${follow:--H} ;; esac
  elif [ $left -gt 0 ] && [ -d "$each" ]; then
    readlink -- "$each"/* | grep -qF "$SKILL_DIR/" && follow=-L
  fi
done
[ "$ended" ] && exec cp $follow "$@"
exec cp "$@" $follow`;
/** The ready packages come after those of the workspace, so that a command can install another version. */
const PATH_FILE =
  'import os, site; list(map(site.addsitedir, filter(None, os.environ.get("READY_PACKAGES", "").split(":"))))';

/** Fills `folder` with the programs of the ready packages. Gives the folders that start and end the `PATH`. */
export function writeTools(
  folder: string,
  installed: readonly Installed[],
  showsSkill: boolean,
): { first: string[]; last: string } {
  const [ready, wrappers, last] = [join(folder, 'bin'), join(folder, 'wrappers'), join(folder, 'fallbacks')];
  for (const each of [ready, wrappers, last]) mkdirSync(each);
  for (const name of ['pip', 'pip3']) writeScript(join(ready, name), 'exec python -m pip "$@"');
  for (const [name, text] of Object.entries(FALLBACKS)) writeScript(join(last, name), text);
  writeScript(join(wrappers, 'npm'), NPM);
  if (showsSkill) writeScript(join(wrappers, 'cp'), CP);
  for (const [name, path] of installed.flatMap(programsOf)) {
    const target = join(ready, name);
    if (existsSync(target) || !existsSync(path)) continue;
    // A script's first line names the interpreter that installed it, which sees none of these packages.
    const interpreter = /^#!.*(python|node)/s.exec(startOf(path))?.[1];
    if (interpreter) writeScript(target, `exec ${interpreter} ${quote(path)} "$@"`);
    else symlinkSync(path, target);
  }
  return { first: [ready, wrappers], last };
}

/**
 * The command that makes a workspace's virtualenv, as `python -m venv` would but without starting Python. It runs in
 * the sandbox, since earlier commands may have left any link there.
 */
export function virtualenvCommand({ executable, version }: ShellPython): string {
  const name = `python${version.split('.').slice(0, 2).join('.')}`;
  const settings = `home = ${dirname(executable)}\ninclude-system-site-packages = false\nversion = ${version}`;
  return `[[ $VIRTUAL_ENV/bin/python -ef ${quote(executable)} && -s $VIRTUAL_ENV/pyvenv.cfg ]] && exit
mkdir -p "$VIRTUAL_ENV"/{bin,lib/${name}/site-packages} && cd "$VIRTUAL_ENV" || exit
for name in python python3 ${name}; do ln -sf ${quote(executable)} bin/$name; done
echo ${quote(PATH_FILE)} > lib/${name}/site-packages/ready-packages.pth
echo ${quote(settings)} > pyvenv.cfg`;
}

export function programsOf({ sitePackages, nodeModules }: Installed): [name: string, path: string][] {
  const bin = sitePackages && join(sitePackages, 'bin');
  const ofPython =
    bin && existsSync(bin) ? readdirSync(bin, { withFileTypes: true }).filter((each) => each.isFile()) : [];
  return [
    ...ofPython.map(({ name }): [string, string] => [name, join(bin as string, name)]),
    ...(nodeModules ? nodePrograms(nodeModules) : []),
  ];
}

/** Those of the packages that were asked for by name. */
function nodePrograms(nodeModules: string): [name: string, path: string][] {
  const read = (folder: string): JsonObject => parsePackageFile(readFileSync(join(folder, PACKAGE)));
  const { dependencies } = read(dirname(nodeModules));
  return Object.keys(isObject(dependencies) ? dependencies : {}).flatMap((name) => {
    const folder = join(nodeModules, name);
    const { bin } = read(folder);
    const programs = Object.entries(isObject(bin) ? bin : { [name]: bin });
    return programs.flatMap(([program, path]): [string, string][] =>
      typeof path === 'string' ? [[basename(program), join(folder, join('/', path))]] : [],
    );
  });
}

function startOf(path: string): string {
  const [descriptor, start] = [openSync(path, 'r'), Buffer.alloc(256)];
  try {
    return start.toString('latin1', 0, readSync(descriptor, start));
  } finally {
    closeSync(descriptor);
  }
}

function writeScript(path: string, text: string): void {
  writeFileSync(path, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
}

function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
