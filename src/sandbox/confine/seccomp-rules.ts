import type { Syscall } from '../launcher/syscall-numbers.js';

/** Holds when 32 bits of an argument, after masking, equal a value. */
export interface Test {
  argument: number;
  upperHalf?: true;
  mask?: number;
  equals: number | 'own pid';
}

export interface Rule {
  calls: Syscall[];
  /** Unless all of these hold, the call is left to later rules. */
  when?: Test[];
  /** The call goes through when all the tests of any one list hold. */
  allow: Test[][];
  /** The error otherwise. */
  refuse: Refusal;
}

/** `IGNORED` reports success, and does nothing. `SUPERVISED` stops the call until the supervisor answers it. */
export type Refusal =
  | 'IGNORED'
  | 'EPERM'
  | 'EACCES'
  | 'EINVAL'
  | 'ENOTTY'
  | 'ENOSYS'
  | 'ENOPROTOOPT'
  | 'EOPNOTSUPP'
  | 'EAFNOSUPPORT'
  | 'SUPERVISED';

const O_WRONLY = 0o1;
const O_RDWR = 0o2;
const O_ACCMODE = 0o3;
const O_CREAT = 0o100;
const O_TRUNC = 0o1000;
const O_TMPFILE = 0o20000000;
const SET_ID_BITS = [0o4000, 0o2000];
const MAP_SHARED = 0x1;
const MAP_ANONYMOUS = 0x20;
const MAP_GROWSDOWN = 0x100;
const MAP_HUGETLB = 0x40000;
const AF_UNIX = 1;
const SOCK_STREAM = 1;
const SOCK_TYPE_MASK = 0xf;
const CLONE_FILES = 0x400;
const CLONE_THREAD = 0x10000;
const CLONE_NAMESPACES = 0x7e020000;

const FCNTL = { DUPFD: 0, GETFD: 1, SETFD: 2, GETFL: 3, SETFL: 4, GETLK: 5, SETLK: 6, SETLKW: 7, DUPFD_CLOEXEC: 1030 };
const IOCTL = { FIONREAD: 0x541b, FIONBIO: 0x5421, FIONCLEX: 0x5450, FIOCLEX: 0x5451 };
const PRCTL = { SET_NAME: 15, GET_NAME: 16, SET_VMA: 0x53564d41 };

/** What a confined process may ask of the kernel. Any other call gets ENOSYS, on which libc falls back to an older one. */
export function seccompRules(execKey: [number, number]): Rule[] {
  const readOnly = (argument: number): Test[][] => [[{ argument, mask: O_ACCMODE | O_CREAT | O_TRUNC, equals: 0 }]];
  return [
    // Landlock before version 3 lets O_TRUNC empty any file that may be read.
    { calls: ['openat'], allow: readOnly(2), refuse: 'EACCES' },
    { calls: ['open'], allow: readOnly(1), refuse: 'EACCES' },
    {
      // RLIMIT_DATA counts neither shared anonymous memory, nor stacks, nor huge pages.
      calls: ['mmap'],
      allow: [MAP_SHARED, MAP_ANONYMOUS].map((flag) => [
        { argument: 3, mask: flag | MAP_GROWSDOWN | MAP_HUGETLB, equals: 0 },
      ]),
      refuse: 'EPERM',
    },
    {
      // Threads only, and with one table of descriptors, so that the limit on those holds for the whole process.
      calls: ['clone'],
      allow: [
        [{ argument: 0, mask: CLONE_THREAD | CLONE_FILES | CLONE_NAMESPACES, equals: CLONE_THREAD | CLONE_FILES }],
      ],
      refuse: 'EPERM',
    },
    // A second execve, from a new thread, would shed the parent-death signal.
    { calls: ['execve'], allow: [execKey.map((equals, index) => ({ argument: 3 + index, equals }))], refuse: 'EPERM' },
    // abort() signals its own process.
    { calls: ['kill', 'tgkill', 'tkill'], allow: [[{ argument: 0, equals: 'own pid' }]], refuse: 'EPERM' },
    {
      // Reading its own limits.
      calls: ['prlimit64'],
      allow: [
        [
          { argument: 0, equals: 0 },
          { argument: 2, equals: 0 },
          { argument: 2, upperHalf: true, equals: 0 },
        ],
      ],
      refuse: 'EPERM',
    },
    // Left out: F_SETOWN and its ioctl twins, which signal other processes, and PR_SET_PDEATHSIG.
    { calls: ['fcntl'], allow: oneOf(1, FCNTL), refuse: 'EINVAL' },
    { calls: ['ioctl'], allow: oneOf(1, IOCTL), refuse: 'ENOTTY' },
    { calls: ['prctl'], allow: oneOf(0, PRCTL), refuse: 'EINVAL' },
    { calls: HARMLESS.flat(), allow: [[]], refuse: 'ENOSYS' },
    // These would be refused anyway. Naming them gives a skill's author a truer message.
    { calls: FILE_CHANGES.flat(), allow: [], refuse: 'EACCES' },
    { calls: ['socket', 'socketpair', 'fork', 'vfork'], allow: [], refuse: 'EPERM' },
  ];
}

