import { Access } from '../auth/access.js';
import { warnOfRemovedRoles } from '../auth/removed-roles.js';
import { Graphs } from '../catalog/graph.js';
import { CanaryWatch } from '../catalog/releases/canary-watch.js';
import { checkSkills } from '../catalog/releases/check-skills.js';
import { rememberContracts } from '../catalog/releases/contracts.js';
import { ReleaseCommands } from '../catalog/releases/release-commands.js';
import { messageOf } from '../core/errors.js';
import { type Caller, ownerOf } from '../core/caller.js';
import type { Skill } from '../core/skill.js';
import { parseRef } from '../core/skill-ref.js';
import type { Defer } from '../extensions/extension.js';
import { Files } from '../files/files.js';
import { DeadLetters } from '../jobs/events/dead-letters.js';
import { triggerProblems } from '../jobs/events/trigger-role.js';
import { createCodeRunner } from '../kinds/code/code-runner.js';
import { Documents } from '../kinds/instructions/documents.js';
import { Servers } from '../kinds/mcp/servers.js';
import { createRunners } from '../kinds/runners.js';
import { keepTidying } from '../kinds/tidy.js';
import { Approvals } from '../pipeline/approvals.js';
import { Calls } from '../pipeline/calls.js';
import { endRevokedCalls } from '../pipeline/revoked-calls.js';
import { openSandbox, opensQuietly } from '../sandbox/confine/open-sandbox.js';
import { programSettings } from '../sandbox/programs/program-settings.js';
import { SkillFolders } from '../sandbox/folders/skill-folders.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { Search } from '../search/search.js';
import { Secrets } from '../secrets/secrets.js';
import { requireCurrentGrants } from '../secrets/succession.js';
import { createMemoryCache } from '../store/cache.js';
import { watchDatabase } from '../store/open-database.js';
import { CallLog } from '../telemetry/call-log.js';
import { Insight } from '../telemetry/insight.js';
import { LogTap } from '../telemetry/log-tap.js';
import { ProcessWatch } from '../telemetry/metrics/process-watch.js';
import { keepPruning } from '../telemetry/retention.js';
import { openTracing } from '../telemetry/tracing/open-tracing.js';
import { EXTENSIONS, openExtensions, type ProjectSettings } from './extensions.js';
import { openCalls } from './open-calls.js';
import { openProject } from './open-project.js';
import type { Runtime, RuntimeOptions } from './runtime.js';

/** Opens the parts of a project and wires them together. */
export async function openRuntime(options: RuntimeOptions): Promise<Runtime> {
  const closers: (() => unknown)[] = [];
  let closing: Promise<void> | undefined;
  const closeAll = async (): Promise<void> => {
    for (const closer of closers.toReversed()) await closer();
  };
  const close = (): Promise<void> => (closing ??= closeAll());
  try {
    return await wire(options, (closer) => closers.push(closer), close);
  } catch (error) {
    await close();
    throw error;
  }
}

