import type { Json } from '../core/json.js';

/** Characters that a terminal or a dialog would hide, or let reorder their neighbours. */
const INVISIBLE = /(?!\n)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** An input as JSON in which every character can be seen, for the person who is to approve it. */
export function showInput(input: Json): string {
  return JSON.stringify(input, null, 2).replace(INVISIBLE, (character) =>
    character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}
