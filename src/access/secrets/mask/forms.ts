import { MIN_LENGTH } from '../value.js';

/** The words to look for. Each line counts by itself, since what a skill prints is logged a line at a time. */
export function formsOf(secret: string): string[] {
  const value = secret.trim();
  const lines = value.split('\n').map((line) => line.trim());
  const plain = [value, ...lines.filter((line) => line.length >= MIN_LENGTH)];
  return [
    ...plain.flatMap((text) => [text, text.replaceAll(' ', '+')]),
    ...[0, 1, 2].flatMap((offset) => base64Forms(value, offset)),
  ];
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
