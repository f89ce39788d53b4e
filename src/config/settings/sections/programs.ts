import { posix } from 'node:path';
import * as z from 'zod';
import { count, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

/** These would show other processes, devices or the machine's keys to every program. */
const NO_PLACE = /^\/((etc|home|root|var|run|tmp)\/?|(proc|sys|dev)(\/.*)?)?$/;

const place = text
  .refine((path) => !NO_PLACE.test(posix.normalize(path)), 'a folder that holds only programs')
  .meta({ fix: 'Name the folder that programs are installed in, such as /opt/conda or /nix/store.' });

export const programKeys = {
  programs: z
    .strictObject({
      places: z
        .array(place)
        .default([])
        .meta({
          description:
            "Folders that programs may be read and run from, beside the system's own, such as `/opt/conda` or " +
            '`/nix/store`. A folder that holds more than programs, such as `/etc` or `/home`, is refused.',
          fix: 'Write a list of folders, such as [/opt/conda].',
        }),
      max_processes: count
        .max(4096)
        .default(DEFAULTS.programs.max_processes)
        .describe(
          'The most processes that one sandbox may hold, with eight times as many threads. Past it, the call ' +
            'gets `PROCESS_CRASHED`.',
        ),
      install_hosts: z
        .array(text)
        .default(DEFAULTS.programs.install_hosts)
        .meta({
          description:
            'The only hosts that install scripts may reach. With an empty list they have no network, and ' +
            'compile their binaries instead.',
          fix: 'Write a list such as [mirror.example.com], or [] for no network.',
        }),
    })
    .prefault({})
    .describe('What applies to skills that start programs, and to install scripts.'),
};