async function wire(options: RuntimeOptions, defer: Defer, close: () => Promise<void>): Promise<Runtime> {
  const { longLived, mockNetwork, recovers = false } = options;
  const logs = new LogTap(options.log);
  const { log } = logs;
  const project = await openProject({ ...options, log }, defer);
  const { stateDir, settings, cluster } = project;

  const mode = settings().sandbox;
  const processes = new ProcessWatch();
  let openingSandbox: Promise<Sandbox> | undefined;
  const sandbox = (): Promise<Sandbox> =>
    (openingSandbox ??= openSandbox({
      stateDir,
      mode,
      log,
      mockNetwork,
      programs: () => programSettings(settings(), options.dir, options.hidden),
    }).then(
      (opened) => processes.watch(opened),
      (error: unknown) => {
        openingSandbox = undefined;
        throw error;
      },
    ));
  defer(async () => (await openingSandbox?.catch(() => undefined))?.close());
  const code = createCodeRunner({
    openSandbox: sandbox,
    settings,
    log,
    cache: cluster?.shared.cache ?? createMemoryCache({ maxBytes: settings().limits.cache_bytes }),
    services: () => calls.services,
    files: () => files,
    folders: () => folders,
    mockNetwork,
    keepSpares: longLived,
  });
  defer(() => code.close());
  if (longLived || (options.expectsCall && opensQuietly({ stateDir, mode }))) code.prestart();

  const parts = await project.openParts((skill, snapshot) => code.readSchemas(skill, snapshot));
  const { db, catalog, resolver, releases } = parts;
  const databaseLoss = cluster ? undefined : watchDatabase(stateDir);

  // Tests and reviews of a skill are no part of the operator's traffic.
  const tracing = mockNetwork ? undefined : await openTracing(parts);
  defer(() => tracing?.close());

  const access = new Access(parts, { anonymous: options.anonymous ?? false, databaseLoss });
  const warnOfRoles = (): Promise<void> => warnOfRemovedRoles(settings(), access.tokens, log);
  if (longLived) await warnOfRoles();
  defer(project.settingsFile.onChange(() => void warnOfRoles()));
  const secrets = new Secrets(parts);
  const files = new Files(parts);
  const folders = new SkillFolders(parts);
  const documents = new Documents(parts);
  const runners = createRunners({
    ...parts,
    files,
    folders,
    mockNetwork,
    services: () => calls.services,
    sandbox: code,
    peers: () => calls.dispatcher?.peers,
    openSandbox: sandbox,
    openPrograms: async () => (await sandbox()).openPrograms(),
  });
  const servedSkills = (): Set<Skill> => new Set(catalog.entries().flatMap(({ skill }) => skill ?? []));
  if (longLived) code.retain(servedSkills());
  catalog.onChange(() => {
    const skills = servedSkills();
    for (const keeper of [code, runners]) keeper.retain(skills);
  });
  if (longLived) defer(keepTidying(catalog, { folders }));
  const callLog = new CallLog(db, settings, log);
  const storedTimes = EXTENSIONS.flatMap((extension) => extension.storedTimes ?? []);
  const pruning = keepPruning(db, settings, log, storedTimes);
  const flushLog = (): Promise<void> => callLog.flush();
  const insight = new Insight({ ...parts, logs, flushLog, recovers });
  const search = new Search(
    { ...parts, healthOf: insight.scoreOf },
    { complete: (prompt) => extensions.api.llm.complete(prompt) },
  );
  const canaries = new CanaryWatch({ ...parts, flushLog });
  for (const part of [secrets, files, search, insight, pruning, callLog, canaries, runners, code])
    defer(() => part.close());

  let closeExtensions: (() => Promise<void>) | undefined;
  defer(() => closeExtensions?.());
  const calls = openCalls({
    ...parts,
    storedTimes,
    access,
    secrets,
    files,
    callLog,
    logs,
    processes,
    tracing,
    recovers,
    createDispatcher:
      cluster && ((local) => cluster.createDispatcher({ ...parts, ...local, tracing, recovers, role: options.worker })),
    runnerOf: runners.runnerOf,
    warm(skill) {
      if (skill.traits.sandboxed && !skill.traits.ownProcesses)
        void secrets.withoutCaller(skill).then((granted) => code.warm(skill, granted));
    },
    // Without the record, `check` only has less to compare with.
    onFirstCall: (skill) => void rememberContracts(db, [skill]).catch(() => {}),
    onResult: ({ skill }) => canaries.noteCall(skill),
  });
  const { executor, worker, dispatcher, circuitIsOpen } = calls;
  const call: Runtime['call'] = (request) => executor.call(request);
  let draining = false;
  defer(() => {
    draining = true;
    return calls.drain();
  });

  const tryLoad = async (skill: Skill): Promise<void> => {
    const { sandboxed, ownProcesses } = skill.traits;
    if (sandboxed) await (ownProcesses ? runners : code).tryLoad(skill, await secrets.withoutCaller(skill));
  };
  const releaseCommands = new ReleaseCommands({
    ...parts,
    flushLog,
    tryLoad: (skill) => requireCurrentGrants(parts, skill).then(() => tryLoad(skill)),
    lackingSecrets: (skill) => secrets.problemsOf(skill),
  });
  const extensions: ReturnType<typeof openExtensions> = openExtensions({
    ...parts,
    search,
    files,
    tracing,
    call,
    circuitIsOpen,
    secrets,
    commands: releaseCommands,
    recovers: recovers && !options.worker,
    openRuntime,
  });
  closeExtensions = extensions.close;
  defer(extensions.stop);
  const checks = {
    projectProblems: async () => [
      ...project.settingsFile.problems,
      ...catalog.problems,
      ...(await extensions.problems()),
    ],
    tryLoad,
    problemsOfEach: async (skill: Skill, caller: Caller) => [
      ...(await secrets.problemsOf(skill)),
      ...(skill.traits.ownProcesses
        ? await runners.problemsOf(skill, await secrets.withoutCaller(skill, ownerOf(caller)))
        : []),
      ...triggerProblems(skill, settings()),
    ],
    problemsOfAll: (skills: Skill[]) => search.problemsOf(skills),
  };

  // A worker that cannot confine code would take calls only to fail them.
  if (options.worker) await sandbox();
  await dispatcher?.open();

  const callDesk = new Calls({ ...parts, callLog, worker });
  access.tokens.endCalls = (...revoked) => endRevokedCalls({ db: parts.db, calls: callDesk }, ...revoked);
  return {
    dir: parts.dir,
    get settings(): ProjectSettings {
      return settings();
    },
    ...extensions.api,
    log,
    call,
    async submit(request) {
      const answer = await executor.submit(request);
      if (answer.ok) worker.wake(parseRef(request.skill).id);
      return answer;
    },
    access,
    secrets,
    files,
    data: folders.data,
    servers: new Servers({ ...parts, secrets, runners, flushLog, countRead: calls.countRead }),
    search,
    documents,
    graphs: new Graphs(parts),
    approvals: new Approvals(parts, (callId) => worker.runNow(callId)),
    deadLetters: new DeadLetters(parts),
    deriveKey: (purpose) => parts.key.derive(purpose),
    skills: {
      list: (caller, tags) => catalog.verify().then(() => resolver.list(caller, tags)),
      async show(caller, ref) {
        await catalog.verify(parseRef(ref).id);
        const shown = resolver.show(caller, ref);
        return { ...shown, ...(await secrets.sealsOf(shown)), ...documents.texts(caller, ref) };
      },
      whenRead: (ref) => resolver.whenRead(ref),
      callable: (caller, tags) => resolver.callable(caller, tags),
      find: (caller, ref) => resolver.find(caller, ref),
      hasEffects: (skill) => resolver.hasEffects(skill),
      onChange: (listener) => releases.onChange(listener),
      check: (caller, ref) => checkSkills(caller, ref, { ...parts, ...checks }),
    },
    calls: callDesk,
    releases: releaseCommands,
    metrics: calls.metrics,
    tracing,
    watchCalls: (watcher) => executor.watch(watcher),
    insight,
    shared: parts.shared,
    peers: dispatcher?.peers,
    async obstacles() {
      if (draining) return ['Skillyard is shutting down.'];
      const loss = databaseLoss?.();
      if (loss) return [loss];
      const failureOf = (probe: Promise<unknown>): Promise<string | undefined> =>
        probe.then(() => undefined, messageOf);
      const found = [
        await failureOf(sandbox()),
        (await failureOf(db.read('SELECT 1 FROM migrations'))) ?? callLog.failure,
        await dispatcher?.obstacle(),
      ];
      return found.filter((obstacle) => obstacle !== undefined);
    },
    close,
  };
}
