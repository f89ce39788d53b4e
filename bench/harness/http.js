import { connect } from 'node:net';
import { within } from './measure.js';

/** All connections read into this, and take their text out at once. */
const READ_BUFFER = Buffer.allocUnsafeSlow(64 * 1024);
/** Node closes a connection that was idle for five seconds, and a request that is sent just then is lost. */
const IDLE_MS = 4000;

/** Waits for a server to print where it listens. */
export function listeningUrl({ child, ended }) {
  const url = new Promise((resolve, reject) => {
    let output = '';
    child.stdout.on('data', (text) => {
      output += text;
      const match = /listening on (\S+)\n/.exec(output);
      if (match) resolve(match[1]);
    });
    void ended.then(reject);
  });
  return within(url, 'a server to listen');
}

/**
 * One keep-alive connection, with one request at a time and ASCII bodies. It is written on a bare socket because
 * `node:http` and `fetch` cost more than the servers under test, with which the load shares its cores.
 */
export function connectHttp(url, commonHeaders = {}) {
  const { hostname, port, host } = new URL(url);
  const common = headerLines({ host, 'content-type': 'application/json', ...commonHeaders });
  let socket;
  let waiting;
  let usedAt = 0;

  const open = () => {
    let received = '';
    let needed = 0;
    const callback = (length) => {
      received += READ_BUFFER.toString('latin1', 0, length);
      // Reading a long reply at each of its chunks would cost more than serving it.
      if (received.length < needed) return;
      const reply = readReply(received);
      needed = typeof reply === 'number' ? reply : 0;
      if (typeof reply === 'number') return;
      received = '';
      waiting.resolve(reply);
    };
    const opened = connect({ host: hostname, port, noDelay: true, onread: { buffer: READ_BUFFER, callback } });
    const fail = (error) => opened === socket && waiting.reject(error);
    opened.on('error', fail).on('close', () => fail(new Error(`${url} closed the connection`)));
    return opened;
  };

  return {
    send(method, path, json, headers = '') {
      if (!socket?.writable || performance.now() - usedAt > IDLE_MS) {
        socket?.destroy();
        socket = open();
      }
      usedAt = performance.now();
      const body = json === undefined ? '' : JSON.stringify(json);
      socket.write(`${method} ${path} HTTP/1.1\r\n${common}${headers}content-length: ${body.length}\r\n\r\n${body}`);
      return new Promise((resolve, reject) => (waiting = { resolve, reject }));
    },
    close: () => void socket?.destroy(),
  };
}

export function headerLines(headers) {
  return Object.entries(headers).reduce((lines, [name, value]) => `${lines}${name}: ${value}\r\n`, '');
}

/** Until the reply is whole, gives the least length at which it may be. */
function readReply(text) {
  const headEnd = text.indexOf('\r\n\r\n');
  if (headEnd === -1) return 0;
  const head = text.slice(0, headEnd);
  const length = /^content-length: *(\d+)/im.exec(head)?.[1];
  let at = headEnd + 4;
  if (length !== undefined)
    return text.length < at + Number(length) ? at + Number(length) : { head, body: text.slice(at) };
  for (let body = ''; at < text.length; ) {
    const start = text.indexOf('\r\n', at) + 2;
    if (start === 1) return 0;
    const size = Number.parseInt(text.slice(at, start), 16);
    at = start + size + 2;
    if (size === 0 && at <= text.length) return { head, body };
    body += text.slice(start, start + size);
  }
  return at;
}
