import { posix } from 'node:path';

/** The folder of a skill that holds the JavaScript and TypeScript that it took from the workspace. */
export const SHARED = '_shared';
/** These stand in for an entry that lies in the workspace. */
export const SHARED_ENTRY = `${SHARED}/skillyard-entry.mjs`;
export const SHARED_PYTHON_ENTRY = `${SHARED}/skillyard_entry.py`;
/** The key that marks a package.json which was written from the workspace's. */
export const GATHERED = 'x-from-workspace';

/** `tools.ts#weather` names a file and one of its exports. */
export function splitEntry(entry: string): { file: string; exported?: string } {
  const [, file = entry, exported] = /^(.*\.(?:[cm]?[jt]s|py))\s*#\s*([\p{ID_Continue}$.]+)$/u.exec(entry) ?? [];
  return { file: posix.normalize(file.replaceAll('\\', '/')), ...(exported && { exported }) };
}

export function leavesFolder(path: string): boolean {
  return /^\.\.(\/|$)/.test(splitEntry(path).file);
}

/**
 * A module whose default export is the one that an entry names, with the file's schemas unless it has its own. Their
 * names are put together, or the catalog would take them for a sign. `shown` is the file as the author wrote it.
 */
export function entryModule(specifier: string, shown: string, exported: string | undefined): Buffer {
  const from = JSON.stringify(specifier);
  const missing = JSON.stringify(`${shown} has no export "${exported}". It exports: `);
  const body = exported
    ? `const pick = (from) => ${JSON.stringify(exported.split('.'))}.reduce((inner, key) => inner?.[key], from);
const chosen = pick(all) ?? pick(all.default);
if (chosen === undefined) throw new Error(${missing} + Object.keys(all).join(', '));
const schemas = ['input', 'output'].map((side) => side + 'Schema');
if (![...schemas, 'parameters'].some((key) => chosen[key]))
  for (const key of schemas) if (all[key] ?? all.default?.[key]) chosen[key] = all[key] ?? all.default[key];
export default chosen;`
    : `export * from ${from};\nexport default all.default;`;
  return Buffer.from(`import * as all from ${from};\n${body}\n`);
}

/** The module's schemas come along, and with `execute` its hooks too. */
export function pythonEntryModule(module: string, exported: string): Buffer {
  const rest = 'globals().update({k: v for k, v in vars(_module).items() if not k.startswith("__")})';
  const named = `execute = operator.attrgetter(${JSON.stringify(exported)})(_module)
globals().update({k: v for k, v in vars(_module).items() if k in ("input_schema", "output_schema")})`;
  const body = exported === 'execute' ? rest : named;
  return Buffer.from(
    `import importlib, operator\n_module = importlib.import_module(${JSON.stringify(module)})\n${body}\n`,
  );
}
