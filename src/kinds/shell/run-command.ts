import { renameSync } from 'node:fs';
import { join } from 'node:path';
import type { Call } from '../../core/call.js';
import { cancelled, messageOf, SkillError } from '../../core/errors.js';
import { describeDeath, refusalNote } from '../../sandbox/process/failures.js';
import { Output } from './output.js';
import type { ShellInput } from './schemas.js';
import type { Session } from './session.js';
import { SkillLinks } from './skill-files.js';

const PROGRESS_MS = 1000;
/** As `timeout` exits. */
const TIMED_OUT = 124;
const MAX_NOTED = 3;
const DENIED = /Permission denied|EACCES|Operation not permitted/;

export type Ran = { exit_code: number; stdout: string; stderr: string; timed_out?: true };

/**
 * Runs one command to its end, and adds to `notes` what its caller should know. A command that a limit stops still
 * gives a result: what it printed and made so far is what the caller needs in order to go on.
 */
export async function runCommand(session: Session, call: Call, maxOutputBytes: number, notes: string[]): Promise<Ran> {
  const { bash, copy } = session;
  const { shell, workspace, files } = session.options;
  const { command, timeout_ms: asked = Infinity } = call.input as ShellInput;
  const timeoutMs = Math.min(asked, shell.manifest.timeout_ms);
  const [stdout, stderr] = [new Output(join(workspace.root, 'stdout')), new Output(join(workspace.root, 'stderr'))];
  const links = new SkillLinks(workspace.work, command);
  let [latest, stopped, timedOut] = [stdout, false, false];
  const stop = (note: string): void => {
    if (!stopped) notes.push(note);
    stopped = true;
    void bash.end();
  };
  const into = (output: Output) => (chunk: Buffer) => {
    if (output.bytes > maxOutputBytes) return stop(`It was stopped for printing more than ${maxOutputBytes} bytes.`);
    try {
      (latest = output).add(chunk);
    } catch (error) {
      stop(`It was stopped, since its output could not be kept: ${(error as NodeJS.ErrnoException).code}.`);
    }
  };
  const onCancel = (): void => void bash.end();
  const timer = setTimeout(() => {
    timedOut = !stopped;
    stop(`It did not finish within ${timeoutMs} ms (timeout_ms), and was stopped.`);
  }, timeoutMs);
  const progress = reportProgress(call, () => latest.lastLine);
  call.cancellation.on(onCancel);
  try {
    if (call.cancellation.reason) throw cancelled();
    try {
      if (copy && files) links.add(copy, files.aliases);
    } catch (error) {
      notes.push(
        `Not all of the skill's paths work here (${messageOf(error).split(':')[0]}). Its files are in $SKILL_DIR.`,
      );
    }
    const status = await session.watched(bash.run(command, into(stdout), into(stderr)));
    if (call.cancellation.reason) throw cancelled();
    if (session.dataDeath) throw dataFailure(session);
    const { death } = bash.tree;
    if (death) notes.push(`The command ${describeDeath(shell, death)}`);
    const keep = (output: Output, name: string): string => output.text(keepWhole(output, workspace.work, name));
    const ran = {
      exit_code: timedOut ? TIMED_OUT : status,
      stdout: keep(stdout, `stdout-${call.id.slice(-8)}.txt`),
      stderr: keep(stderr, `stderr-${call.id.slice(-8)}.txt`),
      ...(timedOut && { timed_out: true as const }),
    };
    notes.push(...explain(session, ran, links.hidden));
    return ran;
  } finally {
    clearTimeout(timer);
    clearInterval(progress);
    call.cancellation.off(onCancel);
    links.remove();
    stdout.close();
    stderr.close();
  }
}

function reportProgress({ onProgress }: Call, lastLine: () => string): NodeJS.Timeout | undefined {
  let done = 0;
  return onProgress && setInterval(() => onProgress({ done: ++done, message: lastLine() || 'Running' }), PROGRESS_MS);
}

/** Gives the file's path in the workspace, unless the output is whole or the workspace takes no file. */
function keepWhole(output: Output, work: string, name: string): string | undefined {
  if (!output.isCut) return undefined;
  try {
    renameSync(output.file, join(work, name));
    return name;
  } catch {
    return undefined;
  }
}

function dataFailure({ dataDeath, options }: Session): SkillError {
  const message = `The command of "${options.shell.id}" ${dataDeath?.what}.`;
  return new SkillError(dataDeath?.code ?? 'TOO_LARGE', message, { details: { fault: 'caller' } });
}

/** What the sandbox knows of a failure, and the command's own words would not tell. */
function explain({ bash, options }: Session, { exit_code, stdout, stderr }: Ran, hidden: string[]): string[] {
  const { shell, installed, files, folders } = options;
  // Programs look up hosts that they can do without, so only a command that complains is told.
  const refused = bash.tree.takeRefusals().filter((host) => exit_code !== 0 || (stdout + stderr).includes(host));
  const notes = refused.slice(-MAX_NOTED).map((host) => refusalNote(shell, host).trim());
  if (hidden.length > 0)
    notes.push(
      `The workspace's own files hide these of the skill: ${hidden.slice(0, MAX_NOTED).join(', ')}. The skill's are in $SKILL_DIR.`,
    );
  if (folders.list.some(({ access }) => access === 'remove'))
    notes.push('Your workspaces are full (files.data_bytes). Until they hold less, commands can only read and delete.');
  // A later command of the same call often hides the failure from the exit code.
  if (`${stdout}\n${stderr}`.split('\n').some((line) => line.includes('/tmp/') && DENIED.test(line)))
    notes.push('Commands can write only in the workspace, $HOME and $TMPDIR. Use $TMPDIR in place of /tmp.');
  if (exit_code === 0) return notes;
  notes.push(...installed.flatMap(({ failures }) => failures.map((why) => `Some packages are missing. ${why}`)));
  if (DENIED.test(stderr) && files)
    notes.push(
      "The skill's own files are read-only. To add files to one of its folders, first mkdir that in a call without skill.",
    );
  return notes;
}
