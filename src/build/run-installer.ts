import { type ExecFileException, execFile } from 'node:child_process';
import { endWithHost } from '../sandbox/confine/reaper.js';
import { msWaitedForCore } from '../sandbox/pool/activity.js';

const SAMPLE_MS = 250;

/** What is left of `limits.install_ms`. The commands of one installation share it. */
export interface Allowance {
  leftMs: number;
}

export interface InstallerRun {
  cwd: string;
  env?: NodeJS.ProcessEnv;
  allowance: Allowance;
  signal: AbortSignal;
}

export type InstallerError = ExecFileException & { stderr: string };

/**
 * Runs npm or pip, and gives what it printed. It is killed when the allowance is spent. Time in which it waits for a
 * core is not counted, since a busy machine is no fault of the packages.
 */
export function runInstaller(command: string, args: string[], run: InstallerRun): Promise<string> {
  const { cwd, env, allowance, signal } = run;
  return new Promise((resolve, reject) => {
    const [start, givenMs] = [performance.now(), allowance.leftMs];
    const child = execFile(command, args, { cwd, env }, (error, stdout, stderr) => {
      clearInterval(sampling);
      signal.removeEventListener('abort', stop);
      if (error) reject(Object.assign(error, { stderr }));
      else resolve(stdout);
    });
    endWithHost(child);
    // With `execFile`'s own `signal`, this would end while the installer may still be writing to the folder.
    const stop = (): void => void child.kill('SIGKILL');
    let waitedMs = 0;
    const charge = (): void => {
      if (child.pid !== undefined) waitedMs = msWaitedForCore(child.pid) ?? waitedMs;
      allowance.leftMs = givenMs - (performance.now() - start - waitedMs);
      if (allowance.leftMs <= 0) stop();
    };
    const sampling = setInterval(charge, Math.min(SAMPLE_MS, Math.max(givenMs, 1)));
    if (signal.aborted) stop();
    else signal.addEventListener('abort', stop);
  });
}
