import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { SkillError } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { MANIFEST, SKILLS } from '../../core/layout.js';
import { SECRET_IN_ENV } from '../../core/mcp-tool.js';
import { openStateFolder } from '../../store/state-folder.js';
import { literally } from './edit-settings.js';
import type { Import } from './import-host.js';
import { keepInstallation } from './keep-installation.js';
import { copyCode } from './own-code.js';
import type { Plan } from './plan.js';

export interface Listing {
  version: string;
  /** As the server gave them. */
  tools: Json[];
  /** For PyPI: all that is installed, as `name==version`. */
  packages?: string[];
}

const ID = 'server';
/** Many servers do not start without a key, so they get this until the real one is granted. */
const PLACEHOLDER = 'placeholder';

/**
 * Asks a server for its tools, in the sandbox of a project that exists only for this, and pins the plan to the versions
 * that were installed. `keys` are those of its manifest.
 */
export async function listTools(
  { project, host, options }: Import,
  plan: Plan,
  keys: JsonObject,
  values: Map<string, string>,
): Promise<Listing> {
  const trial = mkdtempSync(join(openStateFolder(project.dir), 'import-'));
  // No folder can be granted inside the state folder.
  const standIns = mkdtempSync(join(tmpdir(), 'skillyard-import-'));
  try {
    const folders = [...plan.folders].map(([name, { path, access }]) => {
      if (path !== plan.copy?.to && (access === 'read' || existsSync(path))) return [name, literally(path)];
      if (path === plan.copy?.to) copyCode(plan.copy, join(standIns, name));
      return [name, join(standIns, name)];
    });
    const { sandbox, limits, programs } = project.settings();
    const settings = {
      sandbox,
      limits,
      programs,
      skills: { [ID]: { folders: Object.fromEntries(folders) as JsonObject } },
    };
    const mcp = JSON.stringify(keys.mcp).replace(SECRET_IN_ENV, (whole, name: string) =>
      values.has(name) ? whole : PLACEHOLDER,
    );
    const manifest = {
      id: ID,
      description: 'Lists the tools.',
      retry_policy: { max_attempts: 1 },
      ...keys,
      required_secrets: [...values.keys()],
      mcp: JSON.parse(mcp) as Json,
    };
    mkdirSync(join(trial, SKILLS, ID), { recursive: true });
    writeFileSync(join(trial, 'skillyard.yaml'), stringify(settings));
    writeFileSync(join(trial, SKILLS, ID, MANIFEST), stringify(manifest));
    const result = await host.callIn(trial, ID, values);
    if (result.ok) {
      const listing = result.output as unknown as Listing;
      pin(plan, listing);
      const { source, with: more = [] } = plan.server;
      if ('registry' in source && !options.dryRun)
        await keepInstallation(trial, project.dir, { ...source, with: more, args: [], env: {} });
      return listing;
    }
    const cause = result.error.message
      .replaceAll(/The skill in \S+ cannot run\. |"server" does not load: |skills\/server\/\S+ /g, '')
      .replaceAll(`"${ID}"`, `"${plan.prefix}"`);
    throw new SkillError('SKILL_UNAVAILABLE', `The server's tools could not be listed. ${cause}`, {
      details: result.error.details,
    });
  } finally {
    await Promise.all([trial, standIns].map((folder) => rm(folder, { recursive: true, force: true, maxRetries: 3 })));
  }
}

/** Every machine then installs what this one did. */
function pin({ server }: Plan, { version, packages }: Listing): void {
  if (!('registry' in server.source)) return;
  const { name } = server.source;
  server.source.version = version;
  const normal = (text: string): string => text.toLowerCase().replace(/[-_.]+/g, '-');
  if (packages) server.with = packages.filter((each) => normal(each.split('==')[0] ?? '') !== normal(name)).sort();
}
