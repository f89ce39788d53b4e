import { setTimeout as delay } from 'node:timers/promises';
import type { Command } from 'commander';
import { messageOf } from '../../../core/errors.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { action, type Invocation } from '../invocation.js';
import { counted } from '../layout.js';
import { UsageError } from '../usage.js';
import { type Companion, type ServeOptions, serve, withServeOptions } from './serve.js';

const LOOK_MS = 150;

export function addDev(program: Command): void {
  withServeOptions(program.command('dev').description('serve, and log each call and each reload')).action(
    action(async (invocation, options: ServeOptions) => {
      await refuseCluster(invocation);
      await serve(invocation, options, (runtime) => narrate(invocation, runtime));
    }),
  );
}

/** As one of the cluster's servers, it would publish each saved edit. */
async function refuseCluster({ dir }: Invocation): Promise<void> {
  const { readProjectSettings } = await import('../../../runtime/project-settings.js');
  if (!(await readProjectSettings(dir)).cluster) return;
  throw new UsageError(
    'This project has "cluster", so dev would publish each edit to it. Link skills/ into a folder without that setting, and name it with --dir. "skillyard cluster push" deploys.',
  );
}

async function narrate({ caller, dir, terminal }: Invocation, runtime: Runtime): ReturnType<Companion> {
  const { CallFeed } = await import('../../../authoring/dev/call-feed.js');
  const { ReloadFeed } = await import('../../../authoring/dev/reload-feed.js');
  const { loadEditorSchemas } = await import('../../../runtime/editor-schemas.js');
  const { writeEditorSchemas } = await import('../../../authoring/scaffold/editor-schemas.js');
  const { skills, log } = runtime;
  writeEditorSchemas(dir, await loadEditorSchemas());
  const calls = new CallFeed((query) => runtime.calls.list(caller, query), log);
  const watched = {
    list: () => skills.list(caller),
    find: (ref: string) => skills.find(caller, ref),
    check: (ref: string) => skills.check(caller, ref),
  };
  const reloads = new ReloadFeed(dir, watched, log);
  skills.onChange(() => reloads.catalogChanged());
  await Promise.all([calls.look(), reloads.look()]);
  terminal.note(`Watching ${counted((await watched.list()).length, 'skill')} in ${dir}.`);

  let stopped = false;
  const keepLooking = async (feed: { look(): Promise<void> }): Promise<void> => {
    let lastFailure: string | undefined;
    while (!stopped) {
      await delay(LOOK_MS, undefined, { ref: false });
      const failure = stopped ? undefined : await feed.look().then(() => undefined, messageOf);
      if (failure && failure !== lastFailure && !stopped) log({ level: 'warn', message: failure });
      lastFailure = failure;
    }
  };
  for (const feed of [calls, reloads]) void keepLooking(feed);

  const call: Runtime['call'] = async (request) => {
    const result = await runtime.call(request);
    calls.answered(result);
    return result;
  };
  return {
    runtime: {
      ...runtime,
      call,
      get settings() {
        return runtime.settings;
      },
    },
    stop() {
      stopped = true;
      return calls.look().catch(() => {});
    },
  };
}
