import { join } from 'node:path';
import type { Problem } from '../core/problem.js';
import type { Python } from '../sandbox/python/find-python.js';
import { digestOf } from '../store/digest.js';
import type { Compiled } from './compile.js';
import type { DependencyPlan } from './dependency-plan.js';
import type { InstallOptions } from './install-limits.js';
import type { ScriptProject } from './install-scripts.js';
import { GATHERED } from './entry.js';
import { PACKAGE, packageFileOf } from './package-file.js';
import { type Files, SCRIPT } from './source.js';

/** The packages that some code needs. */
export interface Dependencies {
  /** Equal for skills that can share one installation. */
  key: string;
  /** Where they lie, in an installation and in a snapshot. */
  folder: string;
  /** They come from a workspace, whose many skills are spared a tree of links each. */
  common?: boolean;
  install(draft: string, options: InstallOptions & ScriptProject): Promise<void>;
  /** The warnings that need a lockfile, where only the installation has one. */
  inspect?(installation: string): Promise<Problem[]>;
}

type Translated = Compiled & { plan: Dependencies | undefined };

/** No skill's own file is in a dot-folder. The Python guest knows this name too. */
export const SITE_PACKAGES = '.site-packages';

/** What a snapshot of these files holds, and what is to be installed beside it. */
export async function translate(source: {
  files: Files;
  entry: string;
  python?: Python | undefined;
  installScripts?: string[] | undefined;
}): Promise<Translated> {
  const { files, entry, python, installScripts } = source;
  if (python) return { files, entry, warnings: [], plan: await planWheels(files, python) };
  const { plan, warnings = [] } = files.has(PACKAGE)
    ? (await import('./dependency-plan.js')).planDependencies(files)
    : {};
  const compiled = SCRIPT.test(entry)
    ? await (await import('./compile.js')).compile(files, entry)
    : { files, entry, warnings: [] };
  const lock = plan ? plan.lock : installScripts && { packages: {} };
  const ofScripts = lock ? (await import('./script-warnings.js')).scriptWarnings(lock, installScripts) : [];
  return {
    ...compiled,
    warnings: [...warnings, ...ofScripts, ...compiled.warnings],
    plan: plan && { ...planPackages(plan, installScripts), common: packageFileOf(files, PACKAGE)[GATHERED] === true },
  };
}

function planPackages(plan: DependencyPlan, installScripts: string[] | undefined): Dependencies {
  const names = installScripts ?? [];
  return {
    // What a script builds fits one version of Node's native interface, and is not for a skill that allows other scripts.
    key: names.length > 0 ? digestOf([plan.key, process.versions.modules, ...names.toSorted()]) : plan.key,
    folder: 'node_modules',
    async install(draft, options) {
      await (await import('./install.js')).install(plan, draft, options);
      if (names.length > 0) await (await import('./install-scripts.js')).runInstallScripts(names, draft, options);
    },
    ...(!plan.lock && {
      async inspect(installation) {
        const lock = await (await import('./install.js')).installedLock(installation);
        return (await import('./script-warnings.js')).scriptWarnings(lock, installScripts);
      },
    }),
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
