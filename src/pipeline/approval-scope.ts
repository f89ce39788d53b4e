import { hash } from 'node:crypto';
import type { Catalog } from '../catalog/catalog.js';
import type { Releases } from '../catalog/releases/releases.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import type { ApprovalScope, Call } from '../core/call.js';
import type { Caller } from '../core/caller.js';
import type { Skill } from '../core/skill.js';
import { parseRef, semver } from '../core/skill-ref.js';

export interface ScopeOptions {
  catalog: Catalog;
  resolver: SkillResolver;
  releases: Releases;
}

/** A name by which a skill may be called, and a version that may answer to it. */
type Route = [name: string, skill: Skill];

/** Records all that a call to `root` may run, at any depth, as it stands now. */
export async function scopeOf(root: Skill, caller: Caller, parts: ScopeOptions): Promise<ApprovalScope> {
  const scope = new Map<string, string[]>();
  // Code that does not build is reported before anybody is asked.
  if (root.traits.sandboxed && !root.code.ready) await root.code.prepare();
  for (const [name, skill] of routesFrom(root, caller, parts, { pinned: true })) {
    const digest = await digestOf(skill);
    for (const key of [name, exactName(skill)]) scope.set(key, [...new Set(scope.get(key)).add(digest)]);
  }
  return Object.fromEntries(scope);
}

/** The first skill that a call to `root` would now run, and that `scope` does not cover. */
export async function findChanged(
  scope: ApprovalScope,
  root: Skill,
  caller: Caller,
  parts: ScopeOptions,
): Promise<Skill | undefined> {
  for (const [name, skill] of routesFrom(root, caller, parts, { pinned: false }))
    if (!(await covers(scope, name, skill))) return skill;
  return undefined;
}

/** Whether an approval that was asked for under `stored` would still let `root` run. */
export async function stillHolds(stored: string, root: Skill, caller: Caller, parts: ScopeOptions): Promise<boolean> {
  const scope = parseScope(stored);
  return scope ? !(await findChanged(scope, root, caller, parts)) : holdsWithoutScope(stored, root);
}

export async function covers(scope: ApprovalScope, name: string, skill: Skill): Promise<boolean> {
  const digests = scope[Object.hasOwn(scope, name) ? name : exactName(skill)];
  return digests?.includes(await digestOf(skill)) ?? false;
}

/** Undefined for what Skillyard 0.1.0 stored, which is the digest of one skill. */
export function parseScope(stored: string): ApprovalScope | undefined {
  return stored.startsWith('{') ? (JSON.parse(stored) as ApprovalScope) : undefined;
}

/** The approval that limits this call's nested calls: its own, or else the one that it runs under. */
export function scopeBelow({ approved, lineage }: Call): ApprovalScope | undefined {
  return approved === undefined ? lineage?.approval : parseScope(approved);
}

/** An approval that 0.1.0 stored knows nothing of dependencies, so it holds only for a skill that has none. */
export async function holdsWithoutScope(digest: string, skill: Skill): Promise<boolean> {
  // Manifests had no `isolation` then.
  const known = Object.entries(skill.manifest).filter(([key]) => key !== 'isolation' || skill.stated.includes(key));
  return skill.manifest.dependencies.length === 0 && digest === (await digestOf(skill, Object.fromEntries(known)));
}

async function digestOf(skill: Skill, manifest: object = skill.manifest): Promise<string> {
  const { config, allowedHosts, folders, code } = skill;
  // Code that does not build has a digest too, which no code that runs can match.
  const snapshot = skill.traits.sandboxed ? (code.ready ?? (await code.prepare().catch(() => undefined))) : undefined;
  return hash(
    'sha256',
    JSON.stringify([manifest, config, allowedHosts, snapshot?.sourceDigest, ...(folders ? [folders] : [])]),
    'base64url',
  );
}

/** With `pinned`, also the versions that code reaches only if it names one exactly. */
function routesFrom(root: Skill, caller: Caller, parts: ScopeOptions, { pinned }: { pinned: boolean }): Route[] {
  const routes: Route[] = [[exactName(root), root]];
  const seen = new Set<Skill>();
  for (const [, skill] of routes) {
    if (seen.has(skill)) continue;
    seen.add(skill);
    const { dependencies, fallback_skill_id: fallback, approval_required } = skill.manifest;
    for (const name of dependencies) routes.push(...servingRoutes(name, caller, parts));
    if (fallback !== undefined && !approval_required) routes.push(...servingRoutes(fallback, caller, parts));
    if (pinned && skill.traits.ownCode) for (const name of dependencies) routes.push(...pinnedRoutes(name, parts));
  }
  return routes;
}

function servingRoutes(name: string, caller: Caller, { resolver, releases }: ScopeOptions): Route[] {
  const { id, range } = parseRef(name);
  const canary = range === undefined ? releases.get(id)?.rollout?.candidate.skill : undefined;
  return [resolver.find(caller, name), canary].flatMap((skill): Route[] => (skill ? [[name, skill]] : []));
}

function pinnedRoutes(name: string, { catalog }: ScopeOptions): Route[] {
  const { id, range } = parseRef(name);
  return catalog
    .versionsOf(id)
    .filter(({ version }) => range === undefined || semver().satisfies(version, range))
    .flatMap(({ skill }): Route[] => (skill ? [[exactName(skill), skill]] : []));
}

function exactName({ id, version }: Skill): string {
  return `${id}@${version}`;
}
