import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { JsonObject } from '../core/json.js';
import { type DependencyPlan, LOCKFILE, productionLock } from './dependency-plan.js';
import { checkSize, type InstallOptions } from './install-limits.js';
import { PACKAGE, parsePackageFile } from './package-file.js';
import type { Allowance } from './run-installer.js';
import { runNpm } from './run-npm.js';
import { unpackCarried } from './unpack-carried.js';

/** Fills `folder` with node_modules. npm sees only the plan, never the skill's own folder or its .npmrc. */
export async function install(plan: DependencyPlan, folder: string, options: InstallOptions): Promise<void> {
  await writeFile(join(folder, PACKAGE), JSON.stringify(plan.description));
  if (plan.carried) await unpackCarried(plan.carried, folder, options);
  else {
    const allowance = { leftMs: options.limits.install_ms };
    const resolve = (): Promise<JsonObject> => resolveLock(plan, folder, options, allowance);
    const lock = plan.lock ?? (await (options.mirror?.agreeOnLock(plan.description, resolve) ?? resolve()));
    await writeFile(join(folder, LOCKFILE), JSON.stringify(lock));
    await runNpm(['ci', '--no-package-lock-only'], folder, allowance, options);
  }
  await mkdir(join(folder, 'node_modules'), { recursive: true });
  await checkSize(join(folder, 'node_modules'), PACKAGE, options);
}

export async function installedLock(folder: string): Promise<JsonObject> {
  return parsePackageFile(await readFile(join(folder, LOCKFILE)));
}

/** Resolving first shows what the dependencies themselves pull in. npm builds a git dependency by running its code. */
export async function resolveLock(
  plan: DependencyPlan,
  folder: string,
  options: InstallOptions,
  allowance: Allowance = { leftMs: options.limits.install_ms },
): Promise<JsonObject> {
  await writeFile(join(folder, PACKAGE), JSON.stringify(plan.description));
  await runNpm(['install', '--package-lock-only'], folder, allowance, options);
  return productionLock(PACKAGE, await installedLock(folder), plan.description);
}

/** The tarballs of these `name@version`s, as the registry holds them, in the same order. */
export async function downloadTarballs(specs: string[], folder: string, options: InstallOptions): Promise<Buffer[]> {
  const allowance = { leftMs: options.limits.install_ms };
  const tarballs = new Map<string, Buffer>();
  // npm saves @a/b and a-b under one name, so scoped packages go apart.
  for (const scoped of [true, false]) {
    const batch = specs.filter((spec) => spec.startsWith('@') === scoped);
    if (batch.length === 0) continue;
    const printed = await runNpm(['pack', ...batch, '--no-json', '--prefer-offline'], folder, allowance, options);
    const names = printed.trim().split(/\r?\n/);
    for (const [at, spec] of batch.entries()) tarballs.set(spec, await readFile(join(folder, names[at] ?? '')));
  }
  return specs.map((spec) => tarballs.get(spec) as Buffer);
}
