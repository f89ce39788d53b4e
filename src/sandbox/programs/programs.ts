import { writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Seal } from '../../core/seal.js';
import type { MockNetwork } from '../../egress/mock-network.js';
import { openResolver } from '../../egress/open-resolver.js';
import type { Interpreter } from '../confine/confinement.js';
import { grants } from '../confine/linux.js';
import { PrivateFolders } from '../confine/private-folders.js';
import type { Stdio } from '../launcher/child.js';
import type { PathGrant } from '../launcher/plan.js';
import { trustedAuthorities } from '../python/python-interpreter.js';
import type { ConfinedProcess, Guest, LaunchOptions, ProgramSettings } from '../sandbox.js';
import type { DiskLimit } from './disk-usage.js';
import { findProgram } from './find-program.js';
import { GuestTree } from './guest-tree.js';
import { interceptorFor } from './interceptor.js';
import type { NetworkOptions } from './network-gate.js';
import { ProgramTree, Refusals, type TreeLauncher } from './program-tree.js';
import { ShortPaths } from './short-paths.js';
import { searchPath } from './system-grants.js';

const MIB = 1024 * 1024;
/** As for a single process: what lies outside a heap, and what an interpreter holds once it has booted. */
const EXTRA_MB = 320;
const THREADS_PER_PROCESS = 8;
export const MAX_SCRATCH_ENTRIES = 100_000;
/** Each names the one bundle of certificates to some family of programs. */
const BUNDLE_VARIABLES = [
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'REQUESTS_CA_BUNDLE',
  'PIP_CERT',
  'AWS_CA_BUNDLE',
  'CARGO_HTTP_CAINFO',
  'DENO_CERT',
];

export interface ProgramOptions {
  /** The program comes first: an absolute path, or a name that `find` knows. */
  argv: string[];
  /** Added to `PATH`, `HOME`, `TMPDIR` and the few others that every tree gets, or in their place. */
  env?: Record<string, string> | undefined;
  /** The scratch folder, unless given. */
  cwd?: string | undefined;
  /** No input, and pipes for the output, unless given. */
  stdio?: Stdio;
  /** Its scratch folder, from `folders.create`, where the path must be known beforehand. It is removed as any other. */
  scratch?: string;
  /** `limits.memory_mb`. */
  memoryMb: number;
  allowedHosts: readonly string[];
  /** `network_policy.timeout_ms`. */
  connectTimeoutMs: number;
  /** Whether it may look names up and connect just now. Always, unless given. */
  isLive?: () => boolean;
  onRefused?: (target: string) => void;
  onConnect?: NetworkOptions['onConnect'];
  /** It answers in the place of the hosts that a secret is sealed to. */
  seal?: Seal | undefined;
  /** Folders to read and to run programs from. */
  read?: string[];
  /** Folders to write to, with no quota. */
  write?: string[];
  /** Folders to write to, each with its quota. */
  measured?: DiskLimit[];
  grants?: PathGrant[];
  /** The size that one file may reach, where that is more than the largest quota. */
  fileBytes?: number | undefined;
  /** It may run this interpreter wherever it is installed, as it always may the host's Node. */
  interpreter?: Interpreter | undefined;
}

export interface ProgramsOptions {
  stateDir: string;
  settings: () => ProgramSettings;
  node: Interpreter;
  mockNetwork?: MockNetwork | undefined;
}

/** Starts trees of programs with a skill's rights, and clears up after each. */
export class Programs {
  readonly folders: PrivateFolders;
  readonly #options: ProgramsOptions;
  readonly #launcher: TreeLauncher;
  readonly #trees = new Set<ProgramTree>();
  readonly #shortPaths = new ShortPaths();
  readonly #bundles = new Map<string, string>();

  constructor(options: ProgramsOptions, launcher: TreeLauncher) {
    this.#launcher = launcher;
    this.#options = options;
    this.folders = new PrivateFolders(options.stateDir);
  }

