import { type KeyPath, quote } from '../../config/yaml/finding.js';
import type { Manifest } from '../../core/manifest.js';
import { FOLDER_IN_TEXT, SECRET_IN_ENV } from '../../core/mcp-tool.js';
import type { Report } from '../http/check-http.js';

/** Checks that each `${…}` in a text of the `mcp` section names a secret or a folder that the manifest declares. */
export function checkPlaceholders(path: KeyPath, text: string, manifest: Manifest, report: Report): void {
  // An argument may be a template that the server fills in itself.
  if (path[0] !== 'args' && text.replace(SECRET_IN_ENV, '').replace(FOLDER_IN_TEXT, '').includes('${')) {
    const fix = 'Write ${secrets.NAME}, and list NAME under required_secrets.';
    report(path, 'Only a secret or a folder can be filled in here.', fix);
  }
  for (const [, name = ''] of text.matchAll(SECRET_IN_ENV)) {
    if (manifest.required_secrets.includes(name)) continue;
    report(path, `The secret ${quote(name)} is not declared.`, 'List it under required_secrets.');
  }
  const { data, scratch, folders } = manifest.filesystem;
  const declared = new Map(Object.entries({ ...folders, data, scratch }));
  for (const [, name = ''] of text.matchAll(FOLDER_IN_TEXT)) {
    if (declared.get(name)) continue;
    const fix = `Add "filesystem: { ${declared.has(name) ? `${name}: true` : `folders: { ${name}: read }`} }".`;
    report(path, `The folder ${quote(name)} is not declared.`, fix);
  }
}
