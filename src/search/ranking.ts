/** Semantic similarity weighs most. Word matches decide what embeddings blur, such as names and codes. */
const MEANING_SHARE = 0.75;
/** A skill with no score ranks below the sound ones and above the failing. */
const UNKNOWN_HEALTH = 60;

export type HealthOf = (id: string) => Promise<number | undefined>;

/** Scales both kinds of score to run from 0 to 1, and mixes them. A skill with no vector yet goes by its words. */
export function fuse(words: Float64Array, meanings: Float64Array): Float64Array {
  const bestWords = words.reduce((best, score) => Math.max(best, score), 0) || 1;
  let [least, most] = [Infinity, -Infinity];
  for (const meaning of meanings) {
    if (meaning < least) least = meaning;
    if (meaning > most) most = meaning;
  }
  return words.map((score, at) => {
    const byWords = score / bestWords;
    const meaning = meanings[at] as number;
    if (Number.isNaN(meaning)) return byWords;
    const byMeaning = most > least ? (meaning - least) / (most - least) : 1;
    return MEANING_SHARE * byMeaning + (1 - MEANING_SHARE) * byWords;
  });
}

/** The places of the highest scores above zero, best first. A tie goes to the earlier. */
export function bestPlaces(scores: Float64Array, limit: number): number[] {
  const best: number[] = [];
  let bar = 0;
  for (let place = 0; place < scores.length; place++) {
    const score = scores[place] as number;
    if (score <= bar) continue;
    best.splice(best.findLastIndex((other) => (scores[other] as number) >= score) + 1, 0, place);
    if (best.length > limit) best.pop();
    if (best.length === limit) bar = scores[best[limit - 1] as number] as number;
  }
  return best;
}

/** Puts the healthier of equal scores first, among `best` and the places that tie with its last. */
export async function breakTies(
  scores: Float64Array,
  best: number[],
  healthAt: (place: number) => Promise<number | undefined>,
): Promise<number[]> {
  const scoreAt = (place: number): number => scores[place] as number;
  const last = best.at(-1);
  if (last === undefined) return best;
  const places = [...best];
  for (let place = last + 1; place < scores.length; place++) if (scores[place] === scores[last]) places.push(place);
  if (new Set(places.map(scoreAt)).size === places.length) return best;
  const healths = await Promise.all(places.map(healthAt));
  return places
    .map((place, at) => ({ place, health: healths[at] ?? UNKNOWN_HEALTH }))
    .sort((a, b) => scoreAt(b.place) - scoreAt(a.place) || b.health - a.health)
    .slice(0, best.length)
    .map(({ place }) => place);
}
