import { readdirSync, readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { packageFile } from '../../core/package-file.js';
import type { Interpreter } from '../confine/confinement.js';
import { hostTrust } from '../confine/host-trust.js';
import { FONT_FOLDERS, machineFiles } from '../confine/library-data.js';
import { cRuntime, isFile, libraryPath } from '../confine/node-interpreter.js';
import { askPython } from './find-python.js';

export const PYTHON_GUEST = packageFile('dist/guest/python/main.py');

const DESCRIBE = packageFile('dist/sandbox/python/describe.py');
/** What lies among the standard library, and is no part of it. */
const FOREIGN = /^((site|dist)-packages|config-.*|sitecustomize\.py)$/;
/** The `mimetypes` module fails on a table that it can see and not read. */
const MEDIA_TYPES = [
  '/etc/mime.types',
  '/etc/httpd/mime.types',
  '/etc/apache2/mime.types',
  '/usr/local/etc/mime.types',
];

export interface PythonNeeds {
  /** The standard library's. */
  folders: string[];
  libraries: string[];
}

export function findPythonNeeds(executable: string): Promise<PythonNeeds> {
  return askPython(executable, ['-S', '-B', DESCRIBE]);
}

/** `authorities` is a file with what `trustedAuthorities` gave. `bytecode` may come later, in a folder that guests read. */
export function pythonInterpreter(
  executable: string,
  needs: PythonNeeds,
  authorities: string,
  bytecode?: string,
): Interpreter {
  const { folders, libraries } = needs;
  // Python often lives in a home folder, with the user's own packages inside its library. So each part is granted alone.
  const parts = folders.flatMap((folder) =>
    readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => !FOREIGN.test(name))
      .map((entry) => ({ path: join(folder, entry.name), isFolder: entry.isDirectory() })),
  );
  const files = [
    authorities,
    '/etc/localtime',
    ...MEDIA_TYPES,
    ...machineFiles(),
    ...cRuntime(libraries, ['libz.so.1']),
  ];
  return {
    executable,
    libraries: libraries.filter((path) => !folders.includes(dirname(path))),
    files: [...files, ...parts.filter(({ isFolder }) => !isFolder).map(({ path }) => path)].filter(isFile),
    folders: [
      dirname(PYTHON_GUEST),
      ...(bytecode ? [dirname(bytecode)] : []),
      '/usr/share/zoneinfo',
      ...FONT_FOLDERS,
      ...parts.filter(({ isFolder }) => isFolder).map(({ path }) => path),
    ],
    listings: folders,
    socketPairs: true,
    env: {
      ...(process.env.TZ && { TZ: process.env.TZ }),
      ...libraryPath(libraries),
      HOME: '/nonexistent',
      USER: 'skill',
      OPENSSL_CONF: devNull,
      SSL_CERT_FILE: authorities,
      REQUESTS_CA_BUNDLE: authorities,
      // Each of these would otherwise reserve memory for every core, which counts against the limit.
      MALLOC_ARENA_MAX: '2',
      OPENBLAS_NUM_THREADS: '1',
      OMP_NUM_THREADS: '1',
    },
    flags: () => ['-I', '-S', '-B', '-u', '-X', 'utf8', ...(bytecode ? ['-X', `skillyard_bytecode=${bytecode}`] : [])],
  };
}

/** Python's libraries take one bundle, so the system's authorities and the extra ones are joined. */
export function trustedAuthorities(caFile: string | undefined): string {
  const { SSL_CERT_FILE: system, NODE_EXTRA_CA_CERTS: extra } = hostTrust(process.env, []).env;
  const texts = [...new Set([system, caFile ?? extra])].map((path) =>
    path && isFile(path) ? readFileSync(path, 'latin1') : '',
  );
  // Such a file may hold a private key too.
  const found = texts.join('\n').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return `${[...(texts[0] ? [] : rootCertificates), ...found].join('\n')}\n`;
}
