import { mkdirSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import type { Interpreter } from '../../sandbox/confine/confinement.js';
import { linkTree } from '../../sandbox/confine/file-tree.js';
import type { Programs } from '../../sandbox/programs/programs.js';
import { askPython, findPython, type Python } from '../../sandbox/python/find-python.js';
import { findPythonNeeds, pythonInterpreter } from '../../sandbox/python/python-interpreter.js';

const FIND_PIP = `import importlib.util, json
spec = importlib.util.find_spec("pip")
print(json.dumps(spec and spec.submodule_search_locations[0]))`;

export interface ShellPython extends Python {
  interpreter: Interpreter;
  /** Holds the host's pip, and none of the packages that lie beside it. */
  pipFolder: string;
}

/** The Python that the project's skills use. Undefined where the machine has none. */
export async function openPython(programs: Programs): Promise<ShellPython | undefined> {
  const python = await findPython().catch(() => undefined);
  if (!python) return undefined;
  const findPip = (command: string): Promise<string | null> => askPython(command, ['-c', FIND_PIP]);
  const [needs, pip] = await Promise.all([
    findPythonNeeds(python.executable),
    findPip(python.launcher).then((found) => found ?? findPip(python.executable)),
  ]);
  const pipFolder = programs.folders.create();
  if (pip) {
    mkdirSync(join(pipFolder, 'pip'));
    await linkTree(pip, join(pipFolder, 'pip'), () => true);
  }
  return { ...python, interpreter: pythonInterpreter(python.executable, needs, devNull), pipFolder };
}
