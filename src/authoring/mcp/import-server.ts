import { relative } from 'node:path';
import { isError } from '../../config/yaml/finding.js';
import { invalidInput, messageOf, SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { formatPackage, SECRET_IN_ENV } from '../../core/mcp-tool.js';
import { writeWhole } from '../../core/write-whole.js';
import { checkManifest } from '../../kinds/kinds.js';
import { isInside } from '../../sandbox/folders/real-paths.js';
import { surveyFor } from '../importing/present-skills.js';
import { draftSkills } from './draft-skills.js';
import { type Edit, editSettings, literally } from './edit-settings.js';
import type { Import, ServerReport } from './import-host.js';
import { type Listing, listTools } from './list-tools.js';
import { type Account, connectAccount } from './oauth/connect.js';
import { copyCode } from './own-code.js';
import { type Plan, planServer } from './plan.js';
import type { Wanted } from './wanted.js';

/** Writes a skill for each tool of one server, with the settings and secrets that they need. */
export async function importServer(wanted: Wanted, prefix: string, job: Import): Promise<ServerReport> {
  const { project, options } = job;
  surveyFor(project.dir, prefix);
  const plan = await planServer(wanted, prefix, job);
  await checkKeys(keysOf(plan));
  const { listing, account } = await list(plan, job).catch((error: unknown) => Promise.reject(explained(error, plan)));

  const keys = keysOf(plan);
  const { files, ...drafts } = await draftSkills(job, plan, listing.tools, keys);
  const ids = drafts.skills.filter(({ status }) => status !== 'kept').map(({ id }) => id);
  const saveSettings = editSettings(
    project.dir,
    ids.length > 0 ? [...folderEdits(plan, ids, project.dir), ...(account?.edits ?? [])] : [],
  );
  if (!options.dryRun && ids.length > 0) {
    if (plan.copy) copyCode(plan.copy, plan.copy.to);
    saveSettings();
    for (const [path, text] of files) writeWhole(path, text);
    await storeSecrets(plan, account, ids, job);
  }
  const { source, notes } = plan.server;
  const copied =
    plan.copy &&
    `No skill may read ${plan.copy.from}, so the server runs from a copy in ${relative(project.dir, plan.copy.to)}. Import it again after you edit it.`;
  return {
    prefix,
    package: 'url' in source ? source.url : 'exec' in source ? source.exec : formatPackage(source),
    secrets: secretsOf(plan),
    stored: [...plan.values.keys(), ...(account ? [account.name] : [])],
    hosts: plan.hosts,
    folders: [...plan.folders.values()],
    data: plan.data,
    declined: plan.declined,
    notes: [...notes, ...(copied ? [copied] : [])],
    ...drafts,
  };
}

async function list(plan: Plan, job: Import): Promise<{ listing: Listing; account?: Account }> {
  const { source, headers } = plan.server;
  const values = new Map(plan.values);
  const attempt = (): Promise<Listing> => listTools(job, plan, keysOf(plan), values);
  if (!('url' in source)) return { listing: await attempt() };

  // A remote server checks its key before it lists anything.
  for (const name of secretsOf(plan).filter((each) => !values.has(each))) {
    const stored = await job.host.withSecrets(async (secrets) =>
      (await secrets.ofUsers()).forImport(job.host.caller, name),
    );
    if (stored !== undefined) values.set(name, stored);
  }
  const hasOwnKey = Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
  // With a config file, --oauth only allows signing in, since its other servers may need no account.
  if (hasOwnKey || !job.options.oauth || plan.server.name !== undefined) {
    try {
      return { listing: await attempt() };
    } catch (error) {
      if (!isUnauthorized(error)) throw error;
      const unset = secretsOf(plan).find((name) => !values.has(name));
      if (unset)
        throw invalidInput(`The server needs ${unset}. Run "skillyard secret set ${unset}", and import again.`);
      if (hasOwnKey) throw error;
    }
  }
  return connectAccount(plan, source.url, job, (name, token) => {
    headers.Authorization = `Bearer \${secrets.${name}}`;
    values.set(name, token);
    return attempt().catch((error: unknown) => (isUnauthorized(error) ? undefined : Promise.reject(error)));
  });
}

function isUnauthorized(error: unknown): boolean {
  return error instanceof SkillError && error.details.status === 401;
}

/** The keys that all manifests of the server share. */
function keysOf(plan: Plan): JsonObject {
  const { prefix, hosts, programs, data, scratch, server } = plan;
  const secrets = secretsOf(plan);
  const folders = Object.fromEntries([...plan.folders].map(([name, { access }]) => [name, access]));
  return withoutEmpty({
    group: prefix,
    required_secrets: secrets,
    network_policy: withoutEmpty({ allowed_hosts: hosts }),
    timeout_ms: server.timeoutMs,
    limits: withoutEmpty({ memory_mb: plan.memoryMb }),
    programs: [...new Set(programs)],
    mcp: sectionOf(server),
    filesystem: withoutEmpty({ scratch, data, folders }),
  });
}

function sectionOf({ source, command, with: more, args, env, cwd, headers }: Wanted): JsonObject {
  const named = 'registry' in source ? { [source.registry]: formatPackage(source) } : source;
  return withoutEmpty({ ...named, command, with: more, args, env, cwd, headers });
}

function secretsOf({ server }: Plan): string[] {
  return [...new Set(Array.from(JSON.stringify(sectionOf(server)).matchAll(SECRET_IN_ENV), ([, name = '']) => name))];
}

function withoutEmpty(fields: object): JsonObject {
  const isEmpty = (value: unknown): boolean => !value || (typeof value === 'object' && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
}

/** Finds mistakes in the options before anything is installed. */
async function checkKeys(keys: JsonObject): Promise<void> {
  const { problems } = await checkManifest(Buffer.from(JSON.stringify({ id: 'a', description: 'a', ...keys })));
  const fault = problems.find(isError);
  if (fault) throw invalidInput(`${fault.message} ${fault.fix ?? ''}`.trim());
}

/** What the server was not given is the likeliest reason why it did not start. */
function explained(error: unknown, { declined, server }: Plan): unknown {
  const lacks = declined.length > 0 ? [`It may need ${declined.join(' ')}, which --yes accepts.`] : [];
  if (!(error instanceof SkillError)) return error;
  const hints = [...server.notes, ...lacks];
  // The message may end with the server's own last words, which need not end a sentence.
  const message = hints.length > 0 ? messageOf(error).replace(/(?<![.!?])$/, '.') : messageOf(error);
  return new SkillError(error.code, [message, ...hints].join(' '), {
    details: error.details,
  });
}

function folderEdits({ folders }: Plan, ids: string[], dir: string): Edit[] {
  const paths = [...folders].map(([name, { path }]) => [
    name,
    literally(isInside(path, dir) ? `./${relative(dir, path)}` : path),
  ]);
  return folders.size === 0
    ? []
    : ids.map((id) => [['skills', id, 'folders'], Object.fromEntries(paths) as JsonObject]);
}

/** Each value is stored for these skills alone, so none of the project's is replaced. */
async function storeSecrets(
  { values }: Plan,
  account: Account | undefined,
  ids: string[],
  { host }: Import,
): Promise<void> {
  if (values.size === 0 && !account) return;
  await host.withSecrets(async (secrets) => {
    const project = await secrets.ofProject();
    for (const [name, value] of values) await project.set(host.caller, name, value, ids);
    if (!account) return;
    await project.grant(host.caller, account.name, ids);
    if (account.clientSecret) await project.set(host.caller, ...account.clientSecret);
    if (account.tokens) await (await secrets.ofUsers()).keep(host.caller, account.name, account.tokens);
  });
}
