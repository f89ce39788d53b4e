import fc from 'fast-check';

/** Sizes to cut a stream by, used in turn. */
export const chunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 200 })), {
  minLength: 1,
});

export function cut(bytes, sizes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; ) chunks.push(bytes.subarray(at, (at += sizes[chunks.length % sizes.length])));
  return chunks;
}

/** Any byte as one character, which is how these tests hold binary data. */
export const byte = fc.nat(255).map((code) => String.fromCharCode(code));
export const latin1 = (text) => Buffer.from(text, 'latin1');
export const joined = (...parts) => fc.tuple(...parts).map((all) => all.join(''));

/** Texts of `valid` in which a few places are cut out, repeated, or replaced by a byte or by one of the format's `tokens`. */
export function mutated(valid, tokens = ['\0']) {
  const edit = fc.record({
    place: fc.noBias(fc.nat()),
    length: fc.oneof(fc.nat(1), fc.nat(20)),
    insert: fc.oneof(fc.constantFrom('', undefined), byte, fc.constantFrom(...tokens)),
  });
  const apply = (text, { place, length, insert }) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + (insert ?? text.slice(at, at + length).repeat(2)) + text.slice(at + length);
  };
  return fc
    .tuple(valid, fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([text, edits]) => edits.reduce(apply, text));
}

export function sometimesMutated(valid, tokens) {
  return fc.oneof(valid, mutated(valid, tokens));
}

/** Lets streams that do no I/O run until they have nothing left to do. */
export async function turns(count = 1) {
  for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
}

/** Counts turns and not time, so that a hang fails at once, and a busy machine changes nothing. */
export async function withinTurns(what, isDone, most = 20_000) {
  for (let turn = 0; !isDone(); turn++) {
    if (turn === most) throw new Error(`Waited in vain for ${what}.`);
    await turns();
  }
}
