import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer as createHttp } from 'node:http';
import { createServer as createHttps } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeProject } from '../../support/project.js';
import { until } from '../../support/until.js';
import { NOBODY } from '../containment/installation.js';
import { listen, makeCertificate, startTcp } from '../../egress/servers.js';
import { inEachMode, installed, PYTHON } from './hosts.js';

const DEBIAN_POSTGRES = existsSync('/usr/lib/postgresql') ? readdirSync('/usr/lib/postgresql') : [];
const POSTGRES = [
  ...DEBIAN_POSTGRES.map((version) => `/usr/lib/postgresql/${version}/bin`),
  ...process.env.PATH.split(':'),
].find((folder) => existsSync(`${folder}/initdb`));

async function serveFolder(dir) {
  return listen(
    createHttp(({ url }, response) => {
      const file = join(dir, url.split('?')[0]);
      if (!existsSync(file)) response.statusCode = 404;
      response.end(existsSync(file) ? readFileSync(file) : undefined);
    }),
  );
}

function shell(cwd, script) {
  execFileSync('/bin/bash', ['-ec', script], { cwd, stdio: 'pipe', env: { PATH: '/usr/bin:/bin', HOME: cwd } });
}

inEachMode((host) => {
  test('bash runs pipelines, substitutions, jobs and timeouts', async () => {
    const script = `
      yes | head -2 | tr -d '\\n'; cat <(echo sub) >/dev/null
      mkfifo pipe; echo fifo >pipe & cat pipe
      sleep 100 & kill $!; wait $! || echo $?
      timeout 0.1 sleep 100 || echo $?
      echo "\${PIPESTATUS[0]} still here"`;
    expect(await host.runInSkill(script)).toEqual({ stdout: 'yyfifo\n143\n124\n0 still here\n', stderr: '' });
  });

  test('modes, times, links and moves are real in its own folders', async () => {
    const data = host.folder();
    const script = `
      mkdir a b; printf '#!/bin/sh\\necho ran' >a/tool; chmod 750 a/tool; touch -d @1000000000.5 a/tool
      ln a/tool b/hard; ln -s ../a/tool b/soft; touch -h -d @5000 b/soft; b/soft
      tar cf all.tar a; mkdir out; tar xf all.tar -C out; cp -a out/a ${data}/copy
      ${PYTHON} -c 'import os; os.rename("out/a", "b/moved"); os.truncate("all.tar", 3); os.chmod("all.tar", 0o604, follow_symlinks=True)'
      stat -c '%a %Y %h' b/hard b/moved/tool ${data}/copy/tool; stat -c %Y b/soft; stat -c '%s %a' all.tar`;
    const lines = ['ran', '750 1000000000 2', '750 1000000000 1', '750 1000000000 1', '5000', '3 604'];
    expect(await host.outputOfSkill(script, { writable: data })).toBe(lines.join('\n'));
  });

  test.skipIf(!installed('git'))('git clones from a mock, and commits', async () => {
    const dir = makeProject({ 'origin/run.sh': 'echo hello' });
    const commit = 'git -c user.name=Test -c user.email=test@example.com commit -qam';
    shell(join(dir, 'origin'), `git init -q; chmod +x run.sh; git add .; ${commit} first; git update-server-info`);
    const { port } = await serveFolder(dir);
    const script = `git clone -q http://localhost:${port}/origin/.git copy; cd copy; ./run.sh
      echo >>run.sh; ${commit} second; git gc -q; git log --format=%s`;
    expect(await host.outputOfSkill(script, { programs: ['git'], allowed: [`localhost:${port}`] })).toBe(
      'hello\nsecond\nfirst',
    );
  });

  test.skipIf(!installed('curl'))('curl, Python and Node fetch over TLS', async () => {
    const { cert, key } = makeCertificate();
    const { port } = await listen(createHttps({ cert, key }, (_, response) => response.end('secure\n')));
    const url = `https://localhost:${port}`;
    const script = `curl -sS --cacert ca.pem ${url}
      SSL_CERT_FILE=ca.pem ${PYTHON} -c 'import urllib.request as u; print(u.urlopen("${url}").read().decode(), end="")'
      NODE_EXTRA_CA_CERTS=ca.pem node -e 'fetch("${url}").then((r) => r.text()).then(console.log)'`;
    const options = { files: { 'ca.pem': String(cert) }, allowed: [`localhost:${port}`], places: [host.nodePlace] };
    expect(await host.outputOfSkill(script, { ...options, programs: ['curl', 'node'] })).toBe('secure\nsecure\nsecure');
  });

  test.skipIf(!installed('psql') || !POSTGRES)('psql queries a real server', async () => {
    const dir = host.folder();
    const user = process.getuid() === 0 ? NOBODY : {};
    if (user.uid) execFileSync('chown', [`${user.uid}`, dir]);
    execFileSync(`${POSTGRES}/initdb`, ['-NU', 'tester', '-A', 'trust', dir], { ...user, cwd: dir, env: {} });
    const { port, server } = await startTcp();
    await once(server.close(), 'close');
    const postgres = spawn(`${POSTGRES}/postgres`, ['-D', dir, '-p', port, '-k', '', '-h', '127.0.0.1'], {
      ...user,
      cwd: dir,
      env: {},
    });
    onTestFinished(() => postgres.kill('SIGQUIT') && once(postgres, 'exit'));
    let log = '';
    postgres.stderr.on('data', (text) => (log += text));
    await until(() => log.includes('ready to accept'));
    const script = `psql -h localhost -p ${port} -U tester postgres -Atc 'select 6 * 7'`;
    expect(await host.outputOfSkill(script, { programs: ['psql'], allowed: [`localhost:${port}`] })).toBe('42');
  });

  test.skipIf(!installed('ffmpeg'))('ffmpeg encodes a video', async () => {
    const script = `ffmpeg -nostdin -v error -f lavfi -i testsrc=d=1:s=64x64:r=10 out.mp4
      ffprobe -v error -show_entries stream=nb_frames -of csv=p=0 out.mp4`;
    expect(await host.outputOfSkill(script, { programs: ['ffmpeg', 'ffprobe'] })).toBe('10');
  });

  test.skipIf(!installed('soffice', 'pdftotext'))('LibreOffice makes a PDF, and pdftotext reads it', async () => {
    const script = 'soffice --headless --convert-to pdf letter.txt >&2; pdftotext letter.pdf -';
    expect(
      await host.outputOfSkill(script, { programs: ['soffice', 'pdftotext'], files: { 'letter.txt': 'Dear reader' } }),
    ).toBe('Dear reader');
  });

  test.skipIf(!installed('chromium', 'pdftotext'))('Chromium prints a page that it finds by name', async () => {
    const { port, host: address } = await serveFolder(
      makeProject({ 'page.html': '<script>document.write(6 * 7)</script>' }),
    );
    const script = `chromium --headless --no-sandbox --no-zygote --disable-dev-shm-usage --disable-gpu \
      --no-pdf-header-footer --print-to-pdf=page.pdf http://pages.test:${port}/page.html >&2; pdftotext page.pdf -`;
    expect(
      await host.outputOfSkill(script, {
        programs: ['chromium'],
        allowed: ['pages.test', address],
        names: { 'pages.test': ['127.0.0.1'] },
      }),
    ).toBe('42');
  });

  test.skipIf(!installed('make', 'cc'))('make builds a program, and then finds it up to date', async () => {
    const files = { 'hi.c': '#include <stdio.h>\nint main(void) { puts("built"); }', Makefile: 'hi: hi.c' };
    const script = 'make -sj2; ./hi; make -q; touch -d tomorrow hi.c; make -q 2>/dev/null || echo stale';
    expect(await host.output(script, { files })).toBe('built\nstale');
  });

  test.skipIf(!installed('/usr/bin/pip3'))('pip installs from a mock into a virtual environment', async () => {
    const dir = makeProject({
      'greet.py': 'def main(): print("from pip")',
      'greet-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greet\nVersion: 1\n',
      'greet-1.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      'greet-1.dist-info/entry_points.txt': '[console_scripts]\ngreet = greet:main\n',
      'greet-1.dist-info/RECORD': '',
    });
    shell(dir, `${PYTHON} -m zipfile -c greet-1-py3-none-any.whl greet.py greet-1.dist-info`);
    const mock = await serveFolder(dir);
    const script = `${PYTHON} -m venv --without-pip --system-site-packages env
      env/bin/python -m pip install -q --no-index http://${mock.host}/greet-1-py3-none-any.whl; env/bin/greet`;
    expect(await host.output(script, { allowed: [mock.host] })).toBe('from pip');
  });

  test.skipIf(!installed('npm'))('npm installs from a mock, and runs an install script', async () => {
    const manifest = { name: 'greet', version: '1.0.0', bin: 'cli.js', scripts: { install: 'echo from npm >word' } };
    const dir = makeProject({
      'package/package.json': JSON.stringify(manifest),
      'package/cli.js': '#!/usr/bin/env node\nconsole.log(require("fs").readFileSync(__dirname + "/word", "utf8"))',
    });
    shell(dir, 'tar czf greet.tgz package');
    const mock = await serveFolder(dir);
    const script = `npm install --no-audit --no-update-notifier http://${mock.host}/greet.tgz >&2; node_modules/.bin/greet`;
    const options = { files: { 'package.json': '{}' }, allowed: [mock.host], places: [host.nodePlace] };
    expect(await host.output(script, options)).toBe('from npm');
  });

  test('Node and Python, as the first process, start programs and end them', async () => {
    const node = `const { execSync, spawn } = require('child_process');
      const child = spawn('sh', ['-c', 'echo; sleep 100; true'], { detached: true });
      child.stdout.once('data', () => process.kill(-child.pid));
      child.on('exit', (_, signal) => console.log(execSync('echo child') + signal, process.memoryUsage().rss > 0));`;
    expect(await host.output([host.node, '-e', node], { places: [host.nodePlace] })).toBe('child\nSIGTERM true');
    const python = `import os, subprocess as s
p = s.Popen(['sleep', '100'], start_new_session=True); os.killpg(p.pid, 9); print(p.wait(), s.getoutput('echo child'))`;
    expect(await host.output([PYTHON, '-c', python])).toBe('-9 child');
  });

  test('a bare program talks over its own stdio, and holds no other descriptor', async () => {
    const tree = host.start(['/bin/bash']);
    tree.write('echo $((6 * 7)) >answer; cat answer\n');
    await tree.printed(/42/);
    expect(readdirSync(`/proc/${await tree.pid}/fd`)).toEqual(['0', '1', '2']);
    tree.write('exit 3\n');
    expect(await tree.ended).toMatchObject({ status: 3 });
    expect(statSync(join(tree.folder, 'answer')).uid).toBe(host.user?.uid ?? process.getuid());
  });
});
