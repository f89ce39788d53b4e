import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import { packageFile } from '../../core/package-file.js';
import { confine, type SandboxChoice } from '../confine/choose-confinement.js';
import type { Confinement } from '../confine/confinement.js';
import { checkBarriers, type SandboxCheck } from '../confine/diagnosis.js';
import { PrivateFolders } from '../confine/private-folders.js';
import { runProbe } from '../confine/probe.js';
import { ProcessSandbox } from '../confine/process-sandbox.js';
import { forgetProof, recallProof, rememberProof } from '../confine/remembered-proof.js';
import type { GuestLauncher } from '../sandbox.js';
import { findPython, PYTHON_FIX } from './find-python.js';
import { compileGuestSoon } from './guest-bytecode.js';
import {
  findPythonNeeds,
  PYTHON_GUEST,
  type PythonNeeds,
  pythonInterpreter,
  trustedAuthorities,
} from './python-interpreter.js';

const PROBE = packageFile('dist/guest/python/probe.py');
const NOT_WEAK = 'Python has no permission model, so `sandbox: weak` cannot confine it. Use the kernel sandbox.';

/** Gives a way to start this Python that has held against a probe of its own. */
export async function openPythonSandbox(choice: SandboxChoice, executable: string, log: Log): Promise<GuestLauncher> {
  const { stateDir, mode, caFile } = choice;
  if (mode === 'weak') throw new Error(NOT_WEAK);
  const subject = { stateDir, mode, python: executable };
  const folders = new PrivateFolders(stateDir);
  try {
    const readable = folders.create();
    const [authorities, bytecode] = [join(readable, 'authorities.pem'), join(readable, 'guest.bytecode')];
    writeFileSync(authorities, trustedAuthorities(caFile));
    const known = recallProof<PythonNeeds>(subject);
    const needs = known ?? (await findPythonNeeds(executable));
    const interpreter = pythonInterpreter(executable, needs, authorities, bytecode);
    const confinement = confine(mode, interpreter);
    if (!known) {
      await prove(stateDir, confinement);
      // Without the record, the next start only probes again.
      await rememberProof(subject, needs).catch(() => {});
    }
    const sandbox = new ProcessSandbox({ stateDir, confinement, script: PYTHON_GUEST, log });
    const stopCompiling = compileGuestSoon(executable, bytecode);
    return {
      guest: { interpreter, script: PYTHON_GUEST },
      launch: (options) => sandbox.launch(options),
      close: () => Promise.all([sandbox.close(), stopCompiling()]).then(() => folders.close()),
    };
  } catch (error) {
    await folders.close();
    throw error;
  }
}

/** Never fails: a project may well have no Python skills, and `check` reports those that cannot run. */
export async function diagnosePython(choice: SandboxChoice): Promise<SandboxCheck> {
  let fix = ` ${PYTHON_FIX}`;
  try {
    const { executable, version } = await findPython();
    fix = '';
    await forgetProof({ ...choice, python: executable });
    await (await openPythonSandbox(choice, executable, () => {})).close();
    return { name: 'python', ok: true, detail: `Python ${version} at ${executable}, confined like Node.` };
  } catch (error) {
    return { name: 'python', ok: true, detail: `Python skills are unavailable. ${messageOf(error)}${fix}` };
  }
}

async function prove(stateDir: string, confinement: Confinement): Promise<void> {
  try {
    const breaches = checkBarriers(await runProbe(stateDir, confinement, PROBE), 'kernel').filter(({ ok }) => !ok);
    if (breaches.length > 0) throw new Error(breaches.map(({ detail }) => detail).join(' '));
  } catch (error) {
    const cause = messageOf(error).replace(/\.$/, '');
    throw new Error(`The sandbox does not hold for this Python: ${cause}. Name another with SKILLYARD_PYTHON.`);
  }
}
