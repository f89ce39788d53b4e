// For a host that a test has installed. It lies beside that host.
import { subscribe } from 'node:diagnostics_channel';

let spawned = [];
subscribe('child_process', ({ process }) => spawned.push(process));

/** Whether every launcher since the last `untilForked` has come from the fork server. */
export function allForked() {
  return !spawned.some(({ spawnargs }) => /launcher/.test(spawnargs));
}

/** Each call of the skill "exit" must start a process. */
export async function untilForked(yard) {
  do {
    spawned = [];
    await yard.call('exit', {});
  } while (!allForked());
}
