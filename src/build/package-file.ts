import { problemIn } from '../config/yaml/finding.js';
import { messageOf } from '../core/errors.js';
import { isObject, type JsonObject } from '../core/json.js';
import type { Problem } from '../core/problem.js';
import { parseJson } from '../schema/parse-json.js';
import { BuildFailure } from './build-failure.js';

export const PACKAGE = 'package.json';
export const DEPENDENCY_KEYS = ['dependencies', 'optionalDependencies', 'peerDependencies'];

/** Parses package.json or a lockfile. */
export function parsePackageFile(bytes: Uint8Array): JsonObject {
  const text = new TextDecoder().decode(bytes);
  let value: unknown;
  try {
    value = parseJson(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position && text.slice(0, Number(position)).split('\n').length;
    throw new Error(messageOf(error).replace(/\s+/g, ' '), { cause: line });
  }
  if (!isObject(value)) throw new Error('it is not a JSON object');
  return value as JsonObject;
}

export function unreadablePackageFile(file: string, error: unknown): Problem {
  const line = error instanceof Error && typeof error.cause === 'number' ? error.cause : undefined;
  const fix = 'Make it valid JSON in UTF-8, with no comments or trailing commas.';
  return problemIn(file, { message: `The file cannot be read: ${messageOf(error)}.`, fix }, line);
}

/** An empty object where the skill has no such file. */
export function packageFileOf(files: ReadonlyMap<string, Uint8Array>, file: string): JsonObject {
  const bytes = files.get(file);
  try {
    return bytes ? parsePackageFile(bytes) : {};
  } catch (error) {
    throw new BuildFailure([unreadablePackageFile(file, error)]);
  }
}

/** The name and range of everything that a package needs when it runs. */
export function dependenciesOf(description: Record<string, unknown>): [string, unknown][] {
  return DEPENDENCY_KEYS.flatMap((key) => (isObject(description[key]) ? Object.entries(description[key]) : []));
}