/** These go before the others for a process with a scratch folder. Landlock holds each of them to that folder. */
export function scratchRules(): Rule[] {
  // Every Landlock checks an open for writing, but the early ones miss O_TRUNC on any other.
  const checked = (argument: number): Test[][] => [
    [{ argument, mask: O_ACCMODE, equals: O_WRONLY }],
    [{ argument, mask: O_ACCMODE, equals: O_RDWR }],
    [{ argument, mask: O_ACCMODE | O_TRUNC, equals: 0 }],
  ];
  return [
    ...refuseSetId('openat', 2),
    ...refuseSetId('open', 1),
    { calls: ['openat'], allow: checked(2), refuse: 'EACCES' },
    { calls: ['open'], allow: checked(1), refuse: 'EACCES' },
    { calls: ['mkdir', 'mkdirat', 'rmdir', 'unlink', 'unlinkat', 'rename', 'renameat'], allow: [[]], refuse: 'ENOSYS' },
    { calls: ['renameat2'], allow: oneOf(4, { PLAIN: 0, NOREPLACE: 1 }), refuse: 'EINVAL' },
    // All that change a file need a descriptor that is open for writing.
    { calls: ['ftruncate', 'pwrite64', 'pwritev', 'fsync', 'fdatasync'], allow: [[]], refuse: 'ENOSYS' },
    // Landlock cannot confine these two, and fs.copyFile gives up if they fail.
    { calls: ['fchmod', 'utimensat'], allow: [], refuse: 'IGNORED' },
    // The answer on which Node copies by reading and writing.
    { calls: ['sendfile'], allow: [], refuse: 'EINVAL' },
  ];
}

/** A set-user-id file would hand the host's user to whoever else on the machine ran it. The mode follows the flags. */
function refuseSetId(call: Syscall, flags: number): Rule[] {
  return [O_CREAT, O_TMPFILE].flatMap((creates) =>
    SET_ID_BITS.map(
      (bit): Rule => ({
        calls: [call],
        when: [
          { argument: flags, mask: creates, equals: creates },
          { argument: flags + 1, mask: bit, equals: bit },
        ],
        allow: [],
        refuse: 'EPERM',
      }),
    ),
  );
}

/** These go before `scratchRules` for a process that writes lasting files, which other processes may use too. */
export function folderRules(): Rule[] {
  const openFileLocks = { OFD_GETLK: 36, OFD_SETLK: 37, OFD_SETLKW: 38 };
  return [
    { calls: ['flock', 'msync'], allow: [[]], refuse: 'ENOSYS' },
    { calls: ['fcntl'], allow: oneOf(1, { ...FCNTL, ...openFileLocks }), refuse: 'EINVAL' },
    // The other modes take space that the file's size does not show.
    { calls: ['fallocate'], allow: oneOf(1, { PLAIN: 0 }), refuse: 'EOPNOTSUPP' },
    // Landlock cannot confine these, and Python's shutil.copy gives up if they fail.
    { calls: ['chmod', 'fchmodat'], allow: [], refuse: 'IGNORED' },
    { calls: ['listxattr', 'llistxattr', 'flistxattr'], allow: [], refuse: 'EOPNOTSUPP' },
  ];
}

