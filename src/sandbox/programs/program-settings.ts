import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Settings } from '../../config/settings.js';
import type { ProgramSettings } from '../sandbox.js';

/** `dir` is the project's folder. */
export function programSettings({ programs, files }: Settings, dir: string, alsoHidden?: string): ProgramSettings {
  return {
    places: placesOf(programs, dir),
    hidden: alsoHidden === undefined ? [dir] : [dir, alsoHidden],
    scratchBytes: files.scratch_bytes,
    maxProcesses: programs.max_processes,
  };
}

/** Version managers install under the home folder, so a place may begin with `~/`. */
export function placesOf({ places }: Settings['programs'], dir: string): string[] {
  return places.map((place) => (place.startsWith('~/') ? resolve(homedir(), place.slice(2)) : resolve(dir, place)));
}
