import type { ChildProcess } from 'node:child_process';
import type { EventEmitter } from 'node:events';

type State = 'pid' | 'exitCode' | 'signalCode' | 'killed';
type Streams = 'stdio' | 'stdin' | 'stdout' | 'stderr';

/** What the host needs of a child process, whether Node spawned it or the fork server made it. */
export interface Child extends EventEmitter, Pick<ChildProcess, State | Streams | 'kill' | 'ref' | 'unref'> {}

/** One entry for each descriptor that the child gets. Only the standard three may be ignored. */
export type Stdio = ('pipe' | 'ignore' | number)[];
