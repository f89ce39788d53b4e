import type { JsonObject } from '../core/json.js';

/** A cluster's skills, copied to this machine. */
export interface Mirror {
  /**
   * For each outermost skill folder, the folder that stands in for the project's. What lies there never changes: an
   * edit gives a new map, with a new place.
   */
  readonly places: ReadonlyMap<string, string>;
  /** The earlier places stay until `adopt` has settled. */
  follow(adopt: () => Promise<void>): void;
  /** Resolves once the catalog has every change that the cluster had when this was called. */
  catchUp(): Promise<void>;
  /** Both change the whole cluster, and then catch up. */
  add(folder: string, files: Map<string, Buffer>): Promise<void>;
  remove(folder: string): Promise<void>;
  /** The lockfile that the cluster keeps for these dependencies. The first node to need one makes it. */
  agreeOnLock(wanted: JsonObject, resolve: () => Promise<JsonObject>): Promise<JsonObject>;
}

/** Bytes that every node can read, by name. Those of a submission stay for as long as it does. */
export interface BlobStore {
  put(name: string, bytes: Uint8Array): Promise<void>;
  get(name: string): Promise<Buffer | undefined>;
}
