import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { SkillCounters } from '../../src/telemetry/metrics/skill-counters.js';
import { runCli, startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { startMock } from '../support/mock-server.js';
import { ECHO, makeProject, ROOT, skill, writeFiles } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const HAS_PROMETHEUS = ['prometheus', 'promtool'].every((program) => spawnSync(program, ['--version']).status === 0);
const deployed = (path) => readFileSync(join(ROOT, 'deploy', path), 'utf8');
const RULES = parse(deployed('prometheus/alerts.yml')).groups.flatMap(({ rules }) => rules);
const DASHBOARD = JSON.parse(deployed('grafana/skillyard.json'));
const PANEL_QUERIES = DASHBOARD.panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));

const SKILLS = {
  ...skill('echo', ECHO, { side_effect: false }),
  ...skill('fails', `module.exports = async () => { throw new Error('No.'); };`, {
    side_effect: false,
    retry_policy: { max_attempts: 2, initial_delay_ms: 1 },
    circuit_breaker: { min_calls: 2 },
  }),
};

/** From each series, as it is written, to its value. */
function seriesIn(text) {
  const lines = text.split('\n').filter((line) => line && !line.startsWith('#'));
  return Object.fromEntries(lines.map((line) => line.split(' ')).map(([series, value]) => [series, Number(value)]));
}

test('a scrape shows calls, errors, latency, queue, breaker and processes, and all that deploy/ names', async () => {
  const ledger = await startLedger();
  const burn = `module.exports = async () => {
    globalThis.kept = Buffer.alloc(40e6, 1);
    for (const start = process.cpuUsage(); process.cpuUsage(start).user < 1e5; );
    return {};
  };`;
  const { runtime, call } = await startProject(
    SKILLS,
    ledger.skill('pay', { limits: { max_concurrent: 1 } }),
    skill('burn', burn),
    skill('sixth', ECHO),
    { 'skills/bad/skill.yaml': 'id: bad', 'skillyard.yaml': 'telemetry: { metrics_skills: 4 }' },
  );
  const paying = [1, 2, 3].map((n) => call('pay', { n, hold: true }));
  await Promise.all([call('echo'), call('echo'), call('echo', 'no object'), call('fails'), call('burn')]);
  await Promise.all([call('fails'), call('sixth'), ...Array.from({ length: 200 }, (_, n) => call(`no"such\n${n}`))]);
  await runtime.submit({ skill: 'echo', input: {}, caller: OPERATOR });
  await until(() => ledger.entries.length === 1);

  const text = await runtime.metrics.scrape(OPERATOR);
  ledger.release();
  await Promise.all(paying);

  const series = seriesIn(text);
  const own = new Set(Array.from(text.matchAll(/(?:skill|tool_name)="([^"]*)"/g), ([, label]) => label));
  expect([...own].sort()).toEqual(['(other)', '(unknown)', 'burn', 'echo', 'fails', 'pay']);
  expect(series).toMatchObject({
    'skillyard_calls_total{skill="echo"}': 3,
    'skillyard_calls_total{skill="(other)"}': 1,
    'skillyard_call_failures_total{skill="echo"}': 0,
    'skillyard_call_failures_total{skill="fails"}': 2,
    'skillyard_attempts_total{skill="fails"}': 2,
    'skillyard_call_errors_total{skill="echo",code="INVALID_INPUT"}': 1,
    'skillyard_call_errors_total{skill="fails",code="CIRCUIT_OPEN"}': 1,
    'skillyard_call_errors_total{skill="(unknown)",code="SKILL_NOT_FOUND"}': 200,
    'skillyard_errors_total{code="SKILL_NOT_FOUND"}': 200,
    'skillyard_errors_total{code="OUTCOME_UNKNOWN"}': 0,
    'gen_ai_execute_tool_duration_seconds_count{gen_ai_tool_name="echo"}': 2,
    'gen_ai_execute_tool_duration_seconds_bucket{gen_ai_tool_name="burn",le="0.04"}': 0,
    'gen_ai_execute_tool_duration_seconds_bucket{gen_ai_tool_name="burn",le="81.92"}': 1,
    'skillyard_calls_running{skill="pay"}': 1,
    'skillyard_calls_waiting{skill="pay"}': 2,
    'skillyard_backlog{kind="async_calls"}': 1,
    'skillyard_circuits_open{skill="fails"}': 1,
    'skillyard_circuits_open{skill="echo"}': 0,
    'skillyard_processes{skill="burn"}': 1,
    'skillyard_process_starts_total{skill="burn"}': 1,
    'skillyard_skills{state="broken"}': 1,
  });
  if (process.platform === 'linux') {
    expect(series['skillyard_process_memory_bytes{skill="burn"}']).toBeGreaterThan(40e6);
    expect(series['skillyard_process_cpu_seconds_total{skill="burn"}']).toBeGreaterThan(0.08);
  }

  const queries = [...RULES.map(({ expr }) => expr), ...PANEL_QUERIES];
  const variables = DASHBOARD.templating.list
    .filter(({ type }) => type === 'query')
    .map(({ query }) => query.split(',')[0]);
  // What is left without labels, groupings, functions and operators is a metric's name.
  const notNames = /\{[^}]*\}|\[[^\]]*\]|\w+ (?:by|without) \([^)]*\)|\w+\(|\b(?:and|or)\b/g;
  const names = new Set([...queries, ...variables].flatMap((query) => query.replace(notNames, ' ').match(/[a-z]\w+/g)));
  const scraped = new Set(['up', ...Object.keys(series).map((each) => each.split('{')[0])]);
  expect(names.size).toBeGreaterThan(15);
  expect([...names].filter((name) => !scraped.has(name))).toEqual([]);
  const fixedValues = queries.join().matchAll(/(code|kind|state)=~?"([^"]+)"/g);
  for (const [, label, values] of fixedValues)
    for (const value of values.split('|')) expect(text).toContain(`${label}="${value}"`);
});

