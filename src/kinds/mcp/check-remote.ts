import { isProtectedUrl } from '../../config/protected-url.js';
import { quote } from '../../config/yaml/finding.js';
import type { Manifest } from '../../core/manifest.js';
import type { RemoteServer } from '../../core/mcp-tool.js';
import { checkBase, type Report, TOKEN } from '../http/check-http.js';
import { HEADER_VALUE } from '../http/template/request.js';
import { isOwnHeader } from '../http/template/template.js';
import { checkPlaceholders } from './check-placeholders.js';
import type { WrittenMcp } from './mcp-schema.js';

export function checkRemote(given: WrittenMcp, manifest: Manifest, report: Report): RemoteServer {
  const { url = '', headers = {}, transport } = given;
  // The host is written out, so that no secret can change it.
  const [origin = ''] = /^[^/]*\/\/[^/?#]*/.exec(url) ?? [];
  if (origin.includes('${') || !isProtectedUrl(origin)) {
    report(['url'], '"url" must start with https:// and a host, or with http:// and an address of this machine.');
  } else checkBase(origin, manifest, report);
  checkPlaceholders(['url'], url, manifest, report);
  for (const [name, value] of Object.entries(headers)) {
    const path = ['headers', name];
    if (!TOKEN.test(name)) report(path, `${quote(name)} is not a header's name.`, 'Use letters, digits and "-".');
    else if (isOwnHeader(name)) report(path, `Skillyard sets ${name} itself.`, 'Remove it.');
    if (!HEADER_VALUE.test(value)) report(path, 'A header holds one line of ASCII.', 'Encode the rest.');
    checkPlaceholders(path, value, manifest, report);
  }
  return { name: url.replace(/[?#].*/, ''), url, headers, ...(transport && { transport }) };
}
