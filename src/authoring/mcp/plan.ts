import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { invalidInput } from '../../core/errors.js';
import { type Project, pathFrom } from '../../sandbox/folders/protected-paths.js';
import { isInside, resolveLinks } from '../../sandbox/folders/real-paths.js';
import { readFolder } from './command-line.js';
import { Credentials } from './credentials.js';
import { hostsIn, hostsNamedBy } from './hosts.js';
import type { Import } from './import-host.js';
import { needsOf } from './known-servers.js';
import { type CodeCopy, grantCode } from './own-code.js';
import { Folders, findPaths, folderFor, isTooWide, type Mention, SYSTEM_PATH } from './paths.js';
import type { Folder, Wanted } from './wanted.js';

/** Where the import keeps copies of scripts, in the project. */
const COPIES = 'servers';
const SCRIPT = /\.([cm]?[jt]s|py|rb|php|sh|jar)$/;

/** A server as its manifests will have it, with the rights that the user has agreed to. */
export interface Plan {
  prefix: string;
  /** Its texts hold placeholders in place of paths and credentials. */
  server: Wanted;
  /** By the name of each secret. */
  values: Map<string, string>;
  hosts: string[];
  folders: Map<string, Folder>;
  programs: string[];
  memoryMb?: number | undefined;
  data: boolean;
  scratch: boolean;
  copy?: CodeCopy | undefined;
  declined: string[];
}

/** Works out what a server needs, and asks for whatever the user has not named. */
export async function planServer(wanted: Wanted, prefix: string, job: Import): Promise<Plan> {
  const { options } = job;
  const server = structuredClone(wanted);
  const credentials = new Credentials(prefix, wanted.credentials, options.plain);
  const folders = new Folders(job.project);
  const plan: Plan = {
    prefix,
    server,
    values: credentials.values,
    hosts: [],
    folders: folders.granted,
    programs: [],
    data: false,
    scratch: false,
    declined: [],
  };
  if ('url' in server.source) planRemote(plan, server.source, credentials);
  else {
    await planLocal(plan, folders, job);
    server.args = credentials.inArguments(server.args);
    for (const [name, value] of Object.entries(server.env)) server.env[name] = credentials.inValue(name, value);
  }
  return plan;
}

