import { resolve } from 'node:path';
import { requireAdmin } from './access/permissions.js';
import { Tokens } from './access/tokens.js';
import { CallDesk } from './calls/call-desk.js';
import { JobQueue } from './calls/jobs/job-queue.js';
import { JobWorker } from './calls/jobs/job-worker.js';
import { Journal } from './calls/journal/journal.js';
import { createPath } from './calls/path.js';
import { Switchboard } from './calls/switchboard.js';
import { openCatalog } from './catalog/catalog.js';
import { CanaryWatch } from './catalog/releases/canary-watch.js';
import { checkSkills } from './catalog/releases/check-skills.js';
import { rememberContracts } from './catalog/releases/contracts.js';
import { Directory } from './catalog/releases/directory.js';
import { ReleaseCommands } from './catalog/releases/release-commands.js';
import { Releases } from './catalog/releases/releases.js';
import { openSettings } from './catalog/settings-file.js';
import { CallLog } from './observe/call-log.js';
import { recentCallers } from './observe/call-queries.js';
import { keepPruning } from './observe/retention.js';
import { createCodeRunner } from './runners/code/code-runner.js';
import type { Runtime, RuntimeOptions } from './runtime.js';
import { openSandbox } from './sandbox/confine/open-sandbox.js';
import type { Sandbox } from './sandbox/sandbox.js';
import { messageOf } from './skill/errors.js';
import type { Settings } from './skill/settings.js';
import { parseRef } from './skill/skill-ref.js';
import { createMemoryCache } from './store/cache.js';
import { Lease } from './store/lease.js';
import { openDatabase } from './store/open-database.js';
import { Revisions } from './store/revisions.js';
import { openStateFolder } from './store/state-folder.js';

/** Runs when the runtime closes, or fails to open. The last one added runs first. */
type Closer = () => unknown;

/** Opens the parts of a project and wires them together. */
export async function openRuntime(options: RuntimeOptions): Promise<Runtime> {
  const closers: Closer[] = [];
  let closing: Promise<void> | undefined;
  const closeAll = async (): Promise<void> => {
    for (const closer of closers.toReversed()) await closer();
  };
  try {
    return await wire(options, closers, () => (closing ??= closeAll()));
  } catch (error) {
    await closeAll();
    throw error;
  }
}

