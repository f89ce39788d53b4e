import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { runCli } from '../support/cli.js';
import { CLI, ECHO, makeProject, ROOT, skill } from '../support/project.js';
import { checkSettings } from '../support/settings.js';

const UNIT = 'deploy/systemd/skillyard.service';
const MANIFESTS = readdirSync(join(ROOT, 'deploy/kubernetes')).map((name) => `deploy/kubernetes/${name}`);
const DOCKERFILE_LINTER = join(ROOT, 'test/optional/deploy/node_modules/dockerfile-utils/bin/dockerfile-utils');
const SECRETS = { POSTGRES_PASSWORD: 'one', REDIS_PASSWORD: 'two', SKILLYARD_KEY: 'three' };

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const has = (program) => process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, program)));
const resources = MANIFESTS.flatMap((path) => parseAllDocuments(read(path)).map((document) => document.toJS()));
const ofKind = (kind) => resources.filter((resource) => resource.kind === kind);
const compose = parse(read('deploy/compose/compose.yaml'), { merge: true });

function run(program, args, env) {
  const { status, stdout, stderr } = spawnSync(program, args, {
    cwd: ROOT,
    encoding: 'utf8',
    env: { ...process.env, ...env },
  });
  return { status, said: stdout + stderr };
}

test.skipIf(!existsSync(DOCKERFILE_LINTER))('the Dockerfile passes its linter', () => {
  expect(run(process.execPath, [DOCKERFILE_LINTER, 'lint', 'deploy/Dockerfile'])).toEqual({ status: 0, said: '' });
});

test('the image pins Node, is not root, and copies what exists and is not ignored', () => {
  const dockerfile = read('deploy/Dockerfile');
  expect(dockerfile).toMatch(/^FROM node:\d+\.\d+\.\d+-/m);
  expect(dockerfile.match(/^USER .*/gm)).toEqual(['USER 1000:1000']);
  const copied = [...dockerfile.matchAll(/^COPY (?!--)(.+) \S+$/gm)].flatMap(([, sources]) => sources.split(' '));
  expect(new Set(copied)).toEqual(new Set(read('.dockerignore').match(/(?<=^!).+/gm)));
  expect(copied.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

test.skipIf(!has('docker-compose'))('the compose file is valid, and starts with no default password', () => {
  const check = (env) => run('docker-compose', ['--file', 'deploy/compose/compose.yaml', 'config', '--quiet'], env);
  expect(check(SECRETS)).toEqual({ status: 0, said: '' });
  for (const name of Object.keys(SECRETS)) expect(check({ ...SECRETS, [name]: '' }).said).toContain(name);
});

test.skipIf(!has('kubernetes-validate'))("the manifests fit Kubernetes's schemas", () => {
  const { status, said } = run('kubernetes-validate', ['--strict', '--kubernetes-version', '1.31', ...MANIFESTS]);
  expect(status, said).toBe(0);
  expect(said.match(/^INFO .* passed /gm)).toHaveLength(resources.length);
});

test('pods are restricted, have a disruption budget, and get the time to drain', () => {
  const { drain_ms } = parse(ofKind('ConfigMap')[0].data['skillyard.yaml']).limits;
  expect(ofKind('Deployment')).toHaveLength(2);
  for (const { spec } of ofKind('Deployment')) {
    const pod = spec.template.spec;
    const [{ securityContext, lifecycle }] = pod.containers;
    expect(pod.securityContext).toMatchObject({ runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } });
    expect(securityContext).toMatchObject({ allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } });
    const sleep = lifecycle?.preStop.sleep.seconds ?? 0;
    expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(sleep + drain_ms / 1000 + 5);
    expect(ofKind('PodDisruptionBudget').map((budget) => budget.spec.selector)).toContainEqual(spec.selector);
  }
});

test('the commands and settings are ones that Skillyard takes', async () => {
  for (const name of ['DATABASE_URL', 'REDIS_URL'])
    vi.stubEnv(name, compose['x-node'].environment[name].replace(/\$\{.*\}/, 'x'));
  onTestFinished(() => vi.unstubAllEnvs());
  for (const text of [read('deploy/compose/skillyard.yaml'), ofKind('ConfigMap')[0].data['skillyard.yaml']])
    expect(checkSettings('skillyard.yaml', Buffer.from(text)).problems).toEqual([]);
  const commands = [
    ...ofKind('Deployment').map(({ spec }) => spec.template.spec.containers[0].args),
    ...['server', 'worker'].map((name) => compose.services[name].command),
  ];
  for (const name of ['serve', 'worker']) {
    const { stdout } = await runCli(ROOT, [name, '--help']);
    const flags = commands
      .filter(([first]) => first === name)
      .flatMap((args) => args.filter((arg) => arg.startsWith('--')));
    expect(flags).not.toEqual([]);
    for (const flag of flags) expect(stdout).toContain(`${flag} <`);
  }
});

test.skipIf(!has('systemd-analyze'))('the unit is valid, and systemd finds it little exposed', () => {
  expect(run('systemd-analyze', ['verify', UNIT])).toEqual({ status: 0, said: '' });
  const { status, said } = run('systemd-analyze', ['security', '--offline=true', '--threshold=25', UNIT]);
  expect(status, said).toBe(0);
});

test.skipIf(!has('systemd-analyze') || !has('strace'))(
  "the unit's filter allows each system call of a sandboxed call",
  () => {
    const sets = run('systemd-analyze', ['syscall-filter']).said.split(/\n(?=@)/);
    const expand = (name) => {
      if (!name.startsWith('@')) return [name];
      return sets
        .find((set) => set.startsWith(`${name}\n`))
        .match(/(?<=^ +)[@\w-]+$/gm)
        .flatMap(expand);
    };
    const allowed = new Set(/^SystemCallFilter=(.+)/m.exec(read(UNIT))[1].split(' ').flatMap(expand));
    const dir = makeProject(skill('echo', ECHO));
    const trace = join(dir, 'trace');
    // It stops at the calls that the filter lacks, and at one that shows that the sandbox was traced.
    expect(allowed.delete('landlock_restrict_self')).toBe(true);
    const others = `--trace=!${[...allowed].map((name) => `?${name}`).join()}`;
    const call = [process.execPath, CLI, 'run', 'echo', '--dir', dir];
    const { status, said } = run('strace', ['-f', '--seccomp-bpf', others, '-o', trace, ...call]);
    expect(status, said).toBe(0);
    const used = new Set(readFileSync(trace, 'utf8').match(/(?<=^\d+ +)\w+(?=\()/gm));
    expect([...used]).toEqual(['landlock_restrict_self']);
  },
);
