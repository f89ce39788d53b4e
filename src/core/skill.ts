import type { JsonObject } from './json.js';
import type { FolderAccess, Manifest } from './manifest.js';
import type { Exported } from './messages.js';
import type { Problem } from './problem.js';
import type { Traits } from './traits.js';

/** One version of a skill, as it stood when it was read. An edit to its manifest or settings, or to a skill that is one of its steps, makes a new object. */
export interface Skill {
  readonly id: string;
  readonly version: string;
  /** Relative to the project. */
  readonly folder: string;
  readonly manifest: Manifest;
  /** The name of the kind that runs it. */
  readonly kind: string;
  readonly traits: Traits;
  /** The top-level keys that the author wrote, as against defaults. */
  readonly stated: readonly string[];
  /** Present where its code was read for schemas. Those that it has are in the manifest. */
  readonly fromCode?: FromCode | undefined;
  /** The operator's values, validated, with defaults filled in. */
  readonly config: JsonObject;
  /** The operator's list where there is one, else the manifest's. */
  readonly allowedHosts: readonly string[];
  /** Those that the manifest asks for, by name. Absent if it asks for none. */
  readonly folders?: Readonly<Record<string, GrantedFolder>> | undefined;
  /** For a skill that is not sandboxed, this gives a snapshot that is empty and has no path. */
  readonly code: SkillCode;
  /** In a cluster: what stands in for the project's folder. */
  readonly placeOf?: (folder: string) => string;
}

export type FromCode = Pick<Exported, 'sides' | 'needsApproval' | 'parsesInput'>;

export type GrantedFolder = {
  /** As the operator wrote it. */
  readonly path: string;
  readonly access: FolderAccess;
};

/** An immutable copy of a skill's code, ready to run. */
export interface Snapshot {
  readonly digest: string;
  /** Of the skill's files and the code that it shares alone, so the same on every machine and under every version of Skillyard. */
  readonly sourceDigest: string;
  /** Absolute. It holds only folders and plain files, and for Node a `package.json` among them. */
  readonly path: string;
  /** The file to import, relative to `path`. */
  readonly entry: string;
  /** Where each file that was taken from the workspace really lies, relative to the skill's folder. */
  readonly origins?: Readonly<Record<string, string>> | undefined;
  /** A `node_modules` that many snapshots have in common. It is linked in only when a process starts. */
  readonly packages?: string | undefined;
  /** The interpreter that Python code was built for. */
  readonly python?: string | undefined;
  /** Keeps the snapshot from being collected until the returned function is called. */
  pin(): () => void;
}

/** Which snapshot serves a skill. It follows edits, and falls back on the last one that loaded. */
export interface SkillCode {
  /** Set when `prepare` would have nothing to wait for. */
  readonly ready: Snapshot | undefined;
  /** Builds the snapshot if need be. Rejects with `SKILL_UNAVAILABLE`. */
  prepare(): Promise<Snapshot>;
  reportLoaded(snapshot: Snapshot): void;
  /** Returns true when another snapshot now serves in its place. */
  reportFailed(snapshot: Snapshot, problem: Problem): boolean;
}
