import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

const HOME = '/nonexistent';

/** These throw in the sandbox, and libraries call them just to look for their own settings. */
export function answerOsQuestions(): void {
  Object.assign(os, {
    homedir: () => HOME,
    userInfo: () => ({ username: 'skill', uid: -1, gid: -1, homedir: HOME, shell: null }),
    networkInterfaces: () => ({}),
    uptime: () => process.uptime(),
  });
  syncBuiltinESMExports();
}
