import { idleKeys } from '../../catalog/manifest/idle-keys.js';
import type { KindContext } from '../../catalog/manifest/manifest-kind.js';
import { type Finding, type KeyPath, quote } from '../../config/yaml/finding.js';
import type { JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { FOLDER_IN_TEXT, parsePackage, SECRET_IN_ENV } from '../../core/mcp-tool.js';
import { semver } from '../../core/skill-ref.js';
import { mcpSchema } from './mcp-schema.js';

export function checkMcp(manifest: Manifest, written: JsonObject, { findings }: KindContext): Partial<Manifest> {
  const { npm, pypi, command, args = [], env = {}, tool } = mcpSchema.parse(written.mcp ?? {});
  const registry = npm === undefined ? 'pypi' : 'npm';
  const spec = npm ?? pypi;
  const found = parsePackage(registry, spec ?? '');
  const fix = `Write a name and an exact version, as in ${registry === 'npm' ? '"@scope/server@1.2.3"' : 'some-server==1.2.3'}.`;
  if (spec === undefined || (npm !== undefined && pypi !== undefined)) {
    findings.push({
      path: ['mcp'],
      message: '"mcp" needs either "npm" or "pypi".',
      fix: "Name the server's package under one of them.",
    });
  } else if (!found) {
    findings.push({ path: ['mcp', registry], message: 'This is not a package from the registry.', fix });
  } else if (tool !== undefined && !(registry === 'npm' ? semver().valid(found.version) : found.version)) {
    findings.push({ path: ['mcp', registry], message: "The server's version is not pinned.", fix });
  }
  for (const [name, value] of Object.entries(env)) findings.push(...checkVariable(name, value, manifest));
  for (const [name, value] of Object.entries(env))
    findings.push(...checkFolders(['mcp', 'env', name], value, manifest));
  for (const [at, argument] of args.entries()) {
    findings.push(...checkFolders(['mcp', 'args', at], argument, manifest));
    if (argument.search(SECRET_IN_ENV) === -1) continue;
    findings.push({
      path: ['mcp', 'args', at],
      message: 'An argument cannot hold a secret.',
      fix: 'Pass it under "env".',
    });
  }
  findings.push(...idleKeys(['config_schema'], written, 'mcp'));
  // `cache` does nothing here, but the digests of stored approvals cover it as written.
  return { cache: manifest.cache, mcp: found && { server: { ...found, command, args, env }, tool } };
}

function checkVariable(name: string, value: string, { required_secrets }: Manifest): Finding[] {
  const finding = (message: string, fix: string): Finding[] => [{ path: ['mcp', 'env', name], message, fix }];
  if (!/^[A-Za-z_]\w*$/.test(name))
    return finding(`${quote(name)} is not a variable's name.`, 'Use letters, digits and "_".');
  if (value.replace(SECRET_IN_ENV, '').replace(FOLDER_IN_TEXT, '').includes('${')) {
    return finding(
      'Only a secret or a folder can be filled in here.',
      'Write ${secrets.NAME}, and list NAME under required_secrets.',
    );
  }
  return Array.from(value.matchAll(SECRET_IN_ENV), ([, secret = '']) => secret)
    .filter((secret) => !required_secrets.includes(secret))
    .flatMap((secret) => finding(`The secret ${quote(secret)} is not declared.`, 'List it under required_secrets.'));
}

function checkFolders(path: KeyPath, text: string, { filesystem }: Manifest): Finding[] {
  const { data, scratch, folders } = filesystem;
  const declared = new Map(Object.entries({ ...folders, data, scratch }));
  return Array.from(text.matchAll(FOLDER_IN_TEXT), ([, name = '']) => name)
    .filter((name) => !declared.get(name))
    .map((name) => ({
      path,
      message: `The folder ${quote(name)} is not declared.`,
      fix: `Add "filesystem: { ${declared.has(name) ? `${name}: true` : `folders: { ${name}: read }`} }".`,
    }));
}
