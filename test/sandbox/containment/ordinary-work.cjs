// A skill that does what skills and their libraries commonly do.
const crypto = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const { join } = require('node:path');
const { setTimeout } = require('node:timers/promises');
const { promisify } = require('node:util');
const { Worker } = require('node:worker_threads');
const zlib = require('node:zlib');

/** Exports `add(a, b)`. */
const WASM = '0061736d0100000001070160027f7f017f030201000707010361646400000a09010700200020016a0b';

module.exports = async function execute({ url }) {
  const { publicKey, privateKey } = await promisify(crypto.generateKeyPair)('ed25519');
  const text = Buffer.from('text');
  const { instance } = await WebAssembly.instantiate(Buffer.from(WASM, 'hex'));
  const worker = new Worker('require("node:worker_threads").parentPort.postMessage(6 * 7)', { eval: true });
  return {
    worker: (await once(worker, 'message'))[0],
    signed: crypto.verify(null, text, publicKey, crypto.sign(null, text, privateKey)),
    unzipped: String(zlib.gunzipSync(await promisify(zlib.gzip)(text))),
    number: new Intl.NumberFormat('de-DE').format(1234.5),
    localHour: new Date(0).getHours(),
    wasm: instance.exports.add(2, 3),
    file: await fs.promises.readFile(join(__dirname, 'data.txt'), 'utf8'),
    listed: (await fs.promises.readdir(__dirname)).includes('data.txt'),
    timer: await setTimeout(1, 'fired'),
    fetched: await (await fetch(url)).text(),
    measured: process.memoryUsage().rss > 0 && os.cpus().length > 0 && os.totalmem() > 0,
  };
};