/** These go before the others for Python. A stream pair is connected for good, and `connect` and `bind` stay refused. */
export function socketPairRules(): Rule[] {
  const streamPair: Test[] = [
    { argument: 0, equals: AF_UNIX },
    { argument: 1, mask: SOCK_TYPE_MASK, equals: SOCK_STREAM },
  ];
  return [
    { calls: ['socketpair'], allow: [streamPair], refuse: 'EPERM' },
    { calls: ['sendto', 'recvfrom'], allow: [[]], refuse: 'ENOSYS' },
    // Libraries set TCP options, which a pair lacks. Nor can its buffers be made larger.
    { calls: ['setsockopt'], allow: [], refuse: 'IGNORED' },
  ];
}

export function oneOf(argument: number, values: Record<string, number>): Test[][] {
  return Object.values(values).map((equals) => [{ argument, equals }]);
}

const HARMLESS: Syscall[][] = [
  // Descriptors that it already holds.
  ['read', 'write', 'readv', 'writev', 'pread64', 'preadv', 'lseek', 'close', 'dup', 'dup2', 'dup3', 'fadvise64'],
  ['getsockname', 'getpeername', 'getsockopt', 'shutdown', 'getdents64'],
  // Waiting.
  ['futex', 'epoll_pwait', 'epoll_pwait2', 'epoll_wait', 'epoll_ctl', 'epoll_create', 'epoll_create1', 'pause'],
  ['poll', 'ppoll', 'select', 'pselect6', 'eventfd', 'eventfd2', 'pipe', 'pipe2', 'restart_syscall'],
  // Memory.
  ['brk', 'munmap', 'mremap', 'mprotect', 'madvise', 'membarrier', 'pkey_alloc', 'pkey_free', 'pkey_mprotect'],
  // Paths. Loading a module looks at every folder above it.
  ['stat', 'lstat', 'fstat', 'newfstatat', 'statx', 'statfs', 'fstatfs', 'access', 'faccessat', 'faccessat2'],
  ['readlink', 'readlinkat', 'getcwd', 'chdir', 'fchdir', 'umask'],
  // Time.
  ['clock_gettime', 'clock_getres', 'clock_nanosleep', 'nanosleep', 'gettimeofday', 'time', 'times'],
  ['alarm', 'getitimer', 'setitimer', 'timerfd_create', 'timerfd_gettime', 'timerfd_settime'],
  // Its own threads and signals.
  ['arch_prctl', 'rseq', 'set_robust_list', 'set_tid_address', 'sched_yield', 'exit', 'exit_group', 'sigaltstack'],
  ['rt_sigaction', 'rt_sigprocmask', 'rt_sigreturn', 'rt_sigpending', 'rt_sigsuspend', 'rt_sigtimedwait'],
  // Facts about itself and the machine.
  ['getpid', 'getppid', 'gettid', 'getpgrp', 'getuid', 'geteuid', 'getresuid', 'getgid', 'getegid', 'getresgid'],
  ['getgroups', 'capget', 'getrlimit', 'getrusage', 'getpriority', 'getcpu', 'getrandom', 'sysinfo', 'uname'],
  ['sched_getaffinity', 'sched_getparam', 'sched_getscheduler', 'sched_get_priority_max', 'sched_get_priority_min'],
];

const FILE_CHANGES: Syscall[][] = [
  ['creat', 'truncate', 'ftruncate', 'mkdir', 'mkdirat', 'rmdir', 'unlink', 'unlinkat'],
  ['rename', 'renameat', 'renameat2', 'link', 'linkat', 'symlink', 'symlinkat'],
  ['chmod', 'fchmod', 'fchmodat', 'chown', 'fchown', 'fchownat', 'lchown', 'utimensat'],
];
