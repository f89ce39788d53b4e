import { fileURLToPath } from 'node:url';

export const NOTEBOOK = fileURLToPath(new URL('notebook', import.meta.url));

const TOOLS = ['add', 'peek', 'crash', 'hang', 'greet', 'write', 'get', 'large', 'exact'];

/** The manifests of the notebook server's tools. `keysOf` adds keys by tool. */
export function notebookFiles(keysOf = () => ({})) {
  const manifestOf = (tool) => ({
    id: `notes-${tool}`,
    description: 'A tool of the notebook.',
    group: 'notes',
    filesystem: { folders: { code: 'read' } },
    mcp: { exec: 'node', args: ['${folders.code}/server.cjs'], tool },
    input_schema: { type: 'object' },
    ...keysOf(tool),
  });
  return Object.fromEntries(TOOLS.map((tool) => [`skills/notes/${tool}/skill.yaml`, JSON.stringify(manifestOf(tool))]));
}

export const NOTEBOOK_SETTINGS = {
  skills: Object.fromEntries(TOOLS.map((tool) => [`notes-${tool}`, { folders: { code: NOTEBOOK } }])),
};

export function notebook(settings = {}, keysOf) {
  return { ...notebookFiles(keysOf), 'skillyard.yaml': JSON.stringify({ ...NOTEBOOK_SETTINGS, ...settings }) };
}
