/** How the launcher is started as a fork server, the descriptor that requests come on, and its name in `ps`. */
export const FORK_SERVER = { argument: '--fork-server', socket: 3, name: 'skillyard-fork' } as const;

/** What the host asks of the launcher. The host works out all that it can, since the launcher runs for every process. */
export interface LaunchPlan {
  hostPid: number;
  /** For a launcher that was forked, and so starts in the server's folder. */
  cwd?: string;
  /** The launch fails if one of these cannot be reached. */
  required: PathGrant[];
  /** Left out where they cannot be reached. */
  optional: PathGrant[];
  openFiles: number;
  /** The largest file that it may write, where it may write any. */
  fileBytes?: number | undefined;
  filter: Filter;
  /** The filter lets `execve` through only with these two words in its unused arguments, so it works just once. */
  execKey: [number, number];
  /** The Landlock version to use, where the filter was made for one. Otherwise the kernel's own. */
  landlockAbi?: number;
  /** The socket on which the filter's listener goes to the supervisor. The program keeps the descriptors below it. */
  handover?: number;
  /** How many descriptors the program keeps otherwise, if more than the standard three and its channel. */
  descriptors?: number | undefined;
  /** The program may start others. */
  tree?: boolean;
  /** The program's path comes first. */
  argv: string[];
  env: Record<string, string>;
}

export interface PathGrant {
  path: string;
  kind: 'file' | 'program' | 'folder' | 'listing' | 'scratch' | 'programs' | 'device' | 'workspace' | 'removal';
  /** The path was checked as a real path, so the launch fails if it has come to lead elsewhere. */
  exact?: true;
}

export interface Filter {
  /** Classic BPF, in base64. */
  program: string;
  /** The bytes at which the launcher writes its own process id. */
  pidOffsets: number[];
}
