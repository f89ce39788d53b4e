import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Builder } from '../../build/builder.js';
import { BuildFailure } from '../../build/build-failure.js';
import { PACKAGE } from '../../build/package-file.js';
import { REQUIREMENTS } from '../../build/requirements.js';
import { SITE_PACKAGES } from '../../build/translate.js';
import { messageOf } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { parsePackage } from '../../core/mcp-tool.js';
import type { ShellSection } from './check-shell.js';

const RETRY_MS = 60_000;

/** What to install: the lines of a requirements.txt, and the `dependencies` of a package.json. */
export interface Wanted {
  pip: string;
  npm: JsonObject;
}

/** Read-only folders, which every workspace shares. */
export interface Installed {
  sitePackages?: string | undefined;
  nodeModules?: string | undefined;
  /** Why some are missing, in sentences. */
  failures: string[];
}

export function wantedBy({ pip, npm }: ShellSection): Wanted {
  const specs = npm.flatMap((spec) => parsePackage('npm', spec) ?? []);
  return {
    pip: pip.join('\n'),
    npm: Object.fromEntries(specs.map(({ name, version }) => [name, version || 'latest'])),
  };
}

/** Installs packages as it does for any skill: on the host, once, and with none of their code run. */
export class Packages {
  readonly #builder: Pick<Builder, 'buildPackages'>;
  readonly #folders = new Map<string, Promise<string>>();

  constructor(builder: Pick<Builder, 'buildPackages'>) {
    this.#builder = builder;
  }

  /** Never rejects, since most commands do without any one package. */
  async install({ pip, npm }: Wanted): Promise<Installed> {
    const failures: string[] = [];
    const install = (file: string, text: string, folder: string): Promise<string | undefined> =>
      this.#build(file, text).then(
        (root) => (existsSync(join(root, folder)) ? join(root, folder) : undefined),
        (error: unknown) => void failures.push(explain(error)),
      );
    const [sitePackages, nodeModules] = await Promise.all([
      pip.trim() ? install(REQUIREMENTS, pip, SITE_PACKAGES) : undefined,
      Object.keys(npm).length > 0 ? install(PACKAGE, JSON.stringify({ dependencies: npm }), 'node_modules') : undefined,
    ]);
    return { sitePackages, nodeModules, failures };
  }

  async #build(file: string, text: string): Promise<string> {
    const key = `${file}\n${text}`;
    const known = this.#folders.get(key);
    if (known && existsSync(await known)) return known;
    const folder = this.#builder.buildPackages(file, text).then(({ path }) => path);
    this.#folders.set(key, folder);
    folder.catch(() => setTimeout(() => this.#folders.delete(key), RETRY_MS).unref());
    return folder;
  }
}

function explain(error: unknown): string {
  if (!(error instanceof BuildFailure)) return `${messageOf(error)}.`;
  return error.problems.map(({ message, fix = '' }) => `${message} ${fix}`.trim()).join(' ');
}
