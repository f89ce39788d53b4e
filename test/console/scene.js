import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { openRuntime } from '../../src/runtime/open-runtime.js';
import { startHttpServer } from '../../src/transports/http/server.js';
import { ROOT, writeFiles } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';

const DRIVER = join(ROOT, 'test/optional/browser/node_modules/playwright-core');
const CHROMIUM = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

export const CAN_BROWSE = CHROMIUM !== undefined && existsSync(DRIVER);

/** One server and one browser. `users` gives each user's roles. */
export async function openScene(files, users) {
  const dir = mkdtempSync(join(tmpdir(), 'skillyard-test-'));
  writeFiles(dir, files);
  const { chromium } = createRequire(import.meta.url)(DRIVER);
  const [runtime, browser] = await Promise.all([
    openRuntime({ dir, log: () => {}, longLived: true, recovers: true }),
    chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--disable-quic'] }),
  ]);
  const server = await startHttpServer(runtime, { host: '127.0.0.1', port: 0 });
  const tokens = {};
  for (const [user, roles] of Object.entries(users))
    tokens[user] = (await runtime.access.tokens.create(OPERATOR, { user, roles })).token;

  return {
    dir,
    runtime,
    tokens,
    url: server.url,
    /** A tab of that user's, signed in by keyboard. Its test fails on any script error, policy violation or request to others than `provider`. */
    async visit(user, place, { provider, hurried, ...options } = {}) {
      const context = await browser.newContext({ locale: 'en-GB', reducedMotion: 'reduce', ...options });
      if (hurried) await context.addInitScript(hurryRefreshes);
      const page = await context.newPage();
      const faults = watch(page, [server.url, provider ?? server.url]);
      onTestFinished(async () => {
        await context.close();
        expect(faults).toEqual([]);
      });
      page.setDefaultTimeout(20_000);
      await page.goto(`${server.url}/#/${place}`);
      await page.locator('input:focus').fill(tokens[user]);
      await page.keyboard.press('Enter');
      await page.locator('.shell').waitFor();
      return page;
    },
    async close() {
      await browser.close();
      await Promise.all([server.close(), runtime.close()]);
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export function goTo(page, place) {
  return page.evaluate((hash) => (location.hash = hash), `#/${place}`);
}

export function press(within, name) {
  return within.getByRole('button', { name, exact: true }).click();
}

/** Presses a button, fills in its dialog, and confirms. */
export async function confirm(within, name, fill) {
  await press(within, name);
  const dialog = within.getByRole('dialog');
  await fill?.(dialog);
  await press(dialog, name);
  await dialog.waitFor({ state: 'hidden' });
}

export function sees(within, text) {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

/** The next request that matches reaches the server and is carried out, but the browser gets no reply. */
export function loseReply(page, url) {
  const lose = async (route) => {
    await route.fetch();
    await route.abort('connectionreset');
  };
  return page.route(url, lose, { times: 1 });
}

/** Two clicks on one spot, as far apart as a slow double click. */
export async function doubleClick(button) {
  await button.hover();
  const { mouse } = button.page();
  for (const pause of [200, 0]) {
    await Promise.all([mouse.down(), mouse.up(), new Promise((resolve) => setTimeout(resolve, pause))]);
  }
}

/** For a test that waits for a page to refresh itself. It runs in the browser. */
function hurryRefreshes() {
  const repeat = window.setInterval.bind(window);
  window.setInterval = (work, ms) => repeat(work, ms / 10);
}

function watch(page, origins) {
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`A script opened a dialog: ${dialog.message()}`));
  page.on('request', (request) => {
    const url = request.url().replace(/^blob:/, '');
    if (!origins.some((origin) => url.startsWith(`${origin}/`)))
      faults.push(`A request left the server: ${request.url()}`);
  });
  // The browser reports a violation of the policy here, as it does an answer such as 401.
  page.on('console', (message) => {
    if (message.type() === 'error' && !/status of \d{3}|ERR_CONNECTION_RESET/.test(message.text()))
      faults.push(message.text());
  });
  return faults;
}
