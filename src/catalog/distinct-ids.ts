import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { problemIn } from '../config/yaml/finding.js';
import { idFromName, MAX_ID_CHARS, withSuffix } from '../core/id-from-name.js';
import { depthOf, MANIFEST, MANUAL, parentOf, SKILLS } from '../core/layout.js';
import { groupBy } from '../core/maps.js';
import { isNearTop, type SkillFolder } from './discover.js';
import type { ReadManifest } from './manifest/manifest-reader.js';

export interface ReadFolder {
  source: SkillFolder;
  read: ReadManifest;
}

/** A folder, and the id that it asks for. */
interface Claim {
  folder: string;
  read: ReadManifest;
  id: string;
  version: string;
  /** The id is in a skill.yaml, and so never changes. */
  fixed: boolean;
  /** Near the top, and in no other SKILL.md's folder. */
  prominent: boolean;
}

/** These say nothing of which collection a skill is from. */
const COMMON_FOLDERS = [SKILLS, 'plugins'];
/** The catalog tells by identity that a manifest is unchanged. */
const RENAMED = new WeakMap<ReadManifest, { note: string; read: ReadManifest }>();

/**
 * Gives the manifests, by folder, of the SKILL.md skills that need another id because they share theirs. The outcome
 * depends on the folders alone, so every machine gives the same ids.
 */
export function renameNamesakes(folders: Iterable<ReadFolder>): Map<string, ReadManifest> {
  const byId = groupBy(Array.from(folders, claimOf), ({ id }) => id);
  const renamed = new Map<string, ReadManifest>();
  const rivalOf = new Map<Claim, Claim>();
  for (const claims of byId.values()) {
    if (claims.length === 1) continue;
    claims.sort((a, b) => (a.folder < b.folder ? -1 : 1));
    const keepers = new Set(keepersOf(claims));
    const [keeper] = keepers;
    for (const claim of keepers) {
      if (!keeper || claim.fixed || !seemUnrelated(claim, keeper)) continue;
      const note = `This counts as a version of the skill in ${keeper.folder}, so only one of them is offered.`;
      renamed.set(claim.folder, rename(claim, claim.id, note));
    }
    for (const claim of claims)
      if (!claim.fixed && !keepers.has(claim))
        rivalOf.set(claim, keeper ?? (claims[claim === claims[0] ? 1 : 0] as Claim));
  }
  const taken = new Set(byId.keys());
  for (const propose of [byName, byOwnFolder, byCollection, byParent, byPath]) {
    for (const [id, [claim, second]] of groupBy([...rivalOf.keys()], (each) => propose(each) ?? each.id)) {
      if (!claim || second || taken.has(id)) continue;
      taken.add(id);
      const note = `${rivalOf.get(claim)?.folder} asks for the id "${claim.id}" too, so this skill is called "${id}".`;
      renamed.set(claim.folder, rename(claim, id, note));
      rivalOf.delete(claim);
    }
  }
  return renamed;
}

function claimOf({ source: { folder, children, nested }, read }: ReadFolder): Claim {
  const { id = posix.basename(folder), version = '0.0.0' } = read.manifest ?? read.remains ?? {};
  const fixed = children.some(({ name }) => name === MANIFEST);
  return { folder, read, id, version, fixed, prominent: isNearTop(folder) && !nested };
}

/** Those that are versions of one skill. Where equals compete, none keeps the id, so that it never passes to a stranger. */
function keepersOf(claims: Claim[]): Claim[] {
  const leading = prefer(claims, ({ fixed, prominent }) => fixed || prominent);
  const named = prefer(leading, ({ read }) => read.foreignName === undefined);
  if (differ(named, ({ read }) => read.foreignName)) return [];
  if (!named.some(({ fixed, prominent }) => fixed || prominent) && differ(named, ({ folder }) => parentOf(folder)))
    return [];
  return [...groupBy(named, ({ version }) => version).values()].flatMap((twins) =>
    twins.length === 1 || twins.some(({ fixed }) => fixed)
      ? prefer(twins, ({ fixed }) => fixed)
      : twins.filter(({ folder, id }) => folder === `${SKILLS}/${id}`),
  );
}

function seemUnrelated(a: Claim, b: Claim): boolean {
  return parentOf(a.folder) !== parentOf(b.folder) && a.read.manifest?.description !== b.read.manifest?.description;
}

function prefer(claims: Claim[], test: (claim: Claim) => boolean): Claim[] {
  return claims.some(test) ? claims.filter(test) : claims;
}

function differ(claims: Claim[], valueOf: (claim: Claim) => unknown): boolean {
  return new Set(claims.map(valueOf)).size > 1;
}

function byName({ id, read: { foreignName } }: Claim): string | undefined {
  return foreignName && withSuffix(id, foreignName);
}

function byOwnFolder({ folder }: Claim): string | undefined {
  return depthOf(folder) === 1 ? idFromName(posix.basename(folder)) : undefined;
}

function byCollection(claim: Claim): string | undefined {
  return prefixed(claim, foldersAbove(claim).at(0));
}

function byParent(claim: Claim): string | undefined {
  return prefixed(claim, foldersAbove(claim).at(-1));
}

function byPath({ id, folder }: Claim): string {
  return `${(idFromName(id) ?? 'skill').slice(0, MAX_ID_CHARS - 13)}-${hash('sha256', folder.normalize()).slice(0, 12)}`;
}

function foldersAbove({ folder }: Claim): string[] {
  return parentOf(folder)
    .split('/')
    .filter((name) => !COMMON_FOLDERS.includes(name));
}

function prefixed({ id }: Claim, folderName: string | undefined): string | undefined {
  const prefix = folderName && idFromName(folderName);
  return prefix && prefix.length + id.length < MAX_ID_CHARS ? idFromName(`${prefix}-${id}`) : undefined;
}

function rename({ read }: Claim, id: string, note: string): ReadManifest {
  const known = RENAMED.get(read);
  if (known?.note === note) return known.read;
  const fix = 'To choose its id, change "name".';
  const warning = problemIn(MANUAL, { severity: 'warning', message: note, fix }, read.lines.id);
  // What was said of its name gave the shared id.
  const others = read.problems.filter(({ severity, line }) => severity === 'error' || line !== read.lines.id);
  const renamed = {
    ...read,
    ...(read.manifest ? { manifest: { ...read.manifest, id } } : { remains: { ...read.remains, id } }),
    problems: [...others, warning],
  };
  RENAMED.set(read, { note, read: renamed });
  return renamed;
}
