import { readRequirements } from '../../build/requirements.js';
import type { KindContext } from '../../catalog/manifest/manifest-kind.js';
import { quote } from '../../config/yaml/finding.js';
import type { JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { type McpServer, type Package, parsePackage } from '../../core/mcp-tool.js';
import { semver } from '../../core/skill-ref.js';
import type { Report } from '../http/check-http.js';
import { checkPlaceholders } from './check-placeholders.js';
import { checkRemote } from './check-remote.js';
import { mcpSchema, type WrittenMcp } from './mcp-schema.js';

/** The keys that go with each source. */
const SOURCES = {
  npm: ['command', 'args', 'env', 'cwd'],
  pypi: ['command', 'with', 'args', 'env', 'cwd'],
  exec: ['args', 'env', 'cwd'],
  url: ['headers', 'transport'],
};
const IN_FOLDER = /^\$\{\s*folders\.[\w-]+\s*\}(\/|$)/;

export function checkMcp(manifest: Manifest, written: JsonObject, { findings }: KindContext): Partial<Manifest> {
  const given = mcpSchema.parse(written.mcp ?? {});
  const report: Report = (path, message, fix, severity) =>
    findings.push({ path: ['mcp', ...path], message, ...(fix && { fix }), ...(severity && { severity }) });
  const server = readServer(given, manifest, report);
  // `cache` does nothing here, but the digests of stored approvals cover it as written.
  return {
    cache: manifest.cache,
    mcp: server && { server, tool: given.tool, ...(given.digest && { digest: given.digest }) },
  };
}

function readServer(given: WrittenMcp, manifest: Manifest, report: Report): McpServer | undefined {
  const [source, ...others] = (Object.keys(SOURCES) as (keyof typeof SOURCES)[]).filter((key) => key in given);
  if (source === undefined || others.length > 0) {
    report([], '"mcp" needs one of "npm", "pypi", "exec" and "url".', 'Name the server under one of them.');
    return undefined;
  }
  for (const key of Object.keys(given).filter(
    (each) => ![source, 'tool', 'digest', ...SOURCES[source]].includes(each),
  )) {
    report([key], `"${key}" does not go with "${source}".`, 'Remove it.');
  }
  if (source === 'url') return checkRemote(given, manifest, report);

  const { exec = '', command, args = [], env = {}, cwd } = given;
  for (const [name, value] of Object.entries(env)) {
    if (!/^[A-Za-z_]\w*$/.test(name))
      report(['env', name], `${quote(name)} is not a variable's name.`, 'Use letters, digits and "_".');
    checkPlaceholders(['env', name], value, manifest, report);
  }
  for (const [at, argument] of args.entries()) checkPlaceholders(['args', at], argument, manifest, report);
  if (cwd !== undefined) checkPath('cwd', cwd, manifest, report);
  const start = { args, env, ...(cwd !== undefined && { cwd }) };
  if (source === 'exec') {
    if (!/^\w[\w.+-]*$/.test(exec)) checkPath('exec', exec, manifest, report);
    const script = args.filter((argument) => !argument.startsWith('-')).slice(0, 1);
    return { name: [exec, ...script].join(' '), exec, ...start };
  }
  const found = readPackage(source, given, report);
  return found && { ...found, command, ...start, ...(given.with && { with: given.with }) };
}

function readPackage(registry: Package['registry'], given: WrittenMcp, report: Report): Package | undefined {
  const found = parsePackage(registry, given[registry] ?? '');
  const fix = `Write a name and an exact version, as in ${registry === 'npm' ? '"@scope/server@1.2.3"' : 'some-server==1.2.3'}.`;
  if (!found) report([registry], 'This is not a package from the registry.', fix);
  else if (given.tool !== undefined && !(registry === 'npm' ? semver().valid(found.version) : found.version))
    report([registry], "The server's version is not pinned.", fix);
  for (const [at, requirement] of (given.with ?? []).entries()) {
    try {
      readRequirements(Buffer.from(requirement));
    } catch {
      report(['with', at], 'This is not a package from the index.', 'Write a name and a version, as in httpx==0.28.1.');
    }
  }
  return found;
}

/** Only the operator gives paths of the machine. */
function checkPath(key: string, path: string, manifest: Manifest, report: Report): void {
  if (IN_FOLDER.test(path)) checkPlaceholders([key], path, manifest, report);
  else report([key], 'A path here must start with ${folders.NAME}.', 'Declare that folder under filesystem.folders.');
}
