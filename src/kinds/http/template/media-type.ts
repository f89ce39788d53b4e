/** How data of a media type is held: as a JSON value, as a string, or as a file. */
export function formOf(mediaType: string): 'json' | 'text' | 'file' {
  const essence = essenceOf(mediaType);
  if (/[/+]json$/.test(essence)) return 'json';
  const textual = /^text\/|^application\/(.*\+|x-)?(xml|yaml|javascript|ndjson|jsonl|graphql|jwt|www-form-urlencoded)$/;
  return textual.test(essence) ? 'text' : 'file';
}

export function essenceOf(mediaType: string): string {
  return mediaType.replace(/;.*/s, '').trim().toLowerCase();
}
