import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished, vi } from 'vitest';
import { openCatalog } from '../../src/catalog/catalog.js';
import { KINDS } from '../../src/kinds/kinds.js';
import { openProjectSettings } from '../../src/runtime/project-settings.js';
import { makeProject } from '../support/project.js';

export const runNode = (args, options) => promisify(execFile)(process.execPath, args, options);

export const until = (check) => vi.waitFor(check, { timeout: 15_000, interval: 10 });

/** Opens a project's catalog, and closes it when the test ends. */
export async function open(dir, { watch = false } = {}) {
  const logs = [];
  const log = (entry) => logs.push(entry);
  const settings = await openProjectSettings({ dir, log, watch });
  const catalog = await openCatalog({ dir, kinds: KINDS, stateDir: join(dir, '.skillyard'), settings, log, watch });
  onTestFinished(async () => {
    await catalog.close();
    settings.close();
  });
  return {
    dir,
    catalog,
    settings,
    logs,
    entry: (id) => catalog.versionsOf(id)[0],
    ids: () => catalog.entries().map(({ id }) => id),
  };
}

export const start = (...files) => open(makeProject(...files));
export const watching = (...files) => open(makeProject(...files), { watch: true });

/** The files of the skill `a`, by their names inside its folder. */
export function skillA(files) {
  const all = { 'skill.yaml': 'id: a\ndescription: A.\n', ...files };
  return Object.fromEntries(Object.entries(all).map(([name, content]) => [`skills/a/${name}`, content]));
}

/** Loads a snapshot in plain Node, and gives what its function returns. Node must have nothing to warn of. */
export async function execute({ path, entry }) {
  const program = `import(require('node:url').pathToFileURL(process.argv[1])).then(async (module) =>
    console.log(JSON.stringify(await (module.execute ?? module.default)({}))))`;
  const { stdout, stderr } = await runNode(['-e', program, join(path, entry)]);
  if (stderr) throw new Error(stderr);
  return JSON.parse(stdout);
}
