import { unescape } from 'node:querystring';
import { MIN_LENGTH } from '../value.js';

const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@/g;
/** Such as "postgres" or "password": masking it would wreck ordinary text. */
const PLAIN_WORD = /^[a-z]{1,12}$/i;

/** The words to look for. Each line counts by itself, since what a skill prints is logged a line at a time. */
export function formsOf(secret: string): string[] {
  const value = secret.trim();
  const lines = value.split('\n').map((line) => line.trim());
  const plain = [value, ...[...lines, ...passwordsIn(value)].filter((part) => part.length >= MIN_LENGTH)];
  const hex = Buffer.from(value).toString('hex');
  return [
    ...plain.flatMap((text) => [text, text.replaceAll(' ', '+')]),
    ...[0, 1, 2].flatMap((offset) => base64Forms(value, offset)),
    hex,
    hex.toUpperCase(),
  ];
}

/** A client takes a connection URL apart, and may print the password by itself. */
function passwordsIn(value: string): string[] {
  return Array.from(value.matchAll(URL_PASSWORD), ([, password = '']) => password)
    .flatMap((password) => [password, unescape(password)])
    .filter((password) => !PLAIN_WORD.test(password));
}

/** Inside longer data, the characters at either end depend on the neighbours. At the end of it, the last ones do not. */
function base64Forms(value: string, offset: number): string[] {
  const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(value)]);
  const start = Math.ceil((offset * 4) / 3);
  const end = Math.floor((bytes.length * 4) / 3);
  return [bytes.toString('base64'), bytes.toString('base64url')].flatMap((text) => [
    text.slice(start, end),
    text.slice(start),
  ]);
}
