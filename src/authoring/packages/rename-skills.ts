import { MAX_ID_CHARS, withSuffix } from '../../core/id-from-name.js';
import { MANUAL } from '../../core/layout.js';
import { splitManual } from '../../kinds/instructions/split-manual.js';
import { kindOf } from '../../kinds/kinds.js';
import { digestOfFiles } from './contents.js';
import type { PackagedSkill } from './examine.js';
import type { Fetched } from './sources.js';

/** New names, by the path of each SKILL.md in its package. */
export type Names = Record<string, string>;

/** A top-level `name`, with the indented lines that go on from it. */
const NAME_ENTRY = /^["']?name["']? *:.*\n(?:[ \t].*\n)*/m;

/**
 * Names for the skills of a collection whose ids are in use, so that installing it changes no id that callers know.
 * An update keeps the names of the `earlier` install.
 */
export function chooseNames(
  collection: string,
  skills: PackagedSkill[],
  inUse: ReadonlySet<string>,
  earlier: Names = {},
): Names {
  const names: Names = {};
  const taken = new Set([...inUse, ...skills.map(({ manifest }) => manifest.id), ...Object.values(earlier)]);
  for (const { prefix, manifest } of skills.filter((one) => kindOf(one.manifest).traits.manualOnly)) {
    const path = prefix + MANUAL;
    const kept = earlier[path];
    if (kept !== undefined) names[path] = kept;
    if (kept !== undefined || !inUse.has(manifest.id)) continue;
    const prefixed = `${collection}-${manifest.id}`;
    const isFree = prefixed.length <= MAX_ID_CHARS && !taken.has(prefixed);
    const name = isFree ? prefixed : withSuffix(manifest.id, `${collection}/${prefix}`);
    taken.add(name);
    names[path] = name;
  }
  return names;
}

/** The package with these names written in. They are in the files, so that they reach a cluster and other clients too. */
export function withNames(fetched: Fetched, names: Names = {}): Fetched {
  if (Object.keys(names).length === 0) return fetched;
  const files = new Map(fetched.files);
  for (const [path, name] of Object.entries(names)) {
    const bytes = files.get(path);
    if (!bytes) continue;
    const { head = '', body } = splitManual(bytes);
    const others = head.replace(NAME_ENTRY, '').replace(/^\n+/, '');
    files.set(path, Buffer.from(`---\nname: ${name}\n${others}---\n\n${body}\n`));
  }
  return { ...fetched, files, digest: digestOfFiles(files) };
}
