import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI } from '../../support/project.js';

/** Runs `import mcp --json` in the project. With `browser`, that is given the link to sign in at. */
export function importFrom(dir, args, { env, browser } = {}) {
  return new Promise((resolve, reject) => {
    const options = { cwd: dir, env: { ...process.env, ...env } };
    const child = execFile(process.execPath, [CLI, '--json', 'import', 'mcp', ...args], options, (_, stdout, stderr) =>
      stdout ? resolve(JSON.parse(stdout)) : reject(new Error(stderr)),
    );
    child.stderr.on('data', (text) => {
      const [link] = /http:\S+authorize[^\s"]+/.exec(text) ?? [];
      if (link) void browser(link);
    });
  });
}

/** All that the import wrote where a person or git would see it. */
export function writtenText(dir) {
  return readdirSync(dir, { recursive: true })
    .filter((path) => /^(skills\/.*)?skill(yard)?\.yaml$/.test(path))
    .map((path) => readFileSync(join(dir, path), 'utf8'))
    .join('\n');
}
