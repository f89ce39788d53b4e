import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { MockNetwork } from '../../egress/mock-network.js';
import { programSettings } from '../programs/program-settings.js';
import type { GuestLauncher, ProgramSettings, Sandbox } from '../sandbox.js';
import { confine, type SandboxChoice } from './choose-confinement.js';
import type { SandboxCheck } from './diagnosis.js';
import { Interpreters } from './interpreters.js';
import { keylessBundles } from './keyless-bundles.js';
import { GUEST, nodeInterpreter } from './node-interpreter.js';
import { PrivateFolders } from './private-folders.js';
import { ProcessSandbox } from './process-sandbox.js';
import { forgetProof, recallProof, rememberProof } from './remembered-proof.js';
import { WEAK_WARNING } from './weak.js';

export interface SandboxOptions extends Omit<SandboxChoice, 'caFile'> {
  log: Log;
  mockNetwork?: MockNetwork | undefined;
  programs?: () => ProgramSettings;
}

/** Gives a sandbox that has held against the probe on this machine. Rejects with `SKILL_UNAVAILABLE` otherwise. */
export async function openSandbox(options: SandboxOptions): Promise<Sandbox> {
  const {
    stateDir,
    mode,
    log,
    mockNetwork,
    programs: settings = () => programSettings(DEFAULT_SETTINGS, stateDir),
  } = options;
  const caFile = mockNetwork?.caFile;
  const libraries = recallProof({ stateDir, mode })?.libraries ?? (await prove({ stateDir, mode }, log));
  if (mode === 'weak') log({ level: 'warn', message: WEAK_WARNING });
  let copies: PrivateFolders | undefined;
  const bundles = keylessBundles(process.env, () => (copies ??= new PrivateFolders(stateDir)).create());
  const interpreter = nodeInterpreter(libraries, { ...bundles, ...(caFile && { NODE_EXTRA_CA_CERTS: caFile }) });
  const processes = new ProcessSandbox({
    stateDir,
    confinement: confine(mode, interpreter),
    script: GUEST,
    log,
  });
  const node: GuestLauncher = {
    guest: { interpreter, script: GUEST },
    launch: (options) => processes.launch(options),
    close: () => processes.close().then(() => copies?.close()),
  };
  return new Interpreters(
    node,
    async (executable) => {
      const { openPythonSandbox } = await import('../python/python-sandbox.js');
      return openPythonSandbox({ stateDir, mode, caFile }, executable, log);
    },
    async () => {
      const { openPrograms } = await import('../programs/open-programs.js');
      return openPrograms(mode, { stateDir, settings, node: interpreter, mockNetwork });
    },
  );
}

/** Whether it would open with neither a probe nor a warning, and so may be opened before it is known to be needed. */
export function opensQuietly(choice: SandboxChoice): boolean {
  return choice.mode === 'kernel' && recallProof(choice) !== undefined;
}

/** Probes afresh, whatever was remembered. */
export async function diagnoseSandbox(choice: SandboxChoice): Promise<SandboxCheck[]> {
  const { diagnose } = await import('./diagnosis.js');
  const { checks, libraries } = await diagnose(choice);
  if (checks.some(({ ok }) => !ok)) {
    await forgetProof(choice);
    return checks;
  }
  const { diagnosePrograms } = await import('../programs/open-programs.js');
  const { diagnosePython } = await import('../python/python-sandbox.js');
  return [...checks, await diagnosePython(choice), await diagnosePrograms(choice, libraries)];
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
