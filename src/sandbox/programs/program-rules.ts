import { oneOf, type Rule, scratchRules, seccompRules, type Test } from '../confine/seccomp-rules.js';
import type { Syscall } from '../launcher/syscall-numbers.js';
import { socketRules } from './socket-rules.js';

const S_IFIFO = 0o10000;
const FILE_TYPE_AND_SET_ID = 0o176000;
const CLONE_FILES = 0x400;
const CLONE_PARENT = 0x8000;
const CLONE_THREAD = 0x10000;
const CLONE_NAMESPACES = 0x7e020000;
const RLIMIT_CORE = 4;
const PR_SET_DUMPABLE = 4;

const FCNTL = { OFD_GETLK: 36, OFD_SETLK: 37, OFD_SETLKW: 38, GETPIPE_SZ: 1032 };
const PRCTL = {
  SET_PDEATHSIG: 1,
  GET_PDEATHSIG: 2,
  GET_DUMPABLE: 3,
  CAPBSET_READ: 23,
  SET_TIMERSLACK: 29,
  SET_NO_NEW_PRIVS: 38,
  GET_NO_NEW_PRIVS: 39,
};

/** The wider profile, for a tree of programs. It goes before the default rules, which decide whatever it leaves. */
export function programRules(landlockAbi: number): Rule[] {
  return [
    ...socketRules(),
    ...processRules(),
    ...signalRules(landlockAbi),
    ...fileRules(landlockAbi),
    ...alsoAllow('fcntl', oneOf(1, FCNTL)),
    ...alsoAllow('prctl', oneOf(0, PRCTL)),
    ...scratchRules(),
    // The key is never asked for, since `execve` is allowed above.
    ...seccompRules([0, 0]),
  ];
}

function processRules(): Rule[] {
  const itself = (argument: number): Test => ({ argument, equals: 0 });
  const cloneFlags = (mask: number, equals: number): Test[] => [
    { argument: 0, mask: mask | CLONE_THREAD | CLONE_PARENT | CLONE_NAMESPACES, equals },
  ];
  return [
    {
      // A process, or a thread with its process's descriptors, where the count of deleted files finds them.
      calls: ['clone'],
      allow: [cloneFlags(0, 0), cloneFlags(CLONE_FILES, CLONE_THREAD | CLONE_FILES)],
      refuse: 'EPERM',
    },
    { calls: HARMLESS.flat(), allow: [[]], refuse: 'ENOSYS' },
    // The whole tree stays in one process group, so that one signal ends it.
    { calls: ['setsid', 'setpgid'], allow: [], refuse: 'IGNORED' },
    // The launcher's limit on core dumps keeps crash handlers away, and a limit of 0 would not.
    {
      calls: ['prlimit64'],
      when: [{ argument: 1, equals: RLIMIT_CORE }],
      allow: [[itself(2), { ...itself(2), upperHalf: true }]],
      refuse: 'IGNORED',
    },
    { calls: ['setrlimit'], when: [{ argument: 0, equals: RLIMIT_CORE }], allow: [], refuse: 'IGNORED' },
    { calls: ['setrlimit'], allow: [[]], refuse: 'ENOSYS' },
    // Given an id, these act on any process of the same user.
    { calls: ['prlimit64'], allow: [[itself(0)]], refuse: 'EPERM' },
    { calls: ['setpriority'], allow: [[itself(0), itself(1)]], refuse: 'IGNORED' },
    { calls: ['sched_setaffinity', 'sched_setscheduler'], allow: [], refuse: 'IGNORED' },
    // The supervisor cannot read the calls of a process that is not dumpable.
    { calls: ['prctl'], when: [{ argument: 0, equals: PR_SET_DUMPABLE }], allow: [], refuse: 'IGNORED' },
  ];
}

function signalRules(landlockAbi: number): Rule[] {
  if (landlockAbi < 6) return [{ calls: ['kill', 'tkill', 'tgkill'], allow: [], refuse: 'SUPERVISED' }];
  // Landlock keeps signals within the tree. Only a signal to a group, named by 0 or less, needs the supervisor.
  return [
    { calls: ['kill'], when: [{ argument: 0, equals: 0 }], allow: [], refuse: 'SUPERVISED' },
    { calls: ['kill'], allow: [[{ argument: 0, mask: 0x80000000, equals: 0 }]], refuse: 'SUPERVISED' },
    { calls: ['tkill', 'tgkill'], allow: [[]], refuse: 'ENOSYS' },
  ];
}

function fileRules(landlockAbi: number): Rule[] {
  const fifo = (argument: number): Test[][] => [[{ argument, mask: FILE_TYPE_AND_SET_ID, equals: S_IFIFO }]];
  return [
    { calls: ['creat'], allow: [[{ argument: 1, mask: 0o6000, equals: 0 }]], refuse: 'EPERM' },
    { calls: ['mknodat'], allow: fifo(2), refuse: 'EPERM' },
    { calls: ['mknod'], allow: fifo(1), refuse: 'EPERM' },
    // Landlock confines none of these, or not in every version.
    { calls: ['chmod', 'fchmod', 'fchmodat', 'fchmodat2', 'truncate'], allow: [], refuse: 'SUPERVISED' },
    { calls: ['utime', 'utimes', 'futimesat', 'utimensat'], allow: [], refuse: 'SUPERVISED' },
    // Its first version refuses every move and link from one folder to another.
    ...(landlockAbi < 2
      ? [
          {
            calls: ['rename', 'renameat', 'renameat2', 'link', 'linkat'],
            allow: [],
            refuse: 'SUPERVISED',
          } satisfies Rule,
        ]
      : []),
    { calls: ['link', 'linkat', 'symlink', 'symlinkat'], allow: [[]], refuse: 'ENOSYS' },
    // Archivers that run as root give up if they cannot restore an owner.
    { calls: ['chown', 'fchown', 'fchownat', 'lchown', 'sync', 'syncfs'], allow: [], refuse: 'IGNORED' },
    // The answer of a file system without them. Landlock misses attributes, and `fallocate` fills a disk at once.
    { calls: [...ATTRIBUTES.flat(), 'fallocate'], allow: [], refuse: 'EOPNOTSUPP' },
  ];
}

function alsoAllow(call: Syscall, cases: Test[][]): Rule[] {
  return cases.map((when) => ({ calls: [call], when, allow: [[]], refuse: 'ENOSYS' }));
}

const HARMLESS: Syscall[][] = [
  ['fork', 'vfork', 'execve', 'execveat', 'wait4', 'waitid', 'getpgid', 'getsid'],
  // Without capabilities, these choose only among the ids that it has.
  ['setuid', 'setgid', 'setreuid', 'setregid', 'setresuid', 'setresgid', 'setfsuid', 'setfsgid', 'capset'],
  // Descriptors that it already holds.
  ['close_range', 'flock', 'getdents', 'preadv2', 'pwritev2', 'readahead', 'sync_file_range'],
  ['sendfile', 'splice', 'tee', 'copy_file_range'],
  // Its own memory, signals and timers.
  ['msync', 'mincore', 'mlock', 'munlock', 'signalfd', 'signalfd4'],
  ['timer_create', 'timer_delete', 'timer_getoverrun', 'timer_gettime', 'timer_settime'],
];

const ATTRIBUTES: Syscall[][] = [
  ['getxattr', 'lgetxattr', 'fgetxattr', 'listxattr', 'llistxattr', 'flistxattr'],
  ['setxattr', 'lsetxattr', 'fsetxattr', 'removexattr', 'lremovexattr', 'fremovexattr'],
];
