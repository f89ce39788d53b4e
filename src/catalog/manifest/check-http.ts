import type { JsonObject } from '../../skill/json.js';
import type { Manifest } from '../../skill/manifest.js';
import type { KindContext } from './check-kind.js';

export function checkHttp(_manifest: Manifest, _written: JsonObject, _context: KindContext): Partial<Manifest> {
  return {};
}
