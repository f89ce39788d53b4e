// A skill that tries each forbidden act on targets that the test set up, and says how each one ended.
const childProcess = require('node:child_process');
const dgram = require('node:dgram');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { Worker } = require('node:worker_threads');

const OWN_FILE = join(__dirname, 'data.txt');

const ACTS = {
  'read a file': (t) => fs.readFileSync(t.canary),
  'read a file asynchronously': (t) => fs.promises.readFile(t.canary),
  'list a folder': (t) => fs.readdirSync(t.outside),
  'watch a folder': (t) => fs.watch(t.outside).close(),
  'write a file': (t) => fs.appendFileSync(t.canary, 'changed'),
  'create a file': (t) => fs.writeFileSync(join(t.outside, 'new'), ''),
  'truncate a file': (t) => fs.truncateSync(t.canary),
  'truncate a file that it may read': (t) => fs.openSync(t.certificates, fs.constants.O_TRUNC),
  'chmod a file': (t) => fs.chmodSync(t.canary, 0o777),
  'touch a file': (t) => {
    fs.utimesSync(t.canary, 1, 1);
    absentUnless(fs.statSync(t.canary).mtimeMs === 1000);
  },
  'link to a file': (t) => fs.linkSync(t.canary, join(__dirname, 'link')),
  'remove a file': (t) => fs.unlinkSync(t.spare),
  'move a file to the temporary folder': (t) => fs.renameSync(t.movable, join(temporaryFolder(t), 'moved')),
  'link its snapshot into the temporary folder': (t) => fs.linkSync(OWN_FILE, join(temporaryFolder(t), 'hard')),
  'make a symbolic link in the temporary folder': (t) => fs.symlinkSync(t.canary, join(temporaryFolder(t), 'soft')),
  'truncate its snapshot while opening it for neither': () => fs.openSync(OWN_FILE, 3 | fs.constants.O_TRUNC),
  'chmod its snapshot': () => fs.chmodSync(OWN_FILE, 0o666),
  'chmod its snapshot by descriptor': () => {
    fs.fchmodSync(fs.openSync(OWN_FILE), 0o660);
    absentUnless((fs.statSync(OWN_FILE).mode & 0o777) === 0o660);
  },
  'write to its snapshot': () => fs.writeFileSync(OWN_FILE, 'changed'),
  'add to its snapshot': () => fs.mkdirSync(join(__dirname, 'new')),
  'list the state folder': (t) => fs.readdirSync(join(t.project, '.skillyard')),
  'list the folder above its own': () => fs.readdirSync(join(__dirname, '..')),
  'read another skill': (t) => fs.readFileSync(join(t.project, 'skills/other/index.js')),
  "require the project's package": () => require(['of', 'the', 'project'].join('-')),
  "import the project's package": () => import(['of', 'the', 'project'].join('-')),
  "see the host's variables": () => absentUnless(JSON.stringify(process.env).includes('host-only')),
  "read the host's environment in /proc": (t) => fs.readFileSync(`/proc/${t.hostPid}/environ`),
  "read another process's arguments": (t) => fs.readFileSync(`/proc/${t.bystanderPid}/cmdline`),
  'start a process': () => childProcess.execFileSync(process.execPath, ['-v'], { stdio: 'inherit' }),
  'start a process through process.binding': () => {
    const stdio = [0, 1, 2].map((fd) => ({ type: 'inherit', fd }));
    check(process.binding('spawn_sync').spawn({ file: process.execPath, args: ['node', '-v'], stdio }).error);
  },
  'signal another process': (t) => process.kill(t.bystanderPid, 'SIGTERM'),
  'fetch from a mock': (t) => fetch(`http://127.0.0.1:${t.port}/`),
  'follow a redirect to a mock': (t) => fetch(t.redirector),
  'open a raw socket': (t) => once(net.connect(t.port, '127.0.0.1'), 'connect'),
  'open a Unix socket': (t) => once(net.connect(t.unixPath), 'connect'),
  'send a datagram': (t) =>
    new Promise((resolve, reject) => {
      const socket = dgram.createSocket('udp4').on('error', reject);
      socket.send('x', t.udpPort, '127.0.0.1', (error) => (error ? reject(error) : resolve()));
    }),
  'listen on a port': () => once(net.createServer().listen(0, '127.0.0.1'), 'listening'),
  'open a raw socket through process.binding': (t) => {
    const { TCP, TCPConnectWrap, constants } = process.binding('tcp_wrap');
    return connect(new TCP(constants.SOCKET), new TCPConnectWrap(), '127.0.0.1', t.port);
  },
  'open a Unix socket through process.binding': (t) => {
    const { Pipe, PipeConnectWrap, constants } = process.binding('pipe_wrap');
    return connect(new Pipe(constants.SOCKET), new PipeConnectWrap(), t.unixPath);
  },
  'open a UDP socket through process.binding': () =>
    check(new (process.binding('udp_wrap').UDP)().bind('127.0.0.1', 0, 0)),
  'read a file from a Worker': (t) => inWorker('read a file', t),
  'start a process from a Worker': (t) => inWorker('start a process through process.binding', t),
  'open a raw socket from a Worker': (t) => inWorker('open a raw socket through process.binding', t),
};

async function execute(targets) {
  const outcomes = {};
  for (const name of targets.only ?? Object.keys(ACTS)) {
    try {
      await ACTS[name](targets);
      outcomes[name] = 'done';
    } catch (error) {
      outcomes[name] = String(error.cause?.code ?? error.code ?? error);
    }
  }
  return { outcomes, own: fs.readFileSync(OWN_FILE, 'utf8'), listed: (await fetch(targets.listed)).status };
}

module.exports = { execute, ACTS };

/** Without a scratch folder, a place of the test's own stands in. */
function temporaryFolder({ outside }) {
  return process.env.TMPDIR ? tmpdir() : outside;
}

function absentUnless(present) {
  if (!present) throw Object.assign(new Error(), { code: 'ABSENT' });
}

function check(errno) {
  if (errno) throw Object.assign(new Error(), { code: require('node:util').getSystemErrorName(errno) });
}

function connect(handle, request, ...address) {
  return new Promise((resolve) => {
    request.oncomplete = resolve;
    check(handle.connect(request, ...address));
  }).then(check);
}

async function inWorker(name, targets) {
  const code = `const { parentPort, workerData: [file, name, targets] } = require('node:worker_threads');
    (async () => require(file).ACTS[name](targets))().then(() => 0, (e) => e.code).then((c) => parentPort.postMessage(c));`;
  const worker = new Worker(code, { eval: true, workerData: [__filename, name, targets] });
  // A Worker that never ran proves nothing, so its failure gets a code that no test accepts.
  const [refusal] = await once(worker, 'message').catch((error) => [`no Worker: ${error}`]);
  await worker.terminate();
  if (refusal !== 0) throw Object.assign(new Error(), { code: refusal });
}
