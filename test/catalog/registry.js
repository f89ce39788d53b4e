import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { onTestFinished, vi } from 'vitest';
import { startMock } from '../support/mock-server.js';
import { makeProject } from '../support/project.js';

/** An npm registry of these package.json objects, which npm uses until the test ends. Each package exports its version, or has `code`. */
export async function startRegistry(packages) {
  const requests = [];
  const { url } = await startMock((request, response) => {
    requests.push(request.url);
    const [, name, , file] = request.url.split('/');
    if (name === 'silent') return;
    const versions = published.filter((one) => one.description.name === name);
    if (versions.length === 0) return void response.writeHead(404).end('{}');
    if (file) return void response.end(versions.find(({ dist }) => dist.tarball.endsWith(file)).tarball);
    response.setHeader('content-type', 'application/json').end(
      JSON.stringify({
        name,
        'dist-tags': { latest: versions.at(-1).description.version },
        versions: Object.fromEntries(
          versions.map(({ description, dist }) => [description.version, { ...description, dist }]),
        ),
      }),
    );
  });
  const published = packages.map(({ code, ...description }) => {
    const { name, version } = description;
    const tarball = pack({
      'package.json': JSON.stringify(description),
      'index.js': code ?? `module.exports = "${version}";`,
    });
    const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
    return { description, tarball, dist: { integrity, tarball: `${url}/${name}/-/${name}-${version}.tgz` } };
  });
  vi.stubEnv('npm_config_registry', url);
  vi.stubEnv('npm_config_noproxy', '127.0.0.1');
  vi.stubEnv('npm_config_cache', join(makeProject(), 'cache'));
  onTestFinished(() => vi.unstubAllEnvs());
  return { url, requests, published };
}

function pack(files) {
  const blocks = Object.entries(files).flatMap(([name, text]) => {
    const header = Buffer.alloc(512);
    header.write(`package/${name}`);
    header.write('0000644', 100);
    header.write(text.length.toString(8).padStart(11, '0'), 124);
    header.write(`${' '.repeat(8)}0`, 148);
    const checksum = header.reduce((sum, byte) => sum + byte, 0);
    header.write(`${checksum.toString(8).padStart(6, '0')}\0`, 148);
    return [header, Buffer.from(text.padEnd(Math.ceil(text.length / 512) * 512, '\0'))];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}