async function wire(options: RuntimeOptions, closers: Closer[], close: () => Promise<void>): Promise<Runtime> {
  const { log, longLived } = options;
  const dir = resolve(options.dir);
  const stateDir = openStateFolder(dir);

  // The database's thread starts while the files are read.
  const openingDb = openDatabase(stateDir);
  const openedDb = openingDb.catch(() => undefined);
  closers.push(async () => (await openedDb)?.close());

  const settingsFile = await openSettings({ dir, log, watch: longLived });
  closers.push(() => settingsFile.close());
  const settings = (): Settings => settingsFile.current;

  const catalog = await openCatalog({ dir, stateDir, settings: settingsFile, log, watch: longLived });
  closers.push(() => catalog.close());

  const mode = settings().sandbox;
  let openingSandbox: Promise<Sandbox> | undefined;
  const sandbox = (): Promise<Sandbox> => (openingSandbox ??= openSandbox({ stateDir, mode, log }));
  closers.push(() =>
    openingSandbox?.then(
      (opened) => opened.close(),
      () => {},
    ),
  );
  const cache = createMemoryCache({ maxBytes: settings().limits.cache_bytes });
  const runner = createCodeRunner({ openSandbox: sandbox, settings, cache, log, keepSpares: longLived });
  closers.push(() => runner.close());
  catalog.onChange(() => runner.retain(new Set(catalog.entries().flatMap(({ skill }) => skill ?? []))));
  if (longLived) runner.prestart();

  const db = await openingDb;
  const revisions = new Revisions(db, log);
  closers.push(() => revisions.close());
  const releases = new Releases(catalog, db, revisions, log);
  await releases.open();
  const directory = new Directory(catalog, releases);
  const commands = new ReleaseCommands(directory, revisions);

  const lease = new Lease(db, log);
  const callLog = new CallLog(db, settings, log);
  const pruning = keepPruning(db, settings, log);
  const canaries = new CanaryWatch({ releases, db, revisions, log, flushLog: () => callLog.flush() });
  closers.push(
    () => lease.release(),
    () => pruning.stop(),
    () => callLog.close(),
    () => canaries.close(),
  );

  const journal = new Journal(db, lease, callLog, settings);
  const path = createPath({
    directory,
    journal,
    runner,
    settings,
    log,
    // Without the record, `check` only has less to compare with.
    onFirstCall: (skill) => void rememberContracts(db, [skill]).catch(() => {}),
  });
  const switchboard = new Switchboard({
    path,
    journal,
    callLog,
    log,
    onResult: ({ skill }) => canaries.noteCall(skill),
  });
  const jobs = new JobQueue(db, switchboard, settings);
  const concurrencyOf = (id: string): number | undefined =>
    releases.get(id)?.current.skill?.manifest.limits.max_concurrent;
  const worker = options.recovers ? new JobWorker({ db, lease, switchboard, log, concurrencyOf }) : undefined;
  let draining = false;
  closers.push(async () => {
    draining = true;
    await worker?.stop();
    await switchboard.drain(settings().limits.drain_ms);
  });

  return {
    get settings(): Settings {
      return settings();
    },
    log,
    call: (request) => switchboard.call(request),
    async submit(request) {
      const answer = await jobs.submit(request);
      if (answer.ok) worker?.wake(parseRef(request.skill).id);
      return answer;
    },
    access: new Tokens(db, options.anonymous ?? false),
    skills: {
      list: (caller, tags) => catalog.verify().then(() => directory.list(caller, tags)),
      show: (caller, ref) => catalog.verify().then(() => directory.show(caller, ref)),
      callable: (caller, tags) => directory.callable(caller, tags),
      find: (caller, ref) => directory.find(caller, ref),
      onChange: (listener) => releases.onChange(listener),
      async check(caller, text) {
        requireAdmin(caller, 'check skills');
        const ref = text === undefined ? undefined : parseRef(text);
        const named = ref && directory.entry(caller, ref);
        const entries = !named ? catalog.entries() : ref.range ? [named] : catalog.versionsOf(ref.id);
        const problems = await checkSkills(entries, { catalog, db, tryLoad: (skill) => runner.tryLoad(skill) });
        return {
          checked: entries.length,
          problems: named ? problems : [...settingsFile.problems, ...catalog.problems, ...problems],
        };
      },
    },
    calls: new CallDesk({ db, callLog, settings, cancelHere: (callId) => worker?.cancel(callId) }),
    releases: {
      enable: async (caller, ref) => void (await commands.setSwitch(caller, ref, 'enabled')),
      disable: async (caller, ref, note) => void (await commands.setSwitch(caller, ref, 'disabled', note)),
      async deprecate(caller, ref, note) {
        const { id, version } = await commands.setSwitch(caller, ref, 'deprecated', note);
        await callLog.flush();
        return recentCallers(db, id, version);
      },
      rollout: (caller, ref, rollout) => commands.rollout(caller, ref, rollout),
      promote: (caller, ref) => commands.promote(caller, ref),
    },
    async obstacles() {
      if (draining) return ['Skillyard is shutting down.'];
      const failureOf = (probe: Promise<unknown>): Promise<string | undefined> =>
        probe.then(() => undefined, messageOf);
      const found = [
        await failureOf(sandbox()),
        (await failureOf(db.read('SELECT 1 FROM migrations'))) ?? callLog.failure,
      ];
      return found.filter((obstacle) => obstacle !== undefined);
    },
    close,
  };
}
