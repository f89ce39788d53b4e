import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import { basename } from 'node:path';
import type { Files } from '../../build/source.js';
import type { Limits } from '../../config/settings.js';
import { quote } from '../../config/yaml/finding.js';
import { SkillError } from '../../core/errors.js';
import { isSearched } from '../../core/layout.js';
import { endWithHost } from '../../sandbox/confine/reaper.js';
import { maxArchiveBytes } from './archive.js';
import { isMarker, skillFolders } from './collection.js';
import { EntryChecker, pastLimit, refusal, staysInside } from './contents.js';
import type { GitAddress } from './git-address.js';
import { inScratch } from './scratch.js';

export interface GitRequest extends GitAddress {
  /** A folder in the repository. */
  path?: string | undefined;
}

interface Tree {
  files: Files;
  /** What a skill may miss, or what may be a skill. */
  skipped: string[];
}

type Git = (args: string[], input?: string) => Promise<Buffer>;

const REF = /^(?!.*\.\.)[\p{L}\p{N}_][\p{L}\p{N}_./@+#-]*$/u;
const COMMIT = /^[0-9a-f]{7,40}$/;
/** Set inside a git hook, they would point our commands at the user's own repository. */
const OF_A_REPOSITORY =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|PREFIX|SHALLOW_FILE|GRAFT_FILE|QUARANTINE_PATH|\w*OBJECT_DIRECTOR\w+|TRACE\w*|CURL_VERBOSE)$/;
const ANSWER_LOGIN = `!f() { test "$1" != get || printf 'username=%s\\npassword=%s\\n' "$SKILLYARD_GIT_USER" "$SKILLYARD_GIT_PASSWORD"; }; f`;

/** Reads files straight from git's objects. With no checkout, no hook, filter or line-end conversion can apply. */
export function readGit(request: GitRequest, limits: Limits): Promise<Tree & { commit: string }> {
  const { url, ref = 'HEAD', path } = request;
  if (!REF.test(ref)) throw new SkillError('INVALID_INPUT', 'The ref must be a branch, a tag or a commit.');
  if (path !== undefined && !staysInside(path)) {
    throw new SkillError('INVALID_INPUT', `${quote(path)} is not a folder inside a repository.`);
  }
  return inScratch(async (folder) => {
    const git = gitIn(folder, request, limits);
    await git(['init', '--quiet', '--bare', '--template=']);
    const fetch = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', '--no-auto-gc'];
    const revision = await git([...fetch, '--depth=1', '--', url, ref]).then(
      () => 'FETCH_HEAD',
      async (error: unknown) => {
        // A short id, or a server that hands out only the tips of its branches.
        if (!COMMIT.test(ref)) throw error;
        await git([...fetch, '--', url, '+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*']);
        return ref;
      },
    );
    const find = (name: string, missing: string): Promise<string> =>
      git(['rev-parse', '--verify', name]).then(
        (id) => String(id).trim(),
        () => Promise.reject(new SkillError('NOT_FOUND', `${url} has no ${missing}.`)),
      );
    const commit = await find(`${revision}^{commit}`, `commit ${ref}`);
    const tree = await find(`${commit}:${path ?? ''}`, `folder ${quote(path ?? '')} at ${ref}`);
    return { ...(await readTree(git, tree, limits)), commit };
  });
}

async function readTree(git: Git, tree: string, limits: Limits): Promise<Tree> {
  const rows = String(await git(['ls-tree', '-r', '-z', '-l', tree]))
    .split('\0')
    .flatMap((row) => {
      const [, mode = '', id = '', size, path] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(row) ?? [];
      return path === undefined ? [] : [{ path, id, mode, size: Number(size), plain: mode.startsWith('100') }];
    });
  const folderOf = skillFolders(rows.filter(({ path, plain }) => plain || !path.includes('/')).map(({ path }) => path));
  const isCollection = !rows.some(({ path }) => isMarker(path));
  const skipped: string[] = [];
  // One such file must not keep out every other skill of a collection.
  const cannotTake = (path: string, reason: string): void => {
    if (!isCollection) throw refusal(path, reason);
    skipped.push(path);
  };
  const checker = new EntryChecker(limits);
  const blobs: typeof rows = [];
  for (const row of rows) {
    const { path, mode, size, plain } = row;
    const root = folderOf(path);
    if (root === undefined) {
      const mayBeSkill = isMarker(basename(path)) || (isCollection && !plain);
      if (mayBeSkill && path.split('/').every(isSearched)) skipped.push(path);
    } else if (plain) {
      checker.check(path, size, root);
      blobs.push(row);
    } else cannotTake(path, mode === '160000' ? 'is a submodule' : 'is a symbolic link');
  }
  const output = await git(['cat-file', '--batch'], blobs.map(({ id }) => `${id}\n`).join(''));
  const files: Files = new Map();
  let at = 0;
  for (const { path, size } of blobs) {
    const start = output.indexOf('\n', at) + 1;
    const content = output.subarray(start, start + size);
    if (content.toString('latin1', 0, 40).startsWith('version https://git-lfs.')) {
      cannotTake(path, 'is kept in Git LFS, which is not fetched');
    } else files.set(path, content);
    at = start + size + 1;
  }
  return { files, skipped };
}

function gitIn(folder: string, { url, protocol, login }: GitAddress, limits: Limits): Git {
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OF_A_REPOSITORY.test(name))),
    GIT_DIR: folder,
    // The user's own git settings may turn https into ssh, or the reverse.
    GIT_ALLOW_PROTOCOL: `https:ssh:${protocol}`,
    GIT_TERMINAL_PROMPT: '0',
    SKILLYARD_GIT_USER: login?.username,
    SKILLYARD_GIT_PASSWORD: login?.password,
  };
  // A token goes through a helper for its one origin, so it is on no command line, is not saved, and follows no redirect.
  const helpers = login ? ['credential.helper=', `credential.${login.origin}.helper=${ANSWER_LOGIN}`] : [];
  const settings = [`core.hooksPath=${devNull}`, ...helpers].flatMap((setting) => ['-c', setting]);
  const options = { cwd: folder, env, timeout: limits.install_ms, maxBuffer: maxArchiveBytes(limits) };
  const explain = (error: { code?: unknown; killed?: boolean | undefined }, stderr: string): SkillError => {
    if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return pastLimit('code_files', limits);
    if (error.code === 'ENOENT') return new SkillError('NOT_FOUND', 'git was not found. Put it on the PATH.');
    if (error.killed)
      return new SkillError('TIMEOUT', `git took more than ${limits.install_ms} ms (limits.install_ms).`);
    const secrets = [login?.password, login?.username].filter((secret) => secret) as string[];
    const said = secrets.reduce((text, secret) => text.replaceAll(secret, '***'), stderr);
    const cause = said
      .replace(/\/\/[^/\s]*@/g, '//')
      .replace(/\s+/g, ' ')
      .trim()
      .slice(0, 400);
    return new SkillError('NOT_FOUND', `git could not read ${url} (${cause}). Check the URL, the ref and your access.`);
  };
  return (args, input) =>
    new Promise((resolve, reject) => {
      const child = execFile(
        'git',
        [...settings, ...args],
        { ...options, encoding: 'buffer' },
        (error, stdout, stderr) => (error ? reject(explain(error, String(stderr))) : resolve(stdout)),
      );
      endWithHost(child)
        .stdin?.on('error', () => {})
        .end(input);
    });
}
