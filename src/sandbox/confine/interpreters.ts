import type { Snapshot } from '../../core/skill.js';
import { stopForkServer } from '../launcher/start.js';
import type { Programs } from '../programs/programs.js';
import type { ConfinedProcess, GuestLauncher, LaunchOptions, Sandbox } from '../sandbox.js';
import type { Interpreter } from './confinement.js';

/** The cause of a failed probe may pass, but a try for every call would be a storm of probes. */
const REOPEN_AFTER_MS = 5000;

/** Node's sandbox, and those of each Python and of programs once a skill has needed them. */
export class Interpreters implements Sandbox {
  readonly #node: GuestLauncher;
  readonly #openPython: (executable: string) => Promise<GuestLauncher>;
  readonly #opening = new Map<string, Promise<void>>();
  readonly #pythons = new Map<string, GuestLauncher>();
  readonly #openPrograms: () => Promise<Programs>;
  #programs: Programs | undefined;
  #openingPrograms: Promise<Programs> | undefined;

  constructor(
    node: GuestLauncher,
    openPython: (executable: string) => Promise<GuestLauncher>,
    openPrograms: () => Promise<Programs>,
  ) {
    this.#openPrograms = openPrograms;
    this.#node = node;
    this.#openPython = openPython;
  }

  provePython(executable: string): Promise<void> {
    let opening = this.#opening.get(executable);
    if (opening) return opening;
    opening = this.#openPython(executable).then((launcher) => void this.#pythons.set(executable, launcher));
    opening.catch(() => setTimeout(() => this.#opening.delete(executable), REOPEN_AFTER_MS).unref());
    this.#opening.set(executable, opening);
    return opening;
  }

  async interpreterOf({ python }: Snapshot): Promise<Interpreter> {
    if (python === undefined) return this.#node.guest.interpreter;
    await this.provePython(python);
    return (this.#pythons.get(python) as GuestLauncher).guest.interpreter;
  }

  openPrograms(): Promise<Programs> {
    if (this.#openingPrograms) return this.#openingPrograms;
    const opening = (this.#openingPrograms = this.#openPrograms().then((programs) => (this.#programs = programs)));
    opening.catch(() => setTimeout(() => (this.#openingPrograms = undefined), REOPEN_AFTER_MS).unref());
    return opening;
  }

  launch(options: LaunchOptions): ConfinedProcess {
    const launcher = options.python === undefined ? this.#node : this.#pythons.get(options.python);
    if (!launcher) throw new Error('the sandbox has not been proven for this Python');
    if (!options.programs) return launcher.launch(options);
    if (!this.#programs) throw new Error('the sandbox has not been proven for programs');
    return this.#programs.launchGuest(launcher.guest, options);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#opening.values());
    await (await this.#openingPrograms?.catch(() => undefined))?.close();
    await Promise.all([this.#node, ...this.#pythons.values()].map((launcher) => launcher.close()));
    await stopForkServer();
  }
}
