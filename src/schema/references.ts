import type { JsonObject } from '../core/json.js';
import { nearest } from '../core/nearest.js';
import { inPlace, isSchema, mapOf, type Path, pointerSteps, type Schema, subschemas, valueAt } from './keywords.js';
import type { Report } from './normalise.js';
import { show } from './values.js';

/** The base URI of a schema without an `$id`. Nothing is ever fetched. */
const NO_ADDRESS = 'skill://schema/root';

interface Place {
  path: Path;
  base: string;
}

/**
 * Calls `visit` on every schema under `root`, outer ones first, then rewrites each reference as a pointer from the
 * root. After that nothing needs to know about `$id` or anchors.
 */
export function link(
  root: JsonObject,
  visit: (schema: JsonObject, path: Path) => void,
  report: Report,
): Map<JsonObject, Path> {
  const places = new Map<JsonObject, Place>();
  const addresses = new Map<string, Path>([[NO_ADDRESS, []]]);

  const enter = (schema: Schema, path: Path, outerBase: string): void => {
    if (typeof schema === 'boolean' || places.has(schema)) return;
    visit(schema, path);
    const id = typeof schema.$id === 'string' ? split(schema.$id, outerBase) : undefined;
    const base = id?.base ?? outerBase;
    if (!addresses.has(base)) addresses.set(base, path);
    for (const anchor of [id?.fragment, schema.$anchor, schema.$dynamicAnchor]) {
      if (anchor && typeof anchor === 'string') addresses.set(`${base}#${anchor}`, path);
    }
    places.set(schema, { path, base });
    for (const [steps, inner] of subschemas(schema)) enter(inner, [...path, ...steps], base);
  };

  const refuse = (path: Path, message: string, fix?: string): undefined => {
    report('error', path, message, fix);
  };

  const locate = (keyword: string, ref: string, { path, base }: Place): Path | undefined => {
    const address = split(ref, base);
    const resource = address && addresses.get(address.base);
    if (address && !resource) {
      const message = `${show(ref)} is outside this schema, and references are never fetched.`;
      return refuse([...path, keyword], message, 'Copy that schema under $defs and refer to "#/$defs/NAME".');
    }
    const isAnchor = address && /^[^/]/.test(address.fragment);
    const found = isAnchor
      ? addresses.get(`${address.base}#${address.fragment}`)
      : address && resource && [...resource, ...pointerSteps(address.fragment)];
    const target = found && valueAt(root, found);
    if (!address || !found || !isSchema(target)) {
      const defined = ['$defs', 'definitions'].flatMap((key) =>
        Object.keys(mapOf(root[key])).map((name) => `#/${key}/${name}`),
      );
      const [near] = nearest(ref, defined);
      return refuse([...path, keyword], `${show(ref)} leads to no schema.`, near && `Did you mean ${show(near)}?`);
    }
    // It may lie under a key that is no keyword, as OpenAPI's components do.
    enter(target, found, address.base);
    return found;
  };

  /** A dynamic reference becomes a static one when every path to it resolves to the same schema. */
  const locateDynamic = (ref: string, place: Place): Path | undefined => {
    const found = locate('$dynamicRef', ref, place);
    const anchor = split(ref, place.base)?.fragment;
    if (!found || valueAt(root, [...found, '$dynamicAnchor']) !== anchor) return found;
    const rivals = [...places].filter(([schema]) => schema.$dynamicAnchor === anchor).map(([, each]) => each);
    const outermost = rivals.find(({ base }) => base === places.get(root)?.base);
    if (outermost || rivals.length === 1) return outermost?.path ?? found;
    return refuse(
      [...place.path, '$dynamicRef'],
      `${show(ref)} could lead to several schemas, which is not supported.`,
      'Use $ref.',
    );
  };

  enter(root, [], NO_ADDRESS);
  for (const [schema, place] of places) {
    const found = typeof schema.$ref === 'string' && locate('$ref', schema.$ref, place);
    if (found) schema.$ref = pointer(found);
    const dynamic = typeof schema.$dynamicRef === 'string' && locateDynamic(schema.$dynamicRef, place);
    if (!dynamic) continue;
    delete schema.$dynamicRef;
    if (found) schema.allOf = [schema.allOf ?? [], { $ref: pointer(dynamic) }].flat();
    else schema.$ref = pointer(dynamic);
  }
  // Below the root, an `$id` would make other readers start those pointers from the wrong place.
  for (const schema of places.keys()) if (schema !== root) delete schema.$id;
  return new Map([...places].map(([schema, { path }]) => [schema, path]));
}

/** A schema that leads back to itself without stepping into the value, so that checking it would never end. */
export function findLoop(root: JsonObject, schemas: Iterable<JsonObject>): JsonObject | undefined {
  const states = new Map<Schema, 'open' | 'done'>();
  const search = (schema: Schema): JsonObject | undefined => {
    if (typeof schema === 'boolean' || states.get(schema) === 'done') return undefined;
    if (states.has(schema)) return schema;
    states.set(schema, 'open');
    const loop = searchAll(inPlace(schema, root));
    states.set(schema, 'done');
    return loop;
  };
  const searchAll = (starts: Iterable<Schema>): JsonObject | undefined => {
    for (const start of starts) {
      const loop = search(start);
      if (loop) return loop;
    }
    return undefined;
  };
  return searchAll(schemas);
}

export function pointer(path: Path): string {
  const escape = (step: string): string =>
    encodeURI(step.replaceAll('~', '~0').replaceAll('/', '~1')).replaceAll('#', '%23');
  return `#${path.map((step) => `/${escape(String(step))}`).join('')}`;
}

function split(ref: string, base: string): { base: string; fragment: string } | undefined {
  const [address = '', fragment = ''] = ref.split('#');
  try {
    decodeURIComponent(fragment);
    return { base: address ? new URL(address, base).href : base, fragment };
  } catch {
    return undefined;
  }
}
