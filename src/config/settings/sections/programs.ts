import { posix } from 'node:path';
import * as z from 'zod';
import { count, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

/** These would show other processes, devices or the machine's keys to every program. */
const NO_PLACE = /^\/((etc|home|root|var|run|tmp)\/?|(proc|sys|dev)(\/.*)?)?$/;

const place = text
  .refine((path) => !NO_PLACE.test(posix.normalize(path)), 'a folder that holds only programs')
  .describe('Name the folder that programs are installed in, such as /opt/conda or /nix/store.');

export const programKeys = {
  programs: z
    .strictObject({
      places: z.array(place).default([]).describe('Write a list of folders, such as [/opt/conda].'),
      max_processes: count.max(4096).default(DEFAULTS.programs.max_processes),
      install_hosts: z
        .array(text)
        .default(DEFAULTS.programs.install_hosts)
        .describe('Write a list such as [mirror.example.com], or [] for no network.'),
    })
    .prefault({}),
};
