import type { Confinement, Interpreter } from './confinement.js';

export const WEAK_WARNING =
  "The sandbox is weak: only Node's permission model confines skills. That stops mistakes, not hostile code. " +
  'Remove `sandbox: weak` from skillyard.yaml wherever the kernel sandbox works.';

/** Node's own permission model. Workers stay forbidden, because one can be started with the model switched off. */
export function weakConfinement(interpreter: Interpreter): Confinement {
  const permission = process.allowedNodeEnvironmentFlags.has('--permission')
    ? ['--permission']
    : ['--experimental-permission', '--disable-warning=ExperimentalWarning'];
  return {
    // On Windows, Node puts its children in a job that ends with it.
    endsWithHost: process.platform === 'win32',
    command: ({ script, folder, memoryMb, scratch, folders = [] }) => ({
      argv: [
        interpreter.executable,
        ...permission,
        ...[script, folder, ...interpreter.files].map((path) => `--allow-fs-read=${path}`),
        ...(scratch ? [`--allow-fs-read=${scratch.folder}`, `--allow-fs-write=${scratch.folder}`] : []),
        ...folders.map(({ path }) => `--allow-fs-read=${path}`),
        ...folders.flatMap(({ path, access }) => (access === 'write' ? `--allow-fs-write=${path}` : [])),
        ...interpreter.flags(memoryMb),
        script,
      ],
      env: interpreter.env,
    }),
  };
}
