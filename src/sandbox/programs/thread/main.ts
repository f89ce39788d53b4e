// The supervisor's thread. It serves the calls that the kernel stops, and keeps each tree within its limits.
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { dropCapabilities, syscall, words } from '../../launcher/kernel.js';
import { findProcesses, newestProcess } from '../members.js';
import type { FromThread, Report, ToThread } from '../messages.js';
import { POLL, Poller } from './poller.js';
import { WatchedSandbox } from './watched-sandbox.js';

const PATROL_MS = 50;
/** With many processes a patrol takes long, and must leave most of the thread's time for calls. */
const REST_PER_PATROL = 9;
const MAX_REST_MS = 250;
/** Every so many patrols, nothing is taken to be unchanged. */
const THOROUGH_EVERY = 40;

const port = parentPort as MessagePort;
const wakeup = workerData as number;
const poller = new Poller();
const sandboxes = new Map<number, WatchedSandbox>();
let census = { newest: 0, found: new Map<number, number[]>() };
let patrols = 0;

// What this thread does for a program, it does with no more rights than the program has.
dropCapabilities();

poller.watch(wakeup, POLL.IN, () => {
  syscall('read', wakeup, words(0), 8);
  for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) obey(next.message as ToThread);
});

// Node's own loop runs only while there is no sandbox. A round is short, since the host cannot exit during one.
port.on('message', (message: ToThread) => {
  obey(message);
  while (sandboxes.size > 0) poller.runRound(PATROL_MS);
});

patrol();

function obey(message: ToThread): void {
  const { id } = message;
  const report = (what: Report): void => port.postMessage({ ...what, id } satisfies FromThread);
  const sandbox = sandboxes.get(id);
  if (message.type === 'watch') sandboxes.set(id, new WatchedSandbox(message.sandboxed, poller, report));
  else if (message.type === 'answer') sandbox?.answer(message.question, message.answer);
  else if (message.type === 'end others') sandbox?.endOthers();
  else {
    sandbox?.release(() => {
      sandboxes.delete(id);
      report({ type: 'released' });
    });
  }
}

function patrol(): void {
  const start = performance.now();
  const trees = [...sandboxes.values()].filter(({ limits }) => limits);
  if (trees.length > 0) {
    const thorough = ++patrols % THOROUGH_EVERY === 0;
    const newest = newestProcess();
    if (thorough || newest !== census.newest || trees.some(({ pid }) => !census.found.has(pid))) {
      census = { newest, found: findProcesses(trees.map(({ pid }) => pid)) };
    }
    for (const tree of trees) tree.patrol(census.found.get(tree.pid) ?? [], thorough);
  }
  poller.after(Math.min(MAX_REST_MS, Math.max(PATROL_MS, (performance.now() - start) * REST_PER_PATROL)), patrol);
}
