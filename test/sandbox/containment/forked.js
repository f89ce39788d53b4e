// For a host that a test has installed. It lies beside that host.
import { subscribe } from 'node:diagnostics_channel';
import { setTimeout as delay } from 'node:timers/promises';

let spawned = [];
subscribe('child_process', ({ process }) => spawned.push(process));

/** Whether every launcher since the last `untilForked` has come from the fork server. */
export function allForked() {
  return !spawned.some(({ spawnargs }) => spawnargs?.some((each) => each.endsWith('launcher/main.cjs')));
}

/** The skill "exit" gives the id of its process, and then ends it. */
export async function untilForked(yard) {
  for (;;) {
    const { ok, output } = await yard.call('exit', {});
    if (ok && !spawned.some(({ pid }) => pid === output)) break;
    await delay(50);
  }
  spawned = [];
}
