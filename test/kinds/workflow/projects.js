import { cpSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { makeProject, ROOT } from '../../support/project.js';

const { DatabaseSync } = createRequire(import.meta.url)('@photostructure/sqlite');

/** The file of one workflow. */
export function workflow(id, steps, manifest = {}) {
  return { [`skills/${id}/skill.yaml`]: stringify({ id, description: `The ${id} workflow.`, steps, ...manifest }) };
}

/** A project of these example folders, in which every skill can reach `mock` and nothing else. */
export function exampleProject(folders, mock, ids) {
  const { skills } = parse(readFileSync(join(ROOT, 'examples/skillyard.yaml'), 'utf8'));
  for (const [id, entry] of Object.entries(skills)) {
    if (!ids.includes(id)) {
      delete skills[id];
      continue;
    }
    entry.allowed_hosts = [mock.host];
    entry.config['base_url' in entry.config ? 'base_url' : 'api_base_url'] = `${mock.url}/${id}`;
  }
  const dir = makeProject({ 'skillyard.yaml': stringify({ skills }) });
  for (const name of folders)
    cpSync(join(ROOT, 'examples/skills', name), join(dir, 'skills', name), { recursive: true });
  return dir;
}

export function query(dir, sql) {
  const db = new DatabaseSync(join(dir, '.skillyard/skillyard.db'), { timeout: 5000 });
  try {
    return db.prepare(sql).all();
  } finally {
    db.close();
  }
}

/** Stands for the ten seconds in which a dead server's lease runs out. */
export function expireLeases(dir) {
  query(dir, 'UPDATE leases SET expires_at = 0');
}
