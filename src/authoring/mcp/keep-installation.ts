import { mkdir, readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { INSTALLATIONS } from '../../build/installations.js';
import { serverFiles } from '../../build/server-files.js';
import { translate } from '../../build/translate.js';
import type { PackageServer } from '../../core/mcp-tool.js';
import { findPython } from '../../sandbox/python/find-python.js';
import { openStateFolder } from '../../store/state-folder.js';

/**
 * Moves what the project in `trial` installed to the one in `dir`, so that the first call need not install it again.
 * `server` is pinned to those very versions. The server has run from these files, but could only read them.
 */
export async function keepInstallation(trial: string, dir: string, server: PackageServer): Promise<void> {
  const from = join(openStateFolder(trial), INSTALLATIONS);
  const to = join(openStateFolder(dir), INSTALLATIONS);
  try {
    const python = server.registry === 'pypi' ? await findPython() : undefined;
    const { plan } = await translate({ ...serverFiles(server), python });
    const installed = (await readdir(from)).find((name) => !name.startsWith('.'));
    if (!plan || installed === undefined) return;
    await mkdir(to, { recursive: true });
    await rename(join(from, installed), join(to, plan.key));
  } catch {
    // The project has it already, or else the first call installs it.
  }
}
