import fs from 'node:fs';
import { expect, test } from 'vitest';
import { makeProject, skill } from '../support/project.js';
import { startProject } from '../support/runtime.js';

const CODE = `const fs = require('node:fs');
const WAYS = {
  sync: async (pattern) => fs.globSync(pattern),
  callback: require('node:util').promisify(fs.glob),
  iterator: (pattern) => Array.fromAsync(require('node:fs/promises').glob(pattern)),
};
module.exports = ({ way, patterns }) => Promise.all(patterns.map((each) => WAYS[way](each).catch(({ code }) => code)));`;

test.runIf(fs.globSync)('glob fails on a folder that the sandbox refuses, and other searches go on', async () => {
  const outside = makeProject({ 'a.md': '' });
  const { call } = await startProject(skill('find', CODE), { 'skills/find/notes/own.md': '' });
  const patterns = [`${outside}/*.md`, '**/*.md', `${outside}/**/*.md`, 'absent/*'];
  for (const way of ['sync', 'callback', 'iterator'])
    expect((await call('find', { way, patterns })).output, way).toEqual(['EACCES', ['notes/own.md'], 'EACCES', []]);
});
