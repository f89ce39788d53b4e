import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Mirror } from '../store/mirror.js';
import { BuildFailure } from './build-failure.js';

export interface InstallOptions {
  limits: { install_ms: number; dependency_bytes: number };
  signal: AbortSignal;
  mirror?: Pick<Mirror, 'agreeOnLock'> | undefined;
}

/** Here and below, `file` is the one that lists the dependencies. */
export async function checkSize(folder: string, file: string, options: InstallOptions): Promise<void> {
  if ((await sizeOf(folder)) > options.limits.dependency_bytes) throw tooLarge(file, options);
}

export function tooLarge(file: string, { limits }: InstallOptions): BuildFailure {
  const message = `The dependencies take more than ${limits.dependency_bytes} bytes (limits.dependency_bytes).`;
  return BuildFailure.of(file, message, 'Use fewer, or raise the limit in skillyard.yaml.');
}

/** For an installer that was killed: by a shutdown, or for taking too long. */
export function cutOff(file: string, { limits, signal }: InstallOptions): BuildFailure {
  if (signal.aborted)
    return BuildFailure.of(file, 'Skillyard stopped while it was installing dependencies.', 'Call again.', true);
  const message = `Installing dependencies took more than ${limits.install_ms} ms (limits.install_ms).`;
  return BuildFailure.of(file, message, 'Check the registry, or raise the limit.', true);
}

async function sizeOf(path: string): Promise<number> {
  const stats = await lstat(path);
  if (!stats.isDirectory()) return stats.size;
  const sizes = await Promise.all((await readdir(path)).map((name) => sizeOf(join(path, name))));
  return sizes.reduce((sum, size) => sum + size, 0);
}
