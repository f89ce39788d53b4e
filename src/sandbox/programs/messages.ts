/** What the supervisor's thread must know of one sandbox. */
export interface Sandboxed {
  /** The first process, and so the id of the process group. */
  pid: number;
  /** The socket on which its launcher sends the listener. The thread closes it. */
  handover: number;
  /** Real paths. The first also holds the Unix sockets that are bound to a path elsewhere. */
  ownFolders: string[];
  connectTimeoutMs: number;
  /** Without them it is taken for a single process, whose limits the kernel keeps. */
  limits?: ProcessLimits | undefined;
}

export interface ProcessLimits {
  memoryBytes: number;
  processes: number;
  threads: number;
}

export type Limit = 'memory' | 'processes' | 'disk';

export interface Excess {
  limit: Limit;
  /** Continues "Its programs held …". */
  excess: string;
}

export interface Endpoint {
  address: string;
  port: number;
}

/** `direct`: the socket is connected to the address. `relay`: it is connected to the host. Otherwise an errno's name. */
export type Route = 'direct' | 'relay' | 'EACCES' | 'EMFILE' | 'ENETUNREACH';

export type Order =
  | { type: 'watch'; sandboxed: Sandboxed }
  | { type: 'answer'; question: number; answer: Route | Uint8Array | undefined }
  | { type: 'end others' }
  | { type: 'release' };

/** `byFirst`: the tree's first process asks, and not one that it started. */
export type Question = { type: 'route'; to: Endpoint; byFirst: boolean } | { type: 'dns'; query: Uint8Array };

export type Report =
  | (Question & { question: number })
  | { type: 'relayed'; to: Endpoint; descriptor: number }
  | ({ type: 'excess' } & Excess)
  | { type: 'active' }
  | { type: 'others ended' }
  | { type: 'released' };

/** `id` names a sandbox. */
export type ToThread = { id: number } & Order;
export type FromThread = { id: number } & Report;
