import { spawn } from 'node:child_process';
import { isMainThread } from 'node:worker_threads';
import { packageFile } from '../../core/package-file.js';
import type { Child, Stdio } from './child.js';
import type { ForkClient } from './fork-client.js';
import type { LaunchPlan } from './plan.js';

export const LAUNCHER = packageFile('dist/launcher/main.cjs');

/** A command that needs only a process or two would pay for the fork server and gain nothing. */
const STARTS_BEFORE_SERVER = 3;
const SERVER_IDLE_MS = 60_000;

let starts = 0;
let opening: Promise<unknown> | undefined;
let forks: ForkClient | undefined;
let idle: NodeJS.Timeout | undefined;

/**
 * Starts a launcher, in a session of its own. It is a copy of the fork server where that is ready, and otherwise a new
 * Node, which takes ten times as long. Either way it is a child of the host, and runs the same steps.
 */
export function startLauncher(plan: LaunchPlan, cwd: string, stdio: Stdio): Child {
  (idle ??= setTimeout(() => void stopForkServer(), SERVER_IDLE_MS).unref()).refresh();
  if (forks?.lost) [starts, forks] = [0, undefined];
  // Only the main thread hears SIGCHLD.
  if (++starts === STARTS_BEFORE_SERVER && isMainThread) opening = openForkServer();
  return forks?.fork({ ...plan, cwd }, stdio) ?? spawnLauncher(plan, cwd, stdio);
}

/** The processes that it made live on. Later starts bring up another server. */
export async function stopForkServer(): Promise<void> {
  await opening;
  const closing = forks?.close();
  [starts, opening, forks] = [0, undefined, undefined];
  await closing;
}

function spawnLauncher(plan: LaunchPlan, cwd: string, stdio: Stdio): Child {
  // The program's variables stay inside the plan, since the launcher is a Node with the host's rights. They may hold
  // secrets, so the plan is no argument, which every user of the machine could read.
  const env = { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH, SKILLYARD_PLAN: JSON.stringify(plan) };
  return spawn(process.execPath, ['--v8-pool-size=1', LAUNCHER], { cwd, env, stdio, detached: true });
}

async function openForkServer(): Promise<void> {
  try {
    const { ForkClient } = await import('./fork-client.js');
    forks = new ForkClient(LAUNCHER);
  } catch {
    // Launchers are then spawned, and report whatever the host lacks.
  }
}
