import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SkillError } from '../../core/errors.js';
import { FOREIGN_MARK, FOREIGN_MARK_TEXT, isLeftOut, SKILLS } from '../../core/layout.js';
import { TYPES_FILE } from '../scaffold/skill-types.js';
import type { Draft } from './draft-store.js';

/** Throws unless a commit could be made here. */
export function requireRepository(dir: string): void {
  git(dir, ['rev-parse', '--show-toplevel']);
  git(dir, ['var', 'GIT_COMMITTER_IDENT']);
}

/** Commits the draft as `skills/ID` on a new branch off HEAD. An index of its own spares the user's index and files. */
export function commitToBranch(dir: string, draft: Draft): { branch: string; commit: string } {
  const { id, files, request, model, permissions } = draft;
  const branch = `skill/${id}`;
  const top = git(dir, ['rev-parse', '--show-toplevel']);
  const folder = `${git(dir, ['rev-parse', '--show-prefix'])}${SKILLS}/${id}`;
  // Empty in a repository that has no commit yet.
  const head = git(top, ['rev-list', '--max-count=1', '--ignore-missing', 'HEAD', '--']);
  if (head && git(top, ['--literal-pathspecs', 'ls-tree', head, '--', folder])) {
    throw new SkillError('INVALID_INPUT', `HEAD already holds ${folder}, so no branch was made. The draft is kept.`);
  }
  if (git(top, ['for-each-ref', `refs/heads/${branch}`])) {
    throw new SkillError(
      'INVALID_INPUT',
      `The branch ${branch} already exists. Rename or delete it; the draft is kept.`,
    );
  }
  const scratch = mkdtempSync(join(tmpdir(), 'skillyard-index-'));
  const env = { GIT_INDEX_FILE: join(scratch, 'index') };
  try {
    git(top, ['read-tree', head || '--empty'], { env });
    for (const [name, input] of Object.entries({ ...files, [FOREIGN_MARK]: FOREIGN_MARK_TEXT })) {
      // Whoever edited the draft may have left a .env in it, and no ignore rule applies here.
      if (![TYPES_FILE, FOREIGN_MARK].includes(name) && name.split('/').some(isLeftOut)) continue;
      const blob = git(top, ['hash-object', '-w', '--stdin'], { input });
      git(top, ['update-index', '--add', '--cacheinfo', '100644', blob, `${folder}/${name}`], { env });
    }
    const tree = git(top, ['write-tree'], { env });
    const input = `Add the ${id} skill\n\nWritten by ${model} for this request:\n\n${request}\n\n${permissions.join('\n')}\n`;
    const commit = git(top, ['commit-tree', tree, ...(head ? ['-p', head] : [])], { input });
    // The empty old value makes git refuse a branch that has appeared meanwhile.
    git(top, ['update-ref', `refs/heads/${branch}`, commit, '']);
    return { branch, commit };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function git(cwd: string, args: string[], { env, input }: { env?: object; input?: string | Buffer } = {}): string {
  const run = spawnSync('git', args, { cwd, env: { ...process.env, ...env }, input, encoding: 'utf8' });
  if (run.status === 0) return run.stdout.replace(/\n$/, '');
  throw new SkillError('INVALID_INPUT', `--branch needs git, which failed: ${run.error?.message ?? run.stderr.trim()}`);
}
