import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

const HOME = process.env.HOME ?? '/nonexistent';
/** Packages take it for granted that these are set. */
const VARIABLES = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME, USER: 'skill' };

/** These throw in the sandbox, and libraries call them just to look for their own settings. */
export function answerOsQuestions(): void {
  for (const [name, value] of Object.entries(VARIABLES)) process.env[name] ??= value;
  Object.assign(os, {
    homedir: () => HOME,
    userInfo: () => ({ username: 'skill', uid: -1, gid: -1, homedir: HOME, shell: null }),
    networkInterfaces: () => ({}),
    uptime: () => process.uptime(),
  });
  syncBuiltinESMExports();
}
