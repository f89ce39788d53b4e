import { messageOf, SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { Launcher, Sandbox } from '../sandbox.js';
import { chooseConfinement, type SandboxChoice } from './choose-confinement.js';
import type { SandboxCheck } from './diagnosis.js';
import { Interpreters } from './interpreters.js';
import { keylessBundles } from './keyless-bundles.js';
import { GUEST } from './node-interpreter.js';
import { PrivateFolders } from './private-folders.js';
import { ProcessSandbox } from './process-sandbox.js';
import { forgetProof, recallProof, rememberProof } from './remembered-proof.js';
import { WEAK_WARNING } from './weak.js';

/** Gives a sandbox that has held against the probe on this machine. Rejects with `SKILL_UNAVAILABLE` otherwise. */
export async function openSandbox({ stateDir, mode, caFile, log }: SandboxChoice & { log: Log }): Promise<Sandbox> {
  const libraries = recallProof({ stateDir, mode })?.libraries ?? (await prove({ stateDir, mode }, log));
  if (mode === 'weak') log({ level: 'warn', message: WEAK_WARNING });
  let copies: PrivateFolders | undefined;
  const bundles = keylessBundles(process.env, () => (copies ??= new PrivateFolders(stateDir)).create());
  const processes = new ProcessSandbox({
    stateDir,
    confinement: chooseConfinement(mode, libraries, { ...bundles, ...(caFile && { NODE_EXTRA_CA_CERTS: caFile }) }),
    script: GUEST,
    log,
  });
  const node: Launcher = {
    launch: (options) => processes.launch(options),
    close: () => processes.close().then(() => copies?.close()),
  };
  return new Interpreters(node, async (executable) => {
    const { openPythonSandbox } = await import('../python/python-sandbox.js');
    return openPythonSandbox({ stateDir, mode, caFile }, executable, log);
  });
}

/** Whether it would open with neither a probe nor a warning, and so may be opened before it is known to be needed. */
export function opensQuietly(choice: SandboxChoice): boolean {
  return choice.mode === 'kernel' && recallProof(choice) !== undefined;
}

/** Probes afresh, whatever was remembered. */
export async function diagnoseSandbox(choice: SandboxChoice): Promise<SandboxCheck[]> {
  const { diagnose } = await import('./diagnosis.js');
  const { checks } = await diagnose(choice);
  if (checks.some(({ ok }) => !ok)) {
    await forgetProof(choice);
    return checks;
  }
  const { diagnosePython } = await import('../python/python-sandbox.js');
  return [...checks, await diagnosePython(choice)];
}

async function prove(choice: SandboxChoice, log: Log): Promise<string[]> {
  const { diagnose } = await import('./diagnosis.js');
  const { checks, libraries } = await diagnose(choice);
  const failed = checks.filter(({ ok }) => !ok);
  if (failed.length > 0) {
    const details = failed.map(({ detail }) => detail).join(' ');
    throw new SkillError(
      'SKILL_UNAVAILABLE',
      `The sandbox does not hold here, so no code runs. ${details} ${failed[0]?.fix}`,
    );
  }
  await rememberProof(choice, { libraries }).catch((error: unknown) =>
    log({ level: 'warn', message: `The sandbox will be probed again at the next start: ${messageOf(error)}` }),
  );
  return libraries;
}
