import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, ECHO, makeProject, skill } from '../support/project.js';
import { hasPip } from '../support/python.js';
import { until } from '../support/until.js';

const NODE = { ...skill('a', ECHO), 'skills/a/package.json': '{"dependencies": {"never-sent": "1.0.0"}}' };
const PYTHON = {
  'skills/a/skill.yaml': 'id: a\ndescription: Needs a wheel.\nentry: main.py\n',
  'skills/a/main.py': 'def run(input, context):\n    return input\n',
  'skills/a/requirements.txt': 'never-sent==1.0.0\n',
};

test.for([
  ['pip', 'SIGTERM', PYTHON, () => ['check']],
  ['pip', 'SIGKILL', PYTHON, () => ['run', 'a']],
  ['npm', 'SIGHUP', NODE, () => ['check']],
  ['git', 'SIGINT', {}, (url) => ['install', `git+${url}/skills.git`]],
])('%s ends with a command that gets %s', async ([tool, signal, files, argsFor], { skip }) => {
  if (tool === 'pip' && !hasPip()) skip();
  // It never answers, so a request stays open for as long as the tool lives.
  const open = new Set();
  const server = createServer(({ socket }) => open.add(socket.on('close', () => open.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { ...process.env, PIP_INDEX_URL: url, PIP_TIMEOUT: '300', npm_config_registry: url, no_proxy: '*' };
  const command = spawn(process.execPath, [CLI, ...argsFor(url)], { cwd: makeProject(files), env, stdio: 'ignore' });
  onTestFinished(() => void command.kill('SIGKILL'));

  await until(() => open.size > 0);
  command.kill(signal);
  await expect.poll(() => open.size, { timeout: 20_000 }).toBe(0);
});