function planRemote(plan: Plan, source: { url: string }, credentials: Credentials): void {
  const { headers } = plan.server;
  const [, scheme = '', login, rest = ''] = /^(\w+:\/\/)(?:([^/?]*)@)?([^#]*)/.exec(source.url) ?? [];
  if (login) headers.Authorization = `Basic ${Buffer.from(decodeURIComponent(login)).toString('base64')}`;
  plan.hosts = hostsIn(scheme + rest).slice(0, 1);
  source.url = credentials.inUrl(scheme + rest, '', true);
  for (const [name, value] of Object.entries(headers)) headers[name] = credentials.inValue(name, value);
}

async function planLocal(plan: Plan, folders: Folders, job: Import): Promise<void> {
  const { options, project } = job;
  const { server } = plan;
  const needs = needsOf(server);
  server.env = { ...needs.env, ...server.env };
  const uses = (name: string): boolean => JSON.stringify([server.args, server.env]).includes(`\${folders.${name}}`);
  plan.data = Boolean(options.data) || uses('data');
  plan.scratch = Boolean(options.scratch) || uses('scratch');
  plan.programs = [...(options.program ?? []), ...(needs.programs ?? [])];
  plan.memoryMb = options.memory ?? needs.memoryMb;
  plan.hosts = [...(options.host ?? [])];
  for (const folder of (options.folder ?? []).map((text) => readFolder(text, project.dir))) {
    const fault = folders.faultOf(folder);
    if (fault) throw invalidInput(`The folder ${folder.path} ${fault}`);
    folders.add(folder);
  }
  const named = [...folders.granted.values()];
  const paths = findPaths(server);
  const script = await planCode(plan, paths, folders, project);

  const wished = [
    ...paths.filter((each) => each.isSure && each !== script).map(({ path }) => path),
    ...(server.cwd && !folders.spell(server.cwd) ? [server.cwd] : []),
  ]
    .filter((path) => !named.some((folder) => `${path}/`.startsWith(join(folder.path, '/'))))
    .flatMap((path) => offer(folderFor(path), path, folders, server.notes))
    .concat(server.allowed?.folders.flatMap((folder) => offer(folder, folder.path, folders, server.notes)) ?? []);
  for (const folder of new Map(wished.map((each) => [`${each.path}:${each.access}`, each])).values()) {
    const writes = folder.access === 'write';
    const right = `${writes ? 'read and write' : 'read'} ${folder.path}`;
    if (await accepts(plan, job, right, `--folder ${folder.path}${writes ? ':write' : ''}`)) folders.add(folder);
  }
  for (const host of hostsNamedBy(server)) {
    const isNamed = plan.hosts.some((each) => each === host || host.startsWith(`${each}:`));
    if (!isNamed && (await accepts(plan, job, `connect to ${host}`, `--host ${host}`))) plan.hosts.push(host);
  }
  for (const { path, isSure, replace } of paths) {
    const spelled = folders.spell(path);
    // A bare word stays as it is, unless it is the very folder that the user named.
    if (spelled && (isSure || named.some((folder) => folder.path === path))) replace(spelled);
  }
  server.cwd &&= folders.spell(server.cwd);
}

/** Naming a program or a script is consent to its being read. Gives the script's place among the arguments. */
async function planCode(
  plan: Plan,
  paths: Mention[],
  folders: Folders,
  project: Project,
): Promise<Mention | undefined> {
  const { source, base } = plan.server;
  if (!('exec' in source)) return undefined;
  const grant = async (file: string): Promise<string> => {
    const { path, copy } = await grantCode(file, folders, join(project.dir, COPIES, plan.prefix));
    plan.copy ??= copy;
    return path;
  };
  const program = pathFrom(base, source.exec);
  // Every server can run Skillyard's own Node, wherever the client kept its own.
  if (!source.exec.includes('/') || SYSTEM_PATH.test(program) || basename(program) === 'node') {
    source.exec = basename(source.exec);
    plan.programs.unshift(source.exec);
  } else {
    source.exec = folders.spell(await grant(program)) as string;
    if (!plan.copy) checkLinkTarget(program, folders, project);
  }
  const script = paths.find(({ path }) => SCRIPT.test(path));
  if (script && !existsSync(script.path)) throw invalidInput(`There is no file ${script.path}.`);
  if (script) script.path = await grant(script.path);
  return script;
}

/** A virtualenv's Python is a link, often to one that pyenv or uv keeps in the user's home. */
function checkLinkTarget(program: string, folders: Folders, { dir, settings }: Project): void {
  const real = realpathSync(program);
  const places = settings().programs.places.map((place) => resolveLinks(pathFrom(dir, place)).real);
  const granted = [...folders.granted.values()].map(({ path }) => resolveLinks(path).real);
  if (SYSTEM_PATH.test(real) || [...places, ...granted].some((place) => isInside(real, place))) return;
  const place = dirname(real).replace(/\/bin$/, '');
  throw invalidInput(
    `${program} leads to ${real}, where skills may run nothing. If that folder holds no secret, add it to skillyard.yaml: programs: { places: [${JSON.stringify(place)}] }.`,
  );
}

/** The folder, or reading it where no skill may write there. Otherwise a note says why there is none. */
function offer(folder: Folder, path: string, folders: Folders, notes: string[]): Folder[] {
  if (folder.path !== path && isTooWide(folder.path)) {
    notes.push(`It names ${path}, whose folder holds too much else. Move that file into a folder of its own.`);
    return [];
  }
  const toRead: Folder = { ...folder, access: 'read' };
  const fault = folders.faultOf(toRead);
  if (fault) notes.push(`It names ${folder.path}, which ${fault}`);
  return fault ? [] : [folders.faultOf(folder) ? toRead : folder];
}

async function accepts(plan: Plan, { options, host }: Import, right: string, option: string): Promise<boolean> {
  const isAccepted = options.yes || (await host.person?.agrees(`Let ${plan.prefix} ${right}?`));
  if (!isAccepted) plan.declined.push(option);
  return Boolean(isAccepted);
}
