import { SkillError } from '../core/errors.js';

export interface Labels {
  name?: string | undefined;
  type?: string | undefined;
}

const MAX_LENGTH = 255;
const MEDIA_TYPE = /^[\w!#$&^.+-]+\/[\w!#$&^.+-]+(?: *;[ -~]*)?$/;
/** Control characters, halves of characters, and the marks that make "exe.txt" look like "txt.exe". */
const UNSEEN = /[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]/gu;

/** A name is only ever shown. It loses its folders all the same, since someone will save a file under it. */
export function checkLabels({ name = '', type = '' }: Labels): { name: string; type: string } {
  const ownName = (name.split(/[/\\]/).at(-1) ?? '').replace(UNSEEN, '').trim();
  const mediaType = type.trim() || 'application/octet-stream';
  if (ownName.length > MAX_LENGTH)
    throw new SkillError('INVALID_INPUT', `A file's name may have ${MAX_LENGTH} characters. Choose a shorter one.`);
  if (mediaType.length > MAX_LENGTH || !MEDIA_TYPE.test(mediaType)) {
    const quoted = JSON.stringify(type.slice(0, 100));
    throw new SkillError('INVALID_INPUT', `A file's type must be a media type such as "text/csv", not ${quoted}.`);
  }
  return { name: /^\.*$/.test(ownName) ? 'file' : ownName, type: mediaType };
}
