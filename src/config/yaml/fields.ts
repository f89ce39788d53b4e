import * as z from 'zod';
import type { JsonObject } from '../../core/json.js';
import { checkHostPattern } from '../host-pattern.js';
import type { Finding, KeyPath } from './finding.js';

// A key's `description` is what editors and the reference show.
declare module 'zod' {
  interface GlobalMeta {
    /** What a message about a wrong or missing value offers. */
    fix?: string;
    /** For the reference, where the default is not in the schema or depends on the machine. */
    defaultInWords?: string;
  }
}

export const text = z.string().trim().min(1);
export const count = z.int().min(1);
/** Node's timers fire at once when given more. */
export const milliseconds = z.int().min(0).max(2_000_000_000);
export const jsonObject = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>;

/** Gives the patterns in their normal form, and adds a finding for each that has none. */
export function checkHosts(hosts: readonly string[], path: KeyPath, findings: Finding[]): string[] {
  return hosts.flatMap((host, index) => {
    const checked = checkHostPattern(host);
    if ('pattern' in checked) return [checked.pattern];
    findings.push({ path: [...path, index], ...checked });
    return [];
  });
}
