// An oxlint plugin that holds the folders of src/ to one order, so that there is no cycle between them.
import { dirname, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A folder may import only those after it. `guest` stands apart: it may import only types, and only from `core`. */
export const ORDER = [
  'transports',
  'operations',
  'runtime',
  'extensions',
  'authoring',
  'kinds',
  'jobs',
  'pipeline',
  'search',
  'telemetry',
  'secrets',
  'files',
  'catalog',
  'build',
  'auth',
  'sandbox',
  'egress',
  'store',
  'config',
  'schema',
  'core',
  'vendor',
];

/** The other extensions that each one may import. */
const EXTENSION_USES = { chat: ['agent'] };

const SRC = fileURLToPath(new URL('../src', import.meta.url));

export default {
  meta: { name: 'skillyard' },
  rules: {
    'folder-order': {
      create(context) {
        const partsOf = (path) => relative(SRC, path).split(sep);
        const check = (node) => {
          const specifier = node.source?.value;
          if (typeof specifier !== 'string' || !specifier.startsWith('.')) return;
          const target = resolve(dirname(context.filename), specifier);
          const typesOnly = node.type === 'TSImportType' || (node.importKind ?? node.exportKind) === 'type';
          const message = faultOf(partsOf(context.filename), partsOf(target), typesOnly);
          if (message) context.report({ node: node.source, message });
        };
        return {
          ImportDeclaration: check,
          ImportExpression: check,
          ExportAllDeclaration: check,
          ExportNamedDeclaration: check,
          TSImportType: check,
        };
      },
    },
  },
};

/** Takes two paths under src/, split at their slashes. */
function faultOf(from, to, typesOnly) {
  // The files at the top of src/ are the package's entry points, and stand above every folder.
  if (from.length === 1) return undefined;
  const [own, other] = [from[0], to[0]];
  if (to.length === 1) return `${own}/ may not import an entry point. Import the file that defines it.`;
  if (own === other) return own === 'extensions' ? faultBetweenExtensions(from, to) : undefined;
  if (own === 'guest') return other === 'core' && typesOnly ? undefined : 'guest/ may import only types, from core/.';
  if (other === 'guest') return 'guest/ runs inside the sandbox, so the host may not import it.';
  const unknown = [own, other].find((folder) => !ORDER.includes(folder));
  if (unknown) return `${unknown}/ has no place in the order of folders. Give it one in scripts/folder-order.js.`;
  if (ORDER.indexOf(own) < ORDER.indexOf(other)) return undefined;
  return `${own}/ may not import ${other}/, which stands above it. Declare what it needs, and have runtime/ pass that in.`;
}

function faultBetweenExtensions([, own], [, other, ...inner]) {
  if (inner.length === 0 || own === other || EXTENSION_USES[own]?.includes(other)) return undefined;
  return `extensions/${own} may not import extensions/${other}. Declare what it needs, and have runtime/ pass that in.`;
}
