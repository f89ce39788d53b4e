import type { JsonObject } from '../../skill/json.js';
import type { Manifest } from '../../skill/manifest.js';
import type { KindContext } from './check-kind.js';

export function checkMcp(_manifest: Manifest, _written: JsonObject, _context: KindContext): Partial<Manifest> {
  return {};
}