  /** The path of a program that a tree can run. Throws `SKILL_UNAVAILABLE`, with the fix. */
  find(name: string): string {
    return findProgram(name, this.#access());
  }

  /** Throws `SKILL_UNAVAILABLE`. A program that cannot be executed says why on stderr, and exits with 126. */
  start(options: ProgramOptions): ProgramTree {
    const [program = '', ...args] = options.argv;
    const argv = [program.startsWith('/') ? program : this.find(program), ...args];
    let scratch: string | undefined;
    try {
      const folder = (scratch = options.scratch ?? this.folders.create({ scratch: true }));
      const tree = this.#launch({ ...options, argv }, folder);
      this.#trees.add(tree);
      void tree.ended.then(() => this.folders.remove(folder)).then(() => this.#trees.delete(tree));
      return tree;
    } catch (cause) {
      if (scratch) void this.folders.remove(scratch);
      throw new SkillError('SKILL_UNAVAILABLE', `No process could be started: ${messageOf(cause)}.`, { cause });
    }
  }

  /** Starts a guest that may start programs. */
  launchGuest(guest: Guest, options: LaunchOptions): ConfinedProcess {
    return new GuestTree(this, guest, options);
  }

  async close(): Promise<void> {
    await this.#launcher.close();
    this.#shortPaths.close();
    await this.folders.close();
  }

  #launch(options: ProgramOptions, scratch: string): ProgramTree {
    const { node, mockNetwork, settings } = this.#options;
    const { scratchBytes, maxProcesses } = settings();
    const { interpreter, onRefused, seal, connectTimeoutMs: timeoutMs } = options;
    const authority = seal?.trust.authority ?? '';
    const resolver = openResolver(options.allowedHosts, mockNetwork);
    const access = this.#access();
    const bundle = this.#bundleWith(authority);
    const trustsMore = authority !== '' || node.env.NODE_EXTRA_CA_CERTS !== undefined;
    const memoryBytes = (options.memoryMb + EXTRA_MB) * MIB;
    const home = this.#shortPaths.of(scratch);
    const refusals = new Refusals();
    const supervised = this.#launcher.launch({
      ...access,
      argv: options.argv,
      cwd: options.cwd ?? scratch,
      env: {
        HOME: home,
        TMPDIR: home,
        PATH: [...searchPath(access.places), dirname(node.executable)].join(':'),
        ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle])),
        ...(trustsMore && { NODE_EXTRA_CA_CERTS: bundle }),
        // Node stops when it cannot read OpenSSL's configuration, which may include any other file.
        OPENSSL_CONF: devNull,
        ...options.env,
      },
      stdio: options.stdio ?? ['ignore', 'pipe', 'pipe'],
      scratch: { folder: scratch, bytes: scratchBytes, entries: MAX_SCRATCH_ENTRIES },
      measured: options.measured ?? [],
      writable: options.write ?? [],
      fileBytes: options.fileBytes,
      grants: [{ path: bundle, kind: 'file' }, ...grants('programs', options.read ?? []), ...(options.grants ?? [])],
      optionalGrants: [node, ...(interpreter && interpreter !== node ? [interpreter] : [])].flatMap(grantsOf),
      limits: {
        memoryBytes,
        processes: maxProcesses,
        threads: maxProcesses * THREADS_PER_PROCESS,
      },
      network: {
        resolver,
        timeoutMs,
        isLive: options.isLive ?? (() => true),
        onConnect: options.onConnect,
        onFailure(target, { code }) {
          if (code !== 'NETWORK_DENIED') return;
          refusals.add(target);
          onRefused?.(target);
        },
        interceptor: interceptorFor({ resolver, timeoutMs }, mockNetwork, seal),
      },
    });
    return new ProgramTree(supervised, { scratch, home, memoryBytes }, refusals);
  }

  #access(): { places: readonly string[]; hidden: readonly string[] } {
    const { places, hidden } = this.#options.settings();
    return { places, hidden: [this.#options.stateDir, ...hidden] };
  }

  #bundleWith(authority: string): string {
    let path = this.#bundles.get(authority);
    if (path) return path;
    path = join(this.folders.create(), 'authorities.pem');
    writeFileSync(path, trustedAuthorities(this.#options.mockNetwork?.caFile) + authority);
    this.#bundles.set(authority, path);
    return path;
  }
}

function grantsOf({ executable, libraries, files, folders, listings = [] }: Interpreter): PathGrant[] {
  return [
    ...grants('program', [executable, ...libraries]),
    ...grants('file', files),
    ...grants('folder', folders),
    ...grants('listing', listings),
  ];
}
