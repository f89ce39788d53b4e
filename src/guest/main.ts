// First, so that Node's own modules load in their precompiled form.
import './quick-boot.js';
import type { LoadParams } from '../core/messages.js';
import { Guest } from './guest.js';
import { answerOsQuestions } from './harmless-os.js';
import { HostLink } from './host-link.js';
import { installNetwork } from './network/install.js';
import { capturePrinting, type Print } from './printing.js';
import { MAY_START_PROGRAMS } from './programs.js';
import { finishBoot } from './quick-boot.js';
import { RefusedGlob } from './refused-glob.js';
import { reportRefusedPaths } from './refused-paths.js';
import { Script } from './script/script.js';

const link: HostLink = new HostLink((method, params, id) => {
  if (method === 'load' || method === 'script.run') finishBoot();
  if (method === 'load') glob.load(params as LoadParams);
  if (method.startsWith('net.')) network?.receive(method, params);
  else if (method.startsWith('script.')) script.receive(method, params);
  else guest.receive(method, params, id);
});
const guest = new Guest(link);
const glob = new RefusedGlob();
const script = new Script(link);

const print: Print = (level, text) => guest.print(guest.currentCall(), level, text);
capturePrinting(print);
reportRefusedPaths(print, glob);
answerOsQuestions();
// The connections of a guest that may start programs go through the kernel, as theirs do.
const network = MAY_START_PROGRAMS
  ? undefined
  : installNetwork({
      notify: (method, params) => link.send(method, params),
      notifySoon: (method, params) => link.sendSoon(method, params),
      currentCall: () => guest.currentCall(),
    });
process.setSourceMapsEnabled(true);

process.on('exit', (status) => guest.announceExit(status));
process.on('uncaughtException', (error) => {
  // As in plain Node, code that listens for this has chosen to carry on.
  if (process.listenerCount('uncaughtException') > 1) return;
  guest.announceExit(1, { error });
  process.exit(1);
});

link.notify('ready', {});
