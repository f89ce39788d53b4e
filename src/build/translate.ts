import { join } from 'node:path';
import type { Python } from '../sandbox/python/find-python.js';
import { digestOf } from '../store/digest.js';
import type { Compiled } from './compile.js';
import type { InstallOptions } from './install-limits.js';
import { PACKAGE } from './package-file.js';
import { type Files, SCRIPT } from './source.js';

/** The packages that some code needs. */
export interface Dependencies {
  /** Equal for skills that can share one installation. */
  key: string;
  /** Where they lie, in an installation and in a snapshot. */
  folder: string;
  install(draft: string, options: InstallOptions): Promise<void>;
}

type Translated = Compiled & { plan: Dependencies | undefined };

/** No skill's own file is in a dot-folder. The Python guest knows this name too. */
const SITE_PACKAGES = '.site-packages';

/** What a snapshot of these files holds, and what is to be installed beside it. */
export async function translate(source: {
  files: Files;
  entry: string;
  python?: Python | undefined;
}): Promise<Translated> {
  const { files, entry, python } = source;
  if (python) return { files, entry, warnings: [], plan: await planWheels(files, python) };
  const { plan, warnings = [] } = files.has(PACKAGE)
    ? (await import('./dependency-plan.js')).planDependencies(files)
    : {};
  const compiled = SCRIPT.test(entry)
    ? await (await import('./compile.js')).compile(files, entry)
    : { files, entry, warnings: [] };
  return {
    ...compiled,
    warnings: [...warnings, ...compiled.warnings],
    plan: plan && {
      key: plan.key,
      folder: 'node_modules',
      install: async (draft, options) => (await import('./install.js')).install(plan, draft, options),
    },
  };
}

async function planWheels(files: Files, python: Python): Promise<Dependencies | undefined> {
  const { readRequirements, REQUIREMENTS } = await import('./requirements.js');
  const requirements = readRequirements(files.get(REQUIREMENTS));
  if (requirements.length === 0) return undefined;
  return {
    key: digestOf([python.executable, python.version, process.platform, process.arch, ...requirements]),
    folder: SITE_PACKAGES,
    async install(folder, options) {
      const { installWheels } = await import('./install-wheels.js');
      await installWheels(python, requirements, { folder, target: join(folder, SITE_PACKAGES) }, options);
    },
  };
}