test.runIf(process.platform === 'linux')(
  'the CPU time of a process that is killed between scrapes is counted',
  async () => {
    const { runtime, call } = await startProject(
      skill('spin', 'module.exports = () => { for (;;); };', { timeout_ms: 200 }),
    );
    await call('spin');
    const series = await until(async () => {
      const found = seriesIn(await runtime.metrics.scrape(OPERATOR));
      return found['skillyard_processes{skill="spin"}'] === 0 && found;
    });
    expect(series['skillyard_process_cpu_seconds_total{skill="spin"}']).toBeGreaterThan(0);
  },
);

test('of 10,000 skills only so many get a label, and one that is idle or removed gives its place up', () => {
  const releases = new Map(Array.from({ length: 10_000 }, (_, n) => [`s${n}`, {}]));
  const bySkill = new SkillCounters({ releases, settings: () => ({ telemetry: { metrics_skills: 500 } }) });
  const count = (id) => bySkill.of(id).add({ ok: true, duration_ms: 1 }, 1);
  for (const id of releases.keys()) count(id);
  expect([bySkill.all().length, bySkill.other.calls]).toEqual([502, 9500]);

  bySkill.prune(0);
  releases.delete('s1');
  bySkill.prune(1);
  expect(['s600', 's601'].map((id) => bySkill.of(id).skill)).toEqual(['s600', '(other)']);
  count('s0');
  bySkill.prune(3_600_001);
  expect(bySkill.all().map(({ skill }) => skill)).toEqual(['s0', 's600', '(other)', '(unknown)']);
});

test.skipIf(!HAS_PROMETHEUS)(
  'Prometheus scrapes with the files of deploy/ and a role that can do nothing else',
  async () => {
    const dir = makeProject(SKILLS, {
      'skillyard.yaml': 'roles: { metrics: {} }\ntelemetry: { metrics_role: metrics }',
    });
    const { url, request } = await startServer(dir);
    const token = (await runCli(dir, ['token', 'create', '--user', 'prometheus', '--role', 'metrics'])).stdout;
    const headers = { authorization: `Bearer ${token.trim()}` };
    for (const id of ['echo', 'fails']) await request('POST', `/v1/skills/${id}/call`, { input: {} });
    expect((await request('POST', '/v1/skills/echo/call', { input: {} }, headers)).status).toBe(404);
    expect((await fetch(`${url}/metrics`)).status).toBe(401);

    const home = join(dir, 'prometheus');
    cpSync(join(ROOT, 'deploy/prometheus'), home, { recursive: true });
    const config = deployed('prometheus/prometheus.yml')
      .replace('127.0.0.1:3001', new URL(url).host)
      .replaceAll('15s', '500ms');
    writeFiles(home, { 'prometheus.yml': config, 'skillyard.token': token });
    const { host, server } = await startMock();
    await new Promise((resolve) => server.close(resolve));
    const prometheus = spawn('prometheus', ['--config.file=prometheus.yml', `--web.listen-address=${host}`], {
      cwd: home,
      stdio: 'ignore',
    });
    const exited = once(prometheus, 'exit');
    onTestFinished(() => prometheus.kill('SIGKILL') && exited);

    const promtool = (...args) => promisify(execFile)('promtool', args, { cwd: home });
    const checked = await promtool('check', 'config', '--lint-fatal', 'prometheus.yml');
    expect(checked.stdout).toContain(`SUCCESS: ${RULES.length} rules found`);
    const linting = promtool('check', 'metrics');
    linting.child.stdin.end(await (await fetch(`${url}/metrics`, { headers })).text());
    await linting;

    const api = async (path) => (await fetch(`http://${host}/api/v1/${path}`)).json();
    const query = (expr) => api(`query?query=${encodeURIComponent(expr)}`);
    const alerts = await until(async () => {
      const found = (await api('alerts').catch(() => undefined))?.data.alerts;
      return found?.length > 0 && found;
    });
    expect(alerts).toMatchObject([{ labels: { alertname: 'SkillCircuitOpen', skill: 'fails' } }]);
    expect((await query('skillyard_calls_total{skill="echo"}')).data.result[0].value[1]).toBe('2');
    await until(async () => (await query('rate(skillyard_calls_total[1m])')).data.result.length > 0);
    const empty = [];
    for (const expr of PANEL_QUERIES) {
      const answer = await query(expr.replace(/\$(instance|skill)/g, '.*').replaceAll('$__rate_interval', '1m'));
      expect(answer.status, expr).toBe('success');
      // Those that hide zeros have nothing to show of an idle server.
      if (answer.data.result.length === 0 && !expr.includes('> 0')) empty.push(expr);
    }
    expect(empty).toEqual([]);
  },
);
