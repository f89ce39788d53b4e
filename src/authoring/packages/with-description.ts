import { isMap, parseDocument } from 'yaml';

/** The manifest with this description, unless it has one. The rest keeps its text, since `007` is not `7`. */
export function withDescription(manifest: Buffer, description: string): Buffer {
  const text = new TextDecoder().decode(manifest);
  const { contents } = parseDocument(text);
  if (!isMap(contents) || contents.has('description')) return manifest;
  const pair = `"description": ${JSON.stringify(description)}`;
  const [start] = contents.range;
  if (contents.flow) return Buffer.from(`${text.slice(0, start + 1)}${pair}, ${text.slice(start + 1)}`);
  const indent = text.slice(text.lastIndexOf('\n', start) + 1, start);
  return Buffer.from(`${text.slice(0, start)}${pair}\n${indent}${text.slice(start)}`);
}
