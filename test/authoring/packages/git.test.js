import { spawn } from 'node:child_process';
import { existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readLock } from '../../../src/authoring/packages/lockfile.js';
import { restore } from '../../../src/authoring/packages/restore.js';
import { startMock } from '../../support/mock-server.js';
import { makeProject, writeFiles } from '../../support/project.js';
import { git, install, manual, newProject } from './support.js';

const TOKEN = 's3cret/t0ken';

function commit(repository, files) {
  writeFiles(repository, files);
  git(repository, 'add', '.');
  git(repository, 'commit', '-m', 'change');
  return git(repository, 'rev-parse', 'HEAD');
}

function newRepository() {
  const repository = makeProject();
  git(repository, 'init', '-b', 'main');
  return repository;
}

test('takes a ref and a folder as committed, runs no hook or filter, and restores that commit', async () => {
  const repository = newRepository();
  const tagged = commit(repository, {
    'tools/greet/SKILL.md': manual('One.')['SKILL.md'],
    '.gitattributes': '* filter=mark text eol=crlf',
  });
  git(repository, 'tag', '-a', 'v1', '-m', 'v1');
  symlinkSync('SKILL.md', join(repository, 'tools/greet/link'));
  commit(repository, {});
  const home = makeProject();
  const marker = join(home, 'ran');
  writeFiles(home, { config: `[filter "mark"]\nsmudge = touch ${marker}\n` });
  vi.stubEnv('GIT_CONFIG_GLOBAL', join(home, 'config'));
  onTestFinished(() => vi.unstubAllEnvs());

  const [project, url, path] = [newProject(), `file://${repository}`, 'tools/greet'];
  await expect(install(project, url, { path })).rejects.toThrow(/"link" is a symbolic link/);
  await expect(install(project, `${url}#v1`, { path: 'nowhere' })).rejects.toThrow(/has no folder "nowhere"/);
  await install(project, url, { ref: tagged.slice(0, 8), path });
  await install(project, `${url}#v1`, { path: `./${path}/` });
  expect(readLock(project.dir).packages['skills/greet'].source).toEqual({
    type: 'git',
    url,
    ref: 'v1',
    commit: tagged,
    path,
  });

  git(repository, 'tag', '-f', 'v1');
  rmSync(join(project.dir, 'skills'), { recursive: true });
  expect(await restore(project, false)).toMatchObject([{ status: 'restored' }]);
  expect(readFileSync(join(project.dir, 'skills/greet/SKILL.md'), 'utf8')).toBe(manual('One.')['SKILL.md']);
  expect(existsSync(marker)).toBe(false);

  git(repository, 'update-index', '--add', '--cacheinfo', `160000,${tagged},vendor/lib`);
  git(repository, 'commit', '-m', 'submodule');
  await expect(install(project, url, { path: 'vendor' })).rejects.toThrow(/no skill.*submodules.*"lib"/s);
});

test('refuses other transports, and whatever git could take for an option', async () => {
  const project = newProject();
  for (const url of [
    'ext::true',
    'fd::3',
    'git://example.invalid/a',
    'http://example.invalid/a',
    'ssh://-V/a',
    '-V@example.invalid:a',
  ]) {
    await expect(install(project, url), url).rejects.toThrow(/A git URL starts with/);
  }
  await expect(install(project, '--version')).rejects.toThrow(/no file or folder/);
  await expect(install(project, `file://${project.dir}`, { ref: '--version' })).rejects.toThrow(/must be a branch/);
  await expect(install(project, `file://${project.dir}`, { path: '../a' })).rejects.toThrow(/not a folder inside/);
});

test('a token in the URL opens the repository, and reaches no file or message', async () => {
  const repository = newRepository();
  commit(repository, manual());
  const { host } = await startMock((request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`me:${TOKEN}`)}`) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    }
    const listing = request.method === 'GET';
    response.setHeader('content-type', `application/x-git-upload-pack-${listing ? 'advertisement' : 'result'}`);
    if (listing) response.write('001e# service=git-upload-pack\n0000');
    const child = spawn('git', [
      'upload-pack',
      '--stateless-rpc',
      ...(listing ? ['--advertise-refs'] : []),
      repository,
    ]);
    request.pipe(child.stdin);
    child.stdout.pipe(response);
  });
  vi.stubEnv('no_proxy', '127.0.0.1');
  onTestFinished(() => vi.unstubAllEnvs());
  const project = newProject();
  const login = `me:${encodeURIComponent(TOKEN)}`;
  const { review } = await install(project, `http://${login}@${host}/greet.git`);
  expect(readLock(project.dir).packages['skills/greet'].source.url).toBe(`http://${host}/greet.git`);
  expect(JSON.stringify(review)).not.toContain('s3cret');
  for (const text of [
    `http://s3cret@${host}/a`,
    `http://${login}@${host}/a#gone`,
    `http://${host}/a?token=s3cret`,
    `${login}@${host}/a`,
    `http//${login}@${host}/a`,
  ]) {
    await expect(install(project, text), text).rejects.toSatisfy(({ message }) => !message.includes('s3cret'));
  }
});
